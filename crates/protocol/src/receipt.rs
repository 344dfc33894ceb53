//! What a ship signs when it decides a share: a receipt for its own log, a decision for the sender.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    AgentDid, Hash, ItemId, ShareId, ShipDid, Time,
    part::{Part, Positions},
    people::decision::SignedBy,
    policy::Direction,
    scan,
    signed::Statement,
};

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
    /// The sending agent, which can cancel its share.
    Agent,
}

impl DeciderKind {
    /// Whether its reasons are free text, which may name someone and so must be erasable.
    pub fn gives_own_words(self) -> bool {
        matches!(self, Self::Person | Self::Agent | Self::Restore)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Decider {
    pub kind: DeciderKind,
    pub name: Option<String>,
    pub role: Option<String>,
}

/// What the way out did with a share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = DepartureOutcome)]
pub enum Outcome {
    Sent,
    Held,
    Refused,
    Cancelled,
}

impl From<Outcome> for Decision {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Sent => Self::Accepted,
            Outcome::Held => Self::Review,
            Outcome::Refused | Outcome::Cancelled => Self::Rejected,
        }
    }
}

/// Whose token asked for a share: the sending agent's own, or a captain's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Actor {
    pub name: String,
    pub role: String,
}

/// What a receipt of the way out adds. It holds no text of an item, since a receipt cannot be erased.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Departure {
    pub outcome: Outcome,
    /// The sending agent's name.
    pub sender_id: String,
    pub actor: Actor,
    /// How many items it discloses, support included.
    pub items: u64,
    /// What the scan found in them.
    pub findings: BTreeSet<scan::Kind>,
    /// Items that those who released it kept back.
    pub withheld: BTreeSet<ItemId>,
    pub onward: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ReceiptStatement)]
pub struct Receipt {
    pub receipt_id: String,
    /// The ship that decided.
    pub ship: ShipDid,
    pub share_id: ShareId,
    /// Absent on the way in.
    #[serde(default, skip_serializing_if = "Direction::is_in")]
    pub direction: Direction,
    /// The hash of the bytes that the sender signed. A share that is held or refused was never signed.
    pub share_hash: Option<Hash>,
    /// On the way out, `accepted` is sent, `review` is held, and `rejected` is refused or cancelled.
    pub decision: Decision,
    pub decided_by: Decider,
    /// Everyone who has accepted the share so far.
    pub approved_by: Vec<String>,
    /// The own signatures of those who decided it. Without one, that a person decided is the ship's word.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signed_by: Vec<SignedBy>,
    /// Where there is a `reason_hash`, the signature covers null here, so that the text can be erased.
    pub reason: Option<String>,
    /// Of a reason in a person's or an agent's words, which is the log entry before this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason_hash: Option<Hash>,
    /// The policy whose rule decided the share, or sent it to a person.
    pub policy_id: Option<String>,
    pub policy_name: Option<String>,
    pub policy_version: Option<u32>,
    /// The salted hash of that version's entry in the log.
    pub policy_hash: Option<Hash>,
    /// The rule's index in that version, counted from 0. People are shown it counted from 1.
    pub rule_matched: Option<usize>,
    pub timestamp: Time,
    /// On the way in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
    /// On the way out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub departure: Option<Departure>,
    /// Our address for the agent at the other end: the sender on the way in, the recipient on the way out.
    pub peer_id: String,
    pub peer_name: String,
    pub peer_did: ShipDid,
    pub sender_did: AgentDid,
    pub recipient_id: String,
    pub recipient_did: AgentDid,
    /// The recipient's teammates, where it is accepted for them too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub team_readers: Vec<String>,
    /// Where it is accepted in part, or the first of two approvers has left items out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    pub workspace: String,
    pub scope: String,
}

impl Statement for Receipt {
    const TYPE: &'static str = "quarterdeck.receipt.v1";
}

/// A receipt of the way out has a type of its own, so that none can be read as an acceptance.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct DepartureReceipt(pub Receipt);

impl Statement for DepartureReceipt {
    const TYPE: &'static str = "quarterdeck.departure.v1";
}

/// A final decision as the sender learns it: with its stated reason, and never the policy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinalDecision {
    pub share_id: ShareId,
    pub share_hash: Hash,
    pub accepted: bool,
    /// The items that it is accepted without.
    #[serde(default, skip_serializing_if = "Positions::is_empty")]
    pub left_out: Positions,
    /// In a rule's words, or the ship's own.
    pub reason: Option<String>,
    /// Of a reason in people's words, which travels beside it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason_hash: Option<Hash>,
    pub timestamp: Time,
    /// Where the receipt stands in the decider's log, which tells a restored ship what it missed.
    pub log_index: u64,
}

impl FinalDecision {
    /// Its `reason`, unless that only puts `left_out` into words.
    pub fn stated_reason(&self) -> Option<&str> {
        self.reason.as_deref().filter(|_| self.left_out.is_empty())
    }
}

impl Statement for FinalDecision {
    const TYPE: &'static str = "quarterdeck.decision.v1";
}
