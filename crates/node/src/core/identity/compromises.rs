//! What a recovery declares of a ship's earlier keys, ours or a peer's.

use std::time::Duration;

use quarterdeck_protocol::{ShipDid, Time, identity::History};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::Identity;
use crate::base::{
    Error, Result,
    store::{Filter, Sql, Tx},
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Compromise {
    pub key_id: String,
    pub after_index: u64,
    pub after_size: u64,
    pub after_time: Time,
}

/// How much earlier than a backup's time a peer looks for what the ship missed, since their clocks need not agree.
pub const CLOCK_MARGIN: Duration = Duration::from_secs(2 * 24 * 60 * 60);
/// The topic of a [`Notice`].
pub const RECOVERED: &str = "keys.recovered";

/// What a recovered ship tells its peers.
#[derive(Serialize, Deserialize)]
pub struct Notice {
    /// The key that the recovery brought in.
    pub key_id: String,
    pub compromise: Option<Compromise>,
    /// The keys before the compromised one that were in service after the point too.
    #[serde(default)]
    pub earlier: Vec<Compromise>,
    pub restored: bool,
    /// How far the recovered ship's log reached, and the time of its last entry.
    pub log_size: u64,
    pub since: Time,
}

/// Whether this peer, or with none any peer, has yet to tell us what we missed. A blocked one is not asked.
pub fn awaits_catch_up(db: &Connection, peer: Option<&ShipDid>) -> Result<bool> {
    let filter = Filter::default().and("topic = ? AND status != 'blocked'", Some(RECOVERED)).and("did = ?", peer);
    Ok(!filter.all::<String>(db, "SELECT did FROM peers CROSS JOIN outbox ON peer = did", "LIMIT 1")?.is_empty())
}

impl Notice {
    pub fn compromises(&self) -> Vec<Compromise> {
        self.compromise.iter().chain(&self.earlier).cloned().collect()
    }
}

pub fn declared_by(db: &Connection, ship: &ShipDid) -> Result<Vec<Compromise>> {
    db.all("SELECT key_id, after_index, after_size, after_time FROM compromises WHERE ship = ?", ship)
}

/// Notes what a recovery declared, ours or a peer's, and returns that ship's history as it then stands.
pub fn declare(identity: &Identity, tx: &mut Tx, ship: &ShipDid, declared: &[Compromise]) -> Result<History> {
    let held = identity.histories.get(tx, ship)?.ok_or_else(|| Error::damaged("a key history is missing"))?;
    let mut history = History::clone(&held);
    for Compromise { key_id, after_index, after_size, after_time } in declared {
        history.distrust(key_id, *after_index);
        tx.run(
            "INSERT INTO compromises VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE
             SET (after_index, after_size, after_time, declared_at, seen) = (?3, ?4, ?5, ?6, ?7) WHERE ?4 < after_size",
            (key_id, ship, after_index, after_size, after_time, tx.now, *ship == identity.did),
        )?;
    }
    identity.histories.put(tx, history.clone()).map(|()| history)
}

/// Returns how many of this ship's compromises were news until now.
pub fn mark_seen(tx: &Tx, ship: &ShipDid) -> Result<usize> {
    tx.run("UPDATE compromises SET seen = 1 WHERE ship = ? AND NOT seen", ship)
}

/// Whether a key is void for what it signed when its ship's log had this size.
/// `None` while we know of a compromise and not yet of its point.
pub fn is_void(db: &Connection, history: &History, key_id: &str, log_size: u64) -> Result<Option<bool>> {
    let is_declared = history.key(key_id).is_ok_and(|key| key.compromised_after.is_some());
    if is_declared && history.displaced().iter().any(|key| key.id() == key_id) {
        return Ok(Some(true));
    }
    // The point may have come in the same batch, after the history was read.
    let sound_size = db.maybe::<u64>("SELECT after_size FROM compromises WHERE key_id = ?", key_id)?;
    Ok(sound_size.map(|sound_size| log_size > sound_size).or((!is_declared).then_some(false)))
}
