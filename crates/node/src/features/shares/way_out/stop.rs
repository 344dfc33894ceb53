//! Cancelling shares of which nothing has left, when something happens that they must not outlive.

use quarterdeck_protocol::{
    AgentDid, ShipDid,
    receipt::{DeciderKind, Outcome},
};
use rusqlite::Connection;

use super::{Ruling, settle};
use crate::{
    base::{
        Result,
        store::{Filter, Tx},
    },
    core::{peers::Peer, ship::Ship},
    features::{
        agents::sight,
        shares::sent::{self, Sent},
    },
};

fn held(tx: &Tx, filter: Filter) -> Result<Vec<Sent>> {
    filter.when(true, "sent.status = 'held'").all(tx, sent::SELECT, "ORDER BY sent.idx")
}

/// The held ones, and the queued ones that have never been tried.
fn unsent(db: &Connection, filter: Filter) -> Result<Vec<Sent>> {
    let untried =
        "SELECT 1 FROM outbox WHERE outbox.peer = sent.peer AND topic = 'share' AND key = share_id AND untried";
    let select = format!("SELECT * FROM ({} WHERE sent.status = 'held' OR EXISTS ({untried})) AS sent", sent::SELECT);
    filter.all(db, &select, "ORDER BY sent.idx")
}

pub fn unsent_to(db: &Connection, peer: &ShipDid) -> Result<Vec<Sent>> {
    unsent(db, Filter::default().and("sent.peer = ?", Some(peer)))
}

pub fn cancel(ship: &Ship, tx: &mut Tx, rows: Vec<Sent>, why: &str) -> Result<()> {
    for mut row in rows {
        row.take_back(tx)?;
        settle::end(ship, tx, &mut row, Ruling::by_ship(Outcome::Cancelled, DeciderKind::Checks, why))?;
    }
    Ok(())
}

/// Those that would disclose the item at this place in the log.
pub fn with_item(ship: &Ship, tx: &mut Tx, item: u64, why: &str) -> Result<()> {
    let discloses = "sent.idx IN (SELECT share FROM unsent_items WHERE item = ? AND disclosed
        UNION ALL SELECT share FROM sent_items WHERE item = ?)";
    cancel(ship, tx, unsent(tx, Filter::default().and(discloses, Some(item)))?, why)
}

/// Its queued shares wait for the block to be lifted, like its other work.
pub fn for_peer(ship: &Ship, tx: &mut Tx, peer: &Peer) -> Result<()> {
    let rows = held(tx, Filter::default().and("+sent.peer = ?", Some(&peer.did)))?;
    cancel(ship, tx, rows, &format!("{} was blocked.", peer.name))
}

pub fn of_hidden_agents(ship: &Ship, tx: &mut Tx, peer: &Peer) -> Result<()> {
    let Some(seen) = sight::only(tx, &peer.did)? else { return Ok(()) };
    let mut rows = unsent_to(tx, &peer.did)?;
    rows.retain(|row| !seen.contains(&row.sender));
    cancel(ship, tx, rows, &format!("Its sender was hidden from {}.", peer.name))
}

pub fn of_agent(ship: &Ship, tx: &mut Tx, agent: &AgentDid, why: &str) -> Result<()> {
    let rows = held(tx, Filter::default().and("sender = ?", Some(agent)))?;
    cancel(ship, tx, rows, why)
}

pub fn all(ship: &Ship, tx: &mut Tx, why: &str) -> Result<()> {
    cancel(ship, tx, held(tx, Filter::default())?, why)
}
