//! A ship in the test's own process, with a clock, a key store and commits that the test controls.

use std::{
    fs,
    ops::Deref,
    path::{Path, PathBuf},
    sync::Arc,
};

use quarterdeck_node::{CommitFaults, Error, KeyStore, Keystore, Listen, MemoryStore, OpenShip, Options, folder};
use quarterdeck_protocol::identity::{keys::SigningKey, kit::Kit};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Api, Database, Qdctl, TestClock, files_under, pair, qdctl, text};

pub struct TestShip {
    pub ship: OpenShip,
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
        let ship = Self::apart(name).await;
        ship.serve().await;
        ship
    }

    /// A ship without listeners, whose envelopes move only when the test carries them.
    pub async fn commission(name: &str, keys: Arc<dyn KeyStore>) -> Self {
        let kit = quarterdeck_node::new_kit();
        let commission =
            async |home: &Path, store, options| OpenShip::commission(home, name, &kit, store, options).await;
        Self::make(&kit, keys, commission).await.unwrap()
    }

    pub async fn apart(name: &str) -> Self {
        Self::commission(name, Arc::new(MemoryStore::default())).await
    }

    /// A ship on a new machine, from a backup.
    pub async fn restore(backup: &Path, kit: &Kit) -> Result<Self, Error> {
        Self::restore_with(backup, std::slice::from_ref(kit)).await
    }

    /// The same with several kits, of which the last is the ship's from then on.
    pub async fn restore_with(backup: &Path, kits: &[Kit]) -> Result<Self, Error> {
        let restore = async |home: &Path, store, options| OpenShip::restore(home, backup, kits, store, options).await;
        Self::make(kits.last().unwrap(), Arc::new(MemoryStore::default()), restore).await
    }

    /// Retires the ship here, and returns the file of its move.
    pub async fn move_out(&self) -> PathBuf {
        let file = text(&self.post("/v1/ship/move-out", json!({"file": self.folder.path()})).await["file"]).into();
        self.ship.stop().await;
        file
    }

    /// The ship on a new machine whose clock agrees, from the file of its move.
    pub async fn move_in(&self, file: &Path) -> Result<Self, Error> {
        let move_in = async |home: &Path, store, options| {
            OpenShip::move_in(home, file, &self.kit, store, Options { clock: self.clock.clone(), ..options }).await
        };
        Ok(Self {
            clock: self.clock.clone(),
            ..Self::make(&self.kit, Arc::new(MemoryStore::default()), move_in).await?
        })
    }

    /// Loses this ship's machine, and restores a backup on another whose clock agrees. The ship is then paused.
    pub async fn go_back_to(&mut self, backup: &Path) {
        self.ship.stop().await;
        let (kit, clock) = (self.kit.clone(), self.clock.clone());
        let restore = async |home: &Path, store, options| {
            OpenShip::restore(
                home,
                backup,
                std::slice::from_ref(&kit),
                store,
                Options { clock: clock.clone(), ..options },
            )
            .await
        };
        *self =
            Self { clock: clock.clone(), ..Self::make(&kit, Arc::new(MemoryStore::default()), restore).await.unwrap() };
    }

    /// The folder and the key store as they are now, on another machine. Both ships are left without listeners.
    pub async fn copy(&mut self) -> Self {
        self.ship.stop().await;
        let keys = Arc::new(MemoryStore::default());
        keys.save(&self.keys.load().unwrap().unwrap()).unwrap();
        let open = async |home: &Path, store, options| {
            fs::create_dir(home).unwrap();
            for file in files_under(self.ship.home()) {
                fs::copy(&file, home.join(file.file_name().unwrap())).unwrap();
            }
            OpenShip::open(home, None, Options { keystore: Some(store), ..options }).await
        };
        let copy = Self::make(&self.kit, keys, open).await.unwrap();
        copy.clock.freeze_like(&self.clock);
        self.reopen().await;
        copy
    }

    async fn make(
        kit: &Kit,
        keys: Arc<dyn KeyStore>,
        open: impl AsyncFnOnce(&Path, Keystore, Options) -> Result<OpenShip, Error>,
    ) -> Result<Self, Error> {
        let (folder, clock, faults) = (TempDir::new().unwrap(), Arc::<TestClock>::default(), CommitFaults::default());
        let options = Options { clock: clock.clone(), faults: faults.clone(), keystore: None };
        let ship = open(&folder.path().join("ship"), Keystore::Custom(keys.clone()), options).await?;
        Ok(Self { api: Api(ship.client()?), ship, kit: kit.clone(), keys, clock, faults, folder })
    }

    /// Makes a backup, and returns its file.
    pub async fn backup(&self) -> PathBuf {
        text(&self.post("/v1/backups", json!({"folder": self.file("backups")})).await["last_file"]).into()
    }

    /// Recovers with the ship's kit. `request` holds at least the reason.
    pub async fn recover(&mut self, mut request: Value) -> Value {
        request["words"] = self.kit.words().join(" ").into();
        let recovered = self.post("/v1/keys/recover", request).await;
        self.api = Api(self.ship.client().unwrap());
        recovered
    }

    /// Runs SQL behind the ship's back.
    pub fn database(&self) -> rusqlite::Connection {
        self.stored().connect()
    }

    pub fn stored(&self) -> Database {
        Database::with_entry(self.ship.home(), &self.keys.load().unwrap().unwrap())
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
        let open = async || OpenShip::open(self.ship.home(), None, self.options()).await;
        // Opening commits a new token, so a fault that the test has planned may fall on that.
        let was_planned = self.faults.is_pending();
        self.ship = match open().await {
            Err(_) if was_planned && !self.faults.is_pending() => open().await.unwrap(),
            opened => opened.unwrap(),
        };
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

    /// Whether this text is anywhere in the ship's folder, once that is decrypted.
    pub fn holds(&self, text: &str) -> bool {
        self.stored().holds(text)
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
