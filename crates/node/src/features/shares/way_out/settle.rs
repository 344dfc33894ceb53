//! Carrying out a ruling. The share's row, its receipt and its message commit together.

use quarterdeck_protocol::{
    limits,
    policy::{self, Direction},
    receipt::{Actor, DeciderKind, Departure, Outcome, Receipt},
};
use serde_json::json;

use super::Ruling;
use crate::{
    base::{
        Error, Result, random,
        store::{Sql, Tx},
    },
    core::{api::Role, peers, post::outbox, ship::Ship},
    features::{
        agents::{addresses, feed},
        files, policies, receipts,
        shares::{
            SHARE, Status,
            compose::{Composition, Sealed},
            kept,
            sent::Sent,
        },
    },
};

/// Queues the share for its recipient's ship.
pub fn send(
    ship: &Ship,
    tx: &mut Tx,
    row: &mut Sent,
    composition: &Composition,
    sealed: &Sealed,
    ruling: Ruling,
) -> Result<()> {
    let was_held = row.status == Status::Held;
    row.log_signed(tx, composition, &sealed.text, sealed.hash)?;
    row.status = Status::Queued;
    row.sent_at = tx.now;
    files::pass_on(tx, &row.sender, &row.peer, &composition.files)?;
    outbox::post_revocable(ship, tx, &peers::get(tx, &row.peer)?, &SHARE, &row.share_id)?;
    tell_sent(tx, row, was_held)?;
    record(ship, tx, row, ruling)
}

pub fn tell_sent(tx: &mut Tx, row: &Sent, was_held: bool) -> Result<()> {
    let to = &row.recipient_id;
    let withheld = row.passage.as_ref().map(|passage| &passage.withheld).filter(|withheld| !withheld.is_empty());
    let message = match (was_held, withheld, &row.captain) {
        (true, None, _) => format!("Your share to {to} was released."),
        (true, Some(_), _) => format!("Your share to {to} was released, with some of its items withheld."),
        (false, _, None) => format!("You shared with {to}."),
        (false, _, Some(captain)) => format!("{captain} shared items of yours with {to}."),
    };
    let mut details = json!({"share_id": row.share_id, "recipient_id": to});
    if let Some(withheld) = withheld {
        details["withheld"] = json!(Vec::from_iter(withheld.iter().take(limits::IDS_IN_FEED_ENTRY)));
    }
    feed::tell(tx, &row.sender, "share_sent", message, details)
}

/// Keeps a new share for a person.
pub fn hold(ship: &Ship, tx: &mut Tx, row: &mut Sent, why: &str, ruling: Ruling) -> Result<()> {
    let waiting = "SELECT count(*) FROM sent INDEXED BY sent_held WHERE sender = ? AND status = 'held'";
    if tx.one::<u64>(waiting, &row.sender)? >= limits::HELD_SHARES_PER_AGENT {
        let most = limits::HELD_SHARES_PER_AGENT;
        let message = format!("This share would be held ({why}), and {most} of this agent's shares wait already.");
        return Err(Error::conflict("too_many", message));
    }
    row.status = Status::Held;
    let message = format!("Your share to {} is held for a person. Why: {why}.", row.recipient_id);
    let details = json!({"share_id": row.share_id, "recipient_id": row.recipient_id, "hold": why});
    feed::tell(tx, &row.sender, "share_held", message, details)?;
    record(ship, tx, row, ruling)
}

/// Refuses or cancels a share of which nothing has left.
pub fn end(ship: &Ship, tx: &mut Tx, row: &mut Sent, ruling: Ruling) -> Result<()> {
    let (status, verb) = match ruling.outcome {
        Outcome::Refused => (Status::Refused, "refused"),
        _ => (Status::Cancelled, "cancelled"),
    };
    row.status = status;
    row.reason = ruling.reason.clone();
    row.decided_at = Some(tx.now);
    let message = format!("Your share to {} was {verb} on this ship.", row.recipient_id);
    let details = json!({"share_id": row.share_id, "status": status, "reason": row.reason});
    feed::tell(tx, &row.sender, "share_decided", message, details)?;
    record(ship, tx, row, ruling)
}

/// Stores the row, and signs a receipt for what has just become of it.
pub fn record(ship: &Ship, tx: &mut Tx, row: &Sent, ruling: Ruling) -> Result<()> {
    row.save(tx)?;
    let passage = row.passage.as_ref().ok_or_else(|| Error::damaged("a share's passage is missing"))?;
    let policy::Leaving { recipient, places, .. } = &passage.facts;
    if !passage.withheld.is_empty() {
        kept::note_withheld(tx, &passage.withheld, &recipient.agent_did)?;
    }
    if matches!(ruling.outcome, Outcome::Refused | Outcome::Cancelled) && ruling.by.kind != DeciderKind::Checks {
        kept::note_stopped(tx, row.idx, &recipient.agent_did)?;
    }
    let (workspace, scope) = places.first().cloned().unwrap_or_default();
    let (name, role) = row.captain.clone().map_or((row.sender_name.clone(), Role::Agent), |name| (name, Role::Captain));
    let departure = Departure {
        outcome: ruling.outcome,
        sender_id: row.sender_name.clone(),
        actor: Actor { name, role: role.name().into() },
        items: row.item_count,
        findings: passage.findings.clone(),
        withheld: passage.withheld.clone(),
        onward: passage.onward,
    };
    let rule = passage.rule();
    let receipt = Receipt {
        receipt_id: random::id("frc_", tx.now),
        ship: ship.did().clone(),
        share_id: row.share_id.clone(),
        direction: Direction::Out,
        share_hash: row.hash,
        decision: ruling.outcome.into(),
        decided_by: ruling.by,
        approved_by: passage.approved_by.clone(),
        signed_by: Vec::new(),
        reason: ruling.reason,
        reason_hash: None,
        policy_id: rule.map(|rule| rule.policy_id.clone()),
        policy_name: rule.map(|rule| rule.policy_name.clone()),
        policy_version: rule.map(|rule| rule.version),
        policy_hash: rule.map(|rule| policies::version_hash(tx, &rule.policy_id, rule.version)).transpose()?,
        rule_matched: rule.map(|rule| rule.rule),
        timestamp: tx.now,
        verification: None,
        part: None,
        departure: Some(departure),
        peer_id: addresses::short_address(recipient),
        peer_name: recipient.peer.clone(),
        peer_did: row.peer.clone(),
        sender_did: row.sender.clone(),
        recipient_id: recipient.agent.clone(),
        recipient_did: recipient.agent_did.clone(),
        team_readers: Vec::new(),
        workspace,
        scope,
    };
    receipts::issue(ship, tx, &receipt, ruling.consent.as_ref()).map(drop)
}
