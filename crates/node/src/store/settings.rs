//! Settings, one JSON value a name.

use rusqlite::Connection;
use serde::{Serialize, de::DeserializeOwned};

use super::{Sql, Stored};
use crate::Result;

pub const SCHEMA: &str = "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;";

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
