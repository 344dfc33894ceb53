//! Capabilities: who may run which objects, until when and how often.

use std::time::Duration;

use quarterdeck_protocol::{Hash, Time, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{
        Error, Result, random,
        store::{Filter, Sql, Stored, Tx},
    },
    core::{
        api::{Access, Body, Call, Id, Page, Reply, Routes},
        peers,
        ship::Ship,
    },
    features::objects::gossip,
};

const SELECT: &str =
    "SELECT capabilities.*, peers.name AS peer_name FROM capabilities LEFT JOIN peers ON did = audience";
const BEARER: &str = "bearer";

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(list_capabilities))
        .add(Access::CAPTAIN, routes!(grant_capability))
        .add(Access::CAPTAIN.anytime(), routes!(revoke_capability))
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = CapabilityKind)]
pub enum Kind {
    Peer,
    /// Bound to one OIP agent, or to every agent of one domain.
    Oip,
    /// Works for whoever holds its token, over A2A alone.
    Bearer,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Capability {
    #[serde(skip_serializing)]
    #[schema(ignore)]
    number: u64,
    pub fingerprint: String,
    pub kind: Kind,
    pub audience: String,
    pub peer_name: Option<String>,
    #[serde(deserialize_with = "Stored::column")]
    pub objects: Vec<String>,
    /// Whether this ship also carries the peer's intents for these objects on to other ships.
    pub relay: bool,
    pub created_at: Time,
    pub expires_at: Time,
    pub max_uses: Option<u64>,
    pub uses: u64,
    pub revoked: bool,
    pub last_used_at: Option<Time>,
}

impl Capability {
    pub fn is_live(&self, now: Time) -> bool {
        !self.revoked && now < self.expires_at && self.max_uses.is_none_or(|most| self.uses < most)
    }
}

pub fn by_token(db: &Connection, token: &str) -> Result<Option<Capability>> {
    db.maybe(&format!("{SELECT} WHERE token_hash = ?"), Hash::of(token))
}

/// Newest first.
pub fn of_peer(db: &Connection, did: &str) -> Result<Vec<Capability>> {
    db.all(&format!("{SELECT} WHERE audience = ? AND kind = 'peer' ORDER BY number DESC"), did)
}

/// Takes these objects out of every capability. One that named no others is revoked, and keeps its list as a record.
pub fn take_out(tx: &Tx, keys: &[String]) -> Result<()> {
    let naming = "WHERE NOT revoked AND EXISTS (SELECT 1 FROM json_each(objects) WHERE value IN (SELECT value FROM json_each(?)))";
    for Capability { number, mut objects, .. } in tx.all(&format!("{SELECT} {naming}"), Stored(keys))? {
        objects.retain(|key| !keys.contains(key));
        if objects.is_empty() {
            tx.run("UPDATE capabilities SET revoked = 1 WHERE number = ?", number)?;
        } else {
            tx.run("UPDATE capabilities SET objects = ? WHERE number = ?", (Stored(objects), number))?;
        }
    }
    Ok(())
}

pub fn revoke_all_of(tx: &Tx, audience: &str) -> Result<()> {
    tx.run("UPDATE capabilities SET revoked = 1 WHERE audience = ?", audience).map(drop)
}

fn get(db: &Connection, fingerprint: &str) -> Result<Capability> {
    let capability = db.maybe(&format!("{SELECT} WHERE fingerprint = ?"), fingerprint)?;
    capability.ok_or_else(|| Error::not_found(format!("There is no capability {fingerprint}.")))
}

fn audience(ship: &Ship, db: &Connection, text: &str) -> Result<(Kind, String)> {
    if text == BEARER {
        return Ok((Kind::Bearer, BEARER.into()));
    }
    if let Ok(peer) = peers::named(db, text) {
        return peer.require_open().map(|()| (Kind::Peer, peer.did.into()));
    }
    if let Some(label) = super::other_node(ship, db, text)? {
        return Ok((Kind::Peer, label));
    }
    let (name, domain) = text.split_once('@').unwrap_or(("any", text));
    let plain = |part: &str, extra: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
    };
    let is_domain = plain(domain, ".-:")
        && !domain.starts_with("did:")
        && !domain.starts_with("probos:")
        && (domain.contains(['.', ':']) || text.contains('@'));
    if is_domain && plain(name, "._-+") && text.len() <= 320 {
        return Ok((Kind::Oip, text.to_lowercase()));
    }
    Err(Error::invalid("`audience` must be a peer's name or DID, an OIP agent (name@domain), a domain, or `bearer`."))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// A peer's name or DID, an OIP agent, a domain, or `bearer` for A2A.
    pub audience: String,
    pub objects: Vec<String>,
    /// Default: 30 days.
    pub ttl_seconds: Option<u64>,
    pub max_uses: Option<u32>,
    /// For a peer: also carry its intents for these objects on to other ships.
    pub relay: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct Granted {
    /// Shown once. A peer does not need it: its signature stands for it.
    pub token: String,
    #[serde(flatten)]
    pub capability: Capability,
}

/// Lets someone outside run some objects.
#[utoipa::path(post, path = "/v1/capabilities", request_body = Grant, responses((status = OK, body = Granted)))]
async fn grant_capability(call: Call, Body(grant): Body<Grant>) -> Reply<Granted> {
    let lifetime = grant.ttl_seconds.map_or(limits::CAPABILITY_LIFETIME, Duration::from_secs);
    if lifetime.is_zero() || lifetime > limits::CAPABILITY_LIFETIME_MAX {
        let most = limits::CAPABILITY_LIFETIME_MAX.as_secs();
        return Err(Error::invalid(format!(
            "`ttl_seconds` must be from 1 second to {} days ({most} seconds).",
            most / 86_400
        )));
    }
    if grant.max_uses == Some(0) {
        return Err(Error::invalid("`max_uses` must be at least 1."));
    }
    if !(1..=limits::LIST_ENTRIES).contains(&grant.objects.len()) {
        return Err(Error::invalid(format!("`objects` must name 1 to {} objects.", limits::LIST_ENTRIES)));
    }
    let objects = grant.objects.iter().map(|key| super::checked_key("objects", key)).collect::<Result<Vec<_>>>()?;
    call.write(move |call, tx| {
        let (kind, audience) = audience(&call.ship, tx, grant.audience.trim())?;
        let relay = grant.relay == Some(true);
        if relay && kind != Kind::Peer {
            return Err(Error::invalid("`relay` can be granted to a peer alone."));
        }
        let token = format!("cap_{}", random::hex::<32>());
        let hash = Hash::of(&token);
        let expires_at = tx.now + lifetime;
        let fingerprint = hash.hex()[..16].to_owned();
        tx.run(
            "INSERT INTO capabilities (fingerprint, token_hash, kind, audience, objects, relay, created_at, expires_at, max_uses) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (&fingerprint, hash, kind, &audience, Stored(&objects), relay, tx.now, expires_at, grant.max_uses),
        )?;
        let capability = get(tx, &fingerprint)?;
        let deed = format!("granted {} to {}", objects.join(", "), capability.peer_name.as_ref().unwrap_or(&audience));
        call.act("capability.grant", deed).change((), &capability).record(tx)?;
        gossip::spread(&call.ship, tx)?;
        Ok(Granted { token, capability })
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct Capabilities {
    pub capabilities: Vec<Capability>,
    pub next: Option<String>,
}

/// Capabilities, live or not, newest first.
#[utoipa::path(get, path = "/v1/capabilities", params(Page), responses((status = OK, body = Capabilities)))]
async fn list_capabilities(call: Call, page: Page) -> Reply<Capabilities> {
    call.read(move |_, db| {
        let filter = Filter::default().and("number < ?", page.position()?);
        let (capabilities, next) =
            page.fetch(db, &filter, SELECT, "number DESC", |capability: &Capability| capability.number)?;
        Ok(Capabilities { capabilities, next })
    })
    .await
}

/// Revokes a capability at every door at once.
#[utoipa::path(delete, path = "/v1/capabilities/{fingerprint}", params(("fingerprint" = String, Path)), responses((status = OK, body = Capability)))]
async fn revoke_capability(call: Call, Id(fingerprint): Id) -> Reply<Capability> {
    call.write(move |call, tx| {
        let before = get(tx, &fingerprint)?;
        if !before.revoked {
            tx.run("UPDATE capabilities SET revoked = 1 WHERE fingerprint = ?", &fingerprint)?;
            let deed = format!(
                "revoked the capability {fingerprint} of {}",
                before.peer_name.as_ref().unwrap_or(&before.audience)
            );
            call.act("capability.revoke", deed).change(&before, ()).record(tx)?;
            gossip::spread(&call.ship, tx)?;
        }
        get(tx, &fingerprint)
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted() -> Capability {
        Capability {
            number: 1,
            fingerprint: String::new(),
            kind: Kind::Bearer,
            audience: BEARER.into(),
            peer_name: None,
            objects: Vec::new(),
            relay: false,
            created_at: Time::from_millis(0),
            expires_at: Time::from_millis(1_000),
            max_uses: Some(2),
            uses: 1,
            revoked: false,
            last_used_at: None,
        }
    }

    #[test]
    fn a_capability_ends_at_its_expiry_its_last_use_or_its_revocation() {
        let last_moment = Time::from_millis(999);
        assert!(granted().is_live(last_moment));
        assert!(!granted().is_live(Time::from_millis(1_000)));
        assert!(!Capability { uses: 2, ..granted() }.is_live(last_moment));
        assert!(!Capability { revoked: true, ..granted() }.is_live(last_moment));
    }
}
