//! Folders and backups as earlier versions left them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use quarterdeck_protocol::identity::kit::Kit;
use rusqlite::Connection;
use tempfile::TempDir;

use super::files_under;

pub const FORMATS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/formats");

/// A ship's folder in this format, with its `kit.txt`.
pub fn copy_of(format: u32) -> TempDir {
    let home = TempDir::new().unwrap();
    for file in files_under(&Path::new(FORMATS).join(format.to_string())) {
        fs::copy(&file, home.path().join(file.file_name().unwrap())).unwrap();
    }
    home
}

pub fn kit_in(folder: &Path) -> Kit {
    fs::read_to_string(folder.join("kit.txt")).unwrap().parse().unwrap()
}

/// Until format 5, a backup was the database itself, encrypted with age to the kit.
pub fn backup_of(home: &Path) -> PathBuf {
    let db = Connection::open(home.join("ship.db")).unwrap();
    let recipient: String = db.query_row("SELECT backup_recipient FROM ship", (), |row| row.get(0)).unwrap();
    drop(db);
    let recipient: age::pq::Recipient = recipient.parse().unwrap();
    let file = home.join("old.qdbackup");
    fs::write(&file, age::encrypt(&recipient, &fs::read(home.join("ship.db")).unwrap()).unwrap()).unwrap();
    file
}
