//! Putting a ship into an empty folder: commissioning one, restoring one, or moving one in.

use std::{fs::File, path::Path};

use quarterdeck_protocol::identity::{Signer, keys::ship_did, kit::Kit};
use rusqlite::Connection;

use super::{FEATURES, OpenShip, Options, storage};
use crate::{
    base::{
        Error, Result,
        folder::{self, Description, Stage},
        random,
        store::{self, Database, Key, Sql},
    },
    core::{
        api::{Role, checked_label},
        identity::{Identity, Keyring, Keystore, description, genesis},
        ship::{Held, Ship},
    },
    ops::{
        backups::archive::{self, Opened},
        crew, keys, moving,
        restore::{self, drill::Drill},
    },
};

/// Locks a folder that holds no ship, nor the keys of one.
fn claim_empty(home: &Path) -> Result<File> {
    let refuse_if_taken = || {
        let has = |file| home.join(file).exists();
        let stray_keys = has(folder::KEY_FILE) && !has(folder::DATABASE) && !has(folder::DESCRIPTION_FILE);
        if folder::is_commissioned(home) || stray_keys {
            return Err(Error::conflict(
                "already_commissioned",
                format!("{} holds a ship already. Choose another folder.", home.display()),
            ));
        }
        Ok(())
    };
    refuse_if_taken()?;
    let lock = folder::lock(home)?;
    refuse_if_taken().map(|()| lock)
}

/// Makes a ship in a folder, and then readies it. If either fails, nothing is left behind.
async fn found(
    home: &Path,
    make: impl AsyncFnOnce(File) -> Result<OpenShip>,
    ready: impl AsyncFnOnce(&Ship) -> Result<()>,
) -> Result<OpenShip> {
    let made: Vec<_> = home.ancestors().take_while(|folder| !folder.exists()).collect();
    let lock = claim_empty(home)?;
    folder::remove_unfinished(home);
    let founding = async {
        let ship = make(lock.try_clone()?).await?;
        let finished = async {
            ready(&ship).await?;
            crew::renew_token_file(&ship).await?;
            description::finish(&ship).await
        };
        ship.or_stop(finished).await.map(|()| ship)
    };
    founding.await.inspect_err(|_| {
        folder::remove_unfinished(home);
        folder::remove_made(home, &made);
    })
}

fn unfinished(name: String, did: quarterdeck_protocol::ShipDid, keystore: &Keystore) -> Description {
    let (keystore, key_slot) = (keystore.kind(), random::hex::<16>());
    Description { name, did, stage: Stage::Unfinished, keystore, key_slot, sealed_key: String::new() }
}

/// Gives the folder the database of a backup, under a new key, once `prepare` has changed it.
async fn unpack(
    held: (&Path, File),
    opened: Opened,
    (keystore, entry): (Keystore, &str),
    options: Options,
    prepare: impl FnOnce(&Connection) -> Result<()> + Send + 'static,
) -> Result<OpenShip> {
    let (home, key) = (held.0.to_owned(), Key::random());
    let (place, new_key, store) = (home.clone(), key.clone(), keystore.clone());
    let build = move || {
        folder::replace_database(&place, |path| {
            let database = Database { path: path.into(), key: new_key };
            opened.unpack(&database)?;
            let db = storage::open(&database)?;
            prepare(&db)?;
            let (name, did) = db.one("SELECT name, did FROM ship", ())?;
            store::close_whole(db, path)?;
            let description = unfinished(name, did, &store);
            description.write(&place).map(|()| description)
        })
    };
    let description = tokio::task::spawn_blocking(build).await??;
    let keyring = Keyring::from_entry(keystore.open(&home, &description.key_slot), entry)?;
    keyring.hold_database_key(&key);
    OpenShip::assemble(Held { home, lock: held.1, description }, keyring, options, storage::open)
}

impl OpenShip {
    /// Makes a new ship in the folder. Its keys are safe in their store before anything names them.
    pub async fn commission(home: &Path, name: &str, kit: &Kit, keystore: Keystore, options: Options) -> Result<Self> {
        let first = random::signing_key();
        let did = ship_did(&first.verifying_key(), &kit.recovery_key().verifying_key());
        let description = unfinished(checked_label("name", name)?, did, &keystore);
        let make = async |lock| {
            description.write(home)?;
            let keyring = Keyring::empty(keystore.open(home, &description.key_slot));
            keyring.hold_database_key(&Key::random());
            keyring.add(&first).await?;
            Self::assemble(Held { home: home.into(), lock, description }, keyring, options, storage::create)
        };
        let ready = async |ship: &Ship| {
            let (first, kit) = (Signer::new(ship.did(), first.clone()), kit.clone());
            ship.write(move |ship, tx| {
                genesis::write(tx, Identity::of(ship), &ship.description(), &first, &kit)?;
                crew::enlist(tx, crew::FIRST_CAPTAIN, Role::Captain)
            })
            .await
        };
        found(home, make, ready).await
    }

    /// Makes a ship in an empty folder from a backup. It does no work until a captain resumes it.
    /// `kits` holds the kit that opens the backup and, if that was replaced since, the newest one.
    pub async fn restore(
        home: &Path,
        backup: &Path,
        kits: &[Kit],
        keystore: Keystore,
        options: Options,
    ) -> Result<Self> {
        let opened = archive::open(backup, kits, ". If the kit has been replaced since, give both")?;
        let (kit, now) = (opened.kit.clone(), options.clock.now());
        let prepare = move |db: &Connection| restore::pause(&FEATURES, db, now);
        let make = async |lock| unpack((home, lock), opened, (keystore, ""), options, prepare).await;
        found(home, make, async |ship| keys::recovery::after_restore(ship, &kit, kits).await).await
    }

    /// Carries on, in an empty folder, a ship that has moved out of another.
    pub async fn move_in(home: &Path, file: &Path, kit: &Kit, keystore: Keystore, options: Options) -> Result<Self> {
        let opened = archive::open(file, std::slice::from_ref(kit), "")?;
        let entry = opened.key_entry().ok_or_else(|| {
            archive::refuse(file, "is a backup, and not the file of a move. Restore it, or move the ship out first")
        })?;
        let make = async |lock| unpack((home, lock), opened, (keystore, &entry), options, moving::unpack).await;
        found(home, make, moving::arrive).await
    }
}

/// Opens a backup with one of these kits, checks it and says what it holds. It needs no ship, and changes nothing.
pub async fn drill(backup: &Path, kits: &[Kit]) -> Result<Drill> {
    let opened = archive::open(backup, kits, "")?;
    let backup = backup.to_owned();
    let check = move || {
        let scratch = tempfile::Builder::new().prefix("quarterdeck-drill-").tempdir();
        let scratch = scratch.map_err(|error| folder::file_error(&std::env::temp_dir(), &error.kind().into()))?;
        folder::make_private_dir(scratch.path())?;
        let database = Database { path: scratch.path().join(folder::DATABASE), key: Key::random() };
        let is_move = opened.key_entry().is_some();
        opened.unpack(&database)?;
        let format = database.require_known_format()?;
        restore::drill::examine(&storage::open(&database)?, format, is_move)
    };
    tokio::task::spawn_blocking(check).await?.map_err(|error| match error.code.as_str() {
        "damaged" => archive::refuse(&backup, "opens, but the database in it is damaged"),
        _ => error,
    })
}
