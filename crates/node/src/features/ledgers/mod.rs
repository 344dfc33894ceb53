//! Inspecting identity ledgers: our own, and copies fetched from peers.

pub mod certificates;
pub mod fetch;
pub mod routes;
mod tables;
mod title;
pub mod verify;

use std::sync::Arc;

use quarterdeck_protocol::{
    identity::{History, ledger::Block, papers::Inclusion},
    json,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    base::{
        Error, Result,
        store::{Filter, Sql, Stored},
    },
    core::{
        api::Call,
        feature::Feature,
        identity::{Identity, ledger},
        peers,
        ship::Ship,
    },
};

pub fn feature() -> Feature {
    Feature::default()
        .with(tables::TABLES)
        .with(routes::routes())
        .with(certificates::routes())
        .with(fetch::LEDGER_PAGE)
        .with_state::<routes::Verifying>()
}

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

/// Names a peer, by DID or name, instead of this ship.
#[derive(Clone, Serialize, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub struct OfPeer {
    pub peer: Option<String>,
}

impl OfPeer {
    pub fn history(&self, call: &Call, db: &Connection) -> Result<std::sync::Arc<History>> {
        let did = match self.peer.as_deref().filter(|peer| *peer != *call.ship.did()) {
            Some(peer) => peers::named(db, peer)?.did,
            None => call.ship.did().clone(),
        };
        Identity::of(&call.ship)
            .histories
            .get(db, &did)?
            .ok_or_else(|| Error::conflict("not_paired", "That ship has not sent its keys yet."))
    }
}
