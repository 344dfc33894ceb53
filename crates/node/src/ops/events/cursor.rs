//! A place in the stream. Its cursor names the log entry before it, so it fits no other history.

use rusqlite::Connection;

use crate::{
    base::{Error, Result},
    core::{log, settings::Setting},
    ops::keys::restored::Restored,
};

/// After so many entries of the log, and then after the refused sign-in of this number.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub log_size: u64,
    pub sign_in: u64,
}

impl Position {
    /// An entry's hash is salted, so an entry that takes its place after a restore has another.
    pub fn cursor(self, db: &Connection) -> Result<String> {
        let last = log::entry(db, self.log_size.saturating_sub(1))?.hash;
        Ok(format!("{}-{}-{:.16}", self.log_size, self.sign_in, last.hex()))
    }

    pub fn read(db: &Connection, cursor: &str) -> Result<Self> {
        let position = Self::parse(cursor).ok_or_else(|| Error::invalid("`cursor` is not one that this list gave."))?;
        if position.log_size <= log::size(db)? && position.cursor(db)? == cursor {
            return Ok(position);
        }
        let advice = match Restored::load(db)?.0 {
            Some(restore) => format!(
                "This ship was restored from a backup that ends at {}, and no longer has the events after that. \
                 To go on from there, use the cursor {}",
                restore.backup_time,
                Self { log_size: restore.log_size, sign_in: 0 }.cursor(db)?
            ),
            None => "It is another ship's, or from a time that a restore lost. Start again without one".into(),
        };
        let message = format!("`cursor` is not in this ship's history. {advice}, and pass over the ids that you have.");
        Err(Error::conflict("cursor_lost", message))
    }

    fn parse(cursor: &str) -> Option<Self> {
        // SQLite's integers are signed.
        let number = |text: &str| text.parse::<i64>().ok()?.try_into().ok();
        let [log_size, sign_in, _] = cursor.split('-').collect::<Vec<_>>().try_into().ok()?;
        Some(Self { log_size: number(log_size)?, sign_in: number(sign_in)? })
    }
}
