//! The decision, back at the sender. A final one never changes.

use quarterdeck_protocol::{
    AgentDid, Code, Hash, Refusal, ShareId, ShipDid, json, limits, receipt::FinalDecision, signed,
};
use serde_json::{Value, json};

use super::{DecisionNews, Status};
use crate::{
    base::{
        Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        log,
        peers::Peer,
        post::{Answer, Apply, Arrival, outbox::Work},
        ship::Ship,
    },
    features::agents::{self, feed},
};

/// The answer to a share. The envelope's signature covers it, so its own is checked only if it is ever shown back.
pub fn answered(_: &Ship, tx: &mut Tx, peer: &Peer, work: &Work, answer: Result<Value, Refusal>) -> Result<()> {
    match answer {
        Ok(news) => hear(tx, &peer.did, &work.key_as(), serde_json::from_value(news).map_err(Refusal::from)?),
        Err(refusal) => close(tx, &work.key_as(), Status::Rejected, Some(refusal.message), None),
    }
}

pub fn check(arrival: &Arrival) -> Result<Apply> {
    let news: DecisionNews = arrival.body()?;
    let decision = signed::verify::<FinalDecision>(news.decision.clone().unwrap_or_default(), arrival.history)?;
    Ok(Box::new(move |_, tx, peer| hear(tx, &peer.did, &decision.statement.share_id, news).map(|()| Answer::DONE)))
}

pub(super) fn hear(tx: &mut Tx, peer: &ShipDid, share_id: &ShareId, news: DecisionNews) -> Result<()> {
    // A restored ship may hear of a share that it no longer knows.
    let Some(hash) = tx.maybe::<Hash>(
        "SELECT hash FROM sent WHERE share_id = ? AND peer = ? AND hash IS NOT NULL",
        (share_id, peer),
    )?
    else {
        return Ok(());
    };
    let Some(document) = news.decision else {
        return tx
            .run("UPDATE sent SET status = 'pending' WHERE share_id = ? AND status = 'queued'", share_id)
            .map(drop);
    };
    let (signed, text) = signed::read::<FinalDecision>(document.clone())?;
    let decision = signed.statement;
    Code::TooLarge.unless(text.len() < 1 << 16, "The decision is too large.")?;
    Code::IdTaken
        .unless(decision.share_id == share_id && decision.share_hash == hash, "The decision is about another share.")?;
    let status = if decision.accepted { Status::Accepted } else { Status::Rejected };
    // There is room for the reasons of two approvers.
    let reason = decision.reason.map(|reason| reason.chars().take(2 * limits::REASON_CHARS + 1).collect());
    close(tx, share_id, status, reason, Some(document))
}

/// Ends a sent share, with the recipient's signed decision if it made one. A cancelled share may have arrived after all.
pub fn close(
    tx: &mut Tx,
    share_id: &ShareId,
    status: Status,
    reason: Option<String>,
    decision: Option<Value>,
) -> Result<()> {
    let open: Option<(AgentDid, String)> = tx.maybe(
        "SELECT sender, recipient_id FROM sent WHERE share_id = ? AND (status IN ('queued', 'pending') OR status = 'cancelled' AND ?)",
        (share_id, decision.is_some()),
    )?;
    let Some((sender, recipient)) = open else { return Ok(()) };
    let update = "UPDATE sent SET status = ?, reason = ?, decided_at = ?, fate = ? WHERE share_id = ?";
    tx.run(update, (status, &reason, tx.now, decision.as_ref().map(Stored), share_id))?;
    if decision.is_some() {
        agents::record_outcome(tx, &sender, status == Status::Accepted)?;
    }
    let details = json!({"share_id": share_id, "status": status, "reason": reason});
    log::append(tx, log::Kind::ShareDecided, decision.as_ref().unwrap_or(&details))?;
    let verb = json::to_value(&status);
    feed::tell(
        tx,
        &sender,
        "share_decided",
        format!("Your share to {recipient} was {}.", verb.as_str().unwrap_or_default()),
        details,
    )
}
