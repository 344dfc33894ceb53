//! Following our agents' shares: what would leave or left, and what became of it.

use std::collections::{BTreeSet, HashSet};

use quarterdeck_protocol::{
    ItemId, ShareId, ShipDid, Time, item, limits,
    part::Positions,
    policy::{self, Direction, Policy, TraceStep},
    scan::Kind,
    share::Entry,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    PayloadSummary, SHARE, Status,
    sent::{self, Contents, Sent},
    view::{Extent, ShareView, SharedItem},
    way_out::{Passage, release},
};
use crate::{
    base::{
        Result,
        store::{Filter, Sql},
    },
    core::{
        api::{Access, Call, Id, Page, Params, Reply, Role, Routes},
        peers,
        post::outbox,
    },
    features::{
        agents,
        knowledge::{
            facts::Key,
            withdrawals::{self, Withdrawn},
        },
        policies,
        reads::{self, Way},
        receipts::{self, SignedReceipt},
        scan::items::{Findings, Search},
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::EVERYONE, routes!(list_outbox)).add(Access::EVERYONE, routes!(get_sent_share))
}

#[derive(Serialize, ToSchema)]
pub struct SentShare {
    pub share_id: ShareId,
    pub sender_id: String,
    /// The captain who sent it in the agent's name, if one did.
    pub sent_by: Option<String>,
    /// The standing share that made it, if one did.
    pub standing_share_id: Option<String>,
    pub recipient_id: String,
    pub peer_did: ShipDid,
    pub peer_name: String,
    pub status: Status,
    /// For `accepted` and `rejected`, the other ship's words. For `refused` and `cancelled`, this ship's.
    pub reason: Option<String>,
    pub preview: String,
    /// The newest withdrawal of the item that the preview shows.
    pub withdrawal: Option<Withdrawn>,
    pub payload_summary: PayloadSummary,
    /// The items whose content it discloses: the chosen ones, and what they rest on.
    pub disclosed_count: u64,
    /// The items that those who released it kept back.
    pub withheld_count: usize,
    /// The items that the other ship accepted it without.
    pub left_out_count: usize,
    /// What the scan found in the disclosed items, when it last judged them.
    pub finding_kinds: BTreeSet<Kind>,
    pub onward: bool,
    /// Why a held share waits, in a few words.
    pub hold: Option<String>,
    /// Why nobody can release a held share now, whatever they withhold.
    pub cannot_release: Option<String>,
    pub approved_by: Vec<String>,
    pub approvals_needed: usize,
    pub can_cancel: bool,
    /// When it was queued, or else when it was asked for.
    pub sent_at: Time,
    pub decided_at: Option<Time>,
}

impl Sent {
    fn held_passage(&self) -> Option<&Passage> {
        self.passage.as_ref().filter(|_| self.status == Status::Held)
    }

    /// What has become of one of its items, or of the gift of it to this peer alone.
    fn withdrawal(&self, call: &Call, db: &Connection, id: ItemId) -> Result<Option<Withdrawn>> {
        let keys = [Key::Held(id.clone()), Key::TakenFrom(self.peer.clone(), id)];
        keys.iter().find_map(|key| withdrawals::shown(&call.ship, db, key).transpose()).transpose()
    }

