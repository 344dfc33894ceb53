//! Fetching a peer's ledger page by page, and serving ours.

use quarterdeck_protocol::{Code, Refusal, ShipDid, identity::papers::Inclusion, log::Checkpoint};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Row;
use crate::{
    base::{
        Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        identity::ledger,
        log,
        peers::Peer,
        post::{Answer, Apply, Arrival, Class, Topic, outbox},
        ship::Ship,
    },
    features::agents::sight,
};

pub const LEDGER_PAGE: Topic = Topic::new("ledger.page", Class::Upkeep, serve).answered(answered);
const PAGE_BLOCKS: usize = 500;

#[derive(Serialize, Deserialize)]
struct Request {
    from: u32,
}

#[derive(Serialize, Deserialize)]
struct Page {
    checkpoint: String,
    /// Each block's index, its text as stored, and its proof if one can be made.
    blocks: Vec<(u32, String, Option<Inclusion>)>,
}

/// Fetches the ledger from its start, so that a changed past cannot hide behind our copy.
pub fn start(ship: &Ship, tx: &mut Tx, peer: &ShipDid) -> Result<()> {
    tx.run("DELETE FROM fetched_blocks WHERE peer = ?", peer)?;
    let ask = "INSERT INTO peer_ledgers (peer, asked) VALUES (?, 1)
        ON CONFLICT DO UPDATE SET asked = 1, problem = NULL, next_checkpoint = NULL";
    tx.run(ask, peer)?;
    outbox::post(ship, tx, peer, &LEDGER_PAGE, "", &Request { from: 0 })
}

fn serve(arrival: &Arrival) -> Result<Apply> {
    let Request { from } = arrival.body()?;
    let db = arrival.db;
    // It holds every agent's certificates, and no block can be left out of a chain.
    Code::NotAllowed.unless(
        sight::only(db, arrival.history.did())?.is_none(),
        "This ship shows its ledger only to peers that may see all of its agents.",
    )?;
    let rows: Vec<Row> =
        db.all("SELECT idx, block FROM ledger WHERE idx >= ? ORDER BY idx LIMIT ?", (from, PAGE_BLOCKS))?;
    let blocks =
        rows.into_iter().map(|row| (row.idx as u32, row.block, ledger::inclusion(db, row.idx as u64).ok())).collect();
    let answer = Answer::done(&Page { checkpoint: log::checkpoint(db)?.note, blocks });
    Ok(Box::new(move |_, _, _| Ok(answer)))
}

fn answered(ship: &Ship, tx: &mut Tx, peer: &Peer, work: &outbox::Work, answer: Result<Value, Refusal>) -> Result<()> {
    let from = work.parsed::<Request>()?.from;
    let read = answer.and_then(|answer| {
        let page: Page = serde_json::from_value(answer)?;
        let length = Checkpoint::read(&page.checkpoint)?.ledger.length;
        let in_order =
            page.blocks.is_sorted_by(|a, b| a.0 < b.0) && page.blocks.first().is_none_or(|first| first.0 >= from);
        Code::Malformed
            .unless(in_order && page.blocks.len() <= PAGE_BLOCKS, "The page is not the one that was asked for.")?;
        Ok((page, length))
    });
    let (page, length) = match read {
        Ok(read) => read,
        Err(refusal) => {
            tx.run("UPDATE peer_ledgers SET asked = 0, problem = ? WHERE peer = ?", (refusal.message, &peer.did))?;
            return tx.run("DELETE FROM fetched_blocks WHERE peer = ?", &peer.did).map(drop);
        }
    };
    for (index, block, inclusion) in &page.blocks {
        tx.run(
            "INSERT OR REPLACE INTO fetched_blocks VALUES (?, ?, ?, ?)",
            (&peer.did, index, block, inclusion.as_ref().map(Stored)),
        )?;
    }
    let next = page.blocks.last().and_then(|last| last.0.checked_add(1)).filter(|&next| u64::from(next) < length);
    tx.run("UPDATE peer_ledgers SET next_checkpoint = ? WHERE peer = ?", (&page.checkpoint, &peer.did))?;
    match next {
        Some(from) => outbox::post(ship, tx, &peer.did, &LEDGER_PAGE, "", &Request { from }),
        None => replace_copy(tx, &peer.did),
    }
}

fn replace_copy(tx: &Tx, peer: &ShipDid) -> Result<()> {
    tx.run("DELETE FROM peer_blocks WHERE peer = ?", peer)?;
    tx.run("INSERT INTO peer_blocks SELECT * FROM fetched_blocks WHERE peer = ?", peer)?;
    tx.run("DELETE FROM fetched_blocks WHERE peer = ?", peer)?;
    let update = "UPDATE peer_ledgers SET asked = 0, checkpoint = next_checkpoint, fetched_at = ? WHERE peer = ?";
    tx.run(update, (tx.now, peer)).map(drop)
}
