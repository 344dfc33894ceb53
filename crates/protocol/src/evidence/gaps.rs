//! Where the log went on from an older copy of itself, by the ship's own account and by its witnesses'.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Entry, Report, wrong};
use crate::{
    Refusal, Time, counted,
    identity::{History, Key, key_event::Kind},
    limits,
    log::witness::Ended,
};

/// The action of a recovery's act.
pub const RECOVERY_ACT: &str = "keys.recover";

/// What came after an older copy of the log was lost.
#[derive(Clone, Default, Serialize, ToSchema)]
#[schema(as = EvidenceGap)]
pub struct Gap {
    /// The recovery's place in the ship's key history.
    pub key_event: u32,
    /// Whether the ship calls it a restore. Otherwise only a witness tells of the loss.
    pub restored: bool,
    /// By the ship's word: how many entries the older copy held, the time of its last, and that of the recovery.
    pub kept: Option<u64>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// The most entries that a witness had seen before it.
    pub witnessed_before: Option<u64>,
    pub witnessed_by: Option<String>,
    /// Whether records of the file's period may be among those lost.
    pub may_touch_period: bool,
}

/// What the act of a recovery says of it.
#[derive(Deserialize)]
struct Notice {
    key_id: String,
    restored: bool,
    log_size: u64,
    since: Time,
}

struct Recovery {
    /// One recovery may take several key events in a row.
    events: RangeInclusive<u32>,
    gap: Gap,
    /// When a witness that saw entries which the log no longer has heard of the recovery.
    witnessed_loss: Option<Time>,
}

struct Testimony {
    witness: String,
    ended: Ended,
    is_kept: bool,
}

#[derive(Default)]
pub(super) struct Gaps {
    recoveries: Vec<Recovery>,
    testimonies: Vec<Testimony>,
    /// Witnesses that saw more recoveries than they list, and when they heard of the newest such.
    unlisted: Vec<(String, Time)>,
}

fn seq(key: &Key) -> u32 {
    key.event.event.seq
}

impl Gaps {
    pub(super) fn act(&mut self, entry: &Entry, act: &Value, history: &History) -> Result<(), Refusal> {
        let notice = Notice::deserialize(&act["after"]["notice"]).ok().filter(|_| act["action"] == RECOVERY_ACT);
        let notice = notice.ok_or_else(|| wrong("It is not the act of a recovery."))?;
        let last = seq(history.key(&notice.key_id)?);
        let first = seq(history.key(act["before"].as_str().unwrap_or_default())?) + 1;
        let gap = Gap {
            key_event: first,
            restored: notice.restored,
            kept: Some(notice.log_size),
            since: Some(notice.since),
            until: Some(entry.time),
            ..Gap::default()
        };
        self.recoveries.push(Recovery { events: first..=last, gap, witnessed_loss: None });
        Ok(())
    }

    pub(super) fn hear(&mut self, witness: &str, ended: Ended, is_kept: bool) {
        self.testimonies.push(Testimony { witness: witness.into(), ended, is_kept });
    }

    pub(super) fn hear_unlisted(&mut self, witness: &str, until: Time) {
        self.unlisted.push((witness.into(), until));
    }

    /// Every recovery in the key history, with those of which the file has no act.
    fn fill_in(&mut self, history: &History) {
        for key in history.keys().iter().filter(|key| key.event.event.event == Kind::Recovery) {
            if !self.recoveries.iter().any(|recovery| recovery.events.contains(&seq(key))) {
                let gap = Gap { key_event: seq(key), ..Gap::default() };
                self.recoveries.push(Recovery { events: seq(key)..=seq(key), gap, witnessed_loss: None });
            }
        }
        self.recoveries.sort_by_key(|recovery| recovery.gap.key_event);
    }

