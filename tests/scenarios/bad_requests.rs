//! A bad request gets a 4xx that names its fault, and changes nothing.

use quarterdeck_node::CommitFault;
use quarterdeck_protocol::limits;
use serde_json::{Value, json};

use crate::support::TestShip;

#[tokio::test]
async fn a_bad_member_is_named() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("agent_alice").await;
    ship.add_agent("agent_bob").await;
    let belief = ship.believe("agent_alice", "Sound").await;
    let with = |mut body: Value, member: &str, value: Value| {
        body[member] = value;
        body
    };
    let good_belief = json!({"agent": "agent_alice", "conclusion": "Sound", "confidence": 0.5});
    let good_share = json!({"recipient_id": "agent_bob", "beliefs": [belief]});
    let rule = |member, value| json!({"rules": [with(json!({"action": "accept"}), member, value)]});
    let before = ship.log_size().await;

    for (member, value) in [
        ("confidence", json!(1.5)),
        ("confidence", json!("high")),
        ("conclusion", json!("  ")),
        ("conclusion", json!(7)),
        ("workspace", json!("two\nlines")),
        ("scope", json!("x".repeat(limits::NAME_CHARS + 1))),
        ("supported_by", json!("bel_1")),
        ("colour", json!("red")),
    ] {
        ship.attempt("POST", "/v1/beliefs", with(good_belief.clone(), member, value)).await.refused(member);
    }
    for (path, body, cause) in [
        ("/v1/beliefs", json!({"agent": "agent_alice", "confidence": 1}), "conclusion"),
        ("/v1/beliefs", with(good_belief.clone(), "agent", json!("agent_nobody")), "agent_nobody"),
        ("/v1/events", json!({"agent": "agent_alice", "data": 1}), "type"),
        ("/v1/agents", json!({"name": "alice@aurora"}), "name"),
        ("/v1/agents", json!({"name": "AGENT_ALICE"}), "name"),
        ("/v1/crew", json!({"name": "Cook", "role": "agent"}), "role"),
        ("/v1/federation/share", json!({"recipient_id": "agent_alice"}), "beliefs"),
        ("/v1/federation/share", with(good_share.clone(), "beliefs", json!(["bel_none"])), "bel_none"),
        ("/v1/federation/share", with(good_share.clone(), "recipient_id", json!("agent_zed")), "agent_zed"),
        ("/v1/federation/policies", rule("action", json!("allow")), "rules[0].action"),
        ("/v1/federation/policies", rule("min_confidence", json!(80)), "min_confidence"),
        ("/v1/federation/policies", rule("match", json!({"peer": "*"})), "peer"),
        ("/v1/federation/policies", rule("approvals", json!(3)), "approvals"),
        ("/v1/peers/join", json!({"invite": "qd1_AAAA", "name": "north"}), "invite"),
        ("/v1/peers/invites", json!({"url": "file:///etc"}), "url"),
    ] {
        ship.attempt("POST", path, body).await.refused(cause);
    }
    for (path, cause) in [
        ("/v1/beliefs?limit=0", "limit"),
        ("/v1/beliefs?limit=1001", "limit"),
        ("/v1/beliefs?cursor=nonsense", "cursor"),
        ("/v1/beliefs?colour=red", "colour"),
        ("/v1/federation/inbox?status=open", "status"),
        ("/v1/federation/receipts?since=yesterday", "since"),
        ("/v1/log/inclusion?index=18446744073709551615", "index"),
        ("/v1/log/consistency?from=9&to=2", "from"),
        ("/v1/nothing", ""),
    ] {
        ship.attempt("GET", path, Value::Null).await.refused(cause);
    }
    assert_eq!(ship.log_size().await, before);
}

#[tokio::test]
async fn json_with_two_readings_or_past_a_limit_is_refused() {
    let ship = TestShip::start("aurora").await;
    let alice = ship.with_token(&ship.add_agent("agent_alice").await);
    let post = async |data: &[u8]| {
        alice.send("POST", "/v1/events", Some([br#"{"type":"t","data":"#, data, b"}"].concat())).await
    };
    let nested = |depth| ("[".repeat(depth) + &"]".repeat(depth)).into_bytes();
    let long = |length| format!("\"{}\"", "x".repeat(length)).into_bytes();
    let before = ship.log_size().await;

    post(br#"{"a":1,"a":2}"#).await.refused("twice");
    post(b"9007199254740993").await.refused("9007199254740993");
    post(b"1e999").await.refused("data");
    post(b"\"\xff\"").await.refused("");
    post(br#""\ud800""#).await.refused("");
    post(b"1} {").await.refused("");
    post(&nested(limits::DATA_DEPTH + 1)).await.refused("data");
    post(&nested(500_000)).await.refused("deeper");
    post(&long(limits::ITEM_BYTES)).await.refused("");
    assert_eq!(post(&long(limits::REQUEST_BYTES)).await.refused("").status, 413);
    assert_eq!(ship.log_size().await, before);

    for data in [nested(limits::DATA_DEPTH), long(limits::ITEM_BYTES - 1_000), b"1.5777777777770001".into()] {
        let event = post(&data).await.json()["event_id"].clone();
        ship.add_agent(event.as_str().unwrap()).await;
        let share = alice.share(json!({"recipient_id": event, "events": [event]})).await;
        ship.decide(&share, "accept").await;
        let copies = ship.column(&format!("/v1/events?origin={share}"), "data").await;
        assert_eq!(copies, [serde_json::from_slice::<Value>(&data).unwrap()]);
    }
}

#[tokio::test]
async fn a_failed_commit_leaves_no_trace() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("agent_alice").await;
    ship.add_agent("agent_bob").await;
    let before = ship.get("/v1/log/checkpoint").await;
    ship.faults.fail_after(0, CommitFault::Lost);
    let body = json!({"agent": "agent_alice", "conclusion": "Never stored", "confidence": 1});
    assert_eq!(ship.attempt("POST", "/v1/beliefs", body).await.status / 100, 5);
    assert_eq!(ship.get("/v1/log/checkpoint").await, before);

    let share = ship.tell("agent_alice", "agent_bob", "Stored").await;
    assert_eq!(ship.received(&share).await["verification"]["proofs_valid"], true);
    assert_eq!(ship.column("/v1/beliefs", "conclusion").await, ["Stored"]);
}
