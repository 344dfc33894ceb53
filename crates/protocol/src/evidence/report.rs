//! What an evidence file was found to prove, and what it leaves to its ship's word.

use serde::Serialize;
use utoipa::ToSchema;

use super::Gap;
use crate::{ShipDid, Time, limits};

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = EvidenceStamp)]
pub struct StampSeen {
    /// How many entries of the log it covers.
    pub size: u64,
    pub time: Time,
    /// Its signature holds; whether to trust this authority is the auditor's call.
    pub authority: String,
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = EvidenceWitness)]
pub struct WitnessSeen {
    /// The auditor's name for it, or else the ship's.
    pub name: String,
    pub key: String,
    /// Whether the auditor's policy has its key. If not, the ship may have made it up.
    pub known: bool,
    /// How many entries of the log it cosigned.
    pub size: u64,
    pub time: Time,
}

/// Whose decisions the file holds.
#[derive(Clone, Default, Serialize, ToSchema)]
#[schema(as = EvidencePerson)]
pub struct PersonSeen {
    pub name: String,
    /// Whether the auditor brought a key of theirs. If not, only the ship says that the keys are theirs.
    pub known: bool,
    /// Decisions that their own key signed.
    pub signed: u64,
    /// Decisions from before they had a key.
    pub on_ships_word: u64,
    /// Of their keys today.
    pub fingerprints: Vec<String>,
}

#[derive(Default, Serialize, ToSchema)]
#[schema(as = EvidenceReport)]
pub struct Report {
    pub valid: bool,
    /// Whether it proves that no receipt, act or run of the period was left out, or lost in a gap.
    pub complete: bool,
    /// Whether filters besides time were set.
    pub partial: bool,
    pub ship: ShipDid,
    pub ship_name: String,
    pub since: Option<Time>,
    /// The end of the period, or the time of the export or of the witnesses' last word if that came first.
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
    pub acts: u64,
    pub runs: u64,
    /// How many entries the signed log has.
    pub size: u64,
    /// How many of them the auditor's quorum of witnesses has cosigned.
    pub witnessed: Option<u64>,
    pub stamps: Vec<StampSeen>,
    pub witnesses: Vec<WitnessSeen>,
    pub people: Vec<PersonSeen>,
    pub gaps: Vec<Gap>,
    /// In sentences, what holds against the ship's own owner. Empty unless the file is valid.
    pub proved: Vec<String>,
    /// What only the ship says.
    pub ships_word: Vec<String>,
    /// What is no fault, and yet needs explaining: gaps, keys that were swapped or stolen, names that look alike.
    pub warnings: Vec<String>,
    /// What is wrong, each naming its line and record.
    pub faults: Vec<String>,
}

impl Report {
    pub(super) fn fault(&mut self, message: String) {
        if self.faults.len() < limits::EVIDENCE_FAULTS {
            self.faults.push(message);
        }
    }
}
