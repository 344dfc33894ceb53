//! The side that the agent comes to, up to its promise to take it in.

use quarterdeck_protocol::{
    AgentDid, Code, Hash,
    identity::{History, papers::Move},
    limits, signed,
    transfer::{
        MemoryPolicy, Offer, Ready, Response, Stance,
        stages::{Event, Side, Step},
    },
};
use serde::Deserialize;

use super::{Transfer, orders::Orders, packing, source};
use crate::{
    base::{
        Error, Result,
        store::{Sql, Tx},
    },
    core::{
        api::{Call, checked_label},
        identity::Identity,
        log::acts::THE_SHIP,
        peers::Peer,
        post::{Answer, Apply, Arrival, Class, Topic, outbox::Work, send::Sending},
        ship::Ship,
    },
    features::{
        agents::{self, duty::Posting, roster},
        files,
    },
};

pub const RESPONSE: Topic =
    Topic::new("transfer.response", Class::Work, source::check_response).loaded(load).answered(source::answered);

fn load(sending: &mut Sending, work: &Work) -> Result<String> {
    let transfer = super::get(sending.db, &work.key)?;
    let ending = transfer.ending();
    let log_size = sending.checkpoint.size;
    Ok(serde_json::to_string(&Stance {
        transfer_id: transfer.id,
        stance: transfer.response,
        ending,
        log_size,
        promise: None,
    })?)
}

/// An offer whose certificate and papers hold, with our own promise if the agent has departed.
struct Checked {
    offer: Offer,
    claims: Move,
    promise: Option<Ready>,
}

pub fn check_offer(arrival: &Arrival) -> Result<Apply> {
    let Stance { transfer_id, stance: offer, ending, log_size, promise }: Stance<Offer> = arrival.body()?;
    let ship = arrival.ship;
    let said_at = (arrival.history.recoveries(), log_size);
    let checked = match (&ending, &offer.papers) {
        (Some(_), _) => None,
        (None, None) => return Err(Code::BadCertificate.because("The offer comes without the agent's papers.").into()),
        (None, Some(papers)) => {
            let residence = roster::verify_papers(ship, arrival.db, arrival.history, papers)?;
            let claims = offer.check(&transfer_id, arrival.history, ship.did(), &residence)?;
            let promise = promise
                .filter(|_| offer.departed)
                .map(|(ready, branch)| own_promise(arrival, ready, &branch))
                .transpose()?;
            let is_for_this = |ready: &Ready| {
                (&ready.transfer_id, &ready.agent, ready.number, &*ready.source)
                    == (&transfer_id, &claims.id, claims.number, arrival.history.did())
            };
            Code::NotAllowed.unless(
                !offer.departed || promise.as_ref().is_some_and(is_for_this),
                "This ship never promised to take the agent.",
            )?;
            Some(Checked { offer, claims, promise })
        }
    };
    Ok(Box::new(move |ship, tx, peer| {
        let known = super::find(tx, &transfer_id)?;
        Code::IdTaken.unless(
            known.as_ref().is_none_or(|known| !known.outgoing && known.peer == peer.did),
            "Another transfer has this id.",
        )?;
        if known.as_ref().is_some_and(|known| said_at <= known.heard) {
            return Ok(Answer::DONE);
        }
        let (mut transfer, news) = match (known, checked, ending) {
            (Some(mut transfer), _, Some(ending)) => {
                if transfer.on(Event::PeerCallsOff) == Step::CallOff {
                    transfer.end_as_told(tx, peer, ending)?;
                }
                (transfer, false)
            }
            (known, Some(checked), _) => take_offer(ship, tx, peer, known, checked)?,
            // The offer itself may still come, and will be answered as unknown by its source.
            (_, None, _) => return Ok(Answer::DONE),
        };
        transfer.heard = said_at;
        if news { transfer.tell(ship, tx) } else { transfer.save(ship, tx) }.map(|()| Answer::DONE)
    }))
}

