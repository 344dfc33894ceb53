//! A clock that the test moves.

use std::sync::{
    OnceLock,
    atomic::{AtomicI64, Ordering},
};

use quarterdeck_node::{Clock, SystemClock};
use quarterdeck_protocol::Time;

/// In seconds, as `shift` counts.
pub const DAY: i64 = 24 * 60 * 60;

/// Runs with real time, some way off it, unless it is frozen.
#[derive(Default)]
pub struct TestClock {
    seconds_ahead: AtomicI64,
    frozen_at: OnceLock<Time>,
}

impl TestClock {
    pub fn shift(&self, seconds: i64) {
        self.seconds_ahead.fetch_add(seconds, Ordering::Relaxed);
    }

    /// Moves forward to the other clock's offset, if that is later.
    pub fn catch_up_with(&self, other: &Self) {
        self.seconds_ahead.fetch_max(other.seconds_ahead.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// Freezes where the other did, if it has.
    pub fn freeze_like(&self, other: &Self) {
        other.frozen_at.get().into_iter().for_each(|at| self.freeze(*at));
    }

    /// From now on, only shifts move it.
    pub fn freeze(&self, at: Time) {
        self.frozen_at.set(at).unwrap();
    }
}

impl Clock for TestClock {
    fn now(&self) -> Time {
        let base = self.frozen_at.get().copied().unwrap_or_else(|| SystemClock.now());
        Time::from_millis(base.millis() + 1_000 * self.seconds_ahead.load(Ordering::Relaxed))
    }
}
