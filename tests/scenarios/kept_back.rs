//! What was kept from a recipient does not reach it in a share that the ship makes by itself.

use serde_json::{Value, json};

use super::standing_shares::{feed, rest};
use crate::support::{Fleet, TestShip, text};

async fn resting_on(ship: &TestShip, support: &str, conclusion: &str) -> String {
    let belief = json!({"agent": "alice", "workspace": "ops", "conclusion": conclusion, "confidence": 1, "supported_by": [support]});
    ship.belief(belief).await
}

#[tokio::test]
async fn support_that_was_withheld_leaves_neither_in_a_standing_share_nor_with_a_correction() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, c } = &fleet;
    let secret = a.note("alice", "ops", "quince").await;
    let summary = resting_on(a, &secret, "Summary").await;
    a.share(json!({"recipient_id": "bob", "beliefs": [summary], "withhold": [secret]})).await;
    a.belief(json!({"conclusion": "Better", "confidence": 1, "replaces": [summary], "supported_by": [secret]})).await;
    resting_on(a, &secret, "Another summary").await;
    a.note("alice", "ops", "Harmless").await;
    for recipient in ["bob", "carol"] {
        feed(a, recipient, json!({"from_start": true})).await;
    }
    rest(&fleet).await;
    assert!(!b.holds("quince") && b.holds("Better") && b.holds("Another summary"));
    assert_eq!(b.standing().await, ["Harmless"]);
    assert!(c.holds("quince"), "it was kept from one recipient");

    // Sharing it by hand changes one's mind.
    fleet.give(a, &secret, "bob").await;
    resting_on(a, &secret, "Last summary").await;
    rest(&fleet).await;
    assert_eq!(b.standing().await[0], "Last summary");
}

#[tokio::test]
async fn what_a_reviewer_withheld_or_refused_does_not_leave_later_as_support() {
    for verb in ["release", "refuse"] {
        let fleet = Fleet::new().await;
        let Fleet { a, b, .. } = &fleet;
        let review = a.policy_out(json!([{"action": "review"}])).await;
        let secret = a.note("alice", "ops", "quince").await;
        a.note("alice", "ops", "Harmless").await;
        let standing = feed(a, "bob", json!({"from_start": true})).await;
        let held = a.row("/v1/federation/outbox?status=held", |_| true).await;
        assert!(standing.ends_with(&text(&held["standing_share_id"])));
        let body = if verb == "release" { json!({"withhold": [secret]}) } else { Value::Null };
        a.post(&format!("/v1/federation/outbox/{}/{verb}", text(&held["share_id"])), body).await;
        a.delete(&format!("/v1/federation/policies/{review}")).await;
        resting_on(a, &secret, "Summary").await;
        rest(&fleet).await;
        assert!(!b.holds("quince") && b.holds("Summary"), "{verb}");
    }
}

#[tokio::test]
async fn a_teams_standing_share_sends_no_outsiders_notes_and_an_import_says_where_its_items_go() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, .. } = &fleet;
    for name in ["dave", "eve"] {
        a.add_agent(name).await;
    }
    a.team(&["alice", "dave"]).await;
    let standing = feed(a, "bob", json!({})).await;
    a.post(&format!("{standing}/pause"), Value::Null).await;
    assert_eq!(a.import("agent=eve&workspace=ops&name=a.md", "quince").await["notes"], json!([]));
    let notes = [
        "A standing share sends what is added to ops / default on to bob@borealis.",
        "What is added to ops is also read by dave.",
    ];
    assert_eq!(a.import("agent=alice&workspace=ops&name=a.md", "Of the team").await["notes"], json!(notes));
    a.post(&format!("{standing}/resume"), Value::Null).await;
    rest(&fleet).await;
    assert_eq!(b.standing().await, ["Of the team"]);
    assert_eq!(a.get(&standing).await["last_skipped"], "eve is not in the workspace's team.");
}
