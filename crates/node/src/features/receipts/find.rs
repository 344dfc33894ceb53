//! Finding the newest receipts that pass a filter, at a cost that does not depend on how many fail it.
//!
//! Receipts that agree in all that a filter can name are of one kind. `receipt_days` says which kinds each day
//! has, and an index gives the receipts of one kind by time.

use std::{cmp::Reverse, time::Duration};

use quarterdeck_protocol::Time;
use rusqlite::Connection;

use crate::base::{
    Result,
    store::{Filter, Sql},
};

/// A receipt's time and log index, by which lists are ordered.
pub type Place = (Time, i64);
type Kind = [String; 8];

const KINDS: &str = "SELECT sender, decision, policy_id, person, workspace, scope, peer, direction FROM receipt_days";
const OF_KIND: &str = "SELECT time, idx FROM receipts INDEXED BY receipts_by_kind
    WHERE (sender, decision, policy_id, person, workspace, scope, peer, direction) = (?, ?, ?, ?, ?, ?, ?, ?)
    AND time >= ? AND (time, idx) < (?, ?) ORDER BY time DESC, idx DESC LIMIT ?";

/// Up to `most` receipts from `since` on and before `before`, newest first.
pub fn newest(db: &Connection, filter: &Filter, since: Time, mut before: Place, most: usize) -> Result<Vec<Place>> {
    let mut found: Vec<Place> = Vec::new();
    while found.len() < most {
        let days = filter.clone().and("day BETWEEN ? AND ?", Some((since.day(), before.0.day())));
        let Some(day) = days.all::<String>(db, "SELECT day FROM receipt_days", "ORDER BY day DESC LIMIT 1")?.pop()
        else {
            break;
        };
        let midnight: Time = format!("{day}T00:00:00Z").parse().map_err(crate::base::Error::damaged)?;
        let day_ends = before.min((midnight + Duration::from_hours(24), 0));
        for [a, b, c, d, e, f, g, h] in filter.clone().and("day = ?", Some(day)).all::<Kind>(db, KINDS, "")? {
            // Once there are enough, only newer ones matter.
            let from = found.get(most - 1).map_or(midnight.max(since), |oldest| oldest.0);
            found.extend(db.all::<Place>(OF_KIND, (a, b, c, d, e, f, g, h, from, day_ends.0, day_ends.1, most))?);
            found.sort_by_key(|place| Reverse(*place));
            found.truncate(most);
        }
        if midnight <= since {
            break;
        }
        before = (midnight - Duration::from_millis(1), i64::MAX);
    }
    Ok(found)
}
