//! A restored ship, and a ship that it was paired with after the backup.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{
    TestShip, carry,
    moves::{agent_did, approve_waiting, homes, move_agent, propose},
    pair, pair_apart, settle, settle_until, text, two_ships_apart, until,
};

struct Story {
    aurora: TestShip,
    borealis: TestShip,
    cygnus: TestShip,
    alice: String,
    backup: PathBuf,
}

impl Story {
    /// aurora is backed up, pairs with cygnus, and moves agent_alice there. It has rotated its key in between.
    async fn until_the_loss() -> Self {
        let ((aurora, borealis), cygnus) = tokio::join!(two_ships_apart("trusted"), TestShip::apart("cygnus"));
        let (alice, backup) = (agent_did(&aurora, "agent_alice").await, borealis.file("aurora.qdbackup"));
        std::fs::copy(aurora.backup().await, &backup).unwrap();
        aurora.post("/v1/keys/rotate", Value::Null).await;
        pair_apart(&cygnus, &aurora, "trusted").await;
        move_agent(&aurora, "agent_alice", &cygnus).await;
        Self { aurora, borealis, cygnus, alice, backup }
    }

    async fn restore_and_resume(&mut self) {
        self.aurora.go_back_to(&self.backup).await;
        settle(&[&self.aurora, &self.borealis]).await;
        self.aurora.post("/v1/ship/resume", Value::Null).await;
    }

    async fn homes(&self) -> Vec<String> {
        homes(&self.alice, &[&self.aurora, &self.cygnus]).await
    }

    async fn strangers(&self) -> Value {
        self.aurora.get("/v1/ship/restore").await["strangers"].take()
    }

    async fn answer(&self, agents_moved: bool) -> Value {
        let path = format!("/v1/ship/restore/strangers/{}", self.cygnus.ship.did());
        self.aurora.attempt("POST", &path, json!({"agents_moved": agents_moved})).await.json()
    }
}

#[tokio::test]
async fn a_strangers_proof_takes_the_agent_off_duty_admits_nobody_and_asks_the_captain() {
    let mut story = Story::until_the_loss().await;
    story.restore_and_resume().await;
    let Story { aurora, borealis, cygnus, .. } = &story;
    let second_move = propose(aurora, "agent_alice", borealis).await;
    carry(cygnus, aurora).await;
    assert_eq!(story.homes().await, ["cygnus"]);
    let heard = story.strangers().await;
    assert_eq!([&heard[0]["ship_name"], &heard[0]["agents"]], [&json!("cygnus"), &json!(["agent_alice"])]);
    assert_eq!(aurora.get("/v1/overview").await["strangers"], 1);
    assert_eq!(aurora.column("/v1/peers", "name").await, ["borealis"]);
    assert_eq!(aurora.get(&format!("/v1/transfers/{second_move}")).await["status"], "cancelled");
    assert!(text(&cygnus.get("/v1/peers/aurora").await["link"]["problem"]["message"]).contains("new invite"));

    assert_eq!(story.answer(true).await["strangers"][0]["awaits_us"], false);
    assert_eq!(aurora.get("/v1/agents/agent_alice").await["status"], "departed");
    assert_eq!(story.answer(false).await["error"], "answered");
    assert_eq!(aurora.post("/v1/ledger/verify", Value::Null).await["valid"], true);
}

#[tokio::test]
async fn a_captain_who_does_not_believe_it_puts_the_agent_back_for_good() {
    let mut story = Story::until_the_loss().await;
    story.restore_and_resume().await;
    story.cygnus.clock.catch_up_with(&story.aurora.clock);
    let unknown = story.aurora.ship.deliver(vec![story.cygnus.ship.hello(story.aurora.ship.did()).await.unwrap()]);
    let proofs = story.cygnus.ship.deliver(unknown.await.unwrap().replies).await.unwrap().replies;
    story.aurora.ship.deliver(proofs.clone()).await.unwrap();
    assert_eq!(story.answer(false).await["strangers"][0]["awaits_us"], false);
    story.aurora.ship.deliver(proofs).await.unwrap();
    settle(&[&story.aurora, &story.cygnus]).await;
    assert_eq!(story.homes().await, ["aurora", "cygnus"]);
    assert_eq!(story.aurora.get("/v1/overview").await["strangers"], 0);
}

