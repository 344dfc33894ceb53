//! A ship as the shells hold it: commissioning, opening, recovering, restoring, serving and stopping one.

use std::{
    fs::{self, File},
    path::Path,
    sync::Arc,
};

use bytes::Bytes;
use quarterdeck_protocol::{
    Refusal, ShipDid,
    identity::{Signer, keys::ship_did, kit::Kit},
};

use super::{FEATURES, router::ROUTERS, storage};
use crate::{
    base::{
        Error, Result,
        clock::{Clock, SystemClock},
        folder::{self, Description, Running},
        random,
        store::{CommitFaults, Store, Tx, Writer},
    },
    core::{
        api::{Role, checked_label},
        identity::{Identity, Keyring, Keystore, Passphrase, genesis},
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
            recovery::{Recovered, Recovery},
        },
        restore::{self, Unpacking},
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

/// Locks a folder that holds no ship, nor the keys of one.
fn claim_empty(home: &Path) -> Result<File> {
    let refuse_if_taken = || {
        let stray_keys = home.join(folder::KEY_FILE).exists() && !home.join(folder::DATABASE).exists();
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

/// The key store that a ship's folder names, unless a test gives another.
fn keystore_of(description: &Description, passphrase: Option<Passphrase>, options: &Options) -> Result<Keystore> {
    options.keystore.clone().map_or_else(|| Keystore::of_kind(description.keystore, passphrase), Ok)
}

impl OpenShip {
    /// Makes a new ship in the folder. Its keys are safe in their store before anything names them.
    pub async fn commission(home: &Path, name: &str, kit: &Kit, keystore: Keystore, options: Options) -> Result<Self> {
        let name = checked_label("name", name)?;
        let lock = claim_empty(home)?;
        let first = random::signing_key();
        let did = ship_did(&first.verifying_key(), &kit.recovery_key().verifying_key());
        let description = Description { name, did, keystore: keystore.kind(), key_slot: random::hex::<16>() };
        let keyring = Keyring::empty(keystore.open(home, &description.key_slot));
        let ship =
            Self::assemble(Held { home: home.into(), lock, description: description.clone() }, keyring, options)?;
        let kit = kit.clone();
        let founded = async {
            Identity::of(&ship).keyring.add(&first).await?;
            let first = Signer::new(&description.did, first);
            ship.write(move |ship, tx| {
                genesis::write(tx, Identity::of(ship), &description, &first, &kit)?;
                crew::enlist(tx, crew::FIRST_CAPTAIN, Role::Captain)
            })
            .await?;
            crew::keep_token_file(&ship).await
        };
        ship.or_stop(founded).await.map(|()| ship.clone())
    }

    /// Opens a ship without listeners. A locked or empty key store is an error, never a new key.
    pub async fn open(home: &Path, passphrase: Option<Passphrase>, options: Options) -> Result<Self> {
        let description = folder::describe(home)?;
        let lock = folder::lock(home)?;
        let keystore = keystore_of(&description, passphrase, &options)?;
        let keyring = Keyring::load(keystore.open(home, &description.key_slot)).await?;
        let ship = Self::assemble(Held { home: home.into(), lock, description }, keyring, options)?;
        let checked = async {
            let history = ship.read(|ship, db| Identity::of(ship).history(db)).await?;
            Identity::of(&ship).keyring.signer(history.current())?;
            keys::drop_other_keys(&ship).await?;
            crew::keep_token_file(&ship).await
        };
        ship.or_stop(checked).await.map(|()| ship.clone())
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
        let mut description = folder::describe(home)?;
        let lock = folder::lock(home)?;
        let keyring = if let Some(store) = new_store.clone() {
            description = Description { keystore: store.kind(), key_slot: random::hex::<16>(), ..description };
            Keyring::empty(store.open(home, &description.key_slot))
        } else {
            let store = keystore_of(&description, passphrase, &options)?.open(home, &description.key_slot);
            Keyring::load(store.clone())
                .await
                .or_else(|error| if error.code == "keys_missing" { Ok(Keyring::empty(store)) } else { Err(error) })?
        };
        let moved_keys = new_store.map(|_| description.clone());
        let ship = Self::assemble(Held { home: home.into(), lock, description }, keyring, options)?;
        let recovered = ship.run_recovery(request, moved_keys).await?;
        Ok((ship, recovered))
    }

    /// Makes a ship in an empty folder from a backup and its kit. It does no work until a captain resumes it.
    pub async fn restore(home: &Path, backup: &Path, kit: &Kit, keystore: Keystore, options: Options) -> Result<Self> {
        let lock = claim_empty(home)?;
        let unpacking = Unpacking {
            home: home.into(),
            backup: backup.into(),
            kit: kit.clone(),
            keystore: keystore.kind(),
            now: options.clock.now(),
            features: &FEATURES,
            open: storage::open,
        };
        let description = tokio::task::spawn_blocking(move || restore::unpack(&unpacking)).await??;
        let keyring = Keyring::empty(keystore.open(home, &description.key_slot));
        let ship = Self::assemble(Held { home: home.into(), lock, description }, keyring, options)?;
        let recovered = ship.run_recovery(Recovery::after_restore(kit), None).await;
        if recovered.is_err() {
            // The backup is untouched, so the folder can be left ready for another try.
            restore::remove_database(home);
            fs::remove_file(home.join(folder::KEY_FILE)).ok();
        }
        recovered.map(|_| ship)
    }

    async fn run_recovery(&self, request: Recovery, moved_keys: Option<Description>) -> Result<Recovered> {
        self.or_stop(keys::exclusively(self, request.run(self.0.clone(), None, moved_keys))).await
    }

    fn assemble(held: Held, keyring: Keyring, options: Options) -> Result<Self> {
        let identity = Arc::new(Identity::new(&held.description.did, keyring));
        let path = held.home.join(folder::DATABASE);
        let sealer = identity.clone();
        let seal = Box::new(move |tx: &mut Tx| sealer.seal(tx));
        let writer = Writer::start(storage::open(&path)?, options.clock.clone(), options.faults, seal)?;
        let mut states = FEATURES.fresh_states();
        states.insert(identity);
        states.insert(Arc::new(Links::new(writer.changes.clone())));
        states.insert(ROUTERS.clone());
        let ship = Ship::new(held, Store::new(&path, writer), options.clock, &FEATURES, states);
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

    /// Finishes calls in progress, closes the database and frees the folder.
    pub async fn stop(&self) {
        self.end_tasks().await;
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
