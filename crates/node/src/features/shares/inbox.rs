//! The reviewer's side: listing, reading, checking again and deciding.

use std::collections::HashMap;

use axum::Json;
use quarterdeck_protocol::{
    AgentDid, Hash, ItemId, ShareId, ShipDid, Time,
    check::Check,
    item,
    policy::{self, Action, Aspect, Direction, TraceStep, Trust},
    receipt::{Decision, Verification},
    share::Share,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    PayloadSummary, Status,
    decide::{self, Choice},
    readers,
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
        api::{Access, Body, Call, Id, Page, Params, Reply, Routes, checked_reason},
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
        scan::doors,
    },
};

/// Pending shares are judged again this many to a commit, so other work gets its turn.
const AUTO_BATCH: usize = 200;

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(list_inbox))
        .add(Access::CREW, routes!(get_received_share))
        .add(Access::CREW.anytime(), routes!(verify_share))
        .add(Access::DECIDERS, routes!(accept_share))
        .add(Access::DECIDERS, routes!(reject_share))
        .add(Access::DECIDERS, routes!(apply_policies))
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

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reasoned {
    /// The other ship will see it.
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    /// The other ship will see it.
    pub reason: Option<String>,
    /// The share's `readers` as you saw them, so that nobody who has joined the team since is among them unseen.
    /// The recipient's name alone keeps it from the team. Default: whoever they are now.
    pub readers: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
pub struct Decided {
    #[serde(flatten)]
    pub receipt: SignedReceipt,
    /// Still `pending` after the first of two approvals.
    pub status: Status,
}

async fn decide_share(call: Call, id: ShareId, choice: Choice, reason: Option<String>) -> Reply<Decided> {
    let reason = checked_reason(reason)?;
    call.write(move |call, tx| {
        let row = received::get(tx, &id)?;
        if row.peer != call.ship.did() {
            doors::require_clean_text(&call.ship, tx, "reason", reason.as_deref())?;
        }
        let receipt = decide::by_person(&call.ship, tx, row, &call.caller, choice, reason)?;
        Ok(Decided { receipt, status: tx.one("SELECT status FROM inbox WHERE share_id = ?", &id)? })
    })
    .await
}

/// Accepts a pending share, which gives its items to the recipient, and lets its `readers` read them.
#[utoipa::path(post, path = "/v1/federation/inbox/{id}/accept", params(("id" = String, Path)), request_body = Acceptance, responses((status = OK, body = Decided)))]
async fn accept_share(call: Call, Id(id): Id<ShareId>, Body(request): Body<Acceptance>) -> Reply<Decided> {
    decide_share(call, id, Choice::Accept(request.readers), request.reason).await
}

/// Rejects a pending share.
#[utoipa::path(post, path = "/v1/federation/inbox/{id}/reject", params(("id" = String, Path)), request_body = Reasoned, responses((status = OK, body = Decided)))]
async fn reject_share(call: Call, Id(id): Id<ShareId>, Body(request): Body<Reasoned>) -> Reply<Decided> {
    decide_share(call, id, Choice::Reject, request.reason).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub workspace: Option<String>,
    pub scope: Option<String>,
    /// Only this share.
    pub share_id: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Tally {
    pub accepted: u64,
    pub rejected: u64,
    pub pending: u64,
}

/// Applies today's policies to the pending shares.
#[utoipa::path(post, path = "/v1/federation/inbox/auto", request_body = Place, responses((status = OK, body = Tally)))]
async fn apply_policies(call: Call, Body(place): Body<Place>) -> Reply<Tally> {
    let filter = Filter::default()
        .when(true, "status = 'pending'")
        .and("workspace = ?", place.workspace)
        .and("scope = ?", place.scope)
        .and("share_id = ?", place.share_id);
    let Json(pending) = call.read(move |_, db| filter.all::<u64>(db, "SELECT idx FROM inbox", "ORDER BY idx")).await?;
    let mut tally = Tally::default();
    for batch in pending.chunks(AUTO_BATCH).map(<[u64]>::to_vec) {
        let decisions = call.ship.write(move |ship, tx| {
            let policies = policies::running(tx, Direction::In)?;
            let mut decisions = Vec::new();
            for index in batch {
                let row = received::at(tx, index)?;
                if row.status == Status::Pending {
                    decisions.push(decide::again(ship, tx, row, &policies)?);
                }
            }
            tx.changed();
            Ok(decisions)
        });
        for decision in decisions.await? {
            *match decision {
                Decision::Accepted => &mut tally.accepted,
                Decision::Rejected => &mut tally.rejected,
                Decision::Review => &mut tally.pending,
            } += 1;
        }
    }
    Ok(Json(tally))
}
