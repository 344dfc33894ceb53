//! A peer's fault, as opposed to our own.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Stable reasons for a refusal. They cross the wire and reach the captain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RefusalCode)]
pub enum Code {
    TooLarge,
    Malformed,
    Misaddressed,
    Expired,
    NotYetValid,
    Unadmitted,
    BadKeyEvents,
    KeyGap,
    RetiredKey,
    DisplacedHistory,
    CompromisedKey,
    BadSignature,
    Replayed,
    WrongKey,
    Undecryptable,
    BadProof,
    BadCertificate,
    BadInvite,
    UnknownTopic,
    UnknownAgent,
    AgentMoved,
    IdTaken,
    Conflict,
    NotAllowed,
    /// A code from a newer version.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
}

impl Code {
    pub fn because(self, message: impl ToString) -> Refusal {
        Refusal { code: self, message: message.to_string() }
    }

    /// Refuses with this code unless the condition holds.
    pub fn unless(self, holds: bool, message: &str) -> Result<(), Refusal> {
        if holds { Ok(()) } else { Err(self.because(message)) }
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Code::Malformed.because(format!("Malformed JSON: {error}."))
    }
}
