//! Unpacking a backup, which a recovery then makes a ship again.

pub mod routes;

use std::{
    fs::{self, File},
    io::{self, BufReader},
    path::{Path, PathBuf},
};

use quarterdeck_protocol::{Time, identity::kit::Kit};
use rusqlite::Connection;

use crate::{
    base::{
        Error, Result,
        folder::{self, Description, KeystoreKind},
        random,
    },
    core::{
        feature::{Feature, Features},
        identity::{self, State, genesis},
        log,
        settings::Setting,
        tables,
    },
    ops::{
        backups::Schedule,
        keys::restored::{Restore, Restored},
    },
};

pub fn feature() -> Feature {
    Feature::default().with(routes::routes())
}

fn decrypt(backup: &Path, kit: &Kit, into: &Path) -> Result<()> {
    let refuse = |why: &str| {
        Error::new(axum::http::StatusCode::BAD_REQUEST, "bad_backup", format!("{} {why}.", backup.display()))
    };
    let file = File::open(backup).map_err(|error| folder::file_error(backup, &error))?;
    let decryptor =
        age::Decryptor::new_buffered(BufReader::new(file)).map_err(|_| refuse("is not a Quarterdeck backup"))?;
    let mut plain = decryptor.decrypt(std::iter::once(&genesis::backup_identity(kit) as _)).map_err(|_| {
        refuse("was not made for this kit. A backup opens with the kit that its ship had when it was made")
    })?;
    let mut out = File::create(into)?;
    io::copy(&mut plain, &mut out).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => refuse("is damaged or cut short"),
        _ => error.into(),
    })?;
    Ok(out.sync_all()?)
}

/// What a backup is unpacked with.
pub struct Unpacking {
    pub home: PathBuf,
    pub backup: PathBuf,
    pub kit: Kit,
    pub keystore: KeystoreKind,
    pub now: Time,
    pub features: &'static Features,
    /// Opens a database in today's format.
    pub open: fn(&Path) -> Result<Connection>,
}

/// Unpacks beside the folder's place for a database, and moves in only once it is paused and its access is void.
pub fn unpack(Unpacking { home, backup, kit, keystore, now, features, open }: &Unpacking) -> Result<Description> {
    let scratch = folder::scratch(home)?;
    let path = scratch.path().join(folder::DATABASE);
    decrypt(backup, kit, &path)?;
    let description =
        Description { keystore: *keystore, key_slot: random::hex::<16>(), ..folder::describe(scratch.path())? };
    let db = open(&path)?;
    let log_size = log::size(&db)?;
    let restore = Restore {
        restored_at: *now,
        backup_time: log::entry(&db, log_size.saturating_sub(1))?.time,
        log_size,
        resumed_at: None,
    };
    // A backup is counted after it is written, so it never holds its own record.
    Schedule { last_at: Some(restore.backup_time), last_file: None, ..Schedule::load(&db)? }.save(&db)?;
    Restored(Some(restore)).save(&db)?;
    identity::move_keys(&db, &description)?;
    identity::set_state(&db, State::Paused)?;
    tables::void_access(features, &db)?;
    db.close().map_err(|(_, error)| error)?;
    remove_database(home);
    fs::rename(path, home.join(folder::DATABASE))?;
    Ok(description)
}

pub fn remove_database(home: &Path) {
    for ending in ["", "-wal", "-shm"] {
        fs::remove_file(home.join(format!("{}{ending}", folder::DATABASE))).ok();
    }
}
