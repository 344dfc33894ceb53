//! What a message does. The ship's executor sends it through the gate; the conformance kit needs one of its own.

use async_trait::async_trait;
use axum::http::StatusCode;
use quarterdeck_protocol::{limits, run::Door};
use serde_json::{Value, json};

use super::{Message, State};
use crate::{
    base::{Error, Result},
    core::ship::Ship,
    features::objects::{
        capabilities::{self, Capability, Kind},
        gate::{self, Claim},
    },
};

pub enum Outcome {
    /// The task's new state, a sentence about it, and the parts of its artifact.
    Task(State, Option<String>, Vec<Value>),
    /// An answer that needs no task.
    Message(String),
}

#[async_trait]
pub trait Executor: Send + Sync {
    /// Names the caller, who sees only their own tasks.
    async fn caller(&self, ship: &Ship, token: &str) -> Result<String>;

    fn accepts(&self, part: &Value) -> bool;

    async fn execute(&self, ship: &Ship, token: &str, message: &Message) -> Result<Outcome>;
}

pub struct ThroughGate;

/// A capability whose uses are spent can still read its tasks.
async fn bearer(ship: &Ship, token: &str) -> Result<Capability> {
    let token = token.to_owned();
    let found = ship.read(move |_, db| capabilities::by_token(db, &token)).await?;
    let usable = found.filter(|found| found.kind == Kind::Bearer && !found.revoked && ship.now() < found.expires_at);
    let why = "This needs a live bearer capability. One that is bound to a peer or an OIP agent does not work here.";
    usable.ok_or_else(|| Error::new(StatusCode::UNAUTHORIZED, "capability_invalid", why))
}

/// The first data part, or else all the text.
fn params(message: &Message) -> Value {
    let texts = message.parts.iter().filter_map(|part| part["text"].as_str());
    let data = message.parts.iter().find_map(|part| part.get("data"));
    data.cloned().unwrap_or_else(|| texts.collect::<Vec<_>>().join("\n").into())
}

#[async_trait]
impl Executor for ThroughGate {
    async fn caller(&self, ship: &Ship, token: &str) -> Result<String> {
        Ok(bearer(ship, token).await?.fingerprint)
    }

    fn accepts(&self, part: &Value) -> bool {
        part["text"].is_string() || part.get("data").is_some()
    }

    async fn execute(&self, ship: &Ship, token: &str, message: &Message) -> Result<Outcome> {
        let ended = |state, note: String| Ok(Outcome::Task(state, Some(note), Vec::new()));
        let capability = bearer(ship, token).await?;
        let published: Vec<_> =
            ship.read(|_, db| super::published(db)).await?.into_iter().map(|object| object.key).collect();
        let granted: Vec<_> = published.iter().filter(|key| capability.objects.contains(key)).cloned().collect();
        // The skill is never guessed from the text, which is data.
        let object = match (message.metadata.get("skillId").and_then(Value::as_str), granted.as_slice()) {
            (Some(named), _) => named.to_owned(),
            (None, [only]) => only.clone(),
            (None, []) => return Ok(Outcome::Message("Your capability covers none of the published skills.".into())),
            (None, _) => {
                return ended(
                    State::InputRequired,
                    format!("Name one of {} as `skillId` in the metadata.", granted.join(", ")),
                );
            }
        };
        if !published.contains(&object) {
            return ended(State::Rejected, "The ship publishes no such skill.".into());
        }
        let params = params(message);
        if let Err(error) = gate::check_params(&params) {
            return ended(State::Rejected, error.message);
        }
        let claim = Claim::Token { token: token.into(), signed_by: None };
        let key = object.clone();
        let pass = match ship.write(move |ship, tx| gate::authorise(ship, tx, &claim, &key)).await? {
            Ok(pass) => pass,
            Err(denial) => return ended(State::Rejected, denial.to_string()),
        };
        let call = gate::Call {
            door: Door::A2a,
            caller: capability.fingerprint,
            message_id: message.message_id.clone(),
            object,
            params,
            path: Vec::new(),
            patience: limits::RUN_TIME,
        };
        match pass.run(ship, call).await?.result {
            Ok(Value::String(text)) => Ok(Outcome::Task(State::Completed, None, vec![json!({"text": text})])),
            Ok(data) => Ok(Outcome::Task(State::Completed, None, vec![json!({"data": data})])),
            Err(why) => ended(State::Failed, why),
        }
    }
}
