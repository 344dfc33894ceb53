//! The agents that were served an item, under whichever id they know it.

use quarterdeck_protocol::{ItemId, Time};
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    base::{
        Result,
        store::{Sql, Stored},
    },
    features::{
        agents::Status,
        knowledge::{self, Row},
        reads::Way,
    },
};

#[derive(Serialize, ToSchema)]
pub struct FirstRead {
    pub agent: String,
    /// The agent's status today.
    pub agent_status: Status,
    pub first_served_at: Time,
    pub way: Way,
    /// The item itself, or the copy that it was served.
    pub item_id: ItemId,
}

/// The other items here that shares made from this one or from its original. An import's claim of origin counts for nothing.
pub fn copies(db: &Connection, row: &Row) -> Result<Vec<Row>> {
    let select = format!(
        "WITH RECURSIVE kin (item, holder) AS (
            SELECT ?1, ?2
            UNION SELECT origin_id, origin_agent FROM kin CROSS JOIN items ON items.id = item
                CROSS JOIN agents ON number = items.agent WHERE did = holder AND origin_share != 'import'
            UNION SELECT items.id, did FROM kin CROSS JOIN items ON origin_id = item
                CROSS JOIN agents ON number = items.agent WHERE origin_agent = holder AND origin_share != 'import')
         {} WHERE items.id IN (SELECT item FROM kin) AND (+items.id, +agents.did) IN kin AND items.id != ?1 ORDER BY idx",
        knowledge::SELECT
    );
    db.all(&select, (&row.id, &row.agent_did))
}

/// Each agent once, with its earliest read of any of these items.
pub fn first_reads(db: &Connection, items: &[Row]) -> Result<Vec<FirstRead>> {
    // Beside `min`, SQLite takes the other columns from the row that has it.
    let select = "SELECT name, agents.status, min(time) AS first, way, items.id FROM json_each(?)
        CROSS JOIN first_reads ON item = value CROSS JOIN items ON idx = item CROSS JOIN agents ON number = first_reads.agent
        GROUP BY number ORDER BY first, name";
    let rows = db.all(select, Stored(Vec::from_iter(items.iter().map(|row| row.idx))))?;
    let read = |(agent, agent_status, millis, way, item_id)| FirstRead {
        agent,
        agent_status,
        first_served_at: Time::from_millis(millis),
        way,
        item_id,
    };
    Ok(rows.into_iter().map(read).collect())
}
