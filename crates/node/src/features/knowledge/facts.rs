//! What has been withdrawn, as lasting facts. They hold whether the item came before them, comes after, or never does.
//!
//! Each is filed under whoever has the say over it, so that nobody can withdraw what is another's.

use quarterdeck_protocol::{AgentDid, Hash, ItemId, ShipDid, item::Hop, limits, withdrawal::Cause};
use rusqlite::Connection;
use serde::Deserialize;

use super::{Row, Status};
use crate::base::{
    Result,
    store::{Sql, Tx},
};

/// What a fact is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// The item that has this id on this ship.
    Held(ItemId),
    /// What a ship shared under this hash.
    Gift(ShipDid, Hash),
    /// An item of ours that was taken back from one peer alone.
    TakenFrom(ShipDid, ItemId),
    /// What a ship sent along with an agent.
    Moved(ShipDid, ItemId),
    /// An agent's item, from whatever ship it comes: the agent has retracted it, or our captain keeps it out.
    Authored(AgentDid, ItemId),
}

impl Key {
    /// As the columns `subject` and `giver` have it.
    pub fn columns(&self) -> (String, &str) {
        match self {
            Self::Held(id) => (id.to_string(), ""),
            Self::Gift(ship, hash) => (hash.to_string(), ship),
            Self::TakenFrom(peer, id) => (format!("ours {id}"), peer),
            Self::Moved(ship, id) => (id.to_string(), ship),
            Self::Authored(agent, id) => (id.to_string(), agent),
        }
    }

    pub fn of_hop(hop: &Hop) -> Self {
        Self::Authored(hop.source_agent_did.clone(), hop.original_id.clone())
    }
}

#[derive(Clone, Copy, Deserialize)]
pub struct Fact {
    pub cause: Cause,
    /// The log index of the withdrawal that made it so.
    pub withdrawal: Option<u64>,
    /// Whether another ship told us.
    is_heard: bool,
    /// Whether our captain has agreed to another ship's request to erase.
    is_agreed: bool,
}

impl Fact {
    /// What becomes of an item that arrives after it.
    pub fn status(&self) -> Status {
        match (self.cause, self.is_heard) {
            (Cause::Erased | Cause::SubjectErased, false) => Status::Erased,
            (Cause::Recalled, false) => Status::Recalled,
            _ if self.is_agreed => Status::Erased,
            _ => Status::Retracted,
        }
    }

    fn weight(&self) -> u8 {
        match self.status() {
            Status::Erased => 2,
            Status::Retracted => 1,
            Status::Recalled | Status::Active => 0,
        }
    }
}

/// Returns whether it is news.
pub fn note(tx: &Tx, key: &Key, cause: Cause, withdrawal: Option<u64>) -> Result<bool> {
    let (subject, giver) = key.columns();
    // One from before there were records may not have reached every copy, so it counts as news once more.
    let upsert = "INSERT INTO withdrawn VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET withdrawal = ?4
        WHERE withdrawal IS NULL AND ?4 IS NOT NULL";
    Ok(tx.run(upsert, (subject, giver, cause, withdrawal))? > 0)
}

/// Oldest first.
pub fn about(db: &Connection, key: &Key) -> Result<Vec<Fact>> {
    let select =
        "SELECT withdrawn.cause, withdrawal, source IS NOT NULL AS is_heard, answer ->> 'erased' IS TRUE AS is_agreed
        FROM withdrawn LEFT JOIN withdrawals ON idx = withdrawal WHERE subject = ? AND giver = ? ORDER BY +withdrawal";
    db.all(select, key.columns())
}

/// The gravest fact that stands against an arriving item. Of the earlier hops that its sender claims, only an erasure counts.
pub fn against(db: &Connection, keys: &[Key], claimed: &[Hop]) -> Result<Option<Fact>> {
    let mut facts = Vec::new();
    for key in keys {
        facts.extend(about(db, key)?.into_iter().filter(|fact| fact.cause != Cause::Expired));
    }
    for hop in claimed {
        facts.extend(about(db, &Key::of_hop(hop))?.into_iter().filter(|fact| fact.status() == Status::Erased));
    }
    Ok(facts.into_iter().rev().max_by_key(Fact::weight))
}

/// The names under which an item could come again: its own, and its giver's where this ship checked who that was.
pub fn ways_back(db: &Connection, row: &Row) -> Result<Vec<(AgentDid, ItemId)>> {
    let select =
        "SELECT origin_agent, origin_id FROM items WHERE idx = ? AND origin_id IS NOT NULL AND brought_from IS NULL";
    Ok([(row.agent_did.clone(), row.id.clone())].into_iter().chain(db.maybe(select, row.idx)?).collect())
}

/// Forgets that our captain recalled an item.
pub fn lift_recall(tx: &Tx, row: &Row) -> Result<()> {
    let bars = ways_back(tx, row)?.into_iter().map(|(agent, id)| Key::Authored(agent, id));
    for key in bars.chain([Key::Held(row.id.clone())]) {
        tx.run("DELETE FROM withdrawn WHERE subject = ? AND giver = ? AND cause = 'recalled'", key.columns())?;
    }
    Ok(())
}

/// What an agent has retracted or replaced, newest first.
pub fn retracted_by(db: &Connection, agent: &AgentDid) -> Result<Vec<(ItemId, Cause)>> {
    let select =
        "SELECT subject, cause FROM withdrawn WHERE giver = ? AND giver != '' AND cause IN ('retracted', 'replaced')
        ORDER BY withdrawal DESC LIMIT ?";
    db.all(select, (agent, limits::SHARE_ITEMS))
}
