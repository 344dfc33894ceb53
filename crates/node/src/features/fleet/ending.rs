//! Calling a pending pairing off, and telling the other ship, whose captain would otherwise wait for ever.

use quarterdeck_protocol::Refusal;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pairing;
use crate::{
    base::{Result, store::Tx},
    core::{
        log::acts::{Act, THE_SHIP},
        peers::{Peer, Side, Status, pairings},
        post::{Answer, Apply, Arrival, Class, Topic, link::Links, outbox},
        ship::Ship,
    },
};

pub const ENDED: Topic = Topic::new("pairing.ended", Class::Pairing, check).answered(answered);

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
    pairings::withdraw_invites(tx, &peer.did)?;
    mark(ship, tx, peer, Side::Us)?;
    outbox::post(ship, tx, &peer.did, &ENDED, "", &Ended { check_words: peer.check_words.clone() })
}

fn mark(ship: &Ship, tx: &mut Tx, peer: &Peer, side: Side) -> Result<()> {
    pairings::set_ended(tx, &peer.did, Some(side))?;
    outbox::drop_all_for(tx, &peer.did)?;
    Links::of(ship).peers_changed(tx);
    Ok(())
}

/// A new join from the same ship starts afresh.
pub fn reopen(tx: &Tx, peer: &Peer) -> Result<()> {
    pairings::set_ended(tx, &peer.did, None)?;
    outbox::drop_all_for(tx, &peer.did)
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
