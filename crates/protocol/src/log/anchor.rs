//! A time-stamped checkpoint, proved to be a prefix of a later one.

use base64::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Checkpoint,
    merkle::{self, Tree},
    stamp::{Roots, Stamp},
};
use crate::{Hash, Refusal, Verified, identity::History};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Anchor {
    /// The signed note, whose bytes are what the authority stamped.
    pub checkpoint: String,
    /// The authority's response, in base64.
    pub token: String,
    pub proof: Vec<Hash>,
}

impl Anchor {
    /// Returns how many entries of `later` it covers, and its stamp.
    pub fn verify(&self, ship: &History, later: Tree, known: &Roots) -> Result<(u64, Verified<Stamp>), Refusal> {
        let stamped = Checkpoint::verify(&self.checkpoint, ship)?;
        merkle::verify_consistency(&self.proof, stamped.tree(), later)?;
        Ok((
            stamped.size,
            Stamp::read(&BASE64_STANDARD.decode(&self.token).unwrap_or_default(), self.checkpoint.as_bytes(), known)?,
        ))
    }
}
