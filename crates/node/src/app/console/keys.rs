//! Kits, the keychain, and recovering a ship from the console.

use std::path::PathBuf;

use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Console, Kind};
use crate::{
    app::{OpenShip, Options, test_kit},
    base::{Error, Result, folder::KeystoreKind, random},
    core::{
        api::{Body, Id, Reply},
        identity::{Keystore, check_keychain},
    },
    edges::network::Listen,
    ops::keys::{
        recovery::{Recovered, Recovery, parse_kit},
        routes::{KitVerdict, KitWords},
    },
};

#[derive(Serialize, ToSchema)]
pub struct KeychainStatus {
    available: bool,
    explanation: Option<String>,
}

/// Whether this machine's keychain can keep a ship's keys. It is tried, so a locked one asks to be unlocked.
#[utoipa::path(get, path = "/console/keychain", responses((status = OK, body = KeychainStatus)))]
pub async fn get_keychain() -> Json<KeychainStatus> {
    let explanation = check_keychain().await.err().map(|error| error.message);
    Json(KeychainStatus { available: explanation.is_none(), explanation })
}

#[derive(Serialize, ToSchema)]
pub struct NewKit {
    words: Vec<&'static str>,
}

/// Makes the words of a recovery kit, and stores them nowhere.
#[utoipa::path(post, path = "/console/kits", responses((status = OK, body = NewKit)))]
pub async fn create_kit() -> Json<NewKit> {
    Json(NewKit { words: random::new_kit().words() })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KitToPrint {
    words: String,
    name: String,
    did: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct KitText {
    text: String,
}

/// A kit as a file to save or print.
#[utoipa::path(post, path = "/console/kits/text", request_body = KitToPrint, responses((status = OK, body = KitText)))]
pub async fn print_kit(Body(request): Body<KitToPrint>) -> Reply<KitText> {
    Ok(Json(KitText { text: parse_kit("words", &request.words)?.to_text(&request.name, request.did.as_deref()) }))
}

/// An older ship refuses a member that it does not know, even an empty one.
fn without_nulls(request: &Recovery) -> Value {
    let mut body = json!(request);
    body.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    body
}

fn home_of(console: &Console, id: &str) -> Result<PathBuf> {
    console.held(id)?.entry.home.ok_or_else(|| Error::invalid("A remote ship is recovered on its own machine."))
}

/// Says whether these words would recover a ship that is not open. Changes nothing.
#[utoipa::path(post, path = "/console/ships/{id}/kit", params(("id" = String, Path)), request_body = KitWords, responses((status = OK, body = KitVerdict)))]
pub async fn test_closed_kit(
    Extension(console): Extension<Console>,
    Id(id): Id,
    Body(request): Body<KitWords>,
) -> Reply<KitVerdict> {
    test_kit(&home_of(&console, &id)?, &request.words).map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClosedRecovery {
    recovery: Recovery,
    /// Where to keep the new key. The old store is given up.
    keystore: KeystoreKind,
    passphrase: Option<String>,
}

/// Recovers a ship that cannot be opened, because its key or its passphrase is lost.
#[utoipa::path(post, path = "/console/ships/{id}/recover", params(("id" = String, Path)), request_body = ClosedRecovery, responses((status = OK, body = Recovered)))]
pub async fn recover_ship(
    Extension(console): Extension<Console>,
    Id(id): Id,
    Body(request): Body<ClosedRecovery>,
) -> Reply<Recovered> {
    let home = home_of(&console, &id)?;
    let store = Keystore::of_kind(request.keystore, request.passphrase.map(Into::into))?;
    let (ship, recovered) = OpenShip::recover(&home, None, Some(store), request.recovery, Options::default()).await?;
    // The recovery stands even if the ship does not start, and its entry then says why.
    console.launch(&id, &home, Ok(ship), Listen::default()).await.ok();
    Ok(Json(recovered))
}

/// Recovers an open ship, and stays connected to it. The reply holds a token only if this console could not keep it.
#[utoipa::path(post, path = "/console/ships/{id}/keys/recover", params(("id" = String, Path)), request_body = Recovery, responses((status = OK, body = Recovered)))]
pub async fn recover_open_ship(
    Extension(console): Extension<Console>,
    Id(id): Id,
    Body(request): Body<Recovery>,
) -> Reply<Recovered> {
    let reply = console.client(Some(&id))?.json("POST", "/v1/keys/recover", Some(&without_nulls(&request))).await?;
    let recovered: Recovered = serde_json::from_value(reply)?;
    if recovered.token.is_some() && console.held(&id)?.entry.kind == Kind::Remote {
        let remote = console.remote(&id)?;
        let url = recovered.pin.as_ref().map_or(remote.url.clone(), |pin| format!("{}#{pin}", remote.address()));
        if let Err(error) = console.reconnect(&id, url, recovered.token.clone()).await {
            tracing::warn!(%error, "the new token could not be kept");
            return Ok(Json(recovered));
        }
        console.clone().follow_name(id).await;
    }
    Ok(Json(Recovered { token: None, ..recovered }))
}
