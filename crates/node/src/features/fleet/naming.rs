//! What a ship calls itself. Peers hear of a change, and keep their own names for it.

use quarterdeck_protocol::{Code, ShipDid, item};

use crate::{
    base::{
        Error, Result,
        store::{Sql, Tx},
    },
    core::{
        api::{Call, checked_label},
        identity::{self, ledger},
        peers::{self, updates},
        post::{Answer, Apply, Arrival, Class, Topic, outbox},
        ship::Ship,
    },
    features::policies,
};

pub const NAMED: Topic = Topic::new("ship.named", Class::Upkeep, check);

pub fn rename(call: &Call, tx: &mut Tx, name: &str) -> Result<()> {
    let (ship, name) = (call.ship.clone(), checked_label("name", name)?);
    let before: String = tx.one("SELECT name FROM ship", ())?;
    if name == before {
        return Ok(());
    }
    let taken: Vec<String> = tx.all("SELECT name FROM peers WHERE name IS NOT NULL", ())?;
    if taken.iter().any(|peer| peer.to_lowercase() == name.to_lowercase()) {
        return Err(Error::conflict("name_taken", format!("`name`: a peer is already called {name} here.")));
    }
    policies::ships::before_rename(tx, ship.did())?;
    identity::set_name(tx, &name)?;
    for peer in peers::admitted(tx)? {
        outbox::post(&ship, tx, &peer, &NAMED, "", &name)?;
    }
    call.act("ship.rename", format!("renamed the ship to {name}")).change(before, &name).record(tx)?;
    tx.after_commit(move || drop(ship.redescribe(|described| described.name = name)));
    Ok(())
}

/// Pairing shows only the name in the commissioning certificate.
pub fn introduce(ship: &Ship, tx: &mut Tx, peer: &ShipDid) -> Result<()> {
    let name: String = tx.one("SELECT name FROM ship", ())?;
    if ledger::certificate(tx, 0)?["credentialSubject"]["vesselName"] == name {
        return Ok(());
    }
    outbox::post(ship, tx, peer, &NAMED, "", &name)
}

fn check(arrival: &Arrival) -> Result<Apply> {
    let name: String = arrival.body()?;
    Code::Malformed.unless(item::is_label(&name), "The ship's name is not a usable one.")?;
    Ok(Box::new(move |_, tx, peer| {
        tx.changed();
        updates::set_ship_name(tx, &peer.did, &name).map(|()| Answer::DONE)
    }))
}
