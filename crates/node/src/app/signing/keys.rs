//! Where a person's private key is, on their own computer.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

use quarterdeck_protocol::{
    Hash, Time,
    identity::keys::SigningKey,
    people::{self, NAMESPACE, PersonKey},
};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use zeroize::Zeroizing;

use crate::{
    base::{
        Error, Result,
        folder::{self, KeystoreKind},
        random,
    },
    core::identity::{KeyStore, Keystore, on_own_thread},
    ops::crew::keys::OwnKeys,
};

const PUBLIC_FILE: &str = "public.json";
/// A keychain entry is small.
const KEYS_KEPT: usize = 8;

pub enum KeyPlace {
    Keychain(Keychain),
    /// A key of OpenSSH's. `ssh-keygen` signs with it, which reaches agents and security keys too.
    SshFile(PathBuf),
}

/// Keys that the console makes, one for each ship and name.
pub struct Keychain {
    /// Holds a folder for each key, with its public half, so that the store is asked only for a key that it has.
    pub folder: PathBuf,
    pub store: Keystore,
}

#[derive(Serialize, Deserialize)]
struct Public {
    /// Oldest first. Replaced ones stay, since a restore can bring them back as the person's.
    keys: Vec<PersonKey>,
    /// When the first was made.
    made_at: Time,
    store: KeystoreKind,
}

pub(super) struct HeldKey {
    pub public: PersonKey,
    pub made_at: Option<Time>,
    private: Private,
}

enum Private {
    Held(Box<SigningKey>),
    SshFile(PathBuf),
}

impl Keychain {
    /// In the console's own folder, where `qdctl` finds them too.
    pub fn in_console(root: &Path, store: Keystore) -> KeyPlace {
        KeyPlace::Keychain(Self { folder: root.join("people"), store })
    }

    fn slot(own: &OwnKeys) -> String {
        format!("person-{}", &Hash::of_json(&(&own.ship, own.name.to_ascii_lowercase())).hex()[..24])
    }

    fn place(&self, own: &OwnKeys) -> PathBuf {
        self.folder.join(Self::slot(own))
    }

    fn open(&self, own: &OwnKeys) -> Arc<dyn KeyStore> {
        self.store.clone().open(&self.place(own), &Self::slot(own))
    }

    fn public(&self, own: &OwnKeys) -> Result<Option<Public>> {
        let file = self.place(own).join(PUBLIC_FILE);
        file.try_exists()?.then(|| Ok(serde_json::from_slice(&std::fs::read(&file)?)?)).transpose()
    }

    fn write_public(&self, own: &OwnKeys, keys: &[SigningKey], made_at: Time) -> Result<()> {
        let public = Public { keys: keys.iter().map(PersonKey::of).collect(), made_at, store: self.store.kind() };
        folder::write_private(&self.place(own).join(PUBLIC_FILE), &serde_json::to_vec(&public)?)
    }

    async fn load(&self, own: &OwnKeys) -> Result<Vec<SigningKey>> {
        let store = self.open(own);
        let entry = on_own_thread(move || store.load()).await.map_err(in_a_persons_terms)?.unwrap_or_default();
        let key = |digits: &str| {
            let mut seed = Zeroizing::new([0; 32]);
            hex::decode_to_slice(digits, &mut *seed).ok().map(|()| SigningKey::from_bytes(&seed))
        };
        Ok(entry.split_whitespace().filter_map(key).collect())
    }

    /// Nothing if the key is in a store of another kind, or the store has lost it.
    async fn find(&self, own: &OwnKeys) -> Result<Option<HeldKey>> {
        let Some(public) = self.public(own)?.filter(|public| public.store == self.store.kind()) else {
            return Ok(None);
        };
        let keys = self.load(own).await?;
        // The console then stops saying that it signs here, and offers a new key.
        if keys.len() != public.keys.len() {
            self.write_public(own, &keys, public.made_at)?;
        }
        Ok(in_use(own, keys, PersonKey::of).map(|key| HeldKey::new(key, public.made_at)))
    }

