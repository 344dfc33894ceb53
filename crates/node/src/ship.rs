//! An open ship: commissioning, opening and stopping one.

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use quarterdeck_protocol::{
    Refusal, Time,
    identity::{Signer, keys, kit::Kit},
    limits,
};
use rusqlite::Connection;
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Clock, CommitFaults, Error, Keystore, Passphrase, Result, SystemClock,
    api::checked_label,
    crew,
    folder::{self, Description},
    identity::{Identity, Keyring, genesis},
    network::Listeners,
    post::{
        link::{Links, Via},
        receive, send,
    },
    random,
    store::{self, Store, Tx, Writer},
    transport::Callers,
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

#[derive(Clone)]
pub struct Ship(Arc<Parts>);

pub struct Parts {
    pub(crate) home: PathBuf,
    pub(crate) store: Store,
    pub(crate) identity: Arc<Identity>,
    pub(crate) links: Links,
    pub(crate) callers: Callers,
    pub(crate) outside: crate::outside::Outside,
    pub(crate) oip_keys: crate::oip::Keys,
    pub(crate) mesh: crate::transport::mesh::Mesh,
    pub(crate) probos: crate::probos::Wire,
    pub(crate) listeners: tokio::sync::Mutex<Listeners>,
    pub(crate) refusal_limiter: DefaultDirectRateLimiter,
    /// How many blocks each ledger verification in progress has checked, by ship.
    pub(crate) verifying: Mutex<std::collections::HashMap<String, u64>>,
    /// Wakes the task that packs and unpacks agents' memory.
    pub(crate) transfer_work: tokio::sync::Notify,
    /// Bounds how many objects run at once.
    pub(crate) run_places: tokio::sync::Semaphore,
    /// For tasks that the writer's thread starts.
    pub(crate) runtime: tokio::runtime::Handle,
    http: tokio::sync::OnceCell<reqwest::Client>,
    pub(crate) anchor_failure: crate::anchors::LastFailure,
    pub(crate) stopping: CancellationToken,
    pub(crate) tasks: TaskTracker,
    clock: Arc<dyn Clock>,
    lock: Mutex<Option<File>>,
}

impl std::ops::Deref for Ship {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

/// The outcome of carrying frames to a ship by hand.
pub struct Delivery {
    /// Frames to carry back.
    pub replies: Vec<String>,
    pub refusals: Vec<Refusal>,
}

impl Ship {
    /// Makes a new ship in the folder. Its keys are safe in their store before anything names them.
    pub async fn commission(home: &Path, name: &str, kit: &Kit, keystore: Keystore, options: Options) -> Result<Self> {
        let name = checked_label("name", name)?;
        let lock = Self::claim_empty(home)?;
        let first = random::signing_key();
        let did = keys::ship_did(&first.verifying_key(), &kit.recovery_key().verifying_key());
        let description = Description { name, did, keystore: keystore.kind(), key_slot: random::hex::<16>() };
        let keyring = Keyring::empty(keystore.open(home, &description.key_slot));
        let ship = Self::assemble(home, lock, &description, keyring, options)?;
        let kit = kit.clone();
        let founded = async {
            ship.identity.keyring.add(&first).await?;
            let first = Signer::new(&description.did, first);
            ship.write(move |ship, tx| {
                genesis::write(tx, &ship.identity, &description, &first, &kit)?;
                crew::enlist(tx, crew::FIRST_CAPTAIN, crate::api::Role::Captain)
            })
            .await?;
            crew::keep_token_file(&ship).await
        };
        ship.or_stop(founded).await
    }

    /// Opens a ship without listeners. A locked or empty key store is an error, never a new key.
    pub async fn open(home: &Path, passphrase: Option<Passphrase>, options: Options) -> Result<Self> {
        let description = folder::describe(home)?;
        let lock = folder::lock(home)?;
        let keystore =
            options.keystore.clone().map_or_else(|| Keystore::of_kind(description.keystore, passphrase), Ok)?;
        let keyring = Keyring::load(keystore.open(home, &description.key_slot)).await?;
        let ship = Self::assemble(home, lock, &description, keyring, options)?;
        let checked = async {
            let history = ship.read(|ship, db| ship.identity.history(db)).await?;
            ship.identity.keyring.signer(history.current())?;
            crate::keys::drop_other_keys(&ship).await?;
            crew::keep_token_file(&ship).await
        };
        ship.or_stop(checked).await
    }

