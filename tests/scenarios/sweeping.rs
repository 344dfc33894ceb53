//! A ship forgets what has outlived its use, and nothing else.

use quarterdeck_protocol::{Code, limits};
use serde_json::{Value, json};

use crate::support::{
    DAY, TestShip, carry, deliver, http, mail,
    moves::{agent_did, finish_transfers, homes, propose},
    settle, settle_until, text, two_ships_apart,
};

async fn sweep_after(days: i64, ships: &[&TestShip]) {
    for ship in ships {
        ship.clock.shift(days * DAY);
        ship.ship.sweep().await.unwrap();
    }
}

fn rows(ship: &TestShip, table: &str) -> i64 {
    ship.database().query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
}

/// Gives `agent_alice` an event with this file. Returns the event's id, and the path at which the file is read.
async fn attach(ship: &TestShip, content: &str) -> (String, String) {
    let file = ship.send("POST", "/v1/attachments?name=notes.txt&agent=agent_alice", Some(content.into())).await.json();
    let event = ship.event(json!({"agent": "agent_alice", "type": "note", "data": 1, "attachments": [file]})).await;
    (event, format!("/v1/attachments/{}", text(&file["hash"])))
}

#[tokio::test]
async fn an_idempotency_key_holds_for_seven_days() {
    let ship = TestShip::start("aurora").await;
    let token = ship.add_agent("agent_alice").await;
    let believe = async || {
        let request = http().post(ship.api_url() + "/v1/beliefs").bearer_auth(&token).header("Idempotency-Key", "once");
        let reply = request.json(&json!({"conclusion": "Once", "confidence": 1})).send().await.unwrap();
        text(&reply.json::<Value>().await.unwrap()["belief_id"])
    };
    let first = believe().await;
    sweep_after(6, &[&ship]).await;
    assert_eq!(believe().await, first);
    sweep_after(2, &[&ship]).await;
    assert_ne!(believe().await, first);
}

#[tokio::test]
async fn a_replay_mark_outlasts_a_clock_that_was_a_day_ahead_and_then_goes() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    aurora.tell("agent_alice", "agent_bob", "Said once").await;
    let frames = mail(&aurora, &borealis).await;
    assert_eq!(deliver(frames.clone(), &aurora, &borealis).await, []);
    borealis.clock.shift(limits::WORK_LIFETIME.as_secs() as i64 - 600);
    sweep_after(1, &[&borealis]).await;
    borealis.clock.shift(-DAY);
    assert_eq!(deliver(frames.clone(), &aurora, &borealis).await, [Code::Replayed]);
    sweep_after(2, &[&borealis]).await;
    assert_eq!(rows(&borealis, "replay_marks"), 0);
    assert_eq!(deliver(frames, &aurora, &borealis).await, [Code::Expired]);
}

#[tokio::test]
async fn a_file_outlasts_a_long_wait_for_review_and_stays_once_accepted() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let both = [&aurora, &borealis];
    let (event, file) = attach(&aurora, "The chart").await;
    let share = aurora.share(json!({"recipient_id": "agent_bob", "events": [event]})).await;
    settle_until("the share", &both, async || borealis.list("/v1/federation/inbox").await.pop()).await;
    sweep_after(30, &both).await;
    borealis.decide(&share, "accept").await;
    settle(&both).await;
    sweep_after(30, &both).await;
    for ship in both {
        assert_eq!(ship.send("GET", &file, None).await.text, "The chart");
    }
}

#[tokio::test]
async fn a_half_fetched_file_is_dropped_and_fetched_afresh_when_its_sender_returns() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    let chart: String = (0..limits::CHUNK_BYTES / 2).map(|number| format!("{number},")).collect();
    let (event, file) = attach(&aurora, &chart).await;
    let share = aurora.share(json!({"recipient_id": "agent_bob", "events": [event]})).await;
    carry(&aurora, &borealis).await;
    carry(&borealis, &aurora).await;
    sweep_after(6, &[&borealis]).await;
    assert!(rows(&borealis, "blob_chunks") > 0 && borealis.list("/v1/federation/inbox?status=all").await.is_empty());
    sweep_after(2, &[&borealis]).await;
    assert_eq!([rows(&borealis, "blobs"), rows(&borealis, "blob_chunks")], [0, 0]);

    let arrived = async || borealis.column("/v1/federation/receipts", "share_id").await.pop();
    assert_eq!(settle_until("the share", &[&aurora, &borealis], arrived).await, share);
    assert!(borealis.send("GET", &file, None).await.text == chart);
}

#[tokio::test]
async fn an_agent_keeps_its_files_through_a_move() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let both = [&aurora, &borealis];
    borealis.put("/v1/standing-orders", json!({"exceptions": [{"peer": "aurora", "memory_policy": "full"}]})).await;
    let (_, file) = attach(&aurora, "The chart").await;
    let alice = agent_did(&aurora, "agent_alice").await;
    propose(&aurora, "agent_alice", &borealis).await;
    finish_transfers(&both).await;
    sweep_after(30, &both).await;
    assert_eq!(homes(&alice, &both).await, ["borealis"]);
    assert_eq!(borealis.send("GET", &file, None).await.text, "The chart");
}
