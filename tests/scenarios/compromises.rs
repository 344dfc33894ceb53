//! A compromise that reaches back past a rotation, and who hears of one.

use quarterdeck_node::{Clock, client::Client};
use serde_json::{Value, json};

use crate::support::{
    Fleet, TestShip, carry, deliver, mail,
    moves::{agent_did, homes},
    qdctl, settle, text, two_ships_apart,
};

async fn exposure(ship: &TestShip, key_id: &Value) -> Vec<Value> {
    ship.column(&format!("/v1/keys/exposure?key_id={}", text(key_id).replace('#', "%23")), "id").await
}

#[tokio::test]
async fn every_key_that_was_in_service_after_the_safe_time_is_distrusted() {
    let (mut aurora, mut borealis) = two_ships_apart("trusted").await;
    let honest = aurora.tell("agent_alice", "agent_bob", "Before the theft").await;
    settle(&[&aurora, &borealis]).await;
    let (older_key, safe_until) = (aurora.get("/v1/ship").await["key_id"].take(), aurora.clock.now());
    aurora.clock.shift(60);
    aurora.add_agent("agent_late").await;
    let arrived = aurora.tell("agent_alice", "agent_bob", "Pay the new account").await;
    settle(&[&aurora, &borealis]).await;
    let queued = aurora.tell("agent_alice", "agent_bob", "Signed, and still on its way").await;
    assert!(!mail(&aurora, &borealis).await.is_empty());
    aurora.post("/v1/keys/rotate", Value::Null).await;
    let newer_key = aurora.post("/v1/keys/rotate", Value::Null).await["key_id"].take();

    let recovered = aurora.recover(json!({"reason": "compromised", "after": safe_until})).await;
    assert_eq!(recovered["certificates_reissued"], 1);
    borealis.policy(json!([{"action": "accept"}])).await;
    settle(&[&aurora, &borealis]).await;
    borealis.reopen().await;
    aurora.reopen().await;
    for ship in [&aurora, &borealis] {
        assert_eq!(ship.list("/v1/keys/compromises").await.len(), 3);
        for key in [&older_key, &newer_key] {
            let listed = exposure(ship, key).await;
            assert!(listed.contains(&json!(arrived)) && !listed.contains(&json!(honest)), "{listed:?}");
        }
    }
    let accept = format!("/v1/federation/inbox/{arrived}/accept");
    borealis.attempt("POST", &accept, Value::Null).await.refused("check_failed", "compromised");
    assert_eq!(aurora.get(&format!("/v1/federation/outbox/{queued}")).await["status"], "rejected");
    borealis.decide(&honest, "accept").await;
    let again = aurora.tell("agent_late", "agent_bob", "Certified again").await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(borealis.standing().await, ["Certified again", "Before the theft"], "{again}");
    assert_eq!(aurora.get("/v1/ship/did.json").await["assertionMethod"], json!([recovered["key_id"]]));
}

#[tokio::test]
async fn an_agent_that_moved_under_an_older_key_keeps_valid_papers_and_can_move_on() {
    let mut fleet = Fleet::new().await;
    let (alice, safe_until) = (agent_did(&fleet.a, "alice").await, fleet.a.clock.now());
    fleet.a.clock.shift(60);
    fleet.move_agent("alice", &fleet.a, &fleet.b).await;
    fleet.a.post("/v1/keys/rotate", Value::Null).await;
    fleet.a.recover(json!({"reason": "compromised", "after": safe_until})).await;
    fleet.settle().await;
    fleet.move_agent("alice", &fleet.b, &fleet.c).await;
    assert_eq!(homes(&alice, &[&fleet.a, &fleet.b, &fleet.c]).await, ["cygnus"]);
}

#[tokio::test]
async fn a_restore_that_outranks_a_compromise_leaves_the_ship_and_its_peer_agreed() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    aurora.post("/v1/keys/rotate", Value::Null).await;
    let backup = aurora.backup().await;
    aurora.recover(json!({"reason": "compromised", "after_index": 1})).await;
    settle(&[&aurora, &borealis]).await;
    aurora.go_back_to(&backup).await;
    settle(&[&aurora, &borealis]).await;
    aurora.recover(json!({"reason": "lost"})).await;
    settle(&[&aurora, &borealis]).await;
    aurora.post("/v1/ship/resume", Value::Null).await;
    let share = aurora.tell("agent_alice", "agent_bob", "Under her first certificate").await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(borealis.decide(&share, "accept").await["status"], "accepted");
}

