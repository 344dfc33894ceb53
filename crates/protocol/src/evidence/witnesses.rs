//! How far witnesses vouch for the log.

use std::time::Duration;

use super::{Cosigned, Entry, Report, WitnessSeen, gaps::Gaps, wrong};
use crate::{
    Code, Hash, Refusal, Time, counted,
    identity::History,
    limits,
    log::{
        Checkpoint, merkle,
        note::Note,
        quorum::Quorum,
        witness::{Earlier, Head, WitnessKey},
    },
};

#[derive(Default)]
pub(super) struct Witnesses {
    quorum: Option<Quorum>,
    heard: Vec<(WitnessKey, WitnessSeen)>,
    /// How much the quorum has cosigned, once the entries have begun.
    reach: Option<Option<u64>>,
    /// The earliest time of a listed entry beyond that.
    first_unwitnessed: Option<Time>,
}

impl Witnesses {
    pub(super) fn new(quorum: Option<Quorum>) -> Self {
        Self { quorum, ..Self::default() }
    }

    pub(super) fn cosigned(
        &mut self,
        line: Cosigned,
        history: &History,
        log: &Checkpoint,
        gaps: &mut Gaps,
    ) -> Result<(), Refusal> {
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
        if let Some(Earlier { heads, unlisted_until, .. }) = earlier.filter(|_| counts) {
            unlisted_until.into_iter().for_each(|until| gaps.hear_unlisted(&name, until));
            for (at, ended) in heads.into_iter().enumerate() {
                let holds =
                    |proof: &Vec<Hash>| merkle::verify_consistency(proof, ended.head.tree(), log.tree()).is_ok();
                let is_kept = line.earlier_proofs.get(at).and_then(Option::as_ref).is_some_and(holds);
                gaps.hear(&name, ended, is_kept);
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

    /// Moves the end of the report's period back to where the witnesses' word ends. Returns whether that still is the period.
    pub(super) fn conclude(self, until: &mut Time, report: &mut Report) -> bool {
        let asked = *until;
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
        report.witnesses = self.heard.into_iter().map(|(_, seen)| seen).collect();
        // A period that runs up to the export cannot be witnessed to its last moment.
        let slack = if report.until == Some(asked) { Duration::ZERO } else { limits::WITNESS_WAIT * 2 };
        let is_whole = asked <= *until + slack;
        if report.since.is_some_and(|since| *until < since) {
            report.fault(format!("Your witnesses' word ends at {until}, before the period begins."));
        } else if !is_whole {
            report.warnings.push(format!(
                "Your witnesses' word ends at {until}, and the period at {asked}. Nothing is proved of the time between, so let the next period begin at the first."
            ));
        }
        is_whole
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
                 Either they were away, blocked or offboarded at the export, or they hold a log that this one does not continue. \
                 Ask for a new export, or for one that ends earlier.",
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
