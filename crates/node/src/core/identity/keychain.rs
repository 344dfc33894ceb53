//! The operating system's keychain.

use std::{collections::HashMap, sync::Arc};

use keyring_core::{CredentialStore, Entry};
use zeroize::Zeroizing;

use super::{KeyStore, keyring::on_own_thread, keystore::locked};
use crate::base::{Error, Result, random};

const SERVICE: &str = "Quarterdeck";

pub struct Keychain {
    slot: String,
}

fn platform_store() -> Result<Arc<CredentialStore>> {
    #[cfg(target_os = "linux")]
    let store = zbus_secret_service_keyring_store::Store::new();
    #[cfg(target_os = "macos")]
    let store = apple_native_keyring_store::keychain::Store::new();
    #[cfg(target_os = "windows")]
    let store = windows_native_keyring_store::Store::new();
    match store {
        Ok(store) => Ok(store),
        Err(error) => {
            tracing::debug!(%error, "no keychain");
            Err(locked(
                "no_keychain",
                "No keychain answers on this machine (on Linux that takes a Secret Service, such as GNOME Keyring or KWallet). \
                 A new ship can keep its keys in a file encrypted with a passphrase instead.",
            ))
        }
    }
}

/// Whether the keychain can keep a ship's keys. It stores an entry and deletes it, so a locked one asks to be unlocked.
pub async fn check_keychain() -> Result<()> {
    on_own_thread(|| {
        let trial = Keychain::new(&format!("trial-{}", random::hex::<8>()));
        trial.save("trial")?;
        trial.entry()?.delete_credential().map_err(refused)
    })
    .await
}

fn refused(error: keyring_core::Error) -> Error {
    #[cfg(target_os = "linux")]
    if let keyring_core::Error::NoStorageAccess(cause) = &error
        && let Some(secret_service::Error::NoResult) = cause.downcast_ref()
    {
        return locked(
            "no_keychain",
            "The keychain has no default collection to store keys in. Make one the default in its own program, such as \
             Passwords and Keys. A new ship can keep its keys in a file encrypted with a passphrase instead.",
        );
    }
    locked("keychain_locked", format!("The keychain is locked or refused access. Unlock it and try again. ({error})"))
}

impl Keychain {
    pub fn new(slot: &str) -> Self {
        Self { slot: slot.into() }
    }

    fn entry(&self) -> Result<Entry> {
        // By default Windows lets a credential roam to the user's other machines.
        let modifiers = cfg!(windows).then(|| HashMap::from([("persistence", "Local")]));
        platform_store()?.build(SERVICE, &self.slot, modifiers.as_ref()).map_err(refused)
    }
}

impl KeyStore for Keychain {
    fn load(&self) -> Result<Option<Zeroizing<String>>> {
        match self.entry()?.get_secret() {
            Ok(bytes) => Ok(Some(Zeroizing::new(String::from_utf8(bytes).map_err(Error::internal)?))),
            Err(keyring_core::Error::NoEntry) => Ok(None),
            Err(error) => Err(refused(error)),
        }
    }

    fn save(&self, entry: &str) -> Result<()> {
        self.entry()?.set_secret(entry.as_bytes()).map_err(refused)
    }
}
