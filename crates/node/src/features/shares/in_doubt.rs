//! Pending shares that this ship may have decided in a gap that it lost. Their senders have yet to say.

use quarterdeck_protocol::{AgentDid, ShipDid};
use rusqlite::Connection;

use super::{
    decide, receive,
    received::{self, Received},
};
use crate::{
    base::{
        Error, Result,
        store::{Filter, Sql, Tx},
    },
    core::{identity::compromises::RECOVERED, ship::Ship},
    features::agents,
};

/// Why no person or policy may decide the share yet. A blocked sender will not answer, so it holds nobody up.
pub(super) fn refusal(db: &Connection, row: &Received) -> Result<Option<Error>> {
    let unanswered = "SELECT 1 FROM outbox WHERE peer = ? AND topic = ? AND body ->> 'restored'";
    let is_in_doubt = !row.peer_blocked && db.exists(unanswered, (&row.peer, RECOVERED))?;
    Ok(is_in_doubt.then(|| {
        let peer = &row.facts.sender.peer;
        let message = format!(
            "A share that waits from {peer} may have been decided before the restore, so it cannot be accepted or \
             rejected until that ship has answered. If that ship is gone for good, block it and then reject the share."
        );
        Error::conflict("not_caught_up", message)
    }))
}

/// For work that decides every pending share at once.
pub(super) fn require_none(db: &Connection) -> Result<()> {
    for index in db.all::<u64>("SELECT min(idx) FROM inbox WHERE status = 'pending' GROUP BY peer", ())? {
        if let Some(refusal) = refusal(db, &received::at(db, index)?)? {
            return Err(refusal);
        }
    }
    Ok(())
}

/// Rejects what waits for an agent that has left or retired, but for shares whose senders have yet to answer a recovery.
pub fn reject_for_gone(ship: &Ship, tx: &mut Tx, agent: &AgentDid) -> Result<()> {
    let has_answered = "NOT EXISTS (SELECT 1 FROM outbox WHERE outbox.peer = inbox.peer AND topic = ?)";
    reject(ship, tx, agent, Filter::default().and(has_answered, Some(RECOVERED)))
}

/// Rejects a peer's shares for agents that have left or retired, now that it has shown which of them were decided.
pub fn reject_after_answer(ship: &Ship, tx: &mut Tx, peer: &ShipDid) -> Result<()> {
    let gone = "SELECT DISTINCT recipient FROM inbox CROSS JOIN agents ON did = recipient
        WHERE peer = ? AND inbox.status = 'pending' AND agents.status IN ('departed', 'retired')";
    let agents: Vec<AgentDid> = tx.all(gone, peer)?;
    agents.iter().try_for_each(|agent| reject(ship, tx, agent, Filter::default().and("peer = ?", Some(peer))))
}

fn reject(ship: &Ship, tx: &mut Tx, agent: &AgentDid, filter: Filter) -> Result<()> {
    let reason = match agents::status(tx, agent)? {
        Some(agents::Status::Retired) => receive::RETIRED.into(),
        _ => receive::moved(ship, tx, agent)?,
    };
    decide::reject_pending(ship, tx, filter.and("recipient = ?", Some(agent)), &reason).map(drop)
}
