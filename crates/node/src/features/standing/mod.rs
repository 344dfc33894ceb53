//! Standing shares: what is recorded in a workspace and scope goes to a recipient, in batches.
//!
//! Each batch is an ordinary share by the items' own agent, so both ships' gates judge it, and withdrawals and corrections
//! follow it. Only what was recorded here goes, and never what came in a share, so two of them cannot feed each other.

mod batches;
mod due;
pub mod routes;
mod sending;
mod tables;
pub mod view;

use quarterdeck_protocol::{AgentDid, ShareId, ShipDid, Time};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        feature::Feature,
        ship::{Ship, Task, While},
    },
};

const SELECT: &str = "SELECT * FROM standing_shares";

pub fn feature() -> Feature {
    Feature::default().with(tables::TABLES).with(routes::routes()).with(Task::new(While::Open, sending::keep_sending))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = StandingStatus)]
pub enum Status {
    Active,
    /// What is recorded meanwhile goes once a captain resumes it.
    Paused,
    Stopped,
}

#[derive(Clone, Deserialize)]
struct Standing {
    idx: u64,
    id: String,
    agent: Option<AgentDid>,
    workspace: String,
    scope: String,
    recipient: AgentDid,
    peer: ShipDid,
    onward: bool,
    from_start: bool,
    captain: Option<String>,
    created_at: Time,
    status: Status,
    why: Option<String>,
    next: u64,
    item_count: u64,
    skipped_count: u64,
    last_share_id: Option<ShareId>,
    last_skipped: Option<String>,
    team_only: bool,
}

impl Standing {
    fn at(db: &Connection, index: u64) -> Result<Option<Self>> {
        db.maybe(&format!("{SELECT} WHERE idx = ?"), index)
    }

    fn address(&self) -> String {
        format!("{}@{}", self.recipient, self.peer)
    }

    fn set_status(&self, tx: &mut Tx, status: Status, why: Option<&str>) -> Result<()> {
        tx.changed();
        tx.run("UPDATE standing_shares SET status = ?, why = ? WHERE idx = ?", (status, why, self.idx)).map(drop)
    }
}

/// The addresses to which what an agent records in a place will go.
pub fn recipients_of(
    ship: &Ship,
    db: &Connection,
    agent: &AgentDid,
    workspace: &str,
    scope: &str,
) -> Result<Vec<String>> {
    let select = format!("{SELECT} WHERE status != 'stopped' AND workspace = ? AND scope = ? ORDER BY idx");
    let mut recipients = Vec::new();
    for standing in db.all::<Standing>(&select, (workspace, scope))? {
        let is_meant = standing.agent.as_ref().is_none_or(|only| only == agent) && standing.recipient != agent;
        if is_meant && standing.why_not_of(db, agent)?.is_none() {
            recipients.push(standing.view(ship, db)?.recipient_id);
        }
    }
    Ok(recipients)
}

/// How many go to a peer's agents, and have not been stopped.
pub fn count_to(db: &Connection, peer: &ShipDid) -> Result<u64> {
    db.one("SELECT count(*) FROM standing_shares WHERE peer = ? AND status != 'stopped'", peer)
}

pub fn stop_all_to(tx: &Tx, peer: &ShipDid, why: &str) -> Result<()> {
    tx.run("UPDATE standing_shares SET status = 'stopped', why = ? WHERE peer = ? AND status != 'stopped'", (why, peer))
        .map(drop)
}
