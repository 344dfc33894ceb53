//! Whether a peer's newest checkpoint continues the one that we hold.

use serde::{Deserialize, Serialize};

use super::{
    Checkpoint,
    merkle::{self, Tree},
};
use crate::{Code, Hash, Refusal, Verified, identity::History};

/// A sender's newest checkpoint, proved to extend the tree that it believes the receiver holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub checkpoint: String,
    pub from: Tree,
    pub proof: Vec<Hash>,
}

/// A link whose signature and proof hold.
pub struct Extension {
    pub from: Tree,
    pub to: Checkpoint,
    pub proof: Vec<Hash>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Continuity {
    Continues,
    /// The link starts from another size than we hold, so we need another proof.
    Unlinked,
    /// The peer has signed two logs that cannot both be true.
    Contradicts,
}

impl Link {
    pub fn verify(&self, sender: &History) -> Result<Verified<Extension>, Refusal> {
        let to = Checkpoint::verify(&self.checkpoint, sender)?.into_inner();
        Code::RetiredKey
            .unless(to.origin == sender.current().origin, "The checkpoint is from before the ship's last recovery.")?;
        merkle::verify_consistency(&self.proof, self.from, to.tree())?;
        Ok(Verified(Extension { from: self.from, to, proof: self.proof.clone() }))
    }
}

impl Extension {
    /// A checkpoint held from before a recovery has another origin, and comparison starts afresh.
    pub fn continues(&self, held: Option<&Checkpoint>) -> Continuity {
        let Some(held) = held.filter(|held| held.origin == self.to.origin) else {
            return Continuity::Continues;
        };
        match [self.to.tree(), self.from].into_iter().find(|tree| tree.size == held.size) {
            Some(tree) if tree.root == held.root => Continuity::Continues,
            Some(_) => Continuity::Contradicts,
            None => Continuity::Unlinked,
        }
    }
}
