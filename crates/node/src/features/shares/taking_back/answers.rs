//! A captain's signed answer to another ship's request to erase, from both ends.

use std::collections::{BTreeMap, BTreeSet};

use quarterdeck_protocol::{
    AgentDid, Code, ItemId, ShipDid, signed,
    withdrawal::{ErasureAnswer, Notice},
};
use rusqlite::Connection;
use serde::Deserialize;
use serde_json::Value;

use super::{heard, wave};
use crate::{
    base::{
        Result,
        store::{Filter, Sql, Stored, Tx},
    },
    core::{
        identity::Identity,
        log,
        post::{Answer, Apply, Arrival, Class, Topic, outbox},
        ship::Ship,
    },
    features::{
        knowledge::{
            self, Row, Status, facts,
            withdrawals::{self, Record},
        },
        shares::received,
    },
};

pub const ANSWER: Topic = Topic::new("withdrawal.answer", Class::Withdrawal, check);

/// An item as its agent knows it, on whatever ship.
pub type Name = (AgentDid, ItemId);

/// What a request names on this ship.
#[derive(Default, Clone)]
pub struct Named {
    pub rows: Vec<Row>,
    /// The items that shares brought, whether or not they were accepted, by sender and id.
    pub in_shares: Vec<Name>,
}

impl Named {
    /// Adds every other copy on this ship. Returns the items by their place in the log, and each name that their text came under.
    pub fn with_copies(mut self, db: &Connection) -> Result<(BTreeMap<u64, Row>, BTreeSet<Name>)> {
        let mut items = BTreeMap::new();
        let mut names = BTreeSet::new();
        while !self.rows.is_empty() || !self.in_shares.is_empty() {
            for row in self.rows.drain(..).filter(|row| items.insert(row.idx, row.clone()).is_none()) {
                self.in_shares.extend(facts::ways_back(db, &row)?);
            }
            for (agent, id) in self.in_shares.drain(..).filter(|name| names.insert(name.clone())) {
                self.rows.extend(knowledge::copies(db, &agent, &id)?);
            }
        }
        Ok((items, names))
    }

    /// The copies that a request neither names nor withdrew, and whose text agreeing to it would take too.
    pub fn other_copies(&self, db: &Connection, request: &Record) -> Result<Vec<Row>> {
        let (copies, _) = self.clone().with_copies(db)?;
        let withdrawn: Vec<ItemId> =
            db.all("SELECT subject FROM withdrawn WHERE withdrawal = ? AND +giver = ''", request.idx)?;
        let reached: BTreeSet<_> = withdrawn.iter().chain(self.rows.iter().map(|row| &row.id)).collect();
        Ok(copies.into_values().filter(|row| row.status != Status::Erased && !reached.contains(&row.id)).collect())
    }
}

pub fn named(ship: &Ship, db: &Connection, record: &Record) -> Result<Named> {
    let Some(document) = record.signed_notice(db)? else { return Ok(Named::default()) };
    let notice = Notice::deserialize(document)?;
    let mut named = Named::default();
    for item in &notice.items {
        // A request of our own that a restore lost names our own items.
        if notice.source == ship.did() {
            named.rows.extend(knowledge::find(db, &item.id)?);
            continue;
        }
        named.rows.extend(wave::named_by(db, &heard::key_of(&notice, item))?);
        let select = "SELECT DISTINCT sender, id FROM inbox_items CROSS JOIN inbox ON idx = share
            WHERE id = ? AND inbox_items.hash = ? AND +peer = ?";
        named.in_shares.extend(db.all(select, (&item.id, item.hash, &notice.source))?);
    }
    Ok(named)
}

pub fn give(ship: &Ship, tx: &mut Tx, record: &Record, erased: bool) -> Result<()> {
    let answer = ErasureAnswer { notice_id: record.notice.clone().unwrap_or_default(), erased, timestamp: tx.now };
    let (document, _) = signed::sign(&answer, &Identity::of(ship).signer(tx)?);
    log::append(tx, log::Kind::Withdrawal, &document)?;
    record.store_answer(tx, &document)?;
    match record.source.as_ref().filter(|source| *source != ship.did()) {
        Some(source) => outbox::post(ship, tx, source, &ANSWER, &answer.notice_id, &document),
        None => Ok(()),
    }
}

/// Answers a request whose text has all gone by another way, so that no captain is asked about what is not there.
pub fn give_if_erased(ship: &Ship, tx: &mut Tx, record: &Record) -> Result<()> {
    let Named { rows, in_shares } = named(ship, tx, record)?;
    let mut has_text = rows.iter().any(|row| row.status != Status::Erased);
    for (sender, id) in &in_shares {
        has_text = has_text || !received::holding(tx, sender, id)?.is_empty();
    }
    if has_text || rows.is_empty() && in_shares.is_empty() { Ok(()) } else { give(ship, tx, record, true) }
}

/// The same for each request that is unanswered, or whose text a captain chose to keep.
pub fn give_where_erased(ship: &Ship, tx: &mut Tx) -> Result<()> {
    let select = format!(
        "{} WHERE awaits_us UNION ALL {0} WHERE answer IS NOT NULL AND NOT answer ->> 'erased'",
        withdrawals::SELECT
    );
    tx.all(&select, ())?.iter().try_for_each(|record| give_if_erased(ship, tx, record))
}

/// Sends again our answer to one notice, or with none to each, that a peer may have lost.
pub fn give_again(ship: &Ship, tx: &mut Tx, peer: &ShipDid, notice: Option<&str>) -> Result<()> {
    let filter = Filter::default().and("source = ? AND answer IS NOT NULL", Some(peer)).and("notice = ?", notice);
    let answers: Vec<(String, Stored<Value>)> = filter.all(tx, "SELECT notice, answer FROM withdrawals", "")?;
    answers.iter().try_for_each(|(notice, answer)| outbox::post(ship, tx, peer, &ANSWER, notice, &answer.0))
}

fn check(arrival: &Arrival) -> Result<Apply> {
    let document: Value = arrival.body()?;
    Code::TooLarge.unless(document.to_string().len() < 4_096, "The answer is too large.")?;
    let answer = signed::verify::<ErasureAnswer>(document.clone(), arrival.history)?.into_inner().statement;
    Ok(Box::new(move |_, tx, peer| {
        // A captain who has kept the text may erase it later, and never the other way round.
        let update = "UPDATE notices SET answer = ?1 WHERE id = ?2 AND peer = ?3 AND (answer IS NULL OR ?4 AND NOT answer ->> 'erased')";
        if tx.run(update, (Stored(&document), &answer.notice_id, &peer.did, answer.erased))? > 0 {
            log::append(tx, log::Kind::Withdrawal, &document)?;
        }
        Ok(Answer::DONE)
    }))
}
