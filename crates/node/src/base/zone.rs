//! The time zone in which a reader counts days and reads times.

use std::fmt;

use jiff::{
    Timestamp,
    civil::{Date, DateTime},
    fmt::temporal::{DateTimeParser, DateTimePrinter},
    tz::{TimeZone, TimeZoneDatabase},
};
use quarterdeck_protocol::Time;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::base::{Error, Result};

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(TimeZone);

impl Serialize for Zone {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InZone {
    /// The time zone of days and printed times: an IANA name, such as `America/Los_Angeles`. Default: UTC.
    #[serde(default)]
    #[param(value_type = Option<String>, example = "Asia/Kolkata")]
    pub zone: Zone,
}

/// One day of a zone's calendar, which need not last 24 hours.
pub struct LocalDay {
    pub date: Date,
    pub first: Time,
    pub last: Time,
}

impl Zone {
    /// This machine's, or the one that `TZ` names.
    pub fn local() -> Self {
        Self(TimeZone::try_system().unwrap_or(TimeZone::UTC))
    }

    /// The text that gives this zone again. A machine's own zone may have none.
    pub fn name(&self) -> Option<String> {
        DateTimePrinter::new().time_zone_to_string(&self.0).ok()
    }

    /// When the zone's clocks show this: the first time, if they show it twice.
    pub fn instant(&self, clock: DateTime) -> Result<Time> {
        Ok(self.0.to_timestamp(clock).map_err(out_of_range)?.into())
    }

    pub fn day(&self, date: Date) -> Result<LocalDay> {
        let next = self.instant(date.tomorrow().map_err(out_of_range)?.into())?;
        Ok(LocalDay { date, first: self.instant(date.into())?, last: Time::from_millis(next.millis() - 1) })
    }

    pub fn day_at(&self, time: Time) -> Result<LocalDay> {
        let mut day = self.day(self.0.to_datetime(time.into()).date())?;
        // Where clocks go back across midnight, the repeated time belongs to the day that has begun.
        while day.last < time {
            day = self.day(day.date.tomorrow().map_err(out_of_range)?)?;
        }
        Ok(day)
    }

    /// RFC 3339 with the zone's offset at that time, for programs.
    pub fn exact(&self, time: Time) -> String {
        let timestamp = Timestamp::from(time);
        match self.0.to_offset(timestamp) {
            offset if offset.is_zero() => time.to_string(),
            offset => format!("{:.3}", timestamp.display_with_offset(offset)),
        }
    }

    /// `2026-12-31 09:00:00-08:00`, for people.
    pub fn readable(&self, time: Time) -> String {
        let timestamp = Timestamp::from(time);
        format!("{:.0}", timestamp.display_with_offset(self.0.to_offset(timestamp))).replace('T', " ")
    }
}

fn out_of_range(_: jiff::Error) -> Error {
    Error::invalid("That date is out of range.")
}

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl TryFrom<String> for Zone {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let parser = DateTimeParser::new();
        // The system's rules are the fresher, but it may have none, or lack an older name that a browser still uses.
        let bundled = |_| parser.parse_time_zone_with(&TimeZoneDatabase::bundled(), &name);
        let zone = parser.parse_time_zone(&name).or_else(bundled);
        zone.map(Self).map_err(|_| "expected a time zone's IANA name, such as America/Los_Angeles")
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name().as_deref().unwrap_or("local time"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hours_of(zone: &str, date: &str) -> f64 {
        let day = Zone::try_from(zone.to_owned()).unwrap().day(date.parse().unwrap()).unwrap();
        (day.last.millis() + 1 - day.first.millis()) as f64 / 3_600_000.0
    }

    #[test]
    fn a_day_on_which_clocks_change_has_its_true_length() {
        assert_eq!(hours_of("America/Los_Angeles", "2026-03-08"), 23.0);
        assert_eq!(hours_of("America/Los_Angeles", "2026-11-01"), 25.0);
        assert_eq!(hours_of("Australia/Lord_Howe", "2026-10-04"), 23.5);
        assert_eq!(hours_of("Asia/Kolkata", "2026-03-08"), 24.0);
    }
}
