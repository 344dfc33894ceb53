//! Work on disk, which stays until the peer's signed acknowledgement.

use quarterdeck_protocol::ShipDid;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Class, Topic};
use crate::{
    base::{
        Result, random,
        store::{Sql, Stored, Tx},
    },
    core::{post::link::Links, ship::Ship},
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
        (random::id("", tx.now), peer, topic.name, key, topic.class == Class::Bulk, Stored(body)),
    )?;
    let link = Links::of(ship).to(peer);
    tx.then_wake(move || link.wake());
    Ok(())
}

/// Takes back one piece of work, if it still waits.
pub fn take_back(tx: &Tx, peer: &ShipDid, topic: &Topic, key: &str) -> Result<()> {
    tx.run("DELETE FROM outbox WHERE peer = ? AND topic = ? AND key = ?", (peer, topic.name, key)).map(drop)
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
