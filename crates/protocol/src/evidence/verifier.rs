//! Taking an evidence file line by line, in memory that does not grow with its entries.

use super::{LinesHash, Record, Report, forks::Outline, opened::Opened, wrong};
use crate::{Code, Hash, Refusal, ShareId, ShipDid, json, log::quorum::Quorum, people::signers::Signers};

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
        self.opened.as_ref().is_some_and(Opened::has_reached_entries)
    }

    /// What the file has said of logs so far.
    pub fn outline(&self) -> Option<Outline> {
        let exported_at = self.report.exported_at.filter(|_| self.report.faults.is_empty());
        self.opened.as_ref().map(|opened| opened.outline(exported_at))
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
            (Record::Seal(document), Some(opened)) => opened.seal(document, self.lines.finish(), report)?,
            (record, Some(opened)) => opened.preface(record, report)?,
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
