//! Standing shares: what is recorded in one place goes to a recipient, once.

use serde_json::{Value, json};

use crate::support::{Fleet, TestShip, outgoing::token_of, secrets, settle_until, text};

pub const ALL: &str = "/v1/federation/standing-shares";

/// Has `ops` go from a ship to a recipient, and returns the standing share's path.
pub async fn feed(from: &TestShip, recipient: &str, mut terms: Value) -> String {
    (terms["recipient_id"], terms["workspace"], terms["scope"]) = (recipient.into(), "ops".into(), "default".into());
    format!("{ALL}/{}", text(&from.post(ALL, terms).await["standing_share_id"]))
}

/// Carries mail until no active standing share has anything left to do, and all that they sent has been answered.
pub async fn rest(fleet: &Fleet) {
    let ships = [&fleet.a, &fleet.b, &fleet.c];
    let is_busy = |row: &Value| row["status"] == "active" && (row["has_backlog"] == true || row["queued_shares"] != 0);
    let is_resting = async || {
        for ship in ships {
            if ship.list(ALL).await.iter().any(is_busy) {
                return None;
            }
        }
        Some(())
    };
    settle_until("the standing shares to rest", &ships, is_resting).await;
    fleet.settle().await;
}

#[tokio::test]
async fn what_is_recorded_from_now_goes_once_and_corrections_follow() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, .. } = &fleet;
    a.add_agent("dave").await;
    a.note("alice", "ops", "From before").await;
    let standing = feed(a, "bob", json!({"agent": "alice"})).await;
    assert_eq!(feed(a, "bob@borealis", json!({"agent": "alice"})).await, standing, "asking twice makes one");
    let wrong = a.note("alice", "ops", "The tide turns at noon").await;
    a.note("alice", "diary", "Another workspace").await;
    a.note("dave", "ops", "Another agent").await;
    a.belief(json!({"agent": "alice", "workspace": "ops", "scope": "secret", "conclusion": "Another scope", "confidence": 1})).await;
    a.event(json!({"agent": "alice", "workspace": "ops", "type": "gauge", "data": 4})).await;
    rest(&fleet).await;
    assert_eq!(b.standing().await, ["The tide turns at noon"]);
    assert_eq!(b.list("/v1/events").await.len(), 1);

    a.belief(json!({"conclusion": "The tide turns at one", "confidence": 1, "replaces": [wrong]})).await;
    rest(&fleet).await;
    assert_eq!(b.standing().await, ["The tide turns at one"]);
    assert_eq!(b.list("/v1/federation/inbox?status=all").await.len(), 3, "the correction went once");

    a.post(&format!("{standing}/pause"), Value::Null).await;
    a.note("alice", "ops", "During the pause").await;
    assert_eq!(a.get("/v1/overview").await["stalled_standing_shares"], 1);
    a.post(&format!("{standing}/resume"), Value::Null).await;
    rest(&fleet).await;
    assert_eq!(a.delete(&standing).await["item_count"], 3);
    a.attempt("POST", &format!("{standing}/resume"), Value::Null).await.refused_as("stopped");

    // A new one from the start sends only what no share has offered.
    a.note("alice", "ops", "After the stop").await;
    let again = feed(a, "bob", json!({"from_start": true})).await;
    rest(&fleet).await;
    assert_eq!(a.get(&again).await["item_count"], 3);
    assert_eq!(b.standing().await.len(), 5);
}

#[tokio::test]
async fn a_backlog_goes_in_batches() {
    let fleet = Fleet::new().await;
    let line = |number| format!("{}\n", json!({"conclusion": format!("Note {number}"), "confidence": 1}));
    let lines: String = (0..1_100).map(line).collect();
    assert_eq!(fleet.a.send("POST", "/v1/import?agent=alice&workspace=ops", Some(lines.into())).await.status, 200);
    feed(&fleet.a, "bob", json!({"from_start": true})).await;
    rest(&fleet).await;
    let sizes = fleet.b.column("/v1/federation/inbox?status=accepted", "payload_summary").await;
    assert_eq!(Vec::from_iter(sizes.iter().map(|size| size["belief_count"].clone())), [100, 500, 500]);
}

#[tokio::test]
async fn nothing_loops_back_not_even_as_support() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, c } = &fleet;
    for (from, recipient) in [(a, "bob"), (b, "alice"), (b, "carol"), (c, "alice")] {
        feed(from, recipient, json!({"onward": true})).await;
    }
    let original = a.note("alice", "ops", "quince is ripe").await;
    rest(&fleet).await;
    rest(&fleet).await;
    assert!(c.standing().await.is_empty(), "what came in a share is not passed on");
    let support = [b.copy_of("quince").await];
    b.belief(
        json!({"agent": "bob", "workspace": "ops", "conclusion": "Pick it", "confidence": 1, "supported_by": support}),
    )
    .await;
    rest(&fleet).await;
    assert_eq!(a.standing().await, ["Pick it", "quince is ripe"]);
    assert_eq!(a.item(&a.copy_of("pick").await).await["supported_by"], json!([original]));
    assert_eq!(b.standing().await.len(), 2);

    a.erase(&original).await;
    assert!(!a.holds("quince"), "nor does the share that brought it back keep the text");
}

