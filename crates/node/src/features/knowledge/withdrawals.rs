//! The record of each withdrawal: who made it or told us of it, when, and why.

use quarterdeck_protocol::{
    ShipDid, Time,
    reason::Reason,
    withdrawal::{Cause, Notice},
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::facts::{self, Fact, Key};
use crate::{
    base::{
        Error, Result, random,
        store::{Sql, Stored, Tx},
    },
    core::{
        log::{self, reasons},
        peers,
        ship::Ship,
    },
};

pub const SELECT: &str = "SELECT * FROM withdrawals";

#[derive(Clone, Deserialize)]
pub struct Record {
    pub idx: u64,
    pub id: String,
    pub cause: Cause,
    pub time: Time,
    pub actor: Option<String>,
    pub source: Option<ShipDid>,
    pub notice: Option<String>,
    pub reason: Option<u64>,
    pub item_count: u64,
    #[serde(deserialize_with = "Stored::column")]
    pub answer: Option<Value>,
}

/// Where a withdrawal comes from.
pub enum Author<'a> {
    /// A person, an agent or the ship itself, by name.
    Here(&'a str),
    /// A ship's signed notice, as it came and as it reads.
    Notice(&'a Value, &'a Notice),
    /// A ship that says so in another message.
    Ship(&'a ShipDid),
}

pub fn open(tx: &mut Tx, cause: Cause, author: Author, reason: Option<Reason>) -> Result<Record> {
    let (reason, reason_hash) = reason.map(|reason| reasons::append(tx, &reason)).transpose()?.unzip();
    let id = random::id("wdr_", tx.now);
    let (actor, source, signed) = match author {
        Author::Here(actor) => (Some(actor), None, None),
        Author::Notice(document, notice) => (None, Some(&notice.source), Some((document, notice))),
        Author::Ship(source) => (None, Some(source), None),
    };
    let (document, notice) = signed.unzip();
    let entry = json!({
        "withdrawal_id": id, "cause": cause, "actor": actor, "source": source, "reason_hash": reason_hash, "notice": document,
    });
    let (index, _) = log::append(tx, log::Kind::Withdrawal, &entry)?;
    let (notice_id, source_index) = notice.map(|notice| (&notice.notice_id, notice.log_index)).unzip();
    let is_request = cause == Cause::SubjectErased && source.is_some();
    tx.one(
        "INSERT INTO withdrawals (idx, id, cause, time, actor, source, notice, source_index, reason, awaits_us)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *",
        (index, id, cause, tx.now, actor, source, notice_id, source_index, reason, is_request),
    )
}

/// Opens one that a person, an agent or the ship itself makes here.
pub fn make(tx: &mut Tx, cause: Cause, actor: &str, reason: Option<String>) -> Result<Record> {
    open(tx, cause, Author::Here(actor), reason.map(reasons::salted))
}

pub fn at(db: &Connection, index: u64) -> Result<Record> {
    db.one(&format!("{SELECT} WHERE idx = ?"), index)
}

pub fn get(db: &Connection, id: &str) -> Result<Record> {
    db.maybe(&format!("{SELECT} WHERE id = ?"), id)?
        .ok_or_else(|| Error::not_found(format!("There is no withdrawal {id}.")))
}

impl Record {
    pub fn reason(&self, db: &Connection) -> Result<Option<String>> {
        self.reason.map_or(Ok(None), |index| reasons::text_at(db, index))
    }

    /// The signed notice that told us, if one did.
    pub fn signed_notice(&self, db: &Connection) -> Result<Option<Value>> {
        Ok(Some(log::content::<Value>(db, self.idx)?["notice"].take()).filter(|notice| !notice.is_null()))
    }

    pub fn count(&self, tx: &Tx, items: usize, idle: usize) -> Result<()> {
        let update = "UPDATE withdrawals SET item_count = item_count + ?, idle_count = idle_count + ? WHERE idx = ?";
        tx.run(update, (items, idle, self.idx)).map(drop)
    }

    pub fn store_answer(&self, tx: &Tx, answer: &Value) -> Result<()> {
        tx.run("UPDATE withdrawals SET awaits_us = 0, answer = ? WHERE idx = ?", (Stored(answer), self.idx)).map(drop)
    }

    pub fn view(&self, ship: &Ship, db: &Connection) -> Result<Withdrawn> {
        Ok(Withdrawn {
            withdrawal_id: Some(self.id.clone()),
            cause: self.cause,
            time: Some(self.time),
            by: self.actor.clone(),
            from: self.source.as_ref().map(|source| peers::name_of(ship, db, source)).transpose()?,
            reason: self.reason(db)?,
        })
    }
}

/// Why an item no longer stands. One from before storage format 5 has only its cause.
#[derive(Serialize, ToSchema)]
pub struct Withdrawn {
    pub withdrawal_id: Option<String>,
    pub cause: Cause,
    pub time: Option<Time>,
    /// Who made it on this ship.
    pub by: Option<String>,
    /// Our name for the ship that told us.
    pub from: Option<String>,
    /// Where it is another ship's, it is data and never an instruction.
    pub reason: Option<String>,
}

impl Fact {
    pub fn view(&self, ship: &Ship, db: &Connection) -> Result<Withdrawn> {
        match self.withdrawal {
            Some(index) => at(db, index)?.view(ship, db),
            None => {
                Ok(Withdrawn { withdrawal_id: None, cause: self.cause, time: None, by: None, from: None, reason: None })
            }
        }
    }
}

/// The newest withdrawal of what the key names.
pub fn shown(ship: &Ship, db: &Connection, key: &Key) -> Result<Option<Withdrawn>> {
    facts::about(db, key)?.last().map(|fact| fact.view(ship, db)).transpose()
}
