//! Restoring a backup.

use std::fs;

use quarterdeck_node::new_kit;
use serde_json::{Value, json};

use crate::support::{Server, TestShip, contains, pair, settle, text, two_ships, two_ships_apart, until};

async fn sorted(ship: &TestShip, path: &str, member: &str) -> Vec<String> {
    let mut values: Vec<_> = ship.column(path, member).await.iter().map(text).collect();
    values.sort();
    values
}

#[tokio::test]
async fn a_backup_older_than_a_rotation_and_ten_shares_restores_twice_and_nothing_applies_twice() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let revoked = aurora.add_agent("agent_leaky").await;
    let undecided = aurora.tell("agent_alice", "agent_bob", "Decided after the backup").await;
    let backup = aurora.backup().await;

    aurora.delete("/v1/agents/agent_leaky/token").await;
    aurora.post("/v1/keys/rotate", Value::Null).await;
    let mut incoming = Vec::new();
    for number in 0..5 {
        aurora.tell("agent_alice", "agent_bob", &format!("Out {number}")).await;
        incoming.push(borealis.tell("agent_bob", "agent_alice", &format!("In {number}")).await);
    }
    settle(&[&aurora, &borealis]).await;
    for (share, decision) in incoming.iter().zip(["accept", "accept", "reject", "accept"]) {
        aurora.decide(share, decision).await;
    }
    borealis.decide(&undecided, "accept").await;
    settle(&[&aurora, &borealis]).await;
    let at_borealis = borealis.list("/v1/federation/receipts").await;

    for attempt in 0..2 {
        let mut restored = TestShip::restore(&backup, &aurora.kit).await.unwrap();
        restored.attempt("POST", "/v1/agents", json!({"name": "agent_early"})).await.refused("paused", "resumes");
        settle(&[&restored, &borealis]).await;
        if attempt == 1 {
            assert_eq!(
                restored.get("/v1/ship").await["state"],
                "halted",
                "the first restore has made as many recoveries"
            );
            assert!(text(&restored.get("/v1/ship").await["halt_reason"]).contains("recover once more"));
            restored.recover(json!({"reason": "lost"})).await;
            settle(&[&restored, &borealis]).await;
        }
        let report = restored.get("/v1/ship/restore").await;
        assert!(report["state"] == "paused" && report["peers"][0]["entries_lost"].as_u64() > Some(10), "{report}");
        restored.post("/v1/ship/resume", Value::Null).await;
        settle(&[&restored, &borealis]).await;

        assert_eq!(restored.with_token(&revoked).attempt("GET", "/v1/ship", Value::Null).await.status, 401);
        assert_eq!(sorted(&restored, "/v1/beliefs?origin=borealis", "conclusion").await, ["In 0", "In 1", "In 3"]);
        assert_eq!(restored.column("/v1/federation/inbox", "share_id").await, [&*incoming[4]]);
        assert_eq!(restored.column("/v1/federation/outbox", "status").await, ["accepted"]);
        assert_eq!(borealis.list("/v1/federation/receipts?decision=accepted").await.len(), 1);
        assert_eq!(borealis.list("/v1/federation/receipts").await.len(), at_borealis.len() + attempt);
        let printed = restored.send("GET", "/v1/audit/report", None).await.text;
        assert_eq!(printed.matches("The ship, as decided before its restore").count(), 4);
        assert!(restored.column("/v1/acts", "action").await.contains(&json!("peer.caught_up")));
        assert!(borealis.list("/v1/acts").await.iter().any(|act| text(&act["summary"]).contains("a gap of at least")));

        let fresh = restored.tell("agent_alice", "agent_bob", "From the new machine").await;
        settle(&[&restored, &borealis]).await;
        assert_eq!(borealis.received(&fresh).await["status"], "pending");
    }
}

