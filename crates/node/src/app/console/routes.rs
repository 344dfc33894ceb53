//! The console's own operations. Only the window reaches them, in process.

use std::sync::LazyLock;

use axum::{Extension, Json, Router};
use serde::{Deserialize, Serialize};
use utoipa::{
    ToSchema,
    openapi::{Info, OpenApi},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Connection, Console, Entry, Kind, List, State};
use crate::{
    app::{OpenShip, Options, practice::Fleet},
    base::{Error, folder::KeystoreKind, random},
    core::{
        api::{self, Body, DONE, Done, Id, Reply},
        identity::{Keystore, check_keychain},
    },
    edges::network::{Listen, routes::Reach},
    ops::keys::recovery::{Recovered, Recovery, parse_kit},
};

static API: LazyLock<(Router, OpenApi)> = LazyLock::new(|| {
    let (router, mut description) = OpenApiRouter::new()
        .routes(routes!(list_ships, commission_ship))
        .routes(routes!(forget_ship))
        .routes(routes!(unlock_ship))
        .routes(routes!(recover_ship))
        .routes(routes!(restore_ship))
        .routes(routes!(choose_ship))
        .routes(routes!(super::evidence::verify_export))
        .routes(routes!(super::evidence::join_exports))
        .routes(routes!(super::remote::connect_remote))
        .routes(routes!(super::logs::read_logs))
        .routes(routes!(get_keychain))
        .routes(routes!(create_kit))
        .routes(routes!(print_kit))
        .routes(routes!(start_practice, end_practice))
        .split_for_parts();
    description.info = Info::new("Quarterdeck console", env!("CARGO_PKG_VERSION"));
    (api::with_fallbacks(router), api::with_error_replies(description))
});

pub fn router() -> Router {
    API.0.clone()
}

pub fn openapi() -> OpenApi {
    API.1.clone()
}

#[derive(Serialize, ToSchema)]
struct Ships {
    current: Option<String>,
    /// The folder given with `--home`.
    home: Option<String>,
    ships: Vec<Entry>,
}

