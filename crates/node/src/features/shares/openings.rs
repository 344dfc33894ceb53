//! A waiting share as its hashes cover it, so that a person's own program can check what it showed them before they sign.

use quarterdeck_protocol::{
    ShareId, ShipDid,
    share::{Disclosure, Entry, Share},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{received, sent};
use crate::core::{
    api::{Access, Call, Id, Reply, Routes},
    log,
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(open_received_share)).add(Access::CREW, routes!(open_held_share))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Openings {
    /// The ship at the other end.
    pub peer: ShipDid,
    /// The share as its sender signed it. A held share is not signed yet.
    pub share: Option<Value>,
    /// A held share's items, as a signed share would list them.
    #[schema(value_type = Vec<Value>)]
    pub entries: Vec<Entry>,
    /// By item: its `salt` and `content`, or null where the ship has only its hash.
    #[schema(value_type = Vec<Value>)]
    pub contents: Vec<Option<Disclosure>>,
}

/// A received share's signed bytes, with each item's salt and content.
#[utoipa::path(get, path = "/v1/federation/inbox/{id}/openings", params(("id" = String, Path)), responses((status = OK, body = Openings)))]
async fn open_received_share(call: Call, Id(id): Id<ShareId>) -> Reply<Openings> {
    call.read(move |_, db| {
        let row = received::get(db, &id)?;
        let document: Value = log::content(db, row.idx)?;
        let contents = row.disclosures(db, Share::deserialize(&document)?.items.len())?;
        Ok(Openings { peer: row.peer, share: Some(document), entries: Vec::new(), contents })
    })
    .await
}

/// What a held share would disclose, with each item's salt and content.
#[utoipa::path(get, path = "/v1/federation/outbox/{id}/openings", params(("id" = String, Path)), responses((status = OK, body = Openings)))]
async fn open_held_share(call: Call, Id(id): Id<ShareId>) -> Reply<Openings> {
    call.read(move |_, db| {
        let row = sent::get(db, &id)?;
        let (entries, contents) = row.unsigned_share(db)?;
        Ok(Openings { peer: row.peer, share: None, entries, contents })
    })
    .await
}
