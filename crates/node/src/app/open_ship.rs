//! A ship as the shells hold it: opening, recovering, serving and stopping one.

use std::{path::Path, sync::Arc};

use bytes::Bytes;
use quarterdeck_protocol::{Refusal, ShipDid};
use rusqlite::Connection;

use super::{
    FEATURES,
    router::ROUTERS,
    storage::{self, encryption},
};
use crate::{
    base::{
        Error, Result,
        clock::{Clock, SystemClock},
        folder::{self, Description, Running, Stage},
        random,
        store::{CommitFaults, Database, Key, Store, Tx, Writer},
    },
    core::{
        buffers,
        identity::{self, Identity, Keyring, Keystore, Passphrase, State, description},
        post::{
            link::{Links, Via},
            receive,
            send::{self, Greeting},
        },
        ship::{Held, Ship, While},
        tables,
    },
    edges::{
        network::{self, Listen},
        transport::mesh::Mesh,
    },
    ops::{
        crew,
        keys::{
            self,
            recovery::{NOT_THE_KIT, Recovered, Recovery, parse_kit},
            routes::KitVerdict,
        },
        moving,
    },
};

/// What tests can replace.
#[derive(Clone)]
pub struct Options {
    pub clock: Arc<dyn Clock>,
    pub faults: CommitFaults,
    /// Used when opening, in place of the store that the folder names.
    pub keystore: Option<Keystore>,
}

impl Default for Options {
    fn default() -> Self {
        Self { clock: Arc::new(SystemClock), faults: CommitFaults::default(), keystore: None }
    }
}

/// Only `app` and the shells have one, so nothing below can start or stop a ship.
#[derive(Clone)]
pub struct OpenShip(Ship);

impl std::ops::Deref for OpenShip {
    type Target = Ship;

    fn deref(&self) -> &Ship {
        &self.0
    }
}

/// The outcome of carrying frames to a ship by hand.
pub struct Delivery {
    /// Frames to carry back.
    pub replies: Vec<String>,
    pub refusals: Vec<Refusal>,
}

/// The key store that a ship's folder names, unless a test gives another.
fn keystore_of(description: &Description, passphrase: Option<Passphrase>, options: &Options) -> Result<Keystore> {
    options.keystore.clone().map_or_else(|| Keystore::of_kind(description.keystore, passphrase), Ok)
}

/// Says whether these words would recover the ship in a folder. It needs none of the ship's keys.
pub fn test_kit(home: &Path, words: &str) -> Result<KitVerdict> {
    let fault = match words.parse() {
        Ok(kit) => (!description::is_kit_of(home, &folder::describe(home)?, &kit)?).then(|| NOT_THE_KIT.into()),
        Err(error) => Some(format!("{error}")),
    };
    Ok(KitVerdict::of(fault))
}

/// Describes the folder again once it is ours, since another process may have changed it while we waited.
fn hold(home: &Path) -> Result<Held> {
    folder::describe(home)?;
    let lock = folder::lock(home)?;
    let describe = if encryption::is_due(home) { folder::describe_clear } else { folder::describe };
    Ok(Held { home: home.into(), lock, description: describe(home)? })
}

/// Encrypts the database if an earlier version left it in the clear. `is_stored` says that the keyring came from its store.
async fn encrypt_if_due(held: &mut Held, keyring: &Keyring, is_stored: bool) -> Result<()> {
    if !encryption::is_due(&held.home) {
        return Ok(());
    }
    // A key that is there already may be in use: copies of one folder share their keychain entry.
    if keyring.database_key().is_err() {
        keyring.hold_database_key(&Key::random());
        if is_stored {
            keyring.save().await?;
        }
    }
    held.description = encryption::run(&held.home, held.description.clone(), keyring.database_key()?).await?;
    Ok(())
}

impl OpenShip {
    /// Opens a ship without listeners. A locked or empty key store is an error, never a new key.
    pub async fn open(home: &Path, passphrase: Option<Passphrase>, options: Options) -> Result<Self> {
        if folder::describe(home)?.stage == Stage::MovedOut {
            return Err(identity::moved_out());
        }
        let ship = Self::unlock(home, passphrase, options).await?;
        let opened = async {
            moving::undo_if_broken_off(&ship).await?;
            ship.make_ready().await
        };
        ship.or_stop(opened).await.map(|()| ship)
    }

    /// Opens a ship that has moved out, and undoes that.
    pub async fn stay(home: &Path, passphrase: Option<Passphrase>, options: Options) -> Result<Self> {
        if folder::running(home).is_some() {
            return Err(moving::not_moved());
        }
        let ship = Self::unlock(home, passphrase, options).await?;
        let stayed = async {
            moving::undo(&ship).await?;
            ship.make_ready().await
        };
        ship.or_stop(stayed).await.map(|()| ship)
    }

    async fn unlock(home: &Path, passphrase: Option<Passphrase>, options: Options) -> Result<Self> {
        let mut held = hold(home)?;
        let keystore = keystore_of(&held.description, passphrase, &options)?;
        let keyring = Keyring::load(keystore.open(home, &held.description.key_slot)).await?;
        if keyring.is_empty() {
            return Err(identity::keys_missing());
        }
        encrypt_if_due(&mut held, &keyring, true).await?;
        Self::assemble(held, keyring, options, storage::open)
    }

