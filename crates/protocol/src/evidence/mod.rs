//! An evidence file: JSON Lines that anyone can verify with no ship, key or network.
//!
//! It lists every leaf of the log over a period, so a record cannot be left out unseen, and
//! discloses the receipts of both directions, the sent shares, the acts and the runs among them.

pub mod forks;
mod gaps;
mod opened;
mod people;
mod report;
mod verifier;
mod witnesses;

pub use gaps::{Gap, RECOVERY_ACT};
pub use report::{PersonSeen, Report, StampSeen, WitnessSeen};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use sha2::{Digest, Sha256};
pub use verifier::{Expectations, Sighting, Verifier};

use crate::{
    Code, Hash, Refusal, ShipDid, Time,
    identity::key_event::KeyEvent,
    json,
    log::{
        self, Salt,
        anchor::Anchor,
        witness::{Earlier, WitnessKey},
    },
    signed::Statement,
};

pub const FORMAT: &str = "quarterdeck.evidence.v2";
/// It has no acts, runs, people's keys or witnesses.
const FIRST_FORMAT: &str = "quarterdeck.evidence.v1";
pub const RECEIPT: &str = log::Kind::Receipt.name();
pub const DEPARTURE: &str = log::Kind::Departure.name();
pub const SHARE_SENT: &str = log::Kind::ShareSent.name();
pub const REASON: &str = log::Kind::Reason.name();
pub const POLICY: &str = log::Kind::Policy.name();
pub const ACT: &str = log::Kind::Act.name();
pub const RUN: &str = log::Kind::Run.name();
pub const PERSON_KEY: &str = log::Kind::PersonKey.name();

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
    /// A change of a person's keys, with its inclusion proof.
    PersonKey {
        entry: Entry,
        path: Vec<Hash>,
    },
    /// The act of a recovery or a restore, with its inclusion proof.
    Recovery {
        entry: Entry,
        path: Vec<Hash>,
    },
    Cosigned(Box<Cosigned>),
    /// Another ship's newest checkpoint that this one holds.
    Held(String),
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

/// One witness's word on the log.
#[derive(Serialize, Deserialize)]
pub struct Cosigned {
    /// What the ship calls the witness.
    pub name: String,
    pub key: WitnessKey,
    /// A C2SP checkpoint of three lines, signed by the ship and cosigned by the witness.
    pub note: String,
    /// That it is a prefix of the header's checkpoint.
    pub proof: Vec<Hash>,
    pub earlier: Option<Earlier>,
    /// The same proof for each earlier head, if the log still begins with it.
    pub earlier_proofs: Vec<Option<Vec<Hash>>>,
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
