//! What a ship did in the gap that its restore lost is neither contradicted nor mistaken for what it does next.

use serde_json::{Value, json};

use crate::support::{
    Fleet, carry, deliver, mail,
    moves::{approve_waiting, move_agent, propose},
    settle, text, until,
};

/// Makes borealis review every share.
async fn fleet_that_reviews() -> Fleet {
    let fleet = Fleet::new().await;
    for policy in fleet.b.column("/v1/federation/policies", "policy_id").await {
        fleet.b.delete(&format!("/v1/federation/policies/{}", text(&policy))).await;
    }
    fleet
}

#[tokio::test]
async fn a_share_keeps_its_lost_decision_though_its_recipient_is_first_heard_to_have_left() {
    let mut fleet = fleet_that_reviews().await;
    let (_, accepted) = fleet.alice_tells_bob("Accepted in the gap").await;
    let (_, undecided) = fleet.alice_tells_bob("Never accepted").await;
    let backup = fleet.b.backup().await;
    fleet.b.decide(&accepted, "accept").await;
    fleet.settle().await;
    move_agent(&fleet.b, "bob", &fleet.c).await;

    fleet.b.go_back_to(&backup).await;
    settle(&[&fleet.b, &fleet.c]).await;
    assert_eq!(fleet.b.column("/v1/agents", "status").await, ["departed"]);
    fleet.settle().await;
    assert_eq!(fleet.b.received(&accepted).await["status"], "accepted");
    assert_eq!(fleet.b.received(&undecided).await["status"], "rejected");
}

#[tokio::test]
async fn a_share_keeps_its_lost_decision_though_its_recipient_is_retired_before_the_answer() {
    let mut fleet = fleet_that_reviews().await;
    let (_, accepted) = fleet.alice_tells_bob("Accepted in the gap").await;
    let (_, undecided) = fleet.alice_tells_bob("Never accepted").await;
    let backup = fleet.b.backup().await;
    fleet.b.decide(&accepted, "accept").await;
    fleet.settle().await;

    fleet.b.go_back_to(&backup).await;
    fleet.b.post("/v1/ship/resume", Value::Null).await;
    fleet.b.post("/v1/agents/bob/retire", Value::Null).await;
    fleet.settle().await;
    assert_eq!(fleet.b.received(&accepted).await["status"], "accepted");
    assert_eq!(fleet.b.received(&undecided).await["status"], "rejected");
}

#[tokio::test]
async fn a_reset_waits_for_the_senders_of_shares_that_may_have_been_decided() {
    let mut fleet = fleet_that_reviews().await;
    let (_, share) = fleet.alice_tells_bob("Accepted in the gap").await;
    let backup = fleet.b.backup().await;
    fleet.b.decide(&share, "accept").await;
    fleet.settle().await;

    fleet.b.go_back_to(&backup).await;
    fleet.b.post("/v1/ship/resume", Value::Null).await;
    let order = json!({"confirm": "borealis"});
    fleet.b.attempt("POST", "/v1/ship/reset", order.clone()).await.refused("not_caught_up", "aurora");
    fleet.settle().await;
    fleet.b.post("/v1/ship/reset", order).await;
    assert_eq!(fleet.b.received(&share).await["status"], "accepted");
}

#[tokio::test]
async fn nobody_decides_a_share_again_before_its_sender_has_answered_the_restored_ship() {
    let mut fleet = fleet_that_reviews().await;
    let (_, share) = fleet.alice_tells_bob("Rejected in the gap").await;
    let backup = fleet.b.backup().await;
    fleet.b.decide(&share, "reject").await;
    fleet.settle().await;

    fleet.b.go_back_to(&backup).await;
    fleet.b.post("/v1/ship/resume", Value::Null).await;
    let accept = format!("/v1/federation/inbox/{share}/accept");
    fleet.b.attempt("POST", &accept, Value::Null).await.refused("not_caught_up", "aurora");
    fleet.b.policy(json!([{"action": "accept"}])).await;
    fleet.b.post("/v1/federation/inbox/auto", json!({})).await;
    fleet.settle().await;
    assert_eq!(fleet.b.received(&share).await["status"], "rejected");
}

#[tokio::test]
async fn a_retraction_goes_home_though_a_restore_undid_another_move_of_its_agent() {
    let mut fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob("The bridge is safe").await;
    let backup = fleet.a.backup().await;
    propose(&fleet.a, "alice", &fleet.b).await;
    // Only cygnus hears of the departure, so the restore undoes it.
    until("alice to depart", async || {
        carry(&fleet.a, &fleet.b).await;
        for ship in [&fleet.a, &fleet.b] {
            approve_waiting(ship).await;
        }
        carry(&fleet.b, &fleet.a).await;
        (fleet.a.column("/v1/agents", "status").await == ["departed"]).then_some(())
    })
    .await;
    settle(&[&fleet.a, &fleet.c]).await;
    fleet.restore(|fleet| &mut fleet.a, &backup).await;

    fleet.move_agent("alice", &fleet.a, &fleet.c).await;
    fleet.c.retract(&belief).await;
    fleet.settle().await;
    assert_eq!([fleet.a.standing().await, fleet.b.standing().await], [[""; 0]; 2]);
}

#[tokio::test]
async fn the_report_counts_a_lost_departure_that_a_listing_showed_before_the_answer() {
    let mut fleet = Fleet::new().await;
    let backup = fleet.a.backup().await;
    fleet.move_agent("alice", &fleet.a, &fleet.c).await;

    fleet.a.go_back_to(&backup).await;
    deliver(vec![fleet.a.ship.hello(fleet.c.ship.did()).await.unwrap()], &fleet.a, &fleet.c).await;
    // Cygnus hears of the restore and lists its agents again, but its answer is lost.
    fleet.c.ship.deliver(mail(&fleet.a, &fleet.c).await).await.unwrap();
    carry(&fleet.c, &fleet.a).await;
    assert_eq!(fleet.a.column("/v1/agents", "status").await, ["departed"]);
    fleet.settle().await;
    let peers = &fleet.a.get("/v1/ship/restore").await["peers"];
    assert_eq!([&peers[0]["transfers"], &peers[1]["transfers"]], [0, 1], "{peers}");
}
