//! A person's side of signing. It runs on their machine, between what they see and the ship, and trusts the ship with nothing.

mod keys;
mod naming;
mod shown;

use std::sync::Arc;

use async_trait::async_trait;
use axum::{
    body::{Body, to_bytes},
    http::Response,
    response::IntoResponse,
};
use bytes::Bytes;
pub use keys::{KeyPlace, Keychain};
pub use naming::SigningState;
use parking_lot::Mutex;
use quarterdeck_protocol::{
    ItemId, ShipDid,
    log::Salt,
    people::{
        PersonSignature,
        decision::{PersonDecision, Verdict},
        statement_text,
    },
    reason::Reason,
    signed::Statement,
};
use serde::Deserialize;
use serde_json::{Value, json};
use shown::Shown;

use self::keys::HeldKey;
use super::client::{Client, Signs};
use crate::{
    base::{
        Error, Result,
        clock::{Clock, SystemClock},
        http::read_json,
        random,
    },
    core::api::checked_reason,
    features::{people::Consent, shares::openings::Openings},
    ops::crew::keys::OwnKeys,
};

const OWN_KEYS: &str = "/v1/own-keys";

/// Signs one person's decisions on one ship.
pub struct Signatory {
    place: KeyPlace,
    /// Where it is known by other means than asking it.
    ship: Option<ShipDid>,
    shown: Mutex<Shown>,
    clock: Arc<dyn Clock>,
}

/// The members of a decision's request that its signature covers.
#[derive(Deserialize)]
struct Terms {
    reason: Option<String>,
    #[serde(alias = "withhold")]
    except: Option<Vec<ItemId>>,
    readers: Option<Vec<String>>,
}

/// The share's path and the verdict, if this call decides one.
fn decision_in<'a>(method: &str, path: &'a str) -> Option<(&'a str, Verdict)> {
    let (share, action) = path.rsplit_once('/').filter(|_| method == "POST")?;
    let verdict = match (share.rsplit_once('/')?.0, action) {
        ("/v1/federation/inbox", "accept") => Verdict::Accept,
        ("/v1/federation/inbox", "reject") => Verdict::Reject,
        ("/v1/federation/outbox", "release") => Verdict::Release,
        ("/v1/federation/outbox", "refuse") => Verdict::Refuse,
        _ => return None,
    };
    Some((share, verdict))
}

#[async_trait]
impl Signs for Signatory {
    /// Passes a call on. It notes what the reply shows of shares, and signs a decision if this computer has the person's key.
    async fn send(&self, ship: &Client, method: &str, path: &str, body: Option<Bytes>) -> Result<Response<Body>> {
        let route = path.split('?').next().unwrap_or_default();
        let body = match decision_in(method, route).filter(|_| self.place.may_hold_any()) {
            Some((share, verdict)) => match self.signed(ship, share, verdict, body).await {
                Ok(body) => body,
                Err(refusal) => return Ok(refusal.into_response()),
            },
            None => body,
        };
        let response = ship.send_as_it_is(method, path, body).await?;
        if !response.status().is_success() || !Shown::is_in(method, route) {
            return Ok(response);
        }
        let (parts, body) = response.into_parts();
        let bytes = to_bytes(body, usize::MAX).await.map_err(Error::internal)?;
        self.shown.lock().note(route, &serde_json::from_slice(&bytes)?);
        Ok(Response::from_parts(parts, bytes.into()))
    }
}

impl Signatory {
    pub fn new(place: KeyPlace) -> Self {
        Self::with_clock(place, Arc::new(SystemClock))
    }

    pub fn with_clock(place: KeyPlace, clock: Arc<dyn Clock>) -> Self {
        Self { place, ship: None, shown: Mutex::default(), clock }
    }

    pub fn only_for(self, ship: ShipDid) -> Self {
        Self { ship: Some(ship), ..self }
    }

    /// The request with a signature added. One that is not well formed goes as it is, for the ship to say what is wrong.
    async fn signed(&self, ship: &Client, share: &str, verdict: Verdict, body: Option<Bytes>) -> Result<Option<Bytes>> {
        let mut request = body.as_deref().map_or(json!({}), |body| serde_json::from_slice(body).unwrap_or_default());
        let terms = Terms::deserialize(&request).ok().filter(|_| request.is_object() && request["signed"].is_null());
        // An older ship has no such route, and an agent or an auditor no right to it.
        let reply = ship.send_as_it_is("GET", OWN_KEYS, None).await?;
        let Some(terms) = terms.filter(|_| reply.status().is_success()) else { return Ok(body) };
        let own = self.checked(read_json(reply).await?)?;
        let Some(key) = self.place.find(&own).await? else { return Ok(body) };
        if !own.held.must_sign {
            // Naming a key cannot be undone, so a flag left in a shell must not do it for someone else.
            if matches!(self.place, KeyPlace::SshFile(_)) {
                let message =
                    format!("{} has no key on this ship. To name this one, run `qdctl crew key make`.", own.name);
                return Err(Error::conflict("no_key", message));
            }
            // A restore has lost the key. Deciding unsigned would look like a forgery to whoever knows it.
            self.name_keys(ship, &own, &key, Some(&key.public), None).await?;
        }
        let openings = ship.send_as_it_is("GET", &format!("{share}/openings"), None).await?;
        if !openings.status().is_success() {
            return Ok(body);
        }
        let openings: Openings =
            serde_json::from_slice(&to_bytes(openings.into_body(), usize::MAX).await.map_err(Error::internal)?)?;
        let checked = self.shown.lock().check(share, openings)?;
        let reason_salt = Salt(random::bytes());
        let decision = PersonDecision {
            ship: own.ship,
            person: own.name,
            share_id: checked.share_id,
            peer: checked.peer,
            share_hash: checked.share_hash,
            items: checked.items,
            shown: checked.shown,
            verdict,
            except: terms.except.into_iter().flatten().collect(),
            readers: terms.readers,
            reason_hash: checked_reason(terms.reason)?.map(|text| Reason { salt: reason_salt, text }.hash()),
            time: self.clock.now(),
        };
        let PersonSignature { statement, signature } = sign(&key, &decision).await?;
        request["signed"] = json!(Consent { statement, signature, reason_salt });
        Ok(Some(request.to_string().into()))
    }

    /// One ship must not get a signature that is good on another.
    fn checked(&self, reply: Value) -> Result<OwnKeys> {
        let own: OwnKeys = serde_json::from_value(reply)?;
        if self.ship.as_ref().is_some_and(|did| *did != own.ship) {
            return Err(Error::conflict("other_ship", "This ship says that it is another, so nothing was signed."));
        }
        Ok(own)
    }
}

async fn sign(key: &HeldKey, statement: &impl Statement) -> Result<PersonSignature> {
    let statement = statement_text(statement);
    Ok(PersonSignature { signature: key.sign(&statement).await?, statement })
}
