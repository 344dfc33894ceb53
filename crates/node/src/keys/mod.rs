//! Changing the ship's key: rotation, recovery, and what peers are told of each.

pub mod exposure;
pub mod notice;
pub mod recovery;
pub mod routes;

use quarterdeck_protocol::{
    identity::{History, Signer, key_event::KeyEvent, ledger::Kind},
    limits,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Error, Result, Ship,
    identity::{self, ledger},
    log::acts::Act,
    peers,
    post::{Answer, Class, Topic, outbox},
    random,
    store::Tx,
};

pub const SCHEMA: &str = include_str!("schema.sql");
/// Has nothing to say: its envelope carries the new key events, so that a quiet peer follows too.
pub const ROTATED: Topic = Topic::new("keys.rotated", Class::Upkeep, |_| Ok(Box::new(|_, _, _| Ok(Answer::DONE))));

#[derive(Serialize, ToSchema)]
pub struct NewKey {
    pub key_id: String,
}

/// Adds events to our history and ledger. The commit that holds them makes the last one's key current.
fn append(ship: &Ship, tx: &mut Tx, events: Vec<KeyEvent>) -> Result<History> {
    let mut history = History::clone(&*ship.identity.history(tx)?);
    for event in events {
        history.push(event.clone())?;
        ledger::append(tx, Kind::KeyEvent, ship.did(), None, Some(event))?;
    }
    ship.identity.histories.put(tx, history.clone())?;
    let ship = ship.clone();
    tx.after_commit(move || ship.links.resend_all());
    Ok(history)
}

/// Leaves in the key store only the key that the database calls current, however the last commit ended.
pub async fn drop_other_keys(ship: &Ship) -> Result<()> {
    let history = ship.read(|ship, db| ship.identity.history(db)).await?;
    ship.identity.keyring.keep_only(history.current()).await
}

/// Runs a change of keys to its end even if its caller goes away, and one at a time.
async fn exclusively<T: Send + 'static>(
    ship: &Ship,
    change: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let (tasks, ship) = (ship.tasks.clone(), ship.clone());
    let whole = tasks.spawn(async move {
        let _alone = ship.identity.keyring.changing.lock().await;
        let outcome = change.await;
        if let Err(error) = drop_other_keys(&ship).await {
            tracing::warn!(%error, "a retired key stays in the key store until the ship next opens");
        }
        outcome
    });
    whole.await?
}

/// Stores old and new, commits the ledger block, then drops the old.
async fn rotate(call: crate::api::Call) -> Result<NewKey> {
    let new = Signer::new(call.ship.did(), random::signing_key());
    call.ship.identity.keyring.add(new.key()).await?;
    let rotated = call.write(move |call, tx| {
        let ship = &call.ship;
        identity::state(tx)?.require_active()?;
        if ship.identity.history(tx)?.keys().len() >= limits::KEY_EVENTS - limits::KEPT_FOR_RECOVERIES {
            let message = "The key history is nearly full, and its last places are kept for recoveries with the kit.";
            return Err(Error::conflict("too_many", message));
        }
        let prior = ship.identity.signer(tx)?;
        let event = KeyEvent::rotation(&*ship.identity.history(tx)?, ledger::tip(tx)?.length, &prior, &new);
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
