//! The stream of audit events is whole, can be resumed anywhere, and holds nothing that may have to be erased.

use std::{collections::BTreeSet, fs, process::Stdio};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::{Fleet, Server, TestShip, text, until};

const EVENTS: &str = "/v1/audit/events";

fn after(event: &Value) -> String {
    format!("{EVENTS}?cursor={}", text(&event["cursor"]))
}

/// The one page that a path gives, which holds all that is left.
async fn rest(ship: &TestShip, path: &str) -> Vec<Value> {
    let page = ship.get(path).await;
    let events = page["events"].as_array().unwrap().clone();
    assert_eq!(page["next"], events.last().map_or(Value::Null, |last| last["cursor"].clone()));
    events
}

#[tokio::test]
async fn every_kind_of_event_comes_once_in_order_from_any_cursor_without_text_or_reasons() {
    let fleet = Fleet::new().await;
    let ship = &fleet.b;
    let (belief, share) = fleet.alice_tells_bob("The marmalade is poisoned").await;
    fleet.give(ship, &ship.copy_of("marmalade").await, "carol").await;
    ship.with_token("guess").attempt("GET", "/v1/ship", Value::Null).await.refused_as("unauthorized");
    ship.get(EVENTS).await;
    ship.policy(json!([{"action": "review"}])).await;
    let (_, doubted) = fleet.alice_tells_bob("The quince is ripe").await;
    ship.post(&format!("/v1/federation/inbox/{doubted}/reject"), json!({"reason": "Jane Doe says not"})).await;
    fleet.a.retract(&belief).await;
    fleet.settle().await;
    ship.post("/v1/intents", json!({"intent": "UPPER", "params": {"text": "damson"}, "agent": "bob"})).await;
    ship.post("/v1/keys/rotate", Value::Null).await;

    let events = ship.with_token(&ship.add_crew("Auditor", "auditor").await).list(EVENTS).await;
    let line = |event: &Value| ["kind", "action", "actor"].map(|member| text(&event[member])).join(" ");
    let mut lines = events.iter().map(line);
    for wanted in [
        "ledger commissioning The ship",
        "ledger birth The ship",
        "policy saved Captain",
        "receipt accepted",
        "departure sent",
        "answer accepted cygnus",
        "refused_sign_in unknown_token Someone unknown",
        "receipt rejected Captain",
        "withdrawal retracted aurora",
        "run ran",
        "key rotation The ship",
        "act crew.add Captain",
    ] {
        assert!(lines.any(|line| line.starts_with(wanted)), "no '{wanted}' in its place in {events:#?}");
    }
    assert_eq!(events.iter().filter(|event| event["subject"] == share).count(), 1);
    assert_eq!(events.iter().filter(|event| event["kind"] == "withdrawal").count(), 1);
    assert_eq!(events.iter().map(|event| text(&event["id"])).collect::<BTreeSet<_>>().len(), events.len());
    assert!(events.is_sorted_by_key(|event| text(&event["time"])));
    let all = json!(events).to_string().to_lowercase();
    for word in ["marmalade", "quince", "jane", "it was wrong", "damson", "guess"] {
        assert!(!all.contains(word), "{word}");
    }
    assert_eq!(ship.list(&format!("{EVENTS}?limit=1")).await, events);
    for (place, event) in events.iter().enumerate() {
        assert_eq!(rest(ship, &after(event)).await, events[place + 1..]);
    }
    for cursor in ["7", "1-2", "a-b-c", "18446744073709551615-0-0", "1--1-0"] {
        ship.attempt("GET", &format!("{EVENTS}?cursor={cursor}"), Value::Null).await.refused("bad_request", "cursor");
    }
    fleet.a.attempt("GET", &after(&events[2]), Value::Null).await.refused("cursor_lost", "another ship's");
}

#[tokio::test]
async fn an_entry_of_an_unknown_kind_is_passed_over() {
    let ship = TestShip::apart("aurora").await;
    ship.add_crew("First", "auditor").await;
    ship.add_crew("Second", "auditor").await;
    let mut events = ship.list(EVENTS).await;
    let index = events.remove(events.len() - 2)["log_index"].as_i64();
    ship.database().execute("UPDATE log SET kind = 'novelty', content = '[]' WHERE idx = ?", [index]).unwrap();
    assert_eq!(ship.list(&format!("{EVENTS}?limit=1")).await, events);
}

#[tokio::test]
async fn a_cursor_from_what_a_restore_lost_is_refused_with_one_that_skips_nothing() {
    let mut ship = TestShip::apart("aurora").await;
    let kept = ship.list(EVENTS).await.pop().unwrap();
    let backup = ship.backup().await;
    ship.add_crew("Lost", "auditor").await;
    let lost = rest(&ship, &after(&kept)).await;

    ship.go_back_to(&backup).await;
    ship.post("/v1/ship/resume", Value::Null).await;
    let since = rest(&ship, &after(&kept)).await;
    assert!(since.iter().any(|event| text(&event["summary"]).contains("restored the ship")), "{since:#?}");
    assert!(ship.log_size().await > lost.last().unwrap()["log_index"].as_u64().unwrap(), "their places are taken");
    for event in &lost {
        assert!(since.iter().all(|new| new["id"] != event["id"]));
        let refusal = ship.attempt("GET", &after(event), Value::Null).await.refused("cursor_lost", "restored").json();
        let message = text(&refusal["message"]);
        let offered = message.split_once("use the cursor ").unwrap().1.split(',').next().unwrap();
        assert_eq!(rest(&ship, &format!("{EVENTS}?cursor={offered}")).await, since);
    }
}

#[tokio::test]
async fn a_follower_outlasts_a_stop_and_a_kill_and_a_saved_cursor_resumes() {
    let mut ship = Server::start("aurora").await;
    let mut follow = ship.qdctl("audit events --follow --cursor-file cursor.txt").0;
    let mut follower = follow.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut followed: Vec<Value> = Vec::new();
    for name in ["Before", "After a stop", "After a kill"] {
        ship.add_crew(name, "auditor").await;
        while followed.last().is_none_or(|event| !text(&event["summary"]).contains(name)) {
            let line = until("a line", async || lines.next_line().await.ok()).await.expect("the follower ended");
            followed.push(serde_json::from_str(&line).unwrap());
        }
        match name {
            "Before" => assert!(ship.terminate().await.success()),
            _ => ship.kill().await,
        }
        ship.serve("").await;
    }
    assert_eq!(followed, ship.list(EVENTS).await);
    let (file, last) = (ship.folder.path().join("cursor.txt"), text(&followed.last().unwrap()["cursor"]));
    until("the cursor", async || fs::read_to_string(&file).ok().filter(|saved| saved.trim() == last)).await;
    follower.kill().await.unwrap();

    ship.add_crew("Unfollowed", "auditor").await;
    ship.terminate().await;
    let new = ship.qdctl("audit events --cursor-file cursor.txt").prints().await;
    assert!(new.lines().count() == 1 && new.contains("Unfollowed"), "{new}");
    assert_eq!(ship.qdctl("audit events --cursor-file cursor.txt").prints().await, "");
    ship.serve("").await;
    ship.qdctl("audit events --follow --token guess").fails("unknown").await;
}
