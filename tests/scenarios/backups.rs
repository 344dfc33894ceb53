//! Making backups, keeping them, and knowing that they work.

use std::{fs, path::PathBuf};

use quarterdeck_node::new_kit;
use serde_json::{Value, json};

use crate::support::{TestShip, files_under, qdctl, released, text, two_ships, until};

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

#[tokio::test]
async fn an_old_copy_neither_writes_to_the_backup_folder_nor_deletes_from_it() {
    let (mut aurora, borealis) = two_ships("trusted").await;
    let folder = borealis.file("shared backups");
    let next_backup = async |ship: &TestShip, last: Value| {
        let newer =
            async || Some(ship.get("/v1/settings/backups").await["last_file"].take()).filter(|file| *file != last);
        until("a scheduled backup", newer).await
    };
    aurora.put("/v1/settings/backups", json!({"folder": folder, "keep": 1})).await;
    let first = next_backup(&aurora, Value::Null).await;
    let old_copy = aurora.copy().await;
    aurora.serve().await;
    aurora.erase(&aurora.believe("agent_alice", "An erasure makes a backup due").await).await;
    let good = PathBuf::from(text(&next_backup(&aurora, first).await));
    aurora.sent(&aurora.tell("agent_alice", "agent_bob", "After the copy").await, "pending").await;
    until("the first to go", async || (files_under(&folder) == [good.clone()]).then_some(())).await;
    aurora.ship.stop().await;

    old_copy
        .database()
        .execute("UPDATE settings SET value = json_remove(value, '$.last_scheduled_at') WHERE name = 'backups'", ())
        .unwrap();
    old_copy.serve().await;
    until("the halt", async || (old_copy.get("/v1/ship").await["state"] == "halted").then_some(())).await;
    let halted_at = old_copy.log_size().await;
    // Its next backup comes only once it is the real ship again, and deletes nothing that it did not write.
    let stale = old_copy.get("/v1/settings/backups").await["last_file"].take();
    old_copy.post("/v1/keys/recover", json!({"words": aurora.kit.words().join(" "), "reason": "lost"})).await;
    let own = PathBuf::from(text(&next_backup(&old_copy, stale).await));
    assert!(quarterdeck_node::drill(&own, &[aurora.kit.clone()]).await.unwrap().log_size > halted_at);
    let made = old_copy.column("/v1/acts", "action").await.iter().filter(|action| *action == "backup.make").count();
    assert!(made == 2 && good.exists() && files_under(&folder).len() == 2);
}

#[tokio::test]
async fn only_a_backup_that_the_kit_opens_and_that_lies_outside_the_folder_counts() {
    let mut ship = TestShip::start("aurora").await;
    let counted = async |ship: &TestShip| {
        let overview = ship.get("/v1/overview").await;
        (overview["last_backup_at"].is_string(), overview["backup_predates_kit"] == true)
    };
    assert!(
        text(&ship.post("/v1/backups", json!({})).await["last_file"]).starts_with(ship.ship.home().to_str().unwrap())
    );
    ship.attempt("POST", "/v1/backups/saved", Value::Null).await.refused_as("no_download");
    ship.qdctl("backup ship/inside.qdbackup").prints().await;
    assert_eq!(counted(&ship).await, (false, false));
    ship.backup().await;
    assert_eq!(counted(&ship).await, (true, false));

    let kit = new_kit();
    assert_eq!(
        ship.recover(json!({"reason": "lost", "new_words": kit.words().join(" ")})).await["backup_is_elsewhere"],
        false
    );
    ship.attempt("POST", "/v1/backups/saved", Value::Null).await.refused("no_download", "kit was replaced");
    assert_eq!(counted(&ship).await, (false, true));
    assert!(ship.qdctl("status").prints().await.contains("opens with the new kit"));
    ship.qdctl("backup saved.qdbackup").prints().await;
    assert_eq!(counted(&ship).await, (true, false));

    ship.kit = kit;
    let replace =
        json!({"reason": "lost", "new_words": new_kit().words().join(" "), "backup_folder": ship.file("safe")});
    assert_eq!(ship.recover(replace).await["backup_is_elsewhere"], true);
    assert_eq!(counted(&ship).await, (true, false));
}

#[tokio::test]
async fn a_drill_says_what_a_backup_holds_finds_damage_and_changes_nothing() {
    let (aurora, borealis) = two_ships("trusted").await;
    aurora.received(&borealis.tell("agent_bob", "agent_alice", "Waiting").await).await;
    aurora.believe("agent_alice", "Kept safe").await;
    let backup = aurora.backup().await;
    let (bytes, acts) = (fs::read(&backup).unwrap(), aurora.list("/v1/acts").await);
    fs::write(aurora.file("kit.txt"), aurora.kit.words().join(" ")).unwrap();
    fs::write(aurora.file("other.txt"), new_kit().words().join(" ")).unwrap();
    let drill =
        |kit: &str| qdctl(&format!("backups drill '{}' --kit {kit}", backup.display())).within(&aurora.file(""));

    let held = drill("kit.txt").json().await;
    let counts =
        ["agents", "beliefs", "events", "peers", "crew", "receipts", "pending_shares"].map(|count| &held[count]);
    assert_eq!((json!(counts), &held["name"]), (json!([1, 1, 0, 1, 1, 1, 1]), &json!("aurora")));
    assert!(fs::read(&backup).unwrap() == bytes && aurora.list("/v1/acts").await == acts);
    drill("other.txt").fails("not made for this kit").await;
    for place in [100, bytes.len() / 2, bytes.len() - 1] {
        let mut damaged = bytes.clone();
        damaged[place] ^= 1;
        fs::write(&backup, damaged).unwrap();
        drill("kit.txt").exits(1).await;
    }
}

#[tokio::test]
async fn a_drill_finds_a_log_that_does_not_match_its_checkpoint() {
    let old = released::copy_of(2);
    let db = rusqlite::Connection::open(old.path().join("ship.db")).unwrap();
    db.execute("DELETE FROM tree WHERE idx = (SELECT max(idx) FROM tree)", ()).unwrap();
    drop(db);
    let drilled = quarterdeck_node::drill(&released::backup_of(old.path()), &[released::kit_in(old.path())]).await;
    assert!(drilled.err().unwrap().message.contains("the database in it is damaged"));
}
