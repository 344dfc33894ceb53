//! A ship's folder: its lock, and the small files beside the database.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use quarterdeck_protocol::ShipDid;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::{
    Error, Result,
    store::{self, Sql},
};

pub const DATABASE: &str = "ship.db";
pub const KEY_FILE: &str = "keys.age";
pub const TOKEN_FILE: &str = "captain.token";
pub const NODE_FILE: &str = "node.json";
const LOCK_FILE: &str = "lock";
const SCRATCH: &str = "scratch";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeystoreKind {
    Keychain,
    File,
    Memory,
}

/// What can be known of a ship without its keys.
#[derive(Clone, Debug, Deserialize)]
pub struct Description {
    pub name: String,
    pub did: ShipDid,
    pub keystore: KeystoreKind,
    /// Names the keychain entry. A restored ship gets its own, so it cannot overwrite the original's.
    pub(crate) key_slot: String,
}

/// The content of `node.json`, which exists while the ship runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Running {
    pub api_url: String,
    pub peer_url: String,
    pub did: ShipDid,
    pub pid: u32,
}

/// Reads without writing, so a damaged or newer folder is left as it is.
pub fn describe(home: &Path) -> Result<Description> {
    // The token file is written last, so beside it an empty database is no commissioning that broke off.
    let none = || match [DATABASE, TOKEN_FILE].iter().all(|file| home.join(file).exists()) {
        true => Error::damaged("it is empty"),
        false => Error::not_found(format!("No ship has been commissioned in {}.", home.display())),
    };
    let db = store::probe(&home.join(DATABASE))?.ok_or_else(none)?;
    db.maybe("SELECT name, did, keystore, key_slot FROM ship", ())?.ok_or_else(none)
}

pub fn is_commissioned(home: &Path) -> bool {
    !describe(home).is_err_and(|error| error.code == "not_found")
}

/// Where the ship listens, if some process runs it now. A killed one leaves its file, but no lock.
pub fn running(home: &Path) -> Option<Running> {
    let running = serde_json::from_slice(&fs::read(home.join(NODE_FILE)).ok()?).ok()?;
    File::open(home.join(LOCK_FILE)).ok()?.try_lock_shared().is_err().then_some(running)
}

/// Makes the folder if need be, closes it to other users, and holds it until the file is dropped.
pub(crate) fn lock(home: &Path) -> Result<File> {
    let file = make_private_dir(home)
        .and_then(|()| File::create(home.join(LOCK_FILE)))
        .map_err(|error| file_error(home, &error))?;
    // `running` holds a shared lock for an instant, which must not pass for another owner.
    for _ in 0..20 {
        if file.try_lock().is_ok() {
            fs::remove_file(home.join(NODE_FILE)).ok();
            fs::remove_dir_all(home.join(SCRATCH)).ok();
            return Ok(file);
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    Err(Error::conflict("in_use", format!("Another program has the ship in {} open.", home.display())))
}

/// A temporary folder inside the ship's, so that a copy of its database is as private as the original.
pub(crate) fn scratch(home: &Path) -> Result<tempfile::TempDir> {
    fs::create_dir_all(home.join(SCRATCH))?;
    Ok(tempfile::tempdir_in(home.join(SCRATCH))?)
}

pub(crate) fn make_private_dir(path: &Path) -> std::io::Result<()> {
    fs::create_dir_all(path)?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Replaces a file whole and durably. Only its owner can read it.
pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| Ok(file.write_all(bytes)?))
}

pub(crate) fn write_with(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(parent).map_err(|error| file_error(parent, &error.kind().into()))?;
    fill(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(path).map_err(|error| file_error(path, &error.error))?;
    #[cfg(unix)]
    File::open(parent)?.sync_all()?;
    Ok(())
}

pub(crate) fn file_error(path: &Path, error: &std::io::Error) -> Error {
    Error::conflict("file", format!("Cannot use {}: {error}.", path.display()))
}
