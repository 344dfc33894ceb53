//! When each agent was first served each item. Whatever gives an agent an item's text calls `note`.

mod buffer;
mod tables;

use quarterdeck_protocol::Time;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    base::{
        Result,
        store::{Sql, Stored},
    },
    core::{
        api::{Call, Role},
        buffers::Buffer,
        feature::Feature,
        log,
        ship::{Task, While},
    },
};

pub use buffer::save;

pub fn feature() -> Feature {
    Feature::default()
        .with(tables::TABLES)
        .with_state::<buffer::Reads>()
        .with(Task::new(While::Listening, buffer::keep_saving))
        .with(Buffer(|ship| Box::pin(save(ship))))
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ReadWay)]
pub enum Way {
    /// In a list, a search or the answer to a question.
    Search,
    /// By its id, or beside another item that was fetched so.
    Item,
    Attachment,
    Feed,
    Export,
    /// In a share of the agent's own, or the preview of one.
    Share,
    Withdrawal,
    /// In the result of an MCP tool.
    Mcp,
}

/// Only an agent's own token counts: a person who looks at an agent's items is not that agent.
fn counts(call: &Call) -> bool {
    call.caller.role == Role::Agent && !call.is_relayed
}

/// Notes that the caller is served the items at these places in the log. It never waits for the writer.
pub fn note(call: &Call, way: Way, items: impl IntoIterator<Item = u64>) {
    if counts(call) {
        buffer::add(&call.ship, &call.caller.holder, way, items);
    }
}

/// The same for items that are known by their ids. Erased ones have no text to serve.
pub fn note_ids(call: &Call, db: &Connection, way: Way, ids: &[impl Serialize]) -> Result<()> {
    if counts(call) && !ids.is_empty() {
        let select = "SELECT idx FROM json_each(?) CROSS JOIN items ON items.id = value WHERE status != 'erased'";
        note(call, way, db.all::<u64>(select, Stored(ids))?);
    }
    Ok(())
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ReadGapCause)]
pub enum Cause {
    /// An earlier version ran the ship, and recorded no reads.
    Upgrade,
    /// The ship went back to a backup.
    Restore,
    /// The database took no writes for so long that some were dropped.
    Overload,
}

/// A time whose reads are not all on record.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = ReadGap)]
pub struct Gap {
    pub cause: Cause,
    /// Absent where it reaches back to the ship's beginning.
    pub since: Option<Time>,
    pub until: Time,
}

pub fn note_gap(db: &Connection, cause: Cause, since: Time, until: Time) -> Result<()> {
    db.run("INSERT INTO read_gaps VALUES (?, ?, ?, ?)", (cause, since, until, log::size(db)?)).map(drop)
}

/// The gaps in which the item at this place in the log could have been read, oldest first.
pub fn gaps(db: &Connection, item: u64) -> Result<Vec<Gap>> {
    db.all("SELECT cause, since, until FROM read_gaps WHERE log_size > ? ORDER BY rowid", item)
}

/// The last entry of the backup that was restored last before this place in the log, or else that place.
pub fn end_of_last_backup(db: &Connection, place: u64) -> Result<u64> {
    let select = "SELECT coalesce(max(log_size) - 1, ?1) FROM read_gaps WHERE cause = ?2 AND log_size <= ?1";
    db.one(select, (place, Cause::Restore))
}
