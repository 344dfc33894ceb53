//! Times as people type and read them, in this machine's zone.

use std::sync::LazyLock;

use clap::Args;
use jiff::civil::DateTime;
use quarterdeck_node::{LocalDay, Zone};
use quarterdeck_protocol::Time;

pub static ZONE: LazyLock<Zone> = LazyLock::new(Zone::local);

const EXPECTED: &str = "expected 2026-12-31, '2026-12-31 09:00' or an RFC 3339 time, such as 2026-12-31T09:00:00Z";

#[derive(Args)]
pub struct Period {
    /// From this local date or time on: 2026-12-31, '2026-12-31 09:00', or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = start)]
    pub since: Option<Time>,
    /// Up to this time; a date includes that day
    #[arg(long, value_name = "TIME", value_parser = end)]
    pub until: Option<Time>,
}

/// Reads a flag for which a date means its first instant.
pub fn start(text: &str) -> Result<Time, &'static str> {
    read(text, |day| day.first).ok_or(EXPECTED)
}

/// Reads a flag for which a date means its last instant.
fn end(text: &str) -> Result<Time, &'static str> {
    read(text, |day| day.last).ok_or(EXPECTED)
}

fn read(text: &str, of_day: fn(LocalDay) -> Time) -> Option<Time> {
    if let Ok(exact) = text.parse() {
        return Some(exact);
    }
    // The parser would pass over a zone in brackets, and the time would be taken as local.
    let clock: DateTime = text.parse().ok().filter(|_| !text.contains('['))?;
    if text.contains([' ', 'T', 't']) { ZONE.instant(clock).ok() } else { ZONE.day(clock.date()).map(of_day).ok() }
}

/// The local form of a time that a ship wrote. Any other text stays as it is.
pub fn localized(text: String) -> String {
    match text.parse::<Time>() {
        Ok(time) if time.to_string() == text => ZONE.readable(time),
        _ => text,
    }
}
