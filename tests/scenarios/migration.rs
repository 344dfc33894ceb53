//! Encrypting a folder that a released version left in the clear.

use std::{fs, path::Path};

use quarterdeck_node::{OpenShip, Options, new_kit};
use rusqlite::Connection;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Api, Database, PASSPHRASE, assert_log_is_whole, folder_holds, qdctl, qdctl_after, released};

const BALLAST_ROWS: u32 = 3_000;

/// About 10 MB, of which the last part is only in the WAL, as after a kill.
fn heavy_folder() -> TempDir {
    let (first, home) = (released::copy_of(2), released::copy_of(2));
    let db = Connection::open(first.path().join("ship.db")).unwrap();
    let half = format!(
        "INSERT INTO ballast SELECT hex(randomblob(1500)) FROM (WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {}) SELECT i FROM n)",
        BALLAST_ROWS / 2
    );
    db.execute_batch(&format!("PRAGMA wal_autocheckpoint = 0; CREATE TABLE ballast (text TEXT); {half}")).unwrap();
    db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", (), |_| Ok(())).unwrap();
    db.execute_batch(&half).unwrap();
    for file in ["ship.db", "ship.db-wal"] {
        fs::copy(first.path().join(file), home.path().join(file)).unwrap();
    }
    home
}

fn is_clear(home: &Path) -> bool {
    let mut start = [0; 6];
    std::io::Read::read_exact(&mut fs::File::open(home.join("ship.db")).unwrap(), &mut start).unwrap();
    start == *b"SQLite"
}

fn assert_has_ballast(db: &Connection) {
    assert_eq!(db.query_row("SELECT count(*) FROM ballast", (), |row| row.get(0)), Ok(BALLAST_ROWS));
    assert_eq!(db.query_row("PRAGMA quick_check", (), |row| row.get(0)), Ok("ok".to_owned()));
}

async fn assert_opens_whole(home: &Path) {
    let ship = OpenShip::open(home, Some(PASSPHRASE.into()), Options::default()).await.unwrap();
    let (api, stored) = (Api(ship.client().unwrap()), Database::with_key_file(home));
    assert_eq!(api.column("/v1/beliefs?q=boiler", "conclusion").await, ["The boiler runs hot"]);
    assert_log_is_whole(&api, &stored).await;
    assert_has_ballast(&stored.connect());
    ship.stop().await;
    fs::remove_file(home.join("replies.json")).unwrap();
    assert!(!folder_holds(home, "The boiler runs hot"));
}

#[tokio::test]
async fn the_migration_survives_fifty_kills() {
    let (mut rng, mut folder) = (fastrand::Rng::with_seed(17), heavy_folder());
    let (mut kills, mut left_clear, mut left_encrypted) = (0, 0, 0);
    while kills < 50 {
        let home = folder.path();
        // What an earlier kill left would set the next one off too early.
        fs::remove_dir_all(home.join("scratch")).ok();
        let size = |file: &str| home.join(file).metadata().ok().map(|file| file.len());
        let changed = |file: &str| home.join(file).metadata().and_then(|file| file.modified()).ok();
        let before = ["keys.age", "ship.json"].map(changed);
        let (moment, part) = (rng.u8(..12), rng.u64(..10_000_000));
        let has_come = || match moment {
            0 => changed("keys.age") != before[0] || home.join("scratch").exists(),
            1 => home.join("scratch").exists(),
            2 | 3 => size("scratch/ship.db-wal").is_some(),
            4 => changed("ship.json") != before[1],
            5 => !is_clear(home),
            _ => size("scratch/ship.db") > Some(part),
        };
        kills += u32::from(qdctl("status").home(home).killed_when(has_come).await);
        if is_clear(home) {
            left_clear += 1;
            let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
            assert_has_ballast(&Connection::open_with_flags(home.join("ship.db"), flags).unwrap());
        } else {
            left_encrypted += 1;
            assert_opens_whole(home).await;
            folder = heavy_folder();
        }
    }
    assert_opens_whole(folder.path()).await;
    assert!(left_clear > 10 && left_encrypted > 0, "the kills fell on both sides of the rename");
}

#[tokio::test]
async fn a_migration_that_runs_out_of_room_says_so_and_loses_nothing() {
    let folder = heavy_folder();
    // Blocks of 512 bytes. With the signal ignored, a write past that fails as on a full disk.
    for blocks in [100, 12_000, 25_000] {
        let cramped = qdctl_after(&format!("trap '' XFSZ; ulimit -f {blocks}"), "status").home(folder.path());
        cramped.fails("has lost nothing. That needs about").await;
        assert!(is_clear(folder.path()) && !folder.path().join("scratch").exists());
    }
    assert_opens_whole(folder.path()).await;
}

#[tokio::test]
async fn the_token_that_lay_in_a_released_folder_stops_working() {
    let home = released::copy_of(2);
    let old = fs::read_to_string(home.path().join("captain.token")).unwrap();
    let ship = OpenShip::open(home.path(), Some(PASSPHRASE.into()), Options::default()).await.unwrap();
    assert_eq!(Api(ship.client_with(&old).unwrap()).attempt("GET", "/v1/ship", Value::Null).await.status, 401);
}

#[tokio::test]
async fn a_released_folder_whose_passphrase_is_forgotten_is_recovered_and_a_wrong_kit_changes_nothing() {
    let folder = heavy_folder();
    let home = folder.path();
    fs::write(home.join("wrong.txt"), new_kit().words().join(" ")).unwrap();
    let keys = fs::read(home.join("keys.age")).unwrap();
    let recover =
        |kit: &str| qdctl(&format!("keys recover --kit {kit} --reason lost --keystore file")).home(home).within(home);
    recover("wrong.txt").fails("not this ship's").await;
    assert!(is_clear(home) && fs::read(home.join("keys.age")).unwrap() == keys);
    fs::remove_file(home.join("keys.age")).unwrap();
    qdctl("status").home(home).fails("Recover the ship with its kit").await;
    assert!(is_clear(home) && !home.join("keys.age").exists(), "an empty key store never causes a new key");
    recover("kit.txt").prints().await;
    assert_opens_whole(home).await;
}
