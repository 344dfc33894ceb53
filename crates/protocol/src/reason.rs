//! A person's reason, which travels beside the statement that signs its hash, so that it can be erased.

use serde::{Deserialize, Serialize};

use crate::{Hash, json, limits, log::Salt};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reason {
    pub salt: Salt,
    pub text: String,
}

impl Reason {
    /// The same as that of a log entry which holds the text.
    pub fn hash(&self) -> Hash {
        self.salt.hash(&json::canonical(&self.text))
    }

    /// Itself, if it is what a statement signed. There is room for the reasons of two approvers.
    pub fn signed_as(self, hash: Option<Hash>) -> Option<Self> {
        (self.text.chars().count() <= 2 * limits::REASON_CHARS + 1 && Some(self.hash()) == hash).then_some(self)
    }
}
