//! Cancelling held shares when something happens that they must not outlive.

use quarterdeck_protocol::{
    AgentDid,
    receipt::{DeciderKind, Outcome},
};

use super::{Ruling, settle};
use crate::{
    base::{
        Result,
        store::{Filter, Sql, Tx},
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

fn cancel(ship: &Ship, tx: &mut Tx, rows: Vec<Sent>, why: &str) -> Result<()> {
    let ruling = || Ruling::by_ship(Outcome::Cancelled, DeciderKind::Checks, why);
    rows.into_iter().try_for_each(|mut row| settle::end(ship, tx, &mut row, ruling()))
}

/// Those that would disclose the item at this place in the log.
pub fn with_item(ship: &Ship, tx: &mut Tx, item: u64, why: &str) -> Result<()> {
    let select = format!(
        "{} WHERE sent.idx IN (SELECT share FROM unsent_items WHERE item = ? AND disclosed) AND +sent.status = 'held'",
        sent::SELECT
    );
    cancel(ship, tx, tx.all(&select, item)?, why)
}

pub fn for_peer(ship: &Ship, tx: &mut Tx, peer: &Peer) -> Result<()> {
    let rows = held(tx, Filter::default().and("+sent.peer = ?", Some(&peer.did)))?;
    cancel(ship, tx, rows, &format!("{} was blocked.", peer.name))
}

pub fn of_hidden_agents(ship: &Ship, tx: &mut Tx, peer: &Peer) -> Result<()> {
    let Some(seen) = sight::only(tx, &peer.did)? else { return Ok(()) };
    let mut rows = held(tx, Filter::default().and("+sent.peer = ?", Some(&peer.did)))?;
    rows.retain(|row| !seen.contains(&row.sender));
    cancel(ship, tx, rows, &format!("Its sender was hidden from {}.", peer.name))
}

pub fn of_agent(ship: &Ship, tx: &mut Tx, agent: &AgentDid) -> Result<()> {
    let rows = held(tx, Filter::default().and("sender = ?", Some(agent)))?;
    cancel(ship, tx, rows, "Its sender has left this ship.")
}

pub fn all(ship: &Ship, tx: &mut Tx, why: &str) -> Result<()> {
    cancel(ship, tx, held(tx, Filter::default())?, why)
}
