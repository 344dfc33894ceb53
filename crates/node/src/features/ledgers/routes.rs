//! Browsing, fetching and verifying ledgers.

use quarterdeck_protocol::{
    Hash, ShipDid, Time,
    identity::ledger::{Block, Kind},
    json,
    log::Checkpoint,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Ledger, Row, fetch, title, verify::Verdict};
use crate::{
    base::{Error, Result, store::Sql},
    core::{
        api::{Access, Body, Call, Id, Page, Params, Reply, Routes},
        peers,
        post::link::Links,
    },
    features::ledgers::OfPeer,
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(list_blocks))
        .add(Access::CREW, routes!(get_ledger_status))
        .add(Access::CREW, routes!(export_certificate))
        .add(Access::CREW, routes!(get_peer_did_document))
        .add(Access::CREW.anytime(), routes!(verify_ledger))
        .add(Access::CREW, routes!(fetch_ledger))
}

/// Only `index` and `title` are certain of a block that was edited into something unreadable.
#[derive(Default, Serialize, ToSchema)]
#[schema(as = Block)]
pub struct BlockView {
    pub index: i64,
    /// A few words, such as `scout was born`.
    pub title: String,
    pub kind: Option<Kind>,
    pub time: Option<Time>,
    pub subject: Option<String>,
    pub hash: Option<Hash>,
    pub previous_hash: Option<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_event: Option<Value>,
    /// Whether a compromise voided its certificate.
    pub void: bool,
}

fn view(ledger: &Ledger, row: &Row) -> BlockView {
    let Ok(block) = row.parse() else {
        return BlockView { index: row.idx, title: title::UNREADABLE.into(), ..BlockView::default() };
    };
    let void = block.is_void(&ledger.history);
    let Block { kind, time, subject, previous_hash, credential, key_event, hash, .. } = block;
    let kind = Some(kind);
    let time = Some(time);
    let subject = Some(subject);
    let hash = Some(hash);
    let previous_hash = Some(previous_hash);
    BlockView {
        index: row.idx,
        title: title::of(&row.block),
        kind,
        time,
        subject,
        hash,
        previous_hash,
        credential,
        key_event: key_event.as_ref().map(json::to_value),
        void,
    }
}