    async fn make_ready(&self) -> Result<()> {
        let (history, state) =
            self.read(|ship, db| Ok((Identity::of(ship).history(db)?, identity::state(db)?))).await?;
        Identity::of(self).keyring.signer(history.current())?;
        description::keep(self, None).await?;
        if state == State::Moved {
            return Err(identity::moved_out());
        }
        keys::drop_other_keys(self).await?;
        crew::renew_token_file(self).await
    }

    /// Recovers a ship that is not running, whose key may be gone, and leaves it open.
    /// `new_store` gives up on its key store, as when the passphrase is forgotten.
    pub async fn recover(
        home: &Path,
        passphrase: Option<Passphrase>,
        new_store: Option<Keystore>,
        request: Recovery,
        options: Options,
    ) -> Result<(Self, Recovered)> {
        let kit = parse_kit("words", &request.words)?;
        let mut held = hold(home)?;
        let (store, key_slot) = match new_store.clone() {
            Some(store) => (store, random::hex::<16>()),
            None => (keystore_of(&held.description, passphrase, &options)?, held.description.key_slot.clone()),
        };
        let keystore = store.kind();
        let store = store.open(home, &key_slot);
        let loaded =
            if new_store.is_some() { Err(identity::keys_missing()) } else { Keyring::load(store.clone()).await };
        let keyring = loaded
            .or_else(|error| if error.code == "keys_missing" { Ok(Keyring::empty(store)) } else { Err(error) })?;
        let is_stored = !keyring.is_empty();
        if !is_stored && !description::is_kit_of(home, &held.description, &kit)? {
            return Err(Error::conflict("wrong_kit", format!("`words`: {NOT_THE_KIT}")));
        }
        encrypt_if_due(&mut held, &keyring, is_stored).await?;
        if let Some(key) = description::unseal(&held.description, &kit) {
            keyring.hold_database_key(&key);
        }
        // It reaches the folder only once the recovery has stored a key there.
        held.description = Description { keystore, key_slot, ..held.description };
        let ship = Self::assemble(held, keyring, options, storage::open)?;
        let recovered = async {
            let recovered = keys::exclusively(&ship, request.run(ship.0.clone(), None, None)).await?;
            crew::renew_token_file(&ship).await.map(|()| recovered)
        };
        ship.or_stop(recovered).await.map(|recovered| (ship, recovered))
    }

    pub(super) fn assemble(
        held: Held,
        keyring: Keyring,
        options: Options,
        open: fn(&Database) -> Result<Connection>,
    ) -> Result<Self> {
        let database = Database { path: held.home.join(folder::DATABASE), key: keyring.database_key()? };
        let identity = Arc::new(Identity::new(&held.description.did, keyring));
        let sealer = identity.clone();
        let seal = Box::new(move |tx: &mut Tx| sealer.seal(tx));
        let writer = Writer::start(open(&database)?, options.clock.clone(), options.faults, seal)?;
        let mut states = FEATURES.fresh_states();
        states.insert(identity);
        states.insert(Arc::new(Links::new(writer.changes.clone())));
        states.insert(ROUTERS.clone());
        let ship = Ship::new(held, Store::new(database, writer), options.clock, &FEATURES, states);
        ship.start_tasks(While::Open);
        Ok(Self(ship))
    }

    /// Frees the folder if the last steps of opening fail.
    pub(super) async fn or_stop<T>(&self, steps: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = steps.await;
        if outcome.is_err() {
            self.stop().await;
        }
        outcome
    }

    /// Starts the listeners and the links to peers, and writes `node.json` once all is ready.
    pub async fn serve(&self, listen: Listen) -> Result<Running> {
        network::start(self, listen).await
    }

    /// Ends once the ship has begun to stop, and says whether that is because it has moved out.
    pub async fn has_moved_out(&self) -> bool {
        self.stopping.cancelled().await;
        Identity::of(self).is_leaving()
    }

    /// Finishes calls in progress, closes the database and frees the folder.
    pub async fn stop(&self) {
        self.end_tasks().await;
        buffers::save_all(self).await;
        Mesh::of(self).close(self).await;
        self.close().await;
    }

    /// Clears what has outlived its use. A ship that listens does so by itself, now and then.
    pub async fn sweep(&self) -> Result<()> {
        self.write(tables::sweep).await
    }

    /// Seals the work that is due for a peer. With `deliver`, this is all that a transport needs.
    pub async fn outgoing(&self, peer: &ShipDid) -> Result<Vec<String>> {
        Ok(send::due_for(self, peer).await?.frames)
    }

    /// The envelope with which a link starts. Its reply brings keys and checkpoints into step.
    pub async fn hello(&self, peer: &ShipDid) -> Result<String> {
        let peer = peer.to_owned();
        self.read(move |ship, db| send::hello(ship, db, &peer, Greeting::Plain)).await
    }

    pub async fn deliver(&self, frames: Vec<String>) -> Result<Delivery> {
        let received = receive::receive(self, frames.into_iter().map(Bytes::from).collect(), Via::Http).await?;
        Ok(Delivery {
            replies: received.replies.into_iter().map(|(_, frame)| frame).collect(),
            refusals: received.refusals,
        })
    }
}
