//! What was signed or accepted under a key after a chosen point, on either side.

use quarterdeck_protocol::{ShipDid, Time};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    base::{
        Error, Result,
        store::{Filter, Sql},
    },
    core::{
        api::{Access, Body, Call, DONE, Done, Page, Params, Reply, Routes},
        identity::{Identity, compromises},
        peers,
    },
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(list_compromises))
        .add(Access::CREW, routes!(list_exposure))
        .add(Access::DECIDERS.anytime(), routes!(mark_compromise_seen))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Compromise)]
pub struct Declared {
    pub key_id: String,
    pub ship: ShipDid,
    /// Absent for a key of our own.
    pub peer_name: Option<String>,
    /// The last ledger block, log size and time at which the key was sound.
    pub after_index: u64,
    pub after_size: u64,
    pub after_time: Time,
    pub declared_at: Time,
}

#[derive(Serialize, ToSchema)]
pub struct Compromises {
    pub compromises: Vec<Declared>,
    pub next: Option<String>,
}

const DECLARED: &str = "SELECT compromises.*, name AS peer_name FROM compromises LEFT JOIN peers ON did = ship";

/// For each peer whose compromise nobody here has taken note of, the key with the earliest point.
pub fn unseen(db: &Connection) -> Result<Vec<Declared>> {
    let mut unseen: Vec<Declared> =
        db.all(&format!("{DECLARED} WHERE NOT seen AND name IS NOT NULL ORDER BY ship, after_size"), ())?;
    unseen.dedup_by_key(|declared| declared.ship.clone());
    Ok(unseen)
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SeenCompromise {
    pub key_id: String,
}

/// Takes a peer's compromise off the overview, with all the keys that it concerns.
#[utoipa::path(post, path = "/v1/keys/compromises/seen", request_body = SeenCompromise, responses((status = OK, body = Done)))]
async fn mark_compromise_seen(call: Call, Body(seen): Body<SeenCompromise>) -> Reply<Done> {
    call.write(move |call, tx| {
        let ship: Option<ShipDid> = tx.maybe("SELECT ship FROM compromises WHERE key_id = ?", &seen.key_id)?;
        let ship = ship.ok_or_else(|| Error::not_found("`key_id` is no key that was declared compromised."))?;
        if compromises::mark_seen(tx, &ship)? > 0 {
            let deed = format!("took note of {}'s compromise", peers::name_of(&call.ship, tx, &ship)?);
            call.act("keys.compromise_seen", deed).record(tx)?;
        }
        Ok(DONE)
    })
    .await
}

/// Keys, ours or a peer's, that a recovery declared compromised, newest first.
#[utoipa::path(get, path = "/v1/keys/compromises", params(Page), responses((status = OK, body = Compromises)))]
async fn list_compromises(call: Call, page: Page) -> Reply<Compromises> {
    call.read(move |_, db| {
        let (compromises, next) =
            page.slice(db.all(&format!("{DECLARED} ORDER BY declared_at DESC, after_size DESC"), ())?)?;
        Ok(Compromises { compromises, next })
    })
    .await
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExposureQuery {
    /// One of our keys or a peer's.
    pub key_id: String,
    /// Default: the point of compromise, or else the key's whole life.
    pub after: Option<Time>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Exposed {
    /// Its place in our log.
    pub index: u64,
    pub time: Time,
    /// `share_sent`, `receipt`, `departure`, `run` or `ledger` for our key; `share_received` for a peer's.
    pub kind: String,
    /// The id of the share, the receipt or the run's message, or the block's index.
    pub id: String,
    /// A share's status, a receipt's decision, a run's object or a block's kind.
    pub status: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Exposure {
    pub entries: Vec<Exposed>,
    pub next: Option<String>,
}

const OURS: &str = "SELECT log.idx AS \"index\", log.time, kind, coalesce(sent.share_id, receipt_id, content ->> 'message_id', content ->> 'index' || '') AS id,
    coalesce(sent.status, decision, content ->> 'object', (SELECT block ->> 'kind' FROM ledger WHERE kind = 'ledger' AND ledger.idx = content ->> 'index')) AS status
    FROM log LEFT JOIN sent ON sent.signed = log.idx LEFT JOIN receipts ON receipts.idx = log.idx";
const THEIRS: &str =
    "SELECT idx AS \"index\", received_at AS time, 'share_received' AS kind, share_id AS id, status FROM inbox";

/// The received shares that a peer's key signed after the point. A compromised key's also
/// include those under keys that its thief rotated to.
pub fn shares_under(db: &Connection, key_id: &str, after: Option<Time>) -> Result<Filter> {
    let peer = key_id.split('#').next().unwrap_or_default();
    let is_compromised = db.exists("SELECT 1 FROM compromises WHERE key_id = ?", key_id)?;
    let filter = Filter::default().and("peer = ?", Some(peer)).and("received_at > ?", after);
    Ok(match (is_compromised, after) {
        (true, None) => filter.when(true, "suspect"),
        (true, Some(_)) => filter.and("suspect OR key_id = ?", Some(key_id)),
        (false, _) => filter.and("key_id = ?", Some(key_id)),
    })
}

/// What a key signed after a point, oldest first: our shares, receipts, runs and blocks, or a peer's shares to us.
#[utoipa::path(get, path = "/v1/keys/exposure", params(ExposureQuery, Page), responses((status = OK, body = Exposure)))]
async fn list_exposure(call: Call, Params(query): Params<ExposureQuery>, page: Page) -> Reply<Exposure> {
    call.read(move |call, db| {
        let did = &ShipDid::from(query.key_id.split('#').next().unwrap_or_default());
        let history = Identity::of(&call.ship).histories.get(db, did)?;
        let key = history.as_ref().and_then(|history| history.key(&query.key_id).ok());
        let key = key.ok_or_else(|| Error::not_found("`key_id` is no key of this ship's or of a peer's."))?;
        let (filter, select) = if did == call.ship.did() {
            let place = |block: Option<u64>| db.maybe::<u64>("SELECT log_idx FROM ledger WHERE idx = ?", block);
            // One recovery may declare several keys, and each then shows the whole compromise.
            let declared: Vec<(String, u64)> = db.all(
                "SELECT key_id, after_size - 1 FROM compromises WHERE ?2 IS NULL
                 AND (ship, declared_at) = (SELECT ship, declared_at FROM compromises WHERE key_id = ?1) ORDER BY after_size",
                (&query.key_id, query.after),
            )?;
            let last = declared.last().and_then(|(key_id, _)| history.as_ref()?.key(key_id).ok()).unwrap_or(key);
            let filter = Filter::default()
                .when(true, "kind IN ('share_sent', 'receipt', 'departure', 'run', 'ledger')")
                .and("log.idx > ?", declared.first().map(|(_, point)| *point).or(place(Some(key.event.index))?))
                .and("log.idx < ?", place(last.retired_at)?)
                .and("log.time > ?", query.after);
            (filter, OURS)
        } else {
            (shares_under(db, &query.key_id, query.after)?, THEIRS)
        };
        let (entries, next) =
            page.fetch(db, &filter.and("\"index\" > ?", page.position()?), select, "1", |entry: &Exposed| entry.index)?;
        Ok(Exposure { entries, next })
    })
    .await
}