fn own_promise(
    arrival: &Arrival,
    ready: serde_json::Value,
    branch: &[quarterdeck_protocol::identity::key_event::KeyEvent],
) -> Result<Ready> {
    let ours = History::best(
        arrival.ship.did(),
        Some(History::clone(&*Identity::of(arrival.ship).history(arrival.db)?)),
        branch,
    )?;
    let signed = signed::verify::<Ready>(ready, &ours)?.into_inner();
    let on_record = super::find(arrival.db, &signed.statement.transfer_id)?.is_some_and(|transfer| transfer.is_ready());
    let stolen = ours.key(&signed.key_id)?.compromised_after.is_some();
    Code::CompromisedKey
        .unless(on_record || !stolen, "The promise to take the agent was signed with a compromised key.")?;
    Ok(signed.statement)
}

/// The highest move of an agent that any papers have shown us.
pub fn highest_move(tx: &Tx, agent: &AgentDid) -> Result<u32> {
    tx.one("SELECT coalesce(max(moves), 0) FROM (SELECT moves FROM agents WHERE did = ?1 UNION ALL SELECT moves FROM peer_agents WHERE did = ?1)", agent)
}

fn first_sight(tx: &mut Tx, peer: &Peer, Checked { offer, claims, .. }: &Checked) -> Result<Transfer> {
    if !offer.departed {
        let lives_here = agents::status(tx, &claims.id)?.is_some_and(|status| status != agents::Status::Departed);
        let is_new = !lives_here && claims.number > highest_move(tx, &claims.id)?;
        Code::Replayed.unless(is_new, "The certificate is for a move that has already been made.")?;
        let waiting: usize =
            tx.one("SELECT count(*) FROM transfers WHERE status = 'pending' AND NOT outgoing AND peer = ?", &peer.did)?;
        Code::TooLarge.unless(waiting < limits::OFFERS_PER_PEER, "Too many of this ship's offers are waiting.")?;
    }
    let orders = super::orders::current(tx)?;
    let response = Response {
        policy: orders.policy_for(&peer.did),
        orders_version: orders.version,
        terms: 0,
        approves: None,
        ready: None,
        arrived_at: None,
    };
    let mut transfer = Transfer::new(
        claims.transfer_id.clone(),
        Side::Destination,
        &peer.did,
        &claims.id,
        Offer { departed: false, retracted: Vec::new(), ..offer.clone() },
    );
    transfer.response = Some(response);
    transfer.note(tx, THE_SHIP, "offered", format!("was offered {} by {}", claims.name, peer.name)).map(|()| transfer)
}

/// Returns the transfer, and whether the source needs to hear our stance.
fn take_offer(
    ship: &Ship,
    tx: &mut Tx,
    peer: &Peer,
    known: Option<Transfer>,
    checked: Checked,
) -> Result<(Transfer, bool)> {
    let is_new = known.is_none();
    let mut transfer = known.map_or_else(|| first_sight(tx, peer, &checked), Ok)?;
    let Checked { offer, claims, promise } = checked;
    Code::BadCertificate.unless(claims.id == transfer.agent, "The offer has changed its agent.")?;
    let event = if offer.departed { Event::PeerDeparted } else { Event::PeerNegotiates };
    match (transfer.on(event), promise) {
        (Step::Repeat, _) => return Ok((transfer, true)),
        (Step::Arrive, Some(promise)) => {
            super::arrival::begin(ship, tx, &mut transfer, offer, promise)?;
            return Ok((transfer, false));
        }
        (Step::Negotiate, _) => {}
        _ => return Ok((transfer, is_new)),
    }
    let approved_before = transfer.source_approves();
    let terms_before = transfer.offer.terms;
    let same_manifest = transfer.offer.manifest == offer.manifest;
    transfer.offer = offer;
    if transfer.offer.terms != terms_before {
        transfer.note(tx, THE_SHIP, "terms", format!("heard that {} changed what it holds back", peer.name))?;
    }
    if transfer.source_approves() && !approved_before {
        transfer.note(tx, THE_SHIP, "approved", format!("heard that {} approved the transfer", peer.name))?;
    }
    if !same_manifest {
        stop_fetching(tx, &mut transfer)?;
    }
    start_fetching(ship, tx, &mut transfer).map(|()| (transfer, is_new))
}

fn stop_fetching(tx: &mut Tx, transfer: &mut Transfer) -> Result<()> {
    transfer.work = packing::Work::None;
    files::release(tx, &transfer.id)
}