    /// Puts what a witness saw down to the first recovery since that admits to cutting it short, or else to the first since.
    fn attribute(&mut self, Testimony { witness, ended, is_kept }: Testimony, history: &History) {
        let last_key = history.keys().iter().rfind(|key| key.origin == ended.head.origin).map(seq);
        let is_since = |at: &usize| last_key.is_none_or(|last| *self.recoveries[*at].events.end() > last);
        let cuts = |at: &usize| self.recoveries[*at].gap.kept.is_some_and(|kept| kept < ended.head.size);
        let since = || (0..self.recoveries.len()).filter(is_since);
        // An origin that the history lacks was itself lost, in one of the later restores.
        let cutting = if last_key.is_some() { since().find(cuts) } else { since().rfind(cuts) };
        let Some(at) = cutting.filter(|_| !is_kept).or_else(|| since().next()) else { return };
        let Recovery { gap, witnessed_loss, .. } = &mut self.recoveries[at];
        if (!is_kept, Some(ended.head.size)) > (witnessed_loss.is_some(), gap.witnessed_before) {
            gap.witnessed_before = Some(ended.head.size);
            gap.witnessed_by = Some(witness);
        }
        *witnessed_loss = (*witnessed_loss).max((!is_kept).then_some(ended.until));
    }

    /// Returns whether the period has lost nothing.
    pub(super) fn conclude(mut self, history: &History, period: RangeInclusive<Time>, report: &mut Report) -> bool {
        self.fill_in(history);
        for testimony in std::mem::take(&mut self.testimonies) {
            self.attribute(testimony, history);
        }
        // Only the ship says how old the copy was, so a loss that a witness saw may reach back to any time.
        let is_after_start = |heard: Time| heard + limits::CLOCK_LEAD >= *period.start();
        let mut harmless = 0;
        for Recovery { mut gap, witnessed_loss, .. } in self.recoveries {
            let by_own_account =
                gap.since.zip(gap.until).map(|(since, until)| since <= *period.end() && until >= *period.start());
            if witnessed_loss.is_none() && !gap.restored && by_own_account.is_some() {
                harmless += 1;
                continue;
            }
            gap.may_touch_period = by_own_account != Some(false) || witnessed_loss.is_some_and(is_after_start);
            report.warnings.push(gap.sentence(by_own_account == Some(false)));
            report.gaps.push(gap);
        }
        if harmless > 0 && report.witnessed.is_none() {
            report.ships_word.push(format!(
                "That it lost nothing when it replaced its key with the kit, {}.",
                counted(harmless, "time")
            ));
        }
        for (witness, until) in &self.unlisted {
            report.warnings.push(format!(
                "The ship was recovered so often that {witness} no longer says what it saw before {until}. Any of that may be lost."
            ));
        }
        !report.gaps.iter().any(|gap| gap.may_touch_period)
            && !self.unlisted.iter().any(|(_, until)| is_after_start(*until))
    }
}

impl Gap {
    fn sentence(&self, is_said_to_be_outside: bool) -> String {
        let how = if self.restored { "restored from a backup" } else { "recovered from a copy" };
        let what = match (self.kept, self.since.zip(self.until)) {
            (Some(kept), Some((since, until))) => {
                format!("Gap: at {until} the ship was {how} of {kept} entries, which ends at {since}.")
            }
            _ => format!(
                "Gap: the file does not say what the ship went on from at its recovery, key event {}.",
                self.key_event
            ),
        };
        let witnessed = match (&self.witnessed_by, self.witnessed_before) {
            (Some(name), Some(size)) => {
                let lost = self.kept.map(|kept| size.saturating_sub(kept) as usize).filter(|lost| *lost > 0);
                let lost = lost.map(|lost| format!(", so at least {} went missing", counted(lost, "record")));
                format!("{name} had witnessed {size} entries before it{}.", lost.unwrap_or_default())
            }
            _ => "No witness in the file says how long the log was before it.".into(),
        };
        let place = match (self.may_touch_period, is_said_to_be_outside) {
            (false, _) => " It lies outside this file's period.",
            (true, true) => " By the ship's word it lies outside this file's period, which no witness confirms.",
            (true, false) => "",
        };
        format!("{what} {witnessed}{place}")
    }
}
