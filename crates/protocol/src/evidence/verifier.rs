//! Checking an evidence file line by line, in memory that does not grow with its entries.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::{
    ACT, DEPARTURE, Entry, FIRST_FORMAT, FORMAT, Header, LinesHash, PERSON_KEY, POLICY, RECEIPT, RUN, Record, Report,
    SHARE_SENT, Seal, StampSeen, forks::Outline, gaps::Gaps, people::People, witnesses::Witnesses, wrong,
};
use crate::{
    Code, Hash, Refusal, ShareId, ShipDid, counted,
    identity::History,
    json,
    log::{
        Checkpoint, merkle,
        quorum::Quorum,
        span::{self, Folder},
        stamp::Roots,
    },
    people::signers::Signers,
    receipt::{DepartureReceipt, Receipt},
    run::RunReceipt,
    share::Share,
    signed,
};

/// What the auditor brings, from sources other than the ship.
#[derive(Default)]
pub struct Expectations {
    /// The DID that the file must be from.
    pub ship: Option<String>,
    pub signers: Option<Signers>,
    pub witnesses: Option<Quorum>,
}

/// A share as one side's export shows it.
pub struct Sighting {
    pub share_id: ShareId,
    pub hash: Hash,
    pub other_ship: ShipDid,
    pub sent: bool,
}

struct Opened {
    header: Header,
    history: History,
    checkpoint: Checkpoint,
    tree: Folder,
    next: u64,
    /// The hash of the entry before the one in hand.
    previous: Option<Hash>,
    policies: HashSet<Hash>,
    people: People,
    witnesses: Witnesses,
    gaps: Gaps,
    held: Vec<Checkpoint>,
    /// The root at each size that a comparison needs, once the entries have passed it.
    roots: BTreeMap<u64, Option<Hash>>,
    acts_left_out: u64,
}

/// Takes a file line by line.
#[derive(Default)]
pub struct Verifier {
    expected: Expectations,
    sizes: Vec<u64>,
    report: Report,
    opened: Option<Opened>,
    lines: LinesHash,
    line: u64,
}

impl Verifier {
    /// The outline will have the log's root at each of `sizes` that the file covers.
    pub fn new(expected: Expectations, sizes: Vec<u64>) -> Self {
        Self { expected, sizes, ..Self::default() }
    }

