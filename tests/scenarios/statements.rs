//! What a ship says of backups, items, resets and transfers is true.

use http_body_util::BodyExt;
use serde_json::{Value, json};

use crate::support::{TestShip, carry, mail, moves, settle, text, two_ships_apart};

#[tokio::test]
async fn a_backup_counts_only_once_it_has_been_stored() {
    let ship = TestShip::start("aurora").await;
    let is_counted = async || ship.get("/v1/overview").await["last_backup_at"].is_string();
    let download = async |path| ship.0.send("GET", path, None).await.unwrap().into_body();
    drop(download("/v1/backup").await);
    download("/v1/backup?unconfirmed=true").await.collect().await.unwrap();
    assert!(!is_counted().await);
    ship.qdctl("backup ship.age").prints().await;
    assert!(is_counted().await);

    let other = TestShip::apart("borealis").await;
    other.0.send("GET", "/v1/backup", None).await.unwrap().into_body().collect().await.unwrap();
    assert!(other.get("/v1/overview").await["last_backup_at"].is_string());
}

#[tokio::test]
async fn a_restored_ship_counts_the_backup_that_it_came_from() {
    let ship = TestShip::apart("aurora").await;
    let restored = TestShip::restore(&ship.backup().await, &ship.kit).await.unwrap();
    assert!(restored.get("/v1/overview").await["last_backup_at"].is_string());
}

#[tokio::test]
async fn there_is_no_evidence_of_a_period_that_has_not_begun() {
    let ship = TestShip::apart("aurora").await;
    ship.attempt("GET", "/v1/audit/export?since=2999-01-01T00:00:00Z", Value::Null)
        .await
        .refused("bad_request", "future");
}

#[tokio::test]
async fn an_item_says_how_it_came_even_when_erased() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    borealis.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    let [accepted, rejected] = [
        aurora.tell("agent_alice", "agent_bob", "Kept").await,
        aurora.tell("agent_alice", "agent_bob", "Not kept").await,
    ];
    aurora.add_agent("scout").await;
    aurora.believe("scout", "Carried along").await;
    moves::move_agent(&aurora, "scout", &borealis).await;
    borealis.decide(&accepted, "accept").await;
    borealis.decide(&rejected, "reject").await;
    for (share, erased) in [(&accepted, 1), (&rejected, 1), (&rejected, 0)] {
        assert_eq!(borealis.post(&format!("/v1/federation/inbox/{share}/erase"), Value::Null).await["erased"], erased);
    }
    borealis.believe("agent_bob", "Our own").await;

    let mut ways = Vec::new();
    for id in borealis.column("/v1/beliefs?withdrawn=true", "id").await {
        let item = borealis.get(&format!("/v1/items/{}", text(&id))).await;
        ways.push(json!([item["conclusion"], item["received_from"], item["brought_from"]]));
    }
    assert_eq!(
        json!(ways),
        json!([["Our own", null, null], [null, "aurora", null], ["Carried along", null, "aurora"]])
    );
    let arrival = borealis.column("/v1/feed?agent=scout", "message").await.pop().unwrap();
    assert!(text(&arrival).contains("1 belief and 0 events travelled"), "{arrival}");
    let newest = &borealis.get("/v1/feed?agent=agent_bob&newest=true").await["entries"][0];
    assert_eq!([&newest["message"], &newest["preview"]], ["You recorded a belief.", "Our own"]);
}

#[tokio::test]
async fn a_reset_lists_all_that_goes_and_blames_no_recipient() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let untouched = aurora.get("/v1/ship/reset").await;
    aurora.post("/v1/objects", json!({"key": "TIDES", "url": "http://127.0.0.1:9/tides"})).await;
    aurora.post("/v1/capabilities", json!({"audience": "borealis", "objects": ["TIDES"]})).await;
    aurora.put("/v1/a2a", json!({"enabled": true, "objects": ["TIDES"]})).await;
    aurora.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    // It arrives, but its acknowledgement does not.
    let arrived = aurora.tell("agent_alice", "agent_bob", "On its way").await;
    borealis.ship.deliver(mail(&aurora, &borealis).await).await.unwrap();
    let unsent = aurora.tell("agent_alice", "agent_bob", "Never sent").await;
    aurora.put("/v1/settings/anchoring", json!({"url": "http://127.0.0.1:9/stamps"})).await;

    let effect = aurora.post("/v1/ship/reset", json!({"confirm": "aurora"})).await;
    assert_eq!([&effect["objects"], &effect["capabilities"], &effect["queued_shares"]], [1, 1, 2]);
    assert_eq!([&effect["published"], &effect["standing_orders"], &effect["time_stamps"]], [true; 3]);
    assert_eq!(aurora.get("/v1/ship/reset").await, untouched);
    aurora.sent(&unsent, "cancelled").await;
    borealis.decide(&arrived, "accept").await;
    carry(&borealis, &aurora).await;
    aurora.sent(&arrived, "accepted").await;
}

#[tokio::test]
async fn a_transfer_says_what_will_travel_and_no_posting_outlives_its_end() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    borealis.put("/v1/standing-orders", json!({"memory_policy": "selective"})).await;
    aurora.put("/v1/agents/agent_alice", json!({"skills": ["tides"]})).await;
    let id = moves::propose(&aurora, "agent_alice", &borealis).await;
    settle(&[&aurora, &borealis]).await;
    let abilities = json!({"qualifications": [], "skills": ["tides"], "travel": true});
    assert_eq!(moves::transfer(&aurora, &id).await["abilities"], abilities);
    assert_eq!(moves::transfer(&borealis, &id).await["record"]["skills"], json!([]));

    moves::approve_waiting(&borealis).await;
    assert!(moves::transfer(&borealis, &id).await["posting"].is_object());
    aurora.post(&format!("/v1/transfers/{id}/cancel"), Value::Null).await;
    settle(&[&aurora, &borealis]).await;
    let ended = moves::transfer(&borealis, &id).await;
    assert!(ended["status"] == "cancelled" && ended["posting"].is_null() && ended["stalled"].is_null());
}

#[tokio::test]
async fn a_transfer_to_a_ship_that_is_down_says_so() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let id = moves::propose(&aurora, "agent_alice", &borealis).await;
    aurora.reopen().await;
    assert_eq!(moves::transfer(&aurora, &id).await["stalled"], "link_down");
}
