//! Who this ship is.

use quarterdeck_protocol::{ShipDid, Time};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{folder::KeystoreKind, store::Sql},
    core::{
        api::{Access, Call, Caller, Reply, Routes},
        identity::{Identity, State, ledger},
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::EVERYONE, routes!(get_ship)).add(Access::EVERYONE, routes!(get_did_document))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Ship)]
pub struct ShipView {
    pub did: ShipDid,
    pub name: String,
    pub key_id: String,
    pub state: State,
    pub halt_reason: Option<String>,
    pub commissioned_at: Time,
    pub keystore: KeystoreKind,
    pub certificate: Value,
    pub caller: Caller,
}

/// The ship, and who the caller is to it.
#[utoipa::path(get, path = "/v1/ship", responses((status = OK, body = ShipView)))]
async fn get_ship(call: Call) -> Reply<ShipView> {
    call.read(|call, db| {
        let (did, name, state, halt_reason, commissioned_at, keystore) =
            db.one("SELECT did, name, state, halt_reason, commissioned_at, keystore FROM ship", ())?;
        let key_id = Identity::of(&call.ship).history(db)?.current().id().into();
        // An edited ledger must not keep the captain from the screen that shows the edit.
        let certificate = ledger::certificate(db, 0).unwrap_or_default();
        Ok(ShipView {
            did,
            name,
            key_id,
            state,
            halt_reason,
            commissioned_at,
            keystore,
            certificate,
            caller: call.caller.clone(),
        })
    })
    .await
}

/// The ship's DID document.
#[utoipa::path(get, path = "/v1/ship/did.json", responses((status = OK, body = Value)))]
async fn get_did_document(call: Call) -> Reply<Value> {
    call.read(|call, db| Ok(Identity::of(&call.ship).history(db)?.did_document())).await
}