    pub fn line(&mut self, line: &[u8]) -> Option<Sighting> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        self.line += 1;
        if line.is_empty() {
            return None;
        }
        let outcome = json::parse(line).and_then(|record| self.record(record));
        self.lines.add(line);
        outcome.map_err(|refusal| self.report.fault(format!("Line {}: {refusal}", self.line))).ok().flatten()
    }

    /// Whether the first record was no header of ours, so that reading on is pointless.
    pub fn is_hopeless(&self) -> bool {
        self.opened.is_none() && !self.report.faults.is_empty()
    }

    pub fn has_reached_entries(&self) -> bool {
        self.opened.as_ref().is_some_and(|opened| opened.previous.is_some())
    }

    /// What the file has said of logs so far.
    pub fn outline(&self) -> Option<Outline> {
        let opened = self.opened.as_ref()?;
        // A file that someone else has changed must not pass for a fork that its ship signed.
        let is_signed = opened.reaches_checkpoint().is_ok();
        let roots = opened.roots.iter().filter(|_| is_signed).filter_map(|(size, root)| Some((*size, (*root)?)));
        Some(Outline {
            history: opened.history.clone(),
            checkpoint: opened.checkpoint.clone(),
            end: opened.header.end,
            held: opened.held.clone(),
            exported_at: self.report.exported_at.filter(|_| self.report.faults.is_empty()),
            roots: roots.collect(),
        })
    }

    fn record(&mut self, record: Record) -> Result<Option<Sighting>, Refusal> {
        Code::BadProof.unless(self.report.exported_at.is_none(), "This record comes after the seal.")?;
        let is_in_place = !self.has_reached_entries() || matches!(record, Record::Entry(_) | Record::Seal(_));
        Code::BadProof.unless(is_in_place, "This record belongs before the entries.")?;
        let report = &mut self.report;
        match (record, &mut self.opened) {
            (Record::Header(header), None) => {
                self.opened = Some(Opened::new(header, &mut self.expected, &self.sizes, report)?);
            }
            (Record::Header(_), Some(_)) | (_, None) => {
                return Err(wrong("An evidence file has one header, and begins with it."));
            }
            (Record::Entry(entry), Some(opened)) => return opened.entry(&entry, report),
            (Record::Policy { entry, path }, Some(opened)) => {
                opened.included(POLICY, &entry, &path)?;
                opened.policies.insert(entry.hash);
                report.policy_versions += 1;
            }
            (Record::PersonKey { entry, path }, Some(opened)) => {
                let record = serde_json::from_value(opened.included(PERSON_KEY, &entry, &path)?)?;
                let followed = opened.people.record(&entry, record, &opened.header.ship, report);
                followed.map_err(|refusal| wrong(format!("{}: {refusal}", entry.name())))?;
            }
            (Record::Recovery { entry, path }, Some(opened)) => {
                let act = opened.included(ACT, &entry, &path)?;
                let noted = opened.gaps.act(&entry, &act, &opened.history);
                noted.map_err(|refusal| wrong(format!("{}: {refusal}", entry.name())))?;
            }
            (Record::Cosigned(line), Some(opened)) => {
                opened.witnesses.cosigned(*line, &opened.history, &opened.checkpoint, &mut opened.gaps)?;
            }
            (Record::Held(note), Some(opened)) => opened.held.push(Checkpoint::read(&note)?),
            (Record::Anchor(anchor), Some(opened)) => {
                let (size, stamp) = anchor.verify(&opened.history, opened.checkpoint.tree(), &Roots::default())?;
                report.stamps.push(StampSeen { size, time: stamp.time, authority: stamp.authority.clone() });
            }
            (Record::Seal(document), Some(opened)) => {
                let seal = signed::verify::<Seal>(document, &opened.history)
                    .map_err(|refusal| wrong(format!("The seal was changed. {refusal}")))?;
                report.exported_at = Some(seal.statement.exported_at);
                let holds =
                    seal.statement.lines_hash == self.lines.finish() && seal.key_id == opened.history.current().id();
                Code::BadProof
                    .unless(holds, "The seal does not cover these lines: a record was changed, added or removed.")?;
            }
        }
        Ok(None)
    }

    pub fn finish(self) -> Report {
        let Self { expected, mut report, opened, .. } = self;
        let ending = opened
            .as_ref()
            .map_or_else(|| Err(wrong("This is not a Quarterdeck evidence file.")), Opened::reaches_checkpoint);
        let sealed = Code::BadProof.unless(report.exported_at.is_some(), "The file has no seal, so it is cut short.");
        let is_expected = expected.ship.as_ref().map(|ship| **ship == *report.ship);
        let from_ship = Code::Misaddressed.unless(is_expected != Some(false), "The file is another ship's.");
        for refusal in [ending.and(sealed), from_ship].into_iter().filter_map(Result::err) {
            report.fault(refusal.message);
        }
        if let Some(opened) = opened {
            opened.conclude(is_expected.is_some(), &mut report);
        }
        report.valid = report.faults.is_empty();
        if !report.valid {
            report.complete = false;
            report.proved.clear();
            report.ships_word.clear();
        }
        report
    }
}

impl Opened {
    fn new(header: Header, expected: &mut Expectations, sizes: &[u64], report: &mut Report) -> Result<Self, Refusal> {
        let is_known = [FORMAT, FIRST_FORMAT].contains(&header.format.as_str());
        Code::Malformed.unless(is_known, "The header names a format that this version does not know.")?;
        let history = History::of_ship(&header.ship, &header.key_events)?;
        let checkpoint = Checkpoint::verify(&header.checkpoint, &history)?.into_inner();
        Code::BadProof.unless(
            header.start < header.end && header.end <= checkpoint.size,
            "The header's range lies outside the log.",
        )?;
        let mut tree = Folder::new(checkpoint.size);
        let flanks = span::flanks(checkpoint.size, header.start, header.end).into_iter().zip(&header.flanks);
        flanks.filter(|(range, _)| range.1 <= header.start).for_each(|(range, hash)| tree.push(range, *hash));
        report.ship = header.ship.clone();
        report.ship_name = header.ship_name.clone();
        report.since = header.since;
        report.until = header.until;
        report.partial = header.filters.is_some();
        report.size = checkpoint.size;
        if expected.witnesses.as_ref().is_some_and(|policy| !policy.allows(&history)) {
            report.fault("No `log` line of your witness policy has a key of this ship's.".into());
        }
        let mut opened = Self {
            next: header.start,
            previous: None,
            header,
            history,
            checkpoint,
            tree,
            policies: HashSet::new(),
            people: People::new(expected.signers.take()),
            witnesses: Witnesses::new(expected.witnesses.take()),
            gaps: Gaps::default(),
            held: Vec::new(),
            roots: sizes.iter().map(|size| (*size, None)).collect(),
            acts_left_out: 0,
        };
        opened.note_root();
        Ok(opened)
    }