/// The console's ships.
#[utoipa::path(get, path = "/console/ships", responses((status = OK, body = Ships)))]
async fn list_ships(Extension(console): Extension<Console>) -> Json<Ships> {
    let ships: Vec<_> = console.0.ships.lock().iter().map(|held| held.entry.clone()).collect();
    let chosen = console.0.current.lock().clone();
    let current =
        chosen.and_then(|id| ships.iter().find(|ship| ship.id == id).or(ships.first())).map(|ship| ship.id.clone());
    Json(Ships { current, home: console.0.home.as_ref().map(|home| home.display().to_string()), ships })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Commissioning {
    name: String,
    /// The recovery kit, which the captain has kept and confirmed.
    words: String,
    keystore: KeystoreKind,
    passphrase: Option<String>,
    reach: Reach,
}

/// Commissions a ship and makes it the current one.
#[utoipa::path(post, path = "/console/ships", request_body = Commissioning, responses((status = OK, body = Entry)))]
async fn commission_ship(Extension(console): Extension<Console>, Body(request): Body<Commissioning>) -> Reply<Entry> {
    let keystore = Keystore::of_kind(request.keystore, request.passphrase.map(Into::into))?;
    let ship = OpenShip::commission(
        &console.free_home(),
        &request.name,
        &parse_kit("words", &request.words)?,
        keystore,
        Options::default(),
    )
    .await?;
    console.adopt(ship, Listen { peer: Some(request.reach.at_port(0)), ..Listen::default() }).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Unlocking {
    passphrase: Option<String>,
}

/// Tries again to open a ship: with its passphrase, or once its keychain is unlocked.
#[utoipa::path(post, path = "/console/ships/{id}/unlock", params(("id" = String, Path)), request_body = Unlocking, responses((status = OK, body = Entry)))]
async fn unlock_ship(
    Extension(console): Extension<Console>,
    Id(id): Id,
    Body(request): Body<Unlocking>,
) -> Reply<Entry> {
    let held = console.held(&id)?;
    match (&held.connection, &held.entry.home) {
        (Connection::Here(_), _) => Ok(Json(held.entry)),
        (_, None) => console.open_remote(&console.remote(&id)?, request.passphrase.map(Into::into)).await.map(Json),
        (_, Some(home)) => console.open(&id, home, request.passphrase.map(Into::into)).await.map(Json),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ClosedRecovery {
    recovery: Recovery,
    /// Where to keep the new key. The old store is given up.
    keystore: KeystoreKind,
    passphrase: Option<String>,
}

/// Recovers a ship that cannot be opened, because its key or its passphrase is lost.
#[utoipa::path(post, path = "/console/ships/{id}/recover", params(("id" = String, Path)), request_body = ClosedRecovery, responses((status = OK, body = Recovered)))]
async fn recover_ship(
    Extension(console): Extension<Console>,
    Id(id): Id,
    Body(request): Body<ClosedRecovery>,
) -> Reply<Recovered> {
    let home = console
        .held(&id)?
        .entry
        .home
        .ok_or_else(|| Error::invalid("A remote ship is recovered on its own machine."))?;
    let store = Keystore::of_kind(request.keystore, request.passphrase.map(Into::into))?;
    let (ship, recovered) = OpenShip::recover(&home, None, Some(store), request.recovery, Options::default()).await?;
    console.launch(&id, &home, Ok(ship), Listen::default()).await.map(|_| Json(recovered))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Restoring {
    /// The path of the backup.
    file: String,
    words: String,
    keystore: KeystoreKind,
    passphrase: Option<String>,
}

/// Restores a backup as a new ship of this console's, paused until a captain resumes it.
#[utoipa::path(post, path = "/console/restore", request_body = Restoring, responses((status = OK, body = Entry)))]
async fn restore_ship(Extension(console): Extension<Console>, Body(request): Body<Restoring>) -> Reply<Entry> {
    let kit = parse_kit("words", &request.words)?;
    let store = Keystore::of_kind(request.keystore, request.passphrase.map(Into::into))?;
    let ship = OpenShip::restore(&console.free_home(), request.file.as_ref(), &kit, store, Options::default()).await?;
    console.adopt(ship, Listen::default()).await.map(Json)
}

/// Stops a ship and takes it off the list. Its folder and keys stay where they are.
#[utoipa::path(delete, path = "/console/ships/{id}", params(("id" = String, Path)), responses((status = OK, body = Done)))]
async fn forget_ship(Extension(console): Extension<Console>, Id(id): Id) -> Reply<Done> {
    let held = console.held(&id)?;
    List::edit(&console.0.root, |list| {
        list.ships.retain(|listed| listed.id != id);
        list.remotes.retain(|remote| remote.id != id);
    })?;
    console.0.ships.lock().retain(|held| held.entry.id != id);
    held.close().await;
    Ok(Json(DONE))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Choice {
    id: String,
}

/// Switches to a ship. A real one also becomes `qdctl`'s default.
#[utoipa::path(put, path = "/console/current", request_body = Choice, responses((status = OK, body = Entry)))]
async fn choose_ship(Extension(console): Extension<Console>, Body(Choice { id }): Body<Choice>) -> Reply<Entry> {
    let entry = console.held(&id)?.entry;
    if entry.kind != Kind::Practice {
        List::edit(&console.0.root, |list| list.current = Some(id.clone()))?;
    }
    *console.0.current.lock() = Some(id);
    Ok(Json(entry))
}

#[derive(Serialize, ToSchema)]
struct KeychainStatus {
    available: bool,
    explanation: Option<String>,
}

/// Whether this machine has a keychain.
#[utoipa::path(get, path = "/console/keychain", responses((status = OK, body = KeychainStatus)))]
async fn get_keychain() -> Json<KeychainStatus> {
    let explanation = check_keychain().await.err().map(|error| error.message);
    Json(KeychainStatus { available: explanation.is_none(), explanation })
}

#[derive(Serialize, ToSchema)]
struct NewKit {
    words: Vec<&'static str>,
}

/// Makes the words of a recovery kit, and stores them nowhere.
#[utoipa::path(post, path = "/console/kits", responses((status = OK, body = NewKit)))]
async fn create_kit() -> Json<NewKit> {
    Json(NewKit { words: random::new_kit().words() })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct KitToPrint {
    words: String,
    name: String,
    did: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct KitText {
    text: String,
}

/// A kit as a file to save or print.
#[utoipa::path(post, path = "/console/kits/text", request_body = KitToPrint, responses((status = OK, body = KitText)))]
async fn print_kit(Body(request): Body<KitToPrint>) -> Reply<KitText> {
    Ok(Json(KitText { text: parse_kit("words", &request.words)?.to_text(&request.name, request.did.as_deref()) }))
}

/// Starts the practice fleet, unless it runs already, and switches to its first ship.
#[utoipa::path(post, path = "/console/practice", responses((status = OK, body = Entry)))]
async fn start_practice(Extension(console): Extension<Console>) -> Reply<Entry> {
    let mut practice = console.0.practice.lock().await;
    let fleet = match practice.take() {
        Some(fleet) => fleet,
        None => Fleet::start(|_| {}).await?,
    };
    let id = |ship: &OpenShip| format!("practice-{}", ship.name().to_lowercase());
    for ship in &fleet.ships {
        console.put(&id(ship), ship.home(), State::Open, None, Connection::Here(ship.clone()));
    }
    let first = id(&practice.insert(fleet).ships[0]);
    *console.0.current.lock() = Some(first.clone());
    Ok(Json(console.held(&first)?.entry))
}

/// Stops the practice fleet and deletes all of it.
#[utoipa::path(delete, path = "/console/practice", responses((status = OK, body = Done)))]
async fn end_practice(Extension(console): Extension<Console>) -> Json<Done> {
    console.end_practice().await;
    Json(DONE)
}
