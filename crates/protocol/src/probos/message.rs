//! A ProbOS message, and the statement that its envelope signs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Hash,
    identity::{History, Signer, jws, key_event::KeyEvent},
    json,
};

pub(super) const JWS_TYPE: &str = "probos-envelope+jws";
pub(super) const EVENTS_CARRIED: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Auth {
    pub v: u32,
    pub target: String,
    pub epoch: u64,
    pub seq: u64,
    pub key_seq: u32,
    pub key_head: String,
    pub jws: String,
    pub key_events: Vec<KeyEvent>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub r#type: String,
    pub source_node: String,
    pub message_id: String,
    pub payload: Value,
    /// Seconds on the sender's monotonic clock, which say nothing of age.
    pub timestamp: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth: Option<Value>,
}

impl Message {
    /// The canonical text that the signature covers.
    pub fn statement(&self, auth: &Auth) -> String {
        json::canonical(&json!({
            "type": "probos.federation.envelope", "v": 1, "topic": self.r#type, "source": self.source_node, "target": auth.target,
            "message_id": self.message_id, "timestamp": self.timestamp, "body_sha256": Hash::of_json(&self.payload).hex(),
            "epoch": auth.epoch, "seq": auth.seq, "key_seq": auth.key_seq, "key_head": auth.key_head,
        }))
    }

    pub fn signed(self, target: &str, (epoch, seq): (u64, u64), history: &History, signer: &Signer) -> Self {
        let head = history.head();
        let mut key_events = history.events();
        key_events.drain(..key_events.len().saturating_sub(EVENTS_CARRIED));
        let auth = Auth {
            v: 1,
            target: target.into(),
            epoch,
            seq,
            key_seq: head.seq,
            key_head: head.digest,
            jws: String::new(),
            key_events,
        };
        let auth = Auth { jws: jws::sign(JWS_TYPE, &self.statement(&auth), signer), ..auth };
        Self { auth: Some(json::to_value(&auth)), ..self }
    }
}
