//! The side that the agent leaves.

use std::collections::BTreeSet;

use quarterdeck_protocol::{
    AgentDid, Code, Hash, Refusal, ShipDid, counted,
    identity::{credential, papers::Move},
    item::Kind,
    scan, signed,
    transfer::{
        Count, Ending, MemoryPolicy, Offer, Ready, Response, Stance,
        stages::{Event, Side, Step},
    },
};
use rusqlite::Connection;
use serde_json::{Value, json};

use super::{Status, Transfer, destination, packing};
use crate::{
    base::{
        Error, Result, random,
        store::{Sql, Tx},
    },
    core::{
        api::Call,
        identity::Identity,
        log::{self, acts::THE_SHIP},
        peers::{self, Peer},
        post::{Answer, Apply, Arrival, Class, Topic, clipped, outbox::Work, send::Sending},
        ship::Ship,
    },
    features::{
        agents::{self, Agent, certificates, duty, feed},
        files,
        knowledge::facts,
        objects,
        shares::{self, taking_back::passed},
    },
};

pub const OFFER: Topic =
    Topic::new("transfer.offer", Class::Work, destination::check_offer).loaded(load).answered(answered);

/// Signs the record, with only as much of it as the policy lets travel.
fn certificate(ship: &Ship, tx: &Tx, id: &str, agent: Agent, peer: &ShipDid, policy: MemoryPolicy) -> Result<Value> {
    let (qualifications, skills) =
        if policy >= MemoryPolicy::Selective { (agent.qualifications, agent.skills) } else { Default::default() };
    let claims = Move {
        id: agent.did,
        transfer_id: id.into(),
        number: agent.moves + 1,
        destination: peer.clone(),
        name: agent.name,
        vessel_name: ship.name(),
        rank: agent.rank,
        trust: agent.trust,
        qualifications,
        skills,
        assignment_history: agent.assignments,
    };
    certificates::issue(ship, tx, credential::TRANSFER, &claims)
}

pub fn propose(call: &Call, tx: &mut Tx, agent: &str, peer: &str, withheld_scopes: Vec<String>) -> Result<Transfer> {
    let ship = &call.ship;
    let agent = agents::get(tx, agent)?;
    let peer = peers::named(tx, peer)?;
    agents::require_active(ship, tx, &agent.did)?;
    peer.require_open()?;
    if let Some(other) = tx.maybe::<String>("SELECT id FROM transfers WHERE status = 'pending' AND outgoing AND agent = ? AND NOT state ->> '$.offer.departed'", &agent.did)? {
        return Err(Error::conflict("transfer_open", format!("{} is on offer already, in {other}. Cancel that first.", agent.name)));
    }
    let id = random::id("xfer_", tx.now);
    // Until our captain has seen the policy and approved, nothing leaves that any policy could exclude.
    let certificate = certificate(ship, tx, &id, agent.clone(), &peer.did, MemoryPolicy::CleanRoom)?;
    let offer = Offer {
        certificate,
        terms: 0,
        approves: None,
        memory: None,
        manifest: None,
        departed: false,
        papers: None,
        retracted: Vec::new(),
    };
    let mut transfer = Transfer { withheld_scopes, ..Transfer::new(id, Side::Source, &peer.did, &agent.did, offer) };
    transfer.note(tx, &call.caller.name, "propose", format!("offered {} to {}", agent.name, peer.name))?;
    let message = format!("A captain has proposed your transfer to {}.", peer.name);
    feed::tell(tx, &agent.did, "transfer_proposed", message, json!({"transfer_id": transfer.id}))?;
    transfer.tell(ship, tx).map(|()| transfer)
}

/// The agent's standing items in each scope.
pub fn scopes(db: &Connection, agent: &AgentDid) -> Result<Vec<(String, Count)>> {
    let rows: Vec<(String, u32, u32)> = db.all(
        "SELECT scope, sum(kind = 'belief'), sum(kind = 'event') FROM items
         WHERE agent = (SELECT rowid FROM agents WHERE did = ?) AND status = 'active' GROUP BY scope",
        agent,
    )?;
    Ok(rows.into_iter().map(|(scope, beliefs, events)| (scope, Count { beliefs, events })).collect())
}

impl Transfer {
    pub(super) fn policy(&self) -> Option<MemoryPolicy> {
        self.response.as_ref().map(|response| response.policy)
    }

    pub(super) fn takes(&self, scope: &str) -> bool {
        self.policy() == Some(MemoryPolicy::Full) && !self.withheld_scopes.iter().any(|withheld| withheld == scope)
    }

