//! Who this ship is.

use quarterdeck_protocol::{ShipDid, Time};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{Result, folder::KeystoreKind, store::Sql},
    core::{
        api::{Access, Body, Call, Caller, Reply, Routes},
        identity::{HaltCause, Identity, State, description, ledger},
        settings::Setting,
    },
    features::fleet::naming,
    ops::keys::recovery,
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::EVERYONE, routes!(get_ship))
        .add(Access::CAPTAIN, routes!(rename_ship))
        .add(Access::EVERYONE, routes!(get_did_document))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Ship)]
pub struct ShipView {
    pub did: ShipDid,
    pub name: String,
    pub key_id: String,
    pub state: State,
    pub halt_reason: Option<String>,
    /// Whether it is an old copy of a ship that the kit has restored, recovered or moved elsewhere.
    pub superseded: bool,
    /// Whether it has halted because the kit was replaced after this copy was made. No recovery here mends that.
    pub kit_replaced: bool,
    pub commissioned_at: Time,
    pub keystore: KeystoreKind,
    pub certificate: Value,
    pub caller: Caller,
}

fn view(call: &Call, db: &Connection) -> Result<ShipView> {
    let (did, name, state, halt_reason, commissioned_at) =
        db.one("SELECT did, name, state, halt_reason, commissioned_at FROM ship", ())?;
    let history = Identity::of(&call.ship).history(db)?;
    Ok(ShipView {
        did,
        name,
        key_id: history.current().id().into(),
        state,
        halt_reason,
        superseded: recovery::would_take_over(db, &history)?,
        kit_replaced: HaltCause::load(db)? == HaltCause::KitReplaced,
        commissioned_at,
        keystore: call.ship.description().keystore,
        // An edited ledger must not keep the captain from the screen that shows the edit.
        certificate: ledger::certificate(db, 0).unwrap_or_default(),
        caller: call.caller.clone(),
    })
}

/// The ship, and who the caller is to it.
#[utoipa::path(get, path = "/v1/ship", responses((status = OK, body = ShipView)))]
async fn get_ship(call: Call) -> Reply<ShipView> {
    call.read(view).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShipChange {
    pub name: String,
}

/// Gives the ship a new name. Its DID and certificates stay, and rules that name it follow.
#[utoipa::path(put, path = "/v1/ship", request_body = ShipChange, responses((status = OK, body = ShipView)))]
async fn rename_ship(call: Call, Body(change): Body<ShipChange>) -> Reply<ShipView> {
    let renamed =
        call.write(move |call, tx| naming::rename(call, tx, &change.name).and_then(|()| view(call, tx))).await?;
    description::keep(&call.ship, None).await.map(|()| renamed)
}

/// The ship's DID document.
#[utoipa::path(get, path = "/v1/ship/did.json", responses((status = OK, body = Value)))]
async fn get_did_document(call: Call) -> Reply<Value> {
    call.read(|call, db| Ok(Identity::of(&call.ship).history(db)?.did_document())).await
}
