//! OIP `oip-message/1` in both directions. Off until a captain publishes an agent.

mod delivery;
mod directory;
mod exchanges;
pub mod inbox;
pub mod routes;
pub mod selftest;
mod send;

use quarterdeck_protocol::{
    Time, json,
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

use crate::{Result, Ship, agents, outside::fetch, random, store::settings::Setting};

pub use exchanges::forget_old;

pub const SCHEMA: &str = include_str!("schema.sql");
/// The key store's name for the secret from which each agent's key derives.
const SECRET: &str = "oip";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = OipDomain)]
struct Listed {
    domain: String,
    /// Where its well-known document is served. Default: `https://` and the domain.
    url: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Settings {
    domain: String,
    /// DIDs, so that a later agent of the same name is not published unasked.
    agents: Vec<String>,
    listed_domains: Vec<Listed>,
}

impl Setting for Settings {
    const NAME: &'static str = "oip";
}

/// One of our agents, as OIP knows it.
struct Published {
    id: AgentId,
    name: String,
    did: String,
}

impl Settings {
    fn published(&self, db: &Connection) -> Result<Vec<Published>> {
        let mut published = Vec::new();
        for did in &self.agents {
            let agent = agents::find(db, did)?.filter(|agent| agent.status == agents::Status::Active);
            let id = agent.as_ref().and_then(|agent| format!("{}@{}", agent.name, self.domain).parse().ok());
            published.extend(agent.zip(id).map(|(agent, id)| Published { id, name: agent.name, did: agent.did }));
        }
        Ok(published)
    }
}

async fn published(ship: &Ship) -> Result<Vec<Published>> {
    ship.read(|_, db| Settings::load(db)?.published(db)).await
}

impl Published {
    async fn key(&self, ship: &Ship) -> Result<PrivateKey> {
        Ok(PrivateKey::derive(ship.identity.keyring.named_key(SECRET).await?.as_bytes(), &self.did))
    }
}

/// The header of a message that opens a conversation.
fn header(from: &AgentId, to: &AgentId, kind: Kind, now: Time) -> Header {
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

fn content(body: Value, sealed_for: Option<&Jwk>) -> Result<Content> {
    let Some(recipient) = sealed_for else { return Ok(Content::Clear(body)) };
    let sealed = es256::seal(json::canonical(&body).as_bytes(), recipient, &random::bytes(), random::bytes());
    sealed.map(Content::Sealed).ok_or_else(|| fetch::failed("The recipient's key is no P-256 key."))
}