/// Fetches nothing until both captains have approved, and then only what our policy allows.
fn start_fetching(ship: &Ship, tx: &mut Tx, transfer: &mut Transfer) -> Result<()> {
    let agreed = transfer.source_approves() && transfer.destination_approves() && transfer.work == packing::Work::None;
    let Some(files) = transfer.offer.manifest.as_ref().filter(|_| agreed).map(|manifest| manifest.all()) else {
        return Ok(());
    };
    Code::NotAllowed.unless(
        files.is_empty() || transfer.policy() == Some(MemoryPolicy::Full),
        "The Standing Orders let no memory in.",
    )?;
    transfer.work = packing::Work::Checking { piece: 0 };
    files::fetch::want(ship, tx, &transfer.peer, &transfer.id, &files)
}

/// What a receiving captain sets. The defaults count the agent's claims for nothing.
#[derive(Deserialize)]
pub struct Choices {
    pub name: Option<String>,
    pub rank: Option<String>,
    pub trust: Option<f64>,
}

pub fn approve(call: &Call, tx: &mut Tx, transfer: &mut Transfer, choices: Choices) -> Result<()> {
    if !transfer.awaits_us() {
        return Ok(());
    }
    let claims = Move::of(&transfer.offer.certificate)?;
    let former = agents::find(tx, &transfer.agent)?;
    let name = choices.name.or(former.as_ref().map(|agent| agent.name.clone())).unwrap_or(claims.name.clone());
    let name = agents::checked_name(tx, &transfer.agent, name.trim())?;
    let rank = checked_label(
        "rank",
        choices.rank.as_deref().or(former.as_ref().map(|agent| &*agent.rank)).unwrap_or(agents::FIRST_RANK),
    )?;
    let trust = choices.trust.or(former.map(|agent| agent.trust)).unwrap_or(0.5);
    if !(0.0..=1.0).contains(&trust) {
        return Err(Error::invalid("`trust` must be from 0 to 1."));
    }
    transfer.note(
        tx,
        &call.caller.name,
        "approve",
        format!("approved the arrival of {} as {name}, {rank}, with trust {trust}", claims.name),
    )?;
    transfer.posting = Some(Posting { name, rank, trust });
    let terms = transfer.offer.terms;
    transfer.response.iter_mut().for_each(|response| response.approves = Some(terms));
    start_fetching(&call.ship, tx, transfer)?;
    transfer.tell(&call.ship, tx)
}

/// Signs the irrevocable promise, once all of the memory is stored and has been read through.
pub fn promise(ship: &Ship, tx: &mut Tx, transfer: &mut Transfer) -> Result<()> {
    let (Some(Posting { name, rank, trust }), Some(response)) = (transfer.posting.clone(), transfer.response.as_mut())
    else {
        return Err(Error::damaged("a transfer was never approved"));
    };
    let ready = Ready {
        transfer_id: transfer.id.clone(),
        agent: transfer.agent.clone(),
        source: transfer.peer.clone(),
        number: Move::of(&transfer.offer.certificate)?.number,
        policy: response.policy,
        manifest: Hash::of_json(&transfer.offer.manifest),
        name,
        rank,
        trust,
    };
    response.ready = Some(signed::sign(&ready, &Identity::of(ship).signer(tx)?).0);
    transfer.work = packing::Work::None;
    transfer.note(tx, THE_SHIP, "ready", "stored all that travels, and promised to take the agent in")?;
    transfer.tell(ship, tx)
}

/// New Standing Orders change the terms of each offer that we have not promised to take yet.
pub fn follow_orders(ship: &Ship, tx: &mut Tx, orders: &Orders) -> Result<()> {
    for mut transfer in
        super::open(tx)?.into_iter().filter(|transfer| transfer.on(Event::OrdersChange) == Step::Negotiate)
    {
        let policy = orders.policy_for(&transfer.peer);
        if let Some(response) = transfer.response.as_mut().filter(|response| response.policy != policy) {
            response.policy = policy;
            response.orders_version = orders.version;
            response.approves = None;
            response.terms += 1;
            stop_fetching(tx, &mut transfer)?;
            transfer.note(tx, THE_SHIP, "terms", "applied new Standing Orders, so both captains must approve again")?;
            transfer.tell(ship, tx)?;
        }
    }
    Ok(())
}
