//! Agents' events and beliefs.

pub mod ask;
pub mod facts;
pub mod import;
pub mod index;
mod postings;
pub mod routes;
pub mod search;
mod tables;
pub mod tags;
pub mod view;
pub mod withdrawals;

use quarterdeck_protocol::{
    AgentDid, Hash, ItemId, ShipDid, Time,
    item::{Content, Hop, Kind},
    json, limits,
    log::Salt,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    base::{
        Error, Result, random,
        store::{Sql, Stored, Tx},
    },
    core::{feature::Feature, log, settings::KeptByReset},
    features::teams::Reader,
};

pub const DEFAULT_PLACE: &str = "default";
pub const SELECT: &str =
    "SELECT idx, id, items.kind, agents.did AS agent_did, agents.name AS agent, workspace, scope, items.status
    FROM items CROSS JOIN agents ON agents.rowid = items.agent";

pub fn feature() -> Feature {
    Feature::default()
        .with(tables::TABLES)
        .with(KeptByReset::of::<index::Edition>())
        .with(routes::routes())
        .with(import::routes())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ItemStatus)]
pub enum Status {
    Active,
    /// Withdrawn by the agent that recorded or sent it.
    Retracted,
    /// Withdrawn by our captain.
    Recalled,
    Erased,
}

#[derive(Clone, Deserialize)]
pub struct Row {
    pub idx: u64,
    pub id: ItemId,
    pub kind: Kind,
    pub agent_did: AgentDid,
    pub agent: String,
    pub workspace: String,
    pub scope: String,
    pub status: Status,
}

/// An item with its entry in the log.
pub struct Item {
    pub row: Row,
    pub time: Time,
    pub hash: Hash,
    /// The salt and the canonical content, unless erased.
    pub opening: Option<(Salt, String)>,
    pub content: Option<Content>,
}

impl Row {
    pub fn load(self, db: &Connection) -> Result<Item> {
        let entry = log::entry(db, self.idx)?;
        let content = entry.opening.as_ref().map(|(_, text)| serde_json::from_str(text)).transpose()?;
        Ok(Item { row: self, time: entry.time, hash: entry.hash, opening: entry.opening, content })
    }
}

pub fn find(db: &Connection, id: &ItemId) -> Result<Option<Row>> {
    db.maybe(&format!("{SELECT} WHERE id = ?"), id)
}

impl Item {
    /// How it came here, newest hop first. Erasure leaves this.
    pub fn origin(&self, db: &Connection) -> Result<Vec<Hop>> {
        if let Some(content) = &self.content {
            return Ok(content.origin.clone());
        }
        let kept: Option<Stored<_>> = db.maybe("SELECT origin FROM erased_origins WHERE item = ?", self.row.idx)?;
        Ok(kept.map(|kept| kept.0).unwrap_or_default())
    }
}

pub fn at(db: &Connection, index: u64) -> Result<Row> {
    db.one(&format!("{SELECT} WHERE idx = ?"), index)
}

/// The newest of its agent's beliefs that replaces this one.
pub fn replacement(db: &Connection, agent: &AgentDid, old: &ItemId) -> Result<Option<Row>> {
    let select = format!(
        "{SELECT} WHERE idx IN (SELECT new FROM replacements WHERE old = ?) AND +agents.did = ? ORDER BY idx DESC"
    );
    db.maybe(&select, (old, agent))
}

/// Every copy of an agent's item that shares have made, on whatever ship they made it.
pub fn copies(db: &Connection, agent: &AgentDid, id: &ItemId) -> Result<Vec<Row>> {
    db.all(&format!("{SELECT} WHERE origin_id = ? AND origin_agent = ? ORDER BY idx"), (id, agent))
}

/// Standing beliefs that rest on any of these items, at any depth, and are not among them.
pub fn resting_on(db: &Connection, rows: &[Row]) -> Result<Vec<Row>> {
    let select = format!(
        "WITH RECURSIVE roots (at) AS (SELECT value FROM json_each(?)),
         above (at) AS (SELECT belief FROM roots JOIN supports ON support = at UNION SELECT belief FROM above JOIN supports ON support = at)
         {SELECT} WHERE idx IN above AND idx NOT IN roots AND items.status = 'active' ORDER BY idx"
    );
    db.all(&select, Stored(rows.iter().map(|row| row.idx).collect::<Vec<_>>()))
}

/// The item, if the agent reads it: its own, or a teammate's in a team workspace.
pub fn find_for(db: &Connection, agent: &AgentDid, id: &ItemId) -> Result<Option<Row>> {
    match find(db, id)? {
        Some(row) if row.agent_did != agent && !Reader::of(db, agent)?.reads(db, row.idx)? => Ok(None),
        found => Ok(found),
    }
}

