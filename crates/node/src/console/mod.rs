//! Several ships in one console: the list, and opening each as far as its keys allow.

mod evidence;
mod list;
mod logs;
mod remote;
mod routes;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use axum::Extension;
use list::List;
pub use list::{current_home, default_root, new_home, remember};
use parking_lot::Mutex;
pub use routes::openapi;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Error, KeystoreKind, Listen, Options, Passphrase, Result, Ship, client::Client, folder, practice::Fleet};

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ShipKind)]
enum Kind {
    Local,
    Practice,
    Remote,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = BerthState)]
enum State {
    /// Its key store is being read, which may be waiting on the keychain's own prompt.
    Opening,
    Open,
    Locked,
    KeysMissing,
    Failed,
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = ShipEntry)]
struct Entry {
    id: String,
    name: String,
    did: String,
    kind: Kind,
    state: State,
    keystore: Option<KeystoreKind>,
    problem: Option<String>,
    #[schema(value_type = Option<String>)]
    home: Option<PathBuf>,
}

#[derive(Clone)]
enum Mooring {
    Closed,
    /// This process runs it.
    Here(Ship),
    /// Another process runs it, and we call that.
    Elsewhere(Client),
}

#[derive(Clone)]
struct Berth {
    entry: Entry,
    mooring: Mooring,
}

#[derive(Clone)]
pub struct Console(Arc<Shared>);

struct Shared {
    root: PathBuf,
    /// The folder given with `--home`, where the next ship is commissioned if it holds none.
    home: Option<PathBuf>,
    berths: Mutex<Vec<Berth>>,
    current: Mutex<Option<String>>,
    practice: tokio::sync::Mutex<Option<Fleet>>,
}

/// How long starting waits for ships to open, before it leaves a slow keychain to finish behind it.
const OPENING_WAIT: std::time::Duration = std::time::Duration::from_secs(1);

impl Console {
    pub async fn start(root: Option<PathBuf>, home: Option<PathBuf>) -> Result<Self> {
        let root = root.map_or_else(default_root, Ok)?;
        let home = home.map(std::path::absolute).transpose()?;
        if let Some(home) = home.as_ref().filter(|home| folder::is_commissioned(home)) {
            List::edit(&root, |list| list.current = Some(list.add(home.clone())))?;
        }
        let list = List::read(&root)?;
        let awaits_ship = home.as_ref().is_some_and(|home| !folder::is_commissioned(home));
        let current = list.current.or_else(|| list.ships.first().map(|ship| ship.id.clone())).filter(|_| !awaits_ship);
        let console = Self(Arc::new(Shared {
            root,
            home,
            berths: Mutex::default(),
            current: Mutex::new(current),
            practice: Default::default(),
        }));
        let opening = list.ships.into_iter().map(|listed| {
            console.put(&listed.id, &listed.home, State::Opening, None, Mooring::Closed);
            let console = console.clone();
            tokio::spawn(async move { console.open(&listed.id, &listed.home, None).await.ok() })
        });
        let connecting = list.remotes.into_iter().map(|remote| {
            console.put_remote(&remote, State::Opening, None, Mooring::Closed);
            let console = console.clone();
            tokio::spawn(async move { console.open_remote(&remote, None).await.ok() })
        });
        tokio::time::timeout(
            OPENING_WAIT,
            futures_util::future::join_all(opening.chain(connecting).collect::<Vec<_>>()),
        )
        .await
        .ok();
        Ok(console)
    }

    /// Calls one ship, or with no id the console's own routes.
    pub fn client(&self, ship: Option<&str>) -> Result<Client> {
        let Some(id) = ship else {
            return Ok(Client::in_process(routes::router().layer(Extension(self.clone()))));
        };
        let Berth { entry, mooring } = self.berth(id)?;
        match mooring {
            Mooring::Here(ship) => ship.client(),
            Mooring::Elsewhere(client) if entry.kind == Kind::Remote => Ok(client),
            // A recovery there replaces the token in its folder.
            Mooring::Elsewhere(client) => {
                client.with_token(&std::fs::read_to_string(entry.home.unwrap_or_default().join(folder::TOKEN_FILE))?)
            }
            Mooring::Closed => Err(Error::conflict(
                "closed",
                entry.problem.unwrap_or_else(|| format!("{} is not open yet.", entry.name)),
            )),
        }
    }

