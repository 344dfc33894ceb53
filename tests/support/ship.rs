//! A ship in the test's own process, with a clock, a key store and commits that the test controls.

use std::{
    ops::Deref,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use quarterdeck_node::{
    Clock, CommitFaults, KeyStore, Keystore, Listen, MemoryStore, Options, Ship, SystemClock, folder,
};
use quarterdeck_protocol::{
    Time,
    identity::{keys::SigningKey, kit::Kit},
};
use tempfile::TempDir;

use super::{Api, Qdctl, folder_holds, pair, qdctl};

/// Runs with real time, some way off it.
#[derive(Default)]
pub struct TestClock(AtomicI64);

impl TestClock {
    pub fn shift(&self, seconds: i64) {
        self.0.fetch_add(seconds * 1_000, Ordering::Relaxed);
    }
}

impl Clock for TestClock {
    fn now(&self) -> Time {
        Time::from_millis(SystemClock.now().millis() + self.0.load(Ordering::Relaxed))
    }
}

pub struct TestShip {
    pub ship: Ship,
    pub kit: Kit,
    pub keys: Arc<dyn KeyStore>,
    pub clock: Arc<TestClock>,
    pub faults: CommitFaults,
    api: Api,
    /// Holds the ship's folder, `ship`, and whatever files the test makes.
    folder: TempDir,
}

/// aurora with `agent_alice` and borealis with `agent_bob`, paired and listening.
pub async fn two_ships(trust: &str) -> (TestShip, TestShip) {
    let (aurora, borealis) = tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"));
    aurora.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    pair(&borealis, &aurora, trust).await;
    (aurora, borealis)
}

impl TestShip {
    /// A ship that listens on loopback.
    pub async fn start(name: &str) -> Self {
        let ship = Self::commission(name, Arc::new(MemoryStore::default())).await;
        ship.serve().await;
        ship
    }

    /// A ship without listeners, whose envelopes move only when the test carries them.
    pub async fn commission(name: &str, keys: Arc<dyn KeyStore>) -> Self {
        let (folder, kit) = (TempDir::new().unwrap(), quarterdeck_node::new_kit());
        let (clock, faults) = (Arc::<TestClock>::default(), CommitFaults::default());
        let options = Options { clock: clock.clone(), faults: faults.clone(), keystore: None };
        let ship = Ship::commission(&folder.path().join("ship"), name, &kit, Keystore::Custom(keys.clone()), options)
            .await
            .unwrap();
        Self { api: Api(ship.client().unwrap()), ship, kit, keys, clock, faults, folder }
    }

    pub fn options(&self) -> Options {
        Options {
            clock: self.clock.clone(),
            faults: self.faults.clone(),
            keystore: Some(Keystore::Custom(self.keys.clone())),
        }
    }

    pub async fn serve(&self) {
        self.ship.serve(Listen::default()).await.unwrap();
    }

    /// Stops the ship and opens it again without listeners.
    pub async fn reopen(&mut self) {
        self.ship.stop().await;
        self.ship = Ship::open(self.ship.home(), None, self.options()).await.unwrap();
        self.api = Api(self.ship.client().unwrap());
    }

    pub async fn restart(&mut self) {
        self.reopen().await;
        self.serve().await;
    }

    pub fn with_token(&self, token: &str) -> Api {
        Api(self.ship.client_with(token).unwrap())
    }

    pub fn api_url(&self) -> String {
        folder::running(self.ship.home()).unwrap().api_url
    }

    pub fn peer_url(&self) -> String {
        folder::running(self.ship.home()).unwrap().peer_url
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn qdctl(&self, line: &str) -> Qdctl {
        qdctl(line).home(self.ship.home()).within(self.folder.path())
    }

    /// Whether this text is anywhere in the ship's folder.
    pub fn holds(&self, text: &str) -> bool {
        folder_holds(self.ship.home(), text)
    }

    pub fn signing_key(&self) -> SigningKey {
        signing_key_in(&self.keys.load().unwrap().unwrap())
    }
}

/// The one signing key of a key store's entry.
pub fn signing_key_in(entry: &str) -> SigningKey {
    let mut seeds = entry.split(' ').filter_map(|pair| Some(pair.strip_prefix("key-")?.split_once('=')?.1));
    let (Some(seed), None) = (seeds.next(), seeds.next()) else {
        panic!("the entry does not hold exactly one signing key")
    };
    SigningKey::try_from(&hex::decode(seed).unwrap()[..]).unwrap()
}

impl Deref for TestShip {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