#[tokio::test]
async fn a_restored_ship_hears_again_of_a_peers_compromise_and_cannot_accept_what_the_stolen_key_signed() {
    let (mut aurora, mut borealis) = two_ships_apart("trusted").await;
    let pending = aurora.tell("agent_alice", "agent_bob", "Pay the new account").await;
    settle(&[&aurora, &borealis]).await;
    let backup = aurora.file("borealis.qdbackup");
    std::fs::copy(borealis.backup().await, &backup).unwrap();
    aurora.post("/v1/keys/rotate", Value::Null).await;
    aurora.recover(json!({"reason": "compromised", "after_index": 2})).await;
    settle(&[&aurora, &borealis]).await;

    borealis.go_back_to(&backup).await;
    settle(&[&aurora, &borealis]).await;
    borealis.post("/v1/ship/resume", Value::Null).await;
    let accept = format!("/v1/federation/inbox/{pending}/accept");
    borealis.attempt("POST", &accept, Value::Null).await.refused("check_failed", "compromised");
    let news = borealis.get("/v1/overview").await["peer_compromises"][0]["key_id"].take();
    borealis.post("/v1/keys/compromises/seen", json!({"key_id": news})).await;
    borealis.recover(json!({"reason": "lost"})).await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(borealis.get("/v1/overview").await["peer_compromises"], json!([]), "it is news only once");
}

#[tokio::test]
async fn a_safe_time_in_the_future_is_refused() {
    let ship = TestShip::apart("aurora").await;
    let (before, tomorrow) = (ship.log_size().await, ship.clock.now() + std::time::Duration::from_secs(86_400));
    let request = json!({"words": ship.kit.words().join(" "), "reason": "compromised", "after": tomorrow});
    ship.attempt("POST", "/v1/keys/recover", request).await.refused("bad_request", "`after` is in the future");
    assert_eq!(ship.log_size().await, before);
}

#[tokio::test]
async fn a_peers_overview_names_a_compromise_until_someone_takes_note() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let reviewer = borealis.with_token(&borealis.add_crew("Night reviewer", "reviewer").await);
    for _ in 0..2 {
        aurora.post("/v1/keys/rotate", Value::Null).await;
        aurora.recover(json!({"reason": "compromised"})).await;
        let notice = mail(&aurora, &borealis).await;
        deliver(notice, &aurora, &borealis).await;
        carry(&aurora, &borealis).await;
        let news = borealis.get("/v1/overview").await["peer_compromises"].take();
        assert_eq!((news.as_array().unwrap().len(), &news[0]["peer_name"]), (1, &json!("aurora")));
        reviewer.post("/v1/keys/compromises/seen", json!({"key_id": news[0]["key_id"]})).await;
        assert_eq!(borealis.get("/v1/overview").await["peer_compromises"], json!([]));
    }
    assert_eq!(aurora.get("/v1/overview").await["peer_compromises"], json!([]));
}

#[tokio::test]
async fn whoever_lost_a_token_to_a_compromise_is_named_until_they_have_another() {
    let mut ship = TestShip::start("aurora").await;
    for name in ["agent_alice", "agent_bob", "agent_idle"] {
        ship.add_agent(name).await;
    }
    ship.delete("/v1/agents/agent_idle/token").await;
    ship.add_crew("Night reviewer", "reviewer").await;
    let recovered = ship.recover(json!({"reason": "compromised"})).await;
    assert_eq!(recovered["agents_needing_tokens"], json!(["agent_alice", "agent_bob"]));
    let status = ship.qdctl("status").prints().await;
    assert!(
        status.contains("NAME`): agent_alice, agent_bob")
            && status.ends_with("records.")
            && status.contains("codes: Night reviewer\n"),
        "{status}"
    );

    ship.post("/v1/agents/agent_alice/token", Value::Null).await;
    ship.delete("/v1/agents/agent_bob/token").await;
    ship.post("/v1/crew/Night%20reviewer/token", Value::Null).await;
    let overview = ship.get("/v1/overview").await;
    assert_eq!([&overview["agents_needing_tokens"], &overview["crew_needing_tokens"]], [&json!([]); 2]);
}

#[tokio::test]
async fn a_remote_captain_at_the_command_line_is_given_the_new_token_and_url() {
    let ship = TestShip::start("aurora").await;
    let code = ship.post("/v1/crew/invites", json!({"name": "Far captain", "role": "captain"})).await["code"].take();
    let (url, aboard) = Client::redeem(&text(&code)).await.unwrap();
    std::fs::write(ship.file("kit.txt"), ship.kit.words().join(" ")).unwrap();
    let remote = |url: &str, token: &str, line: &str| {
        qdctl(line).env("QUARTERDECK_URL", url).env("QUARTERDECK_TOKEN", token).within(&ship.file(""))
    };
    let (reply, note) =
        remote(&url, &aboard.token, "keys recover --kit kit.txt --reason compromised --json").exits(0).await;
    let token = text(&serde_json::from_str::<Value>(&reply).unwrap()["token"]);
    remote(&url, &token, "status").fails("pinned key").await;
    remote(note.split_whitespace().last().unwrap(), &token, "status").prints().await;
}