#[tokio::test]
async fn a_served_ship_is_backed_up_and_restored_from_the_command_line() {
    let (mut old, borealis) = tokio::join!(Server::start("aurora"), TestShip::start("borealis"));
    old.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    pair(&borealis, &old, "trusted").await;
    old.believe("agent_alice", "Marmalade corrodes the hull").await;
    old.qdctl("backup ship.qdbackup").prints().await;
    old.kill().await;
    fs::remove_dir_all(old.home()).unwrap();

    let backup = fs::read(old.folder.path().join("ship.qdbackup")).unwrap();
    assert!(backup.starts_with(b"age-encryption.org/v1") && !contains(&backup, "Marmalade"));
    fs::write(old.folder.path().join("cut.qdbackup"), &backup[..backup.len() - 1]).unwrap();
    old.qdctl("restore cut.qdbackup --kit kit.txt --keystore file").fails("damaged").await;
    old.qdctl("restore kit.txt --kit kit.txt --keystore file").fails("not a Quarterdeck backup").await;
    assert_eq!(old.qdctl("restore ship.qdbackup --kit kit.txt --keystore file").json().await["state"], "paused");
    old.qdctl("restore ship.qdbackup --kit kit.txt --keystore file").fails("already").await;

    old.serve("").await;
    until("the peer's answer", async || {
        old.get("/v1/ship/restore").await["peers"][0]["answered_at"].as_str().map(drop)
    })
    .await;
    assert!(old.qdctl("ship resume").prints().await.contains("active"));
    let belief = old.column("/v1/beliefs?q=marmalade", "id").await;
    borealis.received(&old.share(json!({"recipient_id": "agent_bob", "beliefs": belief})).await).await;
}

#[tokio::test]
async fn a_backup_from_before_the_kit_was_replaced_restores_with_both_kits() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let (old_kit, backup, kit) = (aurora.kit.clone(), aurora.backup().await, new_kit());
    aurora.recover(json!({"reason": "compromised", "new_words": kit.words().join(" ")})).await;
    aurora.post("/v1/keys/rotate", Value::Null).await;
    let in_the_gap = borealis.tell("agent_bob", "agent_alice", "Accepted in the gap").await;
    settle(&[&aurora, &borealis]).await;
    aurora.decide(&in_the_gap, "accept").await;
    settle(&[&aurora, &borealis]).await;

    assert!(TestShip::restore(&backup, &kit).await.err().unwrap().message.contains("give both"));
    let with_old_kit = TestShip::restore(&backup, &old_kit).await.unwrap();
    settle(&[&with_old_kit, &borealis]).await;
    assert!(text(&with_old_kit.get("/v1/ship").await["halt_reason"]).contains("both kits"));
    assert_eq!(with_old_kit.get("/v1/ship").await["kit_replaced"], true);
    let with_a_guess = TestShip::restore_with(&backup, &[old_kit.clone(), new_kit()]).await.unwrap();
    settle(&[&with_a_guess, &borealis]).await;
    assert_eq!(with_a_guess.get("/v1/ship").await["state"], "halted");

    let restored = TestShip::restore_with(&backup, &[old_kit.clone(), kit.clone()]).await.unwrap();
    settle(&[&restored, &borealis]).await;
    restored.post("/v1/ship/resume", Value::Null).await;
    let share = restored.tell("agent_alice", "agent_bob", "From the new machine").await;
    settle(&[&restored, &borealis]).await;
    assert_eq!(borealis.decide(&share, "accept").await["status"], "accepted");
    assert_eq!(restored.column("/v1/beliefs?origin=borealis", "conclusion").await, ["Accepted in the gap"]);
    for (kit, is_valid) in [(&old_kit, false), (&kit, true)] {
        assert_eq!(restored.post("/v1/keys/test", json!({"words": kit.words().join(" ")})).await["valid"], is_valid);
    }
    assert_eq!(restored.get("/v1/overview").await["backup_predates_kit"], true);
    assert_eq!(restored.post("/v1/ledger/verify", Value::Null).await["valid"], true);
    settle(&[&aurora, &borealis]).await;
    assert_eq!(aurora.get("/v1/ship").await["superseded"], true);
}

