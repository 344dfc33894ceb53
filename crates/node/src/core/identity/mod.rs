//! The ship's own identity: its keys, key history and ledger, and whether it may sign.

pub mod carried;
pub mod compromises;
pub mod description;
pub mod genesis;
pub mod histories;
mod keychain;
mod keyring;
mod keystore;
pub mod ledger;
mod tables;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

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
        store::{Sql, Tx},
    },
    core::{
        feature::Feature,
        log::{
            self,
            acts::{Act, THE_SHIP},
        },
        settings::{KeptByReset, Setting},
        ship::Ship,
    },
};

pub use keychain::{Keychain, check_keychain};
pub use keyring::{Keyring, missing as keys_missing, on_own_thread};
pub use keystore::{KeyStore, Keystore, MemoryStore, Passphrase};

pub fn feature() -> Feature {
    Feature::default().with(tables::TABLES).with(KeptByReset::of::<carried::Carried>())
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
    /// It has left for another computer.
    Moved,
}

/// Why a ship halted, where that changes what its captain should do.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HaltCause {
    /// Peers follow another copy that went on from the same move.
    Outrun,
    KitReplaced,
    #[default]
    Other,
}

impl Setting for HaltCause {
    const NAME: &'static str = "halt_cause";
}

pub fn state(db: &Connection) -> Result<State> {
    db.one("SELECT state FROM ship", ())
}

pub fn set_state(db: &Connection, state: State) -> Result<()> {
    db.run("UPDATE ship SET state = ?", state).map(drop)
}

/// A recovery has outranked whatever the ship was halted for.
pub fn forget_halt(db: &Connection) -> Result<()> {
    HaltCause::Other.save(db)?;
    db.run("UPDATE ship SET halt_reason = NULL, rival_recoveries = 0", ()).map(drop)
}

pub fn set_name(db: &Connection, name: &str) -> Result<()> {
    db.run("UPDATE ship SET name = ?", name).map(drop)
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
                "This ship has halted, and signs nothing. The console, or `qdctl ship show`, says why and whether its kit can mend that.",
            )),
            Self::Moved => Err(moved_out()),
        }
    }

    pub fn may_sign(self) -> bool {
        matches!(self, Self::Active | Self::Paused)
    }

    pub fn require_signing(self) -> Result<()> {
        if self.may_sign() { Ok(()) } else { self.require_active() }
    }
}

pub fn moved_out() -> Error {
    Error::conflict(
        "moved",
        "This ship has moved to another computer, and does not run here. If its file was never moved in, `qdctl move-out --undo` brings it back.",
    )
}

pub struct Identity {
    pub did: ShipDid,
    pub keyring: Keyring,
    pub histories: histories::Histories,
    /// Spares verifying our own last checkpoint before each new one.
    last_signed: parking_lot::Mutex<String>,
    /// Held while `ship.json` is written.
    describing: tokio::sync::Mutex<()>,
    /// While it is set every commit fails, since the file that the ship moves in would lack it.
    is_leaving: AtomicBool,
}

impl Identity {
    pub fn of(ship: &Ship) -> &Self {
        ship.state::<Self>()
    }

    pub fn new(did: &ShipDid, keyring: Keyring) -> Self {
        let (histories, last_signed, describing, is_leaving) = Default::default();
        Self { did: did.clone(), keyring, histories, last_signed, describing, is_leaving }
    }

    pub fn is_leaving(&self) -> bool {
        self.is_leaving.load(Ordering::SeqCst)
    }

    pub fn set_leaving(&self, is_leaving: bool) {
        self.is_leaving.store(is_leaving, Ordering::SeqCst);
    }

    pub fn history(&self, db: &Connection) -> Result<Arc<History>> {
        self.histories.get(db, &self.did)?.ok_or_else(|| Error::damaged("the key history is missing"))
    }

    /// The key that the database calls current, so a failed commit can never leave the two apart.
    pub fn signer(&self, db: &Connection) -> Result<Signer> {
        state(db)?.require_signing()?;
        self.keyring.signer(self.history(db)?.current())
    }

    /// Signs a checkpoint if the log has grown. Ends every commit group.
    pub fn seal(&self, tx: &mut Tx) -> Result<()> {
        if self.is_leaving() {
            return Err(moved_out());
        }
        let size = log::size(tx)?;
        let last: Option<(u64, String)> = tx.maybe("SELECT size, note FROM checkpoint", ())?;
        if last.as_ref().is_some_and(|(signed, _)| *signed == size) || state(tx)? == State::Halted {
            return Ok(());
        }
        if let Some((_, note)) = last {
            self.check_last(tx, &note)?;
        }
        let history = self.history(tx)?;
        // The commit that moves a ship out is the last that it signs.
        let signer = self.keyring.signer(history.current())?;
        let checkpoint =
            Checkpoint::sign(&history.current().origin, log::tree::at(tx, size)?, ledger::tip(tx)?, &signer);
        log::store_checkpoint(tx, &checkpoint)?;
        *self.last_signed.lock() = checkpoint.note;
        Ok(())
    }

    /// A new checkpoint would vouch for whatever was done to the log behind our back.
    fn check_last(&self, db: &Connection, note: &str) -> Result<()> {
        let last = Checkpoint::read(note).map_err(Error::damaged)?;
        let is_ours = *self.last_signed.lock() == note || last.signer(&*self.history(db)?).is_ok();
        if is_ours && log::begins_with(db, &last)? {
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
