//! Things that a ship can run, and the one gate through which anyone outside runs them.

pub mod capabilities;
pub mod gate;
pub mod routes;
mod run;
pub mod runs;

use quarterdeck_protocol::{item, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Error, Result, a2a, ard,
    store::{Sql, Tx},
};

pub const SCHEMA: &str = include_str!("schema.sql");
/// An agent's endpoint runs only while the agent is on duty here.
const RUNNABLE: &str =
    "status = 'approved' AND (agent IS NULL OR agent IN (SELECT did FROM agents WHERE status = 'active'))";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ObjectKind)]
pub enum Kind {
    Builtin,
    Http,
    /// A skill of an outside A2A agent.
    A2a,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ObjectStatus)]
pub enum Status {
    /// An agent has registered it, and it runs for nobody until a captain approves.
    Pending,
    Approved,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = ShipObject)]
pub struct Object {
    pub key: String,
    pub kind: Kind,
    pub url: Option<String>,
    pub description: String,
    pub registered_by: String,
    pub agent: Option<String>,
    pub status: Status,
}

pub fn runnable(db: &Connection, key: &str) -> Result<Option<Object>> {
    db.maybe(&format!("SELECT * FROM objects WHERE key = ? AND {RUNNABLE}"), key)
}

pub fn all_runnable(db: &Connection) -> Result<Vec<Object>> {
    db.all(&format!("SELECT * FROM objects WHERE {RUNNABLE} ORDER BY key"), ())
}

/// A grant or a listing was for the object that had the key then, so none outlives it.
pub fn end_grants(tx: &Tx, keys: &[String]) -> Result<()> {
    capabilities::take_out(tx, keys)?;
    a2a::unpublish(tx, keys)?;
    ard::unpublish(tx, keys)
}

pub fn checked_key(member: &str, key: &str) -> Result<String> {
    if item::is_agent_name(key) {
        return Ok(key.into());
    }
    Err(Error::invalid(format!("`{member}` must be 1 to {} of A-Z, a-z, 0-9, `_`, `-` and `.`.", limits::NAME_CHARS)))
}
