//! A standing share through restores, failed commits and restarts.

use std::collections::BTreeSet;

use quarterdeck_node::CommitFault;
use serde_json::{Value, json};

use super::standing_shares::{ALL, feed, rest};
use crate::support::{Fleet, carry, text, until};

#[tokio::test]
async fn a_restore_pauses_it_and_what_went_in_the_gap_does_not_go_again() {
    let mut fleet = Fleet::new().await;
    let standing = feed(&fleet.a, "bob", json!({})).await;
    fleet.a.post(&format!("{standing}/pause"), Value::Null).await;
    fleet.a.note("alice", "ops", "Sent in the gap").await;
    let backup = fleet.a.backup().await;
    fleet.a.post(&format!("{standing}/resume"), Value::Null).await;
    rest(&fleet).await;
    fleet.a.delete(&standing).await;

    fleet.restore(|fleet| &mut fleet.a, &backup).await;
    let view = fleet.a.get(&standing).await;
    assert!(view["status"] == "paused" && text(&view["why"]).contains("restore"), "{view}");
    fleet.a.note("alice", "ops", "After the restore").await;
    fleet.a.post(&format!("{standing}/resume"), Value::Null).await;
    rest(&fleet).await;
    let sizes = fleet.b.column("/v1/federation/inbox?status=all", "payload_summary").await;
    assert_eq!(sizes, vec![json!({"belief_count": 1, "event_count": 0}); 2]);
    assert_eq!(fleet.b.standing().await, ["After the restore", "Sent in the gap"]);
}

#[tokio::test]
async fn a_recovery_from_a_compromise_pauses_it() {
    let mut fleet = Fleet::new().await;
    let standing = feed(&fleet.a, "bob", json!({})).await;
    fleet.a.recover(json!({"reason": "compromised"})).await;
    assert_eq!(fleet.a.get(&standing).await["status"], "paused");
}

async fn take_a_step(fleet: &mut Fleet, rng: &mut fastrand::Rng, number: usize) {
    let a = &fleet.a;
    let some = rng.choice(a.column("/v1/beliefs", "id").await).map(|id| text(&id));
    let mut note =
        json!({"agent": "alice", "workspace": "ops", "conclusion": format!("Note {number}"), "confidence": 1});
    match (rng.u8(..16), some) {
        (0..2, Some(id)) => a.attempt("POST", &format!("/v1/beliefs/{id}/retract"), json!({})).await.understood(),
        (2..4, Some(id)) => {
            note["replaces"] = json!([id]);
            a.attempt("POST", "/v1/beliefs", note).await.understood();
        }
        (4, _) => a.faults.fail_after(rng.usize(..2), [CommitFault::Lost, CommitFault::StoredAnyway][rng.usize(..2)]),
        (5, _) => fleet.a.reopen().await,
        (6, _) => a.attempt("POST", "/v1/peers/borealis/block", Value::Null).await.understood(),
        (7, _) => a.attempt("POST", "/v1/peers/borealis/resume", Value::Null).await.understood(),
        (8..10, _) if !a.faults.is_pending() => drop(carry(a, &fleet.b).await),
        (10, _) => {
            let has_looked = |row: &Value| row["has_backlog"] == false || !row["why"].is_null();
            until("a step", async || a.list(ALL).await.iter().all(has_looked).then_some(())).await;
        }
        _ => a.attempt("POST", "/v1/beliefs", note).await.understood(),
    }
}

/// The task's own timing is not seeded, so a seed fixes only what people do.
async fn recipient_ends_with_all_that_stands(seed: u64) {
    let (mut fleet, mut rng) = (Fleet::new().await, fastrand::Rng::with_seed(seed));
    feed(&fleet.a, "bob", json!({})).await;
    for number in 0..60 {
        take_a_step(&mut fleet, &mut rng, number).await;
    }
    fleet.a.faults.clear();
    fleet.a.attempt("POST", "/v1/peers/borealis/resume", Value::Null).await.understood();
    rest(&fleet).await;
    let sorted = |mut all: Vec<Value>| {
        all.sort_by_key(text);
        all
    };
    assert_eq!(sorted(fleet.b.standing().await), sorted(fleet.a.standing().await), "seed {seed}");
    let mut offered = BTreeSet::new();
    for share in fleet.b.column("/v1/federation/inbox?status=all", "share_id").await {
        for item in fleet.b.received(&text(&share)).await["items"].as_array().unwrap() {
            assert!(offered.insert(text(&item["id"])), "seed {seed}: sent twice: {item}");
        }
    }
    assert!(offered.len() > 5, "seed {seed} did real work");
}

#[tokio::test]
async fn whatever_happens_meanwhile_the_recipient_gets_each_standing_item_once() {
    futures_util::future::join_all((0..4).map(recipient_ends_with_all_that_stands)).await;
}
