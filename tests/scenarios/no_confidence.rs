//! A belief that was imported without a confidence meets no `min_confidence`, on its way out or in.

use serde_json::{Value, json};

use crate::support::{
    outgoing::{BOB, alice_and_two_ships},
    settle,
};

fn confidence_in(share: &Value) -> Value {
    let conditions = share["trace"][0]["conditions"].as_array().unwrap();
    let condition = conditions.iter().find(|condition| condition["name"] == "confidence").unwrap();
    json!([condition["holds"], condition["actual"]])
}

#[tokio::test]
async fn a_share_that_discloses_a_belief_without_confidence_is_weak_on_both_ships() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    aurora.import("agent=agent_alice", r#"["The gate closes at ten"]"#).await;
    let unrated = aurora.copy_of("gate").await;
    let sure = json!({"agent": "agent_alice", "conclusion": "Come early", "confidence": 1, "supported_by": [unrated]});
    let sure = aurora.belief(sure).await;
    aurora.policy_out(json!([{"action": "accept", "min_confidence": 0}, {"action": "review"}])).await;
    borealis.policy(json!([{"action": "accept", "min_confidence": 0}])).await;
    let unmet = json!([false, "a belief with no confidence"]);
    let send = async |belief: &str| {
        let share = alice.share(json!({"recipient_id": BOB, "beliefs": [belief]})).await;
        assert_eq!(confidence_in(&aurora.sent(&share, "held").await), unmet);
        aurora.post(&format!("/v1/federation/outbox/{share}/release"), Value::Null).await;
        settle(&[&aurora, &borealis]).await;
        borealis.received(&share).await
    };
    for belief in [&unrated, &sure] {
        let share = send(belief).await;
        assert_eq!([&share["status"], &share["hold"]], ["pending", "No confidence given"]);
        assert_eq!(confidence_in(&share), unmet);
    }

    borealis.policy(json!([{"action": "accept", "min_confidence": 0.5, "approvals": 2}, {"action": "accept"}])).await;
    assert_eq!(send(&unrated).await["approvals_needed"], 2);
    borealis.policy(json!([{"action": "accept"}])).await;
    assert_eq!(send(&unrated).await["status"], "accepted");
    assert!(borealis.list("/v1/beliefs").await[0].get("confidence").is_none());

    let without = json!({"agent": "agent_alice", "conclusion": "No number"});
    aurora.attempt("POST", "/v1/beliefs", without).await.refused("bad_request", "confidence");
}
