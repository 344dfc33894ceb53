//! Sending shares, and following what becomes of them.

use std::time::Duration;

use axum::Json;
use quarterdeck_protocol::{
    AgentDid, Hash, ShareId, ShipDid, Time,
    item::{self, Kind},
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    PayloadSummary, SHARE, Status,
    compose::{self, Composition, Sealed, ShareRequest},
    decisions,
    receive::Incoming,
    view::{self, Extent, ShareView, SharedItem},
};
use crate::{
    base::{
        Error, Result,
        store::{Filter, Sql, Tx},
    },
    core::{
        api::{Access, Body, Call, Id, Page, Params, Reply, Routes},
        identity::Identity,
        log, peers,
        post::{link::Links, outbox},
    },
    features::{
        agents::{self, addresses, feed},
        anchors,
        knowledge::routes::ForAgent,
    },
};

/// How long a share waits for the certificate of a recipient that a linked peer may just have created.
const ROSTER_WAIT: Duration = Duration::from_millis(1_500);

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::AGENTS, routes!(send_share))
        .add(Access::AGENTS, routes!(preview_share))
        .add(Access::EVERYONE, routes!(list_outbox))
        .add(Access::EVERYONE, routes!(get_sent_share))
}

#[derive(Serialize, ToSchema)]
pub struct ShareSent {
    pub share_id: ShareId,
    /// One for each item, support included.
    pub proofs_generated: usize,
    pub signature: String,
    pub status: Status,
}

/// Shares items, with what they rest on. It answers at once; the outbox and the feed tell the decision.
#[utoipa::path(post, path = "/v1/federation/share", params(ForAgent), request_body = ShareRequest, responses((status = OK, body = ShareSent)))]
async fn send_share(
    call: Call,
    Params(query): Params<ForAgent>,
    Body(mut request): Body<ShareRequest>,
) -> Reply<ShareSent> {
    request.agent = request.agent.or(query.agent);
    let mut may_await_roster = true;
    let mut may_await_stamp = true;
    loop {
        let request = request.clone();
        let recipient = request.recipient_id.clone();
        match call.read(move |call, db| prepare(call, db, &request, may_await_stamp)).await {
            Ok(Json(Ok(prepared))) => return call.write(move |call, tx| store(call, tx, prepared)).await,
            Ok(Json(Err(Unstamped(index)))) => {
                may_await_stamp = false;
                anchors::before_sharing(&call.ship, index).await;
            }
            Err(error) if error.code == addresses::UNKNOWN && std::mem::take(&mut may_await_roster) => {
                await_roster(&call, recipient).await?
            }
            Err(error) => return Err(error),
        }
    }
}

struct Prepared {
    composition: Composition,
    sealed: Sealed,
    /// Two agents on one ship take the same path, without the envelope.
    local: Option<Incoming>,
}

/// Holds the log index that a time stamp should cover first.
struct Unstamped(u64);

fn prepare(
    call: &Call,
    db: &Connection,
    request: &ShareRequest,
    may_await_stamp: bool,
) -> Result<Result<Prepared, Unstamped>> {
    let composition = request.compose(call, db)?;
    if may_await_stamp && anchors::is_wanted(db, composition.newest())? {
        return Ok(Err(Unstamped(composition.newest())));
    }
    let sealed = composition.seal(&call.ship, db)?;
    let examine = || {
        Incoming::examine(
            db,
            sealed.document.clone(),
            composition.disclosures()?,
            &*Identity::of(&call.ship).history(db)?,
        )
    };
    let local = (composition.recipient.ship == call.ship.did()).then(examine).transpose()?;
    Ok(Ok(Prepared { composition, sealed, local }))
}

async fn await_roster(call: &Call, address: String) -> Result<()> {
    let listed = call.ship.wait_for(ROSTER_WAIT, move |ship, db| {
        let still_unknown = addresses::resolve(ship, db, &address).is_err_and(|error| error.code == addresses::UNKNOWN);
        let any_link =
            db.all::<String>("SELECT did FROM peers", ())?.iter().any(|peer| Links::of(ship).to(peer).view().up);
        Ok((!still_unknown || !any_link || Links::of(ship).own_url().is_none()).then_some(()))
    });
    listed.await.map(drop)
}

