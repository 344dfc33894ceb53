//! Withdrawing items, and telling every ship and agent that got them.

use std::collections::{BTreeMap, BTreeSet};

use quarterdeck_protocol::{Code, Hash, ShipDid, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::way_out;
use crate::{
    base::{
        Result, random,
        store::{Sql, Stored, Tx},
    },
    core::{
        log,
        post::{Answer, Apply, Arrival, Class, Topic, clipped, outbox},
        ship::Ship,
    },
    features::{
        agents::feed,
        knowledge::{self, Row, Status},
        scan::doors,
    },
};

/// Queued behind the share that carried the item.
pub const RETRACTION: Topic = Topic::new("retraction", Class::Bulk, check);

#[derive(Serialize, Deserialize)]
struct Retraction {
    /// The items' hashes in the sender's log.
    items: Vec<Hash>,
    reason: Option<String>,
}

pub fn is_retracted(db: &Connection, peer: &ShipDid, item: Hash) -> Result<bool> {
    db.exists("SELECT 1 FROM retractions WHERE peer = ? AND item = ?", (peer, item))
}

/// Standing beliefs that rest on any of these items, at any depth, and are not among them.
pub fn resting_on(db: &Connection, rows: &[Row]) -> Result<Vec<Row>> {
    let select = format!(
        "WITH RECURSIVE roots (at) AS (SELECT value FROM json_each(?)),
         above (at) AS (SELECT belief FROM roots JOIN supports ON support = at UNION SELECT belief FROM above JOIN supports ON support = at)
         {} WHERE idx IN above AND idx NOT IN roots AND items.status = 'active' ORDER BY idx",
        knowledge::SELECT
    );
    db.all(&select, Stored(rows.iter().map(|row| row.idx).collect::<Vec<_>>()))
}

/// Withdraws items, tells their agents, and retracts them wherever we passed them on. Returns how many ships are told.
pub fn withdraw(ship: &Ship, tx: &mut Tx, rows: Vec<Row>, status: Status, reason: Option<&str>) -> Result<usize> {
    let mut told = BTreeSet::new();
    let passed_on = doors::if_clean(ship, tx, reason)?;
    let mut waves = vec![(rows, status)];
    while let Some((rows, status)) = waves.pop() {
        let mut stood = Vec::new();
        let mut holders = BTreeMap::<ShipDid, Vec<Hash>>::new();
        for row in rows {
            if knowledge::withdraw(tx, &row, status)? {
                way_out::stop::with_item(ship, tx, row.idx, &format!("{} was withdrawn.", row.id))?;
                let select = "SELECT DISTINCT peer FROM sent_items JOIN sent ON idx = share WHERE item = ?";
                for peer in tx.all::<ShipDid>(select, row.idx)? {
                    holders.entry(peer).or_default().push(log::entry(tx, row.idx)?.hash);
                }
                stood.push(row);
            }
        }
        tell_agents(tx, &stood, status, reason)?;
        for (peer, items) in holders {
            if peer == ship.did() {
                waves.push((copies(tx, &peer, &items)?, Status::Retracted));
                continue;
            }
            for items in items.chunks(limits::SHARE_ITEMS) {
                let retraction = Retraction { items: items.into(), reason: passed_on.map(Into::into) };
                outbox::post(ship, tx, &peer, &RETRACTION, &random::hex::<8>(), &retraction)?;
            }
            told.insert(peer);
        }
    }
    Ok(told.len())
}

fn tell_agents(tx: &mut Tx, rows: &[Row], status: Status, reason: Option<&str>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let resting = resting_on(tx, rows)?;
    let (kind, how) =
        if status == Status::Recalled { ("recalled", "recalled by a captain") } else { ("retracted", "retracted") };
    for agent in rows.iter().map(|row| &row.agent_did).collect::<BTreeSet<_>>() {
        let [own, resting] = [rows, &resting]
            .map(|rows| rows.iter().filter(|row| row.agent_did == *agent).map(|row| &row.id).collect::<Vec<_>>());
        let were = if own.len() == 1 { "was" } else { "were" };
        let rest = match resting.len() {
            0 => String::new(),
            1 => " 1 of your beliefs rests on what was withdrawn, and still stands.".into(),
            count => format!(" {count} of your beliefs rest on what was withdrawn, and still stand."),
        };
        let message = format!("{} of your items {were} {how}.{rest}", own.len());
        let details = json!({"items": own[..own.len().min(limits::IDS_IN_FEED_ENTRY)], "resting_beliefs": resting[..resting.len().min(limits::IDS_IN_FEED_ENTRY)], "reason": reason});
        feed::tell(tx, agent, kind, message, details)?;
    }
    log::append(
        tx,
        log::Kind::Withdrawal,
        &json!({"status": status, "items": rows.iter().map(|row| row.idx).collect::<Vec<_>>()}),
    )
    .map(drop)
}

/// Notes a ship's retraction, for shares of it that are still to be accepted, and finds our copies.
fn copies(tx: &Tx, source: &ShipDid, items: &[Hash]) -> Result<Vec<Row>> {
    let select = format!("{} WHERE origin_hash = ? AND +origin_ship = ?", knowledge::SELECT);
    let mut rows = Vec::new();
    for item in items {
        tx.run("INSERT OR IGNORE INTO retractions VALUES (?, ?)", (source, item))?;
        rows.extend(tx.all::<Row>(&select, (item, source))?);
    }
    Ok(rows)
}

/// A retraction counts only for what its own sender gave us.
fn check(arrival: &Arrival) -> Result<Apply> {
    let Retraction { items, reason } = arrival.body()?;
    Code::TooLarge.unless(items.len() <= limits::SHARE_ITEMS, "The retraction names too many items.")?;
    Ok(Box::new(move |ship, tx, peer| {
        let rows = copies(tx, &peer.did, &items)?;
        tx.changed();
        withdraw(ship, tx, rows, Status::Retracted, reason.as_deref().map(clipped).as_deref()).map(|_| Answer::DONE)
    }))
}
