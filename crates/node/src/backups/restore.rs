//! Restoring a backup, which is a recovery, and resuming work after it.

use std::{
    fs::{self, File},
    io::{self, BufReader},
    path::Path,
};

use quarterdeck_protocol::{Time, identity::kit::Kit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Error, Keystore, Options, Result, Ship,
    folder::{self, Description},
    identity::{Keyring, State, genesis},
    keys::recovery::Recovery,
    log, random,
    store::{self, Sql, settings::Setting},
    wiring,
};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Restore {
    pub restored_at: Time,
    /// The time of the backup's last entry, and how many it held.
    pub backup_time: Time,
    pub log_size: u64,
    pub resumed_at: Option<Time>,
}

/// The last restore, if there has been one.
#[derive(Default, Serialize, Deserialize)]
pub struct Restored(pub Option<Restore>);

impl Setting for Restored {
    const NAME: &'static str = "restored";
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

/// Unpacks beside the folder's place for a database, and moves in only once it is paused and its access is void.
fn unpack(home: &Path, backup: &Path, kit: &Kit, keystore: &Keystore, now: Time) -> Result<Description> {
    let scratch = folder::scratch(home)?;
    let path = scratch.path().join(folder::DATABASE);
    decrypt(backup, kit, &path)?;
    let description =
        Description { keystore: keystore.kind(), key_slot: random::hex::<16>(), ..folder::describe(scratch.path())? };
    let db = store::open_for_writing(&path)?;
    let log_size = log::size(&db)?;
    let restore = Restore {
        restored_at: now,
        backup_time: log::entry(&db, log_size.saturating_sub(1))?.time,
        log_size,
        resumed_at: None,
    };
    Restored(Some(restore)).save(&db)?;
    db.run(
        "UPDATE ship SET keystore = ?, key_slot = ?, state = ?",
        (description.keystore, &description.key_slot, State::Paused),
    )?;
    wiring::void_access(&db)?;
    db.close().map_err(|(_, error)| error)?;
    remove_database(home);
    fs::rename(path, home.join(folder::DATABASE))?;
    Ok(description)
}

fn remove_database(home: &Path) {
    for ending in ["", "-wal", "-shm"] {
        fs::remove_file(home.join(format!("{}{ending}", folder::DATABASE))).ok();
    }
}

impl Ship {
    /// Makes a ship in an empty folder from a backup and its kit. It does no work until a captain resumes it.
    pub async fn restore(home: &Path, backup: &Path, kit: &Kit, keystore: Keystore, options: Options) -> Result<Self> {
        let lock = Self::claim_empty(home)?;
        let arguments = (home.to_owned(), backup.to_owned(), kit.clone(), keystore.clone(), options.clock.now());
        let description = tokio::task::spawn_blocking(move || {
            let (home, backup, kit, keystore, now) = arguments;
            unpack(&home, &backup, &kit, &keystore, now)
        });
        let description = description.await??;
        let keyring = Keyring::empty(keystore.open(home, &description.key_slot));
        let ship = Self::assemble(home, lock, &description, keyring, options)?;
        let recovered = ship.finish_recovery(Recovery::after_restore(kit), None).await;
        if recovered.is_err() {
            // The backup is untouched, so the folder can be left ready for another try.
            remove_database(home);
            fs::remove_file(home.join(folder::KEY_FILE)).ok();
        }
        Ok(recovered?.0)
    }
}
