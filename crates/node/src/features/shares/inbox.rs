//! A received share in a few lines, and checking it again.

use std::collections::BTreeSet;

use quarterdeck_protocol::{
    AgentDid, Hash, ItemId, ShareId, ShipDid, Time,
    check::Check,
    item,
    policy::{Action, Aspect, TraceStep, Trust},
    receipt::Verification,
    scan::Kind,
};
use rusqlite::Connection;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    PayloadSummary, Status, likeness, readers,
    receive::Incoming,
    received::{self, Received},
    sent,
};
use crate::{
    base::{Error, Result, store::Sql},
    core::{
        api::{Access, Call, Id, Reply, Routes},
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
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW.anytime(), routes!(verify_share))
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
    /// The items that came with their content, support included.
    pub disclosed_count: usize,
    /// What the scan found in it on arrival. These are hints.
    pub finding_kinds: BTreeSet<Kind>,
    /// While it is pending: how many other pending shares say just the same, up to 100.
    pub twin_count: usize,
}

/// What kept the nearest accepting rule from firing.
fn hold(row: &Received) -> String {
    let nearest = row.trace.iter().find(|step| step.action == Action::Accept && step.matches_parties());
    let unmet = nearest.and_then(|step| step.conditions.iter().find(|condition| !condition.holds));
    let is_about_findings =
        |step: &TraceStep| step.conditions.iter().any(|condition| condition.name == Aspect::Flagged);
    match unmet.map(|condition| (condition.name, condition)) {
        _ if row.suspect => "Key compromised".into(),
        _ if row.peer_blocked => "Peer blocked".into(),
        _ if row.approvals_needed() > 1 => format!("{} of {} approvals", row.approved_by.len(), row.approvals_needed()),
        _ if row.rule().is_some_and(is_about_findings) => "Flagged for review".into(),
        Some((Aspect::HiddenText, _)) => "Hidden text".into(),
        Some((Aspect::Text, _)) => "Other text".into(),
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
    pub(super) fn withdrawal(&self, ship: &Ship, db: &Connection, position: u64) -> Result<Option<Withdrawn>> {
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
            disclosed_count: db.one("SELECT count(*) FROM inbox_items WHERE share = ?", self.idx)?,
            finding_kinds: self.facts.findings.clone().unwrap_or_default(),
            twin_count: if waits { likeness::twins(db, self.idx)?.len() } else { 0 },
        })
    }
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
