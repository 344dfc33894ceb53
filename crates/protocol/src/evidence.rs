//! An evidence file: JSON Lines that anyone can verify with no ship, key or network.
//!
//! It lists every leaf of the log over a period, so a receipt cannot be left out unseen, and
//! discloses the receipts of both directions and the sent shares among them.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::{
    Code, Hash, Refusal, ShareId, ShipDid, Time,
    identity::{History, key_event::KeyEvent},
    json, limits,
    log::{
        self, Checkpoint, Salt,
        anchor::Anchor,
        merkle,
        span::{self, Folder},
        stamp::Roots,
    },
    receipt::{DepartureReceipt, Receipt},
    share::Share,
    signed::{self, Statement},
};

pub const FORMAT: &str = "quarterdeck.evidence.v1";
pub const RECEIPT: &str = log::Kind::Receipt.name();
pub const DEPARTURE: &str = log::Kind::Departure.name();
pub const SHARE_SENT: &str = log::Kind::ShareSent.name();
pub const REASON: &str = log::Kind::Reason.name();
pub const POLICY: &str = log::Kind::Policy.name();

/// One line. They come in this order.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Header(Header),
    /// A policy version, with its inclusion proof.
    Policy {
        entry: Entry,
        path: Vec<Hash>,
    },
    Anchor(Anchor),
    Entry(Entry),
    /// The signed [`Seal`].
    Seal(Value),
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format: String,
    pub ship: ShipDid,
    pub ship_name: String,
    pub key_events: Vec<KeyEvent>,
    pub checkpoint: String,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// The filters besides time, if any were set. The export is then partial.
    pub filters: Option<Value>,
    /// The leaves listed: the period's, and one more on each side to show where it ends.
    pub start: u64,
    pub end: u64,
    /// The hashes of the subtrees on either side of them.
    pub flanks: Vec<Hash>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub index: u64,
    pub kind: String,
    pub time: Time,
    pub hash: Hash,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub salt: Option<Salt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Box<RawValue>>,
}

/// Signs every line before it, so that not even the header can be changed.
#[derive(Serialize, Deserialize)]
pub struct Seal {
    pub lines_hash: Hash,
    pub exported_at: Time,
    pub exported_by: String,
}

impl Statement for Seal {
    const TYPE: &'static str = "quarterdeck.evidence-seal.v1";
}

/// Hashes lines without their endings, which an editor or a checkout may change.
#[derive(Clone, Default)]
pub struct LinesHash(Sha256);

impl LinesHash {
    pub fn add(&mut self, line: &[u8]) {
        self.0.update(line.trim_ascii());
        self.0.update(b"\n");
    }

    pub fn finish(&self) -> Hash {
        Hash(self.0.clone().finalize().into())
    }
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = EvidenceStamp)]
pub struct StampSeen {
    /// How many entries of the log it covers.
    pub size: u64,
    pub time: Time,
    /// Its signature holds; whether to trust this authority is the auditor's call.
    pub authority: String,
}

#[derive(Default, Serialize, ToSchema)]
#[schema(as = EvidenceReport)]
pub struct Report {
    pub valid: bool,
    /// Whether it proves that no receipt of the period was left out.
    pub complete: bool,
    /// Whether filters besides time were set.
    pub partial: bool,
    pub ship: ShipDid,
    pub ship_name: String,
    pub since: Option<Time>,
    /// The end of the period, or the time of the export if that came first.
    pub until: Option<Time>,
    pub exported_at: Option<Time>,
    /// Of the way in.
    pub receipts: u64,
    /// Receipts of the way out.
    pub departures: u64,
    /// Receipts of either kind signed by a key that was later declared compromised.
    pub under_compromised_keys: u64,
    pub shares_sent: u64,
    pub policy_versions: u64,
    pub stamps: Vec<StampSeen>,
    /// What is wrong, each naming its line and record.
    pub faults: Vec<String>,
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
}

/// Takes a file line by line.
#[derive(Default)]
pub struct Verifier {
    report: Report,
    opened: Option<Opened>,
    lines: LinesHash,
    line: u64,
}

