//! The key history, rotation, recovery, and testing the kit.

use std::time::Duration;

use axum::Json;
use quarterdeck_protocol::{
    ShipDid, Time,
    identity::{History, key_event::Kind},
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    NewKey,
    recovery::{self, Recovered, Recovery},
};
use crate::{
    base::{Result, store::Sql},
    core::{
        api::{Access, Body, Call, Params, Reply, Routes},
        identity::Identity,
        peers::{self, Peer},
    },
    features::ledgers::OfPeer,
};

/// A key older than this earns a reminder.
const OLD_KEY: Duration = Duration::from_secs(180 * 24 * 60 * 60);

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(list_keys))
        .add(Access::CAPTAIN, routes!(rotate_key))
        .add(Access::CAPTAIN.anytime(), routes!(recover_key))
        .add(Access::CAPTAIN.anytime(), routes!(test_kit))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Key)]
pub struct KeyView {
    pub key_id: String,
    /// 1 for the first key.
    pub number: u32,
    pub introduced_by: Kind,
    /// For a peer's key, when we first saw it.
    pub created_at: Time,
    pub ledger_index: u64,
    pub current: bool,
    /// Part of a history that a recovery displaced.
    pub displaced: bool,
    /// The last ledger block that it vouches for, if it was compromised.
    pub compromised_after_index: Option<u64>,
    /// Whether its recovery replaced the kit.
    pub kit_replaced: bool,
}

#[derive(Serialize, ToSchema)]
pub struct PeerKnowledge {
    pub did: ShipDid,
    pub name: String,
    /// Our newest key that it has acknowledged.
    pub seen_key_id: Option<String>,
    pub seen_number: Option<u32>,
    pub up_to_date: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Keys {
    /// Oldest first, then any displaced.
    pub keys: Vec<KeyView>,
    /// Whether the current key is more than 180 days old.
    pub rotation_due: bool,
    /// Empty for a peer's history.
    pub peers: Vec<PeerKnowledge>,
}

fn views(db: &Connection, history: &History) -> Result<Vec<KeyView>> {
    let live = history.keys().len();
    let view = |(at, key): (usize, &quarterdeck_protocol::identity::Key)| {
        let event = &key.event.event;
        let kit_before = at
            .checked_sub(1)
            .filter(|_| at < live)
            .map(|before| &history.keys()[before].event.event.recovery_public_key);
        Ok(KeyView {
            key_id: key.id().into(),
            number: event.seq + 1,
            introduced_by: event.event,
            created_at: db
                .one("SELECT seen_at FROM key_events WHERE did = ? AND digest = ?", (history.did(), &key.digest))?,
            ledger_index: key.event.index,
            current: at + 1 == live,
            displaced: at >= live,
            compromised_after_index: key.compromised_after,
            kit_replaced: kit_before.is_some_and(|kit| *kit != event.recovery_public_key),
        })
    };
    history.keys().iter().chain(history.displaced()).enumerate().map(view).collect()
}

/// The key history, ours or a peer's, and which of our keys each peer has seen.
#[utoipa::path(get, path = "/v1/keys", params(OfPeer), responses((status = OK, body = Keys)))]
async fn list_keys(call: Call, Params(of): Params<OfPeer>) -> Reply<Keys> {
    call.read(move |call, db| {
        let history = of.history(call, db)?;
        let keys = views(db, &history)?;
        let ours = history.did() == call.ship.did();
        let admitted: Vec<Peer> =
            db.all(&format!("{} WHERE peers.status != 'pending' AND ? ORDER BY 2", peers::SELECT), ours)?;
        let peers = admitted.into_iter().map(|peer| {
            let seen = peer.seen_key.filter(|head| history.contains(head)).map(|head| &keys[head.seq as usize]);
            let (seen_key_id, seen_number) = seen.map(|key| (key.key_id.clone(), key.number)).unzip();
            PeerKnowledge {
                did: peer.did,
                name: peer.name,
                seen_key_id,
                seen_number,
                up_to_date: seen.is_some_and(|key| key.current),
            }
        });
        let rotation_due = keys.iter().any(|key| key.current && key.created_at + OLD_KEY < call.ship.now());
        Ok(Keys { peers: peers.collect(), keys, rotation_due })
    })
    .await
}

/// Replaces the signing key. Peers follow by themselves.
#[utoipa::path(post, path = "/v1/keys/rotate", responses((status = OK, body = NewKey)))]
async fn rotate_key(call: Call) -> Reply<NewKey> {
    super::exclusively(&call.ship.clone(), super::rotate(call)).await.map(Json)
}

/// Replaces the signing key on the kit's authority, which displaces any rotation by a thief.
#[utoipa::path(post, path = "/v1/keys/recover", request_body = Recovery, responses((status = OK, body = Recovered)))]
async fn recover_key(call: Call, Body(request): Body<Recovery>) -> Reply<Recovered> {
    super::exclusively(&call.ship, request.run(call.ship.clone(), Some(call.caller.name), None)).await.map(Json)
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KitWords {
    pub words: String,
}
#[derive(Serialize, ToSchema)]
pub struct KitVerdict {
    pub valid: bool,
    pub message: String,
}

impl KitVerdict {
    pub fn of(fault: Option<String>) -> Self {
        let valid = fault.is_none();
        Self { valid, message: fault.unwrap_or_else(|| "This kit recovers the ship and opens its backups.".into()) }
    }
}

/// Says whether these words would recover the ship and open its backups. Changes nothing.
#[utoipa::path(post, path = "/v1/keys/test", request_body = KitWords, responses((status = OK, body = KitVerdict)))]
async fn test_kit(call: Call, Body(request): Body<KitWords>) -> Reply<KitVerdict> {
    call.read(move |call, db| {
        let fault = match request.words.parse() {
            Ok(kit) => recovery::kit_fault(&*Identity::of(&call.ship).history(db)?, &kit).map(Into::into),
            Err(error) => Some(format!("{error}")),
        };
        Ok(KitVerdict::of(fault))
    })
    .await
}
