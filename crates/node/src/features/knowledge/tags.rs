//! The tags of the search index: one for each thing that a list can filter by.
//!
//! Each begins with `_`, which no term holds. Other values may share a tag, so a query also compares the columns.

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use quarterdeck_protocol::{Hash, Time, item::Kind};

/// What an item is tagged by.
pub struct Tagged<'a> {
    pub kind: Kind,
    pub agent: &'a str,
    pub workspace: &'a str,
    pub scope: &'a str,
    /// The ship, agent and share that it came from.
    pub origin: Option<[&'a str; 3]>,
    pub date: Time,
}

impl Tagged<'_> {
    pub fn all(&self) -> String {
        let mut tags = vec![origin(if self.origin.is_some() { "foreign" } else { "local" })];
        tags.extend(self.origin.into_iter().flatten().map(origin));
        for agent in ["", self.agent] {
            for workspace in ["", self.workspace] {
                tags.extend(["", self.scope].map(|scope| place(self.kind, agent, workspace, scope)));
            }
        }
        tags.extend(year_month_day(day_of(self.date)));
        tags.join(" ")
    }
}

fn tag(values: &[&str]) -> String {
    format!("_{}", hex::encode(&Hash::of(values.join("\n")).0[..6]))
}

/// One tag for the whole combination, since two that are each common take long to intersect.
/// Empty text stands for any agent, workspace or scope.
pub fn place(kind: Kind, agent: &str, workspace: &str, scope: &str) -> String {
    tag(&[kind.name(), agent, workspace, scope])
}

/// For `local`, `foreign`, or the ship, agent or share that an item came from.
pub fn origin(origin: &str) -> String {
    tag(&[origin])
}

fn day_of(time: Time) -> Date {
    TimeZone::UTC.to_datetime(Timestamp::from(time)).date()
}

fn year_month_day(day: Date) -> [String; 3] {
    let year = format!("_{}", day.year());
    let month = format!("{year}_{}", day.month());
    let day = format!("{month}_{}", day.day());
    [year, month, day]
}

/// The fewest years, months and days that make up the days from one instant to another.
pub fn period(since: Time, until: Time) -> Vec<String> {
    let last = day_of(until);
    let mut tags = Vec::new();
    let mut next = Some(day_of(since));
    while let Some(first) = next.filter(|first| *first <= last) {
        let [year, month, day] = year_month_day(first);
        let (tag, end) = match first {
            _ if first == first.first_of_year() && first.last_of_year() <= last => (year, first.last_of_year()),
            _ if first == first.first_of_month() && first.last_of_month() <= last => (month, first.last_of_month()),
            _ => (day, first),
        };
        tags.push(tag);
        next = end.tomorrow().ok();
    }
    tags
}

/// An expression that matches what has any of the tags.
pub fn any_of(tags: &[String]) -> String {
    if tags.is_empty() { "_".into() } else { format!("({})", tags.join(" OR ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_is_made_of_the_largest_parts_that_fit() {
        let tags = period("2024-11-29T23:00:00Z".parse().unwrap(), "2026-02-02T00:00:00Z".parse().unwrap());
        assert_eq!(tags, ["_2024_11_29", "_2024_11_30", "_2024_12", "_2025", "_2026_1", "_2026_2_1", "_2026_2_2"]);
    }
}
