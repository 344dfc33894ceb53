//! What a recovery declares of a ship's earlier keys, ours or a peer's.

use std::time::Duration;

use quarterdeck_protocol::{ShipDid, Time, identity::History};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::base::{
    Result,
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

impl Compromise {
    pub fn store(&self, tx: &mut Tx, ship: &ShipDid) -> Result<()> {
        let row = (&self.key_id, ship, self.after_index, self.after_size, self.after_time, tx.now);
        tx.run("INSERT OR IGNORE INTO compromises VALUES (?, ?, ?, ?, ?, ?)", row).map(drop)
    }
}

/// Whether a key is void for what it signed when its ship's log had this size.
/// `None` while we know of a compromise and not yet of its point.
pub fn is_void(db: &Connection, history: &History, key_id: &str, log_size: u64) -> Result<Option<bool>> {
    if !history.key(key_id).is_ok_and(|key| key.compromised_after.is_some()) {
        return Ok(Some(false));
    }
    if history.displaced().iter().any(|key| key.id() == key_id) {
        return Ok(Some(true));
    }
    Ok(db
        .maybe::<u64>("SELECT after_size FROM compromises WHERE key_id = ?", key_id)?
        .map(|sound_size| log_size > sound_size))
}
