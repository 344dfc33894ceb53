//! Deciding a received share. A decision, its receipt, its items and its message commit together.

use quarterdeck_protocol::{
    ItemId, ShareId,
    check::Outcome,
    item::Content,
    part::{Part, Positions},
    policy::{self, Action, Direction, Facts, Policy},
    reason::Reason,
    receipt::{Decider, DeciderKind, Decision, FinalDecision, Receipt},
    share::{Examined, Share},
    signed,
};
use rusqlite::Connection;

use super::{
    DECISION, Status, accept,
    checks::Sound,
    decisions, in_doubt, part, readers,
    received::{self, Received},
    view,
};
use crate::{
    base::{
        Error, Result, random,
        store::{Filter, Sql, Stored, Tx},
    },
    core::{
        api::{Caller, Role},
        identity::Identity,
        log::{self, reasons},
        post::outbox,
        ship::Ship,
    },
    features::{
        agents::{
            self,
            addresses::{self, Listed},
        },
        people::Consent,
        policies,
        receipts::{self, SignedReceipt},
    },
};

pub struct Ruling {
    pub decision: Decision,
    pub by: Decider,
    /// The sender reads this.
    pub reason: Option<String>,
    /// The recipient's teammates, where it is accepted for them too.
    pub team_readers: Vec<String>,
    pub consent: Option<Consent>,
}

/// The share and its contents, where the caller has them at hand.
type Opened = Option<(Share, Vec<Option<Content>>)>;

impl Ruling {
    /// A decision that no rule or person made.
    pub fn by_ship(decision: Decision, reason: Option<String>) -> Self {
        Self {
            decision,
            by: Decider { kind: DeciderKind::Checks, name: None, role: None },
            reason,
            team_readers: Vec::new(),
            consent: None,
        }
    }
}

/// Runs the policies, puts their trace in the row, and says what they rule.
fn judge(db: &Connection, row: &mut Received, policies: &[Policy]) -> Result<Ruling> {
    if let Some(failure) = row.checks().failure() {
        return Ok(Ruling::by_ship(Decision::Rejected, Some(failure)));
    }
    super::screening::read_words_for(db, row, policies)?;
    let verdict = policy::evaluate(policies, &row.facts);
    row.trace = verdict.trace;
    let by = Decider { kind: DeciderKind::Policy, name: row.rule().map(|rule| rule.policy_name.clone()), role: None };
    let team_readers = if verdict.action == Action::Accept { readers::by_rule(db, row, policies)? } else { Vec::new() };
    Ok(Ruling { decision: decision_of(verdict.action), by, reason: verdict.reason, team_readers, consent: None })
}

pub fn decision_of(action: Action) -> Decision {
    match action {
        Action::Accept => Decision::Accepted,
        Action::Reject => Decision::Rejected,
        Action::Review => Decision::Review,
    }
}

/// Judges a share whose row is not stored yet.
pub(super) fn on_arrival(ship: &Ship, tx: &mut Tx, row: &mut Received, examined: Examined) -> Result<()> {
    let ruling = match super::catch_up::earlier(tx, row)? {
        Some(ruling) => ruling,
        None => judge(tx, row, &policies::for_arrival(tx, &row.facts)?)?,
    };
    record(ship, tx, row, ruling, Some((examined.signed.statement, examined.contents))).map(drop)
}

/// What policies would see of a pending share if it arrived now.
pub(super) fn facts_today(ship: &Ship, db: &Connection, row: &Received) -> Result<Facts> {
    let sender = addresses::listed(db, &row.peer, &row.facts.sender.agent_did)?.map(Listed::into_party);
    let anchored = super::stamps::check_today(ship, db, row)?.outcome == Outcome::Passed;
    Ok(Facts { sender: sender.unwrap_or_else(|| row.facts.sender.clone()), anchored, ..row.facts.clone() })
}

/// Applies today's policies, trust levels and roots to a pending share.
pub(super) fn again(ship: &Ship, tx: &mut Tx, mut row: Received, policies: &[Policy]) -> Result<Decision> {
    if agents::status(tx, &row.recipient)? != Some(agents::Status::Active) || in_doubt::refusal(tx, &row)?.is_some() {
        return Ok(Decision::Review);
    }
    super::stamps::refresh(ship, tx, &mut row)?;
    row.facts = facts_today(ship, tx, &row)?;
    let rule = |row: &Received| row.rule().map(|rule| (rule.policy_id.clone(), rule.version, rule.rule));
    let before = rule(&row);
    let ruling = judge(tx, &mut row, policies)?;
    if ruling.decision == Decision::Accepted && row.peer_blocked {
        return Ok(Decision::Review);
    }
    tx.run("UPDATE inbox SET facts = ?, trace = ? WHERE idx = ?", (Stored(&row.facts), Stored(&row.trace), row.idx))?;
    let decision = ruling.decision;
    if decision != Decision::Review || rule(&row) != before {
        conclude(ship, tx, row, ruling)?;
    }
    Ok(decision)
}