    /// A held share is shown as `policies` judge it.
    pub fn view(self, call: &Call, db: &Connection, policies: &[Policy]) -> Result<SentShare> {
        let held = self.held_passage();
        let verdict = held.map(|passage| policy::evaluate(policies, &passage.facts));
        let obstacle = held.and_then(|passage| release::require_releasable(&call.ship, db, &self, passage).err());
        let passage = self.passage.as_ref();
        let approved_by = passage.map(|passage| passage.approved_by.clone()).unwrap_or_default();
        let is_untried = || outbox::is_untried(db, &self.peer, &SHARE, &self.share_id);
        let lead: Option<ItemId> = db.maybe("SELECT id FROM items WHERE idx = ?", self.lead)?;
        reads::note_ids(call, db, Way::Share, lead.as_slice())?;
        let standing =
            "SELECT id FROM standing_batches CROSS JOIN standing_shares ON idx = standing WHERE share_id = ?";
        Ok(SentShare {
            standing_share_id: db.maybe(standing, &self.share_id)?,
            withdrawal: lead.map(|id| self.withdrawal(call, db, id)).transpose()?.flatten(),
            preview: item::preview(
                db.one::<Option<String>>("SELECT content FROM log WHERE idx = ?", self.lead)?.as_deref(),
            ),
            payload_summary: PayloadSummary { belief_count: self.belief_count, event_count: self.event_count },
            peer_name: peers::name_of(&call.ship, db, &self.peer)?,
            hold: held.zip(verdict.as_ref()).map(|(passage, verdict)| match self.signed {
                Some(_) => "Queued before a restore or recovery".into(),
                None => passage.hold(verdict),
            }),
            cannot_release: obstacle.map(|refusal| refusal.message),
            approvals_needed: verdict.map_or(approved_by.len().max(1), |verdict| verdict.approvals().into()),
            approved_by,
            can_cancel: held.is_some() || self.status == Status::Queued && is_untried()?,
            disclosed_count: self.item_count,
            withheld_count: passage.map_or(0, |passage| passage.withheld.len()),
            left_out_count: self.left_out.len(),
            finding_kinds: passage.map(|passage| passage.findings.clone()).unwrap_or_default(),
            onward: passage.is_some_and(|passage| passage.onward),
            recipient_id: passage.map_or(self.recipient_id, |passage| {
                format!("{}@{}", passage.facts.recipient.agent, passage.facts.recipient.peer)
            }),
            peer_did: self.peer,
            share_id: self.share_id,
            sender_id: self.sender_name,
            sent_by: self.captain,
            status: self.status,
            reason: self.reason,
            sent_at: self.sent_at,
            decided_at: self.decided_at,
        })
    }
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OutboxQuery {
    pub agent: Option<String>,
    pub status: Option<Status>,
    /// Only those for this peer, by name or DID.
    pub peer: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Outbox {
    pub shares: Vec<SentShare>,
    pub next: Option<String>,
}

/// Our agents' shares and what became of them, newest first. An agent sees its own.
#[utoipa::path(get, path = "/v1/federation/outbox", params(OutboxQuery, Page), responses((status = OK, body = Outbox)))]
async fn list_outbox(call: Call, Params(query): Params<OutboxQuery>, page: Page) -> Reply<Outbox> {
    call.read(move |call, db| {
        let filter = Filter::default()
            .and("sender = ?", agents::viewed(db, &call.caller, query.agent.as_deref())?.map(|agent| agent.did))
            .and("sent.peer = ?", query.peer.map(|peer| peers::named(db, &peer)).transpose()?.map(|peer| peer.did))
            .and("sent.status = ?", query.status)
            .and("sent.idx < ?", page.position()?);
        let (rows, next) = page.fetch(db, &filter, sent::SELECT, "sent.idx DESC", |row: &Sent| row.idx)?;
        let policies = policies::running(db, Direction::Out)?;
        Ok(Outbox { shares: rows.into_iter().map(|row| row.view(call, db, &policies)).collect::<Result<_>>()?, next })
    })
    .await
}

/// An item that those who released a share kept back.
#[derive(Serialize, ToSchema)]
pub struct KeptBack {
    pub id: ItemId,
    pub preview: String,
}

#[derive(Serialize, ToSchema)]
pub struct SentShareDetail {
    #[serde(flatten)]
    pub summary: SentShare,
    /// Null unless it was signed and has left, or is about to.
    pub share: Option<ShareView>,
    pub items: Vec<SharedItem>,
    pub item_count: usize,
    /// The ids of all that `left_out_count` counts, unless a restore has lost the signed share.
    pub left_out: Vec<ItemId>,
    /// What the scan finds in them today, if the share is held or had findings.
    #[serde(flatten)]
    pub found: Findings,
    /// The first 100.
    pub kept_back: Vec<KeptBack>,
    /// Each rule that was tried: today's, while it is held. An agent is shown neither this nor the receipts.
    pub trace: Vec<TraceStep>,
    /// The place in `trace` of the rule that asks for a second person, if one does.
    pub approvals_step: Option<usize>,
    /// Of its way out, oldest first.
    pub receipts: Vec<SignedReceipt>,
}

/// Findings are never stored, so that erasing an item leaves none of its text behind.
fn search(
    call: &Call,
    db: &Connection,
    row: &Sent,
    entries: &[Entry],
    contents: &Contents,
) -> Result<(Findings, HashSet<ItemId>)> {
    let Some(passage) =
        row.passage.as_ref().filter(|passage| row.status == Status::Held || !passage.findings.is_empty())
    else {
        return Ok(Default::default());
    };
    let mut search = Search::new(&call.ship, db, &row.peer)?;
    for (entry, disclosure) in entries.iter().zip(contents) {
        if let Some(disclosure) = disclosure {
            search.item(entry.index, &serde_json::from_str(disclosure.content.get())?)?;
        }
    }
    passage.search_labels(&mut search)?;
    let flagged = std::mem::take(&mut search.flagged);
    Ok((search.finish(), flagged))
}

fn kept_back(call: &Call, db: &Connection, row: &Sent) -> Result<Vec<KeptBack>> {
    let kept = |id: &ItemId| {
        let content: Option<Option<String>> =
            db.maybe("SELECT content FROM items JOIN log USING (idx) WHERE id = ?", id)?;
        reads::note_ids(call, db, Way::Share, &[id])?;
        Ok(KeptBack { id: id.clone(), preview: item::preview(content.flatten().as_deref()) })
    };
    row.passage.iter().flat_map(|passage| &passage.withheld).take(limits::RECORDS_LISTED).map(kept).collect()
}

/// One share, with all that it carried or would carry.
#[utoipa::path(get, path = "/v1/federation/outbox/{id}", params(("id" = String, Path), Extent), responses((status = OK, body = SentShareDetail)))]
async fn get_sent_share(call: Call, Id(id): Id<ShareId>, Params(extent): Params<Extent>) -> Reply<SentShareDetail> {
    call.read(move |call, db| {
        let row = sent::readable(db, &call.caller, &id)?;
        let (signed, (entries, contents)) = match row.signed_share(db)? {
            Some((document, share, contents)) => (Some((document, share.clone())), (share.items, contents)),
            None => (None, row.unsigned_share(db)?),
        };
        let (found, flagged) = search(call, db, &row, &entries, &contents)?;
        let left_out = if signed.is_some() { row.left_out.clone() } else { Positions::default() };
        let positions = extent.positions_with(&entries, &flagged.into_iter().chain(left_out.ids(&entries)).collect());
        let names = (row.sender_name.clone(), row.recipient_id.clone());
        let policies = policies::running(db, Direction::Out)?;
        let passage = row.passage.as_ref().filter(|_| call.caller.role != Role::Agent);
        let trace = passage.map_or(Vec::new(), |passage| match row.status {
            Status::Held => policy::evaluate(&policies, &passage.facts).trace,
            _ => passage.trace.clone(),
        });
        let item = |&at: &usize| {
            let withdrawal = row.withdrawal(call, db, entries[at].id.clone())?;
            Ok(SharedItem {
                withdrawal,
                left_out: left_out.contains(at),
                ..SharedItem::disclosed(&entries[at], contents[at].as_ref())?
            })
        };
        reads::note(
            call,
            Way::Share,
            positions.iter().filter(|&&at| contents[at].is_some()).map(|&at| entries[at].index),
        );
        Ok(SentShareDetail {
            share: signed
                .zip(row.hash)
                .map(|((document, share), hash)| ShareView::new(&document, &share, hash, names, &positions)),
            items: positions.iter().map(item).collect::<Result<_>>()?,
            item_count: entries.len(),
            left_out: left_out.ids(&entries),
            found,
            kept_back: kept_back(call, db, &row)?,
            approvals_step: policy::approvals_step(&trace),
            trace,
            receipts: if passage.is_some() { receipts::of_share(db, &id)? } else { Vec::new() },
            summary: row.view(call, db, &policies)?,
        })
    })
    .await
}
