//! Work on disk, which stays until the peer's signed acknowledgement.

use quarterdeck_protocol::ShipDid;
use rusqlite::Connection;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::Topic;
use crate::{
    base::{
        Result, random,
        store::{Sql, Stored, Tx},
    },
    core::{identity, peers::Peer, post::link::Links, ship::Ship},
};

#[derive(Deserialize)]
pub struct Work {
    pub topic: String,
    pub key: String,
    pub body: String,
}

impl Work {
    /// The key, for a topic whose keys are ids of one kind.
    pub fn key_as<T: From<String>>(&self) -> T {
        self.key.clone().into()
    }

    pub fn parsed<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.body)?)
    }
}

/// Queues work in the same transaction as its cause. Earlier work under this key is replaced.
pub fn post(ship: &Ship, tx: &mut Tx, peer: &ShipDid, topic: &Topic, key: &str, body: &impl Serialize) -> Result<()> {
    tx.run(
        "INSERT OR REPLACE INTO outbox (ticket, peer, topic, key, bulk, body) VALUES (?, ?, ?, ?, ?, ?)",
        (random::id("", tx.now), peer, topic.name, key, topic.class.lane(), Stored(body)),
    )?;
    let link = Links::of(ship).to(peer);
    tx.then_wake(move || link.wake());
    Ok(())
}

/// Queues work that stays untried until the peer can get it. Where it can at once, that saves a commit.
pub fn post_revocable(ship: &Ship, tx: &mut Tx, peer: &Peer, topic: &Topic, key: &str) -> Result<()> {
    post(ship, tx, &peer.did, topic, key, &())?;
    if Links::of(ship).to(&peer.did).live().is_none() || !topic.class.passes(identity::state(tx)?, peer.status) {
        tx.run("UPDATE outbox SET untried = 1 WHERE peer = ? AND topic = ? AND key = ?", (&peer.did, topic.name, key))?;
    }
    Ok(())
}

pub fn is_untried(db: &Connection, peer: &ShipDid, topic: &Topic, key: &str) -> Result<bool> {
    db.exists("SELECT 1 FROM outbox WHERE peer = ? AND topic = ? AND key = ? AND untried", (peer, topic.name, key))
}

/// The ticket of work that still waits.
pub fn ticket(db: &Connection, peer: &ShipDid, topic: &Topic, key: &str) -> Result<Option<String>> {
    db.maybe("SELECT ticket FROM outbox WHERE peer = ? AND topic = ? AND key = ?", (peer, topic.name, key))
}

/// This must commit before any of the peer's untried work is sealed.
pub(super) fn mark_tried(tx: &mut Tx, peer: &ShipDid) -> Result<()> {
    tx.changed();
    tx.run("UPDATE outbox SET untried = 0 WHERE peer = ? AND untried", peer).map(drop)
}

/// Takes back one piece of work, if it still waits.
pub fn take_back(db: &Connection, peer: &ShipDid, topic: &Topic, key: &str) -> Result<()> {
    db.run("DELETE FROM outbox WHERE peer = ? AND topic = ? AND key = ?", (peer, topic.name, key)).map(drop)
}

pub fn drop_all_for(tx: &Tx, peer: &ShipDid) -> Result<()> {
    tx.run("DELETE FROM outbox WHERE peer = ?", peer).map(drop)
}

pub fn drop_all_of(tx: &Tx, topic: &Topic) -> Result<()> {
    tx.run("DELETE FROM outbox WHERE topic = ?", topic.name).map(drop)
}

/// For a topic whose bodies name a `deadline`.
pub fn drop_overdue(tx: &Tx, topic: &Topic) -> Result<()> {
    tx.run("DELETE FROM outbox WHERE topic = ? AND body ->> 'deadline' < ?", (topic.name, tx.now)).map(drop)
}
