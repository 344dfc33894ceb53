//! Inspecting identity ledgers: our own, and copies fetched from peers.

pub mod certificates;
pub mod fetch;
pub mod routes;
mod title;
pub mod verify;

use std::sync::Arc;

use quarterdeck_protocol::{
    identity::{History, ledger::Block, papers::Inclusion},
    json,
};
use rusqlite::Connection;
use serde::Deserialize;

use crate::{
    Result, Ship,
    identity::ledger,
    store::{Filter, Sql, Stored},
};

pub const SCHEMA: &str = "
    -- Each block as its ship sent it, with the proof that came with it.
    CREATE TABLE peer_blocks (peer TEXT NOT NULL, idx INTEGER NOT NULL, block TEXT NOT NULL, inclusion TEXT, PRIMARY KEY (peer, idx));
    -- `checkpoint` is the one that came with the last page.
    CREATE TABLE peer_ledgers (peer TEXT PRIMARY KEY, checkpoint TEXT, fetched_at TEXT, problem TEXT) WITHOUT ROWID;";

/// A stored block. It may have been edited into anything.
#[derive(Deserialize)]
pub struct Row {
    idx: i64,
    block: String,
}

impl Row {
    fn parse(&self) -> Result<Block, quarterdeck_protocol::Refusal> {
        json::parse(self.block.as_bytes())
    }

    /// Whether the block or its title holds this text, which is in lower case.
    fn mentions(&self, text: &str) -> bool {
        self.block.to_lowercase().contains(text) || title::of(&self.block).to_lowercase().contains(text)
    }
}

pub struct Ledger {
    history: Arc<History>,
    is_ours: bool,
}

impl Ledger {
    pub fn of(ship: &Ship, history: Arc<History>) -> Self {
        Self { is_ours: history.did() == ship.did(), history }
    }

    fn select(&self) -> &'static str {
        if self.is_ours { "SELECT idx, block FROM ledger" } else { "SELECT idx, block FROM peer_blocks" }
    }

    fn filter(&self) -> Filter {
        Filter::default().and("peer = ?", (!self.is_ours).then(|| self.history.did()))
    }

    /// The signed note that says how far it should reach. None for a peer's that was never fetched.
    fn note(&self, db: &Connection) -> Result<Option<String>> {
        if self.is_ours {
            return db.maybe("SELECT note FROM checkpoint", ());
        }
        Ok(db.maybe("SELECT checkpoint FROM peer_ledgers WHERE peer = ?", self.history.did())?.flatten())
    }

    fn inclusion(&self, db: &Connection, index: u64) -> Option<Inclusion> {
        if self.is_ours {
            return ledger::inclusion(db, index).ok();
        }
        let select = "SELECT inclusion FROM peer_blocks WHERE peer = ? AND idx = ?";
        db.one::<Stored<Inclusion>>(select, (self.history.did(), index)).ok().map(|stored| stored.0)
    }
}
