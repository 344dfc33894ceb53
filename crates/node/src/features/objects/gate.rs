//! The one gate. Forwarded intents, OIP invokes and A2A calls all pass it, and leave the same receipt.

use std::time::Duration;

use quarterdeck_protocol::{
    Hash, json, limits,
    run::{Door, Part, RunReceipt},
    signed,
};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::{
    Object,
    capabilities::{self, Capability, Kind},
    results,
};
use crate::{
    base::{
        Error, Result, random,
        store::{Sql, Tx},
    },
    core::{
        identity::{self, Identity},
        log, peers,
        ship::Ship,
    },
    features::objects::gossip,
};

/// Who is asking, as the door has established it.
#[derive(Clone)]
pub enum Claim {
    /// This ship's own agent or captain, who needs no capability.
    Own,
    /// An admitted peer. Its envelope's signature stands for the tokens that it was granted.
    Peer(String),
    /// A token, with the OIP agent whose signature came with it, if one did.
    Token { token: String, signed_by: Option<String> },
}

/// Why nothing ran. The names are OIP's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Denial {
    #[error("No capability was granted for it.")]
    CapabilityRequired,
    #[error("The capability is not one of this ship's.")]
    CapabilityInvalid,
    #[error("The capability was granted to someone else.")]
    AudienceMismatch,
    #[error("The capability does not cover that object.")]
    ScopeMismatch,
    #[error("The capability has been revoked.")]
    Revoked,
    #[error("The capability has expired.")]
    Expired,
    #[error("The ship has no such object.")]
    UnknownObject,
    #[error("The capability's uses are spent.")]
    TokenExhausted,
}

#[derive(Clone)]
pub struct Call {
    pub door: Door,
    /// A DID, an OIP agent, a bearer capability's fingerprint or a captain's name.
    pub caller: String,
    pub message_id: String,
    pub object: String,
    pub params: Value,
    /// The ships before this one.
    pub path: Vec<String>,
    pub patience: Duration,
}

pub struct Ran {
    pub receipt: RunReceipt,
    /// The error says why the object itself failed.
    pub result: Result<Value, String>,
}

/// Bounds how many objects run at once.
pub struct RunPlaces(Semaphore);

impl Default for RunPlaces {
    fn default() -> Self {
        Self(Semaphore::new(limits::RUNS_AT_ONCE))
    }
}

/// A call that has been let in, with its use counted.
pub struct Pass {
    object: Object,
    capability: Option<String>,
}

impl Capability {
    fn permits(&self, tx: &Tx, key: &str, available: bool) -> Result<(), Denial> {
        let faults = [
            (!self.objects.iter().any(|object| object == key), Denial::ScopeMismatch),
            (self.revoked, Denial::Revoked),
            (self.expires_at <= tx.now, Denial::Expired),
            (!available, Denial::UnknownObject),
            (self.max_uses.is_some_and(|most| self.uses >= most), Denial::TokenExhausted),
        ];
        faults.into_iter().find(|(holds, _)| *holds).map_or(Ok(()), |(_, denial)| Err(denial))
    }

    /// A bearer capability is its own kind: a bound one never works as one, nor one as bound.
    fn is_for(&self, signed_by: Option<&str>) -> bool {
        match (self.kind, signed_by.map(str::to_lowercase)) {
            (Kind::Bearer, None) => true,
            (Kind::Oip, Some(agent)) => {
                agent == self.audience || agent.split_once('@').is_some_and(|(_, domain)| domain == self.audience)
            }
            _ => false,
        }
    }
}

/// Spends one use of the first capability that permits the call. The writer makes the count exact.
fn spend(
    ship: &Ship,
    tx: &mut Tx,
    candidates: Vec<Capability>,
    key: &str,
    available: bool,
) -> Result<Result<String, Denial>> {
    let mut denial = Denial::CapabilityRequired;
    for capability in candidates {
        match capability.permits(tx, key, available) {
            Ok(()) => {
                tx.run(
                    "UPDATE capabilities SET uses = uses + 1, last_used_at = ? WHERE fingerprint = ?",
                    (tx.now, &capability.fingerprint),
                )?;
                if capability.peer_name.is_some() && capability.max_uses == Some(capability.uses + 1) {
                    gossip::tell(ship, tx, &capability.audience.into())?;
                }
                return Ok(Ok(capability.fingerprint));
            }
            // The newest capability that names the object explains best.
            Err(why) if matches!(denial, Denial::CapabilityRequired | Denial::ScopeMismatch) => denial = why,
            Err(_) => {}
        }
    }
    Ok(Err(denial))
}

