//! The five checks of a share, in words that say only what was checked.

use quarterdeck_protocol::{Refusal, identity::History, receipt::Verification, share::Examined};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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

#[derive(Clone, Serialize, Deserialize)]
pub struct Checks {
    pub signature: Check,
    pub proofs: Check,
    pub continuity: Check,
    pub reasoning: Check,
    pub anchor: Check,
}

pub const COMPROMISED: &str = "The sender has declared the key that signed this compromised.";

impl Checks {
    pub fn new(examined: &Examined, sender: &History, continuity: Check, anchor: Check) -> Self {
        let key = sender.key(&examined.signed.key_id).map_or(0, |key| key.event.event.seq + 1);
        let count = examined.contents.len();
        let reasoning = match examined.reasoning.clone() {
            Ok(withheld @ 1..) => Check::new("reasoning", Outcome::Partial, format!("{withheld} withheld")),
            other => Check::of("reasoning", other.map(|_| "nothing missing".into())),
        };
        Self {
            signature: Check::of("signature", examined.signature.clone().map(|()| format!("the sender's key {key}"))),
            proofs: Check::of("proofs", examined.proofs.clone().map(|()| format!("{count} of {count} in its log"))),
            continuity,
            reasoning,
            anchor,
        }
    }

    pub fn unanchored() -> Check {
        Check::new("anchor", Outcome::Absent, "no time stamp")
    }

    pub fn mark_compromised(&mut self) {
        self.signature = Check::new("signature", Outcome::Failed, COMPROMISED);
    }

    pub fn verification(&self) -> Verification {
        let holds = |check: &Check| check.outcome != Outcome::Failed;
        Verification {
            signature_valid: holds(&self.signature),
            proofs_valid: holds(&self.proofs),
            continuity_valid: holds(&self.continuity),
            reasoning_complete: holds(&self.reasoning),
            anchored: self.anchor.outcome == Outcome::Passed,
        }
    }

    /// Why no rule or person may accept the share, if none may.
    pub fn failure(&self) -> Option<String> {
        let failed = [&self.signature, &self.proofs, &self.continuity, &self.reasoning]
            .into_iter()
            .find(|check| check.outcome == Outcome::Failed)?;
        Some(format!("The {} check failed. {}", failed.name, failed.detail))
    }

    pub fn into_list(self) -> Vec<Check> {
        vec![self.signature, self.proofs, self.continuity, self.reasoning, self.anchor]
    }
}
