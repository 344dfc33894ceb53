//! The reviewer's side: listing, reading and checking again.

use std::collections::HashMap;

use quarterdeck_protocol::{
    AgentDid, Hash, ItemId, ShareId, ShipDid, Time,
    check::Check,
    item,
    policy::{self, Action, Aspect, Direction, TraceStep, Trust},
    receipt::Verification,
    share::Share,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    PayloadSummary, Status, decide, readers,
    receive::Incoming,
    received::{self, Received},
    sent,
    view::{Extent, ShareView, SharedItem},
};
use crate::{
    base::{
        Error, Result,
        store::{Filter, Sql},
    },
    core::{
        api::{Access, Call, Id, Page, Params, Reply, Routes},
        identity::Identity,
        log,
        ship::Ship,
    },
    features::{
        agents::addresses,
        knowledge::{
            facts::Key,
            withdrawals::{self, Withdrawn},
        },
        policies,
        receipts::{self, SignedReceipt, search::from_source},
    },
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(list_inbox))
        .add(Access::CREW, routes!(get_received_share))
        .add(Access::CREW.anytime(), routes!(verify_share))
}

#[derive(Serialize, ToSchema)]
pub struct InboxShare {
    pub share_id: ShareId,
    /// A bare name only for this ship's and trusted peers' agents, and else `agent@peer`.
    pub sender_id: String,
    pub sender_name: String,
    pub sender_did: AgentDid,
    pub peer_name: String,
    pub peer_did: ShipDid,
    /// The peer's trust level when the share was judged.
    pub trust: Trust,
    pub recipient_id: String,
    /// The agents that read it: the recipient, then its teammates in that workspace. While it is pending, those who would.
    pub readers: Vec<String>,
    pub workspace: String,
    pub scope: String,
    /// Whether its sender lets its items be passed on to other ships.
    pub onward: bool,
    pub status: Status,
    pub payload_summary: PayloadSummary,
    pub received_at: Time,
    pub preview: String,
    /// The newest withdrawal of the item that the preview shows.
    pub withdrawal: Option<Withdrawn>,
    /// Why a pending share waits, in a few words.
    pub hold: Option<String>,
    /// Why nobody may accept a pending share now, if that is so.
    pub cannot_accept: Option<String>,
    pub approved_by: Vec<String>,
    pub approvals_needed: usize,
    /// The items that those who accepted it left out. While it is pending, those that the first of two approvers did.
    pub left_out_count: usize,
}

/// What kept the nearest accepting rule from firing.
fn hold(row: &Received) -> String {
    let nearest = row.trace.iter().find(|step| step.action == Action::Accept && step.matches_parties());
    let unmet = nearest.and_then(|step| step.conditions.iter().find(|condition| !condition.holds));
    match unmet.map(|condition| (condition.name, condition)) {
        _ if row.suspect => "Key compromised".into(),
        _ if row.peer_blocked => "Peer blocked".into(),
        _ if row.approvals_needed() > 1 => format!("{} of {} approvals", row.approved_by.len(), row.approvals_needed()),
        Some((Aspect::Trust, _)) => "Peer on probation".into(),
        Some((Aspect::Anchor, _)) => "Not anchored".into(),
        Some((Aspect::Confidence, _)) if row.facts.lacks_confidence => "No confidence given".into(),
        Some((Aspect::Confidence, _)) if row.facts.lowest_confidence.is_none() => "No belief to weigh".into(),
        Some((Aspect::Confidence, condition)) => format!("Confidence below {}", condition.required),
        Some((Aspect::Support, _)) => "Support withheld".into(),
        Some((Aspect::Scope, _)) => "Other scope".into(),
        Some((Aspect::ContentTypes, _)) => "Other content type".into(),
        _ if row.rule().is_some() => "Rule asks for review".into(),
        _ => "No rule matched".into(),
    }
}

