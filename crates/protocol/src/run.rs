//! The receipt of an object's run, which is the same through every door.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Hash, ShipDid, Time, signed::Statement};

/// How a call reached the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Door {
    /// From this ship's own agent or captain.
    Local,
    Intent,
    Oip,
    A2a,
}

/// What the signing ship did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RunPart)]
pub enum Part {
    Ran,
    Asked,
    Relayed,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunReceipt {
    pub ship: ShipDid,
    pub part: Part,
    pub door: Door,
    /// Given by the ship that ran it. Absent if none did.
    pub invocation_id: Option<String>,
    /// The caller's id for the call, which joins the two sides' receipts.
    pub message_id: String,
    pub object: String,
    pub caller: String,
    /// The ships that it passed, from the first to the last.
    pub path: Vec<String>,
    pub capability: Option<String>,
    /// Of the canonical parameters and result.
    pub input_hash: Hash,
    pub output_hash: Option<Hash>,
    pub ok: bool,
    pub timestamp: Time,
}

impl Statement for RunReceipt {
    const TYPE: &'static str = "quarterdeck.run.v1";
}
