//! A rule keeps its meaning while the ships that it names change theirs.

use serde_json::{Value, json};

use crate::support::{Api, TestShip, pair, text, two_ships};

const POLICIES: &str = "/v1/federation/policies";

async fn verdict(sender: &Api, agent: &str, judge: &Api) -> Value {
    let share = sender.tell(agent, "agent_bob@borealis", "Hello").await;
    judge.received(&share).await["status"].clone()
}

async fn rename(ship: &Api, old: &str, new: &str) {
    ship.put(&format!("/v1/peers/{old}"), json!({"name": new})).await;
}

#[tokio::test]
async fn a_renamed_peer_stays_rejected_through_edits_files_and_a_restore() {
    let (aurora, borealis) = two_ships("trusted").await;
    let id = borealis
        .policy(json!([{"match": {"peer_pattern": "*@Aurora"}, "action": "reject"}, {"action": "accept"}]))
        .await;
    let path = format!("{POLICIES}/{id}");
    let earlier = aurora.tell("agent_alice", "agent_bob", "Before").await;
    borealis.received(&earlier).await;
    let old_file = borealis.get(&format!("{POLICIES}/export")).await.to_string();
    rename(&borealis, "aurora", "north").await;
    rename(&borealis, "north", "zenith").await;
    assert_eq!(verdict(&aurora, "agent_alice", &borealis).await, "rejected");

    let policy = borealis.get(&path).await;
    assert_eq!([&policy["version"], &policy["rules"][0]["match"]["peer_pattern"]], [&json!(1), &json!("*@Aurora")]);
    assert_eq!(policy["ships"], json!([{"pattern": "*@Aurora", "did": aurora.did().await, "today": "*@zenith"}]));
    assert_eq!(borealis.received(&earlier).await["peer_name"], "zenith");
    let replay = borealis.post(&format!("{POLICIES}/replay"), json!({"policy": {"policy_id": id}})).await;
    assert_eq!(replay["verdicts"], json!({"accepted": 0, "rejected": 2, "review": 0}));

    borealis.put(&path, policy.clone()).await;
    borealis.put(&path, json!({"rules": policy["rules"]})).await;
    assert_eq!(verdict(&aurora, "agent_alice", &borealis).await, "rejected");
    let new_file = borealis.get(&format!("{POLICIES}/export")).await.to_string();
    for file in [old_file, new_file.replace(&id, "pol_copy")] {
        borealis.delete(&path).await;
        borealis.post(&format!("{POLICIES}/import"), json!({"text": file})).await;
        assert_eq!(verdict(&aurora, "agent_alice", &borealis).await, "rejected");
    }
    let restored = TestShip::restore(&borealis.backup().await, &borealis.kit).await.unwrap();
    assert_eq!(restored.list(POLICIES).await[0]["ships"][0]["today"], "*@zenith");
}

#[tokio::test]
async fn a_ship_that_takes_an_old_name_inherits_no_rule() {
    let (old, borealis) = two_ships("probation").await;
    let id = borealis.policy(json!([{"match": {"peer_pattern": "*@aurora"}, "action": "accept"}])).await;
    rename(&borealis, "aurora", "retired").await;
    let new = TestShip::start("aurora").await;
    new.add_agent("agent_nora").await;
    pair(&borealis, &new, "probation").await;
    assert_eq!(verdict(&new, "agent_nora", &borealis).await, "pending");
    assert_eq!(verdict(&old, "agent_alice", &borealis).await, "accepted");

    let add = format!("trust policy update --policy-id {id} --add-rule --peer-pattern *@aurora --action reject");
    assert!(borealis.qdctl(&add).prints().await.contains("*@retired"));
    assert_eq!(verdict(&new, "agent_nora", &borealis).await, "rejected");
    assert_eq!(verdict(&old, "agent_alice", &borealis).await, "accepted");
}

#[tokio::test]
async fn the_names_of_kinds_match_in_any_case() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.policy(json!([{"match": {"content_types": ["Event"]}, "action": "reject"}, {"action": "accept"}])).await;
    let event = aurora.event(json!({"agent": "agent_alice", "type": "tick", "data": 1})).await;
    let share = aurora.share(json!({"recipient_id": "agent_bob", "events": [event]})).await;
    assert_eq!(borealis.received(&share).await["status"], "rejected");
}

#[tokio::test]
async fn an_error_names_its_member_and_counts_rules_from_one() {
    let ship = TestShip::apart("aurora").await;
    let fine = json!({"action": "accept"});
    for (policy, member, message) in [
        (json!({"priority": 1.5}), "priority", "`priority` must be a whole number from -2147483648 to 2147483647."),
        (json!({"rules": [fine, {}]}), "rules[1].action", "Rule 2 (`rules[1].action`) is missing."),
        (
            json!({"rules": [{"action": "allow"}]}),
            "rules[0].action",
            "Rule 1 (`rules[0].action`) must be one of `accept`, `reject`, `review`.",
        ),
        (
            json!({"rules": [{"match": {"peer_pattern": "a@b@c"}, "action": "reject"}]}),
            "rules[0].match.peer_pattern",
            "Rule 1 (`rules[0].match.peer_pattern`) must be like `agent_*`, `*@peer` or a DID.",
        ),
        (
            json!({"rules": [{"action": "review", "reason": "Wait"}]}),
            "rules[0].reason",
            "Rule 1 (`rules[0].reason`) has no meaning in a rule that leaves the decision to people.",
        ),
    ] {
        let error = ship.attempt("POST", POLICIES, policy).await.refused_as("bad_request").json();
        assert_eq!([text(&error["member"]), text(&error["message"])], [member, message]);
    }
}
