//! Team workspaces: agents that read each other's items in one workspace, with no copies.
//!
//! A team reads what its members recorded there. What came from elsewhere it reads only once someone on this ship has
//! let it in for the team, since whoever sends an item also names its workspace.

pub mod routes;
mod tables;

use quarterdeck_protocol::{AgentDid, Hash};
use rusqlite::Connection;

use crate::{
    base::{
        Result,
        store::{Filter, Sql, Stored},
    },
    core::feature::Feature,
};

/// The members that read: those on this ship, who have not been away since a captain named them.
const READERS: &str = "team_members JOIN agents ON did = team_members.agent AND agents.moves = team_members.moves
    AND agents.status NOT IN ('departed', 'retired')";

/// Holds for a row of `items`, joined with its agent, that is one agent's own or is read by the team of one of some
/// workspaces.
const OWN_OR_TEAMS: &str = "+agents.did = ? OR items.workspace IN (SELECT value FROM json_each(?)) AND EXISTS (
    SELECT 1 FROM team_members WHERE team_members.workspace = items.workspace AND team_members.agent = agents.did
    AND (origin_ship IS NULL AND (brought_from IS NULL OR items.idx < since) OR items.idx IN team_items))";

const ITEMS: &str = "SELECT agents.did FROM items CROSS JOIN agents ON agents.rowid = items.agent";

pub fn feature() -> Feature {
    Feature::default().with(tables::TABLES).with(routes::routes())
}

/// An agent, with the workspaces that it reads as one of a team.
pub struct Reader {
    pub agent: AgentDid,
    teams: Vec<String>,
}

impl Reader {
    pub fn of(db: &Connection, agent: &AgentDid) -> Result<Self> {
        let teams = db.all(&format!("SELECT workspace FROM {READERS} WHERE did = ? ORDER BY workspace"), agent)?;
        Ok(Self { agent: agent.clone(), teams })
    }

    /// Narrows `items`, joined with their agents, to those that it reads.
    pub fn filter(&self) -> Filter {
        Filter::default().and(OWN_OR_TEAMS, Some((&self.agent, Stored(&self.teams))))
    }

    pub fn reads(&self, db: &Connection, item: u64) -> Result<bool> {
        Ok(!self.filter().and("idx = ?", Some(item)).all::<AgentDid>(db, ITEMS, "")?.is_empty())
    }

    /// The agent of an item that it reads, and that has this attachment.
    pub fn holder_of(&self, db: &Connection, file: Hash) -> Result<Option<AgentDid>> {
        let filter = self.filter().and("idx IN (SELECT item FROM item_files WHERE hash = ?)", Some(file));
        Ok(filter.all(db, ITEMS, "LIMIT 1")?.pop())
    }

    /// The items that it reads, and that have this attachment.
    pub fn items_with(&self, db: &Connection, file: Hash) -> Result<Vec<u64>> {
        let filter = self.filter().and("idx IN (SELECT item FROM item_files WHERE hash = ?)", Some(file));
        filter.all(db, "SELECT idx FROM items CROSS JOIN agents ON agents.rowid = items.agent", "")
    }

    /// Each other agent whose items it may read, with the workspace, in the order of the workspaces.
    pub fn teammates(&self, db: &Connection) -> Result<Vec<(String, AgentDid)>> {
        let select = "SELECT workspace, agent FROM team_members
            WHERE workspace IN (SELECT value FROM json_each(?)) AND agent != ? ORDER BY workspace";
        db.all(select, (Stored(&self.teams), &self.agent))
    }
}

pub fn has_team(db: &Connection, workspace: &str) -> Result<bool> {
    db.exists("SELECT 1 FROM team_members WHERE workspace = ?", workspace)
}

pub fn has_member(db: &Connection, workspace: &str, agent: &AgentDid) -> Result<bool> {
    db.exists("SELECT 1 FROM team_members WHERE workspace = ? AND agent = ?", (workspace, agent))
}

/// The names of the others who read a workspace together with this agent.
pub fn others(db: &Connection, workspace: &str, agent: &AgentDid) -> Result<Vec<String>> {
    let select = format!(
        "SELECT name FROM {READERS} WHERE workspace = ?1 AND did != ?2
         AND EXISTS (SELECT 1 FROM team_members WHERE workspace = ?1 AND agent = ?2) ORDER BY name"
    );
    db.all(&select, (workspace, agent))
}

/// The names of those who read an item besides its own agent.
pub fn readers_of(db: &Connection, item: u64) -> Result<Vec<String>> {
    let workspace: String = db.one("SELECT workspace FROM items WHERE idx = ?", item)?;
    let anyone = Reader { agent: "".into(), teams: vec![workspace.clone()] };
    let author = anyone.filter().and("idx = ?", Some(item)).all::<AgentDid>(db, ITEMS, "")?.pop();
    author.map_or(Ok(Vec::new()), |author| others(db, &workspace, &author))
}

/// Lets the team of its workspace read an item that came from elsewhere.
pub fn let_in(db: &Connection, item: u64) -> Result<()> {
    db.run("INSERT OR IGNORE INTO team_items VALUES (?)", item).map(drop)
}