    /// Locks a folder that holds no ship, nor the keys of one.
    pub(crate) fn claim_empty(home: &Path) -> Result<File> {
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

    pub(crate) fn assemble(
        home: &Path,
        lock: File,
        description: &Description,
        keyring: Keyring,
        options: Options,
    ) -> Result<Self> {
        let (did, name) = (description.did.clone(), description.name.clone());
        let identity =
            Arc::new(Identity { did, name, keyring, histories: Default::default(), last_signed: Default::default() });
        let (path, sealer) = (home.join(folder::DATABASE), identity.clone());
        let writer = Writer::start(
            store::open_for_writing(&path)?,
            options.clock.clone(),
            options.faults,
            Box::new(move |tx| sealer.seal(tx)),
        )?;
        let rate = |count: u32| count.try_into().expect("the limit is not zero");
        let refusals =
            Quota::per_second(rate(limits::REFUSALS_PER_SECOND)).allow_burst(rate(5 * limits::REFUSALS_PER_SECOND));
        let ship = Self(Arc::new(Parts {
            home: home.into(),
            links: Links::new(writer.changes.clone()),
            store: Store::new(&path, writer),
            identity,
            callers: Callers::default(),
            outside: Default::default(),
            oip_keys: Default::default(),
            mesh: Default::default(),
            probos: Default::default(),
            listeners: Default::default(),
            refusal_limiter: RateLimiter::direct(refusals),
            verifying: Mutex::default(),
            transfer_work: Default::default(),
            run_places: tokio::sync::Semaphore::new(limits::RUNS_AT_ONCE),
            runtime: tokio::runtime::Handle::current(),
            http: Default::default(),
            anchor_failure: Default::default(),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            clock: options.clock,
            lock: Mutex::new(Some(lock)),
        }));
        ship.spawn(crate::transfers::cargo::keep_working(ship.clone()));
        Ok(ship)
    }

    /// Gives the ship if its last steps of opening succeed, and frees the folder if they fail.
    pub(crate) async fn or_stop(&self, steps: impl Future<Output = Result<()>>) -> Result<Self> {
        let outcome = steps.await;
        if outcome.is_err() {
            self.stop().await;
        }
        outcome.map(|()| self.clone())
    }

    /// Finishes calls in progress, closes the database and frees the folder.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.mesh.close(self).await;
        self.store.close().await;
        if let Some(_lock) = self.lock.lock().take() {
            std::fs::remove_file(self.home.join(folder::NODE_FILE)).ok();
        }
    }

    pub fn did(&self) -> &str {
        &self.identity.did
    }

    pub fn name(&self) -> &str {
        &self.identity.name
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Seals the work that is due for a peer. With `deliver`, this is all that a transport needs.
    pub async fn outgoing(&self, peer: &str) -> Result<Vec<String>> {
        let peer = peer.to_owned();
        self.read(move |ship, db| Ok(send::gather(ship, db, &peer)?.frames)).await
    }

    /// The envelope with which a link starts. Its reply brings keys and checkpoints into step.
    pub async fn hello(&self, peer: &str) -> Result<String> {
        let peer = peer.to_owned();
        self.read(move |ship, db| send::hello(ship, db, &peer, false)).await
    }

    pub async fn deliver(&self, frames: Vec<String>) -> Result<Delivery> {
        let received = receive::receive(self, frames.into_iter().map(Bytes::from).collect(), Via::Http).await?;
        Ok(Delivery {
            replies: received.replies.into_iter().map(|(_, frame)| frame).collect(),
            refusals: received.refusals,
        })
    }

    pub(crate) fn now(&self) -> Time {
        self.clock.now()
    }

    /// For calls to addresses that a captain or a peer gave. Loading the system's roots is slow, so it waits for the first.
    pub(crate) async fn http(&self) -> Result<reqwest::Client> {
        self.http
            .get_or_try_init(|| async { tokio::task::spawn_blocking(crate::client::outward).await? })
            .await
            .cloned()
    }

    pub(crate) fn changes(&self) -> watch::Receiver<u64> {
        self.store.writer.changes.subscribe()
    }

    /// Runs a task until the ship stops.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(task));
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Self, &Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ship = self.clone();
        self.store.read(move |db| job(&ship, db)).await
    }

    /// For a read of a few rows by their keys.
    pub(crate) async fn glance<T>(&self, job: impl FnOnce(&Self, &Connection) -> Result<T>) -> Result<T> {
        self.store.glance(|db| job(self, db)).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Self, &mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ship = self.clone();
        self.store.writer.write(move |tx| job(&ship, tx)).await
    }

    /// Looks again after each change, until `look` finds something or the time is up.
    pub(crate) async fn wait_for<T: Send + 'static>(
        &self,
        patience: Duration,
        look: impl Fn(&Self, &Connection) -> Result<Option<T>> + Clone + Send + 'static,
    ) -> Result<Option<T>> {
        let (mut changes, deadline) = (self.changes(), tokio::time::Instant::now() + patience);
        loop {
            if let Some(found) = self.read(look.clone()).await? {
                return Ok(Some(found));
            }
            let changed = self.stopping.run_until_cancelled(tokio::time::timeout_at(deadline, changes.changed())).await;
            if !matches!(changed, Some(Ok(Ok(())))) || tokio::time::Instant::now() >= deadline {
                return Ok(None);
            }
        }
    }
}
