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
        ship.attempt("POST", "/v1/beliefs", with(good_belief.clone(), member, value))
            .await
            .refused("bad_request", member);
    }
    for (path, body, code, cause) in [
        ("/v1/beliefs", json!({"agent": "agent_alice", "confidence": 1}), "bad_request", "conclusion"),
        ("/v1/beliefs", with(good_belief.clone(), "agent", json!("agent_nobody")), "not_found", "agent_nobody"),
        ("/v1/events", json!({"agent": "agent_alice", "data": 1}), "bad_request", "type"),
        ("/v1/agents", json!({"name": "alice@aurora"}), "bad_request", "name"),
        ("/v1/agents", json!({"name": "AGENT_ALICE"}), "name_taken", "name"),
        ("/v1/crew", json!({"name": "Cook", "role": "agent"}), "bad_request", "role"),
        ("/v1/federation/share", json!({"recipient_id": "agent_alice"}), "bad_request", "beliefs"),
        ("/v1/federation/share", with(good_share.clone(), "beliefs", json!(["bel_none"])), "not_found", "bel_none"),
        (
            "/v1/federation/share",
            with(good_share.clone(), "recipient_id", json!("agent_zed")),
            "unknown_recipient",
            "agent_zed",
        ),
        ("/v1/federation/policies", rule("action", json!("allow")), "bad_request", "rules[0].action"),
        ("/v1/federation/policies", rule("min_confidence", json!(80)), "bad_request", "min_confidence"),
        ("/v1/federation/policies", rule("match", json!({"peer": "*"})), "bad_request", "peer"),
        ("/v1/federation/policies", rule("approvals", json!(3)), "bad_request", "approvals"),
        ("/v1/peers/join", json!({"invite": "qd1_AAAA", "name": "north"}), "bad_invite", "invite"),
        ("/v1/peers/invites", json!({"url": "file:///etc"}), "bad_request", "url"),
    ] {
        ship.attempt("POST", path, body).await.refused(code, cause);
    }
    for (path, code, cause) in [
        ("/v1/beliefs?limit=0", "bad_request", "limit"),
        ("/v1/beliefs?limit=1001", "bad_request", "limit"),
        ("/v1/beliefs?cursor=nonsense", "bad_request", "cursor"),
        ("/v1/beliefs?colour=red", "bad_request", "colour"),
        ("/v1/federation/inbox?status=open", "bad_request", "status"),
        ("/v1/federation/receipts?since=yesterday", "bad_request", "since"),
        ("/v1/log/inclusion?index=18446744073709551615", "bad_request", "index"),
        ("/v1/log/consistency?from=9&to=2", "bad_request", "from"),
        ("/v1/nothing", "not_found", ""),
    ] {
        ship.attempt("GET", path, Value::Null).await.refused(code, cause);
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

    post(br#"{"a":1,"a":2}"#).await.refused("malformed", "twice");
    post(b"9007199254740993").await.refused("malformed", "9007199254740993");
    post(b"1e999").await.refused("bad_request", "data");
    post(b"\"\xff\"").await.refused_as("bad_request");
    post(br#""\ud800""#).await.refused_as("bad_request");
    post(b"1} {").await.refused_as("bad_request");
    post(&nested(limits::DATA_DEPTH + 1)).await.refused("bad_request", "data");
    post(&nested(500_000)).await.refused("too_large", "deeper");
    post(&long(limits::ITEM_BYTES)).await.refused_as("too_large");
    assert_eq!(post(&long(limits::REQUEST_BYTES)).await.refused_as("too_large").status, 413);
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
