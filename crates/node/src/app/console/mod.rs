//! Several ships in one console: the list, and opening each as far as its keys allow.

mod arrivals;
mod evidence;
mod keys;
mod list;
mod logs;
mod programs;
mod remote;
mod removal;
mod routes;
mod signing;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use axum::Extension;
use list::List;
use parking_lot::Mutex;
use quarterdeck_protocol::ShipDid;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    app::{OpenShip, Options, client::Client, practice::Fleet},
    base::{
        Error, Result,
        folder::{self, Encrypting, KeystoreKind, Stage},
    },
    core::identity::{self, KeyStore, Passphrase},
    edges::network::Listen,
};

pub use list::{current_home, default_root, new_home, remember};
pub use routes::openapi;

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
#[schema(as = ShipEntryState)]
enum State {
    /// Its key store is being read, which may be waiting on the keychain's own prompt.
    Opening,
    Open,
    Locked,
    KeysMissing,
    /// It has left for another computer.
    Moved,
    Failed,
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = ShipEntry)]
struct Entry {
    id: String,
    name: String,
    did: ShipDid,
    kind: Kind,
    state: State,
    keystore: Option<KeystoreKind>,
    problem: Option<String>,
    #[schema(value_type = Option<String>)]
    home: Option<PathBuf>,
    /// A remote ship's address.
    url: Option<String>,
    /// Known for a ship that this console runs.
    ship_state: Option<identity::State>,
    /// Present while the database that an earlier version left in the clear is being encrypted.
    encrypting: Option<Encrypting>,
}

#[derive(Clone)]
enum Connection {
    Closed,
    /// This process runs it.
    Here(OpenShip),
    /// Another process on this machine runs it, and we call that.
    Beside(Client),
    /// With the store that holds its token.
    Remote(Client, Arc<dyn KeyStore>),
}

#[derive(Clone)]
struct HeldShip {
    entry: Entry,
    connection: Connection,
}

#[derive(Clone)]
pub struct Console(Arc<Shared>);