#[tokio::test]
async fn two_kits_go_in_either_order_and_a_kit_older_than_the_backups_is_not_brought_back() {
    let ship = Server::commission("aurora").await;
    ship.qdctl("backup first.qdbackup").prints().await;
    let (_, note) = ship.qdctl("keys recover --kit kit.txt --new-kit new.txt --reason lost").exits(0).await;
    assert!(note.contains("Run `qdctl backup FILE` now"), "{note}");
    ship.qdctl("backup second.qdbackup").prints().await;
    for (backup, kits) in [("first", "new.txt --kit kit.txt"), ("second", "kit.txt --kit new.txt")] {
        let home = ship.folder.path().join(backup);
        ship.qdctl(&format!("restore {backup}.qdbackup --kit {kits} --keystore file")).home(&home).prints().await;
        ship.qdctl("keys test --kit new.txt").home(&home).prints().await;
    }
}

#[tokio::test]
async fn another_ships_kit_file_is_not_taken_for_the_newest_and_the_users_own_files_are_left_alone() {
    let (ship, other) = tokio::join!(Server::commission("aurora"), Server::commission("other"));
    ship.qdctl("backup ship.qdbackup").prints().await;
    let used = ship.folder.path().join("in use");
    let thesis = used.join("scratch/.tmp-notes/thesis.txt");
    fs::create_dir_all(thesis.parent().unwrap()).unwrap();
    fs::write(&thesis, "Years of work").unwrap();
    let restore = |more: &str| ship.qdctl(&format!("restore ship.qdbackup --kit kit.txt --keystore file {more}"));
    let wrong = format!("--kit {}", other.folder.path().join("kit.txt").display());
    restore(&wrong).home(&ship.folder.path().join("new/and/deep")).fails("that of another ship").await;
    assert!(!ship.folder.path().join("new").exists());
    restore(&wrong).home(&used).fails("that of another ship").await;
    restore("").home(&used).prints().await;
    ship.qdctl("backup again.qdbackup").home(&used).prints().await;
    assert_eq!(fs::read_to_string(thesis).unwrap(), "Years of work");
}

#[tokio::test]
async fn an_old_copy_says_that_it_is_one_and_does_not_halt_the_restored_ship_unless_told_to() {
    let (mut old, borealis) = two_ships_apart("trusted").await;
    let restored = TestShip::restore(&old.backup().await, &old.kit).await.unwrap();
    settle(&[&restored, &borealis]).await;
    restored.post("/v1/ship/resume", Value::Null).await;
    settle(&[&old, &borealis]).await;
    assert_eq!(old.get("/v1/ship").await["superseded"], true);
    let recover = json!({"words": old.kit.words().join(" "), "reason": "lost"});
    old.attempt("POST", "/v1/keys/recover", recover).await.refused("superseded", "would halt it there");

    old.recover(json!({"reason": "lost", "take_over": true})).await;
    settle(&[&old, &restored, &borealis]).await;
    assert_eq!([&old.get("/v1/ship").await["state"], &restored.get("/v1/ship").await["state"]], ["active", "halted"]);
}

#[tokio::test]
async fn a_restored_ship_at_a_new_address_says_what_its_silent_peer_needs() {
    let (aurora, mut borealis) = two_ships("trusted").await;
    // Only aurora can call, as from behind a router.
    borealis.put("/v1/peers/aurora", json!({"url": ""})).await;
    let (backup, address) =
        (aurora.file("borealis.qdbackup"), text(&borealis.get("/v1/settings/network").await["listen"]));
    fs::copy(borealis.backup().await, &backup).unwrap();
    borealis.go_back_to(&backup).await;
    let _old_address = std::net::TcpListener::bind(address).unwrap();
    borealis.serve().await;
    let peer = async || borealis.get("/v1/ship/restore").await["peers"][0].take();
    let advice = until("advice", async || peer().await["advice"].as_str().map(str::to_owned)).await;
    assert!(advice.contains(&format!("address for this ship to {}", borealis.peer_url())), "{advice}");
    let (report, note) = borealis.qdctl("ship restored").exits(0).await;
    assert!(report.contains(&advice) && note.contains("recalls and erasures"), "{report}{note}");

    aurora.put("/v1/peers/borealis", json!({"url": borealis.peer_url()})).await;
    until("the answer", async || peer().await["answered_at"].as_str().map(drop)).await;
    assert_eq!(peer().await["advice"], Value::Null);
}
