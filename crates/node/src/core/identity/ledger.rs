//! Our own identity ledger: appending blocks, and proving that they are in the log.

use quarterdeck_protocol::{
    identity::{
        key_event::KeyEvent,
        ledger::{Block, Kind, Tip},
        papers::Inclusion,
    },
    log::Checkpoint,
};
use rusqlite::Connection;
use serde_json::Value;

use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::log,
};

/// The signed tip, unless this commit has added blocks. Rows that were edited or cut off behind our
/// back must not find their way into the next checkpoint.
pub fn tip(db: &Connection) -> Result<Tip> {
    let signed = db
        .maybe::<String>("SELECT note FROM checkpoint", ())?
        .map(|note| Checkpoint::read(&note))
        .transpose()
        .map_err(Error::damaged)?;
    let (size, tip) = signed.map(|signed| (signed.size, signed.ledger)).unwrap_or_default();
    let added = db.maybe(
        "SELECT idx + 1, hash FROM ledger WHERE idx >= ? AND log_idx >= ? ORDER BY idx DESC LIMIT 1",
        (tip.length, size),
    )?;
    Ok(added.map_or(tip, |(length, hash)| Tip { length, hash }))
}

pub fn append(
    tx: &mut Tx,
    kind: Kind,
    subject: &str,
    credential: Option<Value>,
    key_event: Option<KeyEvent>,
) -> Result<u64> {
    let block = Block::after(tip(tx)?, kind, tx.now, subject, credential, key_event);
    let (log_index, _) = log::append_canonical(tx, log::Kind::Ledger, &block.log_content())?;
    tx.run("INSERT OR REPLACE INTO ledger VALUES (?, ?, ?, ?)", (block.index, Stored(&block), block.hash, log_index))?;
    Ok(block.index)
}

pub fn block(db: &Connection, index: u64) -> Result<Block> {
    let block: Option<Stored<Block>> = db.maybe("SELECT block FROM ledger WHERE idx = ?", index)?;
    block.map(|block| block.0).ok_or_else(|| Error::damaged("a ledger block is missing"))
}

pub fn certificate(db: &Connection, index: u64) -> Result<Value> {
    Ok(block(db, index)?.credential.unwrap_or_default())
}

/// A committed block's proof under the newest checkpoint.
pub fn inclusion(db: &Connection, index: u64) -> Result<Inclusion> {
    let log_index = db.one("SELECT log_idx FROM ledger WHERE idx = ?", index)?;
    let (salt, _) = log::entry(db, log_index)?.opening.ok_or_else(|| Error::damaged("a block's log entry is empty"))?;
    let checkpoint = log::checkpoint(db)?;
    let path = log::tree::inclusion(db, checkpoint.size, log_index)?.path.iter().map(|step| step.hash).collect();
    Ok(Inclusion { salt, log_index, path, checkpoint: checkpoint.note })
}
