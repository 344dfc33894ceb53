//! A ship's folder: its lock, and the small files beside the database.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use quarterdeck_protocol::ShipDid;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::{
    Error, Result,
    draft::Draft,
    store::{Sql, clear},
};

pub const DATABASE: &str = "ship.db";
pub const KEY_FILE: &str = "keys.age";
pub const TOKEN_FILE: &str = "captain.token";
pub const NODE_FILE: &str = "node.json";
pub const DESCRIPTION_FILE: &str = "ship.json";
const LOCK_FILE: &str = "lock";
const JOURNALS: [&str; 2] = ["ship.db-wal", "ship.db-shm"];
const SCRATCH: &str = "scratch";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeystoreKind {
    Keychain,
    File,
    Memory,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It is being commissioned or restored, and counts as no ship if that breaks off.
    Unfinished,
    #[default]
    Home,
    MovedOut,
}

/// What can be known of a ship without its keys: the content of `ship.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub name: String,
    pub did: ShipDid,
    #[serde(default)]
    pub stage: Stage,
    pub keystore: KeystoreKind,
    /// Names the keychain entry. A restored ship gets its own, so it cannot overwrite the original's.
    pub(crate) key_slot: String,
    /// The database's key, which only the kit can unseal.
    #[serde(default)]
    pub(crate) sealed_key: String,
}

impl Description {
    pub(crate) fn write(&self, home: &Path) -> Result<()> {
        write_private(&home.join(DESCRIPTION_FILE), &serde_json::to_vec_pretty(self)?)
    }
}

/// How many bytes of a database that was stored in the clear have been encrypted.
#[derive(Clone, Copy, Serialize, ToSchema)]
pub struct Encrypting {
    pub done: u64,
    pub total: u64,
}

/// The content of `node.json`, which exists while the ship runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Running {
    pub api_url: String,
    /// Empty while the peer listener is off.
    pub peer_url: String,
    pub did: ShipDid,
    pub pid: u32,
}

fn no_ship(home: &Path) -> Error {
    Error::not_found(format!("No ship has been commissioned in {}.", home.display()))
}

/// Reads without writing, so a damaged or newer folder is left as it is.
/// It never opens an encrypted database: closing the file would drop the locks of a ship that this process runs.
pub fn describe(home: &Path) -> Result<Description> {
    let path = home.join(DESCRIPTION_FILE);
    if !path.is_file() {
        let described = describe_clear(home);
        // Another process may have encrypted it meanwhile.
        if described.is_ok() || !path.is_file() {
            return described;
        }
    }
    let bytes = fs::read(&path).map_err(|error| file_error(&path, &error))?;
    let description: Description = serde_json::from_slice(&bytes).map_err(|error| file_error(&path, &error.into()))?;
    Some(description).filter(|description| description.stage != Stage::Unfinished).ok_or_else(|| no_ship(home))
}

/// An earlier version kept the description in its database.
pub(crate) fn describe_clear(home: &Path) -> Result<Description> {
    let database = home.join(DATABASE);
    if !database.exists() {
        return Err(no_ship(home));
    }
    if !clear::is_clear(&database) {
        return Err(Error::damaged("or `ship.json` is missing from its folder"));
    }
    let db = clear::probe(&database)?.ok_or_else(|| no_ship(home))?;
    db.maybe("SELECT name, did, keystore, key_slot FROM ship", ())?.ok_or_else(|| no_ship(home))
}

pub fn is_commissioned(home: &Path) -> bool {
    !describe(home).is_err_and(|error| error.code == "not_found")
}

/// Where the ship listens, if some process runs it now. A killed one leaves its file, but no lock.
pub fn running(home: &Path) -> Option<Running> {
    let running = serde_json::from_slice(&fs::read(home.join(NODE_FILE)).ok()?).ok()?;
    is_locked(home).then_some(running)
}

fn is_locked(home: &Path) -> bool {
    File::open(home.join(LOCK_FILE)).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// How far it has come, if some process is encrypting the ship's database now.
pub fn encrypting(home: &Path) -> Option<Encrypting> {
    let size = |path: PathBuf| fs::metadata(path).ok().map(|file| file.len());
    let (done, total) = (size(home.join(SCRATCH).join(DATABASE))?, size(home.join(DATABASE))?);
    is_locked(home).then_some(Encrypting { done: done.min(total), total })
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
            clear_scratch(home);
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

/// Removes only what a ship puts there: the folder may have been the user's before it was a ship's.
fn clear_scratch(home: &Path) {
    for entry in fs::read_dir(home.join(SCRATCH)).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(DATABASE) {
            fs::remove_file(entry.path()).ok();
        } else if name.starts_with(".tmp") {
            remove_files(&entry.path(), &[DATABASE, "ship.db-journal"]);
            remove_files(&entry.path(), &JOURNALS);
            fs::remove_dir(entry.path()).ok();
        }
    }
    fs::remove_dir(home.join(SCRATCH)).ok();
}

/// Builds a database in the scratch folder, and moves it into its place once it is whole.
pub(crate) fn replace_database<T>(home: &Path, build: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let scratch = home.join(SCRATCH);
    fs::create_dir_all(&scratch)?;
    let outcome = build(&scratch.join(DATABASE)).and_then(|built| {
        // The old database's WAL must never be read as the new one's.
        remove_files(home, &JOURNALS);
        fs::rename(scratch.join(DATABASE), home.join(DATABASE))?;
        #[cfg(unix)]
        File::open(home)?.sync_all()?;
        Ok(built)
    });
    clear_scratch(home);
    outcome
}

/// Removes all that an unfinished ship has put in its folder. The description goes last, as it says so.
pub(crate) fn remove_unfinished(home: &Path) {
    remove_files(home, &JOURNALS);
    remove_files(home, &[DATABASE, KEY_FILE, TOKEN_FILE, DESCRIPTION_FILE]);
}

/// Removes the folders that were made for it too, unless they hold something else.
pub(crate) fn remove_made(home: &Path, made: &[&Path]) {
    if !made.is_empty() {
        remove_files(home, &[LOCK_FILE]);
    }
    for folder in made {
        fs::remove_dir(folder).ok();
    }
}

fn remove_files(home: &Path, names: &[&str]) {
    for name in names {
        fs::remove_file(home.join(name)).ok();
    }
}

pub(crate) fn make_private_dir(path: &Path) -> std::io::Result<()> {
    fs::create_dir_all(path)?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    if cfg!(windows) {
        grant_only_this_user(path);
    }
    Ok(())
}

/// Some file systems have no access lists, and the folder is then as private as they allow.
fn grant_only_this_user(path: &Path) {
    let user = ["USERDOMAIN", "USERNAME"].map(|name| std::env::var(name).unwrap_or_default()).join("\\");
    let mut icacls = std::process::Command::new("icacls");
    icacls.arg(path).args(["/grant:r", &format!("{user}:(OI)(CI)F"), "/inheritance:r"]);
    // CREATE_NO_WINDOW
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut icacls, 0x0800_0000);
    if !icacls.output().is_ok_and(|output| output.status.success()) {
        tracing::warn!(folder = %path.display(), "the folder cannot be closed to other users");
    }
}

/// Replaces a file whole and durably. Only its owner can read it.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut draft = Draft::create(path).map_err(|error| file_error(path, &error))?;
    draft.write_all(bytes)?;
    Ok(draft.finish()?)
}

pub(crate) fn file_error(path: &Path, error: &std::io::Error) -> Error {
    Error::conflict("file", format!("Cannot use {}: {error}.", path.display()))
}
