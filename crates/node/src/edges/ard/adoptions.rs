//! Reading another party's catalog, and holding on to entries exactly as the captain approved them.

use quarterdeck_protocol::{
    Time, limits,
    open::{
        catalog::{self, AGENT_CARD, Entry, Verdict},
        es256::Jwk,
    },
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::CATALOG_PATH;
use crate::{
    base::{
        Error, Result,
        store::{Sql, Tx},
    },
    core::{
        api::Call,
        identity::Identity,
        log::acts::{Act, THE_SHIP},
        peers,
        ship::Ship,
    },
    edges::{
        a2a::client::{self, Card},
        outside::fetch::{self, Target},
    },
    features::objects,
};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = AdoptionStatus)]
pub enum Status {
    /// Approved as it was. Its skills run for this ship, and for others only through a capability.
    Probation,
    /// The catalog has changed or dropped it. Nothing of it runs until a captain approves it again.
    Changed,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Adoption {
    pub number: i64,
    pub catalog: String,
    pub identifier: String,
    pub display_name: String,
    pub r#type: String,
    pub digest: String,
    pub verdict: Verdict,
    pub status: Status,
    pub adopted_by: String,
    pub adopted_at: Time,
    pub checked_at: Time,
}

/// Which catalog to read, and whose key must have signed it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = CatalogSource)]
pub struct Source {
    /// A peer's name or DID. Its address and current key are used unless the other members are given.
    pub peer: Option<String>,
    /// A host's address, or its catalog's.
    pub url: Option<String>,
    /// Ed25519 or P-256.
    pub issuer_key: Option<Jwk>,
}

pub struct Catalog {
    pub place: Target,
    pub host: Option<String>,
    pub entries: Vec<Entry>,
    pub issuer: Option<Jwk>,
}

impl Source {
    pub async fn read(self, ship: &Ship) -> Result<Catalog> {
        let Self { peer, url, issuer_key } = self;
        let known = ship.read(move |ship, db| {
            let Some(peer) = peer.map(|name| peers::named(db, &name)).transpose()? else { return Ok((None, None)) };
            let history = Identity::of(ship).histories.get(db, &peer.did)?;
            Ok((peer.url, history.map(|history| Jwk::from(&history.current().public))))
        });
        let (peer_url, peer_key) = known.await?;
        let url = url.or(peer_url).ok_or_else(|| Error::invalid("Give `url`, or a `peer` that this ship can call."))?;
        let place = Target::document(&peers::checked_url("url", &url)?, CATALOG_PATH);
        Ok(Catalog { issuer: issuer_key.or(peer_key), ..fetch_and_compare(ship, place).await? })
    }
}

/// Every reading of a catalog also notices what has changed in it since it was approved.
async fn fetch_and_compare(ship: &Ship, place: Target) -> Result<Catalog> {
    let document = place.get().await?;
    let entries = catalog::entries(&document).map_err(|refusal| fetch::failed(refusal.message))?;
    let url = place.url.clone();
    let digests = entries.iter().map(Entry::digest).collect::<Vec<_>>();
    let compared = ship.write(move |_, tx| {
        for held in of_catalog(tx, &url)?.into_iter().filter(|held| held.status == Status::Probation) {
            let status = if digests.contains(&held.digest) { Status::Probation } else { Status::Changed };
            tx.run(
                "UPDATE ard_adoptions SET status = ?, checked_at = ? WHERE number = ?",
                (status, tx.now, held.number),
            )?;
            if status == Status::Changed {
                Act::new(
                    THE_SHIP,
                    "ard.changed",
                    format!("found that the adopted entry {} has changed", held.identifier),
                )
                .record(tx)?;
            }
        }
        Ok(())
    });
    compared.await?;
    Ok(Catalog { place, host: document["host"]["displayName"].as_str().map(Into::into), entries, issuer: None })
}

pub fn of_catalog(db: &Connection, url: &str) -> Result<Vec<Adoption>> {
    db.all("SELECT * FROM ard_adoptions WHERE catalog = ?", url)
}

fn get(db: &Connection, number: i64) -> Result<Adoption> {
    db.maybe("SELECT * FROM ard_adoptions WHERE number = ?", number)?
        .ok_or_else(|| Error::not_found("There is no such adoption."))
}

/// Reads the catalog again if that has not happened lately. The error is for whoever called the skill.
pub async fn require_unchanged(ship: &Ship, number: i64) -> Result<(), String> {
    let status = async {
        let held = ship.read(move |_, db| get(db, number)).await?;
        if held.status == Status::Changed || ship.now() < held.checked_at + limits::WELL_KNOWN_CACHE {
            return Ok(held.status);
        }
        fetch_and_compare(ship, Target::vouched(held.catalog)).await?;
        ship.read(move |_, db| Ok(get(db, number)?.status)).await
    };
    match status.await {
        Ok(Status::Probation) => Ok(()),
        Ok(Status::Changed) => Err("Its catalog entry has changed, and a captain must approve it again.".into()),
        Err(_) => Err("Its catalog cannot be read, so it may have changed.".into()),
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = AdoptionApproval)]
pub struct Approval {
    pub source: Source,
    pub identifier: String,
    /// The digest that the captain saw. The approval holds for no other.
    pub digest: String,
    /// For an A2A agent: the name that begins its objects' keys, and its bearer token. Both are kept from an earlier approval.
    pub name: Option<String>,
    pub token: Option<String>,
}

impl Approval {
    pub async fn adopt(self, call: Call) -> Result<Adoption> {
        let Catalog { place, entries, issuer, .. } = self.source.read(&call.ship).await?;
        let entry = entries.into_iter().find(|entry| entry.identifier() == self.identifier);
        let entry = entry.ok_or_else(|| Error::not_found("`identifier` is not in that catalog."))?;
        if entry.digest() != self.digest {
            return Err(Error::conflict("stale", "`digest`: the entry has changed. Read it again."));
        }
        let verdict = entry.verdict(issuer.as_ref());
        if verdict == Verdict::Invalid {
            return Err(Error::conflict(
                "bad_signature",
                "The entry's signature does not hold, so it cannot be adopted.",
            ));
        }
        let card = match (entry.text("type"), entry.data(), entry.text("url").map(|url| place.link(url))) {
            (Some(AGENT_CARD), Some(card), _) => Some(Card::read(card, &place)?),
            (Some(AGENT_CARD), _, Some(source)) => Some(Card::read(&source.get().await?, &source)?),
            _ => None,
        };
        let adopted = call.write(move |call, tx| {
            let earlier = of_catalog(tx, &place.url)?.into_iter().find(|held| held.identifier == self.identifier);
            let Dropped { name, token, mut keys } =
                earlier.map(|held| drop_adoption(call, tx, held.number)).transpose()?.unwrap_or_default();
            tx.run(
                "INSERT INTO ard_adoptions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    &place.url,
                    &self.identifier,
                    entry.text("displayName"),
                    entry.text("type"),
                    self.digest,
                    verdict,
                    Status::Probation,
                    &call.caller.name,
                    tx.now,
                    tx.now,
                ),
            )?;
            let adoption = get(tx, tx.last_insert_rowid())?;
            call.act("ard.adopt", format!("adopted {}", self.identifier)).change(Value::Null, &adoption).record(tx)?;
            if let Some(card) = card {
                let agent = card.add(call, tx, self.name.or(name), self.token.or(token), Some(adoption.number))?;
                // The captain has just approved these skills again, so their grants stand.
                keys.retain(|key| !agent.objects.contains(key));
            }
            objects::end_grants(&call.ship, tx, &keys).map(|()| adoption)
        });
        Ok(adopted.await?.0)
    }
}

/// The outside agent that went with an adoption, and the keys of its objects.
#[derive(Default)]
struct Dropped {
    name: Option<String>,
    token: Option<String>,
    keys: Vec<String>,
}

fn drop_adoption(call: &Call, tx: &mut Tx, number: i64) -> Result<Dropped> {
    tx.run("DELETE FROM ard_adoptions WHERE number = ?", number)?;
    let Some((name, token)) =
        tx.maybe::<(String, _)>("SELECT name, token FROM a2a_agents WHERE adoption = ?", number)?
    else {
        return Ok(Dropped::default());
    };
    let keys = client::remove(call, tx, &name)?.unwrap_or_default();
    Ok(Dropped { name: Some(name), token, keys })
}

pub fn give_up(call: &Call, tx: &mut Tx, number: i64) -> Result<()> {
    let held = get(tx, number)?;
    let dropped = drop_adoption(call, tx, number)?;
    objects::end_grants(&call.ship, tx, &dropped.keys)?;
    call.act("ard.drop", format!("gave up {}", held.identifier)).change(held, ()).record(tx)
}
