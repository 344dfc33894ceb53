//! The key with which the person at this console signs their decisions on each ship.

use std::sync::Arc;

use axum::{Extension, Json};
use quarterdeck_protocol::ShipDid;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Console, Entry, Kind};
use crate::{
    app::signing::{KeyPlace, Keychain, Signatory, SigningState},
    base::Result,
    core::{
        api::{Body, Id, Reply, Role},
        identity::{Keystore, MemoryStore},
    },
};

#[derive(Default)]
pub(super) struct Signing {
    /// Default: the keychain.
    store: Option<Keystore>,
    signatory: Option<(ShipDid, Arc<Signatory>)>,
}

impl Console {
    /// A remote ship's key is where its token is. A practice ship's ends with it.
    pub(super) fn signatory(&self, entry: &Entry) -> Arc<Signatory> {
        let mut held = self.0.signing.lock();
        let Signing { store, signatory } = held.entry(entry.id.clone()).or_default();
        let place = || match (entry.kind, &entry.home) {
            (Kind::Practice, Some(home)) => {
                let store = Keystore::Custom(Arc::new(MemoryStore::default()));
                KeyPlace::Keychain(Keychain { folder: home.join("people"), store })
            }
            _ => Keychain::in_console(&self.0.root, store.clone().unwrap_or(Keystore::Keychain)),
        };
        // An entry has no DID while its folder cannot be read.
        signatory.take_if(|(did, _)| *did != entry.did);
        let fresh = || (entry.did.clone(), Arc::new(Signatory::new(place()).only_for(entry.did.clone())));
        signatory.get_or_insert_with(fresh).1.clone()
    }

    pub(super) fn keep_key_in(&self, id: &str, store: Keystore) {
        self.0.signing.lock().insert(id.into(), Signing { store: Some(store), signatory: None });
    }

    /// A reviewer who has just come aboard gets a key. A captain is asked first, since a key adds a step to their own shares.
    pub(super) async fn make_key_on_boarding(&self, id: &str, role: Role) -> Result<()> {
        if role != Role::Reviewer {
            return Ok(());
        }
        self.signatory(&self.held(id)?.entry).make_key(&self.client(Some(id))?).await.map(drop)
    }
}

/// Your keys on a ship, and the one on this computer.
#[utoipa::path(get, path = "/console/ships/{id}/own-key", params(("id" = String, Path)), responses((status = OK, body = SigningState)))]
pub async fn get_own_key(Extension(console): Extension<Console>, Id(id): Id) -> Reply<SigningState> {
    console.signatory(&console.held(&id)?.entry).state(&console.client(Some(&id))?).await.map(Json)
}

/// Makes your key on this computer. If you have no other, every decision in your name needs it from now on.
#[utoipa::path(post, path = "/console/ships/{id}/own-key", params(("id" = String, Path)), responses((status = OK, body = SigningState)))]
pub async fn make_own_key(Extension(console): Extension<Console>, Id(id): Id) -> Reply<SigningState> {
    console.signatory(&console.held(&id)?.entry).make_key(&console.client(Some(&id))?).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnKeysChange {
    /// The public key of another computer of yours.
    add: Option<String>,
    /// A fingerprint.
    drop: Option<String>,
}

/// Adds or drops a key of yours, under the signature of the one on this computer.
#[utoipa::path(put, path = "/console/ships/{id}/own-key", params(("id" = String, Path)), request_body = OwnKeysChange, responses((status = OK, body = SigningState)))]
pub async fn change_own_keys(
    Extension(console): Extension<Console>,
    Id(id): Id,
    Body(change): Body<OwnKeysChange>,
) -> Reply<SigningState> {
    let (signatory, ship) = (console.signatory(&console.held(&id)?.entry), console.client(Some(&id))?);
    signatory.change_keys(&ship, change.add.as_deref(), change.drop.as_deref()).await.map(Json)
}

/// Puts a new key in place of this computer's, which signs it.
#[utoipa::path(post, path = "/console/ships/{id}/own-key/replace", params(("id" = String, Path)), responses((status = OK, body = SigningState)))]
pub async fn replace_own_key(Extension(console): Extension<Console>, Id(id): Id) -> Reply<SigningState> {
    console.signatory(&console.held(&id)?.entry).replace_key(&console.client(Some(&id))?).await.map(Json)
}
