//! The decision, back at the sender. A final one never changes.

use quarterdeck_protocol::{Code, Hash, Refusal, json, limits, receipt::Fate, signed};
use serde_json::{Value, json};

use super::{Standing, Status};
use crate::{
    Result, Ship,
    agents::{self, feed},
    log,
    peers::Peer,
    post::{Answer, Apply, Arrival, outbox::Work},
    store::{Sql, Stored, Tx},
};

/// The answer to a share. The envelope's signature covers it, so its own is checked only if it is ever shown back.
pub fn answered(_: &Ship, tx: &mut Tx, peer: &Peer, work: &Work, answer: Result<Value, Refusal>) -> Result<()> {
    match answer {
        Ok(standing) => hear(tx, &peer.did, &work.key, serde_json::from_value(standing).map_err(Refusal::from)?),
        Err(refusal) => close(tx, &work.key, Status::Rejected, Some(refusal.message), None),
    }
}

pub fn check(arrival: &Arrival) -> Result<Apply> {
    let standing: Standing = arrival.body()?;
    let fate = signed::verify::<Fate>(standing.fate.clone().unwrap_or_default(), arrival.history)?;
    Ok(Box::new(move |_, tx, peer| hear(tx, &peer.did, &fate.statement.share_id, standing).map(|()| Answer::DONE)))
}

pub(super) fn hear(tx: &mut Tx, peer: &str, share_id: &str, standing: Standing) -> Result<()> {
    // A restored ship may hear of a share that it no longer knows.
    let Some(hash) = tx.maybe::<Hash>("SELECT hash FROM sent WHERE share_id = ? AND peer = ?", (share_id, peer))?
    else {
        return Ok(());
    };
    let Some(document) = standing.fate else {
        return tx
            .run("UPDATE sent SET status = 'pending' WHERE share_id = ? AND status = 'queued'", share_id)
            .map(drop);
    };
    let (signed, text) = signed::read::<Fate>(document.clone())?;
    let fate = signed.statement;
    Code::TooLarge.unless(text.len() < 1 << 16, "The decision is too large.")?;
    Code::IdTaken
        .unless(fate.share_id == share_id && fate.share_hash == hash, "The decision is about another share.")?;
    let status = if fate.accepted { Status::Accepted } else { Status::Rejected };
    // There is room for the reasons of two approvers.
    let reason = fate.reason.map(|reason| reason.chars().take(2 * limits::REASON_CHARS + 1).collect());
    close(tx, share_id, status, reason, Some(document))
}

/// Ends a sent share, with the recipient's signed decision if it made one. A cancelled share may have arrived after all.
pub fn close(tx: &mut Tx, share_id: &str, status: Status, reason: Option<String>, fate: Option<Value>) -> Result<()> {
    let open: Option<(String, String)> = tx.maybe(
        "SELECT sender, recipient_id FROM sent WHERE share_id = ? AND (status IN ('queued', 'pending') OR status = 'cancelled' AND ?)",
        (share_id, fate.is_some()),
    )?;
    let Some((sender, recipient)) = open else { return Ok(()) };
    let update = "UPDATE sent SET status = ?, reason = ?, decided_at = ?, fate = ? WHERE share_id = ?";
    tx.run(update, (status, &reason, tx.now, fate.as_ref().map(Stored), share_id))?;
    if fate.is_some() {
        agents::record_outcome(tx, &sender, status == Status::Accepted)?;
    }
    let details = json!({"share_id": share_id, "status": status, "reason": reason});
    log::append(tx, "share_decided", fate.as_ref().unwrap_or(&details))?;
    let verb = json::to_value(&status);
    feed::tell(
        tx,
        &sender,
        "share_decided",
        format!("Your share to {recipient} was {}.", verb.as_str().unwrap_or_default()),
        details,
    )
}
