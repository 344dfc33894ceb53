//! Cosigning the checkpoints that we hold of peers, and keeping their cosignatures of ours.

mod tables;

use quarterdeck_protocol::{
    Hash, ShipDid, Time,
    identity::{History, Signer, keys::SigningKey},
    limits,
    log::witness::{Cosignature, Head, WitnessKey},
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        Result, random,
        store::{Sql, Stored, Tx},
    },
    core::{feature::Feature, identity::Identity, log, peers::continuity, ship::Ship},
};

pub fn feature() -> Feature {
    Feature::default().with(tables::TABLES)
}

/// A cosignature on the wire. It is of the receiver's own log, so the size says which head.
#[derive(Serialize, Deserialize)]
pub struct Witnessing {
    size: u64,
    #[serde(flatten)]
    cosignature: Cosignature,
}

/// A valid cosignature of our log.
#[derive(Deserialize)]
pub struct Witnessed {
    pub peer: ShipDid,
    #[serde(deserialize_with = "Stored::column")]
    pub head: Head,
    pub time: Time,
    #[serde(deserialize_with = "Stored::column")]
    pub cosignature: Cosignature,
}

fn origin(ship: &Ship, db: &Connection) -> Result<String> {
    Ok(Identity::of(ship).history(db)?.current().origin.clone())
}

/// Rotations and moves keep it. A recovery does not, since a restored ship has forgotten what it cosigned.
fn signer(ship: &Ship, db: &Connection) -> Result<Option<Signer>> {
    let origin = origin(ship, db)?;
    let seed: Option<Hash> = db.maybe("SELECT seed FROM witness_key WHERE origin = ?", &origin)?;
    Ok(seed.map(|seed| Signer::named(origin, SigningKey::from_bytes(&seed.0))))
}

/// Nothing until this ship has heard from a peer since its last recovery.
pub fn own_key(ship: &Ship, db: &Connection) -> Result<Option<WitnessKey>> {
    Ok(signer(ship, db)?.as_ref().map(WitnessKey::of))
}

pub fn make_key_if_missing(ship: &Ship, tx: &Tx) -> Result<()> {
    let origin = origin(ship, tx)?;
    if !tx.exists("SELECT 1 FROM witness_key WHERE origin = ?", &origin)? {
        tx.run("INSERT OR REPLACE INTO witness_key VALUES (1, ?, ?)", (origin, Hash(random::bytes())))?;
    }
    Ok(())
}

/// Our word on the checkpoint that we hold of a peer. It names no other ship.
pub fn cosign(ship: &Ship, db: &Connection, peer: &ShipDid) -> Result<Option<Witnessing>> {
    let Some((held, signer)) = continuity::held(db, peer)?.zip(signer(ship, db)?) else { return Ok(None) };
    let is_recovered = Identity::of(ship).histories.get(db, peer)?.is_some_and(|history| history.recoveries() > 0);
    let earlier = is_recovered.then(|| continuity::held_earlier(db, peer)).transpose()?;
    Ok(Some(Witnessing {
        size: held.size,
        cosignature: Cosignature::sign(&Head::from(&held), earlier, ship.now(), &signer),
    }))
}

impl Witnessing {
    /// Nothing unless it holds for our present log. One from before a recovery may still be on its way, and is no fault.
    pub fn check(self, ship: &Ship, db: &Connection, witness: &History) -> Result<Option<Witnessed>> {
        let Self { size, cosignature } = self;
        let ours = Identity::of(ship).history(db)?;
        let is_whole = cosignature.earlier.is_some() == (ours.recoveries() > 0);
        if !is_whole || cosignature.key.name != witness.current().origin || !(1..=log::size(db)?).contains(&size) {
            return Ok(None);
        }
        let head = Head { origin: ours.current().origin.clone(), size, root: log::tree::at(db, size)?.root };
        let time = cosignature.verify(&head).ok().filter(|time| *time <= ship.now() + limits::CLOCK_LEAD);
        Ok(time.map(|time| Witnessed { peer: witness.did().clone(), head, time, cosignature }))
    }
}

impl Witnessed {
    pub fn keep(&self, tx: &mut Tx) -> Result<()> {
        let name = &self.cosignature.key.name;
        let select = "SELECT head ->> 'size', time FROM cosignatures WHERE name = ? AND head ->> 'origin' = ?";
        let held: Option<(u64, Time)> = tx.maybe(select, (name, &self.head.origin))?;
        if held >= Some((self.head.size, self.time)) {
            return Ok(());
        }
        // A fresher word on the same log is not worth waking every console for.
        if held.is_none_or(|(size, _)| size < self.head.size) {
            tx.changed();
        }
        let row = (name, &self.peer, Stored(&self.head), self.time, Stored(&self.cosignature));
        tx.run("INSERT OR REPLACE INTO cosignatures VALUES (?, ?, ?, ?, ?)", row).map(drop)
    }
}

/// The cosignatures of our present log, newest first.
pub fn of_our_log(ship: &Ship, db: &Connection) -> Result<Vec<Witnessed>> {
    db.all(
        "SELECT * FROM cosignatures WHERE head ->> 'origin' = ? ORDER BY time DESC, head ->> 'size' DESC",
        origin(ship, db)?,
    )
}
