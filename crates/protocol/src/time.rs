//! Instants with millisecond precision.

use std::{fmt, ops, str::FromStr, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Written as RFC 3339 in UTC at a fixed width, so that the text sorts as the instants do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, format = DateTime)]
pub struct Time(i64);

impl Time {
    pub const MAX: Self = Self(253_402_128_000_000);

    /// Instants before 1970 or after the year 9999 are clamped.
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(0, Self::MAX.0))
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    /// The UTC day, as `2026-12-29`.
    pub fn day(self) -> String {
        self.to_string()[..10].to_owned()
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self::from_millis(timestamp.as_millisecond())
    }
}

impl From<Time> for Timestamp {
    fn from(time: Time) -> Self {
        // Every `Time` is in range.
        Self::from_millisecond(time.0).unwrap_or(Self::MAX)
    }
}

impl ops::Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self::from_millis(self.0.saturating_add_unsigned(millis(span)))
    }
}

impl ops::Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub_unsigned(millis(span)))
    }
}

fn millis(span: Duration) -> u64 {
    span.as_millis().try_into().unwrap_or(u64::MAX)
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.3}", Timestamp::from(*self))
    }
}

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let timestamp: Timestamp =
            text.parse().map_err(|_| "expected an RFC 3339 time, such as 2026-12-29T10:30:00Z")?;
        Ok(timestamp.into())
    }
}

impl TryFrom<String> for Time {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}
