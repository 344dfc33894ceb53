//! What has been said, and so what to say next and when. These are rules alone: the time is an argument.

use std::{collections::BTreeMap, time::Duration};

use quarterdeck_protocol::{Time, limits};
use serde::{Deserialize, Serialize};

use super::{
    matters::{Kind, Marks, Matter, Matters},
    message::{Line, Message},
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Told {
    marks: Marks,
    at: Time,
    reminders: u8,
}

impl Told {
    fn covers(&self, matter: &Matter) -> bool {
        matter.marks.newest <= self.marks.newest && matter.marks.ids.is_subset(&self.marks.ids)
    }
}

/// The one alert that is on its way. What happens meanwhile goes into the next.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub message: Message,
    pub failures: u32,
    pub next_try_at: Time,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    told: BTreeMap<Kind, Told>,
    composed_at: Option<Time>,
    pub pending: Option<Pending>,
}

/// A clock that has fallen back ends a wait, rather than stretching it.
fn is_within(now: Time, start: Time, span: Duration) -> bool {
    (start..start + span).contains(&now)
}

impl Progress {
    pub fn has_told(&self, kind: Kind, id: &str) -> bool {
        self.told.get(&kind).is_some_and(|told| told.marks.ids.contains(id))
    }

    /// Forgets what has ended, so that it is news if it comes again.
    pub fn forget_ended(&mut self, matters: &Matters) {
        self.told.retain(|kind, told| {
            matters.get(kind).inspect(|matter| told.marks.ids.retain(|id| matter.marks.ids.contains(id))).is_some()
        });
    }

    /// The lines of an alert, if one is due. They count as told from now on.
    pub fn tell(&mut self, matters: &Matters, now: Time, quiet: Duration) -> Option<Vec<Line>> {
        let is_new = |kind: &Kind| self.told.get(kind).is_none_or(|told| !told.covers(&matters[kind]));
        let is_overdue = |kind: &Kind| {
            self.told.get(kind).is_some_and(|told| {
                kind.lasts() && told.reminders < limits::ALERT_REMINDERS && now >= told.at + limits::ALERT_REMINDER
            })
        };
        let is_quiet = self.composed_at.is_some_and(|at| is_within(now, at, quiet));
        let is_due =
            |kind: &Kind| if is_quiet { is_new(kind) && kind.is_urgent() } else { is_new(kind) || is_overdue(kind) };
        if self.pending.is_some() || !matters.keys().any(is_due) {
            return None;
        }
        let said = matters.iter().filter(|(kind, _)| kind.lasts() || is_new(kind));
        let lines: Vec<_> =
            said.map(|(kind, matter)| Line { kind: *kind, count: matter.count, new: is_new(kind) }).collect();
        let renewed: Vec<_> = matters.keys().filter(|kind| is_new(kind) || is_overdue(kind)).collect();
        for kind in renewed {
            let matter = &matters[kind];
            let reminders = self.told.get(kind).filter(|told| told.covers(matter)).map_or(0, |told| told.reminders + 1);
            self.told.insert(*kind, Told { marks: matter.marks.clone(), at: now, reminders });
        }
        self.composed_at = Some(now);
        Some(lines)
    }

    pub fn queue(&mut self, message: Message, now: Time) {
        self.pending = Some(Pending { message, failures: 0, next_try_at: now });
    }

    pub fn due(&self, now: Time) -> Option<&Message> {
        let waits = |pending: &&Pending| {
            is_within(now, pending.next_try_at - limits::ALERT_LAST_RETRY, limits::ALERT_LAST_RETRY)
        };
        self.pending.as_ref().filter(|pending| !waits(pending)).map(|pending| &pending.message)
    }

    pub fn note_failure(&mut self, now: Time) {
        let Some(pending) = &mut self.pending else { return };
        let wait = limits::ALERT_FIRST_RETRY.saturating_mul(2u32.saturating_pow(pending.failures));
        pending.failures += 1;
        pending.next_try_at = now + wait.min(limits::ALERT_LAST_RETRY);
        // Its counts are stale by now. With nothing told, the next alert says all that still stands.
        if self.composed_at.is_some_and(|at| now >= at + limits::ALERT_LIFETIME) {
            *self = Self::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUIET: Duration = Duration::from_secs(60);

    fn at(seconds: i64) -> Time {
        Time::from_millis(1_000_000_000 + seconds * 1_000)
    }

    fn shares(count: u64, newest: u64) -> (Kind, Matter) {
        (Kind::PendingShares, Matter { count, marks: Marks { newest, ..Marks::default() } })
    }

    fn one(kind: Kind) -> (Kind, Matter) {
        (kind, Matter { count: 1, marks: Marks { newest: 0, ids: ["one".into()].into() } })
    }

    fn said<const N: usize>(progress: &mut Progress, seconds: i64, matters: [(Kind, Matter); N]) -> Vec<(Kind, u64)> {
        let matters = matters.into();
        progress.forget_ended(&matters);
        progress.tell(&matters, at(seconds), QUIET).into_iter().flatten().map(|line| (line.kind, line.count)).collect()
    }

    #[test]
    fn news_waits_for_the_quiet_time_unless_it_is_urgent_and_deciding_is_no_news() {
        let progress = &mut Progress::default();
        assert_eq!(said(progress, 0, [shares(1, 5)]), [(Kind::PendingShares, 1)]);
        assert_eq!(said(progress, 59, [shares(3, 9)]), []);
        assert_eq!(said(progress, 60, [shares(3, 9)]), [(Kind::PendingShares, 3)]);
        assert_eq!(said(progress, 61, [shares(3, 9), one(Kind::Compromise)]).len(), 2);
        assert_eq!(said(progress, 500, [shares(2, 7), one(Kind::Compromise)]), []);
        assert_eq!(said(progress, 501, [shares(3, 11), one(Kind::Compromise)]), [(Kind::PendingShares, 3)]);
    }

    #[test]
    fn a_matter_that_stays_gets_two_reminders_and_is_news_again_once_it_has_ended() {
        let progress = &mut Progress::default();
        let hours = (0..240).filter(|hour| !said(progress, hour * 3_600, [one(Kind::LinksDown)]).is_empty());
        assert_eq!(hours.collect::<Vec<_>>(), [0, 24, 48]);
        assert_eq!(said(progress, 900_000, []), []);
        assert_eq!(said(progress, 900_001, [one(Kind::LinksDown)]), [(Kind::LinksDown, 1)]);
    }

    #[test]
    fn retries_back_off_and_an_alert_that_never_arrives_gives_way_to_a_fresh_one() {
        let progress = &mut Progress::default();
        said(progress, 0, [one(Kind::Compromise)]);
        progress.queue(Message { id: "msg_1".into(), body: String::new() }, at(0));
        let mut tries = Vec::new();
        for second in 0..90_000 {
            if progress.due(at(second)).is_some() {
                tries.push(second);
                progress.note_failure(at(second));
            }
        }
        assert_eq!(tries[..10], [0, 5, 15, 35, 75, 155, 315, 635, 1_235, 1_835]);
        assert_eq!(said(progress, 90_000, [one(Kind::Compromise)]), [(Kind::Compromise, 1)]);
    }
}
