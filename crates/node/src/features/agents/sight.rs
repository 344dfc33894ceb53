//! Which of our agents a peer may see. It cannot reach the others, and they cannot share with it.

use std::collections::BTreeSet;

use quarterdeck_protocol::{AgentDid, Code, ShipDid, limits};
use rusqlite::Connection;

use super::{Named, roster};
use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        peers::{Peer, Status},
        post::{Answer, Apply, Arrival, Class, Topic, outbox, send::Sending},
        ship::Ship,
    },
};

/// Queued behind the shares that the agent sent while the peer could see it.
pub const AGENT_HIDDEN: Topic = Topic::new("agent.hidden", Class::Bulk, check).loaded(load);

/// The only agents that the peer may see, unless it sees them all.
pub fn only(db: &Connection, peer: &str) -> Result<Option<BTreeSet<AgentDid>>> {
    let stored: Option<Stored<_>> = db.maybe("SELECT agents FROM peer_sight WHERE peer = ?", peer)?;
    Ok(stored.map(|stored| stored.0))
}

/// The same, by name.
pub fn names(db: &Connection, peer: &ShipDid) -> Result<Option<Vec<String>>> {
    let select = "SELECT name FROM agents WHERE did IN (SELECT value FROM json_each(?)) ORDER BY name";
    only(db, peer)?.map(|dids| db.all(select, Stored(dids))).transpose()
}

pub fn sees(db: &Connection, peer: &ShipDid, agent: &AgentDid) -> Result<bool> {
    let hides = "SELECT 1 FROM peer_sight WHERE peer = ? AND ? NOT IN (SELECT value FROM json_each(agents))";
    Ok(!db.exists(hides, (peer, agent))?)
}

/// The agents that a peer may see, oldest first.
pub fn seen_by(db: &Connection, peer: &ShipDid) -> Result<Vec<AgentDid>> {
    let only = only(db, peer)?;
    let mut agents: Vec<AgentDid> = db.all("SELECT did FROM agents ORDER BY number", ())?;
    agents.retain(|agent| only.as_ref().is_none_or(|only| only.contains(agent)));
    Ok(agents)
}

pub fn require_seen(db: &Connection, peer: &Peer, agent: &Named) -> Result<()> {
    if sees(db, &peer.did, &agent.did)? {
        return Ok(());
    }
    let message = format!("A captain has hidden {} from {}, so it cannot share with that ship.", agent.name, peer.name);
    Err(Error::conflict("agent_hidden", message))
}

fn checked(db: &Connection, names: &[String]) -> Result<BTreeSet<AgentDid>> {
    if names.len() as u64 > limits::AGENTS_PER_PEER {
        return Err(Error::invalid(format!("`visible_agents` holds more than {} names.", limits::AGENTS_PER_PEER)));
    }
    let unknown = |name| Error::not_found(format!("`visible_agents`: there is no agent {name} on this ship."));
    names.iter().map(|name| Ok(super::find(db, name.trim())?.ok_or_else(|| unknown(name))?.did)).collect()
}

/// Lets a peer see only the named agents, or all of them. A peer that has been admitted is told the difference.
pub fn set(ship: &Ship, tx: &mut Tx, peer: &Peer, names: Option<&[String]>) -> Result<()> {
    let before = BTreeSet::from_iter(seen_by(tx, &peer.did)?);
    match names.map(|names| checked(tx, names)).transpose()? {
        Some(dids) => tx.run("INSERT OR REPLACE INTO peer_sight VALUES (?, ?)", (&peer.did, Stored(dids)))?,
        None => tx.run("DELETE FROM peer_sight WHERE peer = ?", &peer.did)?,
    };
    if peer.status == Status::Pending {
        return Ok(());
    }
    let after = BTreeSet::from_iter(seen_by(tx, &peer.did)?);
    for agent in after.difference(&before) {
        outbox::take_back(tx, &peer.did, &AGENT_HIDDEN, agent)?;
        roster::send(ship, tx, &peer.did, agent)?;
    }
    before.difference(&after).try_for_each(|agent| hide(ship, tx, &peer.did, agent))
}

pub(super) fn hide(ship: &Ship, tx: &mut Tx, peer: &ShipDid, agent: &AgentDid) -> Result<()> {
    // A share that is on its way would wait for its sender's papers for ever.
    if !tx.exists("SELECT 1 FROM sent WHERE status = 'queued' AND peer = ? AND sender = ?", (peer, agent))? {
        outbox::take_back(tx, peer, &roster::AGENT, agent)?;
    }
    outbox::post(ship, tx, peer, &AGENT_HIDDEN, agent, &())
}

/// The log's size orders it among the agent's listings.
fn load(sending: &mut Sending, work: &outbox::Work) -> Result<String> {
    Ok(serde_json::to_string(&(&work.key, sending.checkpoint.size))?)
}

fn check(arrival: &Arrival) -> Result<Apply> {
    let (agent, log_size): (AgentDid, u64) = arrival.body()?;
    Code::Malformed.unless(log_size < 1 << 53, "The log's size is not a usable one.")?;
    let recoveries = arrival.history.recoveries();
    Ok(Box::new(move |_, tx, peer| {
        tx.run(
            "UPDATE peer_agents SET hidden = 1, recoveries = ?3, log_size = ?4
             WHERE peer = ?1 AND did = ?2 AND (?3, ?4) >= (recoveries, log_size)",
            (&peer.did, agent, recoveries, log_size),
        )?;
        tx.changed();
        Ok(Answer::DONE)
    }))
}
