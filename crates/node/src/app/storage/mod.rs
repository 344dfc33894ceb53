//! Making a ship's database, and bringing an older one up to date.
//!
//! A new database is made from each feature's `schema.sql`. `N.sql` leads from the format before to format N,
//! and never changes once released.

pub mod encryption;

use rusqlite::Connection;
use rusqlite_migration::{M, Migrations};

use super::FEATURES;
use crate::{
    base::{
        Error, Result,
        store::{Database, FORMAT},
    },
    core::tables::Tables,
    features::knowledge,
};

/// Opens the one connection that writes, on a database in today's format.
pub fn open(database: &Database) -> Result<Connection> {
    database.require_known_format()?;
    let mut db = database.open_for_writing()?;
    upgrade(&mut db)?;
    let tx = db.transaction()?;
    knowledge::index::bring_up_to_date(&tx)?;
    tx.commit()?;
    Ok(db)
}

pub fn create(database: &Database) -> Result<Connection> {
    let mut db = database.open_for_writing()?;
    let tx = db.transaction()?;
    FEATURES.all::<Tables>().try_for_each(|tables| tx.execute_batch(tables.schema))?;
    knowledge::index::bring_up_to_date(&tx)?;
    tx.execute_batch(&format!("PRAGMA user_version = {FORMAT}"))?;
    tx.commit()?;
    Ok(db)
}

fn upgrade(db: &mut Connection) -> Result<()> {
    // Every stored database has had the first.
    let steps: [M; FORMAT] = [
        M::up(""),
        M::up(include_str!("2.sql")),
        M::up(include_str!("3.sql")),
        M::up(include_str!("4.sql")),
        M::up(include_str!("5.sql")),
        M::up(include_str!("6.sql")),
        M::up(include_str!("7.sql")),
        M::up(include_str!("8.sql")),
        M::up(include_str!("9.sql")),
        M::up(include_str!("10.sql")),
        M::up(include_str!("11.sql")),
    ];
    Migrations::from_iter(steps)
        .to_latest(db)
        .map_err(|error| Error::internal(format!("The database cannot be upgraded: {error}.")))
}
