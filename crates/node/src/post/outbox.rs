//! Work on disk, which stays until the peer's signed acknowledgement.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Class, Topic};
use crate::{
    Result, Ship, random,
    store::{Sql, Stored, Tx},
};

#[derive(Deserialize)]
pub struct Work {
    pub topic: String,
    pub key: String,
    pub body: String,
}

impl Work {
    pub fn parsed<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.body)?)
    }
}

/// Queues work in the same transaction as its cause. Earlier work under this key is replaced.
pub fn post(ship: &Ship, tx: &mut Tx, peer: &str, topic: &Topic, key: &str, body: &impl Serialize) -> Result<()> {
    tx.run(
        "INSERT OR REPLACE INTO outbox (ticket, peer, topic, key, bulk, body) VALUES (?, ?, ?, ?, ?, ?)",
        (random::id("", tx.now), peer, topic.name, key, topic.class == Class::Bulk, Stored(body)),
    )?;
    let link = ship.links.to(peer);
    tx.then_wake(move || link.wake());
    Ok(())
}
