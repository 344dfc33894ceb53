//! The ship's few private keys: read from their store once, and written back whole.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::RwLock;
use quarterdeck_protocol::{
    identity::{
        Key, Signer,
        keys::{self, SigningKey},
    },
    limits,
};
use zeroize::Zeroizing;

use super::{KeyStore, keystore::locked};
use crate::base::{Error, Result, store};

/// Begins the name of each signing key in the entry.
const SIGNING: &str = "key-";
/// The name of the key that encrypts the database.
const DATABASE: &str = "database";

type Keys = BTreeMap<String, SigningKey>;

pub struct Keyring {
    store: Arc<dyn KeyStore>,
    keys: RwLock<Keys>,
    /// Keys just dropped from the store, for a read whose snapshot is from before the rotation.
    dropped: RwLock<Keys>,
    /// The last one asked for, since making one costs as much as a signature.
    signer: RwLock<Option<Signer>>,
    /// Held across any change of keys, from the first write of the entry to the last.
    pub changing: tokio::sync::Mutex<()>,
}

/// Keychain calls can panic inside tokio, and a locked one can hang its shutdown.
pub async fn on_own_thread<T: Send + 'static>(call: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (reply, outcome) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().name("keystore".into()).spawn(move || reply.send(call()).ok())?;
    match tokio::time::timeout(limits::KEYCHAIN_PROMPT, outcome).await {
        Ok(outcome) => outcome.map_err(|_| Error::internal("The key store failed."))?,
        Err(_) => Err(locked("keychain_locked", "The keychain did not answer. Unlock it and try again.")),
    }
}

pub fn missing() -> Error {
    Error::conflict(
        "keys_missing",
        "The ship's current key is not in its key store, and no new one was made. Recover the ship with its kit.",
    )
}

fn name_of(key: &keys::VerifyingKey) -> String {
    format!("{SIGNING}{}", keys::fingerprint(key))
}

fn entry(keys: &Keys) -> Zeroizing<String> {
    let mut entry = Zeroizing::new(String::with_capacity(128 * keys.len()));
    for (name, key) in keys {
        entry.extend([name, "=", &Zeroizing::new(hex::encode(key.as_bytes())), " "]);
    }
    entry
}

impl Keyring {
    pub fn empty(store: Arc<dyn KeyStore>) -> Self {
        let (keys, dropped, signer, changing) = Default::default();
        Self { store, keys, dropped, signer, changing }
    }

    /// No entry gives no keys.
    pub async fn load(store: Arc<dyn KeyStore>) -> Result<Self> {
        let loading = store.clone();
        Self::from_entry(store, &on_own_thread(move || loading.load()).await?.unwrap_or_default())
    }

    /// Reads `name=hex` pairs on one line. They reach the store with the next change.
    pub fn from_entry(store: Arc<dyn KeyStore>, entry: &str) -> Result<Self> {
        let keyring = Self::empty(store);
        for pair in entry.split_whitespace() {
            let mut seed = Zeroizing::new([0; 32]);
            let (name, digits) = pair.split_once('=').ok_or_else(missing)?;
            hex::decode_to_slice(digits, &mut *seed).map_err(|_| missing())?;
            keyring.keys.write().insert(name.into(), SigningKey::from_bytes(&seed));
        }
        Ok(keyring)
    }

    /// The entry for another machine, whose database gets a key of its own.
    pub fn entry_to_carry(&self) -> Zeroizing<String> {
        let mut keys = self.keys.read().clone();
        keys.remove(DATABASE);
        entry(&keys)
    }

    pub fn is_empty(&self) -> bool {
        self.keys.read().is_empty()
    }

    pub fn database_key(&self) -> Result<store::Key> {
        self.held(DATABASE).map(|key| store::Key(key.to_bytes())).ok_or_else(missing)
    }

    /// It reaches the store with the next change.
    pub fn hold_database_key(&self, key: &store::Key) {
        self.keys.write().insert(DATABASE.into(), SigningKey::from_bytes(&key.0));
    }

    pub fn signer(&self, key: &Key) -> Result<Signer> {
        if let Some(signer) = self.signer.read().as_ref().filter(|signer| signer.key().verifying_key() == key.public) {
            return Ok(signer.clone());
        }
        let held = |keys: &RwLock<Keys>| keys.read().get(&name_of(&key.public)).cloned();
        let private = held(&self.keys).or_else(|| held(&self.dropped)).ok_or_else(missing)?;
        Ok(self.signer.write().insert(Signer::named(key.id().into(), private)).clone())
    }

    /// A key for another purpose than the ship's own signatures, if one has been made.
    pub fn held(&self, name: &str) -> Option<SigningKey> {
        self.keys.read().get(name).cloned()
    }

    /// The same, made and stored at its first use.
    pub async fn named_key(&self, name: &str) -> Result<SigningKey> {
        if let Some(key) = self.held(name) {
            return Ok(key);
        }
        let _alone = self.changing.lock().await;
        self.change(|keys| {
            keys.entry(name.into()).or_insert_with(crate::base::random::signing_key);
        })
        .await?;
        self.held(name).ok_or_else(missing)
    }

    /// Replaces the named keys that peers and crew rely on, since a thief of the entry has them all.
    pub async fn replace_named(&self) -> Result<()> {
        self.change(|keys| {
            keys.iter_mut()
                .filter(|(name, _)| !name.starts_with(SIGNING) && *name != DATABASE)
                .for_each(|(_, key)| *key = crate::base::random::signing_key())
        })
        .await
    }

    /// Stores a signing key beside those held.
    pub async fn add(&self, key: &SigningKey) -> Result<()> {
        self.change(|keys| drop(keys.insert(name_of(&key.verifying_key()), key.clone()))).await
    }

    /// Drops every signing key but this one.
    pub async fn keep_only(&self, current: &Key) -> Result<()> {
        let current = name_of(&current.public);
        // Without the current key, the others may be all that another copy of this ship has.
        if !self.keys.read().contains_key(&current) {
            return Ok(());
        }
        self.change(|keys| {
            *self.dropped.write() =
                keys.extract_if(.., |name, _| *name != current && name.starts_with(SIGNING)).collect()
        })
        .await
    }

    /// Stores the keys as they are held.
    pub async fn save(&self) -> Result<()> {
        let entry = entry(&self.keys.read());
        self.store_entry(entry).await
    }

    async fn store_entry(&self, entry: Zeroizing<String>) -> Result<()> {
        let store = self.store.clone();
        on_own_thread(move || store.save(entry.trim_end())).await
    }

    async fn change(&self, edit: impl FnOnce(&mut Keys)) -> Result<()> {
        let mut keys = self.keys.read().clone();
        edit(&mut keys);
        if keys == *self.keys.read() {
            return Ok(());
        }
        self.store_entry(entry(&keys)).await?;
        *self.keys.write() = keys;
        self.signer.write().take();
        Ok(())
    }
}
