//! A received share as it is stored.

use quarterdeck_protocol::{
    Hash, Time,
    log::Salt,
    policy::{Facts, TraceStep},
    share::Disclosure,
};
use rusqlite::Connection;
use serde::Deserialize;
use serde_json::Value;

use super::{Status, checks::Checks, compose::disclose};
use crate::{
    Error, Result,
    store::{Sql, Stored},
};

pub const SELECT: &str =
    "SELECT inbox.*, agents.name AS recipient_name FROM inbox CROSS JOIN agents ON agents.did = recipient";

#[derive(Deserialize)]
pub struct Received {
    pub idx: u64,
    pub share_id: String,
    pub hash: Hash,
    pub peer: String,
    pub recipient: String,
    pub recipient_name: String,
    pub status: Status,
    pub received_at: Time,
    pub belief_count: u64,
    pub event_count: u64,
    pub bytes: u64,
    pub lead: u64,
    pub suspect: bool,
    #[serde(deserialize_with = "Stored::column")]
    pub approved_by: Vec<String>,
    #[serde(deserialize_with = "Stored::column")]
    pub fate: Option<Value>,
    #[serde(deserialize_with = "Stored::column")]
    pub facts: Facts,
    #[serde(deserialize_with = "Stored::column")]
    checks: Checks,
    #[serde(deserialize_with = "Stored::column")]
    pub trace: Vec<TraceStep>,
}

pub fn find(db: &Connection, share_id: &str) -> Result<Option<Received>> {
    db.maybe(&format!("{SELECT} WHERE share_id = ?"), share_id)
}

pub fn get(db: &Connection, share_id: &str) -> Result<Received> {
    find(db, share_id)?.ok_or_else(|| Error::not_found(format!("There is no share {share_id} in the inbox.")))
}

pub fn at(db: &Connection, index: u64) -> Result<Received> {
    db.one(&format!("{SELECT} WHERE idx = ?"), index)
}

impl Received {
    /// The checks as they were on arrival, and what we have learnt since about its key.
    pub fn checks(&self) -> Checks {
        let mut checks = self.checks.clone();
        if self.suspect {
            checks.mark_compromised();
        }
        checks
    }

    /// The rule that decided the share or sent it to review, if any did.
    pub fn rule(&self) -> Option<&TraceStep> {
        self.trace.last().filter(|step| step.decided)
    }

    pub fn approvals_needed(&self) -> usize {
        self.rule().map_or(1, |rule| rule.approvals.into())
    }

    /// The content of its first `count` items, by position.
    pub fn disclosures(&self, db: &Connection, count: usize) -> Result<Vec<Option<Disclosure>>> {
        let select =
            "SELECT position, salt, content FROM inbox_items WHERE share = ? AND position < ? AND content IS NOT NULL";
        let mut disclosures: Vec<_> = std::iter::repeat_with(|| None).take(count).collect();
        for (position, salt, content) in db.all::<(usize, Salt, String)>(select, (self.idx, count))? {
            disclosures[position] = disclose(Some((salt, content)))?;
        }
        Ok(disclosures)
    }
}
