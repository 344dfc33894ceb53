//! Bearer tokens. Only their hashes are stored.

use quarterdeck_protocol::Hash;
use rusqlite::Connection;

use super::{Caller, Role};
use crate::base::{Result, random, store::Sql};

pub fn mint(db: &Connection, role: Role, name: &str, holder: &str) -> Result<String> {
    let token = format!("qd_{}", random::hex::<32>());
    db.run("INSERT INTO tokens VALUES (?, ?, ?, ?, 0)", (Hash::of(&token), role, name, holder))?;
    db.run("DELETE FROM voided_tokens WHERE holder = ?", holder)?;
    Ok(token)
}

/// Makes the token for `captain.token`, and revokes those that it has held. An earlier version's bears no mark.
pub fn mint_for_folder(db: &Connection, captain: &str, in_file: Hash) -> Result<String> {
    db.run("DELETE FROM tokens WHERE in_folder OR hash = ?", in_file)?;
    let token = mint(db, Role::Captain, captain, captain)?;
    db.run("UPDATE tokens SET in_folder = 1 WHERE hash = ?", Hash::of(&token)).map(|_| token)
}

pub fn is_in_folder(db: &Connection, token: Hash) -> Result<bool> {
    db.exists("SELECT 1 FROM tokens WHERE hash = ? AND in_folder", token)
}

pub fn revoke_all(db: &Connection, holder: &str) -> Result<()> {
    db.run("DELETE FROM voided_tokens WHERE holder = ?", holder)?;
    db.run("DELETE FROM tokens WHERE holder = ?", holder).map(drop)
}

pub fn holder(db: &Connection, token: Hash) -> Result<Option<Caller>> {
    db.maybe("SELECT name, role, holder FROM tokens WHERE hash = ?", token)
}
