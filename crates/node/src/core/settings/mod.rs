//! Settings, one JSON value a name.

mod tables;

use rusqlite::Connection;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    base::{
        Result,
        store::{Sql, Stored},
    },
    core::feature::{Feature, Part},
};

pub fn feature() -> Feature {
    Feature::default().with(tables::TABLES)
}

pub trait Setting: Default + Serialize + DeserializeOwned {
    const NAME: &'static str;

    fn load(db: &Connection) -> Result<Self> {
        let stored: Option<Stored<Self>> = db.maybe("SELECT value FROM settings WHERE name = ?", Self::NAME)?;
        Ok(stored.map(|stored| stored.0).unwrap_or_default())
    }

    fn save(&self, db: &Connection) -> Result<()> {
        db.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", (Self::NAME, Stored(self))).map(drop)
    }
}

/// A setting that a reset leaves as it is. It puts every other back to its default.
pub struct KeptByReset(&'static str);

impl Part for KeptByReset {}

impl KeptByReset {
    pub fn of<S: Setting>() -> Self {
        Self(S::NAME)
    }
}
