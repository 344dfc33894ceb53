//! The kit takes a ship back from whoever has its key.

use std::fs;

use quarterdeck_node::{Clock, new_kit};
use serde_json::{Value, json};

use crate::support::{Server, TestShip, settle, text, two_ships_apart};

async fn state(ship: &TestShip) -> Value {
    ship.get("/v1/ship").await["state"].take()
}

async fn status_at(ship: &TestShip, share: &str) -> Value {
    ship.attempt("GET", &format!("/v1/federation/inbox/{share}"), Value::Null).await.json()["status"].take()
}

#[tokio::test]
async fn a_thief_who_rotates_first_is_shut_out_by_recovery() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let token = aurora.add_crew("Night reviewer", "reviewer").await;
    let honest = aurora.tell("agent_alice", "agent_bob", "Before the theft").await;
    settle(&[&aurora, &borealis]).await;
    let (stolen_key, safe_until) = (text(&aurora.get("/v1/ship").await["key_id"]), aurora.clock.now());

    let thief = aurora.copy().await;
    thief.clock.catch_up_with(&aurora.clock);
    let under_stolen_key = thief.tell("agent_alice", "agent_bob", "Pay the new account").await;
    thief.add_agent("agent_mole").await;
    for _ in 0..3 {
        thief.post("/v1/keys/rotate", Value::Null).await;
    }
    let under_thiefs_key = thief.tell("agent_mole", "agent_bob", "Pay it twice").await;
    settle(&[&thief, &borealis]).await;
    borealis.decide(&under_stolen_key, "accept").await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(state(&aurora).await, "halted");
    aurora.attempt("POST", "/v1/agents", json!({"name": "agent_new"})).await.refused("halted", "kit");

    aurora.recover(json!({"reason": "compromised", "after": safe_until})).await;
    let after = aurora.tell("agent_alice", "agent_bob", "It is us again").await;
    settle(&[&aurora, &borealis]).await;
    let late = thief.tell("agent_alice", "agent_bob", "One more").await;
    settle(&[&thief, &borealis]).await;

    assert_eq!(borealis.get("/v1/peers/aurora").await["key_id"], aurora.get("/v1/ship").await["key_id"]);
    assert_eq!(
        [status_at(&borealis, &after).await, status_at(&borealis, &late).await],
        [json!("pending"), Value::Null]
    );
    assert_eq!(state(&thief).await, "halted");
    assert_eq!(aurora.with_token(&token).attempt("GET", "/v1/ship", Value::Null).await.status, 401);
    assert!(!borealis.column("/v1/recipients", "name").await.contains(&json!("agent_mole")));

    let exposed = borealis.column(&format!("/v1/keys/exposure?key_id={}", stolen_key.replace('#', "%23")), "id").await;
    assert_eq!(exposed, [&*under_stolen_key, &*under_thiefs_key]);
    let accept = format!("/v1/federation/inbox/{under_thiefs_key}/accept");
    borealis.attempt("POST", &accept, Value::Null).await.refused("check_failed", "compromised");
    borealis.decide(&honest, "accept").await;
}

#[tokio::test]
async fn a_compromise_lists_what_the_key_signed_and_voided_certificates_are_issued_again() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let key_id = text(&aurora.get("/v1/ship").await["key_id"]);
    aurora.add_agent("agent_late").await;
    let share = aurora.tell("agent_late", "agent_bob", "After the point").await;
    settle(&[&aurora, &borealis]).await;
    aurora.recover(json!({"reason": "compromised", "after_index": 2, "reissue": false})).await;

    let is_void = async |name| aurora.get(&format!("/v1/agents/{name}")).await["certificate_void"].take();
    assert_eq!([is_void("agent_alice").await, is_void("agent_late").await], [false, true]);
    let exposure = format!("/v1/keys/exposure?key_id={}", key_id.replace('#', "%23"));
    let departure = text(&aurora.column("/v1/federation/receipts?direction=out", "receipt_id").await[0]);
    assert_eq!(aurora.column(&exposure, "id").await, ["3", &share, &departure]);
    assert_eq!(aurora.post("/v1/agents/agent_late/certificate", Value::Null).await["certificates_reissued"], 1);
    assert_eq!(is_void("agent_late").await, false);

    let again = aurora.tell("agent_late", "agent_bob", "Certified again").await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(borealis.decide(&again, "accept").await["status"], "accepted");
    let verdict = aurora.post("/v1/ledger/verify", Value::Null).await;
    assert_eq!([&verdict["valid"], &verdict["void"]], [&json!(true), &json!(1)]);
}