fn store(call: &Call, tx: &mut Tx, Prepared { composition, sealed, local }: Prepared) -> Result<ShareSent> {
    let Composition { sender, recipient, parts, .. } = &composition;
    let ship = &call.ship;
    let share_id = sealed.share_id;
    agents::require_active(ship, tx, &sender.did)?;
    let (index, _) = log::append_canonical(tx, log::Kind::ShareSent, &sealed.text)?;
    let count = |kind| parts.iter().filter(|part| part.chosen && part.item.row.kind == kind).count();
    let lead = parts[view::lead(&parts.iter().map(compose::Part::entry).collect::<Vec<_>>())].item.row.idx;
    tx.run(
        "INSERT INTO sent VALUES (?, ?, ?, ?, ?, ?, 'queued', NULL, ?, NULL, NULL, ?, ?, ?)",
        (
            index,
            &share_id,
            sealed.hash,
            &recipient.ship,
            &sender.did,
            recipient.address(),
            tx.now,
            count(Kind::Belief),
            count(Kind::Event),
            lead,
        ),
    )?;
    for part in parts.iter().filter(|part| part.disclosed) {
        // It may have been retracted since it was read, and its retraction would then miss this share.
        if tx.run(
            "INSERT INTO sent_items SELECT ?, idx FROM items WHERE idx = ? AND status = 'active'",
            (index, part.item.row.idx),
        )? == 0
        {
            return Err(Error::conflict("withdrawn", format!("{} has just been withdrawn.", part.item.row.id)));
        }
    }
    let details = json!({"share_id": share_id, "recipient_id": recipient.address()});
    feed::tell(tx, &sender.did, "share_sent", format!("You shared with {}.", recipient.address()), details)?;
    crate::features::files::pass_on(
        tx,
        &sender.did,
        if local.is_some() { &share_id } else { &recipient.ship },
        &composition.files,
    )?;
    let mut status = Status::Queued;
    if let Some(incoming) = local {
        agents::require_active(ship, tx, &recipient.did)?;
        let sender =
            addresses::listed(tx, ship.did(), &sender.did)?.ok_or_else(|| Error::damaged("an agent is missing"))?;
        let news = incoming.store_and_judge(ship, tx, sender.into_sender())?;
        decisions::hear(tx, ship.did(), &share_id, news)?;
        status = tx.one("SELECT status FROM sent WHERE idx = ?", index)?;
    } else {
        outbox::post(ship, tx, &recipient.ship, &SHARE, &share_id, &())?;
    }
    let signature = sealed.document["signature"].as_str().unwrap_or_default().into();
    Ok(ShareSent { status, share_id, proofs_generated: parts.len(), signature })
}

#[derive(Serialize, ToSchema)]
pub struct PreviewRecipient {
    pub address: String,
    pub did: AgentDid,
}

#[derive(Serialize, ToSchema)]
pub struct SharePreview {
    pub recipient: PreviewRecipient,
    pub workspace: String,
    pub scope: String,
    pub items: Vec<SharedItem>,
    pub item_count: usize,
}

/// All that the same request would send. Nothing leaves.
#[utoipa::path(post, path = "/v1/federation/share/preview", params(Extent), request_body = ShareRequest, responses((status = OK, body = SharePreview)))]
async fn preview_share(
    call: Call,
    Params(extent): Params<Extent>,
    Body(request): Body<ShareRequest>,
) -> Reply<SharePreview> {
    call.read(move |call, db| {
        let Composition { recipient, workspace, scope, mut parts, .. } = request.compose(call, db)?;
        let entries: Vec<_> = parts.iter().map(compose::Part::entry).collect();
        let items = extent
            .positions(&entries)
            .into_iter()
            .map(|at| SharedItem::new(&entries[at], parts[at].item.content.take()))
            .collect();
        let recipient = PreviewRecipient { address: recipient.address(), did: recipient.did };
        Ok(SharePreview { recipient, workspace, scope, items, item_count: entries.len() })
    })
    .await
}

