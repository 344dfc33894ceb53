//! How many people a share needs, and who may not let one in.

use serde_json::{Value, json};

use crate::support::{Api, TestShip, moves, settle, text, two_ships, two_ships_apart};

const INBOX: &str = "/v1/federation/inbox";

async fn accept(person: &Api, share: &str, reason: &str) -> Value {
    person.post(&format!("{INBOX}/{share}/accept"), json!({"reason": reason})).await
}

async fn share_withholding_support(ship: &TestShip) -> String {
    let event = ship.event(json!({"agent": "agent_alice", "type": "reading", "data": 1})).await;
    let belief = json!({"agent": "agent_alice", "conclusion": "It holds", "confidence": 0.9, "supported_by": [event]});
    ship.share(json!({"recipient_id": "agent_bob", "beliefs": [ship.belief(belief).await], "withhold": [event]})).await
}

#[tokio::test]
async fn a_doubtful_share_needs_as_many_people_as_a_sound_one() {
    let (aurora, borealis) = two_ships("trusted").await;
    let rules =
        json!([{"action": "accept", "approvals": 2}, {"match": {"peer_pattern": "*@aurora"}, "action": "accept"}]);
    borealis.policy(rules).await;
    let withholding = share_withholding_support(&aurora).await;
    borealis.received(&withholding).await;
    borealis.put("/v1/peers/aurora", json!({"trust": "probation"})).await;
    let on_probation = aurora.tell("agent_alice", "agent_bob", "Hello").await;

    let second = borealis.with_token(&borealis.add_crew("Second", "reviewer").await);
    for share in [withholding, on_probation] {
        let waiting = borealis.received(&share).await;
        assert_eq!([&waiting["approvals_needed"], &waiting["approvals_step"]], [2, 0]);
        assert_eq!(accept(&borealis, &share, "").await["status"], "pending");
        borealis.attempt("POST", &format!("{INBOX}/{share}/accept"), Value::Null).await.refused_as("already_approved");
        assert_eq!(accept(&second, &share, "").await["status"], "accepted");
    }
}

#[tokio::test]
async fn a_share_below_a_rules_confidence_needs_its_two_people_too() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.policy(json!([{"action": "accept", "approvals": 2, "min_confidence": 0.95}, {"action": "accept"}])).await;
    let share = aurora.tell("agent_alice", "agent_bob", "Only fairly sure").await;
    let waiting = borealis.received(&share).await;
    assert_eq!([&waiting["status"], &waiting["approvals_needed"]], [&json!("pending"), &json!(2)]);

    // Events have no confidence to fall short of, so the first rule is not about them.
    let event = aurora.event(json!({"agent": "agent_alice", "type": "reading", "data": 1})).await;
    let events = aurora.share(json!({"recipient_id": "agent_bob", "events": [event]})).await;
    assert_eq!(borealis.received(&events).await["status"], "accepted");
}

#[tokio::test]
async fn the_sender_hears_both_approvers_reasons_and_a_rules() {
    let (aurora, borealis) = two_ships("trusted").await;
    let policy = borealis.policy(json!([{"action": "accept", "approvals": 2}])).await;
    let second = borealis.with_token(&borealis.add_crew("Second", "reviewer").await);
    let share = aurora.tell("agent_alice", "agent_bob", "Hello").await;
    borealis.received(&share).await;
    accept(&borealis, &share, "Checked the figures").await;
    assert_eq!(accept(&second, &share, "Agreed").await["reason"], "Agreed");
    assert_eq!(aurora.sent(&share, "accepted").await["reason"], "Checked the figures\nAgreed");

    let update = format!("trust policy update --policy-id {policy} --action reject --approvals 1");
    borealis.qdctl(&format!("{update} --reason 'Closed for the audit'")).prints().await;
    let share = aurora.tell("agent_alice", "agent_bob", "Hello again").await;
    assert_eq!(aurora.sent(&share, "rejected").await["reason"], "Closed for the audit");
    assert_eq!(borealis.received(&share).await["receipts"][0]["reason"], "Closed for the audit");
}

#[tokio::test]
async fn once_its_rule_drops_to_one_the_first_approver_can_finish_a_share() {
    let (aurora, borealis) = two_ships("trusted").await;
    let policy = borealis.policy(json!([{"action": "review", "approvals": 2}])).await;
    let [share, other] =
        [aurora.tell("agent_alice", "agent_bob", "One").await, aurora.tell("agent_alice", "agent_bob", "Two").await];
    assert_eq!(borealis.received(&other).await["judged_by_older_rules"], false);
    borealis.decide(&share, "accept").await;
    borealis.put(&format!("/v1/federation/policies/{policy}"), json!({"rules": [{"action": "review"}]})).await;
    assert_eq!(borealis.received(&share).await["judged_by_older_rules"], true);

    borealis.post(&format!("{INBOX}/auto"), json!({"share_id": share})).await;
    assert_eq!(borealis.received(&other).await["approvals_needed"], 2);
    let receipt = accept(&borealis, &share, "").await;
    assert_eq!(receipt["status"], "accepted");
    assert_eq!(receipt["approved_by"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn nothing_from_a_blocked_peer_can_be_accepted() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let [kept, refused] =
        [aurora.tell("agent_alice", "agent_bob", "One").await, aurora.tell("agent_alice", "agent_bob", "Two").await];
    aurora.add_agent("scout").await;
    let transfer = moves::propose(&aurora, "scout", &borealis).await;
    settle(&[&aurora, &borealis]).await;
    borealis.post("/v1/peers/aurora/block", Value::Null).await;
    assert_eq!(borealis.post("/v1/recalls", json!({"peer": "aurora"})).await["pending_shares"], 2);

    let share = borealis.received(&kept).await;
    assert_eq!(share["hold"], "Peer blocked");
    assert!(text(&share["cannot_accept"]).contains("aurora is blocked"));
    borealis.attempt("POST", "/v1/peers/aurora/pause", Value::Null).await.refused_as("peer_unavailable");
    borealis.attempt("POST", &format!("{INBOX}/{kept}/accept"), Value::Null).await.refused_as("peer_blocked");
    borealis.policy(json!([{"action": "accept"}])).await;
    assert_eq!(borealis.post(&format!("{INBOX}/auto"), json!({})).await["pending"], 2);
    borealis
        .attempt("POST", &format!("/v1/transfers/{transfer}/approve"), Value::Null)
        .await
        .refused("peer_unavailable", "blocked");
    assert_eq!(moves::transfer(&borealis, &transfer).await["stalled"], "peer_blocked");
    borealis.decide(&refused, "reject").await;
    assert!(borealis.list("/v1/beliefs").await.is_empty());

    borealis.post("/v1/peers/aurora/resume", Value::Null).await;
    assert_eq!(borealis.decide(&kept, "accept").await["status"], "accepted");
}
