//! What a ship signs when it decides a share: a receipt for its own log, a decision for the sender.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AgentDid, Hash, ShareId, ShipDid, Time, signed::Statement};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Accepted,
    Rejected,
    Review,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    pub signature_valid: bool,
    pub proofs_valid: bool,
    pub continuity_valid: bool,
    /// Every supporting item is accounted for, if only by its hash.
    pub reasoning_complete: bool,
    pub anchored: bool,
}

impl Verification {
    /// Whether a rule or a person may accept the share.
    pub fn is_sound(&self) -> bool {
        self.signature_valid && self.proofs_valid && self.continuity_valid && self.reasoning_complete
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeciderKind {
    Policy,
    Person,
    /// The ship itself, as when a check failed.
    Checks,
    /// The ship's own earlier decision, which a restore had lost.
    Restore,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Decider {
    pub kind: DeciderKind,
    pub name: Option<String>,
    pub role: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ReceiptStatement)]
pub struct Receipt {
    pub receipt_id: String,
    /// The ship that decided.
    pub ship: ShipDid,
    pub share_id: ShareId,
    /// The hash of the bytes that the sender signed.
    pub share_hash: Hash,
    pub decision: Decision,
    pub decided_by: Decider,
    /// Everyone who has accepted the share so far.
    pub approved_by: Vec<String>,
    pub reason: Option<String>,
    /// The policy whose rule decided the share, or sent it to a person.
    pub policy_id: Option<String>,
    pub policy_name: Option<String>,
    pub policy_version: Option<u32>,
    /// The salted hash of that version's entry in the log.
    pub policy_hash: Option<Hash>,
    /// The rule's index in that version, counted from 0. People are shown it counted from 1.
    pub rule_matched: Option<usize>,
    pub timestamp: Time,
    pub verification: Verification,
    /// The sender's address on this ship.
    pub peer_id: String,
    pub peer_name: String,
    pub peer_did: ShipDid,
    pub sender_did: AgentDid,
    pub recipient_id: String,
    pub recipient_did: AgentDid,
    pub workspace: String,
    pub scope: String,
}

impl Statement for Receipt {
    const TYPE: &'static str = "quarterdeck.receipt.v1";
}

/// A final decision as the sender learns it: with its stated reason, and never the policy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinalDecision {
    pub share_id: ShareId,
    pub share_hash: Hash,
    pub accepted: bool,
    pub reason: Option<String>,
    pub timestamp: Time,
    /// Where the receipt stands in the decider's log, which tells a restored ship what it missed.
    pub log_index: u64,
}

impl Statement for FinalDecision {
    const TYPE: &'static str = "quarterdeck.decision.v1";
}