    /// What travels and what stays, as of now.
    pub(super) fn count(&self, db: &Connection) -> Result<(Count, Count)> {
        let mut travels = Count::default();
        let mut stays = Count::default();
        for (scope, count) in scopes(db, &self.agent)? {
            let total = if self.takes(&scope) { &mut travels } else { &mut stays };
            total.beliefs += count.beliefs;
            total.events += count.events;
        }
        Ok((travels, stays))
    }

    /// Whether an item with these findings stays behind: no captain can let out an own secret, or has seen a later item's.
    pub(super) fn keeps_back(&self, index: u64, findings: &BTreeSet<scan::Kind>) -> bool {
        let is_unseen = self.approved_at_size.is_some_and(|size| index >= size);
        findings.contains(&scan::Kind::OwnSecret) || is_unseen && !findings.is_empty()
    }

    /// Notes that packing left an item behind, because of what the scan found in it.
    pub(super) fn count_as_staying(&mut self, kind: Kind) {
        // Packing again after the departure leaves out what was counted the first time.
        let Some((travels, stays)) = self.offer.memory.as_mut().filter(|_| !self.offer.departed) else { return };
        let (travels, stays) = match kind {
            Kind::Belief => (&mut travels.beliefs, &mut stays.beliefs),
            Kind::Event => (&mut travels.events, &mut stays.events),
        };
        *travels = travels.saturating_sub(1);
        *stays += 1;
    }

    /// Signs the record as it now stands, for the policy that our captain approved.
    fn certify(&mut self, ship: &Ship, tx: &Tx) -> Result<()> {
        let approved = self.policy().filter(|_| self.source_approves());
        self.offer.certificate =
            certificate(ship, tx, &self.id, agents::get(tx, &self.agent)?, &self.peer, approved.unwrap_or_default())?;
        self.offer.memory = approved.map(|_| self.count(tx)).transpose()?;
        Ok(())
    }
}

pub fn approve(call: &Call, tx: &mut Tx, transfer: &mut Transfer, withheld_scopes: Option<Vec<String>>) -> Result<()> {
    let terms = transfer.response.as_ref().map(|response| response.terms);
    let terms =
        terms.ok_or_else(|| Error::conflict("no_terms", "The other ship has not stated its memory policy yet."))?;
    let changed = withheld_scopes.filter(|scopes| *scopes != transfer.withheld_scopes);
    if transfer.source_approves() && changed.is_none() {
        return Ok(());
    }
    if transfer.source_approves() && transfer.destination_approves() {
        return Err(Error::conflict(
            "under_way",
            "Both captains have approved these terms. Cancel the transfer to change them.",
        ));
    }
    if let Some(scopes) = changed {
        // Under any other policy no scope travels, so the terms are as they were.
        transfer.offer.terms += u32::from(transfer.policy() == Some(MemoryPolicy::Full));
        transfer.withheld_scopes = scopes;
    }
    transfer.offer.approves = Some(terms);
    transfer.approved_at_size = Some(log::size(tx)?);
    transfer.certify(&call.ship, tx)?;
    transfer.note(
        tx,
        &call.caller.name,
        "approve",
        format!("approved the departure of {}", agents::get(tx, &transfer.agent)?.name),
    )?;
    advance(&call.ship, tx, transfer)?;
    transfer.tell(&call.ship, tx)
}

pub fn return_to_duty(tx: &mut Tx, transfer: &Transfer) -> Result<()> {
    passed::forget_packed(tx, &transfer.id)?;
    duty::change(tx, &transfer.agent, agents::Status::Departing, agents::Status::Active)?;
    let message = if transfer.status == Status::Pending {
        "Your transfer's terms changed. You are on duty until both captains approve again."
    } else {
        "Your transfer is off. You stay on duty here."
    };
    feed::tell(
        tx,
        &transfer.agent,
        "transfer_stopped",
        message,
        json!({"transfer_id": transfer.id, "status": transfer.status}),
    )
}

/// Takes the agent off duty when both captains have approved, and puts it back if the terms change.
/// A restored destination may only have forgotten its approval, and will then promise to take the memory as it is packed.
fn advance(ship: &Ship, tx: &mut Tx, transfer: &mut Transfer) -> Result<bool> {
    let agreed = transfer.source_approves() && transfer.destination_approves();
    let off_duty = agents::status(tx, &transfer.agent)? == Some(agents::Status::Departing);
    let is_void = off_duty && !transfer.source_approves();
    if agreed && !off_duty {
        duty::change(tx, &transfer.agent, agents::Status::Active, agents::Status::Departing)?;
        transfer.certify(ship, tx)?;
        transfer.work = packing::Work::packing();
        transfer.note(tx, THE_SHIP, "pack", "took the agent off duty, since both captains have approved")?;
    } else if is_void {
        transfer.work = packing::Work::None;
        transfer.offer.manifest = None;
        files::release(tx, &transfer.id)?;
        return_to_duty(tx, transfer)?;
    }
    Ok(agreed && !off_duty || is_void)
}

