//! Withdrawals after a restore. Each peer sends again those that it exchanged with the ship in the gap,
//! and names what it got from it, so that later ones reach it too.

pub mod holdings;
pub mod returned;

use quarterdeck_protocol::{
    Code, ShipDid, Time,
    identity::{History, key_event::KeyEvent},
    signed::{self, Statement},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{holdings::GOT, returned::RETURNED};
use super::{answers, notices};
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        identity::{
            Identity,
            compromises::{self, CLOCK_MARGIN},
        },
        post::{Answer, Apply, Arrival, Class, Topic, outbox, send::Sending},
        ship::Ship,
    },
};

pub const MISSED: Topic = Topic::new("withdrawal.missed", Class::Withdrawal, check_missed);

/// How far a restored ship's log reached, and the time of its last entry.
#[derive(Serialize, Deserialize)]
struct Gap {
    log_size: u64,
    since: Time,
}

/// A statement shown back to the ship that signed it, with any displaced key events that lead to its key.
#[derive(Serialize, Deserialize)]
struct ShownBack {
    document: Value,
    branch: Vec<KeyEvent>,
}

pub fn ask(ship: &Ship, tx: &mut Tx, peer: &ShipDid, notice: &compromises::Notice) -> Result<()> {
    outbox::post(ship, tx, peer, &MISSED, &notice.key_id, &Gap { log_size: notice.log_size, since: notice.since })
}

fn check_missed(arrival: &Arrival) -> Result<Apply> {
    let Gap { log_size, since } = arrival.body()?;
    let is_sound = log_size < 1 << 53 && arrival.history.recoveries() > 0;
    Code::Malformed.unless(is_sound, "The sender's key history shows no restore.")?;
    let since = since - CLOCK_MARGIN;
    Ok(Box::new(move |ship, tx, peer| {
        let unpacking = "SELECT 1 FROM transfers WHERE status = 'pending' AND peer = ? AND NOT outgoing AND state ->> '$.offer.departed'
            AND state ->> '$.cargo.unpacking' IS NOT NULL";
        if tx.exists(unpacking, &peer.did)? {
            return Ok(Answer::Wait("An agent from the restored ship is still arriving.".into()));
        }
        notices::send_again(ship, tx, &peer.did, since)?;
        answers::give_again(ship, tx, &peer.did, None)?;
        let lists = [
            (&RETURNED, "SELECT id FROM withdrawals WHERE source = ? AND source_index >= ?"),
            (&GOT, "SELECT share_id FROM inbox WHERE peer = ? AND log_size >= ? AND NOT suspect"),
        ];
        for (topic, select) in lists {
            let keys: Vec<String> = tx.all(select, (&peer.did, log_size))?;
            keys.iter().try_for_each(|key| outbox::post(ship, tx, &peer.did, topic, key, &()))?;
        }
        holdings::name_brought(ship, tx, &peer.did, since).map(|()| Answer::DONE)
    }))
}

fn shown_back(sending: &Sending, document: Value) -> Result<ShownBack> {
    let theirs = Identity::of(sending.ship).histories.get(sending.db, &sending.peer.did)?;
    let branch = theirs.map(|theirs| theirs.branch_to(document["key_id"].as_str().unwrap_or_default()));
    Ok(ShownBack { document, branch: branch.unwrap_or_default() })
}

impl ShownBack {
    /// The statement, if this ship signed it with a key that was sound when its log had the size that `size` reads.
    fn verify<T: Statement>(&self, arrival: &Arrival, size: impl Fn(&T) -> u64) -> Result<T> {
        let held = History::clone(&*Identity::of(arrival.ship).history(arrival.db)?);
        let ours = History::best(arrival.ship.did(), Some(held), &self.branch)?;
        let signed = signed::verify::<T>(self.document.clone(), &ours)?.into_inner();
        let is_sound = compromises::is_void(arrival.db, &ours, &signed.key_id, size(&signed.statement))? == Some(false);
        Code::CompromisedKey.unless(is_sound, "It was signed with a key that has been declared compromised.")?;
        Ok(signed.statement)
    }
}
