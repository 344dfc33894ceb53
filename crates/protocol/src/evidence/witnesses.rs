//! How far witnesses vouch for the log, and what they saw before its recoveries.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use super::{Cosigned, Entry, Gap, Report, WitnessSeen, wrong};
use crate::{
    Code, Refusal, Time, counted,
    identity::{History, Key},
    limits,
    log::{
        Checkpoint, merkle,
        note::Note,
        quorum::Quorum,
        witness::{Head, WitnessKey},
    },
};

/// What the act of a recovery says of it.
#[derive(Deserialize)]
struct Recovery {
    key_id: String,
    restored: bool,
    log_size: u64,
    since: Time,
}

#[derive(Default)]
struct Break {
    gap: Gap,
    /// Whether a witness saw entries that the log no longer has.
    is_witnessed_loss: bool,
}

#[derive(Default)]
pub(super) struct Witnesses {
    quorum: Option<Quorum>,
    heard: Vec<(WitnessKey, WitnessSeen)>,
    /// By the key event of the recovery.
    breaks: BTreeMap<u32, Break>,
    /// How much the quorum has cosigned, once the entries have begun.
    reach: Option<Option<u64>>,
    /// The earliest time of a listed entry beyond that.
    first_unwitnessed: Option<Time>,
}

/// The key event that ended an origin. One that a restore lost with its recovery is put down to the last recovery.
fn end_of(origin: &str, history: &History) -> u32 {
    let recoveries = history.keys().windows(2).filter(|pair| pair[0].origin != pair[1].origin);
    let ending = recoveries.clone().find(|pair| pair[0].origin == origin).or(recoveries.clone().next_back());
    ending.map_or(0, |pair| pair[1].event.event.seq)
}

impl Witnesses {
    pub(super) fn new(quorum: Option<Quorum>) -> Self {
        Self { quorum, ..Self::default() }
    }

    pub(super) fn cosigned(&mut self, line: Cosigned, history: &History, log: &Checkpoint) -> Result<(), Refusal> {
        let mut policy = self.quorum.iter().flat_map(Quorum::witnesses);
        let known = policy.find(|(_, key)| **key == line.key).map(|(name, _)| name.to_owned());
        let name = known.clone().unwrap_or(line.name);
        let head = Head::read(&line.note)?;
        let named = |refusal: Refusal| wrong(format!("The cosignature of {name} does not hold. {refusal}"));
        let time = head.cosigned_at(&line.note, &line.key).map_err(named)?;
        let is_signed = Note::parse(&line.note)?.is_signed_by(&log.origin, &history.current().public);
        Code::BadSignature.unless(is_signed, "The cosigned checkpoint is not signed by this ship.")?;
        if head.origin != log.origin || merkle::verify_consistency(&line.proof, head.tree(), log.tree()).is_err() {
            return Err(wrong(format!(
                "{name} cosigned {} entries at {time}, and this log does not begin with them: it was rewritten.",
                head.size
            )));
        }
        let missing = || wrong(format!("What {name} saw before the ship's recovery was left out."));
        let earlier = (history.recoveries() > 0).then(|| line.earlier.ok_or_else(missing)).transpose()?;
        earlier.iter().try_for_each(|earlier| earlier.verify(&log.origin, &line.key)).map_err(named)?;
        // Where the auditor has a policy, the ship's own choice of witnesses says nothing about a gap.
        let counts = known.is_some() || self.quorum.is_none();
        for (at, before) in earlier.iter().flat_map(|earlier| &earlier.heads).enumerate().filter(|_| counts) {
            let proof = line.earlier_proofs.get(at).and_then(Option::as_ref);
            let is_kept =
                proof.is_some_and(|proof| merkle::verify_consistency(proof, before.tree(), log.tree()).is_ok());
            let place = self.breaks.entry(end_of(&before.origin, history)).or_default();
            if (!is_kept, Some(before.size)) > (place.is_witnessed_loss, place.gap.witnessed_before) {
                place.is_witnessed_loss = !is_kept;
                place.gap.witnessed_before = Some(before.size);
                place.gap.witnessed_by = Some(name.clone());
            }
        }
        let seen = WitnessSeen { name, key: line.key.to_string(), known: known.is_some(), size: head.size, time };
        self.heard.push((line.key, seen));
        Ok(())
    }

    fn reach<T: Copy + Ord>(&self, measure: impl Fn(&WitnessSeen) -> Option<T>) -> Option<T> {
        let of_witness = |key: &WitnessKey| {
            self.heard.iter().filter(|(heard, _)| heard == key).filter_map(|(_, seen)| measure(seen)).max()
        };
        self.quorum.as_ref()?.reach(of_witness)
    }

