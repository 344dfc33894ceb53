//! The ship's own identity: its keys, key history and ledger, and whether it may sign.

pub mod compromises;
pub mod genesis;
pub mod histories;
mod keychain;
mod keyring;
mod keystore;
pub mod ledger;
mod tables;

use std::sync::Arc;

use quarterdeck_protocol::{
    ShipDid,
    identity::{History, Signer},
    log::Checkpoint,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    base::{
        Error, Result,
        folder::Description,
        store::{Sql, Tx},
    },
    core::{
        feature::Feature,
        log::{
            self,
            acts::{Act, THE_SHIP},
        },
        ship::Ship,
    },
};

pub use keychain::{Keychain, check_keychain};
pub use keyring::{Keyring, on_own_thread};
pub use keystore::{KeyStore, Keystore, MemoryStore, Passphrase};

pub fn feature() -> Feature {
    Feature::default().with(tables::TABLES)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ShipState)]
pub enum State {
    Active,
    /// Restored, and doing no work until a captain resumes it.
    Paused,
    /// An old copy, or robbed. It signs nothing until it is recovered.
    Halted,
}

pub fn state(db: &Connection) -> Result<State> {
    db.one("SELECT state FROM ship", ())
}

pub fn set_state(db: &Connection, state: State) -> Result<()> {
    db.run("UPDATE ship SET state = ?", state).map(drop)
}

/// A recovery has outranked whatever the ship was halted for.
pub fn forget_halt(db: &Connection) -> Result<()> {
    db.run("UPDATE ship SET halt_reason = NULL, rival_recoveries = 0", ()).map(drop)
}

/// Notes where the ship's keys are kept from now on.
pub fn move_keys(db: &Connection, to: &Description) -> Result<()> {
    db.run("UPDATE ship SET keystore = ?, key_slot = ?", (to.keystore, &to.key_slot)).map(drop)
}

/// Names the age recipient that opens backups from now on.
pub fn set_backup_recipient(db: &Connection, recipient: &str) -> Result<()> {
    db.run("UPDATE ship SET backup_recipient = ?", recipient).map(drop)
}

impl State {
    pub fn require_active(self) -> Result<()> {
        match self {
            Self::Active => Ok(()),
            Self::Paused => {
                Err(Error::conflict("paused", "This ship was restored, and does no work until a captain resumes it."))
            }
            Self::Halted => Err(Error::conflict(
                "halted",
                "This ship is an old copy, or someone else has its key. It signs nothing until a captain recovers it with the kit.",
            )),
        }
    }
}

pub struct Identity {
    pub did: ShipDid,
    pub keyring: Keyring,
    pub histories: histories::Histories,
    /// Spares verifying our own last checkpoint before each new one.
    last_signed: parking_lot::Mutex<String>,
}

impl Identity {
    pub fn of(ship: &Ship) -> &Self {
        ship.state::<Self>()
    }

    pub fn new(did: &ShipDid, keyring: Keyring) -> Self {
        Self { did: did.clone(), keyring, histories: Default::default(), last_signed: Default::default() }
    }

    pub fn history(&self, db: &Connection) -> Result<Arc<History>> {
        self.histories.get(db, &self.did)?.ok_or_else(|| Error::damaged("the key history is missing"))
    }

    /// The key that the database calls current, so a failed commit can never leave the two apart.
    pub fn signer(&self, db: &Connection) -> Result<Signer> {
        if state(db)? == State::Halted {
            State::Halted.require_active()?;
        }
        self.keyring.signer(self.history(db)?.current())
    }

    /// Signs a checkpoint if the log has grown. Ends every commit group.
    pub fn seal(&self, tx: &mut Tx) -> Result<()> {
        let size = log::size(tx)?;
        let last: Option<(u64, String)> = tx.maybe("SELECT size, note FROM checkpoint", ())?;
        if last.as_ref().is_some_and(|(signed, _)| *signed == size) || state(tx)? == State::Halted {
            return Ok(());
        }
        if let Some((_, note)) = last {
            self.check_last(tx, &note, size)?;
        }
        let origin = self.history(tx)?.current().origin.clone();
        let checkpoint = Checkpoint::sign(&origin, log::tree::at(tx, size)?, ledger::tip(tx)?, &self.signer(tx)?);
        log::store_checkpoint(tx, &checkpoint)?;
        *self.last_signed.lock() = checkpoint.note;
        Ok(())
    }

    /// A new checkpoint would vouch for whatever was done to the log behind our back.
    fn check_last(&self, db: &Connection, note: &str, size: u64) -> Result<()> {
        let last = Checkpoint::read(note).map_err(Error::damaged)?;
        let is_ours = *self.last_signed.lock() == note || last.signer(&*self.history(db)?).is_ok();
        if is_ours && last.size <= size && log::tree::at(db, last.size)? == last.tree() {
            return Ok(());
        }
        Err(Error::damaged("the log no longer matches its last signed checkpoint"))
    }

    /// Stops signing, because a peer showed us our own signature over something that we lack.
    pub fn halt(&self, tx: &mut Tx, reason: &str, rival_recoveries: usize) -> Result<()> {
        tx.run("UPDATE ship SET rival_recoveries = max(rival_recoveries, ?)", rival_recoveries)?;
        if tx.run("UPDATE ship SET state = ?1, halt_reason = ?2 WHERE state != ?1", (State::Halted, reason))? == 0 {
            return Ok(());
        }
        tracing::error!(reason, "the ship has stopped signing");
        Act::new(THE_SHIP, "ship.halt", format!("stopped signing: {reason}")).record(tx)
    }
}