fn open(call: &Call, db: &Connection, of: &OfPeer) -> Result<Ledger> {
    Ok(Ledger::of(&call.ship, of.history(call, db)?))
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BlockQuery {
    /// Text that the block or its title holds anywhere: a name, DID, kind or hash.
    pub q: Option<String>,
    /// The first index to list.
    pub from: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct Blocks {
    pub blocks: Vec<BlockView>,
    pub next: Option<String>,
}

/// The blocks of our ledger, or of our copy of a peer's, oldest first.
#[utoipa::path(get, path = "/v1/ledger", params(OfPeer, BlockQuery, Page), responses((status = OK, body = Blocks)))]
async fn list_blocks(
    call: Call,
    Params(of): Params<OfPeer>,
    Params(query): Params<BlockQuery>,
    page: Page,
) -> Reply<Blocks> {
    call.read(move |call, db| {
        let ledger = open(call, db, &of)?;
        let filter = ledger.filter().and("idx >= ?", query.from);
        let index = |row: &Row| row.idx;
        let fetch = |page: &Page| {
            page.fetch(db, &filter.clone().and("idx > ?", page.position()?), ledger.select(), "idx", index)
        };
        let sought = query.q.map(|text| text.to_lowercase());
        let (rows, next) = page.sift(fetch, |row| sought.as_ref().is_none_or(|text| row.mentions(text)), index)?;
        Ok(Blocks { blocks: rows.iter().map(|row| view(&ledger, row)).collect(), next })
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct LedgerStatus {
    pub ship: ShipDid,
    /// How many blocks we hold.
    pub held: u64,
    /// How many its checkpoint signs, once it has been fetched.
    pub length: Option<u64>,
    pub checkpoint: Option<String>,
    pub fetching: bool,
    /// A fetch has been asked for, and the link is down. It goes on by itself when the link is back.
    pub waiting: bool,
    /// How many blocks a fetch has brought so far, and how many it is to bring. They replace our copy at its end.
    pub fetched_so_far: u64,
    pub to_fetch: Option<u64>,
    pub fetched_at: Option<Time>,
    pub problem: Option<String>,
    /// How many blocks a verification in progress has checked.
    pub verified_so_far: Option<u64>,
}

fn status(call: &Call, db: &Connection, ledger: &Ledger) -> Result<LedgerStatus> {
    let did = ledger.history.did();
    let checkpoint = ledger.note(db)?;
    let select = "SELECT fetched_at, problem, asked, next_checkpoint FROM peer_ledgers WHERE peer = ?";
    let (fetched_at, problem, is_asked, next): (_, Option<String>, bool, Option<String>) =
        db.maybe(select, did)?.unwrap_or_default();
    let held: Vec<u64> = ledger.filter().all(db, &ledger.select().replace("idx, block", "count(*)"), "")?;
    let link = is_asked.then(|| Links::of(&call.ship).to(did).view()).filter(|link| !link.up);
    let down = link
        .and_then(|link| link.problem)
        .map(|problem| format!("The fetch waits for the link, and goes on when that is back. {}", problem.message));
    let length_in = |note: &Option<String>| Some(Checkpoint::read(note.as_deref()?).ok()?.ledger.length);
    Ok(LedgerStatus {
        ship: did.clone(),
        held: held.into_iter().sum(),
        length: length_in(&checkpoint),
        checkpoint,
        fetching: is_asked && down.is_none(),
        waiting: down.is_some(),
        fetched_so_far: db.one("SELECT count(*) FROM fetched_blocks WHERE peer = ?", did)?,
        to_fetch: length_in(&next).filter(|_| is_asked),
        fetched_at,
        problem: down.or(problem),
        verified_so_far: call.ship.state::<Verifying>().0.lock().get(did).copied(),
    })
}

/// How long a ledger is, and how far fetching or verifying it has come.
#[utoipa::path(get, path = "/v1/ledger/status", params(OfPeer), responses((status = OK, body = LedgerStatus)))]
async fn get_ledger_status(call: Call, Params(of): Params<OfPeer>) -> Reply<LedgerStatus> {
    call.read(move |call, db| status(call, db, &open(call, db, &of)?)).await
}

/// A block's certificate alone, as a file that any verifier of credentials can check.
#[utoipa::path(get, path = "/v1/ledger/{index}/certificate", params(("index" = u32, Path), OfPeer), responses((status = OK, body = Value)))]
async fn export_certificate(call: Call, Id(index): Id, Params(of): Params<OfPeer>) -> Reply<Value> {
    call.read(move |call, db| {
        let ledger = open(call, db, &of)?;
        let row: Option<Row> = ledger.filter().and("idx = ?", Some(&index)).all(db, ledger.select(), "")?.pop();
        row.and_then(|row| row.parse().ok()?.credential)
            .ok_or_else(|| Error::not_found(format!("Block {index} holds no certificate.")))
    })
    .await
}

/// A peer's DID document, from the key history that we hold.
#[utoipa::path(get, path = "/v1/peers/{did}/did.json", params(("did" = String, Path)), responses((status = OK, body = Value)))]
async fn get_peer_did_document(call: Call, Id(peer): Id) -> Reply<Value> {
    call.read(move |call, db| Ok(OfPeer { peer: Some(peer) }.history(call, db)?.did_document())).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WhichLedger {
    /// Default: our own.
    pub peer: Option<String>,
}

/// Checks every hash, link and signature, and the ledger's end against its signed checkpoint.
#[utoipa::path(post, path = "/v1/ledger/verify", request_body = WhichLedger, responses((status = OK, body = Verdict)))]
async fn verify_ledger(call: Call, Body(WhichLedger { peer }): Body<WhichLedger>) -> Reply<Verdict> {
    call.read(move |call, db| {
        let ship = &call.ship;
        let ledger = open(call, db, &OfPeer { peer })?;
        if status(call, db, &ledger)?.fetching {
            return Err(Error::conflict("fetching", "This peer's ledger is still being fetched."));
        }
        let did = ledger.history.did();
        let verdict = ledger.verify(db, |checked| {
            ship.state::<Verifying>().0.lock().insert(did.clone(), checked);
            ship.store.writer.changes.send_modify(|version| *version += 1);
        });
        ship.state::<Verifying>().0.lock().remove(did);
        verdict
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LedgerOf {
    pub peer: String,
}

/// Starts fetching a peer's ledger afresh. `GET /v1/ledger/status` shows how far it has come.
#[utoipa::path(post, path = "/v1/ledger/fetch", request_body = LedgerOf, responses((status = OK, body = LedgerStatus)))]
async fn fetch_ledger(call: Call, Body(LedgerOf { peer }): Body<LedgerOf>) -> Reply<LedgerStatus> {
    call.write(move |call, tx| {
        let peer = peers::named(tx, &peer)?;
        if peer.status != peers::Status::Conflict {
            peer.require_open()?;
        }
        fetch::start(&call.ship, tx, &peer.did)?;
        status(call, tx, &open(call, tx, &OfPeer { peer: Some(peer.did.into()) })?)
    })
    .await
}

/// How many blocks each verification in progress has checked, by ship.
#[derive(Default)]
pub struct Verifying(parking_lot::Mutex<std::collections::HashMap<ShipDid, u64>>);
