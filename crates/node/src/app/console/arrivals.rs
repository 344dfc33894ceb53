//! How a ship comes to the console: commissioned, restored, moved in, or from a folder that exists.

use std::path::PathBuf;

use axum::{Extension, Json};
use quarterdeck_protocol::identity::kit::Kit;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Connection, Console, Entry, State};
use crate::{
    app::{self, OpenShip, Options},
    base::{
        Error, Result,
        folder::{self, KeystoreKind},
    },
    core::{
        api::{Body, Reply},
        identity::Keystore,
    },
    edges::network::{Listen, change::Reach},
    ops::{keys::recovery::parse_kit, restore::drill::Drill},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Commissioning {
    name: String,
    /// The recovery kit, which the captain has kept and confirmed.
    words: String,
    keystore: KeystoreKind,
    passphrase: Option<String>,
    reach: Reach,
}

/// Commissions a ship and makes it the current one.
#[utoipa::path(post, path = "/console/ships", request_body = Commissioning, responses((status = OK, body = Entry)))]
pub async fn commission_ship(
    Extension(console): Extension<Console>,
    Body(request): Body<Commissioning>,
) -> Reply<Entry> {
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
pub struct Restoring {
    /// The path of the backup.
    file: String,
    words: String,
    /// If the kit was replaced after the backup, the other of the two.
    other_words: Option<String>,
    keystore: KeystoreKind,
    passphrase: Option<String>,
}

fn parse_kits(words: &str, other_words: Option<&str>) -> Result<Vec<Kit>> {
    let other = other_words.map(|words| parse_kit("other_words", words));
    [parse_kit("words", words)].into_iter().chain(other).collect()
}

/// Restores a backup as a new ship of this console's, paused until a captain resumes it.
#[utoipa::path(post, path = "/console/restore", request_body = Restoring, responses((status = OK, body = Entry)))]
pub async fn restore_ship(Extension(console): Extension<Console>, Body(request): Body<Restoring>) -> Reply<Entry> {
    let kits = parse_kits(&request.words, request.other_words.as_deref())?;
    let store = Keystore::of_kind(request.keystore, request.passphrase.map(Into::into))?;
    let ship = OpenShip::restore(&console.free_home(), request.file.as_ref(), &kits, store, Options::default()).await?;
    console.adopt(ship, Listen::default()).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MovingIn {
    /// The path of the file that moving out wrote.
    file: String,
    words: String,
    keystore: KeystoreKind,
    passphrase: Option<String>,
}

/// Carries on a ship that has moved out of another computer.
#[utoipa::path(post, path = "/console/move-in", request_body = MovingIn, responses((status = OK, body = Entry)))]
pub async fn move_in(Extension(console): Extension<Console>, Body(request): Body<MovingIn>) -> Reply<Entry> {
    let kit = parse_kit("words", &request.words)?;
    let store = Keystore::of_kind(request.keystore, request.passphrase.map(Into::into))?;
    let ship = OpenShip::move_in(&console.free_home(), request.file.as_ref(), &kit, store, Options::default()).await?;
    console.adopt(ship, Listen::default()).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Drilling {
    /// The path of the backup.
    file: String,
    words: String,
    /// Another kit to try.
    other_words: Option<String>,
}

/// Opens a backup with its kit, checks it and says what it holds. Changes nothing.
#[utoipa::path(post, path = "/console/drill", request_body = Drilling, responses((status = OK, body = Drill)))]
pub async fn drill_backup(Body(request): Body<Drilling>) -> Reply<Drill> {
    app::drill(request.file.as_ref(), &parse_kits(&request.words, request.other_words.as_deref())?).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShipFolder {
    #[schema(value_type = String)]
    folder: PathBuf,
}

/// Lists the ship in a folder, makes it the current one, and opens it as far as its keys allow.
#[utoipa::path(post, path = "/console/open", request_body = ShipFolder, responses((status = OK, body = Entry)))]
pub async fn open_folder(Extension(console): Extension<Console>, Body(request): Body<ShipFolder>) -> Reply<Entry> {
    let home = std::path::absolute(&request.folder).map_err(|_| Error::invalid("`folder` is empty."))?;
    if !folder::is_commissioned(&home) {
        return Err(Error::not_found(format!("`folder`: there is no ship in {}.", home.display())));
    }
    let id = console.list_as_current(&home)?;
    if !console.held(&id).is_ok_and(|held| held.entry.state == State::Open) {
        console.put(&id, &home, State::Opening, None, Connection::Closed);
        console.open(&id, &home, None).await.ok();
    }
    Ok(Json(console.held(&id)?.entry))
}
