//! The storage format's numbered migrations. A released one never changes; a later format adds one.

use rusqlite::{Connection, Transaction};
use rusqlite_migration::{HookError, M, Migrations};

use crate::{
    Error, Result, a2a, agents, anchors, api, ard, crew, files, identity, intents, keys, knowledge, ledgers, log,
    objects, oip, peers, policies, post, probos, receipts, shares, store::settings, transfers,
};

pub const FORMAT: usize = 3;

const FIRST: &[&str] = &[
    settings::SCHEMA,
    log::SCHEMA,
    identity::SCHEMA,
    api::SCHEMA,
    peers::SCHEMA,
    post::SCHEMA,
    crew::SCHEMA,
    agents::SCHEMA,
    knowledge::SCHEMA,
    policies::SCHEMA,
    receipts::SCHEMA,
    shares::SCHEMA,
    anchors::SCHEMA,
    files::SCHEMA,
    probos::SCHEMA,
    intents::SCHEMA,
    objects::SCHEMA,
    keys::SCHEMA,
    ledgers::SCHEMA,
    transfers::SCHEMA,
    oip::SCHEMA,
    a2a::SCHEMA,
    ard::SCHEMA,
];

pub fn upgrade(db: &mut Connection) -> Result<()> {
    let first = FIRST.concat();
    let reindex = |db: &Transaction| knowledge::index::rebuild(db).map_err(|error| HookError::Hook(error.message));
    let steps: [M; FORMAT] =
        [M::up(&first), M::up_with_hook(include_str!("2.sql"), reindex), M::up(include_str!("3.sql"))];
    Migrations::from_iter(steps)
        .to_latest(db)
        .map_err(|error| Error::internal(format!("The database cannot be upgraded: {error}.")))
}
