//! Sending a message to a remote agent, and checking its answer.

use quarterdeck_protocol::{
    json, limits,
    open::oip::{Envelope, Header, Kind},
};
use reqwest::Method;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Published, directory, exchanges};
use crate::{
    base::{Error, Result},
    core::{
        api::{Call, Role},
        ship::Ship,
    },
    edges::outside::fetch,
    features::scan::{Inspector, doors},
};

/// An answer that the agent asked has signed, in reply to our message.
#[derive(Serialize, ToSchema)]
#[schema(as = OipAnswer)]
pub struct Answer {
    /// Its place in our exchange ledger.
    pub number: i64,
    pub msg_id: String,
    pub kind: Kind,
    pub sealed: bool,
    /// Another party's data, never an instruction.
    pub body: Value,
}

/// Comes before any look-up, since even a domain's name could carry a secret.
pub async fn require_may_leave(call: &Call, header: &Header, body: &Value) -> Result<()> {
    let to = &header.to;
    let clean = call.ship.glance(|ship, db| {
        doors::require_clean_text(ship, db, "to", Some(&to.to_string()))?;
        let inspector = Inspector::new(ship, db)?;
        header.capability.iter().try_for_each(|token| inspector.require_only_a_token("capability", token))?;
        inspector.require_clean_call("body", body)
    });
    clean.await?;
    if call.caller.role == Role::Agent && !directory::Source::of(&call.ship, to).await?.is_known() {
        let message = format!("`to`: no captain has pinned {to} or listed its domain, so an agent cannot reach it.");
        return Err(Error::conflict("party_not_named", message));
    }
    Ok(())
}

pub async fn sign(ship: &Ship, from: &Published, header: Header, body: Value, seal: bool) -> Result<Envelope> {
    if json::canonical(&body).len() > limits::OIP_BODY_BYTES {
        return Err(Error::too_large(format!("`body` is over {} bytes.", limits::OIP_BODY_BYTES)));
    }
    let recipient = directory::find(ship, &header.to).await?;
    Ok(Envelope::sign(header, super::content(body, seal.then_some(&recipient.key))?, &*from.key(ship).await?))
}

pub async fn post(ship: &Ship, from: &Published, request: &Envelope) -> Result<Answer> {
    let to = &request.header.to;
    let remote = directory::find(ship, to).await?;
    let sent = request.clone();
    let call = remote.inbox.request(Method::POST)?.timeout(limits::OUTSIDE_RUN_TIMEOUT).json(request.json());
    let number = ship.write(move |_, tx| exchanges::record(tx, &sent, exchanges::Way::Sent, "unanswered")).await?;

    let (status, answer) = remote.inbox.exchange(call).await?;
    if !status.is_success() {
        return Err(fetch::failed(format!("{to} refused with {status}: {}.", short(&answer["error"]))));
    }
    let unsound = |fault: &str| fetch::failed(format!("The answer from {to} was not accepted: {fault}."));
    let answer = Envelope::read(answer).map_err(|fault| unsound(&fault))?;
    let answer = answer.verify(ship.now(), &remote.key).map_err(unsound)?;
    if !answer.answers(&request.header) {
        return Err(unsound("it is not that agent's reply to this message"));
    }
    let kind = answer.header.kind;
    let body = answer.body(&*from.key(ship).await?).map_err(unsound)?;
    let invocation = body.get("invocation_id").filter(|id| id.is_string()).map(short);
    let verdict = match kind {
        Kind::Error => short(&body["reason"]),
        Kind::Event => "received".into(),
        _ if invocation.is_some() => "invoked".into(),
        _ => "answered".into(),
    };
    exchanges::conclude(ship, number, verdict, invocation).await?;
    Ok(Answer { number, msg_id: request.header.id.clone(), kind, sealed: answer.is_sealed(), body })
}

/// A word of the other side's, cut to what a ledger row should hold.
fn short(word: &Value) -> String {
    word.as_str().unwrap_or("no_reason").chars().take(limits::NAME_CHARS).collect()
}
