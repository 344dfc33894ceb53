//! The outcome of one check, in words that say only what was checked.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Refusal;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = CheckOutcome)]
pub enum Outcome {
    Passed,
    Failed,
    /// Holds for what was shown, and some was not.
    Partial,
    Absent,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Check {
    /// For a share: `signature`, `proofs`, `continuity`, `reasoning` or `anchor`.
    pub name: String,
    pub outcome: Outcome,
    pub detail: String,
}

impl Check {
    pub fn new(name: &str, outcome: Outcome, detail: impl Into<String>) -> Self {
        Self { name: name.into(), outcome, detail: detail.into() }
    }

    pub fn of(name: &str, result: Result<String, Refusal>) -> Self {
        match result {
            Ok(detail) => Self::new(name, Outcome::Passed, detail),
            Err(refusal) => Self::new(name, Outcome::Failed, refusal.message),
        }
    }
}
