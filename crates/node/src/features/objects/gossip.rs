//! What each ship offers and how healthy it is, told to admitted peers alone.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use quarterdeck_protocol::{Code, ShipDid, Time, item, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    base::{
        Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        peers,
        post::{Answer, Apply, Arrival, Class, Topic, link::Links, outbox, send::Sending},
        ship::Ship,
    },
    features::{
        agents::sight,
        objects::{self, capabilities},
    },
};

pub const GOSSIP: Topic = Topic::new("gossip", Class::Work, check).loaded(load).brief();
/// Changes are told at once; this only refreshes health.
const REFRESH: Duration = Duration::from_secs(240);

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Gossip {
    /// The keys of all objects that it can run.
    pub offers: BTreeSet<String>,
    /// Those of them that it has granted to us.
    pub granted: BTreeSet<String>,
    /// Objects for which it carries our intents on to other ships.
    pub relays: BTreeSet<String>,
    /// When each key of `granted` and `relays` stops being so.
    #[serde(default)]
    pub until: BTreeMap<String, Time>,
    pub agents: u32,
    /// Messages that it has not been able to deliver yet.
    pub backlog: u32,
    pub version: String,
}

pub fn tell(ship: &Ship, tx: &mut Tx, peer: &ShipDid) -> Result<()> {
    outbox::post(ship, tx, peer, &GOSSIP, "", &())
}

pub fn spread(ship: &Ship, tx: &mut Tx) -> Result<()> {
    peers::admitted(tx)?.iter().try_for_each(|peer| tell(ship, tx, peer))
}

pub async fn keep_fresh(ship: Ship) {
    loop {
        tokio::time::sleep(REFRESH).await;
        let told = ship.write(|ship, tx| {
            peers::admitted(tx)?
                .iter()
                .filter(|peer| Links::of(ship).to(peer).view().up)
                .try_for_each(|peer| tell(ship, tx, peer))
        });
        told.await.ok();
    }
}

/// What we offer the holder of some capabilities.
pub fn ours(db: &Connection, audience: &str, now: Time) -> Result<Gossip> {
    let offers: BTreeSet<String> = objects::all_runnable(db)?.into_iter().map(|object| object.key).collect();
    let (agents, backlog) = db.one(
        "SELECT (SELECT count(*) FROM agents WHERE status = 'active' AND (?1 IS NULL OR did IN (SELECT value FROM json_each(?1)))),
                (SELECT count(*) FROM outbox WHERE bulk)",
        [sight::only(db, audience)?.map(Stored)],
    )?;
    let mut gossip = Gossip { agents, backlog, version: env!("CARGO_PKG_VERSION").into(), ..Gossip::default() };
    for capability in capabilities::of_peer(db, audience)?.into_iter().filter(|capability| capability.is_live(now)) {
        for key in &capability.objects {
            let until = gossip.until.entry(key.clone()).or_insert(capability.expires_at);
            *until = capability.expires_at.max(*until);
        }
        let (own, others): (Vec<_>, Vec<_>) = capability.objects.into_iter().partition(|key| offers.contains(key));
        gossip.granted.extend(own);
        gossip.relays.extend(others.into_iter().filter(|_| capability.relay));
    }
    gossip.relays = gossip.relays.into_iter().take(limits::OBJECTS).collect();
    gossip.until.retain(|key, _| gossip.granted.contains(key) || gossip.relays.contains(key));
    Ok(Gossip { offers, ..gossip })
}

fn load(sending: &mut Sending, _: &outbox::Work) -> Result<String> {
    Ok(serde_json::to_string(&(sending.checkpoint.size, ours(sending.db, &sending.peer.did, sending.ship.now())?))?)
}

fn check(arrival: &Arrival) -> Result<Apply> {
    let (log_size, mut gossip): (u64, Gossip) = arrival.body()?;
    gossip.until.retain(|key, _| gossip.granted.contains(key) || gossip.relays.contains(key));
    let fits =
        |keys: &BTreeSet<String>| keys.len() <= limits::OBJECTS && keys.iter().all(|key| item::is_agent_name(key));
    Code::Malformed.unless(
        [&gossip.offers, &gossip.granted, &gossip.relays].into_iter().all(fits) && item::is_label(&gossip.version),
        "The gossip is malformed.",
    )?;
    // Fixed widths make the text sort as the sender's history does.
    let said_at = format!("{:08}/{log_size:020}", arrival.history.recoveries());
    Ok(Box::new(move |_, tx, peer| {
        let upsert = "INSERT INTO gossip VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET said_at = ?2, body = ?3 WHERE ?2 >= said_at";
        tx.run(upsert, (&peer.did, said_at, Stored(gossip)))?;
        tx.changed();
        Ok(Answer::DONE)
    }))
}

/// A peer's last gossip, which fades when it goes silent or is blocked.
pub fn of(ship: &Ship, db: &Connection, peer: &ShipDid) -> Result<Option<Gossip>> {
    let stored: Option<Stored<Gossip>> =
        db.maybe("SELECT body FROM gossip JOIN peers ON did = peer WHERE peer = ? AND status != 'blocked'", peer)?;
    let Some(Stored(mut gossip)) = stored.filter(|_| Links::of(ship).to(peer).view().up) else { return Ok(None) };
    let is_live = |key: &String| gossip.until.get(key).is_none_or(|until| ship.now() < *until);
    gossip.granted.retain(is_live);
    gossip.relays.retain(is_live);
    Ok(Some(gossip))
}