/// An item that the agent can read, and that still stands. Any other agent's looks the same as none.
pub fn citable(db: &Connection, agent: &AgentDid, member: &str, id: &ItemId) -> Result<Row> {
    match find_for(db, agent, id)?
        .ok_or_else(|| Error::not_found(format!("`{member}`: this agent has no item {id}.")))?
    {
        row if row.status == Status::Active => Ok(row),
        _ => Err(Error::conflict("withdrawn", format!("`{member}`: {id} has been retracted, recalled or erased."))),
    }
}

/// The same, for what only an item's own agent may do with it.
pub fn own(db: &Connection, agent: &AgentDid, member: &str, id: &ItemId) -> Result<Row> {
    let row = citable(db, agent, member, id)?;
    if row.agent_did != agent {
        let message = format!("`{member}`: {id} is {}'s. A teammate may read and cite it, and no more.", row.agent);
        return Err(Error::conflict("not_its_author", message));
    }
    Ok(row)
}

/// Content with a new id, and nothing in it yet.
pub fn blank(kind: Kind, agent: &AgentDid, now: Time) -> Content {
    Content {
        id: random::id(kind.id_prefix(), now).into(),
        agent: agent.clone(),
        workspace: DEFAULT_PLACE.into(),
        scope: DEFAULT_PLACE.into(),
        r#type: kind.name().into(),
        created_at: now,
        original_date: None,
        conclusion: None,
        confidence: None,
        supported_by: Vec::new(),
        replaces: Vec::new(),
        support_withheld: 0,
        data: None,
        attachments: Vec::new(),
        origin: Vec::new(),
    }
}

/// The canonical form of what an agent of ours wrote, if it is within the limits.
pub fn checked(content: &Content) -> Result<String> {
    content.check().map_err(Error::invalid)?;
    let text = json::canonical(content);
    let member = if content.kind() == Kind::Belief { "conclusion" } else { "data" };
    if text.len() > limits::ITEM_BYTES {
        return Err(Error::too_large(format!("`{member}` makes the item larger than {} bytes.", limits::ITEM_BYTES)));
    }
    json::screen(text.as_bytes(), limits::DATA_DEPTH + 1)
        .map_err(|_| Error::invalid(format!("`{member}` nests deeper than {} levels.", limits::DATA_DEPTH)))?;
    Ok(text)
}

/// Logs and indexes an item, given also in canonical form. Returns its index and hash.
pub fn insert(tx: &mut Tx, content: &Content, text: &str) -> Result<(u64, Hash)> {
    let kind = content.kind();
    let (index, hash) = log::append_canonical(tx, kind.into(), text)?;
    let hop = content.origin.first();
    let agent: i64 = tx.one("SELECT rowid FROM agents WHERE did = ?", &content.agent)?;
    tx.run(
        "INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, 'active', ?, ?, ?, ?, NULL, ?)",
        (
            index,
            &content.id,
            kind,
            agent,
            &content.workspace,
            &content.scope,
            hop.map(|hop| &hop.source_ship),
            hop.map(|hop| &hop.source_agent_did),
            hop.map(|hop| &hop.share_id),
            hop.map(|hop| hop.original_hash),
            hop.map(|hop| &hop.original_id),
        ),
    )?;
    for support in &content.supported_by {
        if let Some(support) = tx.maybe::<u64>("SELECT idx FROM items WHERE id = ?", &support.id)? {
            tx.run("INSERT OR IGNORE INTO supports VALUES (?, ?)", (support, index))?;
        }
    }
    for old in &content.replaces {
        tx.run("INSERT OR IGNORE INTO replacements VALUES (?, ?)", (old, index))?;
    }
    for file in &content.attachments {
        tx.run("INSERT OR IGNORE INTO item_files VALUES (?, ?)", (index, file.hash))?;
    }
    tx.run("UPDATE item_counts SET count = count + 1 WHERE kind = ?", kind)?;
    index::add(tx, index, content);
    Ok((index, hash))
}

/// Marks an item that stood as withdrawn. Its text stays, for audit. Returns whether it stood.
pub fn withdraw(tx: &mut Tx, row: &Row, status: Status) -> Result<bool> {
    let stood = tx.run("UPDATE items SET status = ? WHERE idx = ? AND status = 'active'", (status, row.idx))? > 0;
    tx.run("UPDATE item_counts SET count = count - ? WHERE kind = ?", (stood, row.kind))?;
    Ok(stood)
}

/// Lets a recalled item stand again.
pub fn reinstate(tx: &Tx, row: &Row) -> Result<()> {
    let stands = tx.run("UPDATE items SET status = 'active' WHERE idx = ? AND status = 'recalled'", row.idx)?;
    tx.run("UPDATE item_counts SET count = count + ? WHERE kind = ?", (stands, row.kind)).map(drop)
}

/// Notes the ship from which an item's agent brought it.
pub fn note_brought(tx: &Tx, index: u64, from: &ShipDid) -> Result<()> {
    tx.run("UPDATE items SET brought_from = ? WHERE idx = ?", (from, index)).map(drop)
}
