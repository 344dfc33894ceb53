//! What a ship signs when it takes back what it gave, and when it answers a request to erase.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AgentDid, Code, Hash, ItemId, Refusal, ShipDid, Time, item, limits, signed::Statement};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = WithdrawalCause)]
pub enum Cause {
    /// Its agent took it back.
    Retracted,
    /// Its agent corrected it.
    Replaced,
    /// A captain took back all that came from one source.
    Recalled,
    /// A captain parted with one peer, and took back what it was given.
    Offboarded,
    /// A captain erased all that names a subject, and asks those who got it to do the same.
    SubjectErased,
    /// A captain erased it on this ship alone.
    Erased,
    /// A retention rule erased it on this ship alone.
    Expired,
}

impl Cause {
    /// Whether those who got the item are told.
    pub fn spreads(self) -> bool {
        !matches!(self, Self::Erased | Self::Expired)
    }

    /// Whether an agent, and not a ship, has the say.
    pub fn is_an_agents(self) -> bool {
        matches!(self, Self::Retracted | Self::Replaced)
    }
}

/// An item as it was handed over.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Handed {
    pub id: ItemId,
    /// The hash under which a share gave it. An item that went along with its agent has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<Hash>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    pub notice_id: String,
    pub source: ShipDid,
    pub target: ShipDid,
    pub cause: Cause,
    pub items: Vec<Handed>,
    /// The agent that withdraws its own items, where the notice goes back along its moves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentDid>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason_hash: Option<Hash>,
    pub timestamp: Time,
    /// Where it stands in its source's log, which tells a restored ship what it missed.
    pub log_index: u64,
}

impl Statement for Notice {
    const TYPE: &'static str = "quarterdeck.withdrawal.v1";
}

pub fn is_item_id(id: &str) -> bool {
    [item::Kind::Belief, item::Kind::Event].iter().any(|kind| item::is_id(id, kind.id_prefix()))
}

impl Notice {
    pub fn check(&self, source: &ShipDid, target: &ShipDid) -> Result<(), Refusal> {
        let is_ours = self.source == source && self.target == target;
        Code::Misaddressed.unless(is_ours, "The withdrawal is between other ships.")?;
        Code::TooLarge.unless(self.items.len() <= limits::SHARE_ITEMS, "The withdrawal names too many items.")?;
        let sound = item::is_id(&self.notice_id, "ntc_")
            && self.cause.spreads()
            && (self.agent.is_none() || self.cause.is_an_agents())
            && self.log_index < 1 << 53
            && !self.items.is_empty()
            && self.items.iter().all(|item| is_item_id(&item.id));
        Code::Malformed.unless(sound, "The withdrawal has a bad id or cause, or names no item.")
    }
}

/// What a captain made of a request to erase.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErasureAnswer {
    pub notice_id: String,
    /// Otherwise the text is kept, withdrawn.
    pub erased: bool,
    pub timestamp: Time,
}

impl Statement for ErasureAnswer {
    const TYPE: &'static str = "quarterdeck.erasure-answer.v1";
}
