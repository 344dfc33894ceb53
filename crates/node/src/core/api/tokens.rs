//! Bearer tokens. Only their hashes are stored.

use quarterdeck_protocol::Hash;
use rusqlite::Connection;

use super::{Caller, Role};
use crate::base::{Result, random, store::Sql};

pub fn mint(db: &Connection, role: Role, name: &str, holder: &str) -> Result<String> {
    let token = format!("qd_{}", random::hex::<32>());
    db.run("INSERT INTO tokens VALUES (?, ?, ?, ?)", (Hash::of(&token), role, name, holder))?;
    Ok(token)
}

pub fn revoke_all(db: &Connection, holder: &str) -> Result<()> {
    db.run("DELETE FROM tokens WHERE holder = ?", holder).map(drop)
}

pub fn holder(db: &Connection, token: Hash) -> Result<Option<Caller>> {
    db.maybe("SELECT name, role, holder FROM tokens WHERE hash = ?", token)
}
