//! Changing the ship's key: rotation, recovery, and what peers are told of each.

pub mod exposure;
pub mod notice;
mod point;
pub mod recovery;
pub mod restored;
pub mod routes;
mod tables;

use quarterdeck_protocol::{
    identity::{History, Signer, key_event::KeyEvent, ledger::Kind},
    limits,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    base::{Error, Result, random, store::Tx},
    core::{
        feature::Feature,
        identity::{self, Identity, ledger},
        log::acts::Act,
        peers,
        post::{Answer, Class, Topic, link::Links, outbox},
        settings::KeptByReset,
        ship::Ship,
    },
    features::fleet::PairedAgain,
};

/// Has nothing to say: its envelope carries the new key events, so that a quiet peer follows too.
pub const ROTATED: Topic = Topic::new("keys.rotated", Class::Upkeep, |_| Ok(Box::new(|_, _, _| Ok(Answer::DONE))));

pub fn feature() -> Feature {
    Feature::default()
        .with(tables::TABLES)
        .with(routes::routes())
        .with(exposure::routes())
        .with(ROTATED)
        .with(notice::RECOVERED)
        .with(PairedAgain(notice::tell_forgotten_peer))
        .with(KeptByReset::of::<restored::Restored>())
}

#[derive(Serialize, ToSchema)]
pub struct NewKey {
    pub key_id: String,
}

/// Adds events to our history and ledger. The commit that holds them makes the last one's key current.
fn append(ship: &Ship, tx: &mut Tx, events: Vec<KeyEvent>) -> Result<History> {
    let mut history = History::clone(&*Identity::of(ship).history(tx)?);
    for event in events {
        history.push(event.clone())?;
        ledger::append(tx, Kind::KeyEvent, ship.did(), None, Some(event))?;
    }
    Identity::of(ship).histories.put(tx, history.clone())?;
    let ship = ship.clone();
    tx.after_commit(move || Links::of(&ship).resend_all());
    Ok(history)
}

/// Leaves in the key store only the key that the database calls current, however the last commit ended.
pub async fn drop_other_keys(ship: &Ship) -> Result<()> {
    let history = ship.read(|ship, db| Identity::of(ship).history(db)).await?;
    Identity::of(ship).keyring.keep_only(history.current()).await
}

/// Runs a change of keys to its end even if its caller goes away, and one at a time.
pub async fn exclusively<T: Send + 'static>(
    ship: &Ship,
    change: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let tasks = ship.tasks.clone();
    let ship = ship.clone();
    let whole = tasks.spawn(async move {
        let _alone = Identity::of(&ship).keyring.changing.lock().await;
        let outcome = change.await;
        if let Err(error) = drop_other_keys(&ship).await {
            tracing::warn!(%error, "a retired key stays in the key store until the ship next opens");
        }
        outcome
    });
    whole.await?
}

/// Stores old and new, commits the ledger block, then drops the old.
pub async fn rotate(call: crate::core::api::Call) -> Result<NewKey> {
    let new = Signer::new(call.ship.did(), random::signing_key());
    Identity::of(&call.ship).keyring.add(new.key()).await?;
    let rotated = call.write(move |call, tx| {
        let ship = &call.ship;
        identity::state(tx)?.require_active()?;
        if Identity::of(ship).history(tx)?.keys().len() >= limits::KEY_EVENTS - limits::KEPT_FOR_RECOVERIES {
            let message = "The key history is nearly full, and its last places are kept for recoveries with the kit.";
            return Err(Error::conflict("too_many", message));
        }
        let prior = Identity::of(ship).signer(tx)?;
        let event = KeyEvent::rotation(&*Identity::of(ship).history(tx)?, ledger::tip(tx)?.length, &prior, &new);
        append(ship, tx, vec![event])?;
        for peer in peers::admitted(tx)? {
            outbox::post(ship, tx, &peer, &ROTATED, "", &())?;
        }
        Act::new(&call.caller.name, "keys.rotate", "rotated the ship's key")
            .change(prior.key_id, &new.key_id)
            .record(tx)?;
        Ok(NewKey { key_id: new.key_id })
    });
    Ok(rotated.await?.0)
}
