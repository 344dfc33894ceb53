//! A held share meets everything else that can happen to a ship, and leaves once or not at all.

use quarterdeck_node::CommitFault;
use serde_json::{Value, json};

use crate::support::{
    Server, TestShip, assert_log_is_whole, carry, mail,
    outgoing::{Asked, BOB, alice_and_two_ships, story},
    pair, secrets, settle, text,
};

#[tokio::test]
async fn a_held_share_survives_a_kill_and_two_releases_at_once_send_it_once() {
    let (mut aurora, borealis) = tokio::join!(Server::start("aurora"), TestShip::start("borealis"));
    let token = aurora.add_agent("agent_alice").await;
    let reviewer = aurora.add_crew("Night reviewer", "reviewer").await;
    borealis.add_agent("agent_bob").await;
    pair(&borealis, &aurora, "probation").await;
    let held = aurora.with_token(&token).ask(BOB, json!("All is well")).await;
    aurora.kill().await;
    aurora.serve("").await;

    let (reviewer, release) = (aurora.with_token(&reviewer), held.path("release"));
    let (one, other) =
        tokio::join!(aurora.attempt("POST", &release, Value::Null), reviewer.attempt("POST", &release, Value::Null));
    aurora.kill().await;
    aurora.serve("").await;
    let (first, second) = if one.status == 200 { (one, other) } else { (other, one) };
    assert_eq!(first.json()["status"], "queued");
    second.refused_as("already_decided");
    aurora.sent(&held.id, "pending").await;
    assert_eq!(borealis.column("/v1/federation/inbox", "share_id").await, [&*held.id]);
    assert_eq!(story(&aurora, &held.id).await.len(), 2);
    assert_log_is_whole(&aurora, &aurora.stored()).await;
}

#[tokio::test]
async fn a_release_whose_commit_is_lost_sends_nothing_and_can_be_repeated() {
    let (alice, _, mut aurora, borealis) = alice_and_two_ships("probation").await;
    let held = alice.ask(BOB, json!("All is well")).await;
    aurora.faults.fail_after(0, CommitFault::Lost);
    assert_eq!(aurora.attempt("POST", &held.path("release"), Value::Null).await.status, 500);
    aurora.reopen().await;
    assert!(mail(&aurora, &borealis).await.is_empty());
    aurora.post("/v1/keys/rotate", Value::Null).await;
    aurora.post(&held.path("release"), Value::Null).await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(story(&aurora, &held.id).await, ["held by policy", "sent by Captain"]);
    assert_eq!(borealis.decide(&held.id, "accept").await["status"], "accepted");
}

#[tokio::test]
async fn after_a_restore_a_held_share_leaves_once_whether_or_not_it_left_in_the_gap() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("probation").await;
    let [decided, pending, waiting] =
        [alice.ask(BOB, json!("One")).await, alice.ask(BOB, json!("Two")).await, alice.ask(BOB, json!("Three")).await];
    let backup = aurora.backup().await;
    for released in [&decided, &pending] {
        aurora.post(&released.path("release"), Value::Null).await;
    }
    settle(&[&aurora, &borealis]).await;
    borealis.decide(&decided.id, "accept").await;

    let restored = TestShip::restore(&backup, &aurora.kit).await.unwrap();
    restored.post("/v1/ship/resume", Value::Null).await;
    assert_eq!(restored.column("/v1/federation/outbox", "status").await, ["held"; 3]);
    restored.attempt("POST", &pending.path("release"), Value::Null).await.refused("in_doubt", "borealis");
    settle(&[&restored, &borealis]).await;
    assert!(!borealis.holds(&waiting.id));
    assert_eq!(restored.column("/v1/federation/outbox", "status").await, ["held", "pending", "accepted"]);
    assert_eq!(story(&restored, &pending.id).await, ["held by policy", "sent by restore"]);
    restored.attempt("POST", &pending.path("release"), Value::Null).await.refused_as("already_decided");

    restored.post(&waiting.path("release"), Value::Null).await;
    borealis.decide(&pending.id, "reject").await;
    restored.post(&format!("/v1/beliefs/{}/retract", decided.belief), Value::Null).await;
    settle(&[&restored, &borealis]).await;
    assert_eq!(restored.column("/v1/federation/outbox", "status").await, ["pending", "rejected", "accepted"]);
    assert_eq!(borealis.list("/v1/federation/inbox?status=all").await.len(), 3);
    assert!(borealis.list("/v1/beliefs").await.is_empty(), "the retraction reached what left in the gap");
}

