//! A ship that comes back from a backup: its pause, and whom it hears meanwhile.

pub mod drill;
pub mod routes;
pub mod strangers;
mod tables;

use quarterdeck_protocol::Time;
use rusqlite::Connection;

use crate::{
    base::Result,
    core::{
        self,
        feature::{Feature, Features},
        identity::{self, State},
        log,
        settings::Setting,
    },
    features::reads,
    ops::{
        backups::Schedule,
        keys::restored::{Restore, Restored},
    },
};

pub fn feature() -> Feature {
    Feature::default().with(tables::TABLES).with(routes::routes()).with(strangers::GAP)
}

/// Pauses an unpacked backup and voids its access. A recovery then makes it a ship again.
pub fn pause(features: &Features, db: &Connection, now: Time) -> Result<()> {
    let log_size = log::size(db)?;
    let backup_time = log::entry(db, log_size.saturating_sub(1))?.time;
    // A backup is counted after it is written, so it never holds its own record.
    Schedule { last_at: Some(backup_time), last_file: None, predates_kit: false, ..Schedule::load(db)? }.save(db)?;
    Restored(Some(Restore { restored_at: now, backup_time, log_size, resumed_at: None })).save(db)?;
    strangers::forget_answers(db)?;
    reads::note_gap(db, reads::Cause::Restore, backup_time, now)?;
    identity::set_state(db, State::Paused)?;
    core::tables::void_access(features, db)
}
