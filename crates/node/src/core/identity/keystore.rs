//! Where a ship's one secret entry is kept. None of these places holds it in the clear on disk.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use age::scrypt;
use axum::http::StatusCode;
use parking_lot::Mutex;
use zeroize::Zeroizing;

use super::Keychain;
use crate::base::{
    Error, Result,
    folder::{self, KeystoreKind},
};

pub type Passphrase = age::secrecy::SecretString;

/// scrypt at N = 2^17, which takes 128 MB for a moment.
const WORK_FACTOR: u8 = 17;

/// Calls may block, even on a prompt; the ship makes them from a thread of their own.
pub trait KeyStore: Send + Sync {
    /// `None` means that the store answered and has no entry. A locked store is an error.
    fn load(&self) -> Result<Option<Zeroizing<String>>>;
    fn save(&self, entry: &str) -> Result<()>;
}

#[derive(Clone)]
pub enum Keystore {
    Keychain,
    File(Passphrase),
    Custom(Arc<dyn KeyStore>),
}

impl Keystore {
    /// The store of a ship that keeps its keys in this way.
    pub fn of_kind(kind: KeystoreKind, passphrase: Option<Passphrase>) -> Result<Self> {
        match (kind, passphrase) {
            (KeystoreKind::Keychain, _) => Ok(Self::Keychain),
            (KeystoreKind::File, Some(passphrase)) => Ok(Self::File(passphrase)),
            (KeystoreKind::File, None) => {
                Err(locked("passphrase_needed", "This ship's keys are in a key file. Give its passphrase."))
            }
            (KeystoreKind::Memory, _) => {
                Err(Error::invalid("A practice ship's keys end with its run, so `keystore` cannot be memory."))
            }
        }
    }

    pub(crate) fn kind(&self) -> KeystoreKind {
        match self {
            Self::Keychain => KeystoreKind::Keychain,
            Self::File(_) => KeystoreKind::File,
            Self::Custom(_) => KeystoreKind::Memory,
        }
    }

    pub(crate) fn open(self, home: &Path, slot: &str) -> Arc<dyn KeyStore> {
        match self {
            Self::Keychain => Arc::new(Keychain::new(slot)),
            Self::File(passphrase) => Arc::new(KeyFile { path: home.join(folder::KEY_FILE), passphrase }),
            Self::Custom(store) => store,
        }
    }
}

pub(super) fn locked(code: &str, message: impl ToString) -> Error {
    Error::new(StatusCode::LOCKED, code, message)
}

struct KeyFile {
    path: PathBuf,
    passphrase: Passphrase,
}

impl KeyStore for KeyFile {
    fn load(&self) -> Result<Option<Zeroizing<String>>> {
        if !self.path.try_exists()? {
            return Ok(None);
        }
        let mut identity = scrypt::Identity::new(self.passphrase.clone());
        identity.set_max_work_factor(WORK_FACTOR + 3);
        match age::decrypt(&identity, &std::fs::read(&self.path)?) {
            Ok(plain) => Ok(Some(Zeroizing::new(String::from_utf8(plain).map_err(Error::internal)?))),
            Err(age::DecryptError::DecryptionFailed) => {
                Err(locked("wrong_passphrase", "That passphrase does not open the key file."))
            }
            Err(error) => Err(Error::conflict(
                "keys_missing",
                format!("The key file is damaged ({error}). Recover the ship with its kit."),
            )),
        }
    }

    fn save(&self, entry: &str) -> Result<()> {
        if age::secrecy::ExposeSecret::expose_secret(&self.passphrase).is_empty() {
            return Err(Error::invalid(
                "`passphrase` is empty, which would leave the keys open to anyone with the file.",
            ));
        }
        let mut recipient = scrypt::Recipient::new(self.passphrase.clone());
        recipient.set_work_factor(WORK_FACTOR);
        folder::write_private(&self.path, &age::encrypt(&recipient, entry.as_bytes()).map_err(Error::internal)?)
    }
}

/// Throw-away keys, for practice ships and tests.
#[derive(Default)]
pub struct MemoryStore(Mutex<Option<Zeroizing<String>>>);

impl KeyStore for MemoryStore {
    fn load(&self) -> Result<Option<Zeroizing<String>>> {
        Ok(self.0.lock().clone())
    }

    fn save(&self, entry: &str) -> Result<()> {
        *self.0.lock() = Some(Zeroizing::new(entry.into()));
        Ok(())
    }
}