    fn note_root(&mut self) {
        if let Some(root) = self.roots.get_mut(&self.next) {
            *root = self.tree.root_so_far();
        }
    }

    /// The content of an entry that comes with its own proof.
    fn included(&self, kind: &str, entry: &Entry, path: &[Hash]) -> Result<Value, Refusal> {
        let content = entry.opened()?.filter(|_| entry.kind == kind);
        let content = content.ok_or_else(|| wrong(format!("A {kind} record has no text.")))?;
        let included = merkle::verify_inclusion(path, self.checkpoint.tree(), entry.index, entry.leaf());
        included.map_err(|_| wrong(format!("{} is not in the signed log.", entry.name())))?;
        Ok(content)
    }

    fn entry(&mut self, entry: &Entry, report: &mut Report) -> Result<Option<Sighting>, Refusal> {
        let Header { since, until, start, end, .. } = self.header;
        if !(self.next..end).contains(&entry.index) {
            return Err(wrong(format!("{} is repeated or out of place.", entry.name())));
        }
        let expected = std::mem::replace(&mut self.next, entry.index + 1);
        let previous = self.previous.replace(entry.hash);
        self.tree.push((entry.index, self.next), entry.leaf());
        self.note_root();
        self.witnesses.entry(entry);
        if expected != entry.index {
            return Err(wrong(format!("Entry {expected} of the log is missing before this line.")));
        }
        let is_early = since.is_some_and(|since| entry.time < since);
        let is_late = until.is_some_and(|until| entry.time > until);
        let is_cut = (entry.index == start && start > 0 && !is_early)
            || (self.next == end && end < self.checkpoint.size && !is_late);
        Code::BadProof.unless(!is_cut, "The listed entries do not reach the end of the period.")?;
        let is_due = !is_early && !is_late && !report.partial;
        let is_left_out = match (entry.kind.as_str(), entry.opened()?) {
            (_, Some(document)) => {
                let checked = self.disclosed(entry, document, previous, report);
                return checked.map_err(|refusal| wrong(format!("{}: {refusal}", entry.name())));
            }
            (RECEIPT | DEPARTURE, None) => is_due,
            (RUN, None) => is_due && self.header.format != FIRST_FORMAT,
            (PERSON_KEY, None) => !self.people.has_record(entry.index),
            (ACT, None) => {
                self.acts_left_out += u64::from(is_due);
                false
            }
            _ => false,
        };
        if is_left_out { Err(wrong(format!("{} was left out.", entry.name()))) } else { Ok(None) }
    }

