//! Getting work to peers and taking theirs in, whatever carries the bytes.

mod admit;
mod apply;
pub mod link;
pub mod outbox;
pub mod receive;
pub mod refusals;
pub mod replay;
pub mod send;
mod tidings;

use std::sync::Arc;

use quarterdeck_protocol::{Refusal, Verified, envelope::Letter, identity::History, json, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Result, Ship, peers::Peer, store::Tx};

pub const SCHEMA: &str = include_str!("schema.sql");

/// Topics of the post itself. They are never queued, and never acknowledged.
const ACK: &str = "ack";
const HELLO: &str = "hello";
const RESYNC: &str = "resync";

/// When a topic's messages may pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Before admission too.
    Pairing,
    /// While either ship is paused, or the peer is in conflict, too.
    Upkeep,
    Work,
    /// Work that cannot wait, so that its own feature turns it down while work does not pass.
    Urgent,
    /// Work that goes after all other kinds, so that a backlog of it holds up nothing else.
    Bulk,
}

/// What the receiver says of one piece of work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Done(Value),
    /// Not acknowledged: send it again.
    Wait(String),
    Refused(Refusal),
}

impl Answer {
    pub const DONE: Self = Self::Done(Value::Null);

    pub fn done(reply: &impl Serialize) -> Self {
        Self::Done(json::to_value(reply))
    }
}

/// A verified envelope, on its way to a feature's checks.
pub struct Arrival<'a> {
    pub ship: &'a Ship,
    pub db: &'a Connection,
    pub letter: &'a Verified<Letter>,
    pub history: &'a Arc<History>,
}

impl<'a> Arrival<'a> {
    pub fn body<T: Deserialize<'a>>(&self) -> Result<T> {
        Ok(json::parse(self.letter.body())?)
    }
}

/// What a checked message does, in the transaction that also marks its envelope as seen.
pub type Apply = Box<dyn FnOnce(&Ship, &mut Tx, &Peer) -> Result<Answer> + Send>;
type Check = fn(&Arrival) -> Result<Apply>;
type Load = fn(&mut send::Sending, &outbox::Work) -> Result<String>;
type Answered = fn(&Ship, &mut Tx, &Peer, &outbox::Work, Result<Value, Refusal>) -> Result<()>;

/// One kind of message, from both ends.
pub struct Topic {
    pub name: &'static str,
    class: Class,
    /// Checks signatures and proofs, before the writer is involved.
    check: Check,
    /// Makes the body when it is sent, if the outbox holds only its key.
    load: Option<Load>,
    /// Hears the peer's final answer.
    answered: Option<Answered>,
    /// How long each of its envelopes lives.
    lifetime: std::time::Duration,
}

impl Topic {
    pub const fn new(name: &'static str, class: Class, check: Check) -> Self {
        Self { name, class, check, load: None, answered: None, lifetime: limits::WORK_LIFETIME }
    }

    pub const fn brief(self) -> Self {
        Self { lifetime: limits::BRIEF_LIFETIME, ..self }
    }

    pub const fn loaded(self, load: Load) -> Self {
        Self { load: Some(load), ..self }
    }

    pub const fn answered(self, answered: Answered) -> Self {
        Self { answered: Some(answered), ..self }
    }
}

/// A peer's words, cut to a length that is safe to store.
pub fn clipped(text: &str) -> String {
    text.chars().take(limits::REASON_CHARS).collect()
}
