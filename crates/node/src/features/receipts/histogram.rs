//! Counting receipts by the days of any time zone, at a cost that does not depend on how many there are.
//!
//! `receipt_days` counts each UTC day by quarter of an hour, and today's zones all begin their days on one.
//! Only a quarter that the period or a midnight cuts is counted from the receipts themselves.

use std::{collections::BTreeMap, time::Duration};

use jiff::civil::Date;
use quarterdeck_protocol::{Time, receipt::Decision};
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::search::ReceiptQuery;
use crate::{
    base::{Error, Result, store::Filter, zone::Zone},
    core::ship::Ship,
};

const QUARTER: Duration = Duration::from_mins(15);
const QUARTERS_A_DAY: i64 = 96;
const TICK: Duration = Duration::from_millis(1);

const BY_QUARTER: &str = "SELECT day, decision, '[' || group_concat(quarters) || ']' FROM receipt_days";
const BETWEEN: &str = "SELECT (SELECT count(*) FROM receipts INDEXED BY receipts_by_kind
        WHERE (sender, decision, policy_id, person, workspace, scope, peer, direction) =
              (kind.sender, kind.decision, kind.policy_id, kind.person, kind.workspace, kind.scope, kind.peer, kind.direction)
        AND time BETWEEN ? AND ?
    ) FROM receipt_days AS kind";

#[derive(Default, Serialize, ToSchema)]
pub struct Day {
    /// A day in the zone that was asked for, as `2026-12-29`.
    pub day: String,
    pub accepted: u64,
    pub rejected: u64,
    pub review: u64,
}

#[derive(Default)]
struct Tally(BTreeMap<Date, Day>);

impl Tally {
    fn add(&mut self, date: Date, decision: Decision, count: u64) {
        if count == 0 {
            return;
        }
        let day = self.0.entry(date).or_insert_with(|| Day { day: date.to_string(), ..Day::default() });
        *match decision {
            Decision::Accepted => &mut day.accepted,
            Decision::Rejected => &mut day.rejected,
            Decision::Review => &mut day.review,
        } += count;
    }
}

/// Which quarter of an hour of its UTC day a time is in.
pub fn quarter_of(time: Time) -> i64 {
    time.millis() / QUARTER.as_millis() as i64 % QUARTERS_A_DAY
}

/// The days that have matching receipts, oldest first.
pub fn days(ship: &Ship, db: &Connection, query: &ReceiptQuery, zone: &Zone) -> Result<Vec<Day>> {
    let tally = match query.share_id {
        Some(_) => of_one_share(db, &query.filter(ship, db)?, zone)?,
        None => of_period(db, &query.timeless(ship, db)?, query.period(), zone)?,
    };
    Ok(tally.0.into_values().collect())
}

fn of_one_share(db: &Connection, filter: &Filter, zone: &Zone) -> Result<Tally> {
    let mut tally = Tally::default();
    for (time, decision) in filter.all(db, "SELECT time, decision FROM receipts INDEXED BY receipts_by_share", "")? {
        tally.add(zone.day_at(time)?.date, decision, 1);
    }
    Ok(tally)
}

fn of_period(db: &Connection, kinds: &Filter, (since, until): (Time, Time), zone: &Zone) -> Result<Tally> {
    let within = kinds.clone().and("day BETWEEN ? AND ?", Some((since.day(), until.day())));
    let mut tally = Tally::default();
    for (utc_day, decision, counts) in within.all::<(String, Decision, String)>(db, BY_QUARTER, "GROUP BY 1, 2")? {
        let midnight: Time = format!("{utc_day}T00:00:00Z").parse().map_err(Error::damaged)?;
        let mut day = zone.day_at(midnight)?;
        for (quarter, whole) in summed(&counts)? {
            let first = midnight + QUARTER * quarter.into();
            let last = first + (QUARTER - TICK);
            let mut from = first.max(since);
            let end = last.min(until);
            while from <= end {
                if from > day.last {
                    day = zone.day_at(from)?;
                }
                let to = end.min(day.last);
                let count = if (from, to) == (first, last) { whole } else { between(db, kinds, decision, from, to)? };
                tally.add(day.date, decision, count);
                from = to + TICK;
            }
        }
    }
    Ok(tally)
}

/// Adds up the counts by quarter of several kinds of receipt.
fn summed(counts: &str) -> Result<BTreeMap<u8, u64>> {
    let mut sums = BTreeMap::new();
    for (quarter, count) in serde_json::from_str::<Vec<BTreeMap<u8, u64>>>(counts)?.into_iter().flatten() {
        *sums.entry(quarter).or_default() += count;
    }
    Ok(sums)
}

/// Counts the receipts themselves, over a part of one UTC day.
fn between(db: &Connection, kinds: &Filter, decision: Decision, from: Time, to: Time) -> Result<u64> {
    let kinds = kinds.clone().and("day = ? AND decision = ?", Some((from.day(), decision)));
    Ok(kinds.after([from, to]).all::<u64>(db, BETWEEN, "")?.into_iter().sum())
}
