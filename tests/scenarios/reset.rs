//! What a reset clears, and what it keeps.

use quarterdeck_protocol::open::es256::PrivateKey;
use serde_json::json;

use crate::support::{TestShip, http, text, two_ships};

/// Tables, or some of their rows, of which a reset must leave nothing.
const CLEARED: &[&str] = &[
    "items",
    "item_files",
    "supports",
    "item_counts WHERE count > 0",
    "log WHERE kind IN ('belief', 'event') AND content IS NOT NULL",
    "inbox WHERE status = 'pending'",
    "inbox_items WHERE content IS NOT NULL",
    "feed WHERE entry ->> 'kind' != 'reset'",
    "blobs",
    "blob_chunks",
    "blob_access",
    "policies",
    "objects WHERE kind != 'builtin'",
    "capabilities WHERE NOT revoked",
    "intents",
    "a2a_agents",
    "a2a_skills",
    "a2a_tasks",
    "ard_adoptions",
    "oip_contacts",
    "idempotency",
    "settings WHERE name IN ('a2a', 'ard', 'oip', 'anchoring')",
];

const KEPT: &[&str] = &["agents", "peers", "peer_agents", "crew", "tokens", "runs", "settings WHERE name = 'backups'"];

fn count(ship: &TestShip, rows: &str) -> i64 {
    ship.database().query_row(&format!("SELECT count(*) FROM {rows}"), (), |row| row.get(0)).unwrap()
}

async fn publish(ship: &TestShip) -> String {
    ship.put("/v1/a2a", json!({"enabled": true, "objects": ["UPPER"]})).await;
    ship.put("/v1/ard", json!({"enabled": true, "objects": ["NOW"]})).await;
    text(&ship.post("/v1/capabilities", json!({"audience": "bearer", "objects": ["UPPER"]})).await["token"])
}

/// Adopts the other ship's agent and runs its skill, which leaves a task there.
async fn adopt_and_run(ship: &TestShip, other: &TestShip) {
    let token = publish(other).await;
    let source = json!({"peer": other.did().await});
    let entry = ship.post("/v1/ard/browse", source.clone()).await["entries"][0].take();
    let approval =
        json!({"source": source, "identifier": entry["identifier"], "digest": entry["digest"], "token": token});
    ship.post("/v1/ard/adoptions", approval).await;
    let intent = json!({"intent": format!("{}.UPPER", other.ship.name()), "params": {"text": "ahoy"}});
    ship.post("/v1/intents", intent).await;
}

async fn record_with_a_file_and_a_key(ship: &TestShip) {
    let token = ship.add_agent("scribe").await;
    let scribe = ship.with_token(&token);
    let file = scribe.send("POST", "/v1/attachments?name=notes.txt", Some("Notes".into())).await.json();
    let event = scribe.event(json!({"type": "note", "data": 1, "attachments": [file]})).await;
    let request = http().post(ship.api_url() + "/v1/beliefs").bearer_auth(&token).header("Idempotency-Key", "once");
    let belief = json!({"conclusion": "Noted", "confidence": 1, "supported_by": [event]});
    assert_eq!(request.json(&belief).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_reset_leaves_nothing_of_all_that_it_clears() {
    let (aurora, borealis) = two_ships("trusted").await;
    record_with_a_file_and_a_key(&borealis).await;
    let retracted = borealis.believe("agent_bob", "Withdrawn, but still held").await;
    borealis.post(&format!("/v1/beliefs/{retracted}/retract"), json!({})).await;
    borealis.received(&aurora.tell("agent_alice", "agent_bob", "Waiting").await).await;
    borealis.policy(json!([{"action": "reject"}])).await;
    adopt_and_run(&borealis, &aurora).await;
    adopt_and_run(&aurora, &borealis).await;
    borealis.put("/v1/oip", json!({"domain": "home.example", "agents": ["agent_bob"]})).await;
    let key = PrivateKey::derive(&[7; 32], "envoy").public();
    let contact = json!({"id": "envoy@peer.example", "public_key_jwk": key, "inbox": "http://127.0.0.1:9/inbox"});
    borealis.post("/v1/oip/contacts", contact).await;
    borealis.put("/v1/settings/anchoring", json!({"every_minutes": 30})).await;
    borealis.put("/v1/settings/backups", json!({"keep": 3})).await;
    borealis.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    for rows in CLEARED.iter().chain(KEPT) {
        assert_ne!(count(&borealis, rows), 0, "the test has no {rows}");
    }
    let kept = || KEPT.iter().map(|rows| count(&borealis, rows)).collect::<Vec<_>>();
    let before = kept();

    let effect = borealis.post("/v1/ship/reset", json!({"confirm": "borealis"})).await;
    assert_eq!([&effect["beliefs"], &effect["events"]], [2, 1]);
    for rows in CLEARED {
        assert_eq!(count(&borealis, rows), 0, "{rows}");
    }
    assert_eq!(kept(), before);
    assert_eq!(borealis.get("/v1/standing-orders").await["memory_policy"], "clean_room");
}

#[tokio::test]
async fn a_reset_clears_knowledge_and_policies_and_keeps_ledger_log_and_peers() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.believe("agent_bob", "Marmalade corrodes the hull").await;
    let pending = aurora.tell("agent_alice", "agent_bob", "Gooseberries jam the airlock").await;
    borealis.received(&pending).await;
    borealis.policy(json!([{"action": "reject"}])).await;
    let before = borealis.get("/v1/log/checkpoint").await;

    assert_eq!(borealis.qdctl("ship reset").json().await["beliefs"], 1);
    borealis.qdctl("ship reset --confirm aurora").fails("confirm").await;
    assert!(borealis.holds("Marmalade"));
    borealis.qdctl("ship reset --confirm borealis").prints().await;

    assert!(["Marmalade", "marmalad", "Gooseberries"].iter().all(|word| !borealis.holds(word)));
    assert!(borealis.list("/v1/federation/policies").await.is_empty());
    assert_eq!(borealis.column("/v1/ledger", "kind").await.last().unwrap(), "reset");
    assert_eq!(
        borealis.get(&format!("/v1/log/consistency?from={}", before["size"])).await["from_root"],
        before["root"]
    );
    aurora.sent(&pending, "rejected").await;
    aurora.received(&borealis.tell("agent_bob", "agent_alice", "A fresh start").await).await;
}