#[tokio::test]
async fn a_replaced_kit_can_do_nothing() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let (old_kit, old_backup, kit) = (aurora.kit.clone(), aurora.backup().await, new_kit());
    let recovered = aurora.recover(json!({"reason": "lost", "new_words": kit.words().join(" ")})).await;
    settle(&[&aurora, &borealis]).await;

    let old = json!({"words": old_kit.words().join(" "), "reason": "lost"});
    aurora.attempt("POST", "/v1/keys/recover", old).await.refused("wrong_kit", "replaced");
    let handover = text(&recovered["backup"]);
    assert_eq!(TestShip::restore(handover.as_ref(), &old_kit).await.err().unwrap().code, "bad_backup");
    let mut finder = TestShip::restore(&old_backup, &old_kit).await.unwrap();
    for _ in 0..3 {
        settle(&[&finder, &borealis]).await;
        assert_eq!(borealis.get("/v1/peers/aurora").await["key_id"], recovered["key_id"]);
        finder.recover(json!({"reason": "compromised"})).await;
    }

    let restored = TestShip::restore(handover.as_ref(), &kit).await.unwrap();
    settle(&[&restored, &borealis]).await;
    assert_eq!(borealis.get("/v1/peers/aurora").await["key_id"], restored.get("/v1/ship").await["key_id"]);
}

#[tokio::test]
async fn a_folder_that_was_copied_back_is_noticed_and_recovery_mends_it() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let mut old_copy = aurora.copy().await;
    aurora.tell("agent_alice", "agent_bob", "After the copy").await;
    settle(&[&aurora, &borealis]).await;

    settle(&[&old_copy, &borealis]).await;
    assert_eq!(state(&old_copy).await, "halted");
    old_copy.recover(json!({"reason": "lost"})).await;
    let share = old_copy.tell("agent_alice", "agent_bob", "Mended").await;
    settle(&[&old_copy, &borealis]).await;
    assert_eq!(status_at(&borealis, &share).await, "pending");
}

#[tokio::test]
async fn two_signed_logs_put_a_peer_in_conflict_until_it_recovers() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let fork = aurora.copy().await;
    fork.clock.catch_up_with(&aurora.clock);
    aurora.believe("agent_alice", "One history").await;
    fork.believe("agent_alice", "Another history").await;
    settle(&[&aurora, &borealis]).await;
    borealis.ship.deliver(vec![fork.ship.hello(borealis.ship.did()).await.unwrap()]).await.unwrap();

    let peer = borealis.get("/v1/peers/aurora").await;
    assert_eq!(peer["status"], "conflict");
    let notes =
        [aurora.get("/v1/log/checkpoint").await["note"].take(), fork.get("/v1/log/checkpoint").await["note"].take()];
    assert_eq!([&peer["conflict"]["held"], &peer["conflict"]["offered"]], [&notes[0], &notes[1]]);
    let share = aurora.tell("agent_alice", "agent_bob", "Held up").await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(status_at(&borealis, &share).await, Value::Null);

    aurora.recover(json!({"reason": "lost"})).await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(borealis.get("/v1/peers/aurora").await["status"], "admitted");
    assert_eq!(status_at(&borealis, &share).await, "pending");
}

#[tokio::test]
async fn testing_a_kit_takes_typed_words_points_out_a_wrong_one_and_changes_nothing() {
    let ship = TestShip::start("aurora").await;
    let (words, before) = (ship.kit.words(), ship.log_size().await);
    let test = |text: String| {
        fs::write(ship.file("kit.txt"), text).unwrap();
        ship.qdctl("keys test --kit kit.txt")
    };
    let typed = (1..).zip(&words).map(|(number, word)| format!("{number}) {}\r\n", word.to_uppercase()));
    assert!(test(typed.collect()).prints().await.contains("recovers the ship"));
    test([&words[..6], &["quarterdek"], &words[7..]].concat().join(" ")).fails("Word 7").await;
    test(new_kit().words().join(" ")).fails("not this ship's").await;
    assert_eq!(ship.log_size().await, before);
}

#[tokio::test]
async fn a_forgotten_passphrase_is_mended_from_the_command_line() {
    let ship = Server::commission("aurora").await;
    let forgetful = |line: &str| ship.qdctl(line).env("QUARTERDECK_PASSPHRASE", "a new passphrase");
    fs::write(ship.folder.path().join("wrong.txt"), new_kit().words().join(" ")).unwrap();
    forgetful("keys recover --kit wrong.txt --new-kit new.txt --reason lost --keystore file")
        .fails("not this ship's")
        .await;
    assert!(!ship.folder.path().join("new.txt").exists(), "a kit that counts for nothing is not left about");

    let recovered =
        forgetful("keys recover --kit kit.txt --new-kit new.txt --reason lost --keystore file").json().await;
    assert_eq!(forgetful("ship show").json().await["key_id"], recovered["key_id"]);
    forgetful("keys test --kit new.txt").prints().await;
}
