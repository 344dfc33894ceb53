//! Things that a ship can run, and the one gate through which anyone outside runs them.

pub mod capabilities;
pub mod gate;
pub mod gossip;
mod results;
pub mod routes;
mod run;
pub mod runs;
mod tables;

use futures_util::future::BoxFuture;
use quarterdeck_protocol::{AgentDid, item, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        feature::{Feature, Part},
        log::acts::{Act, THE_SHIP},
        post::Introduction,
        ship::{Ship, Task, While},
    },
};

/// An agent's endpoint runs only while the agent is on duty here.
const RUNNABLE: &str =
    "status = 'approved' AND (agent IS NULL OR agent IN (SELECT did FROM agents WHERE status = 'active'))";

pub fn feature() -> Feature {
    Feature::default()
        .with(tables::TABLES)
        .with(routes::routes())
        .with(runs::routes())
        .with(capabilities::routes())
        .with(gossip::GOSSIP)
        .with(Introduction(gossip::tell))
        .with(Task::new(While::Listening, gossip::keep_fresh))
        .with_state::<gate::RunPlaces>()
}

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
    pub agent: Option<AgentDid>,
    pub status: Status,
}

/// Takes objects off a list that a wire publishes.
pub struct Unpublish(pub fn(&Connection, &[String]) -> Result<()>);

impl Part for Unpublish {}

/// An object at work. Its error is a sentence that the caller may read.
type Running<'a> = BoxFuture<'a, Result<Value, String>>;

/// Runs the objects of a kind that another wire serves, given the key, the parameters and the invocation's id.
pub struct Runner {
    pub kind: Kind,
    pub run: for<'a> fn(&'a Ship, &'a str, &'a Value, &'a str) -> Running<'a>,
}

impl Part for Runner {}

/// Finds a node on another wire by its name, and gives the label under which it holds grants and links.
pub struct OtherNodes(pub fn(&Connection, &str) -> Result<Option<String>>);

impl Part for OtherNodes {}

pub fn other_node(ship: &Ship, db: &Connection, name: &str) -> Result<Option<String>> {
    ship.features.all::<OtherNodes>().find_map(|nodes| nodes.0(db, name).transpose()).transpose()
}

pub fn runnable(db: &Connection, key: &str) -> Result<Option<Object>> {
    db.maybe(&format!("SELECT * FROM objects WHERE key = ? AND {RUNNABLE}"), key)
}

pub fn all_runnable(db: &Connection) -> Result<Vec<Object>> {
    db.all(&format!("SELECT * FROM objects WHERE {RUNNABLE} ORDER BY key"), ())
}

/// A grant or a listing was for the object that had the key then, so none outlives it.
pub fn end_grants(ship: &Ship, tx: &Tx, keys: &[String]) -> Result<()> {
    capabilities::take_out(tx, keys)?;
    ship.features.all::<Unpublish>().try_for_each(|unpublish| unpublish.0(tx, keys))
}

/// An agent that has left answers no calls here, so its objects and their grants go with it.
pub fn remove_of_agent(ship: &Ship, tx: &mut Tx, agent: &AgentDid) -> Result<()> {
    let removed: Vec<Object> = tx.all("DELETE FROM objects WHERE agent = ? RETURNING *", agent)?;
    if removed.is_empty() {
        return Ok(());
    }
    for object in removed {
        end_grants(ship, tx, std::slice::from_ref(&object.key))?;
        let deed = format!("removed the object {}, as its agent has left", object.key);
        Act::new(THE_SHIP, "object.remove", deed).change(object, ()).record(tx)?;
    }
    gossip::spread(ship, tx)
}

/// Adds an object, and returns whether its key was free.
pub fn add(tx: &Tx, object: &Object) -> Result<bool> {
    let Object { key, kind, url, description, registered_by, agent, status } = object;
    let row = (key, kind, url, description, registered_by, agent, status);
    Ok(tx.run("INSERT OR IGNORE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?)", row)? > 0)
}

/// Removes those of the keys that are objects of this kind, and returns them. Their grants are the caller's to end.
pub fn remove(tx: &Tx, kind: Kind, keys: &[String]) -> Result<Vec<String>> {
    tx.all(
        "DELETE FROM objects WHERE kind = ? AND key IN (SELECT value FROM json_each(?)) RETURNING key",
        (kind, Stored(keys)),
    )
}

pub fn checked_key(member: &str, key: &str) -> Result<String> {
    if item::is_agent_name(key) {
        return Ok(key.into());
    }
    Err(Error::invalid(format!("`{member}` must be 1 to {} of A-Z, a-z, 0-9, `_`, `-` and `.`.", limits::NAME_CHARS)))
}
