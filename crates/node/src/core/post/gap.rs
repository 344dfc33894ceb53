//! The one exception to admission: a restored ship hears a stranger that shows its own signature from the gap.
//!
//! The restored ship answers the stranger's envelope with `unknown`, which holds its key history. The stranger answers
//! that with `gap`. Neither is queued: the stranger's next greeting starts the exchange again.
//! A peer that is blocked or pending cannot catch the ship up either, and is asked for its `gap` in each report.

use quarterdeck_protocol::{ShipDid, identity::History};
use rusqlite::Connection;
use serde_json::Value;

use super::Arrival;
use crate::{
    base::{Result, store::Tx},
    core::{feature::Part, ship::Ship},
};

pub(super) const UNKNOWN: &str = "unknown";
pub(super) const GAP: &str = "gap";

pub type Hear = Box<dyn FnOnce(&Ship, &mut Tx) -> Result<()> + Send>;

/// What the two messages mean, from both ends.
pub struct Gap {
    pub was_restored: fn(&Connection) -> Result<bool>,
    /// Whether this is a restored ship that has yet to hear that one.
    pub asks: fn(&Connection, &ShipDid) -> Result<bool>,
    /// The bodies that we show a peer which no longer knows us.
    pub proofs: fn(&Ship, &Connection, &History) -> Result<Vec<Value>>,
    pub check: fn(&Arrival) -> Result<Hear>,
}

impl Part for Gap {}

impl Gap {
    pub(super) fn of(ship: &Ship) -> &'static Self {
        ship.features.all::<Self>().next().expect("the restore feature declares it")
    }
}
