//! OIP `oip-message/1` in both directions. Off until a captain publishes an agent.

mod delivery;
pub mod directory;
pub mod exchanges;
pub mod inbox;
pub mod routes;
pub mod send;
mod tables;

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use quarterdeck_protocol::{
    AgentDid, Time,
    identity::keys::VerifyingKey,
    json,
    open::{
        self,
        es256::{self, Jwk, PrivateKey},
        oip::{AgentId, Content, Header, Kind, USUAL_LIFETIME},
    },
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    base::{Result, random, store::Sql},
    core::{feature::Feature, identity::Identity, settings::Setting, ship::Ship},
    edges::{outside::fetch, transport::PeerRoutes},
};

/// The key store's name for the secret from which each agent's key derives.
const SECRET: &str = "oip";

pub fn feature() -> Feature {
    Feature::default()
        .with(tables::TABLES)
        .with(routes::routes())
        .with(PeerRoutes(inbox::router()))
        .with_state::<Keys>()
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = OipDomain)]
pub struct Listed {
    pub domain: String,
    /// Where its well-known document is served. Default: `https://` and the domain.
    pub url: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Settings {
    domain: String,
    /// DIDs, so that a later agent of the same name is not published unasked.
    agents: Vec<AgentDid>,
    listed_domains: Vec<Listed>,
}

impl Setting for Settings {
    const NAME: &'static str = "oip";
}

/// One of our agents, as OIP knows it.
pub struct Published {
    pub id: AgentId,
    pub name: String,
    did: AgentDid,
}

impl Settings {
    fn published(&self, db: &Connection) -> Result<Vec<Published>> {
        let mut published = Vec::new();
        for did in &self.agents {
            let name: Option<String> = db.maybe("SELECT name FROM agents WHERE did = ? AND status = 'active'", did)?;
            let id = name.as_ref().and_then(|name| format!("{name}@{}", self.domain).parse().ok());
            published.extend(name.zip(id).map(|(name, id)| Published { id, name, did: did.clone() }));
        }
        Ok(published)
    }
}

pub async fn published(ship: &Ship) -> Result<Vec<Published>> {
    ship.glance(|_, db| Settings::load(db)?.published(db)).await
}

/// Agents' keys by DID, each with the public half of the secret that it derives from. Deriving one costs
/// several signatures.
#[derive(Default)]
pub struct Keys(Mutex<HashMap<AgentDid, (VerifyingKey, Arc<PrivateKey>)>>);

impl Published {
    pub async fn key(&self, ship: &Ship) -> Result<Arc<PrivateKey>> {
        let secret = Identity::of(ship).keyring.named_key(SECRET).await?;
        let mut keys = ship.state::<Keys>().0.lock();
        keys.retain(|_, (source, _)| *source == secret.verifying_key());
        let derive = || (secret.verifying_key(), Arc::new(PrivateKey::derive(secret.as_bytes(), &self.did)));
        Ok(keys.entry(self.did.clone()).or_insert_with(derive).1.clone())
    }
}

/// The header of a message that opens a conversation.
pub fn header(from: &AgentId, to: &AgentId, kind: Kind, now: Time) -> Header {
    Header {
        id: format!("msg_{}", open::to_base64url(random::bytes::<12>())),
        conversation: Some(format!("conv_{}", open::to_base64url(random::bytes::<9>()))),
        in_reply_to: None,
        kind,
        from: from.clone(),
        to: to.clone(),
        created_at: now,
        expires_at: now + USUAL_LIFETIME,
        capability: None,
    }
}

pub fn content(body: Value, sealed_for: Option<&Jwk>) -> Result<Content> {
    let Some(recipient) = sealed_for else { return Ok(Content::Clear(body)) };
    let sealed = es256::seal(json::canonical(&body).as_bytes(), recipient, &random::bytes(), random::bytes());
    sealed.map(Content::Sealed).ok_or_else(|| fetch::failed("The recipient's key is no P-256 key."))
}
