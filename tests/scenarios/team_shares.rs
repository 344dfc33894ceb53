//! Who reads a share that lands in a team's workspace, and shares with several recipients.

use serde_json::{Value, json};

use crate::support::{Fleet, outgoing::token_of, secrets, text};

/// `bob` and `dave` read `ops` together on borealis, whose one policy accepts all.
async fn fleet_with_team() -> Fleet {
    let fleet = Fleet::new().await;
    for name in ["dave", "erin"] {
        fleet.b.add_agent(name).await;
    }
    fleet.b.team(&["bob", "dave"]).await;
    fleet
}

async fn send_to_ops(fleet: &Fleet, conclusion: &str) -> String {
    let belief = fleet.a.believe("alice", conclusion).await;
    let share = fleet.a.share(json!({"recipient_id": "bob", "beliefs": [belief], "workspace": "ops"})).await;
    fleet.settle().await;
    share
}

fn accept(share: &str) -> String {
    format!("/v1/federation/inbox/{share}/accept")
}

#[tokio::test]
async fn a_sender_cannot_reach_a_team_by_naming_its_workspace() {
    let fleet = fleet_with_team().await;
    let b = &fleet.b;
    let share = send_to_ops(&fleet, "For bob alone").await;
    assert_eq!(b.received(&share).await["readers"], json!(["bob"]));
    assert_eq!(b.read_by("bob").await, ["For bob alone"]);
    assert!(b.read_by("dave").await.is_empty());

    b.post("/v1/federation/policies", json!({"workspace": "ops", "rules": [{"action": "accept"}]})).await;
    let share = send_to_ops(&fleet, "For the team").await;
    let detail = b.received(&share).await;
    assert_eq!(detail["readers"], json!(["bob", "dave"]));
    assert_eq!(detail["receipts"][0]["team_readers"], json!(["dave"]));
    assert_eq!(b.read_by("dave").await, ["For the team"]);
    assert!(b.read_by("erin").await.is_empty());

    assert_eq!(b.team(&["bob", "dave"]).await["kept_apart"], 1);
    let opened = b.put("/v1/workspaces/ops", json!({"agents": ["bob", "dave"], "include_received": true})).await;
    assert_eq!(opened["kept_apart"], 0);
    assert_eq!(b.read_by("dave").await, ["For the team", "For bob alone"]);
    fleet.a.retract(&fleet.a.copy_of("team").await).await;
    fleet.settle().await;
    assert_eq!(b.read_by("dave").await, ["For bob alone"]);
}

#[tokio::test]
async fn a_reviewer_sees_who_will_read_and_lets_nobody_in_unseen() {
    let fleet = fleet_with_team().await;
    let b = &fleet.b;
    b.policy(json!([{"action": "review"}])).await;
    let (first, second) = (send_to_ops(&fleet, "First").await, send_to_ops(&fleet, "Second").await);
    let seen = b.received(&first).await["readers"].take();
    assert_eq!(seen, json!(["bob", "dave"]));

    b.team(&["bob", "dave", "erin"]).await;
    b.attempt("POST", &accept(&first), json!({"readers": seen})).await.refused("readers_changed", "bob, dave, erin");
    assert_eq!(b.post(&accept(&first), json!({})).await["team_readers"], json!(["dave", "erin"]));
    b.post(&accept(&second), json!({"readers": ["bob"]})).await;
    assert_eq!(b.read_by("erin").await, ["First"]);
    assert_eq!(b.read_by("bob").await, ["Second", "First"]);
}

#[tokio::test]
async fn a_rule_does_not_show_the_team_what_a_person_kept_from_it() {
    let fleet = fleet_with_team().await;
    let Fleet { a, b, .. } = &fleet;
    b.policy(json!([{"action": "review"}])).await;
    let private = a.note("alice", "ops", "Private").await;
    b.post(&accept(&fleet.give(a, &private, "bob").await), json!({"readers": ["bob"]})).await;
    b.post("/v1/federation/policies", json!({"workspace": "ops", "rules": [{"action": "accept"}]})).await;
    let resting = json!({"agent": "alice", "workspace": "ops", "conclusion": "Public", "confidence": 1, "supported_by": [private]});
    fleet.give(a, &a.belief(resting).await, "bob").await;
    assert_eq!(b.read_by("dave").await, ["Public"]);
    assert_eq!(b.get("/v1/workspaces/ops").await["kept_apart_items"][0]["preview"], "Private");
}

#[tokio::test]
async fn a_second_approver_cannot_widen_what_the_first_agreed_to() {
    let fleet = fleet_with_team().await;
    let b = &fleet.b;
    b.policy(json!([{"action": "review", "approvals": 2}])).await;
    let reviewer = b.with_token(&b.add_crew("Rita", "reviewer").await);
    for (conclusion, readers) in [("Narrow", json!(["bob"])), ("Wide", json!(["bob", "dave"]))] {
        let share = send_to_ops(&fleet, conclusion).await;
        reviewer.post(&accept(&share), json!({"readers": readers})).await;
        assert_eq!(b.received(&share).await["readers"], readers);
        assert_eq!(b.post(&accept(&share), json!({})).await["status"], "accepted");
    }
    assert_eq!(b.read_by("dave").await, ["Wide"]);
}

fn outcomes(reply: &Value) -> Vec<String> {
    let outcome = |share: &Value| format!("{} {}", text(&share["recipient_id"]), text(&share["status"]));
    reply["shares"].as_array().unwrap().iter().map(outcome).collect()
}

#[tokio::test]
async fn a_share_for_several_is_one_for_each_or_none() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, c } = &fleet;
    let belief = a.believe("alice", "The tide turns at noon").await;
    let share = |recipients: Value| json!({"recipient_ids": recipients, "beliefs": [belief]});
    let attempt = async |body: Value| a.attempt("POST", "/v1/federation/share", body).await;
    attempt(share(json!(["bob", "nobody"]))).await.refused("unknown_recipient", "`recipient_ids`");
    attempt(share(json!([]))).await.refused("bad_request", "`recipient_ids`");
    attempt(json!({"beliefs": [belief]})).await.refused("bad_request", "`recipient_id`");
    attempt(json!({"recipient_id": "bob", "recipient_ids": ["carol"], "beliefs": [belief]}))
        .await
        .refused_as("bad_request");
    assert!(a.list("/v1/federation/outbox").await.is_empty());

    let reply = attempt(share(json!(["bob", "carol", "bob@borealis"]))).await.json();
    assert_eq!(outcomes(&reply), ["bob@borealis queued", "carol@cygnus queued"]);
    fleet.settle().await;
    assert!(b.standing().await == ["The tide turns at noon"] && c.standing().await == b.standing().await);
    assert!(!b.holds(&text(&reply["shares"][1]["share_id"])));

    // Each is judged by itself, and a caller that reads only the top of the reply sees the one that did not go.
    a.policy_out(json!([{"action": "accept", "match": {"peer_pattern": "*@borealis"}, "allow": ["api_key"]}])).await;
    let alice = a.with_token(&token_of(a, "alice").await);
    let risky = a.believe("alice", &format!("The key is {}", secrets::aws_key())).await;
    let reply =
        alice.post("/v1/federation/share", json!({"recipient_ids": ["bob", "carol"], "beliefs": [risky]})).await;
    assert_eq!(outcomes(&reply), ["bob@borealis queued", "carol@cygnus held"]);
    assert_eq!(reply["status"], "held");
}