    pub(super) fn entry(&mut self, entry: &Entry) {
        let reach = self.reach.unwrap_or_else(|| self.reach(|seen| Some(seen.size)));
        self.reach = Some(reach);
        if reach.is_some_and(|reach| entry.index >= reach) {
            self.first_unwitnessed = Some(self.first_unwitnessed.map_or(entry.time, |first| first.min(entry.time)));
        }
    }

    /// Takes note of an act that tells of a restore.
    pub(super) fn act(&mut self, entry: &Entry, act: &Value, history: &History) {
        let recovery = Recovery::deserialize(&act["after"]["notice"]).ok().filter(|_| act["action"] == "keys.recover");
        let Some(recovery) = recovery.filter(|recovery| recovery.restored) else { return };
        let Ok(key) = history.key(&recovery.key_id) else { return };
        let gap = &mut self.breaks.entry(self.first_of_run(key, history)).or_default().gap;
        gap.kept = Some(recovery.log_size);
        gap.since = Some(recovery.since);
        gap.until = Some(entry.time);
    }

    /// One restore may take several recoveries in a row, and witnesses know it by the first.
    fn first_of_run(&self, last: &Key, history: &History) -> u32 {
        let is_open = |key: &Key| self.breaks.get(&key.event.event.seq).is_some_and(|place| place.gap.kept.is_none());
        let earlier = history.keys().iter().rev().skip_while(|key| key.digest != last.digest).skip(1);
        let in_a_row = earlier.zip(1..).take_while(|(key, back)| key.event.index + back == last.event.index);
        in_a_row.map(|(key, _)| key).filter(|key| is_open(key)).last().unwrap_or(last).event.event.seq
    }

    /// `until` is the end of the period, which this moves back to where the witnesses' word ends.
    pub(super) fn conclude(self, until: &mut Time, report: &mut Report) {
        if self.quorum.as_ref().is_some_and(Quorum::requires_any) {
            self.judge(until, report);
        } else {
            let unchecked = match self.heard.len() {
                0 => "The file shows no witness.".into(),
                count => format!("It shows {}, but you required none.", counted(count, "cosignature")),
            };
            report
                .ships_word
                .push(format!("That this is the only log it signed, and was never rewritten. {unchecked}"));
        }
        let gaps = self.breaks.into_iter().filter(|(_, place)| place.is_witnessed_loss || place.gap.kept.is_some());
        report.gaps = gaps.map(|(key_event, place)| Gap { key_event, ..place.gap }).collect();
        report.warnings.extend(report.gaps.iter().map(Gap::sentence));
        report.witnesses = self.heard.into_iter().map(|(_, seen)| seen).collect();
    }

    fn judge(&self, until: &mut Time, report: &mut Report) {
        let policy = self.quorum.iter().flat_map(Quorum::witnesses);
        let is_silent = |key: &WitnessKey| self.heard.iter().all(|(heard, _)| heard != key);
        let silent: Vec<&str> = policy.filter(|(_, key)| is_silent(key)).map(|(name, _)| name).collect();
        let size = self.reach.flatten();
        // A cosignature's time is cut to whole seconds.
        let time = self.reach(|seen| (Some(seen.size) >= size).then_some(seen.time + Duration::from_millis(999)));
        let Some((size, time)) = size.zip(time) else {
            return report.fault(format!(
                "Too few of your witnesses have cosigned this log. The file has no valid cosignature by {}.",
                silent.join(" or ")
            ));
        };
        report.witnessed = Some(size);
        let first = self.first_unwitnessed.filter(|first| first <= until);
        if first.is_some_and(|first| first + limits::UNWITNESSED_TAIL < *until)
            || time + limits::COSIGNATURE_AGE < *until
        {
            report.fault(format!(
                "Your witnesses vouch for {size} of {} entries, and only until {}, which is before the period ends. \
                 Either they could not be reached for the export, or they hold a log that this one does not continue.",
                report.size,
                first.map_or(time, |first| first.min(time))
            ));
        }
        *until = first.map_or(*until, |first| first - Duration::from_millis(1)).min(time);
        report.proved.push(format!(
            "Enough of your witnesses cosigned its first {size} entries, and saw no other version of them."
        ));
        let has_seen_all = |key: &WitnessKey| self.heard.iter().any(|(heard, seen)| heard == key && seen.size >= size);
        for (name, _) in self.quorum.iter().flat_map(Quorum::witnesses).filter(|(_, key)| !has_seen_all(key)) {
            report
                .ships_word
                .push(format!("That {name} was not shown another log. It has not cosigned all of those entries."));
        }
        if first.is_some() {
            report.ships_word.push(format!("The entries from {size} on, which your witnesses had yet to see."));
        }
    }
}