/// Judges a claim, in the transaction in which the door marks the call as seen.
pub fn authorise(ship: &Ship, tx: &mut Tx, claim: &Claim, key: &str) -> Result<Result<Pass, Denial>> {
    identity::state(tx)?.require_active()?;
    let object = super::runnable(tx, key)?;
    let candidates = match claim {
        Claim::Own => return Ok(object.map(|object| Pass { object, capability: None }).ok_or(Denial::UnknownObject)),
        Claim::Peer(did) => capabilities::of_peer(tx, did)?,
        Claim::Token { token, signed_by } => match capabilities::by_token(tx, token)? {
            None => return Ok(Err(Denial::CapabilityInvalid)),
            Some(capability) if !capability.is_for(signed_by.as_deref()) => return Ok(Err(Denial::AudienceMismatch)),
            Some(capability) => vec![capability],
        },
    };
    let spent = spend(ship, tx, candidates, key, object.is_some())?;
    Ok(spent.and_then(|fingerprint| {
        Ok(Pass { object: object.ok_or(Denial::UnknownObject)?, capability: Some(fingerprint) })
    }))
}

/// Whether we will carry this peer's intent to another ship. Returns the capability that says so.
pub fn authorise_relay(ship: &Ship, tx: &mut Tx, peer: &str, key: &str) -> Result<Result<String, Denial>> {
    let candidates = capabilities::of_peer(tx, peer)?.into_iter().filter(|capability| capability.relay).collect();
    // Whether any ship has the object is for the ships after us to say.
    let available = true;
    spend(ship, tx, candidates, key, available)
}

pub fn check_params(params: &Value) -> Result<()> {
    let text = json::canonical(params);
    if text.len() > limits::RUN_BYTES || json::screen(text.as_bytes(), limits::DATA_DEPTH).is_err() {
        return Err(Error::too_large(format!(
            "`params` is over {} bytes or {} levels deep.",
            limits::RUN_BYTES,
            limits::DATA_DEPTH
        )));
    }
    Ok(())
}

impl Pass {
    /// Whether the call's parameters stay on this machine.
    pub fn stays_aboard(&self) -> bool {
        match self.object.kind {
            super::Kind::Builtin => true,
            super::Kind::Http => {
                self.object.url.as_deref().and_then(peers::address_of).is_some_and(|ip| ip.is_loopback())
            }
            super::Kind::A2a => false,
        }
    }

    /// Runs the object and commits the receipt, even if the caller goes away meanwhile.
    pub async fn run(self, ship: &Ship, call: Call) -> Result<Ran> {
        let ship = ship.clone();
        let whole = ship.tasks.clone().spawn(async move {
            let invocation_id = random::id("inv_", ship.now());
            let running = async {
                let _place = ship.state::<RunPlaces>().0.acquire().await;
                super::run::run(&ship, &self.object, &call, &invocation_id).await
            };
            let result = match ship.stopping.run_until_cancelled(tokio::time::timeout(call.patience, running)).await {
                Some(Ok(result)) => result,
                _ => Err("The object did not answer before the deadline.".into()),
            };
            let result = results::let_out(&ship, &self.object, &call, result).await?;
            let receipt = RunReceipt {
                ship: ship.did().clone(),
                part: Part::Ran,
                door: call.door,
                invocation_id: Some(invocation_id),
                message_id: call.message_id,
                object: call.object,
                caller: call.caller,
                path: call.path.into_iter().chain([ship.did().to_string()]).collect(),
                capability: self.capability,
                input_hash: Hash::of_json(&call.params),
                output_hash: result.as_ref().ok().map(Hash::of_json),
                ok: result.is_ok(),
                timestamp: ship.now(),
            };
            ship.write(move |ship, tx| record(ship, tx, &receipt).map(|()| Ran { receipt, result })).await
        });
        whole.await?
    }
}

/// Signs and logs a receipt.
pub fn record(ship: &Ship, tx: &mut Tx, receipt: &RunReceipt) -> Result<()> {
    let (document, _) = signed::sign(receipt, &Identity::of(ship).signer(tx)?);
    let (index, _) = log::append(tx, log::Kind::Run, &document)?;
    tx.run(
        "INSERT INTO runs VALUES (?, ?, ?, ?, ?)",
        (index, &receipt.object, &receipt.message_id, &receipt.invocation_id, &receipt.capability),
    )
    .map(drop)
}
