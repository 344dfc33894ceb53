//! Checking evidence files, which needs no ship.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use quarterdeck_protocol::{
    ShareId,
    evidence::{Report, Sighting, Verifier},
    limits,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::base::{Result, folder};

fn read(path: &Path, ship: Option<&str>, mut sighted: impl FnMut(Sighting)) -> Result<Report> {
    let failed = |error| folder::file_error(path, &error);
    let mut file = BufReader::new(File::open(path).map_err(failed)?);
    let mut verifier = Verifier::default();
    let mut line = Vec::new();
    while !verifier.is_hopeless()
        && file.by_ref().take(limits::BATCH_BYTES as u64).read_until(b'\n', &mut line).map_err(failed)? > 0
    {
        verifier.line(&line).map(&mut sighted);
        line.clear();
    }
    Ok(verifier.finish(ship))
}

/// `ship` is the DID that the file must be from.
pub fn verify_evidence(path: &Path, ship: Option<&str>) -> Result<Report> {
    read(path, ship, drop)
}

#[derive(Serialize, ToSchema)]
#[schema(as = EvidenceJoin)]
pub struct Joined {
    /// Whether both files verify, and no share has two hashes.
    pub valid: bool,
    pub reports: Vec<Report>,
    /// Shares between the two ships that both files hold with the same hash.
    pub matched: usize,
    /// The ids of shares that the two hold with different hashes.
    pub mismatched: Vec<ShareId>,
    /// Shares between them that only one file holds: still on their way, or outside the other's period.
    pub unmatched_count: usize,
    pub unmatched: Vec<ShareId>,
}

/// Joins two ships' exports by share id and hash, to show that both saw the same bytes.
/// `ship` is the DID that the first must be from.
pub fn join_evidence(paths: [&Path; 2], ship: Option<&str>) -> Result<Joined> {
    let mut seen = [HashMap::new(), HashMap::new()];
    let mut reports = Vec::new();
    for ((path, ship), seen) in paths.into_iter().zip([ship, None]).zip(&mut seen) {
        reports.push(read(path, ship, |share| {
            drop(seen.insert((share.share_id, share.sent), (share.hash, share.other_ship)))
        })?);
    }
    if reports[0].ship == reports[1].ship && reports[0].valid {
        return Err(crate::base::Error::invalid("Both files are from the same ship."));
    }
    let [mut first, mut second] = seen;
    first.retain(|_, (_, other)| *other == reports[1].ship);
    second.retain(|_, (_, other)| *other == reports[0].ship);
    let mut matched = 0;
    let mut mismatched = Vec::new();
    let mut unmatched = Vec::new();
    for ((id, sent), (hash, _)) in first {
        match second.remove(&(id.clone(), !sent)) {
            Some((theirs, _)) if theirs == hash => matched += 1,
            Some(_) => mismatched.push(id),
            None => unmatched.push(id),
        }
    }
    unmatched.extend(second.into_keys().map(|(id, _)| id));
    unmatched.sort();
    let unmatched_count = unmatched.len();
    let valid = mismatched.is_empty() && reports.iter().all(|report| report.valid);
    unmatched.truncate(limits::RECORDS_LISTED);
    Ok(Joined { valid, reports, matched, mismatched, unmatched_count, unmatched })
}