#[tokio::test]
async fn a_restore_does_not_send_a_queued_share_that_was_cancelled_after_the_backup() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    aurora.post("/v1/peers/borealis/pause", Value::Null).await;
    let [regretted, sent] = [alice.ask(BOB, json!("Regretted")).await, alice.ask(BOB, json!("Sent")).await];
    let backup = aurora.backup().await;
    alice.post(&regretted.path("cancel"), Value::Null).await;
    aurora.post("/v1/peers/borealis/resume", Value::Null).await;
    settle(&[&aurora, &borealis]).await;

    let restored = TestShip::restore(&backup, &aurora.kit).await.unwrap();
    restored.post("/v1/ship/resume", Value::Null).await;
    restored.post("/v1/peers/borealis/resume", Value::Null).await;
    settle(&[&restored, &borealis]).await;
    assert_eq!(restored.column("/v1/federation/outbox", "status").await, ["pending", "held"]);
    assert_eq!(borealis.column("/v1/federation/inbox", "share_id").await, [&*sent.id]);
    restored.post(&regretted.path("release"), Value::Null).await;
    settle(&[&restored, &borealis]).await;
    assert_eq!(borealis.decide(&regretted.id, "accept").await["status"], "accepted");
}

#[tokio::test]
async fn a_retraction_an_erasure_a_block_hiding_or_a_reset_stops_a_held_share() {
    type Stop = fn(&Asked) -> (&'static str, String, Value);
    let stops: [(&str, Stop); 5] = [
        ("withdrawn", |held| ("POST", format!("/v1/beliefs/{}/retract", held.belief), Value::Null)),
        ("erased", |held| ("POST", format!("/v1/items/{}/erase", held.event), Value::Null)),
        ("blocked", |_| ("POST", "/v1/peers/borealis/block".into(), Value::Null)),
        ("hidden", |_| ("PUT", "/v1/peers/borealis".into(), json!({"visible_agents": []}))),
        ("reset", |_| ("POST", "/v1/ship/reset".into(), json!({"confirm": "aurora"}))),
    ];
    let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    for (why, stop) in stops {
        let held = alice.ask(BOB, json!(format!("{why} {}", secrets::aws_key()))).await;
        let (method, path, body) = stop(&held);
        assert_eq!(aurora.attempt(method, &path, body).await.status, 200);
        aurora.post("/v1/peers/borealis/resume", Value::Null).await;
        aurora.put("/v1/peers/borealis", json!({"all_agents": true})).await;

        aurora.attempt("POST", &held.path("release"), Value::Null).await.refused("already_decided", why);
        assert_eq!(story(&aurora, &held.id).await, ["held by policy", "cancelled by checks"]);
        settle(&[&aurora, &borealis]).await;
        assert!(!borealis.holds(&held.id) && !borealis.holds("Frankfurt"), "{why}");
        assert_eq!(aurora.holds(&format!("{why} AK")), !["erased", "reset"].contains(&why), "{why}");
    }
    assert_eq!(borealis.database().query_row("SELECT count(*) FROM withdrawals", (), |row| row.get(0)), Ok(0));
}

#[tokio::test]
async fn a_queued_share_can_be_cancelled_until_it_is_first_tried_even_after_a_restart() {
    let (alice, token, mut aurora, borealis) = alice_and_two_ships("trusted").await;
    aurora.post("/v1/peers/borealis/pause", Value::Null).await;
    let [regretted, tried] = [alice.ask(BOB, json!("Regretted")).await, alice.ask(BOB, json!("Tried")).await];
    carry(&aurora, &borealis).await;
    aurora.reopen().await;
    let alice = aurora.with_token(&token);
    let stranger = aurora.with_token(&aurora.add_agent("agent_eve").await);
    stranger.attempt("POST", &regretted.path("cancel"), Value::Null).await.refused_as("not_found");
    assert_eq!(alice.post(&regretted.path("cancel"), Value::Null).await["status"], "cancelled");
    alice
        .attempt("POST", &regretted.path("cancel"), Value::Null)
        .await
        .refused("already_decided", "cancelled by agent_alice");
    assert_eq!(story(&aurora, &regretted.id).await, ["sent by policy", "cancelled by agent_alice"]);
    assert_eq!(aurora.outgoing(&regretted.id).await["items"][0]["data"], "Regretted");

    aurora.post("/v1/peers/borealis/resume", Value::Null).await;
    assert_eq!(alice.outgoing(&tried.id).await["can_cancel"], true);
    assert!(!mail(&aurora, &borealis).await.is_empty(), "and it is lost on the way");
    aurora.reopen().await;
    aurora.attempt("POST", &tried.path("cancel"), Value::Null).await.refused_as("too_late");
    assert_eq!(aurora.post(&format!("/v1/beliefs/{}/retract", regretted.belief), Value::Null).await["ships_told"], 0);
    settle(&[&aurora, &borealis]).await;
    assert_eq!(borealis.column("/v1/federation/inbox", "share_id").await, [&*tried.id]);
}

#[tokio::test]
async fn a_second_approver_cannot_let_out_what_the_first_withheld() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    let reviewer = aurora.with_token(&aurora.add_crew("Night reviewer", "reviewer").await);
    aurora.policy_out(json!([{"match": {"content_types": ["tool_output"]}, "action": "accept", "approvals": 2}])).await;
    let held = alice.ask(BOB, json!("The raw output")).await;
    assert_eq!(held.reply["hold"], "0 of 2 approvals", "a belief beside the output does not lift the rule");

    assert_eq!(
        reviewer.post(&held.path("release"), json!({"withhold": [held.event]})).await["hold"],
        "1 of 2 approvals"
    );
    reviewer.attempt("POST", &held.path("release"), Value::Null).await.refused_as("already_approved");
    assert!(mail(&aurora, &borealis).await.is_empty());
    assert_eq!(
        aurora.post(&held.path("release"), Value::Null).await["approved_by"],
        json!(["Night reviewer", "Captain"])
    );
    settle(&[&aurora, &borealis]).await;
    assert!(borealis.holds("Frankfurt") && !borealis.holds("The raw output"));

    let by_captain = aurora.post("/v1/federation/share", json!({"recipient_id": BOB, "events": [held.event]})).await;
    assert_eq!(by_captain["hold"], "1 of 2 approvals");
    let release = format!("/v1/federation/outbox/{}/release", text(&by_captain["share_id"]));
    aurora.attempt("POST", &release, Value::Null).await.refused_as("already_approved");
    assert_eq!(reviewer.post(&release, Value::Null).await["status"], "queued");
}

#[tokio::test]
async fn a_retraction_an_erasure_or_hiding_stops_a_queued_share_that_was_never_tried() {
    for stop in ["beliefs/BELIEF/retract", "items/EVENT/erase", "hide"] {
        let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
        aurora.post("/v1/peers/borealis/pause", Value::Null).await;
        let asked = alice.ask(BOB, json!("All is well")).await;
        assert_eq!(asked.reply["status"], "queued");
        match stop.replace("BELIEF", &asked.belief).replace("EVENT", &asked.event).as_str() {
            "hide" => aurora.put("/v1/peers/borealis", json!({"visible_agents": []})).await,
            path => aurora.post(&format!("/v1/{path}"), Value::Null).await,
        };
        aurora.post("/v1/peers/borealis/resume", Value::Null).await;
        settle(&[&aurora, &borealis]).await;
        assert_eq!(alice.outgoing(&asked.id).await["status"], "cancelled", "{stop}");
        assert!(!borealis.holds("Frankfurt") && !borealis.holds(&asked.id), "{stop}");
    }
}
