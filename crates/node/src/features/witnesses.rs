//! Who has witnessed how much of our log, whose word an export shows, and asking them for it now.

use std::collections::BTreeSet;

use quarterdeck_protocol::{
    Refusal, ShipDid, Time, limits,
    log::continuity::{Continuity, Link},
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        api::{Access, Body, Call, DONE, Done, Id, Page, Reply, Routes},
        feature::Feature,
        identity::{self, Identity},
        log,
        peers::{self, Peer, continuity},
        post::{
            Answer, Apply, Arrival, Class, Topic,
            link::Links,
            outbox::{self, Work},
            send::Sending,
        },
        settings::{KeptByReset, Setting},
        ship::Ship,
        witnesses::{self, Witnessed, Witnessing},
    },
};

/// Asks for a cosignature at once, where the next greeting would be too late.
const WITNESS: Topic = Topic::new("witness", Class::Upkeep, cosign).loaded(load).answered(answered).brief();

pub fn feature() -> Feature {
    let routes = Routes::default()
        .add(Access::CREW, routes!(list_witnesses))
        .add(Access::CAPTAIN.while_paused(), routes!(show_witness));
    Feature::default().with(routes).with(WITNESS).with(KeptByReset::of::<Shown>())
}

/// The peers that evidence files name as witnesses. A cosignature reveals a partner, so none is shown unasked.
#[derive(Default, Serialize, Deserialize)]
pub struct Shown(pub BTreeSet<ShipDid>);

impl Setting for Shown {
    const NAME: &'static str = "shown_witnesses";
}

fn load(sending: &mut Sending, _: &Work) -> Result<String> {
    Ok(serde_json::to_string(&sending.log_link()?)?)
}

fn cosign(arrival: &Arrival) -> Result<Apply> {
    let extension = arrival.body::<Link>()?.verify(arrival.history)?;
    Ok(Box::new(move |ship, tx, peer| {
        if continuity::advance(tx, peer, &extension)? == Continuity::Unlinked {
            return Ok(Answer::Wait("The witness needs a consistency proof from the checkpoint that it holds.".into()));
        }
        witnesses::make_key_if_missing(ship, tx)?;
        Ok(Answer::done(&witnesses::cosign(ship, tx, &peer.did)?))
    }))
}

fn answered(ship: &Ship, tx: &mut Tx, peer: &Peer, _: &Work, answer: Result<Value, Refusal>) -> Result<()> {
    let word = answer.ok().and_then(|word| serde_json::from_value::<Witnessing>(word).ok());
    let Some((word, history)) = word.zip(Identity::of(ship).histories.get(tx, &peer.did)?) else { return Ok(()) };
    word.check(ship, tx, &history)?.map_or(Ok(()), |witnessed| witnessed.keep(tx))
}

/// The shown witnesses that can be asked now.
fn within_reach(ship: &Ship, db: &Connection) -> Result<Vec<ShipDid>> {
    let state = identity::state(db)?;
    let mut reachable = Vec::new();
    for did in Shown::load(db)?.0 {
        let passes = peers::find(db, &did)?.is_some_and(|peer| Class::Upkeep.passes(state, peer.status));
        if passes && state.may_sign() && Links::of(ship).to(&did).carries_mail() {
            reachable.push(did);
        }
    }
    Ok(reachable)
}

/// Has the shown witnesses cosign the log as it is now, and waits a moment for their answers.
pub async fn bring_up_to_date(ship: &Ship) -> Result<()> {
    let peers = ship.read(within_reach).await?;
    if peers.is_empty() {
        return Ok(());
    }
    ship.write(move |ship, tx| peers.iter().try_for_each(|peer| outbox::post(ship, tx, peer, &WITNESS, "", &())))
        .await?;
    let all_answered = |_: &Ship, db: &Connection| {
        Ok((!db.exists("SELECT 1 FROM outbox WHERE topic = ?", WITNESS.name)?).then_some(()))
    };
    if ship.wait_for(limits::WITNESS_WAIT, all_answered).await?.is_none() {
        ship.write(|_, tx| outbox::drop_all_of(tx, &WITNESS)).await?;
    }
    Ok(())
}

#[derive(Serialize, ToSchema)]
pub struct Witness {
    pub peer_did: ShipDid,
    pub peer_name: String,
    /// Its witness key, as it gave it to this ship. An auditor should get it from that ship's captain instead.
    pub key: Option<String>,
    /// How many entries of our log it has cosigned, and when. Absent if it has not since our last recovery.
    pub size: Option<u64>,
    pub time: Option<Time>,
    /// Whether evidence files hold its cosignature, and the checkpoint that we hold of it.
    pub shown: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Witnesses {
    pub log_size: u64,
    /// The key with which this ship cosigns its peers' logs, for their auditors. Absent until it has heard from a peer.
    pub own_key: Option<String>,
    pub witnesses: Vec<Witness>,
    pub next: Option<String>,
}

/// Each peer by name, with how far it has witnessed our log.
#[utoipa::path(get, path = "/v1/witnesses", params(Page), responses((status = OK, body = Witnesses)))]
async fn list_witnesses(call: Call, page: Page) -> Reply<Witnesses> {
    call.read(move |call, db| {
        let (cosigned, Shown(shown)) = (witnesses::of_our_log(&call.ship, db)?, Shown::load(db)?);
        let witness = |did: ShipDid| {
            let word: Option<&Witnessed> = cosigned.iter().find(|word| word.peer == did);
            Ok(Witness {
                peer_name: peers::name_of(&call.ship, db, &did)?,
                key: word.map(|word| word.cosignature.key.to_string()),
                size: word.map(|word| word.head.size),
                time: word.map(|word| word.time),
                shown: shown.contains(&did),
                peer_did: did,
            })
        };
        let mut all = peers::admitted(db)?.into_iter().map(witness).collect::<Result<Vec<_>>>()?;
        all.sort_by(|one, other| one.peer_name.cmp(&other.peer_name));
        let (witnesses, next) = page.slice(all)?;
        let own_key = witnesses::own_key(&call.ship, db)?.map(String::from);
        Ok(Witnesses { log_size: log::size(db)?, own_key, witnesses, next })
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WitnessChange {
    pub shown: bool,
}

/// Chooses whether evidence files show a peer as a witness.
#[utoipa::path(put, path = "/v1/witnesses/{peer}", params(("peer" = String, Path)), request_body = WitnessChange, responses((status = OK, body = Done)))]
async fn show_witness(call: Call, Id(name): Id, Body(change): Body<WitnessChange>) -> Reply<Done> {
    call.write(move |call, tx| {
        let peer = peers::named(tx, &name)?;
        let mut shown = Shown::load(tx)?;
        let is_news = if change.shown { shown.0.insert(peer.did) } else { shown.0.remove(&peer.did) };
        if is_news {
            shown.save(tx)?;
            let deed = format!(
                "chose to {} {} as a witness in evidence",
                if change.shown { "show" } else { "hide" },
                peer.name
            );
            call.act("witness.show", deed).record(tx)?;
        }
        Ok(DONE)
    })
    .await
}
