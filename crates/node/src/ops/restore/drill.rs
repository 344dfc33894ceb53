//! What a backup holds, and whether it is sound.

use quarterdeck_protocol::{ShipDid, Time};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    base::{Error, Result, store::Sql},
    core::{identity::histories::Histories, log},
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Drill {
    pub name: String,
    pub did: ShipDid,
    /// The time of its last log entry.
    pub made_at: Time,
    /// Whether it is the file of a move, which can be restored too.
    pub is_move: bool,
    /// Whether a halted copy made it, whose records may be older than their time suggests.
    pub was_halted: bool,
    /// The number of its storage format.
    pub format: usize,
    pub log_size: u64,
    pub agents: u64,
    pub beliefs: u64,
    pub events: u64,
    pub peers: u64,
    pub crew: u64,
    pub receipts: u64,
    pub pending_shares: u64,
}

const HOLDINGS: &str = "SELECT name, did, state = 'halted' AS was_halted, ?1 AS format, ?2 AS is_move, ?3 AS log_size,
    (SELECT time FROM log ORDER BY idx DESC LIMIT 1) AS made_at,
    (SELECT count(*) FROM agents WHERE status NOT IN ('departed', 'retired')) AS agents,
    (SELECT count FROM item_counts WHERE kind = 'belief') AS beliefs,
    (SELECT count FROM item_counts WHERE kind = 'event') AS events,
    (SELECT count(*) FROM peers WHERE status != 'pending') AS peers,
    (SELECT count(*) FROM crew) AS crew,
    (SELECT count(*) FROM receipts) AS receipts,
    (SELECT coalesce(sum(shares), 0) FROM inbox_load) AS pending_shares FROM ship";

/// Checks every page and index, the key history, and the log's root against its signed checkpoint.
pub fn examine(db: &Connection, format: usize, is_move: bool) -> Result<Drill> {
    let verdict: String = db.one("PRAGMA integrity_check(1)", ())?;
    if verdict != "ok" {
        return Err(Error::damaged(verdict));
    }
    let drill: Drill = db.one(HOLDINGS, (format, is_move, log::size(db)?))?;
    let history = Histories::default().get(db, &drill.did)?.ok_or_else(|| Error::damaged("no key history"))?;
    let checkpoint = log::checkpoint(db)?;
    if checkpoint.signer(&history).is_err() || !log::begins_with(db, &checkpoint)? {
        return Err(Error::damaged("the log does not match its signed checkpoint"));
    }
    Ok(drill)
}