impl Received {
    /// What has become of the item at this position: of our copy if that has fallen, and else of the gift.
    fn withdrawal(&self, ship: &Ship, db: &Connection, position: u64) -> Result<Option<Withdrawn>> {
        let select =
            "SELECT inbox_items.id, hash, items.id, status = 'active' FROM inbox_items LEFT JOIN items ON idx = item
            WHERE share = ? AND position = ?";
        let found: Option<(ItemId, Hash, Option<ItemId>, Option<bool>)> = db.maybe(select, (self.idx, position))?;
        let Some((id, hash, local, _)) = found.filter(|found| found.3 != Some(true)) else { return Ok(None) };
        let keys = [Key::Gift(self.peer.clone(), hash), Key::Authored(self.facts.sender.agent_did.clone(), id)];
        let ours = local.map(Key::Held);
        ours.iter().chain(&keys).find_map(|key| withdrawals::shown(ship, db, key).transpose()).transpose()
    }

    pub fn summary(&self, ship: &Ship, db: &Connection) -> Result<InboxShare> {
        let sender = &self.facts.sender;
        let waits = self.status == Status::Pending;
        let lead: Option<Option<String>> =
            db.maybe("SELECT content FROM inbox_items WHERE share = ? AND position = ?", (self.idx, self.lead))?;
        Ok(InboxShare {
            share_id: self.share_id.clone(),
            sender_id: addresses::short_address(sender),
            sender_name: sender.agent.clone(),
            sender_did: sender.agent_did.clone(),
            peer_name: sender.peer.clone(),
            peer_did: sender.peer_did.clone(),
            trust: sender.trust,
            recipient_id: self.recipient_name.clone(),
            readers: readers::shown(db, self)?,
            workspace: self.facts.workspace.clone(),
            scope: self.facts.scope.clone(),
            onward: self.facts.onward,
            status: self.status,
            payload_summary: PayloadSummary { belief_count: self.belief_count, event_count: self.event_count },
            received_at: self.received_at,
            preview: item::preview(lead.flatten().as_deref()),
            withdrawal: self.withdrawal(ship, db, self.lead)?,
            hold: waits.then(|| hold(self)),
            cannot_accept: waits.then(|| self.cannot_accept()).flatten().map(|refusal| refusal.message),
            approved_by: self.approved_by.clone(),
            approvals_needed: self.approvals_needed(),
            left_out_count: self.left_out.len(),
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum InboxStatus {
    #[default]
    Pending,
    Accepted,
    Rejected,
    All,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InboxQuery {
    /// Default: pending.
    #[param(inline)]
    pub status: Option<InboxStatus>,
    /// The sender: `agent`, `agent@peer`, a peer's name, or a DID of either.
    pub peer_id: Option<String>,
    /// The recipient.
    pub agent: Option<String>,
    pub workspace: Option<String>,
    pub scope: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Inbox {
    pub shares: Vec<InboxShare>,
    pub next: Option<String>,
}

/// Received shares, newest first.
#[utoipa::path(get, path = "/v1/federation/inbox", params(InboxQuery, Page), responses((status = OK, body = Inbox)))]
async fn list_inbox(call: Call, Params(query): Params<InboxQuery>, page: Page) -> Reply<Inbox> {
    call.read(move |call, db| {
        let filter = from_source(&call.ship, db, Filter::default(), query.peer_id.as_deref())?
            .and(
                "inbox.status = ?",
                Some(query.status.unwrap_or_default()).filter(|status| *status != InboxStatus::All),
            )
            .and("recipient = (SELECT did FROM agents WHERE name = ? OR did = ?)", query.agent)
            .and("workspace = ?", query.workspace)
            .and("scope = ?", query.scope)
            .and("idx < ?", page.position()?);
        let (rows, next) = page.fetch(db, &filter, &received::SELECT, "idx DESC", |row: &Received| row.idx)?;
        Ok(Inbox { shares: rows.iter().map(|row| row.summary(&call.ship, db)).collect::<Result<_>>()?, next })
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct InboxDetail {
    #[serde(flatten)]
    pub summary: InboxShare,
    pub share: ShareView,
    pub items: Vec<SharedItem>,
    pub item_count: usize,
    /// The ids of all that `left_out_count` counts.
    pub left_out: Vec<ItemId>,
    pub verification: Verification,
    pub checks: Vec<Check>,
    /// Each rule that was tried, with actual beside required values.
    pub trace: Vec<TraceStep>,
    /// The place in `trace` of the rule that asks for a second person, if one does.
    pub approvals_step: Option<usize>,
    /// Whether today's policies would decide this pending share, or ask another number of people.
    pub judged_by_older_rules: bool,
    /// Oldest first.
    pub receipts: Vec<SignedReceipt>,
}

fn is_outdated(db: &Connection, row: &Received) -> Result<bool> {
    if row.status != Status::Pending || row.cannot_accept().is_some() {
        return Ok(false);
    }
    let verdict = policy::evaluate(&policies::running(db, Direction::In)?, &decide::facts_today(db, row)?);
    Ok(verdict.action != Action::Review || usize::from(verdict.approvals()) != row.approvals_needed())
}

/// One received share: what it says, what was checked, and how the rules saw it.
#[utoipa::path(get, path = "/v1/federation/inbox/{id}", params(("id" = String, Path), Extent), responses((status = OK, body = InboxDetail)))]
async fn get_received_share(call: Call, Id(id): Id<ShareId>, Params(extent): Params<Extent>) -> Reply<InboxDetail> {
    call.read(move |call, db| {
        let row = received::get(db, &id)?;
        let document: Value = log::content(db, row.idx)?;
        let share = Share::deserialize(&document)?;
        let positions = extent.positions(&share.items);
        let disclosures = row.disclosures(db, positions.last().map_or(0, |last| last + 1))?;
        let local =
            "SELECT position, items.id FROM inbox_items CROSS JOIN items ON idx = item WHERE share = ? AND position < ?";
        let mut local_ids: HashMap<usize, ItemId> = db.all(local, (row.idx, disclosures.len()))?.into_iter().collect();
        let mut items = Vec::new();
        for &at in &positions {
            items.push(SharedItem {
                local_id: local_ids.remove(&at),
                left_out: row.left_out.contains(at),
                withdrawal: row.withdrawal(&call.ship, db, at as u64)?,
                ..SharedItem::disclosed(&share.items[at], disclosures[at].as_ref())?
            });
        }
        let summary = row.summary(&call.ship, db)?;
        Ok(InboxDetail {
            share: ShareView::new(
                &document,
                &share,
                row.hash,
                (summary.sender_id.clone(), summary.recipient_id.clone()),
                &positions,
            ),
            summary,
            items,
            item_count: share.items.len(),
            left_out: row.left_out.ids(&share.items),
            verification: row.checks().verification(),
            checks: row.checks().into_list(),
            receipts: receipts::of_share(db, &id)?,
            approvals_step: policy::approvals_step(&row.trace),
            judged_by_older_rules: is_outdated(db, &row)?,
            trace: row.trace,
        })
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct ShareVerdict {
    pub share_id: ShareId,
    pub valid: bool,
    pub verification: Verification,
    pub checks: Vec<Check>,
}

/// Checks a received or sent share's signature, proofs and reasoning again, from what is stored now.
#[utoipa::path(post, path = "/v1/federation/inbox/{id}/verify", params(("id" = String, Path)), responses((status = OK, body = ShareVerdict)))]
async fn verify_share(call: Call, Id(id): Id<ShareId>) -> Reply<ShareVerdict> {
    call.read(move |call, db| {
        let identity = &Identity::of(&call.ship);
        let checks = if let Some(row) = received::find(db, &id)? {
            let document: Value = log::content(db, row.idx)?;
            let disclosures = row.disclosures(db, document["items"].as_array().map_or(0, Vec::len))?;
            let history = identity
                .histories
                .get(db, &row.peer)?
                .ok_or_else(|| Error::damaged("a peer's key history is missing"))?;
            let mut checks = Incoming::examine(db, document, disclosures, &history)?.checks;
            let on_arrival = row.checks();
            checks.set_continuity(on_arrival.continuity());
            if on_arrival.verification().reasoning_complete {
                checks.excuse_missing_content();
            }
            if row.suspect {
                checks.mark_compromised();
            }
            checks
        } else {
            let unsigned = || Error::conflict("not_sent", format!("This ship holds no signed share {id}."));
            let (document, _, disclosures) = sent::get(db, &id)?.signed_share(db)?.ok_or_else(unsigned)?;
            Incoming::examine(db, document, disclosures, &*identity.history(db)?)?.checks
        };
        let verification = checks.verification();
        Ok(ShareVerdict { share_id: id, valid: verification.is_sound(), verification, checks: checks.into_list() })
    })
    .await
}
