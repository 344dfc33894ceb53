//! Filtering receipts, as pages and as counts per day.

use std::{collections::BTreeMap, time::Duration};

use quarterdeck_protocol::{Time, receipt::Decision};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::SignedReceipt;
use crate::{Error, Result, Ship, agents::addresses, api::Page, log, store::Filter};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReceiptQuery {
    /// The sender: `agent`, `agent@peer`, a peer's name, or a DID of either.
    pub peer_id: Option<String>,
    pub decision: Option<Decision>,
    pub since: Option<Time>,
    /// Inclusive, like `since`.
    pub until: Option<Time>,
    pub policy_id: Option<String>,
    /// The crew member who decided.
    pub person: Option<String>,
    pub share_id: Option<String>,
    pub workspace: Option<String>,
    pub scope: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Day {
    /// A UTC day, as `2026-12-29`.
    day: String,
    accepted: u64,
    rejected: u64,
    review: u64,
}

pub fn start_of_day(time: Time) -> Time {
    Time::from_millis(time.millis() - time.millis() % DAY.as_millis() as i64)
}

/// Narrows a table with `peer` and `sender` columns to whatever the text can mean.
pub fn from_source(ship: &Ship, db: &Connection, filter: Filter, source: Option<&str>) -> Result<Filter> {
    Ok(match source.map(|source| addresses::sources(ship, db, source.trim())).transpose()? {
        None => filter,
        Some((Some(peer), agents)) if agents.is_empty() => filter.and("peer = ?", Some(peer)),
        Some((None, agents)) if agents.len() <= 1 => filter.and("sender = ?", Some(agents.first())),
        Some((peer, agents)) => filter.and(
            "peer = ? OR sender IN (SELECT value FROM json_each(?))",
            Some((peer, serde_json::to_string(&agents)?)),
        ),
    })
}

impl ReceiptQuery {
    /// The conditions that receipts and their daily counts share.
    fn timeless(&self, ship: &Ship, db: &Connection) -> Result<Filter> {
        let filter = Filter::default()
            .and("decision = ?", self.decision)
            .and("policy_id = ? AND policy_id != ''", self.policy_id.as_ref())
            .and("person = ? AND person != ''", self.person.as_ref())
            .and("workspace = ?", self.workspace.as_ref())
            .and("scope = ?", self.scope.as_ref());
        from_source(ship, db, filter, self.peer_id.as_deref())
    }

    pub fn filter(&self, ship: &Ship, db: &Connection) -> Result<Filter> {
        Ok(self
            .timeless(ship, db)?
            .and("share_id = ?", self.share_id.as_ref())
            .and("time >= ?", self.since)
            .and("time <= ?", self.until))
    }

    /// One page, newest first.
    pub fn page(&self, ship: &Ship, db: &Connection, page: &Page) -> Result<(Vec<SignedReceipt>, Option<String>)> {
        let parse = |cursor: &str| {
            let (millis, index) = cursor.split_once('-')?;
            Some((Time::from_millis(millis.parse().ok()?), index.parse::<i64>().ok()?))
        };
        let after = page
            .cursor
            .as_deref()
            .map(|cursor| parse(cursor).ok_or_else(|| Error::invalid("`cursor` is not one that this list gave.")));
        let filter = self.filter(ship, db)?.and("(time, idx) < (?, ?)", after.transpose()?);
        let cursor = |(time, index): &(Time, u64)| format!("{}-{index}", time.millis());
        let (rows, next) = page.fetch(db, &filter, "SELECT time, idx FROM receipts", "time DESC, idx DESC", cursor)?;
        Ok((rows.into_iter().map(|(_, index)| log::content(db, index)).collect::<Result<_>>()?, next))
    }
}

/// Whole days come from the daily counts, and only the two ragged ends from the receipts themselves.
pub fn histogram(ship: &Ship, db: &Connection, query: &ReceiptQuery) -> Result<Vec<Day>> {
    let instant = Duration::from_millis(1);
    let first_whole = query.since.map_or(Time::default(), |since| start_of_day(since + (DAY - instant)));
    let past_whole = query.until.map_or(Time::MAX, |until| start_of_day(until + instant));
    let counted = |filter: Filter| {
        filter.all(db, "SELECT substr(time, 1, 10), decision, count(*) FROM receipts", "GROUP BY 1, 2")
    };
    let mut counts: Vec<(String, Decision, u64)> = Vec::new();
    if query.share_id.is_some() || first_whole >= past_whole {
        counts = counted(query.filter(ship, db)?)?;
    } else {
        let whole = query.timeless(ship, db)?.and("day >= ? AND day < ?", Some((first_whole.day(), past_whole.day())));
        counts.extend(whole.all(db, "SELECT day, decision, sum(count) FROM receipt_days", "GROUP BY 1, 2")?);
        let ends =
            [query.since.map(|since| (since, first_whole)), query.until.map(|until| (past_whole, until + instant))];
        for span in ends.into_iter().flatten() {
            counts.extend(counted(query.timeless(ship, db)?.and("time >= ? AND time < ?", Some(span)))?);
        }
    }
    let mut days = BTreeMap::<String, Day>::new();
    for (day, decision, count) in counts {
        let day = days.entry(day.clone()).or_insert(Day { day, ..Day::default() });
        *match decision {
            Decision::Accepted => &mut day.accepted,
            Decision::Rejected => &mut day.rejected,
            Decision::Review => &mut day.review,
        } += count;
    }
    Ok(days.into_values().collect())
}