struct Shared {
    root: PathBuf,
    /// The folder given with `--home`, where the next ship is commissioned if it holds none.
    home: Option<PathBuf>,
    ships: Mutex<Vec<HeldShip>>,
    current: Mutex<Option<String>>,
    practice: tokio::sync::Mutex<Option<Fleet>>,
    /// By ship id.
    signing: Mutex<HashMap<String, signing::Signing>>,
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
        let list = List::read(&root)?.without_removed();
        let awaits_ship = home.as_ref().is_some_and(|home| !folder::is_commissioned(home));
        let current = list.current.or_else(|| list.ships.first().map(|ship| ship.id.clone())).filter(|_| !awaits_ship);
        let console = Self(Arc::new(Shared {
            root,
            home,
            ships: Mutex::default(),
            current: Mutex::new(current),
            practice: Default::default(),
            signing: Mutex::default(),
        }));
        let opening = list.ships.into_iter().map(|listed| {
            console.put(&listed.id, &listed.home, State::Opening, None, Connection::Closed);
            let console = console.clone();
            tokio::spawn(async move { console.open(&listed.id, &listed.home, None).await.ok() })
        });
        let connecting = list.remotes.into_iter().map(|remote| {
            console.put_remote(&remote, State::Opening, None, Connection::Closed);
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
        let HeldShip { entry, connection } = self.held(id)?;
        let signatory = self.signatory(&entry);
        let client = match connection {
            Connection::Here(ship) => ship.client(),
            Connection::Remote(client, _) => Ok(client),
            // A start or a recovery there replaces the token in its folder.
            Connection::Beside(client) => {
                client.with_token(&std::fs::read_to_string(entry.home.unwrap_or_default().join(folder::TOKEN_FILE))?)
            }
            Connection::Closed => Err(Error::conflict(
                "closed",
                entry.problem.unwrap_or_else(|| format!("{} is not open yet.", entry.name)),
            )),
        };
        Ok(client?.signed_by(signatory))
    }

    /// Stops every ship that this process runs.
    pub async fn stop(&self) {
        self.end_practice().await;
        let ships = std::mem::take(&mut *self.0.ships.lock());
        futures_util::future::join_all(ships.into_iter().map(HeldShip::close)).await;
    }

    fn held(&self, id: &str) -> Result<HeldShip> {
        let held = self.0.ships.lock().iter().find(|held| held.entry.id == id).cloned();
        held.ok_or_else(|| Error::not_found("This console has no such ship."))
    }

    fn put(&self, id: &str, home: &Path, state: State, problem: Option<String>, connection: Connection) -> Entry {
        let (name, did, keystore) = match folder::describe(home) {
            Ok(description) => (description.name, description.did, Some(description.keystore)),
            Err(_) => (home.file_name().unwrap_or_default().to_string_lossy().into(), ShipDid::default(), None),
        };
        let kind = if keystore == Some(KeystoreKind::Memory) { Kind::Practice } else { Kind::Local };
        self.place(HeldShip {
            entry: Entry {
                id: id.into(),
                name,
                did,
                kind,
                state,
                keystore,
                problem,
                home: Some(home.into()),
                url: None,
                ship_state: None,
                encrypting: None,
            },
            connection,
        })
    }

    fn place(&self, held: HeldShip) -> Entry {
        let mut ships = self.0.ships.lock();
        let entry = held.entry.clone();
        match ships.iter_mut().find(|held| held.entry.id == entry.id) {
            Some(place) => *place = held,
            None => ships.push(held),
        }
        entry
    }

    async fn open(&self, id: &str, home: &Path, passphrase: Option<Passphrase>) -> Result<Entry> {
        if let Some(client) = Client::running(home) {
            return Ok(self.put(id, home, State::Open, None, Connection::Beside(client)));
        }
        self.launch(id, home, OpenShip::open(home, passphrase, Options::default()).await, Listen::default()).await
    }

    /// Starts an opened ship's listeners, or notes why it did not open.
    async fn launch(&self, id: &str, home: &Path, opened: Result<OpenShip>, listen: Listen) -> Result<Entry> {
        let serving = async {
            let ship = opened?;
            ship.or_stop(ship.serve(listen)).await.map(|_| ship)
        };
        match serving.await {
            Ok(ship) => {
                let entry = self.put(id, home, State::Open, None, Connection::Here(ship.clone()));
                tokio::spawn(self.clone().close_once_moved(id.into(), ship));
                Ok(entry)
            }
            // Two attempts raced, and the other has it open.
            Err(_) if matches!(self.held(id), Ok(HeldShip { connection: Connection::Here(_), .. })) => {
                Ok(self.held(id)?.entry)
            }
            Err(error) => {
                self.put(id, home, State::after(&error), Some(error.message.clone()), Connection::Closed);
                Err(error)
            }
        }
    }

    async fn close_once_moved(self, id: String, ship: OpenShip) {
        if ship.has_moved_out().await {
            ship.stop().await;
            if self.held(&id).is_ok() {
                self.put(&id, ship.home(), State::Moved, None, Connection::Closed);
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

    /// Lists the ship in a folder and makes it current. Returns its id.
    fn list_as_current(&self, home: &Path) -> Result<String> {
        let id = List::edit(&self.0.root, |list| {
            let id = list.add(home.into());
            list.current.insert(id).clone()
        })?;
        Ok(self.0.current.lock().insert(id).clone())
    }

    /// Lists a new ship, makes it current and starts it. It exists even if it does not start, and its entry says why.
    async fn adopt(&self, ship: OpenShip, listen: Listen) -> Result<Entry> {
        let home = ship.home().to_owned();
        let id = ship.or_stop(async { self.list_as_current(&home) }).await?;
        self.launch(&id, &home, Ok(ship), listen).await.ok();
        Ok(self.held(&id)?.entry)
    }

    async fn end_practice(&self) {
        let mut practice = self.0.practice.lock().await;
        self.0.ships.lock().retain(|held| held.entry.kind != Kind::Practice);
        if let Some(fleet) = practice.take() {
            fleet.stop().await;
        }
    }
}

impl State {
    fn after(error: &Error) -> Self {
        match error.code.as_str() {
            "keys_missing" => Self::KeysMissing,
            "moved" => Self::Moved,
            _ if error.status == axum::http::StatusCode::LOCKED => Self::Locked,
            _ => Self::Failed,
        }
    }
}

impl HeldShip {
    /// Its entry, with what changes while it is listed.
    async fn now(self) -> Entry {
        let mut entry = self.entry;
        match &self.connection {
            Connection::Here(ship) => {
                entry.name = ship.name();
                entry.ship_state = ship.read(|_, db| identity::state(db)).await.ok();
            }
            Connection::Beside(_) => {
                if let Some(described) = entry.home.as_deref().and_then(|home| folder::describe(home).ok()) {
                    entry.name = described.name;
                    entry.state = if described.stage == Stage::MovedOut { State::Moved } else { entry.state };
                }
            }
            Connection::Closed | Connection::Remote(..) => {}
        }
        entry.encrypting = entry.home.as_deref().and_then(folder::encrypting);
        entry
    }

    async fn close(self) {
        if let Connection::Here(ship) = self.connection {
            ship.stop().await;
        }
    }
}
