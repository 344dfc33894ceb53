//! Turning OIP on, pinning contacts, sending messages, and browsing exchanges.

use axum::Json;
use quarterdeck_protocol::{
    limits,
    open::{
        es256::Jwk,
        oip::{self, AgentId, Header, Kind},
    },
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Listed, Settings,
    directory::{Contact, ContactRow, WELL_KNOWN},
    exchanges::{self, Comparison, Exchange},
    send::{self, Answer},
};
use crate::{
    base::{
        Error, Result,
        store::{Filter, Sql},
    },
    core::{
        api::{Access, Body, Call, DONE, Done, Edition, Id, Page, Reply, Routes},
        peers,
        post::link::Links,
        settings::Setting,
        ship::Ship,
    },
    features::agents,
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(get_oip))
        .add(Access::CAPTAIN, routes!(set_oip))
        .add(Access::CREW, routes!(list_contacts))
        .add(Access::CAPTAIN, routes!(pin_contact))
        .add(Access::CAPTAIN, routes!(unpin_contact))
        .add(Access::AGENTS, routes!(send_message))
        .add(Access::CREW, routes!(list_exchanges))
        .add(Access::CREW, routes!(compare_exchange))
}

#[derive(Serialize, ToSchema)]
pub struct OipAgent {
    pub name: String,
    pub id: AgentId,
    pub public_key_jwk: Jwk,
}

#[derive(Serialize, ToSchema)]
pub struct Oip {
    pub version: Edition,
    pub enabled: bool,
    pub domain: String,
    pub agents: Vec<OipAgent>,
    pub listed_domains: Vec<Listed>,
    /// What `https://{domain}/.well-known/oip.json` must lead to.
    pub well_known_url: Option<String>,
}

async fn view(ship: &Ship) -> Reply<Oip> {
    let settings = ship.read(|_, db| Settings::load(db)).await?;
    let version = Edition::of(&settings);
    let Settings { domain, listed_domains, .. } = settings;
    let mut agents = Vec::new();
    for agent in super::published(ship).await? {
        agents.push(OipAgent { public_key_jwk: agent.key(ship).await?.public(), name: agent.name, id: agent.id });
    }
    let well_known_url = Links::of(ship).own_url().map(|base| base + WELL_KNOWN);
    Ok(Json(Oip { version, enabled: !agents.is_empty(), domain, agents, listed_domains, well_known_url }))
}

