//! What a standing share has yet to send, and what keeps it from that.

use quarterdeck_protocol::{AgentDid, ShareId, item::Kind, limits, receipt::DeciderKind};
use rusqlite::Connection;

use super::Standing;
use crate::{
    base::{
        Result,
        store::{Filter, Sql},
    },
    core::{peers, ship::Ship},
    features::{
        agents::{
            self,
            addresses::{self, Listed},
            sight,
        },
        knowledge::{
            self, Row,
            search::{self, Selection},
            tags,
        },
        receipts,
        shares::{Status, kept, sent},
        teams,
    },
};

pub enum Obstacle {
    /// It may pass.
    Wait(String),
    End(String),
}

impl Standing {
    /// Its recipient, if anything can be sent now.
    pub(super) fn way(&self, ship: &Ship, db: &Connection) -> Result<Result<Listed, Obstacle>> {
        if let Some(agent) = self.agent.as_ref().map(|did| agents::get(db, did)).transpose()?
            && matches!(agent.status, agents::Status::Departed | agents::Status::Retired)
        {
            return Ok(Err(Obstacle::End(format!("{} no longer works on this ship.", agent.name))));
        }
        let open = || peers::find(db, &self.peer)?.map_or(Ok(()), |peer| peer.require_open());
        match open().and_then(|()| addresses::resolve(ship, db, &self.address())) {
            Ok(recipient) => Ok(Ok(recipient)),
            Err(error) if error.code == addresses::UNKNOWN => {
                Ok(Err(Obstacle::Wait("Its recipient has been retired, or its ship no longer shows it.".into())))
            }
            Err(error) if error.status.is_client_error() => {
                let why = error.message.trim_start_matches("`recipient_id`: ").to_owned();
                Ok(Err(if error.code == "agent_moved" { Obstacle::End(why) } else { Obstacle::Wait(why) }))
            }
            Err(error) => Err(error),
        }
    }

    /// Why it sends nothing of this agent's, if that is so.
    pub(super) fn why_not_of(&self, db: &Connection, agent: &AgentDid) -> Result<Option<&'static str>> {
        Ok(if matches!(agents::status(db, agent)?, Some(agents::Status::Departed | agents::Status::Retired)) {
            Some("no longer works on this ship")
        } else if !sight::sees(db, &self.peer, agent)? {
            Some("is hidden from the recipient's ship")
        } else if self.team_only && !teams::has_member(db, &self.workspace, agent)? {
            Some("is not in the workspace's team")
        } else {
            None
        })
    }

    /// The oldest standing items that it has not dealt with. What an agent has brought from another ship since it was
    /// made is not among them.
    pub(super) fn next_items(&self, db: &Connection, most: usize) -> Result<Vec<Row>> {
        let agent = self.agent.as_deref().unwrap_or("");
        let places = [Kind::Belief, Kind::Event].map(|kind| tags::place(kind, agent, &self.workspace, &self.scope));
        let filter = Filter::default()
            .and("+agents.did = ?", self.agent.as_ref())
            .and("workspace = ? AND scope = ?", Some((&self.workspace, &self.scope)))
            .and("items.status = 'active' AND (brought_from IS NULL OR idx < ?)", Some(self.idx));
        let selection = Selection::new(filter, &places)
            .narrowed(|filter| filter.when(true, "origin_ship IS NULL"), &[tags::origin("local")]);
        let filter = selection.indexed().and("item_search.rowid >= ?", Some(self.next));
        filter.all(db, &search::matching(), &format!("ORDER BY item_search.rowid LIMIT {most}"))
    }

    pub(super) fn has_backlog(&self, db: &Connection) -> Result<bool> {
        Ok(!self.next_items(db, 1)?.is_empty())
    }

    /// As many of its next items as make one step.
    pub(super) fn next_step(&self, db: &Connection) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let mut bytes = 0;
        for row in self.next_items(db, limits::STANDING_BATCH_ITEMS)? {
            bytes += db.one::<usize>("SELECT octet_length(content) FROM log WHERE idx = ?", row.idx)?;
            rows.push(row);
            if bytes >= limits::STANDING_BATCH_BYTES {
                break;
            }
        }
        Ok(rows)
    }

    /// Its batches that the recipient's ship was not known to have, as they stand now.
    pub(super) fn batches(&self, db: &Connection) -> Result<Vec<(ShareId, Status)>> {
        db.all("SELECT share_id, status FROM standing_batches CROSS JOIN sent USING (share_id) WHERE standing = ? AND is_open ORDER BY idx", self.idx)
    }
}

pub fn is_open(batch: Status) -> bool {
    matches!(batch, Status::Held | Status::Queued)
}

/// What still stands of a batch that the ship itself cancelled, as when one of its items was withdrawn.
/// One that a person or its agent cancelled stays so.
pub fn left_over(db: &Connection, share_id: &ShareId) -> Result<Vec<Row>> {
    let last = receipts::of_share(db, share_id)?.pop();
    if last.is_none_or(|signed| signed.receipt.decided_by.kind != DeciderKind::Checks) {
        return Ok(Vec::new());
    }
    let chosen = sent::get(db, share_id)?.unsent(db)?.into_iter().filter(|item| item.chosen);
    let mut rows = chosen.map(|item| knowledge::at(db, item.idx)).collect::<Result<Vec<_>>>()?;
    rows.retain(|row| row.status == knowledge::Status::Active);
    Ok(rows)
}

/// Whether any share has offered the item to this recipient, whatever came of that, or it was kept from it.
/// After a restore, the recipient's ship has said what it got in the gap.
pub fn is_settled(db: &Connection, row: &Row, recipient: &Listed) -> Result<bool> {
    let select = format!(
        "SELECT 1 FROM sent WHERE idx IN (
            SELECT share FROM sent_items WHERE item = ?1 UNION ALL SELECT share FROM unsent_items WHERE item = ?1 AND chosen
        ) AND +status != 'cancelled' AND {}
        UNION ALL SELECT 1 FROM passed WHERE subject = ?4 AND giver = ?5 AND holder ->> 'recipient' = ?6",
        kept::IS_FOR
    );
    let was_offered =
        db.exists(&select, (row.idx, &recipient.ship, &recipient.name, &row.id, &row.agent_did, &recipient.did))?;
    Ok(was_offered || kept::is_kept(db, row.idx, recipient)?)
}
