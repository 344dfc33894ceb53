//! Backups, and restoring one.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Server, TestShip, contains, files_under, pair, settle, text, two_ships_apart, until};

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
async fn scheduled_backups_are_consistent_under_load_and_only_the_newest_are_kept() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("agent_alice").await;
    let folder = ship.file("scheduled");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("someone-elses.qdbackup"), "").unwrap();
    ship.qdctl(&format!("backups schedule --folder '{}' --every-hours 1 --keep 2", folder.display())).prints().await;
    let mut made = vec![Value::Null];
    while made.len() <= 3 {
        let newer = async || {
            ship.believe("agent_alice", "Meanwhile").await;
            Some(ship.get("/v1/settings/backups").await["last_file"].take()).filter(|file| Some(file) != made.last())
        };
        made.push(until("a scheduled backup", newer).await);
        ship.clock.shift(if made.len() <= 3 { 3_601 } else { 0 });
    }
    until("the oldest to go", async || (files_under(&folder).len() == 3).then_some(())).await;
    assert!(!fs::exists(text(&made[1])).unwrap() && folder.join("someone-elses.qdbackup").exists());

    let restored = TestShip::restore(text(&made[3]).as_ref(), &ship.kit).await.unwrap();
    assert_eq!(
        restored.database().query_row("PRAGMA integrity_check", (), |row| row.get::<_, String>(0)).unwrap(),
        "ok"
    );
    assert_eq!(restored.post("/v1/ledger/verify", Value::Null).await["valid"], true);
    assert!(restored.list("/v1/beliefs").await.len() >= 2);
}