pub(super) fn decider(caller: &Caller) -> Decider {
    let kind = if caller.role == Role::Agent { DeciderKind::Agent } else { DeciderKind::Person };
    Decider { kind, name: Some(caller.name.clone()), role: Some(caller.role.name().into()) }
}

pub(super) enum Choice {
    Accept {
        /// The agents whom the person means to read it, if they have said.
        readers: Option<Vec<String>>,
        except: Vec<ItemId>,
    },
    Reject,
}

pub(super) fn by_person(
    ship: &Ship,
    tx: &mut Tx,
    mut row: Received,
    person: &Caller,
    choice: Choice,
    reason: Option<String>,
    consent: Option<Consent>,
) -> Result<SignedReceipt> {
    if row.status != Status::Pending {
        let last = receipts::of_share(tx, &row.share_id)?.pop().map(|signed| signed.receipt);
        let who = last
            .and_then(|receipt| Some(format!(" by {} at {}", receipt.decided_by.name?, receipt.timestamp)))
            .unwrap_or_default();
        let verb = if row.status == Status::Accepted { "accepted" } else { "rejected" };
        return Err(Error::conflict("already_decided", format!("This share was already {verb}{who}.")));
    }
    if let Some(refusal) = in_doubt::refusal(tx, &row)? {
        return Err(refusal);
    }
    if let Some(consent) = &consent {
        consent.require_items(&log::content::<Share>(tx, row.idx)?.items)?;
    }
    let mut decision = Decision::Rejected;
    let mut team_readers = Vec::new();
    if let Choice::Accept { readers: meant, except } = choice {
        if let Some(refusal) = row.cannot_accept() {
            return Err(refusal);
        }
        agents::require_active(ship, tx, &row.recipient)?;
        let has_approved = row.approved_by.iter().any(|name| name.eq_ignore_ascii_case(&person.name));
        if has_approved && row.approvals_needed() > 1 {
            return Err(Error::conflict(
                "already_approved",
                "You have approved this share. Its rule asks for a second, different person.",
            ));
        }
        team_readers = readers::by_person(tx, &row, meant.as_deref())?;
        row.approved_by.extend((!has_approved).then(|| person.name.clone()));
        row.left_out = part::left_out_with(tx, &row, &except)?;
        let update = "UPDATE inbox SET approved_by = ?, left_out = ? WHERE idx = ?";
        tx.run(update, (Stored(&row.approved_by), &row.left_out, row.idx))?;
        decision = if row.approved_by.len() < row.approvals_needed() { Decision::Review } else { Decision::Accepted };
    }
    let receipt = conclude(ship, tx, row, Ruling { decision, by: decider(person), reason, team_readers, consent })?;
    receipts::at(tx, receipt)
}

/// Rejects those of the pending shares that pass the filter, in the ship's own name. Returns how many.
pub fn reject_pending(ship: &Ship, tx: &mut Tx, filter: Filter, reason: &str) -> Result<usize> {
    let pending: Vec<u64> = filter.when(true, "status = 'pending'").all(tx, "SELECT idx FROM inbox", "ORDER BY idx")?;
    for &index in &pending {
        let row = received::at(tx, index)?;
        conclude(ship, tx, row, Ruling::by_ship(Decision::Rejected, Some(reason.into())))?;
    }
    Ok(pending.len())
}

/// Decides a share after its arrival, and tells its sender. Returns the receipt's log index.
pub fn conclude(ship: &Ship, tx: &mut Tx, mut row: Received, ruling: Ruling) -> Result<u64> {
    let receipt = record(ship, tx, &mut row, ruling, None)?;
    if row.status != Status::Pending {
        row.close(tx)?;
        if row.peer == ship.did() {
            let news = row.news(tx)?;
            decisions::hear(ship, tx, &row.peer, &row.share_id, news)?;
        } else {
            outbox::post(ship, tx, &row.peer, &DECISION, &row.share_id, &())?;
        }
    }
    Ok(receipt)
}

