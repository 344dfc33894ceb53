//! Checking evidence files, which needs no ship.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    str::FromStr,
};

use quarterdeck_protocol::{
    Hash, ShareId, ShipDid,
    evidence::{
        Expectations, Report, Sighting, Verifier,
        forks::{Finding, Outline},
    },
    limits,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::{Error, Result, folder};

/// What an auditor brings, from sources other than the ship.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = AuditorsKeys)]
pub struct Brought {
    /// The DID that the file must be from.
    pub ship: Option<String>,
    /// An OpenSSH allowed-signers file.
    #[schema(value_type = Option<String>)]
    pub signers: Option<PathBuf>,
    /// A C2SP witness policy.
    #[schema(value_type = Option<String>)]
    pub witnesses: Option<PathBuf>,
}

fn parsed<T: FromStr<Err = String>>(path: &Path, what: &str) -> Result<T> {
    let unusable = |why| Error::invalid(format!("{} cannot be used as {what}. {why}", path.display()));
    let mut bytes = Vec::new();
    let most = limits::AUDITORS_FILE_BYTES;
    let read = File::open(path).and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| folder::file_error(path, &error))? > most {
        return Err(unusable(format!("It is larger than {most} bytes.")));
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if is_damaged {
        return Err(unusable("It is not UTF-8 text.".into()));
    }
    // Lines that end in a lone CR would pass for the first one's comment.
    text.replace("\r\n", "\n").replace('\r', "\n").parse().map_err(unusable)
}

impl Brought {
    pub fn ship(did: &str) -> Self {
        Self { ship: Some(did.into()), ..Self::default() }
    }

    fn read(&self) -> Result<Expectations> {
        Ok(Expectations {
            ship: self.ship.clone(),
            signers: self.signers.as_deref().map(|path| parsed(path, "an allowed-signers file")).transpose()?,
            witnesses: self.witnesses.as_deref().map(|path| parsed(path, "a witness policy")).transpose()?,
        })
    }
}

/// Gives a file's lines to the verifier, for as long as `go_on` says.
fn read(
    path: &Path,
    mut verifier: Verifier,
    mut go_on: impl FnMut(&Verifier, Option<Sighting>) -> bool,
) -> Result<Verifier> {
    let failed = |error| folder::file_error(path, &error);
    let mut file = BufReader::new(File::open(path).map_err(failed)?);
    let mut line = Vec::new();
    while file.by_ref().take(limits::BATCH_BYTES as u64).read_until(b'\n', &mut line).map_err(failed)? > 0 {
        let sighting = verifier.line(&line);
        if verifier.is_hopeless() || !go_on(&verifier, sighting) {
            break;
        }
        line.clear();
    }
    Ok(verifier)
}

pub fn verify_evidence(path: &Path, brought: &Brought) -> Result<Report> {
    Ok(read(path, Verifier::new(brought.read()?, Vec::new()), |_, _| true)?.finish())
}

#[derive(Default, Serialize, ToSchema)]
#[schema(as = EvidenceJoin)]
pub struct Joined {
    /// Whether both files verify, they show no fork, and no share has two hashes.
    pub valid: bool,
    pub reports: Vec<Report>,
    /// Whether both are from one ship. Only their logs are compared then.
    pub same_ship: bool,
    /// In sentences: where a ship has signed two logs that cannot both be true.
    pub forks: Vec<String>,
    /// Where the two files agree on a log.
    pub agreed: Vec<String>,
    /// Why a log could not be compared.
    pub not_compared: Vec<String>,
    /// Shares between the two ships that both files hold with the same hash.
    pub matched: usize,
    /// The ids of shares that the two hold with different hashes.
    pub mismatched: Vec<ShareId>,
    /// Shares between them that only one file holds: still on their way, or outside the other's period.
    pub unmatched_count: usize,
    pub unmatched: Vec<ShareId>,
}

/// By id and whether the file's ship sent it: a share's hash, and the ship at its other end.
type Shares = HashMap<(ShareId, bool), (Hash, ShipDid)>;

impl Joined {
    fn compare_logs(&mut self, [first, second]: [&Outline; 2]) {
        let names = [0, 1].map(|at| self.reports[at].ship_name.as_str());
        let findings = if self.same_ship {
            vec![first.compare(second)]
        } else {
            vec![
                first.compare_with_peer(second, (names[0], names[1])),
                second.compare_with_peer(first, (names[1], names[0])),
            ]
        };
        for finding in findings {
            match finding {
                Finding::Agree(sentence) => self.agreed.push(sentence),
                Finding::Fork(sentence) => self.forks.push(sentence),
                Finding::Unknown(sentence) => self.not_compared.push(sentence),
            }
        }
    }

    fn match_shares(&mut self, [mut first, mut second]: [Shares; 2]) {
        first.retain(|_, (_, other)| *other == self.reports[1].ship);
        second.retain(|_, (_, other)| *other == self.reports[0].ship);
        for ((id, sent), (hash, _)) in first {
            match second.remove(&(id.clone(), !sent)) {
                Some((theirs, _)) if theirs == hash => self.matched += 1,
                Some(_) => self.mismatched.push(id),
                None => self.unmatched.push(id),
            }
        }
        self.unmatched.extend(second.into_keys().map(|(id, _)| id));
        self.unmatched.sort();
        self.unmatched_count = self.unmatched.len();
        self.unmatched.truncate(limits::RECORDS_LISTED);
    }
}

/// Holds two exports against each other: their logs, for a fork, and two ships' shares by id and hash.
/// What was brought is for the first, and for the second too if that is the same ship's.
pub fn join_evidence(paths: [&Path; 2], brought: &Brought) -> Result<Joined> {
    // Each file's first lines say at which sizes the other's log must be known.
    let skim = |path| read(path, Verifier::default(), |verifier, _| !verifier.has_reached_entries());
    let skimmed = skim(paths[0])?.outline().zip(skim(paths[1])?.outline());
    let same_ship = skimmed.as_ref().is_some_and(|(first, second)| first.history.did() == second.history.did());
    let sizes = skimmed.map(|(first, second)| [first.sizes_to_compare(&second), second.sizes_to_compare(&first)]);
    let expected = [brought.read()?, if same_ship { brought.read()? } else { Expectations::default() }];

    let mut joined = Joined { same_ship, ..Joined::default() };
    let mut outlines = Vec::new();
    let mut shares = [Shares::new(), Shares::new()];
    for (at, (expected, sizes)) in expected.into_iter().zip(sizes.unwrap_or_default()).enumerate() {
        let verifier = read(paths[at], Verifier::new(expected, sizes), |_, sighting| {
            let sighting = sighting.filter(|_| !same_ship);
            shares[at].extend(sighting.map(|share| ((share.share_id, share.sent), (share.hash, share.other_ship))));
            true
        })?;
        outlines.extend(verifier.outline());
        joined.reports.push(verifier.finish());
    }
    if let [first, second] = &outlines[..] {
        joined.compare_logs([first, second]);
    }
    joined.match_shares(shares);
    joined.valid =
        joined.mismatched.is_empty() && joined.forks.is_empty() && joined.reports.iter().all(|report| report.valid);
    Ok(joined)
}