/// Which agents are published over OIP, and under which domain.
#[utoipa::path(get, path = "/v1/oip", responses((status = OK, body = Oip)))]
async fn get_oip(call: Call) -> Reply<Oip> {
    view(&call.ship).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OipChange {
    /// Left out, it keeps its value, as do the others.
    pub domain: Option<String>,
    /// Names to publish. None turns OIP off.
    pub agents: Option<Vec<String>>,
    /// Domains that may be looked up although their address is not public.
    pub listed_domains: Option<Vec<Listed>>,
    pub version: Option<Edition>,
}

fn checked_domain(member: &str, text: &str) -> Result<String> {
    let domain = Some(text.trim().to_ascii_lowercase()).filter(|domain| oip::is_domain(domain));
    domain.ok_or_else(|| Error::invalid(format!("`{member}` must be a domain such as ship.example.")))
}

/// Publishes agents over OIP.
#[utoipa::path(put, path = "/v1/oip", request_body = OipChange, responses((status = OK, body = Oip)))]
async fn set_oip(call: Call, Body(change): Body<OipChange>) -> Reply<Oip> {
    let saved = call.write(move |call, tx| {
        let before = Settings::load(tx)?;
        Edition::of(&before).require(change.version.as_ref())?;
        let mut after = before.clone();
        if let Some(listed) = change.listed_domains {
            let check = |Listed { domain, url }| {
                let url = url.map(|url| peers::checked_url("listed_domains", &url)).transpose()?;
                Ok(Listed { domain: checked_domain("listed_domains", &domain)?, url })
            };
            after.listed_domains = listed.into_iter().map(check).collect::<Result<_>>()?;
        }
        if let Some(names) = change.agents {
            let dids = names.iter().map(|name| Ok(agents::acting(&call.ship, tx, &call.caller, Some(name))?.did));
            after.agents = Vec::from_iter(dids.collect::<Result<std::collections::BTreeSet<_>>>()?);
        }
        let domain = change.domain.as_ref().unwrap_or(&before.domain);
        let is_off = domain.trim().is_empty() && after.agents.is_empty();
        after.domain = if is_off { String::new() } else { checked_domain("domain", domain)? };
        if after.agents != before.agents && after.published(tx)?.len() < after.agents.len() {
            return Err(Error::invalid("`agents`: OIP takes only names of ASCII characters without spaces."));
        }
        if after.agents.len().max(after.listed_domains.len()) > limits::LIST_ENTRIES {
            return Err(Error::invalid(format!(
                "`agents` and `listed_domains` hold at most {} entries.",
                limits::LIST_ENTRIES
            )));
        }
        after.save(tx)?;
        call.act("settings.oip", "changed what the ship publishes over OIP").change(before, after).record(tx)
    });
    let Json(()) = saved.await?;
    view(&call.ship).await
}

#[derive(Serialize, ToSchema)]
pub struct OipContacts {
    pub contacts: Vec<Contact>,
    pub next: Option<String>,
}

/// Remote agents whose keys the captain has pinned.
#[utoipa::path(get, path = "/v1/oip/contacts", params(Page), responses((status = OK, body = OipContacts)))]
async fn list_contacts(call: Call, page: Page) -> Reply<OipContacts> {
    call.read(move |_, db| {
        let (rows, next) = page.slice(db.all::<ContactRow>("SELECT * FROM oip_contacts ORDER BY id", ())?)?;
        Ok(OipContacts { contacts: rows.into_iter().map(Into::into).collect(), next })
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOipContact {
    pub id: AgentId,
    pub public_key_jwk: Jwk,
    pub inbox: String,
}

/// Pins a remote agent, so that no look-up is made for it.
#[utoipa::path(post, path = "/v1/oip/contacts", request_body = NewOipContact, responses((status = OK, body = Contact)))]
async fn pin_contact(call: Call, Body(new): Body<NewOipContact>) -> Reply<Contact> {
    if !new.public_key_jwk.is_p256() {
        return Err(Error::invalid("`public_key_jwk` must be a P-256 public key."));
    }
    let contact =
        Contact { id: new.id, public_key_jwk: new.public_key_jwk, inbox: peers::checked_url("inbox", &new.inbox)? };
    call.write(move |call, tx| {
        let key = crate::base::store::Stored(&contact.public_key_jwk);
        tx.run("INSERT OR REPLACE INTO oip_contacts VALUES (?, ?, ?)", (&contact.id, key, &contact.inbox))?;
        call.act("oip.pin", format!("pinned the OIP contact {}", contact.id)).change((), &contact).record(tx)?;
        Ok(contact)
    })
    .await
}

/// Forgets a pinned contact.
#[utoipa::path(delete, path = "/v1/oip/contacts/{id}", params(("id" = String, Path)), responses((status = OK, body = Done)))]
async fn unpin_contact(call: Call, Id(id): Id) -> Reply<Done> {
    call.write(move |call, tx| match tx.run("DELETE FROM oip_contacts WHERE id = lower(?)", &id)? {
        0 => Err(Error::not_found(format!("{id} is not pinned."))),
        _ => call.act("oip.unpin", format!("forgot the OIP contact {id}")).record(tx).map(|()| DONE),
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OipMessage {
    /// For a captain: the published agent that sends.
    pub agent: Option<String>,
    pub to: AgentId,
    pub kind: Kind,
    /// `{text}` for a query, `{key, args}` for an invoke.
    pub body: Option<Value>,
    pub capability: Option<String>,
    /// Encrypts the body to the recipient. The capability travels outside the body.
    pub seal: Option<bool>,
}

/// Sends a message to a remote agent and returns its verified answer, which may be a refusal.
#[utoipa::path(post, path = "/v1/oip/messages", request_body = OipMessage, responses((status = OK, body = Answer)))]
async fn send_message(call: Call, Body(message): Body<OipMessage>) -> Reply<Answer> {
    let OipMessage { agent, to, kind, body, capability, seal } = message;
    let Json(sender) =
        call.read(move |call, db| agents::acting(&call.ship, db, &call.caller, agent.as_deref())).await?;
    let ship = &call.ship;
    let from = super::published(ship).await?.into_iter().find(|agent| agent.did == sender.did);
    let from =
        from.ok_or_else(|| Error::conflict("not_published", format!("{} is not published over OIP.", sender.name)))?;
    let header = Header { capability, ..super::header(&from.id, &to, kind, ship.now()) };
    let body = body.unwrap_or(json!({}));
    send::require_may_leave(&call, &header, &body).await?;
    let request = send::sign(ship, &from, header, body, seal.unwrap_or(false)).await?;
    send::post(ship, &from, &request).await.map(Json)
}

#[derive(Serialize, ToSchema)]
pub struct OipExchanges {
    pub exchanges: Vec<Exchange>,
    pub next: Option<String>,
}

/// The exchange ledger, newest first.
#[utoipa::path(get, path = "/v1/oip/exchanges", params(Page), responses((status = OK, body = OipExchanges)))]
async fn list_exchanges(call: Call, page: Page) -> Reply<OipExchanges> {
    call.read(move |_, db| {
        let filter = Filter::default().and("number < ?", page.position()?);
        let (exchanges, next) =
            page.fetch(db, &filter, exchanges::SELECT, "number DESC", |row: &Exchange| row.number)?;
        Ok(OipExchanges { exchanges, next })
    })
    .await
}

/// Asks the other side's ledger for the same message.
#[utoipa::path(post, path = "/v1/oip/exchanges/{number}/compare", params(("number" = i64, Path)), responses((status = OK, body = Comparison)))]
async fn compare_exchange(call: Call, Id(number): Id) -> Reply<Comparison> {
    let found = call.ship.read(move |_, db| db.maybe(&format!("{} WHERE number = ?", exchanges::SELECT), number));
    let ours = found.await?.ok_or_else(|| Error::not_found("There is no such exchange."))?;
    exchanges::compare(&call.ship, ours).await.map(Json)
}
