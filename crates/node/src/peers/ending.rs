//! Calling a pending pairing off, and telling the other ship, whose captain would otherwise wait for ever.

use quarterdeck_protocol::{Refusal, limits};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Peer, Status, pairing};
use crate::{
    Result, Ship,
    log::acts::{Act, THE_SHIP},
    post::{Answer, Apply, Arrival, Class, Topic, outbox},
    store::{Sql, Tx},
};

pub const ENDED: Topic = Topic::new("pairing.ended", Class::Pairing, check).answered(answered);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Us,
    Them,
}

#[derive(Serialize, Deserialize)]
struct Ended {
    /// They name one attempt at pairing, so that a late message cannot end the next.
    check_words: String,
}

/// Declines a joiner, or gives up our own request.
pub fn call_off(ship: &Ship, tx: &mut Tx, peer: &Peer) -> Result<()> {
    // A broker may be keeping our join for a ship that has not answered it yet.
    let may_be_waiting = peer.ended_by.is_none() && (peer.joined || peer.broker);
    if !may_be_waiting {
        return pairing::forget(ship, tx, &peer.did);
    }
    tx.run("DELETE FROM invites WHERE joiner = ?", &peer.did)?;
    tx.run("UPDATE peers SET name = NULL WHERE did = ?", &peer.did)?;
    mark(ship, tx, peer, Side::Us)?;
    outbox::post(ship, tx, &peer.did, &ENDED, "", &Ended { check_words: peer.check_words.clone() })
}

fn mark(ship: &Ship, tx: &mut Tx, peer: &Peer, side: Side) -> Result<()> {
    tx.run("UPDATE peers SET ended_by = ?, paired_at = ? WHERE did = ?", (side, tx.now, &peer.did))?;
    tx.run("DELETE FROM outbox WHERE peer = ?", &peer.did)?;
    ship.links.peers_changed(tx);
    Ok(())
}

/// A new join from the same ship starts afresh.
pub fn reopen(tx: &Tx, peer: &Peer) -> Result<()> {
    tx.run("UPDATE peers SET ended_by = NULL, paired_at = ? WHERE did = ?", (tx.now, &peer.did))?;
    tx.run("DELETE FROM outbox WHERE peer = ?", &peer.did).map(drop)
}

fn check(arrival: &Arrival) -> Result<Apply> {
    let Ended { check_words } = arrival.body()?;
    Ok(Box::new(move |ship, tx, peer| {
        if peer.status == Status::Pending && peer.ended_by.is_none() && peer.check_words == check_words {
            mark(ship, tx, peer, Side::Them)?;
            let how = if peer.invited_us() {
                "declined our request for admission"
            } else {
                "withdrew its request for admission"
            };
            Act::new(THE_SHIP, "peer.ended", format!("heard that {} ({}) {how}", peer.name, peer.did)).record(tx)?;
        }
        Ok(Answer::DONE)
    }))
}

fn answered(ship: &Ship, tx: &mut Tx, peer: &Peer, _: &outbox::Work, _: Result<Value, Refusal>) -> Result<()> {
    pairing::forget(ship, tx, &peer.did)
}

/// By now the other captain has had time to hear of it, and ours to see it.
pub fn forget_old(ship: &Ship, tx: &mut Tx) -> Result<()> {
    let select = "SELECT did FROM peers WHERE ended_by IS NOT NULL AND paired_at < ?";
    let old: Vec<String> = tx.all(select, tx.now - limits::ENDED_PAIRING_KEPT)?;
    old.iter().try_for_each(|did| pairing::forget(ship, tx, did))
}