#[tokio::test]
async fn a_signature_under_a_key_that_was_declared_compromised_is_not_heard() {
    let mut story = Story::until_the_loss().await;
    story.restore_and_resume().await;
    story.aurora.recover(json!({"reason": "compromised", "after_index": 1})).await;
    settle(&[&story.aurora, &story.cygnus]).await;
    assert_eq!(story.strangers().await, json!([]));
    assert!(story.aurora.column("/v1/refusals", "message").await.iter().any(|why| text(why).contains("compromised")));
}

#[tokio::test]
async fn a_stranger_that_saw_a_recovery_in_the_gap_halts_the_ship_and_is_heard_after_one_more() {
    let mut story = Story::until_the_loss().await;
    story.aurora.recover(json!({"reason": "lost"})).await;
    settle(&[&story.aurora, &story.cygnus]).await;
    story.restore_and_resume().await;
    settle(&[&story.aurora, &story.cygnus]).await;
    assert_eq!(story.aurora.get("/v1/ship").await["state"], "halted");
    story.aurora.recover(json!({"reason": "lost"})).await;
    settle(&[&story.aurora, &story.cygnus]).await;
    assert_eq!(story.homes().await, ["cygnus"]);
}

#[tokio::test]
async fn pairing_again_settles_the_move_and_brings_back_an_agent_that_had_arrived_in_the_gap() {
    let mut story = Story::until_the_loss().await;
    story.cygnus.add_agent("agent_carol").await;
    let carol = agent_did(&story.cygnus, "agent_carol").await;
    move_agent(&story.cygnus, "agent_carol", &story.aurora).await;
    story.restore_and_resume().await;
    let Story { aurora, cygnus, .. } = &story;
    carry(cygnus, aurora).await;

    let invite = cygnus.post("/v1/peers/invites", Value::Null).await["invite"].take();
    let is_paired = async || aurora.column("/v1/peers", "status").await.eq(&["admitted"; 2]).then_some(());
    let ships = [aurora, cygnus];
    let join = aurora.post("/v1/peers/join", json!({"invite": invite, "name": "cygnus"}));
    tokio::join!(join, settle_until("the pairing", &ships, is_paired));
    settle_until("agent_carol to be back", &ships, async || {
        approve_waiting(aurora).await;
        homes(&carol, &ships).await.eq(&["aurora"]).then_some(())
    })
    .await;
    assert_eq!(aurora.get("/v1/agents/agent_alice").await["status"], "departed");
    assert_eq!(story.strangers().await, json!([]));
}

#[tokio::test]
async fn a_peer_that_is_blocked_before_it_answers_still_shows_where_an_agent_went() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let (alice, backup) = (agent_did(&aurora, "agent_alice").await, borealis.file("aurora.qdbackup"));
    std::fs::copy(aurora.backup().await, &backup).unwrap();
    move_agent(&aurora, "agent_alice", &borealis).await;
    aurora.go_back_to(&backup).await;
    aurora.post("/v1/peers/borealis/block", Value::Null).await;
    aurora.post("/v1/ship/resume", Value::Null).await;
    for _ in 0..2 {
        settle(&[&aurora, &borealis]).await;
        assert_eq!(homes(&alice, &[&aurora, &borealis]).await, ["borealis"]);
        assert_eq!(aurora.get("/v1/ship/restore").await["strangers"][0]["agents"], json!(["agent_alice"]));
    }
    assert_eq!(aurora.column("/v1/peers", "status").await, ["blocked"]);
    assert_eq!(borealis.get("/v1/peers/aurora").await["link"]["up"], true, "withdrawals still pass");
}

