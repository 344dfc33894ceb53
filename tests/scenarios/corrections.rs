//! A belief that replaces another.

use serde_json::{Value, json};

use crate::support::{Fleet, Mcp, outgoing::token_of, secrets, text, two_ships};

fn correction(conclusion: &str, old: &str) -> Value {
    json!({"conclusion": conclusion, "confidence": 1, "replaces": [old], "reason": "Measured again"})
}

#[tokio::test]
async fn a_correction_withdraws_the_old_belief_everywhere_and_is_offered_to_those_who_got_it() {
    let fleet = Fleet::new().await;
    fleet.a.add_agent("amy").await;
    let old =
        fleet.a.belief(json!({"agent": "alice", "conclusion": "Tide at six", "confidence": 1, "scope": "tides"})).await;
    for recipient in ["bob", "bob", "amy"] {
        fleet.give(&fleet.a, &old, recipient).await;
    }
    fleet.give(&fleet.b, &fleet.b.copy_of("six").await, "carol").await;
    fleet.b.policy(json!([{"action": "review"}])).await;

    let reply = fleet.a.post("/v1/beliefs", correction("Tide at seven", &old)).await;
    let offers = reply["correction"]["offers"].as_array().unwrap();
    let summary: Vec<_> = offers.iter().map(|offer| [&offer["recipient_id"], &offer["status"]]).collect();
    assert_eq!(summary, [["amy@aurora", "accepted"], ["bob@borealis", "queued"]]);
    fleet.settle().await;
    assert!(fleet.b.standing().await.is_empty() && fleet.c.standing().await.is_empty());
    assert_eq!(fleet.c.told("carol", "retracted").await[0]["cause"], "replaced");

    let offer = text(&offers[1]["share_id"]);
    let context = fleet.b.list(&format!("/v1/federation/inbox/{offer}/context")).await;
    assert_eq!(context[0]["replaces"][0]["conclusion"], "Tide at six");
    fleet.b.decide(&offer, "accept").await;
    fleet.settle().await;
    let held = fleet.b.item(&fleet.b.copy_of("six").await).await;
    assert_eq!(
        [&held["withdrawal"]["reason"], &held["replacement"]["conclusion"]],
        ["Measured again", "Tide at seven"]
    );
    let new = fleet.b.item(&text(&held["replaced_by"])).await;
    assert_eq!([&new["replaced"][0]["conclusion"], &new["scope"]], ["Tide at six", "tides"]);
    assert!(fleet.c.standing().await.is_empty(), "only bob decides what he passes on");
}

#[tokio::test]
async fn a_correction_passes_the_way_out_and_says_whom_it_could_not_reach() {
    let fleet = Fleet::new().await;
    let (old, _) = fleet.alice_tells_bob("The key is in the vault").await;
    fleet.give(&fleet.a, &old, "carol").await;
    fleet.a.post("/v1/peers/cygnus/block", Value::Null).await;
    let alice = fleet.a.with_token(&token_of(&fleet.a, "alice").await);
    let reply = alice.post("/v1/beliefs", correction(&format!("The key is {}", secrets::aws_key()), &old)).await;
    let offers = &reply["correction"]["offers"];
    assert_eq!([&offers[0]["status"], &offers[0]["why"]], ["held", "API key"]);
    assert_eq!([&offers[1]["share_id"], &offers[1]["why"]], [&Value::Null, &json!("The peer cygnus is blocked.")]);
    fleet.settle().await;
    assert!(fleet.b.standing().await.is_empty() && fleet.c.standing().await.is_empty());
}

#[tokio::test]
async fn a_correction_finds_its_holders_when_either_agent_has_moved() {
    let fleet = Fleet::new().await;
    let (old, _) = fleet.alice_tells_bob("Tide at six").await;
    fleet.move_agent("alice", &fleet.a, &fleet.c).await;
    fleet.move_agent("bob", &fleet.b, &fleet.a).await;
    let between = fleet.c.belief(correction("Tide at seven", &old)).await;
    fleet.c.belief(correction("Tide at eight", &between)).await;
    fleet.settle().await;
    assert_eq!(fleet.a.column("/v1/beliefs?agent=bob", "conclusion").await, ["Tide at eight"]);
    assert_eq!(fleet.a.item(&fleet.a.copy_of("eight").await).await["foreign_origin"]["source_ship_name"], "cygnus");
}

#[tokio::test]
async fn only_its_author_corrects_a_standing_belief_and_a_refusal_changes_nothing() {
    let fleet = Fleet::new().await;
    let (old, _) = fleet.alice_tells_bob("Tide at six").await;
    let event = fleet.a.event(json!({"agent": "alice", "type": "reading", "data": 6})).await;
    let gone = fleet.a.believe("alice", "Gone").await;
    fleet.a.retract(&gone).await;
    let eve = fleet.a.with_token(&fleet.a.add_agent("eve").await);
    let sizes = [fleet.a.log_size().await, fleet.b.log_size().await];

    let copy = fleet.b.copy_of("six").await;
    fleet
        .b
        .attempt("POST", "/v1/beliefs", correction("No", &copy))
        .await
        .refused("not_its_author", "Retract this copy");
    eve.attempt("POST", "/v1/beliefs", correction("No", &old)).await.refused("not_found", "no item");
    for (member, value, code, cause) in [
        ("replaces", json!([old, event]), "bad_request", "is an event"),
        ("replaces", json!([old, gone]), "withdrawn", "retracted"),
        ("replaces", json!(vec![&old; 101]), "bad_request", "more than 100"),
        ("replaces", json!([]), "bad_request", "goes with `replaces`"),
        ("supported_by", json!([old]), "bad_request", "rest on"),
        ("reason", json!(secrets::aws_key()), "scan_finding", "`reason`"),
    ] {
        let mut body = correction("No", &old);
        body[member] = value;
        fleet.a.attempt("POST", "/v1/beliefs", body).await.refused(code, cause);
    }
    assert_eq!([fleet.a.log_size().await, fleet.b.log_size().await], sizes);
}

#[tokio::test]
async fn it_is_one_call_from_the_command_line_and_over_mcp() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    aurora.sent(&aurora.tell("agent_alice", "agent_bob", "Six").await, "accepted").await;
    let line = format!("beliefs add Seven --confidence 1 --replaces {} --reason Again", aurora.copy_of("six").await);
    let second = aurora.qdctl(&line).prints().await;
    borealis.row("/v1/beliefs", |belief| belief["conclusion"] == "Seven").await;

    let mut mcp = Mcp::start(&aurora.api_url(), &token_of(&aurora, "agent_alice").await).await;
    mcp.call("record_belief", correction("Eight", second.trim())).await;
    borealis.row("/v1/beliefs", |belief| belief["conclusion"] == "Eight").await;
    aurora.drained().await;
    assert_eq!(borealis.standing().await, ["Eight"]);
    assert!(borealis.qdctl("beliefs list --only-withdrawn").prints().await.contains("Measured again"));
}
