//! Replay marks, by which an envelope is delivered at most once.

use std::time::Duration;

use quarterdeck_protocol::{Code, Hash, envelope::Header};
use rusqlite::Connection;

use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::ship::Ship,
};

/// Marks outlive their envelopes by this much, so a clock that is set back revives none.
const MARGIN: Duration = Duration::from_secs(26 * 60 * 60);
const REPLAYED: &str = "This envelope has been delivered before.";

fn key(header: &Header) -> (i64, [u8; 16]) {
    let hash = Hash::of_parts(&[header.source.as_bytes(), b"\n", header.id.as_bytes()]);
    (header.expires_at.millis(), std::array::from_fn(|at| hash.0[at]))
}

pub fn check(db: &Connection, header: &Header) -> Result<()> {
    let seen =
        db.prepare_cached("SELECT 1 FROM replay_marks WHERE expires_at = ? AND mark = ?")?.exists(key(header))?;
    Ok(Code::Replayed.unless(!seen, REPLAYED)?)
}

/// Checks again under the writer, since twins can pass `check` together.
pub fn mark(tx: &mut Tx, header: &Header) -> Result<()> {
    let added = tx.prepare_cached("INSERT OR IGNORE INTO replay_marks VALUES (?, ?)")?.execute(key(header))?;
    Ok(Code::Replayed.unless(added == 1, REPLAYED)?)
}

pub fn forget_old(_: &Ship, tx: &mut Tx) -> Result<()> {
    tx.run("DELETE FROM replay_marks WHERE expires_at < ?", (tx.now - MARGIN).millis()).map(drop)
}