#[tokio::test]
async fn a_ship_that_was_still_waiting_for_admission_at_the_backup_is_heard_too() {
    let (mut aurora, cygnus) = tokio::join!(TestShip::apart("aurora"), TestShip::apart("cygnus"));
    aurora.add_agent("agent_alice").await;
    let invite = aurora.post("/v1/peers/invites", Value::Null).await["invite"].take();
    let ships = [&aurora, &cygnus];
    let has_asked = async || aurora.list("/v1/peers").await.pop();
    let join = cygnus.post("/v1/peers/join", json!({"invite": invite, "name": "aurora"}));
    tokio::join!(join, settle_until("the join", &ships, has_asked));
    let backup = cygnus.file("aurora.qdbackup");
    std::fs::copy(aurora.backup().await, &backup).unwrap();
    aurora.post(&format!("/v1/peers/{}/admit", cygnus.ship.did()), json!({"name": "cygnus"})).await;
    settle(&ships).await;
    move_agent(&aurora, "agent_alice", &cygnus).await;

    aurora.go_back_to(&backup).await;
    aurora.post("/v1/ship/resume", Value::Null).await;
    settle(&[&aurora, &cygnus]).await;
    assert_eq!(aurora.column("/v1/agents", "status").await, ["departing"]);
    assert_eq!(aurora.column("/v1/peers", "status").await, ["pending"]);
    aurora.post(&format!("/v1/peers/{}/admit", cygnus.ship.did()), json!({"name": "cygnus"})).await;
    settle(&[&aurora, &cygnus]).await;
    assert_eq!(aurora.column("/v1/agents", "status").await, ["departed"]);
    assert!(aurora.get("/v1/ship/restore").await["peers"][0]["answered_at"].is_string());
}

#[tokio::test]
async fn a_stranger_that_was_turned_down_is_heard_again_after_another_restore() {
    let mut story = Story::until_the_loss().await;
    story.restore_and_resume().await;
    settle(&[&story.aurora, &story.cygnus]).await;
    story.answer(false).await;
    std::fs::copy(story.aurora.backup().await, &story.backup).unwrap();
    story.aurora.clock.shift(1);
    story.restore_and_resume().await;
    settle(&[&story.aurora, &story.cygnus]).await;
    assert_eq!(story.strangers().await[0]["agents"], json!(["agent_alice"]));
}

#[tokio::test]
async fn a_ship_that_was_never_restored_tells_a_stranger_nothing() {
    let mut story = Story::until_the_loss().await;
    let (aurora, cygnus) = (&mut story.aurora, &story.cygnus);
    aurora.database().execute("DELETE FROM peers WHERE name = 'cygnus'", ()).unwrap();
    aurora.recover(json!({"reason": "lost"})).await;
    let refused = aurora.ship.deliver(vec![cygnus.ship.hello(aurora.ship.did()).await.unwrap()]).await.unwrap();
    assert!(refused.replies.is_empty() && refused.refusals.len() == 1);
}

#[tokio::test]
async fn over_http_the_stranger_is_heard_by_itself_and_answered_from_the_command_line() {
    let (mut aurora, cygnus) = tokio::join!(TestShip::start("aurora"), TestShip::start("cygnus"));
    aurora.add_agent("agent_alice").await;
    let backup = cygnus.file("aurora.qdbackup");
    std::fs::copy(aurora.backup().await, &backup).unwrap();
    pair(&cygnus, &aurora, "trusted").await;
    propose(&aurora, "agent_alice", &cygnus).await;
    until("the move", async || {
        tokio::join!(approve_waiting(&aurora), approve_waiting(&cygnus));
        aurora.column("/v1/transfers", "status").await.eq(&["completed"]).then_some(())
    })
    .await;

    aurora.go_back_to(&backup).await;
    aurora.serve().await;
    aurora.row("/v1/agents", |agent| agent["status"] == "departing").await;
    assert!(aurora.qdctl("ship restored").prints().await.contains("agent_alice"));
    aurora.qdctl("ship answer cygnus moved").prints().await;
    assert_eq!(aurora.column("/v1/agents", "status").await, ["departed"]);
}