pub fn memory_notice(policy: MemoryPolicy, (travels, stays): (Count, Count), source: &str) -> (String, Value) {
    let name = match policy {
        MemoryPolicy::CleanRoom => "Clean Room",
        MemoryPolicy::Selective => "Selective",
        MemoryPolicy::Full => "Full Portability",
    };
    let [travelled, stayed] = [travels, stays]
        .map(|count| format!("{} and {}", counted(count.beliefs, "belief"), counted(count.events, "event")));
    let message = format!(
        "The memory policy was {name}: {travelled} travelled; {stayed} stayed on {source}, and are yours again if you return."
    );
    (message, json!({"memory_policy": policy, "travelled": travels, "stayed_behind": stays}))
}

/// Closes the agent's life here. Its items stay, for audit and for its return.
pub fn sign_off(ship: &Ship, tx: &mut Tx, did: &AgentDid, to: &ShipDid, moves: u32) -> Result<()> {
    duty::depart(tx, did, to, moves)?;
    objects::remove_of_agent(ship, tx, did)?;
    shares::way_out::stop::of_agent(ship, tx, did, "Its sender has left this ship.")?;
    shares::in_doubt::reject_for_gone(ship, tx, did)
}

/// The commit point.
fn depart(ship: &Ship, tx: &mut Tx, transfer: &mut Transfer, peer: &Peer) -> Result<()> {
    let claims = Move::of(&transfer.offer.certificate)?;
    sign_off(ship, tx, &transfer.agent, &peer.did, claims.number)?;
    certificates::enter(ship, tx, &transfer.agent, claims.number, transfer.offer.certificate.clone())?;
    transfer.offer.departed = true;
    let (memory, mut details) =
        memory_notice(transfer.policy().unwrap_or_default(), transfer.offer.memory.unwrap_or_default(), &ship.name());
    details["transfer_id"] = transfer.id.clone().into();
    feed::tell(
        tx,
        &transfer.agent,
        "transfer_departed",
        format!("You have left for {}. {memory}", peer.name),
        details,
    )?;
    transfer.note(tx, THE_SHIP, "depart", format!("recorded the departure of {} for {}", claims.name, peer.name))
}

impl Transfer {
    fn is_promised_by(&self, ready: &Ready) -> bool {
        let manifest = self.offer.manifest.as_ref().map(Hash::of_json);
        ready.transfer_id == self.id && ready.agent == self.agent && Some(ready.manifest) == manifest
    }

    pub(super) fn ending(&self) -> Option<Ending> {
        let ended = matches!(self.status, Status::Rejected | Status::Cancelled);
        ended.then(|| Ending { rejected: self.status == Status::Rejected, reason: self.reason.clone() })
    }

    /// Ends the transfer because the peer has.
    pub(super) fn end_as_told(&mut self, tx: &mut Tx, peer: &Peer, ending: Ending) -> Result<()> {
        let (status, verb) =
            if ending.rejected { (Status::Rejected, "rejected") } else { (Status::Cancelled, "cancelled") };
        self.abandon(tx, status, ending.reason.as_deref().map(clipped))?;
        self.note(tx, THE_SHIP, "end", format!("heard that {} {verb} the transfer", peer.name))
    }
}

fn load(sending: &mut Sending, work: &Work) -> Result<String> {
    let ship = sending.ship;
    let db = sending.db;
    let transfer = super::get(db, &work.key)?;
    let ending = transfer.ending();
    let mut offer = transfer.offer;
    offer.papers = ending.is_none().then(|| certificates::papers(ship, db, &transfer.agent)).transpose()?;
    if offer.departed {
        offer.retracted = facts::retracted_by(db, &transfer.agent)?;
    }
    sending.attachments = offer.manifest.iter().flat_map(|manifest| manifest.all()).map(|file| file.hash).collect();
    let ready = transfer.response.and_then(|response| response.ready).filter(|_| offer.departed);
    let promise = ready.zip(Identity::of(ship).histories.get(db, &transfer.peer)?).map(|(ready, theirs)| {
        let branch = theirs.branch_to(ready["key_id"].as_str().unwrap_or_default());
        (ready, branch)
    });
    Ok(serde_json::to_string(&Stance {
        transfer_id: transfer.id,
        stance: offer,
        ending,
        log_size: sending.checkpoint.size,
        promise,
    })?)
}

