//! Making a ship's database, and bringing an older one up to date.
//!
//! A new database is made from each feature's `schema.sql`. `N.sql` leads from the format before to format N,
//! and never changes once released.

use std::path::Path;

use rusqlite::{Connection, Transaction};
use rusqlite_migration::{HookError, M, Migrations};

use super::FEATURES;
use crate::{
    base::{
        Error, Result,
        store::{self, FORMAT, Sql},
    },
    core::tables::Tables,
    features::knowledge,
};

/// Opens the one connection that writes, on a database in today's format.
pub fn open(path: &Path) -> Result<Connection> {
    let mut db = store::open_for_writing(path)?;
    if db.one::<usize>("PRAGMA user_version", ())? == 0 {
        create(&mut db)?;
    } else {
        upgrade(&mut db)?;
    }
    Ok(db)
}

fn create(db: &mut Connection) -> Result<()> {
    let tx = db.transaction()?;
    FEATURES.all::<Tables>().try_for_each(|tables| tx.execute_batch(tables.schema))?;
    tx.execute_batch(&format!("PRAGMA user_version = {FORMAT}"))?;
    Ok(tx.commit()?)
}

fn upgrade(db: &mut Connection) -> Result<()> {
    let reindex = |db: &Transaction| knowledge::index::rebuild(db).map_err(|error| HookError::Hook(error.message));
    // Every stored database has had the first.
    let steps: [M; FORMAT] = [
        M::up(""),
        M::up_with_hook(include_str!("2.sql"), reindex),
        M::up(include_str!("3.sql")),
        M::up(include_str!("4.sql")),
        M::up(include_str!("5.sql")),
    ];
    Migrations::from_iter(steps)
        .to_latest(db)
        .map_err(|error| Error::internal(format!("The database cannot be upgraded: {error}.")))
}
