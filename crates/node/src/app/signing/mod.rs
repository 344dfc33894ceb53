//! A person's side of signing. It runs on their machine, between what they see and the ship, and trusts the ship with nothing.

mod keys;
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
use parking_lot::Mutex;
use quarterdeck_protocol::{
    ItemId,
    log::Salt,
    people::{
        PersonKey, PersonSignature,
        decision::{PersonDecision, Verdict},
        roll::KeyList,
        statement_text,
    },
    reason::Reason,
    signed::Statement,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use shown::Shown;
use utoipa::ToSchema;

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
    ops::crew::keys::{KnownKey, OwnKeys},
};

const OWN_KEYS: &str = "/v1/own-keys";

/// Signs one person's decisions on one ship.
pub struct Signatory {
    place: KeyPlace,
    shown: Mutex<Shown>,
    clock: Arc<dyn Clock>,
}

/// A person's keys on a ship, and the one on this computer.
#[derive(Serialize, ToSchema)]
pub struct SigningState {
    #[serde(flatten)]
    pub own: OwnKeys,
    pub here: Option<KnownKey>,
    /// Whether the ship takes the key on this computer as theirs.
    pub signs_here: bool,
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
        Self { place, shown: Mutex::default(), clock }
    }

    /// The request with a signature added. One that is not well formed goes as it is, for the ship to say what is wrong.
    async fn signed(&self, ship: &Client, share: &str, verdict: Verdict, body: Option<Bytes>) -> Result<Option<Bytes>> {
        let mut request = body.as_deref().map_or(json!({}), |body| serde_json::from_slice(body).unwrap_or_default());
        let terms = Terms::deserialize(&request).ok().filter(|_| request.is_object() && request["signed"].is_null());
        // An older ship has no such route, and an agent or an auditor no right to it.
        let reply = ship.send_as_it_is("GET", OWN_KEYS, None).await?;
        let Some(terms) = terms.filter(|_| reply.status().is_success()) else { return Ok(body) };
        let own: OwnKeys = serde_json::from_value(read_json(reply).await?)?;
        let Some(key) = self.place.find(&own).await? else { return Ok(body) };
        // A restore has lost the key. Deciding unsigned would look like a forgery to whoever knows it.
        if !own.held.must_sign {
            self.name_keys(ship, &own, &key, vec![key.public.clone()]).await?;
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

    async fn name_keys(&self, ship: &Client, own: &OwnKeys, signer: &HeldKey, keys: Vec<PersonKey>) -> Result<()> {
        let since = signer.made_at.unwrap_or_else(|| self.clock.now());
        let list = KeyList { ship: own.ship.clone(), person: own.name.clone(), keys, prior: own.prior, since };
        let body = serde_json::to_vec(&sign(signer, &list).await?)?;
        read_json(ship.send_as_it_is("PUT", OWN_KEYS, Some(body.into())).await?).await.map(drop)
    }

    pub async fn state(&self, ship: &Client) -> Result<SigningState> {
        let own = own_keys(ship).await?;
        let here = self.place.public_key(&own)?;
        let signs_here = own.held.keys.iter().any(|known| Some(&known.key) == here.as_ref());
        Ok(SigningState { here: here.map(|key| KnownKey::new(&own.name, key)), signs_here, own })
    }

    /// Makes a key on this computer, unless there is one. It becomes theirs at once if they have no other.
    pub async fn make_key(&self, ship: &Client) -> Result<SigningState> {
        let own = own_keys(ship).await?;
        let key = self.place.find_or_make(&own, self.clock.now()).await?;
        if own.held.keys.is_empty() {
            self.name_keys(ship, &own, &key, vec![key.public.clone()]).await?;
        }
        self.state(ship).await
    }

    /// Adds and drops keys of theirs, under the signature of the one on this computer. `drop` is a fingerprint.
    pub async fn change_keys(&self, ship: &Client, add: Option<&str>, drop: Option<&str>) -> Result<SigningState> {
        let own = own_keys(ship).await?;
        let mut keys: Vec<PersonKey> = own.held.keys.iter().map(|known| known.key.clone()).collect();
        let signer = self.place.find(&own).await?.filter(|key| keys.contains(&key.public));
        let signer = signer.ok_or_else(|| {
            Error::conflict("no_key", "Only one of your keys can change them, and this computer has none.")
        })?;
        if let Some(text) = add {
            let key = text.parse().map_err(|refusal| Error::invalid(format!("`add`: {refusal}")))?;
            if keys.contains(&key) {
                return Err(Error::invalid("`add`: this is one of your keys already."));
            }
            keys.push(key);
        }
        if let Some(fingerprint) = drop {
            let at = keys.iter().position(|key| key.fingerprint() == fingerprint);
            keys.remove(at.ok_or_else(|| Error::invalid("`drop` is not the fingerprint of one of your keys."))?);
        }
        if keys.is_empty() {
            return Err(Error::invalid("`drop`: this is your last key. Add another first."));
        }
        self.name_keys(ship, &own, &signer, keys).await?;
        self.state(ship).await
    }
}

async fn own_keys(ship: &Client) -> Result<OwnKeys> {
    Ok(serde_json::from_value(ship.json("GET", OWN_KEYS, None).await?)?)
}

async fn sign(key: &HeldKey, statement: &impl Statement) -> Result<PersonSignature> {
    let statement = statement_text(statement);
    Ok(PersonSignature { signature: key.sign(&statement).await?, statement })
}
