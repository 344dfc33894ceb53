//! The point of a compromise, for each key that it concerns.

use quarterdeck_protocol::{Time, identity::History};
use rusqlite::Connection;

use crate::{
    base::{Error, Result, store::Sql},
    core::{identity::compromises::Compromise, log},
};

/// The last moment at which the ship's keys were surely safe.
pub enum Point {
    Time(Time),
    Block(u64),
    /// The current key never was.
    Unknown,
}

impl Point {
    pub fn of(after: Option<Time>, after_index: Option<u64>, now: Time) -> Result<Self> {
        match (after, after_index) {
            (Some(_), Some(_)) => Err(Error::invalid("Give `after` or `after_index`, not both.")),
            (Some(time), None) if time > now => {
                Err(Error::invalid(format!("`after` is in the future: the ship's clock says {now}.")))
            }
            (Some(time), None) => Ok(Self::Time(time)),
            (None, Some(block)) => Ok(Self::Block(block)),
            (None, None) => Ok(Self::Unknown),
        }
    }

    /// One for each key that was in service after the point, newest first.
    pub fn compromises(&self, db: &Connection, history: &History) -> Result<Vec<Compromise>> {
        let size_at = |block: u64| db.maybe::<u64>("SELECT log_idx + 1 FROM ledger WHERE idx = ?", block.min(1 << 53));
        let sound_size = match *self {
            Self::Time(time) => db.maybe("SELECT idx + 1 FROM log WHERE time <= ? ORDER BY idx DESC LIMIT 1", time)?,
            Self::Block(block) => {
                Some(size_at(block)?.ok_or_else(|| Error::invalid("`after_index` is past the ledger's end."))?)
            }
            Self::Unknown => size_at(history.current().event.index)?,
        };
        let mut compromises = Vec::new();
        for key in history.keys().iter().rev() {
            let first_size = size_at(key.event.index)?;
            let after_size = sound_size.max(first_size).unwrap_or(1);
            compromises.push(Compromise {
                key_id: key.id().into(),
                after_index: db
                    .one("SELECT idx FROM ledger WHERE log_idx < ? ORDER BY idx DESC LIMIT 1", after_size)?,
                after_size,
                after_time: if let Self::Time(time) = *self { time } else { log::entry(db, after_size - 1)?.time },
            });
            if sound_size >= first_size {
                break;
            }
        }
        Ok(compromises)
    }
}