fn wrong(message: impl ToString) -> Refusal {
    Code::BadProof.because(message)
}

impl Entry {
    /// The content, if it is disclosed and is what the hash says.
    fn opened(&self) -> Result<Option<Value>, Refusal> {
        let Some((salt, content)) = self.salt.zip(self.content.as_ref()) else { return Ok(None) };
        let value: Value = serde_json::from_str(content.get())?;
        if salt.hash(&json::canonical(&value)) != self.hash {
            return Err(wrong(format!("{} was changed: it is not what the log holds.", self.name())));
        }
        Ok(Some(value))
    }

    fn name(&self) -> String {
        let content: Value =
            self.content.as_ref().and_then(|content| serde_json::from_str(content.get()).ok()).unwrap_or_default();
        let id = ["receipt_id", "share_id", "policy_id"].into_iter().find_map(|member| content[member].as_str());
        id.map_or_else(
            || format!("Entry {} ({})", self.index, self.kind),
            |id| format!("The {} {id} (entry {})", self.kind, self.index),
        )
    }

    fn leaf(&self) -> Hash {
        log::leaf(&self.kind, self.time, self.hash)
    }
}

impl Verifier {
    pub fn line(&mut self, line: &[u8]) -> Option<Sighting> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        self.line += 1;
        if line.is_empty() {
            return None;
        }
        let outcome = json::parse(line).and_then(|record| self.record(record));
        self.lines.add(line);
        outcome.map_err(|refusal| self.fault(format!("Line {}: {refusal}", self.line))).ok().flatten()
    }

    /// Whether the first record was no header of ours, so that reading on is pointless.
    pub fn is_hopeless(&self) -> bool {
        self.opened.is_none() && !self.report.faults.is_empty()
    }

    fn fault(&mut self, message: String) {
        if self.report.faults.len() < limits::EVIDENCE_FAULTS {
            self.report.faults.push(message);
        }
    }

    fn record(&mut self, record: Record) -> Result<Option<Sighting>, Refusal> {
        Code::BadProof.unless(self.report.exported_at.is_none(), "This record comes after the seal.")?;
        let report = &mut self.report;
        match (record, &mut self.opened) {
            (Record::Header(header), None) => self.opened = Some(Opened::new(header, report)?),
            (Record::Header(_), Some(_)) | (_, None) => {
                return Err(wrong("An evidence file has one header, and begins with it."));
            }
            (Record::Entry(entry), Some(opened)) => return opened.entry(&entry, report),
            (Record::Policy { entry, path }, Some(opened)) => {
                Code::BadProof
                    .unless(entry.kind == POLICY && entry.opened()?.is_some(), "A policy version has no text.")?;
                let included = merkle::verify_inclusion(&path, opened.checkpoint.tree(), entry.index, entry.leaf());
                included.map_err(|_| wrong(format!("{} is not in the signed log.", entry.name())))?;
                opened.policies.insert(entry.hash);
                report.policy_versions += 1;
            }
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

    /// `ship` is the DID that the auditor expects.
    pub fn finish(mut self, ship: Option<&str>) -> Report {
        let ending =
            self.opened.take().map_or_else(|| Err(wrong("This is not a Quarterdeck evidence file.")), Opened::close);
        let sealed =
            Code::BadProof.unless(self.report.exported_at.is_some(), "The file has no seal, so it is cut short.");
        let expected =
            Code::Misaddressed.unless(ship.is_none_or(|ship| ship == self.report.ship), "The file is another ship's.");
        for refusal in [ending.and(sealed), expected].into_iter().filter_map(Result::err) {
            self.fault(refusal.message);
        }
        let valid = self.report.faults.is_empty();
        // A file says nothing of what was decided after it was made.
        let until = self.report.until.into_iter().chain(self.report.exported_at).min();
        Report { valid, complete: valid && !self.report.partial, until, ..self.report }
    }
}

impl Opened {
    fn new(header: Header, report: &mut Report) -> Result<Self, Refusal> {
        Code::Malformed
            .unless(header.format == FORMAT, "The header names a format that this version does not know.")?;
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
        Ok(Self { next: header.start, previous: None, header, history, checkpoint, tree, policies: HashSet::new() })
    }

    fn entry(&mut self, entry: &Entry, report: &mut Report) -> Result<Option<Sighting>, Refusal> {
        let Header { since, until, start, end, .. } = self.header;
        if !(self.next..end).contains(&entry.index) {
            return Err(wrong(format!("{} is repeated or out of place.", entry.name())));
        }
        let expected = std::mem::replace(&mut self.next, entry.index + 1);
        let previous = self.previous.replace(entry.hash);
        self.tree.push((entry.index, self.next), entry.leaf());
        if expected != entry.index {
            return Err(wrong(format!("Entry {expected} of the log is missing before this line.")));
        }
        let is_early = since.is_some_and(|since| entry.time < since);
        let is_late = until.is_some_and(|until| entry.time > until);
        let is_cut = (entry.index == start && start > 0 && !is_early)
            || (self.next == end && end < self.checkpoint.size && !is_late);
        Code::BadProof.unless(!is_cut, "The listed entries do not reach the end of the period.")?;
        let named = |refusal: Refusal| wrong(format!("{}: {refusal}", entry.name()));
        match (entry.kind.as_str(), entry.opened()?) {
            (RECEIPT | DEPARTURE, None) if !is_early && !is_late && !report.partial => {
                Err(wrong(format!("{} was left out.", entry.name())))
            }
            (RECEIPT, Some(document)) => {
                let signed = signed::verify::<Receipt>(document, &self.history).map_err(named)?.into_inner();
                self.check_receipt(&signed.statement, &signed.key_id, previous, report).map_err(named)?;
                report.receipts += 1;
                let Receipt { share_id, share_hash, peer_did, .. } = signed.statement;
                Ok(share_hash.map(|hash| Sighting { share_id, hash, other_ship: peer_did, sent: false }))
            }
            (DEPARTURE, Some(document)) => {
                let signed = signed::verify::<DepartureReceipt>(document, &self.history).map_err(named)?;
                self.check_receipt(&signed.statement.0, &signed.key_id, previous, report).map_err(named)?;
                report.departures += 1;
                Ok(None)
            }
            (SHARE_SENT, Some(document)) => {
                let signed = signed::verify::<Share>(document, &self.history).map_err(named)?.into_inner();
                report.shares_sent += 1;
                Ok(Some(Sighting {
                    share_id: signed.statement.share_id,
                    hash: signed.hash,
                    other_ship: signed.statement.target,
                    sent: true,
                }))
            }
            _ => Ok(None),
        }
    }

    fn check_receipt(
        &self,
        receipt: &Receipt,
        key_id: &str,
        previous: Option<Hash>,
        report: &mut Report,
    ) -> Result<(), Refusal> {
        let has_reason = receipt.reason_hash.zip(previous).is_none_or(|(signed, previous)| signed == previous);
        Code::BadProof.unless(has_reason, "The entry before it is not the reason that it signs.")?;
        let has_policy = receipt.policy_hash.is_none_or(|hash| self.policies.contains(&hash));
        Code::BadProof.unless(has_policy, "The policy version that it names is missing or was changed.")?;
        report.under_compromised_keys += u64::from(self.history.key(key_id)?.compromised_after.is_some());
        Ok(())
    }

    fn close(mut self) -> Result<(), Refusal> {
        let Header { start, end, flanks, .. } = &self.header;
        if self.next != *end {
            return Err(wrong(format!("Entries {} to {} of the log are missing.", self.next, end - 1)));
        }
        let ranges = span::flanks(self.checkpoint.size, *start, *end).into_iter().zip(flanks);
        ranges.filter(|(range, _)| range.0 >= *end).for_each(|(range, hash)| self.tree.push(range, *hash));
        Code::BadProof
            .unless(self.tree.root() == Some(self.checkpoint.root), "The entries do not lead to the signed checkpoint.")
    }
}
