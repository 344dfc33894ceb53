//! Scanning what would leave the ship and what arrives, with its captain's words and its own secrets.

pub mod doors;
pub mod items;
mod own;
pub mod routes;

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;
use quarterdeck_protocol::scan::{Hit, Kind, Scan, Scanner, Watchlist};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    base::{Error, Result},
    core::{
        feature::Feature,
        settings::{KeptByReset, Setting},
        ship::Ship,
    },
};

pub fn feature() -> Feature {
    Feature::default().with(routes::routes()).with_state::<Compiled>().with(KeptByReset::of::<Scanning>())
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Scanning {
    #[serde(flatten)]
    pub watchlist: Watchlist,
    /// Kinds of finding that calls and objects' results may carry, since those cannot wait for a person.
    pub calls_may_carry: BTreeSet<Kind>,
}

impl Setting for Scanning {
    const NAME: &'static str = "scan";
}

/// The scanner for the last watchlist that was used.
#[derive(Default)]
struct Compiled(Mutex<Option<(Watchlist, Arc<Scanner>)>>);

impl Compiled {
    fn scanner(&self, watchlist: &Watchlist) -> Result<Arc<Scanner>> {
        let mut held = self.0.lock();
        if let Some((_, scanner)) = held.as_ref().filter(|(compiled, _)| compiled == watchlist) {
            return Ok(scanner.clone());
        }
        let scanner = Arc::new(Scanner::new(watchlist).map_err(Error::invalid)?);
        *held = Some((watchlist.clone(), scanner.clone()));
        Ok(scanner)
    }
}

/// Scans under the ship's settings and secrets of one moment.
pub struct Inspector<'a> {
    ship: &'a Ship,
    db: &'a Connection,
    scanner: Arc<Scanner>,
    calls_may_carry: BTreeSet<Kind>,
}

impl<'a> Inspector<'a> {
    pub fn new(ship: &'a Ship, db: &'a Connection) -> Result<Self> {
        let Scanning { watchlist, calls_may_carry } = Scanning::load(db)?;
        Ok(Self { ship, db, scanner: ship.state::<Compiled>().scanner(&watchlist)?, calls_may_carry })
    }

    /// What is found in all that `feed` gives to one scan.
    pub fn hits(&self, feed: impl FnOnce(&mut Scan) -> Result<()>) -> Result<Vec<Hit>> {
        // A secret that cannot be looked up stays aboard.
        let is_ours = |credential: &_| own::is_live(self.ship, self.db, credential).unwrap_or(true);
        let mut scan = self.scanner.begin(&is_ours);
        feed(&mut scan)?;
        Ok(scan.finish())
    }
}
