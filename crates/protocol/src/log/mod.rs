//! The RFC 6962 Merkle log: leaves, proofs, checkpoints, and the continuity of a peer's log.

pub mod anchor;
mod checkpoint;
pub mod continuity;
pub mod merkle;
pub mod note;
pub mod span;
pub mod stamp;

pub use checkpoint::Checkpoint;
use serde::{Deserialize, Serialize};

use crate::{Hash, Time};

pub const LEDGER: &str = "ledger";
pub const RECEIPT: &str = "receipt";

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