    fn disclosed(
        &mut self,
        entry: &Entry,
        document: Value,
        previous: Option<Hash>,
        report: &mut Report,
    ) -> Result<Option<Sighting>, Refusal> {
        match entry.kind.as_str() {
            RECEIPT => {
                let signed = signed::verify::<Receipt>(document, &self.history)?.into_inner();
                Code::Malformed.unless(signed.statement.direction.is_in(), "It is a receipt of the way out.")?;
                self.check_receipt(entry, &signed.statement, &signed.key_id, previous, report)?;
                report.receipts += 1;
                let Receipt { share_id, share_hash, peer_did, .. } = signed.statement;
                return Ok(share_hash.map(|hash| Sighting { share_id, hash, other_ship: peer_did, sent: false }));
            }
            DEPARTURE => {
                let signed = signed::verify::<DepartureReceipt>(document, &self.history)?;
                self.check_receipt(entry, &signed.statement.0, &signed.key_id, previous, report)?;
                report.departures += 1;
            }
            SHARE_SENT => {
                let signed = signed::verify::<Share>(document, &self.history)?.into_inner();
                self.people.note_sent(signed.hash, &signed.statement);
                report.shares_sent += 1;
                let Share { share_id, target, .. } = signed.statement;
                return Ok(Some(Sighting { share_id, hash: signed.hash, other_ship: target, sent: true }));
            }
            RUN => {
                let signed = signed::verify::<RunReceipt>(document, &self.history)?;
                self.count_if_compromised(&signed.key_id, report)?;
                report.runs += 1;
            }
            ACT => report.acts += 1,
            PERSON_KEY => Code::BadProof.unless(self.people.has_record(entry.index), "It has no record of its own.")?,
            _ => {}
        }
        Ok(None)
    }

    fn check_receipt(
        &mut self,
        entry: &Entry,
        receipt: &Receipt,
        key_id: &str,
        previous: Option<Hash>,
        report: &mut Report,
    ) -> Result<(), Refusal> {
        let has_reason = receipt.reason_hash.zip(previous).is_none_or(|(signed, previous)| signed == previous);
        Code::BadProof.unless(has_reason, "The entry before it is not the reason that it signs.")?;
        let has_policy = receipt.policy_hash.is_none_or(|hash| self.policies.contains(&hash));
        Code::BadProof.unless(has_policy, "The policy version that it names is missing or was changed.")?;
        self.people.receipt(entry, receipt)?;
        self.count_if_compromised(key_id, report)
    }

    fn count_if_compromised(&self, key_id: &str, report: &mut Report) -> Result<(), Refusal> {
        report.under_compromised_keys += u64::from(self.history.key(key_id)?.compromised_after.is_some());
        Ok(())
    }

    fn reaches_checkpoint(&self) -> Result<(), Refusal> {
        let Header { start, end, flanks, .. } = &self.header;
        if self.next != *end {
            return Err(wrong(format!("Entries {} to {} of the log are missing.", self.next, end - 1)));
        }
        let ranges = span::flanks(self.checkpoint.size, *start, *end).into_iter().zip(flanks);
        let mut tree = self.tree.clone();
        ranges.filter(|(range, _)| range.0 >= *end).for_each(|(range, hash)| tree.push(range, *hash));
        Code::BadProof
            .unless(tree.root() == Some(self.checkpoint.root), "The entries do not lead to the signed checkpoint.")
    }

    /// Says what the file proves, and what it does not.
    fn conclude(self, is_ship_named: bool, report: &mut Report) {
        if is_ship_named {
            report.proved.push("The ship that you named signed this log.".into());
        } else {
            report.ships_word.push("Which ship it is. You gave no DID to expect.".into());
        }
        // A file says nothing of what was decided after it was made.
        let Some(mut until) = report.until.into_iter().chain(report.exported_at).min() else { return };
        self.witnesses.conclude(&mut until, report);
        report.until = Some(until);
        let is_first_format = self.header.format == FIRST_FORMAT;
        let period = report.since.unwrap_or_default()..=until;
        let has_no_gap = is_first_format || self.gaps.conclude(&self.history, period, report);
        let hides_acts = self.acts_left_out > 0 && !is_first_format;
        report.complete = !report.partial && !hides_acts && has_no_gap;

        let whole = if hides_acts || is_first_format { "receipt" } else { "receipt, act or run" };
        if report.partial {
            report.ships_word.push("That these are all the receipts that match its filters.".into());
        } else {
            report
                .proved
                .push(format!("The file has every {whole} that the signed log holds for the period, unchanged."));
        }
        if hides_acts {
            report
                .warnings
                .push(format!("The file withholds the text of {} of the period's acts.", self.acts_left_out));
        }
        if report.under_compromised_keys > 0 {
            let records = counted(report.under_compromised_keys as usize, "record");
            report.warnings.push(format!("A key that the ship has since declared compromised signed {records}."));
        }
        self.people.conclude(report);
        let rest = "Who did each act, what each rule saw, and every time that no stamp or witness covers.";
        report.ships_word.push(rest.into());
    }
}
