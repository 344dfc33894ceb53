//! Where agents have been. Each ship that an agent has left points to the one that it left for, so
//! these lead from every former home to the present one.

use quarterdeck_protocol::{
    AgentDid, ShipDid,
    identity::papers::{Move, Papers},
};
use rusqlite::Connection;

use crate::base::{
    Result,
    store::{Sql, Tx},
};

const NOTE: &str = "INSERT INTO agent_moves VALUES (?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET log_index = coalesce(log_index, excluded.log_index)";

/// A restore can undo a move that others have heard of, and its source then gives that number to another.
const FORGET_UNDONE: &str =
    "DELETE FROM agent_moves WHERE agent = ? AND number = ? AND source = ? AND destination != ?";

/// Takes the papers of an agent that has lived here. They count for more than what peers have listed.
pub(super) fn note_own(tx: &Tx, papers: &Papers) -> Result<()> {
    for record in &papers.moves {
        let Move { id, number, destination, .. } = Move::of(record.certificate())?;
        tx.run(FORGET_UNDONE, (id, number, record.certificate()["issuer"].as_str(), destination))?;
    }
    note(tx, papers)
}

/// Takes papers that have been verified. A move that we know stays, so that no former host can tell it anew.
pub fn note(tx: &Tx, papers: &Papers) -> Result<()> {
    for record in &papers.moves {
        let Move { id, number, destination, .. } = Move::of(record.certificate())?;
        tx.run(NOTE, (id, number, record.certificate()["issuer"].as_str(), destination, record.inclusion.log_index))?;
    }
    Ok(())
}

pub(super) fn note_departure(tx: &Tx, agent: &AgentDid, number: u32, to: &ShipDid) -> Result<()> {
    let ours: ShipDid = tx.one("SELECT did FROM ship", ())?;
    tx.run(NOTE, (agent, number, ours, to, None::<u64>)).map(drop)
}

/// The ship that the agent last left this one for, unless it has come back since.
pub fn left_for(db: &Connection, ship: &ShipDid, agent: &AgentDid) -> Result<Option<ShipDid>> {
    Ok(last_destination(db, ship, agent)?.filter(|destination| destination != ship))
}

/// Whether the last move that concerns this ship leads to it.
pub fn came_to(db: &Connection, ship: &ShipDid, agent: &AgentDid) -> Result<bool> {
    Ok(last_destination(db, ship, agent)?.is_some_and(|destination| destination == ship))
}

fn last_destination(db: &Connection, ship: &ShipDid, agent: &AgentDid) -> Result<Option<ShipDid>> {
    let select =
        "SELECT destination FROM agent_moves WHERE agent = ? AND ? IN (source, destination) ORDER BY number DESC";
    db.maybe(select, (agent, ship))
}

/// Every ship from which the agent has come to this one.
pub fn sources(db: &Connection, ship: &ShipDid, agent: &AgentDid) -> Result<Vec<ShipDid>> {
    db.all("SELECT DISTINCT source FROM agent_moves WHERE agent = ? AND destination = ?", (agent, ship))
}

/// Where the agent's last departure from a ship stands in that ship's log.
pub fn departure_index(db: &Connection, ship: &ShipDid, agent: &AgentDid) -> Result<Option<u64>> {
    let select = "SELECT log_index FROM agent_moves WHERE agent = ? AND source = ? ORDER BY number DESC";
    Ok(db.maybe(select, (agent, ship))?.flatten())
}