/// Issues the receipt and returns its log index. A final ruling is carried out, and put in the row.
fn record(ship: &Ship, tx: &mut Tx, row: &mut Received, ruling: Ruling, opened: Opened) -> Result<u64> {
    if ruling.decision == Decision::Rejected {
        row.left_out = Positions::default();
    }
    let opened = if opened.is_none() && !row.left_out.is_empty() { Some(accept::open(tx, row)?) } else { opened };
    let parted = opened.as_ref().filter(|_| !row.left_out.is_empty());
    let sender = &row.facts.sender;
    let rule = row.rule();
    let receipt = Receipt {
        receipt_id: random::id("frc_", tx.now),
        ship: ship.did().clone(),
        share_id: row.share_id.clone(),
        direction: Direction::In,
        share_hash: Some(row.hash),
        decision: ruling.decision,
        decided_by: ruling.by,
        approved_by: row.approved_by.clone(),
        signed_by: Vec::new(),
        reason: ruling.reason,
        reason_hash: None,
        policy_id: rule.map(|rule| rule.policy_id.clone()),
        policy_name: rule.map(|rule| rule.policy_name.clone()),
        policy_version: rule.map(|rule| rule.version),
        policy_hash: rule.map(|rule| policies::version_hash(tx, &rule.policy_id, rule.version)).transpose()?,
        rule_matched: rule.map(|rule| rule.rule),
        timestamp: tx.now,
        verification: Some(row.checks().verification()),
        departure: None,
        peer_id: addresses::short_address(sender),
        peer_name: sender.peer.clone(),
        peer_did: sender.peer_did.clone(),
        sender_did: sender.agent_did.clone(),
        recipient_id: row.recipient_name.clone(),
        recipient_did: row.recipient.clone(),
        team_readers: ruling.team_readers,
        part: parted.map(|(share, _)| Part::of(&share.items, &row.left_out)),
        workspace: row.facts.workspace.clone(),
        scope: row.facts.scope.clone(),
    };
    let log_index = receipts::issue(ship, tx, &receipt, ruling.consent.as_ref())?;
    if receipt.decision == Decision::Review {
        return Ok(log_index);
    }
    let accepted = receipt.decision == Decision::Accepted;
    if accepted {
        let (share, contents) = opened.map_or_else(|| accept::open(tx, row), Ok)?;
        row.lead = view::lead_without(&share.items, &row.left_out) as u64;
        accept::import(tx, row, Sound::of(row, share, contents)?, receipt.decided_by.kind == DeciderKind::Restore)?;
        if !receipt.team_readers.is_empty() {
            readers::let_team_read(tx, row, receipt.decided_by.kind)?;
        }
    }
    crate::features::files::release(tx, &row.share_id)?;
    // A decision that is taken back after a restore holds all of its reasons already.
    let has_approvers = accepted && !row.approved_by.is_empty() && receipt.decided_by.kind != DeciderKind::Restore;
    let mut reason = if has_approvers { all_reasons(tx, &row.share_id)? } else { receipt.reason };
    let beside = reason.take_if(|_| has_approvers || receipt.decided_by.kind.gives_own_words());
    let beside = beside.map(reasons::salted);
    beside.as_ref().map(|reason| decisions::keep_reason(tx, &row.share_id, reason)).transpose()?;
    // A sender too old to know `left_out` shows this instead.
    let in_words = receipt.part.map(|Part { accepted, left_out }| {
        format!("Accepted without {} of its {} items.", left_out.len(), accepted.len() + left_out.len())
    });
    let decision = FinalDecision {
        share_id: receipt.share_id,
        share_hash: row.hash,
        accepted,
        left_out: row.left_out.clone(),
        reason: in_words.or(reason),
        reason_hash: beside.as_ref().map(Reason::hash),
        timestamp: tx.now,
        log_index,
    };
    row.decision = Some(signed::sign(&decision, &Identity::of(ship).signer(tx)?).0);
    row.status = if accepted { Status::Accepted } else { Status::Rejected };
    Ok(log_index)
}

/// What each who accepted the share gave as a reason, in order and one to a line.
fn all_reasons(db: &Connection, share_id: &ShareId) -> Result<Option<String>> {
    let mut reasons: Vec<_> =
        receipts::of_share(db, share_id)?.into_iter().filter_map(|signed| signed.receipt.reason).collect();
    reasons.dedup();
    Ok((!reasons.is_empty()).then(|| reasons.join("\n")))
}
