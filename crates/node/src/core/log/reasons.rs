//! Reasons in people's words. Each is a log entry of its own, which can be erased while what cites it stays whole.

use quarterdeck_protocol::{Hash, json, log::Salt, reason::Reason};
use rusqlite::Connection;

use crate::base::{
    Result, random,
    store::{Sql, Tx},
};

pub fn salted(text: String) -> Reason {
    Reason { salt: Salt(random::bytes()), text }
}

/// Another ship's reason keeps its salt, so that it can be shown back with what that ship signed. Returns its index and hash.
pub fn append(tx: &mut Tx, reason: &Reason) -> Result<(u64, Hash)> {
    super::append_salted(tx, super::Kind::Reason, reason.salt, &json::canonical(&reason.text))
}

/// Nothing, once it is erased.
pub fn at(db: &Connection, index: u64) -> Result<Option<Reason>> {
    let opening = super::entry(db, index)?.opening;
    opening.map(|(salt, content)| Ok(Reason { salt, text: serde_json::from_str(&content)? })).transpose()
}

pub fn text_at(db: &Connection, index: u64) -> Result<Option<String>> {
    Ok(at(db, index)?.map(|reason| reason.text))
}

pub fn erase(tx: &Tx, index: u64) -> Result<()> {
    tx.run("UPDATE log SET salt = NULL, content = NULL WHERE idx = ? AND kind = 'reason'", index).map(drop)
}
