//! Stored key histories, ours and our peers'.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use quarterdeck_protocol::{
    ShipDid,
    identity::{History, key_event::KeyEvent},
};
use rusqlite::Connection;

use crate::base::{
    Error, Result, random,
    store::{Sql, Stored, Tx},
};

/// Remembers validated histories by their stored version, so that an envelope costs the same
/// after any number of rotations and a rolled-back write is never seen.
#[derive(Default)]
pub struct Histories(Mutex<HashMap<ShipDid, (String, Arc<History>)>>);

impl Histories {
    pub fn get(&self, db: &Connection, did: &ShipDid) -> Result<Option<Arc<History>>> {
        let Some(version) = db.maybe::<String>("SELECT version FROM histories WHERE did = ?", did)? else {
            return Ok(None);
        };
        if let Some((_, history)) = self.0.lock().get(did).filter(|(held, _)| *held == version) {
            return Ok(Some(history.clone()));
        }
        let history = Arc::new(load(db, did)?);
        self.0.lock().insert(did.clone(), (version, history.clone()));
        Ok(Some(history))
    }

    pub fn put(&self, tx: &mut Tx, history: History) -> Result<()> {
        let live = history.keys().iter().map(|key| (key, false));
        for (key, displaced) in live.chain(history.displaced().iter().map(|key| (key, true))) {
            tx.run(
                "INSERT INTO key_events VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                 SET displaced = excluded.displaced, compromised_after = excluded.compromised_after",
                (
                    history.did(),
                    &key.digest,
                    key.event.event.seq,
                    Stored(&key.event),
                    displaced,
                    &key.origin,
                    key.compromised_after,
                    tx.now,
                ),
            )?;
        }
        let version = random::hex::<8>();
        tx.run("INSERT OR REPLACE INTO histories VALUES (?, ?)", (history.did(), &version))?;
        self.0.lock().insert(history.did().clone(), (version, Arc::new(history)));
        Ok(())
    }
}

fn load(db: &Connection, did: &ShipDid) -> Result<History> {
    let live: Vec<Stored<KeyEvent>> =
        db.all("SELECT event FROM key_events WHERE did = ? AND NOT displaced ORDER BY seq", did)?;
    let events: Vec<_> = live.into_iter().map(|event| event.0).collect();
    let mut history = History::of_ship(did, &events).map_err(Error::damaged)?;
    let select = "SELECT event ->> '$.event.key.kid', compromised_after FROM key_events
        WHERE did = ? AND NOT displaced AND compromised_after IS NOT NULL";
    for (key_id, after) in db.all::<(String, u64)>(select, did)? {
        history.distrust(&key_id, after);
    }
    let displaced: Vec<(Stored<KeyEvent>, String, Option<u64>)> = db
        .all("SELECT event, origin, compromised_after FROM key_events WHERE did = ? AND displaced ORDER BY seq", did)?;
    for (event, origin, compromised_after) in displaced {
        history.remember(event.0, origin, compromised_after).map_err(Error::damaged)?;
    }
    Ok(history)
}
