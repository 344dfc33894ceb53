//! The RFC 6962 Merkle log: leaves, proofs, checkpoints, and the continuity of a peer's log.

pub mod anchor;
mod checkpoint;
pub mod continuity;
pub mod merkle;
pub mod note;
pub mod quorum;
pub mod span;
pub mod stamp;
pub mod witness;

pub use checkpoint::Checkpoint;
use serde::{Deserialize, Serialize};

use crate::{Hash, Time, item};

/// What a log entry is. A file from a later version may hold kinds that are not among these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Belief,
    Event,
    Ledger,
    Act,
    Policy,
    StandingOrders,
    ShareSent,
    ShareReceived,
    ShareDecided,
    Receipt,
    /// A receipt of the way out.
    Departure,
    Withdrawal,
    /// The text of a reason, apart from the statement that gives it.
    Reason,
    Run,
    /// A change of one person's own keys.
    PersonKey,
}

impl Kind {
    /// As the entry's leaf and the database have it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Belief => "belief",
            Self::Event => "event",
            Self::Ledger => "ledger",
            Self::Act => "act",
            Self::Policy => "policy",
            Self::StandingOrders => "standing_orders",
            Self::ShareSent => "share_sent",
            Self::ShareReceived => "share_received",
            Self::ShareDecided => "share_decided",
            Self::Receipt => "receipt",
            Self::Departure => "departure",
            Self::Withdrawal => "withdrawal",
            Self::Reason => "reason",
            Self::Run => "run",
            Self::PersonKey => "person_key",
        }
    }
}

impl From<item::Kind> for Kind {
    fn from(kind: item::Kind) -> Self {
        match kind {
            item::Kind::Belief => Self::Belief,
            item::Kind::Event => Self::Event,
        }
    }
}

/// Keeps a guessable entry from being confirmed by its hash, so proofs reveal no content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Salt(#[serde(with = "hex")] pub [u8; 16]);

impl Salt {
    /// The salted hash of canonical content.
    pub fn hash(&self, content: &str) -> Hash {
        Hash::of_parts(&[&self.0, content.as_bytes()])
    }
}

/// The leaf hash of an entry, whose data is three lines: kind, time and salted hash.
pub fn leaf(kind: &str, time: Time, content: Hash) -> Hash {
    merkle::leaf_hash(format!("{kind}\n{time}\n{content}\n").as_bytes())
}