/// A refusal ends a transfer on either side, unless the agent has departed and it must finish.
pub fn answered(ship: &Ship, tx: &mut Tx, peer: &Peer, work: &Work, answer: Result<Value, Refusal>) -> Result<()> {
    let mut transfer = super::get(tx, &work.key)?;
    let Err(refusal) = answer else { return Ok(()) };
    let event = if refusal.code == Code::UnknownAgent { Event::PeerHasNoTransfer } else { Event::PeerRefuses };
    match transfer.on(event) {
        Step::NoteRefusal => {
            let deed = format!("was refused by {}: {}", peer.name, refusal.message.trim_end_matches('.'));
            transfer.note(tx, THE_SHIP, "refused", deed)?;
            transfer.save(ship, tx)
        }
        Step::CallOff => {
            transfer.end_as_told(tx, peer, Ending { rejected: transfer.outgoing, reason: Some(refusal.message) })?;
            transfer.tell(ship, tx)
        }
        _ => Ok(()),
    }
}

pub fn check_response(arrival: &Arrival) -> Result<Apply> {
    let Stance { transfer_id, stance: response, ending, log_size, .. }: Stance<Response> = arrival.body()?;
    let ready = response.ready.clone().map(|ready| signed::verify::<Ready>(ready, arrival.history)).transpose()?;
    let said_at = (arrival.history.recoveries(), log_size);
    Ok(Box::new(move |ship, tx, peer| {
        let transfer = super::find(tx, &transfer_id)?.filter(|transfer| transfer.outgoing && transfer.peer == peer.did);
        let mut transfer = transfer.ok_or_else(|| Code::UnknownAgent.because("The source has no such transfer."))?;
        if said_at <= transfer.heard {
            return Ok(Answer::DONE);
        }
        transfer.heard = said_at;
        // An arrival counts before an ending, and an ending before anything else.
        let has_arrived = response.arrived_at.is_some() && (transfer.offer.departed || ending.is_none());
        let event = match &ending {
            _ if has_arrived => Event::PeerArrived,
            Some(_) => Event::PeerCallsOff,
            None => Event::PeerNegotiates,
        };
        let news = match (transfer.on(event), ending) {
            (Step::Repeat, _) => true,
            (Step::Complete, _) => complete(tx, &mut transfer, peer, &response).map(|()| false)?,
            (Step::CallOff, Some(ending)) => transfer.end_as_told(tx, peer, ending).map(|()| false)?,
            (Step::Negotiate, _) => {
                let changed = hear(ship, tx, &mut transfer, peer, response)?;
                let is_promised = ready.map(|ready| transfer.is_promised_by(&ready.statement));
                match is_promised.filter(|_| transfer.on(Event::PeerPromises) == Step::Depart) {
                    Some(true) => depart(ship, tx, &mut transfer, peer).map(|()| true)?,
                    Some(false) => drop_stale_promise(tx, &mut transfer, peer).map(|()| true)?,
                    None => changed,
                }
            }
            _ => false,
        };
        if news { transfer.tell(ship, tx) } else { transfer.save(ship, tx) }.map(|()| Answer::DONE)
    }))
}

/// A promise cannot be changed, so one for memory that is no longer on offer can never be taken up.
fn drop_stale_promise(tx: &mut Tx, transfer: &mut Transfer, peer: &Peer) -> Result<()> {
    let reason = "The destination agreed to terms that have changed since. Propose the transfer again.";
    transfer.abandon(tx, Status::Cancelled, Some(reason.into()))?;
    transfer.note(tx, THE_SHIP, "end", format!("cancelled the transfer, since {} promised on older terms", peer.name))
}

fn complete(tx: &mut Tx, transfer: &mut Transfer, peer: &Peer, response: &Response) -> Result<()> {
    transfer.response.iter_mut().for_each(|held| held.arrived_at = response.arrived_at);
    transfer.status = Status::Completed;
    transfer.work = packing::Work::None;
    files::release(tx, &transfer.id)?;
    transfer.note(tx, THE_SHIP, "complete", format!("heard that the agent has arrived on {}", peer.name))
}

/// Takes in the destination's stance. Returns whether ours has changed.
fn hear(ship: &Ship, tx: &mut Tx, transfer: &mut Transfer, peer: &Peer, response: Response) -> Result<bool> {
    let terms = |response: &Response| (response.terms, response.policy);
    let changed = transfer.response.as_ref().is_some_and(|held| terms(held) != terms(&response));
    let approved_before = transfer.destination_approves();
    transfer.response = Some(response);
    if changed {
        transfer.offer.approves = None;
        transfer.approved_at_size = None;
        transfer.certify(ship, tx)?;
        transfer.note(
            tx,
            THE_SHIP,
            "terms",
            format!("heard that {} changed its memory policy, so both captains must approve again", peer.name),
        )?;
    }
    if transfer.destination_approves() && !approved_before {
        transfer.note(tx, THE_SHIP, "approved", format!("heard that {} approved the transfer", peer.name))?;
    }
    Ok(advance(ship, tx, transfer)? || changed)
}