    /// Stops every ship that this process runs.
    pub async fn stop(&self) {
        self.end_practice().await;
        let berths = std::mem::take(&mut *self.0.berths.lock());
        futures_util::future::join_all(berths.into_iter().map(Berth::close)).await;
    }

    fn berth(&self, id: &str) -> Result<Berth> {
        let berth = self.0.berths.lock().iter().find(|berth| berth.entry.id == id).cloned();
        berth.ok_or_else(|| Error::not_found("This console has no such ship."))
    }

    fn put(&self, id: &str, home: &Path, state: State, problem: Option<String>, mooring: Mooring) -> Entry {
        let (name, did, keystore) = match folder::describe(home) {
            Ok(description) => (description.name, description.did, Some(description.keystore)),
            Err(_) => (home.file_name().unwrap_or_default().to_string_lossy().into(), String::new(), None),
        };
        let kind = if keystore == Some(KeystoreKind::Memory) { Kind::Practice } else { Kind::Local };
        self.place(Berth {
            entry: Entry { id: id.into(), name, did, kind, state, keystore, problem, home: Some(home.into()) },
            mooring,
        })
    }

    fn place(&self, berth: Berth) -> Entry {
        let (mut berths, entry) = (self.0.berths.lock(), berth.entry.clone());
        match berths.iter_mut().find(|held| held.entry.id == entry.id) {
            Some(held) => *held = berth,
            None => berths.push(berth),
        }
        entry
    }

    async fn open(&self, id: &str, home: &Path, passphrase: Option<Passphrase>) -> Result<Entry> {
        if let Some(client) = Client::running(home).await {
            return Ok(self.put(id, home, State::Open, None, Mooring::Elsewhere(client)));
        }
        self.launch(id, home, Ship::open(home, passphrase, Options::default()).await, Listen::default()).await
    }

    /// Starts an opened ship's listeners, or notes why it did not open.
    async fn launch(&self, id: &str, home: &Path, opened: Result<Ship>, listen: Listen) -> Result<Entry> {
        let serving = async {
            let ship = opened?;
            ship.or_stop(async { ship.serve(listen).await.map(drop) }).await
        };
        match serving.await {
            Ok(ship) => Ok(self.put(id, home, State::Open, None, Mooring::Here(ship))),
            // Two attempts raced, and the other has it open.
            Err(_) if matches!(self.berth(id), Ok(Berth { mooring: Mooring::Here(_), .. })) => {
                Ok(self.berth(id)?.entry)
            }
            Err(error) => {
                self.put(id, home, State::after(&error), Some(error.message.clone()), Mooring::Closed);
                Err(error)
            }
        }
    }

    /// Where the next ship goes.
    fn free_home(&self) -> PathBuf {
        self.0
            .home
            .clone()
            .filter(|home| !folder::is_commissioned(home))
            .unwrap_or_else(|| list::fresh_home(&self.0.root))
    }

    /// Lists a new ship, makes it current and starts it.
    async fn adopt(&self, ship: Ship, listen: Listen) -> Result<Entry> {
        let home = ship.home().to_owned();
        let id = List::edit(&self.0.root, |list| {
            let id = list.add(home.clone());
            list.current.insert(id).clone()
        })?;
        *self.0.current.lock() = Some(id.clone());
        self.launch(&id, &home, Ok(ship), listen).await
    }

    async fn end_practice(&self) {
        let mut practice = self.0.practice.lock().await;
        self.0.berths.lock().retain(|berth| berth.entry.kind != Kind::Practice);
        if let Some(fleet) = practice.take() {
            fleet.stop().await;
        }
    }
}

impl State {
    fn after(error: &Error) -> Self {
        match error.code.as_str() {
            "keys_missing" => Self::KeysMissing,
            _ if error.status == axum::http::StatusCode::LOCKED => Self::Locked,
            _ => Self::Failed,
        }
    }
}

impl Berth {
    async fn close(self) {
        if let Mooring::Here(ship) = self.mooring {
            ship.stop().await;
        }
    }
}
