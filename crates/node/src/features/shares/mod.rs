//! Sharing items between agents: composing, letting out, checking, deciding, and telling the sender.

mod accept;
pub mod approvals;
pub mod catch_up;
pub mod checks;
pub mod compose;
pub mod context;
pub mod decide;
pub mod deciding;
pub mod decisions;
pub mod in_doubt;
pub mod inbox;
pub mod kept;
mod likeness;
pub mod listing;
pub mod news;
pub mod openings;
pub mod outbox;
pub mod part;
mod readers;
pub mod reading;
pub mod receive;
pub mod received;
pub mod replay;
mod screening;
pub mod send;
pub mod sent;
pub mod similar;
pub mod stamps;
mod tables;
pub mod taking_back;
pub mod trimming;
pub mod view;
pub mod way_out;

use quarterdeck_protocol::{
    Hash, Time,
    log::{Salt, continuity::Link},
    reason::Reason,
    share::Disclosure,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::core::{
    feature::Feature,
    post::{Class, Topic},
};

pub const SHARE: Topic =
    Topic::new("share", Class::Bulk, receive::check).loaded(compose::load).answered(decisions::answered);
pub const DECISION: Topic = Topic::new("decision", Class::Upkeep, decisions::check).loaded(decisions::load);
/// The same, as the last word to a peer that is being offboarded, which would otherwise wait for ever.
pub const LAST_DECISION: Topic =
    Topic::new("decision.last", Class::Withdrawal, decisions::check).loaded(decisions::load);

pub fn feature() -> Feature {
    Feature::default()
        .with(tables::TABLES)
        .with_state::<screening::CaughtUp>()
        .with(listing::routes())
        .with(reading::routes())
        .with(inbox::routes())
        .with(similar::routes())
        .with(stamps::routes())
        .with(trimming::routes())
        .with(deciding::routes())
        .with(send::routes())
        .with(outbox::routes())
        .with(openings::routes())
        .with(way_out::release::routes())
        .with(context::routes())
        .with(replay::routes())
        .with(SHARE)
        .with(DECISION)
        .with(LAST_DECISION)
        .with(news::NEWS)
}

/// A share on the wire.
#[derive(Serialize, Deserialize)]
struct Message {
    share: Value,
    /// By item: its content, or nothing where it travels as a hash alone.
    contents: Vec<Option<Disclosure>>,
    link: Link,
    /// That the share's checkpoint is a prefix of the link's.
    proof: Vec<Hash>,
    /// Where the sender has left the ship since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    logged: Option<Logged>,
}

/// Where a share stands in the log of the link's checkpoint, which shows that it was made before its sender left.
#[derive(Serialize, Deserialize)]
struct Logged {
    index: u64,
    time: Time,
    salt: Salt,
    path: Vec<Hash>,
    /// How many moves the sender has made, so that the other ship knows when it has heard of them all.
    moves: u32,
}

/// The answer to a share, and the body of a later decision.
#[derive(Default, Serialize, Deserialize)]
struct DecisionNews {
    /// The signed decision, once there is a final one.
    #[serde(rename = "fate")]
    decision: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ShareStatus)]
pub enum Status {
    /// It waits on this ship for a person to release it.
    Held,
    /// A rule or a person on this ship would not let it leave.
    Refused,
    /// Not acknowledged by the recipient's ship yet.
    Queued,
    Pending,
    Accepted,
    Rejected,
    /// This ship gave it up before the recipient's ship had acknowledged it.
    Cancelled,
}

/// Counts of the chosen items.
#[derive(Clone, Copy, Serialize, ToSchema)]
pub struct PayloadSummary {
    pub belief_count: u64,
    pub event_count: u64,
}
