//! A standing share as the API shows it.

use quarterdeck_protocol::{AgentDid, ShareId, Time};
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Standing, Status};
use crate::{
    base::Result,
    core::ship::Ship,
    features::{
        agents::{self, addresses},
        shares,
    },
};

#[derive(Serialize, ToSchema)]
pub struct StandingShare {
    pub standing_share_id: String,
    /// Null where it is for every agent that records there, or for the workspace's team.
    pub agent: Option<String>,
    /// Whether it sends only what the members of the workspace's team record.
    pub team_only: bool,
    pub workspace: String,
    pub scope: String,
    pub recipient_id: String,
    pub recipient_did: AgentDid,
    pub onward: bool,
    pub from_start: bool,
    /// A captain, or its own agent.
    pub created_by: String,
    pub created_at: Time,
    pub status: Status,
    /// Why it is paused or stopped, or what an active one waits for.
    pub why: Option<String>,
    /// Items that it has put in shares, whatever became of those.
    pub item_count: u64,
    /// Items that it left out, and why it did so the last time.
    pub skipped_count: u64,
    pub last_skipped: Option<String>,
    /// Whether there are items that it has yet to deal with.
    pub has_backlog: bool,
    /// Its shares that wait for a person on this ship, and for the recipient's ship.
    pub held_shares: usize,
    pub queued_shares: usize,
    pub last_share_id: Option<ShareId>,
}

impl Standing {
    pub(super) fn view(self, ship: &Ship, db: &Connection) -> Result<StandingShare> {
        let agent = self.agent.as_ref().map(|did| agents::get(db, did)).transpose()?.map(|agent| agent.name);
        let batches = self.batches(db)?;
        let count = |wanted| batches.iter().filter(|(_, status)| *status == wanted).count();
        let recipient_id = match addresses::listed(db, &self.peer, &self.recipient)? {
            Some(recipient) => recipient.address(),
            None => addresses::source_name(ship, db, &self.recipient)?,
        };
        Ok(StandingShare {
            has_backlog: self.status != Status::Stopped
                && (count(shares::Status::Cancelled) > 0 || self.has_backlog(db)?),
            held_shares: count(shares::Status::Held),
            queued_shares: count(shares::Status::Queued),
            created_by: self.captain.or(agent.clone()).unwrap_or_default(),
            standing_share_id: self.id,
            agent,
            workspace: self.workspace,
            scope: self.scope,
            recipient_id,
            recipient_did: self.recipient,
            onward: self.onward,
            from_start: self.from_start,
            created_at: self.created_at,
            status: self.status,
            why: self.why,
            item_count: self.item_count,
            skipped_count: self.skipped_count,
            last_skipped: self.last_skipped,
            team_only: self.team_only,
            last_share_id: self.last_share_id,
        })
    }
}
