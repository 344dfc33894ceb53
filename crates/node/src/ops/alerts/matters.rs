//! What calls for a person, as it stands now.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use quarterdeck_protocol::{ShipDid, Time, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::Target;
use crate::{
    base::{Result, store::Sql},
    core::{post::link::Links, settings::Setting, ship::Ship},
    ops::backups::Schedule,
};

/// A URL that is given just after a compromise hears of it too, since a thief may have chosen the one before.
const RECENT: Duration = Duration::from_hours(24);

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Compromise,
    Halted,
    PeerCompromises,
    PeersInConflict,
    BackupFailed,
    LinksDown,
    PendingShares,
    HeldShares,
    PendingTransfers,
    PendingPeers,
    ErasureRequests,
}

impl Kind {
    /// Whether it is sent without waiting for the quiet time to end.
    pub fn is_urgent(self) -> bool {
        self <= Self::PeersInConflict
    }

    /// Whether it waits for somebody. Our own compromise has been recovered from, and is only said once.
    pub fn lasts(self) -> bool {
        self != Self::Compromise
    }
}

/// What tells one state of a matter from the next. It never leaves the ship.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    /// Of records that may be many: the log index of the newest.
    pub newest: u64,
    /// Of records that are few: each one's id.
    pub ids: BTreeSet<String>,
}

pub struct Matter {
    pub count: u64,
    pub marks: Marks,
}

pub type Matters = BTreeMap<Kind, Matter>;

const MANY: [(Kind, &str); 3] = [
    (
        Kind::PendingShares,
        "SELECT (SELECT coalesce(sum(shares), 0) FROM inbox_load), (SELECT max(idx) FROM inbox WHERE status = 'pending')",
    ),
    (Kind::HeldShares, "SELECT count(*), max(idx) FROM sent WHERE status = 'held'"),
    (Kind::ErasureRequests, "SELECT count(*), max(idx) FROM withdrawals WHERE awaits_us"),
];

const FEW: [(Kind, &str); 5] = [
    (Kind::Halted, "SELECT did FROM ship WHERE state = 'halted'"),
    (Kind::PeerCompromises, "SELECT ship || max(declared_at) FROM compromises WHERE NOT seen GROUP BY ship"),
    (Kind::PeersInConflict, "SELECT did FROM peers WHERE status = 'admitted' AND conflict IS NOT NULL"),
    (Kind::PendingTransfers, "SELECT id FROM transfers WHERE status = 'pending' AND awaits_us"),
    (Kind::PendingPeers, "SELECT did FROM peers WHERE status = 'pending' AND invited_key IS NULL AND ended_by IS NULL"),
];

/// Since when each link has been seen down, in this run of the ship.
#[derive(Clone, Default)]
pub struct Outages(BTreeMap<ShipDid, Time>);

impl Outages {
    /// The peers that have been out of touch for long enough. One that was reported stays so through a restart.
    fn lasting(&mut self, ship: &Ship, db: &Connection, target: &Target) -> Result<Vec<String>> {
        let now = ship.now();
        let admitted: Vec<ShipDid> = db.all("SELECT did FROM peers WHERE status = 'admitted'", ())?;
        let down = admitted.into_iter().filter(|peer| !Links::of(ship).to(peer).view().up);
        self.0 = down.map(|peer| (peer.clone(), self.0.get(&peer).map_or(now, |since| now.min(*since)))).collect();
        let lasting = self.0.iter().filter(|(peer, since)| {
            now >= **since + limits::ALERT_LINK_DOWN || target.progress.has_told(Kind::LinksDown, peer)
        });
        Ok(lasting.map(|(peer, _)| peer.to_string()).collect())
    }
}

pub(super) fn gather(ship: &Ship, db: &Connection, target: &Target, outages: &mut Outages) -> Result<Matters> {
    let few = |ids: Vec<String>| Matter {
        count: ids.len() as u64,
        marks: Marks { newest: 0, ids: ids.into_iter().collect() },
    };
    let own = "SELECT DISTINCT declared_at FROM compromises WHERE ship = ? AND declared_at >= ?";
    let mut matters = Matters::from([
        (Kind::Compromise, few(db.all(own, (ship.did(), target.set_at - RECENT))?)),
        (Kind::BackupFailed, few(Schedule::load(db)?.problem.map(|_| "scheduled".into()).into_iter().collect())),
        (Kind::LinksDown, few(outages.lasting(ship, db, target)?)),
    ]);
    for (kind, select) in FEW {
        matters.insert(kind, few(db.all(select, ())?));
    }
    for (kind, select) in MANY {
        let (count, newest): (u64, Option<u64>) = db.one(select, ())?;
        matters.insert(kind, Matter { count, marks: Marks { newest: newest.unwrap_or(0), ids: BTreeSet::new() } });
    }
    matters.retain(|_, matter| matter.count > 0);
    Ok(matters)
}