    /// Stores a new key beside those held, so that a failure from here on loses none.
    pub(super) async fn make(&self, own: &OwnKeys, now: Time) -> Result<HeldKey> {
        folder::make_private_dir(&self.place(own))?;
        let made_at = self.public(own)?.map_or(now, |public| public.made_at);
        let key = random::signing_key();
        let mut keys = self.load(own).await?;
        keys.push(key.clone());
        let surplus = keys.len().saturating_sub(KEYS_KEPT);
        keys.extract_if(.., |old| !own.held.has(&PersonKey::of(old))).take(surplus).for_each(drop);
        let entry = Zeroizing::new(keys.iter().map(|key| hex::encode(key.as_bytes())).collect::<Vec<_>>().join(" "));
        let store = self.open(own);
        on_own_thread(move || store.save(&entry)).await.map_err(in_a_persons_terms)?;
        self.write_public(own, &keys, made_at)?;
        Ok(HeldKey::new(key, made_at))
    }
}

/// The key store's own advice is for a ship.
fn in_a_persons_terms(mut error: Error) -> Error {
    if error.code == "no_keychain" {
        error.message = "No keychain on this machine can keep your key. Make one with ssh-keygen, and give it to `qdctl` as --signing-key.".into();
    }
    error
}

/// Of this computer's keys, the newest that the ship takes as the person's, or else the newest.
fn in_use<K>(own: &OwnKeys, keys: Vec<K>, public: fn(&K) -> PersonKey) -> Option<K> {
    keys.into_iter().max_by_key(|key| own.held.has(&public(key)))
}

/// The public half lies beside the private one, or is the file itself where an agent holds the key.
fn ssh_public_key(file: &Path) -> Result<PersonKey> {
    let is_public = file.extension().is_some_and(|extension| extension == "pub");
    let file = if is_public { file.into() } else { file.with_added_extension("pub") };
    let text = std::fs::read_to_string(&file).map_err(|error| folder::file_error(&file, &error))?;
    text.parse().map_err(|refusal| Error::invalid(format!("{}: {refusal}", file.display())))
}

fn sign_with_ssh_keygen(file: &Path, statement: &str) -> Result<String> {
    let failed =
        |why: String| Error::conflict("not_signed", format!("ssh-keygen did not sign with {}: {why}", file.display()));
    let mut command = Command::new("ssh-keygen");
    command.args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"]).arg(file).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().map_err(|error| failed(error.to_string()))?;
    // If it has ended already, its status says why.
    child.stdin.take().map(|mut input| input.write_all(statement.as_bytes()).ok());
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(failed(output.status.to_string()));
    }
    String::from_utf8(output.stdout).map_err(Error::internal)
}

impl KeyPlace {
    /// Spares a person without keys any further call.
    pub(super) fn may_hold_any(&self) -> bool {
        match self {
            Self::Keychain(keychain) => keychain.folder.exists(),
            Self::SshFile(_) => true,
        }
    }

    /// Needs no store to be unlocked.
    pub(super) fn public_key(&self, own: &OwnKeys) -> Result<Option<PersonKey>> {
        match self {
            Self::Keychain(keychain) => {
                Ok(keychain.public(own)?.and_then(|public| in_use(own, public.keys, PersonKey::clone)))
            }
            Self::SshFile(file) => ssh_public_key(file).map(Some),
        }
    }

    pub(super) async fn find(&self, own: &OwnKeys) -> Result<Option<HeldKey>> {
        match self {
            Self::Keychain(keychain) => keychain.find(own).await,
            Self::SshFile(file) => Ok(Some(HeldKey {
                public: ssh_public_key(file)?,
                made_at: None,
                private: Private::SshFile(file.clone()),
            })),
        }
    }

    pub(super) async fn find_or_make(&self, own: &OwnKeys, now: Time) -> Result<HeldKey> {
        match (self.find(own).await?, self) {
            (Some(key), _) => Ok(key),
            (None, Self::Keychain(keychain)) => keychain.make(own, now).await,
            (None, Self::SshFile(_)) => Err(Error::internal("A key file is never absent without an error.")),
        }
    }
}

impl HeldKey {
    fn new(key: SigningKey, made_at: Time) -> Self {
        Self { public: PersonKey::of(&key), made_at: Some(made_at), private: Private::Held(key.into()) }
    }

    pub(super) async fn sign(&self, statement: &str) -> Result<String> {
        match &self.private {
            Private::Held(key) => Ok(people::sign(statement, key)),
            Private::SshFile(file) => {
                let (file, statement) = (file.clone(), statement.to_owned());
                spawn_blocking(move || sign_with_ssh_keygen(&file, &statement)).await?
            }
        }
    }
}