#[tokio::test]
async fn the_way_out_holds_only_the_items_that_need_a_person() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, .. } = &fleet;
    a.policy_out(json!([{"action": "reject", "match": {"content_types": ["salary"]}}])).await;
    let key = a.note("alice", "ops", &format!("The key is {}", secrets::aws_key())).await;
    a.belief(
        json!({"agent": "alice", "workspace": "ops", "conclusion": "It works", "confidence": 1, "supported_by": [key]}),
    )
    .await;
    a.belief(json!({"agent": "alice", "workspace": "ops", "type": "salary", "conclusion": "Plenty", "confidence": 1}))
        .await;
    a.note("alice", "ops", "Harmless").await;
    let standing = feed(a, "bob", json!({"from_start": true})).await;
    rest(&fleet).await;
    assert_eq!(b.standing().await, ["Harmless"]);
    assert_eq!(a.get(&standing).await["held_shares"], 1, "a captain's order releases nothing");

    // What a person has cancelled or a rule has refused is not tried again.
    let held = a.list("/v1/federation/outbox?status=held").await.remove(0);
    assert_eq!(held["payload_summary"]["belief_count"], 2);
    a.post(&format!("/v1/federation/outbox/{}/cancel", text(&held["share_id"])), json!({})).await;
    a.note("alice", "ops", "Later").await;
    rest(&fleet).await;
    assert_eq!(b.standing().await, ["Later", "Harmless"]);
    assert_eq!(a.list("/v1/federation/outbox").await.len(), 4);
}

#[tokio::test]
async fn a_retraction_takes_one_item_out_of_a_waiting_batch_and_the_rest_still_goes() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, .. } = &fleet;
    a.post("/v1/peers/borealis/pause", Value::Null).await;
    let wrong = a.note("alice", "ops", "quince").await;
    a.note("alice", "ops", "Sound").await;
    let standing = feed(a, "bob", json!({"from_start": true})).await;
    a.row(ALL, |row| row["queued_shares"] == 1).await;
    a.retract(&wrong).await;
    a.post("/v1/peers/borealis/resume", Value::Null).await;
    rest(&fleet).await;
    assert_eq!(b.standing().await, ["Sound"]);
    assert!(!b.holds("quince"));
    assert_eq!(a.get(&standing).await["item_count"], 1);
}

#[tokio::test]
async fn it_waits_through_a_block_and_ends_when_its_recipient_moves_or_its_peer_is_offboarded() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, c } = &fleet;
    let standing = feed(a, "bob", json!({})).await;
    a.post("/v1/peers/borealis/block", Value::Null).await;
    a.note("alice", "ops", "During the block").await;
    a.row(ALL, |row| row["why"] == "The peer borealis is blocked.").await;
    a.post("/v1/peers/borealis/resume", Value::Null).await;
    a.put("/v1/peers/borealis", json!({"name": "north"})).await;
    rest(&fleet).await;
    assert_eq!(b.standing().await, ["During the block"]);
    let view = a.get(&standing).await;
    assert!(view["why"].is_null() && view["recipient_id"] == "bob@north", "{view}");

    fleet.move_agent("bob", b, c).await;
    a.note("alice", "ops", "quince").await;
    let stopped = a.row(ALL, |row| row["status"] == "stopped").await;
    assert!(text(&stopped["why"]).contains("has moved to cygnus"), "{stopped}");
    rest(&fleet).await;
    assert!(!c.holds("quince"), "it does not follow an agent to another ship");

    let to_carol = feed(a, "carol", json!({})).await;
    assert_eq!(a.post("/v1/peers/cygnus/offboard", json!({})).await["standing_shares"], 1);
    assert_eq!(a.get(&to_carol).await["status"], "stopped");
}

#[tokio::test]
async fn it_sends_nothing_of_a_hidden_agent_nor_the_memory_that_one_brings() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, c } = &fleet;
    a.add_agent("spy").await;
    let standing = feed(a, "bob", json!({})).await;
    c.note("carol", "ops", "quince from cygnus").await;
    fleet.move_agent("carol", c, a).await;
    a.put("/v1/peers/borealis", json!({"visible_agents": ["alice", "carol"]})).await;
    a.note("spy", "ops", "quince from hiding").await;
    a.note("carol", "ops", "Recorded here").await;
    rest(&fleet).await;
    assert_eq!(b.standing().await, ["Recorded here"]);
    assert_eq!(a.get(&standing).await["skipped_count"], 1);
}

#[tokio::test]
async fn an_agent_makes_and_stops_only_its_own() {
    let fleet = Fleet::new().await;
    let a = &fleet.a;
    let (alice, dave) = (a.with_token(&token_of(a, "alice").await), a.with_token(&a.add_agent("dave").await));
    let order = json!({"recipient_id": "dave", "workspace": "ops", "scope": "default"});
    let own = alice.post(ALL, order.clone()).await;
    assert_eq!((&own["agent"], &own["created_by"]), (&json!("alice"), &json!("alice")));
    dave.attempt("POST", ALL, order).await.refused("bad_request", "itself");
    let for_another = json!({"recipient_id": "bob", "workspace": "ops", "scope": "default", "agent": "alice"});
    dave.attempt("POST", ALL, for_another).await.refused_as("forbidden");
    a.note("alice", "ops", "Within the ship").await;
    dave.row("/v1/beliefs", |belief| belief["conclusion"] == "Within the ship").await;

    let own = format!("{ALL}/{}", text(&own["standing_share_id"]));
    dave.attempt("DELETE", &own, Value::Null).await.refused_as("not_found");
    let captains = feed(a, "bob", json!({"agent": "alice"})).await;
    assert_eq!(a.told("alice", "standing_share").await.len(), 1);
    alice.attempt("DELETE", &captains, Value::Null).await.refused("forbidden", "captain");
    alice.delete(&own).await;
    assert_eq!(a.post("/v1/ship/reset", json!({"confirm": "aurora"})).await["standing_shares"], 1);
    assert!(a.list(ALL).await.is_empty());
}