const SELECT: &str =
    "SELECT sent.*, agents.name AS sender_id, (SELECT content FROM log WHERE log.idx = lead) AS lead_content
    FROM sent CROSS JOIN agents ON agents.did = sender";

#[derive(Deserialize)]
struct Row {
    idx: u64,
    share_id: ShareId,
    hash: Hash,
    peer: ShipDid,
    sender_id: String,
    recipient_id: String,
    status: Status,
    reason: Option<String>,
    sent_at: Time,
    decided_at: Option<Time>,
    belief_count: u64,
    event_count: u64,
    lead_content: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct SentShare {
    pub share_id: ShareId,
    pub sender_id: String,
    pub recipient_id: String,
    pub peer_did: ShipDid,
    pub peer_name: String,
    pub status: Status,
    /// The other ship's words.
    pub reason: Option<String>,
    pub preview: String,
    pub payload_summary: PayloadSummary,
    pub sent_at: Time,
    pub decided_at: Option<Time>,
}

impl Row {
    fn view(self, call: &Call, db: &Connection) -> Result<SentShare> {
        Ok(SentShare {
            preview: item::preview(self.lead_content.as_deref()),
            payload_summary: PayloadSummary { belief_count: self.belief_count, event_count: self.event_count },
            peer_name: peers::name_of(&call.ship, db, &self.peer)?,
            peer_did: self.peer,
            share_id: self.share_id,
            sender_id: self.sender_id,
            recipient_id: self.recipient_id,
            status: self.status,
            reason: self.reason,
            sent_at: self.sent_at,
            decided_at: self.decided_at,
        })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OutboxQuery {
    agent: Option<String>,
    status: Option<Status>,
}

#[derive(Serialize, ToSchema)]
pub struct Outbox {
    pub shares: Vec<SentShare>,
    pub next: Option<String>,
}

fn visible(call: &Call, db: &Connection, agent: Option<&str>) -> Result<Filter> {
    Ok(Filter::default().and("sender = ?", agents::viewed(db, &call.caller, agent)?.map(|agent| agent.did)))
}

/// Sent shares and what became of them, newest first. An agent sees its own.
#[utoipa::path(get, path = "/v1/federation/outbox", params(OutboxQuery, Page), responses((status = OK, body = Outbox)))]
async fn list_outbox(call: Call, Params(query): Params<OutboxQuery>, page: Page) -> Reply<Outbox> {
    call.read(move |call, db| {
        let filter = visible(call, db, query.agent.as_deref())?
            .and("sent.status = ?", query.status)
            .and("sent.idx < ?", page.position()?);
        let (rows, next) = page.fetch(db, &filter, SELECT, "sent.idx DESC", |row: &Row| row.idx)?;
        Ok(Outbox { shares: rows.into_iter().map(|row| row.view(call, db)).collect::<Result<_>>()?, next })
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct SentShareDetail {
    #[serde(flatten)]
    pub summary: SentShare,
    pub share: ShareView,
    pub items: Vec<SharedItem>,
    pub item_count: usize,
}

/// One sent share, with all that it carried.
#[utoipa::path(get, path = "/v1/federation/outbox/{id}", params(("id" = String, Path), Extent), responses((status = OK, body = SentShareDetail)))]
async fn get_sent_share(call: Call, Id(id): Id<ShareId>, Params(extent): Params<Extent>) -> Reply<SentShareDetail> {
    call.read(move |call, db| {
        let row: Option<Row> = visible(call, db, None)?.and("share_id = ?", Some(&id)).all(db, SELECT, "")?.pop();
        let row = row.ok_or_else(|| Error::not_found(format!("There is no share {id} in the outbox.")))?;
        let (document, share, contents) = compose::stored(db, row.idx)?;
        let positions = extent.positions(&share.items);
        Ok(SentShareDetail {
            share: ShareView::new(
                &document,
                &share,
                row.hash,
                (row.sender_id.clone(), row.recipient_id.clone()),
                &positions,
            ),
            items: positions
                .iter()
                .map(|&at| SharedItem::disclosed(&share.items[at], contents[at].as_ref()))
                .collect::<Result<_>>()?,
            item_count: share.items.len(),
            summary: row.view(call, db)?,
        })
    })
    .await
}
