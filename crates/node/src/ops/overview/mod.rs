//! What needs attention, at a glance.

pub mod ship;

use std::time::Duration;

use jiff::ToSpan;
use quarterdeck_protocol::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{store::Sql, zone::InZone},
    core::{
        api::{Access, Call, Params, Reply, Routes},
        feature::Feature,
        log,
    },
    edges::network::off::{self, PartOff},
    features::{
        agents,
        receipts::{
            histogram::{self, Day},
            search::ReceiptQuery,
        },
    },
    ops::{
        crew,
        keys::exposure::{self, Declared},
        restore::strangers,
    },
};

const DAYS_SHOWN: i64 = 30;

pub fn feature() -> Feature {
    Feature::default().with(routes()).with(ship::routes())
}

fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(get_overview))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub pending_shares: u64,
    /// Our own shares that wait for a person to release them.
    pub held_shares: u64,
    /// Standing shares that are paused, or wait for something.
    pub stalled_standing_shares: u64,
    /// Joiners that wait for our captain.
    pub pending_peers: u64,
    pub peers_in_conflict: u64,
    /// Agents' objects that wait for our captain.
    pub pending_objects: u64,
    /// Transfers that wait for our captain.
    pub pending_transfers: u64,
    /// Requests to erase that wait for our captain.
    pub erasure_requests: u64,
    pub last_backup_at: Option<Time>,
    pub last_anchor_at: Option<Time>,
    pub backup_problem: Option<String>,
    /// Whether the kit has been replaced, and no backup under the new one lies outside the ship's folder.
    pub backup_predates_kit: bool,
    /// Why the time-stamp authority has failed every try since `anchor_failing_since`.
    pub anchor_problem: Option<String>,
    pub anchor_failing_since: Option<Time>,
    /// Why the last alert, or test of one, did not arrive.
    pub alert_problem: Option<String>,
    /// Messages that wait for a peer's acknowledgement. Those that a block of ours holds up are not counted.
    pub queued: u64,
    pub agents: u64,
    pub peers: u64,
    pub beliefs: u64,
    pub events: u64,
    /// Kinds of refusal seen in the last day.
    pub refusals: u64,
    pub key_created_at: Time,
}

#[derive(Serialize, ToSchema)]
pub struct Overview {
    #[serde(flatten)]
    pub counts: Counts,
    pub log_size: u64,
    /// Decisions on each of the last 30 days that had any.
    pub days: Vec<Day>,
    /// The time zone whose days they are.
    pub zone: String,
    pub parts_off: Vec<PartOff>,
    /// Peers' compromises that nobody here has taken note of, one for each peer.
    pub peer_compromises: Vec<Declared>,
    /// Those whose tokens a restore or a compromise voided, and who have no new one.
    pub agents_needing_tokens: Vec<String>,
    pub crew_needing_tokens: Vec<String>,
    /// Ships that were paired after the restored backup, and wait for our captain's answer.
    pub strangers: usize,
}

const COUNTS: &str = "SELECT
    (SELECT coalesce(sum(shares), 0) FROM inbox_load) AS pending_shares,
    (SELECT count(*) FROM sent WHERE status = 'held') AS held_shares,
    (SELECT count(*) FROM standing_shares WHERE status IN ('active', 'paused') AND why IS NOT NULL) AS stalled_standing_shares,
    (SELECT count(*) FROM peers WHERE status = 'pending' AND invited_key IS NULL AND ended_by IS NULL) AS pending_peers,
    (SELECT count(*) FROM peers WHERE status = 'admitted' AND conflict IS NOT NULL) AS peers_in_conflict,
    (SELECT count(*) FROM transfers WHERE status = 'pending' AND awaits_us) AS pending_transfers,
    (SELECT count(*) FROM withdrawals WHERE awaits_us) AS erasure_requests,
    (SELECT value ->> 'last_at' FROM settings WHERE name = 'backups') AS last_backup_at,
    (SELECT value ->> 'problem' FROM settings WHERE name = 'backups') AS backup_problem,
    coalesce((SELECT value ->> 'predates_kit' FROM settings WHERE name = 'backups'), 0) AS backup_predates_kit,
    (SELECT value ->> 'why' FROM settings WHERE name = 'anchoring_trouble') AS anchor_problem,
    (SELECT value ->> 'since' FROM settings WHERE name = 'anchoring_trouble') AS anchor_failing_since,
    (SELECT last_delivery ->> 'problem' FROM alerts) AS alert_problem,
    (SELECT count(*) FROM objects WHERE status = 'pending') AS pending_objects,
    (SELECT time FROM anchors ORDER BY size DESC LIMIT 1) AS last_anchor_at,
    (SELECT count(*) FROM outbox WHERE topic != 'pairing.ended'
        AND (bulk < 0 OR peer NOT IN (SELECT did FROM peers WHERE status = 'blocked'))) AS queued,
    (SELECT count(*) FROM agents WHERE status NOT IN ('departed', 'retired')) AS agents,
    (SELECT count(*) FROM peers WHERE status != 'pending') AS peers,
    (SELECT count FROM item_counts WHERE kind = 'belief') AS beliefs,
    (SELECT count FROM item_counts WHERE kind = 'event') AS events,
    (SELECT count(*) FROM refusals WHERE last_at > ?) AS refusals,
    (SELECT seen_at FROM key_events WHERE did = ? AND NOT displaced ORDER BY seq DESC LIMIT 1) AS key_created_at";

/// Counts of waiting work, and decisions per day.
#[utoipa::path(get, path = "/v1/overview", params(InZone), responses((status = OK, body = Overview)))]
async fn get_overview(call: Call, Params(InZone { zone }): Params<InZone>) -> Reply<Overview> {
    call.read(move |call, db| {
        let now = call.ship.now();
        let oldest = zone.day(zone.day_at(now)?.date.saturating_sub((DAYS_SHOWN - 1).days()))?;
        let recent = ReceiptQuery { since: Some(oldest.first), ..ReceiptQuery::default() };
        let counts = db.one(COUNTS, (now - Duration::from_secs(24 * 60 * 60), call.ship.did()))?;
        let days = histogram::days(&call.ship, db, &recent, &zone)?;
        Ok(Overview {
            counts,
            log_size: log::size(db)?,
            days,
            zone: zone.to_string(),
            parts_off: off::parts(&call.ship),
            peer_compromises: exposure::unseen(db)?,
            agents_needing_tokens: agents::needing_tokens(db)?,
            crew_needing_tokens: crew::needing_tokens(db)?,
            strangers: strangers::list(db)?.iter().filter(|stranger| stranger.awaits_us).count(),
        })
    })
    .await
}
