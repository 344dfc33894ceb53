//! Telling peers which agents live here, with the papers that prove it, and hearing the same.

use quarterdeck_protocol::{
    AgentDid, Code, ShipDid, Verified,
    identity::{
        History,
        papers::{Papers, Residence},
    },
    item, limits,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::{Status, sight};
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        feature::Part,
        identity::Identity,
        peers,
        post::{Answer, Apply, Arrival, Class, Topic, outbox, send::Sending},
        ship::Ship,
    },
};

pub const AGENT: Topic = Topic::new("agent", Class::Upkeep, check).loaded(load);
/// The same news, queued behind the shares that the agent sent before it left.
pub const AGENT_LEFT: Topic = Topic::new("agent.left", Class::Bulk, check).loaded(load);

#[derive(Serialize, Deserialize)]
struct Listing {
    name: String,
    papers: Papers,
    /// The sender's log size, which orders its listings of one agent.
    log_size: u64,
}

/// Hears that a peer, whose history it is given, has shown an agent's valid papers.
pub struct PapersSeen(pub fn(&Ship, &mut Tx, &History, &Papers) -> Result<()>);

impl Part for PapersSeen {}

pub(super) fn send(ship: &Ship, tx: &mut Tx, peer: &ShipDid, agent: &AgentDid) -> Result<()> {
    match super::status(tx, agent)? {
        Some(Status::Retired) => sight::hide(ship, tx, peer, agent),
        Some(Status::Departed) => outbox::post(ship, tx, peer, &AGENT_LEFT, agent, &()),
        _ => outbox::post(ship, tx, peer, &AGENT, agent, &()),
    }
}

pub fn announce(ship: &Ship, tx: &mut Tx, agent: &AgentDid) -> Result<()> {
    for peer in peers::admitted(tx)? {
        if sight::sees(tx, &peer, agent)? {
            send(ship, tx, &peer, agent)?;
        }
    }
    Ok(())
}

pub fn send_all(ship: &Ship, tx: &mut Tx, peer: &ShipDid) -> Result<()> {
    sight::seen_by(tx, peer)?.iter().try_for_each(|agent| send(ship, tx, peer, agent))
}

fn load(sending: &mut Sending, work: &outbox::Work) -> Result<String> {
    let mut papers = super::certificates::papers(sending.ship, sending.db, &work.key_as())?;
    // The envelope keeps the peer up to date with our own history.
    papers.histories.remove(sending.ship.did());
    let name = super::get(sending.db, &work.key)?.name;
    Ok(serde_json::to_string(&Listing { name, papers, log_size: sending.checkpoint.size })?)
}

/// Verifies papers against the key histories that we hold, the sender's newest among them.
pub fn verify_papers(ship: &Ship, db: &Connection, sender: &History, papers: &Papers) -> Result<Verified<Residence>> {
    let stored = |did: &ShipDid| Some(History::clone(&*Identity::of(ship).histories.get(db, did).ok()??));
    Ok(papers.verify(&|did| if did == sender.did() { Some(sender.clone()) } else { stored(did) })?)
}

fn check(arrival: &Arrival) -> Result<Apply> {
    let Listing { name, papers, log_size } = arrival.body()?;
    Code::Malformed
        .unless(item::is_agent_name(&name) && log_size < 1 << 53, "The agent's name is not a usable one.")?;
    let residence = verify_papers(arrival.ship, arrival.db, arrival.history, &papers)?;
    let history = arrival.history.clone();
    let recoveries = arrival.history.recoveries();
    Ok(Box::new(move |ship, tx, peer| {
        super::certificates::refresh(tx, &history, &papers)?;
        super::moves::note(tx, &papers)?;
        for seen in ship.features.all::<PapersSeen>() {
            seen.0(ship, tx, &history, &papers)?;
        }
        let is_listed =
            tx.exists("SELECT 1 FROM peer_agents WHERE peer = ? AND did = ?", (&peer.did, &residence.agent))?;
        let count = "SELECT count(*) FROM peer_agents WHERE peer = ?";
        let crowded = !is_listed && tx.one::<u64>(count, &peer.did)? >= limits::AGENTS_PER_PEER;
        Code::TooLarge.unless(!crowded, "The sender has listed too many agents.")?;
        tx.run(
            "INSERT INTO peer_agents VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE
             SET (name, present, moves, lives_on, recoveries, log_size, hidden) =
                 (excluded.name, excluded.present, excluded.moves, excluded.lives_on, excluded.recoveries, excluded.log_size, 0)
             WHERE (excluded.recoveries, excluded.log_size) >= (recoveries, log_size)",
            (&peer.did, &residence.agent, name, residence.ship == peer.did, residence.moves, &residence.ship, recoveries, log_size),
        )?;
        tx.changed();
        Ok(Answer::DONE)
    }))
}

/// Drops the agents that a recovered peer listed before its recovery and has not listed again.
pub fn forget_unrenewed(tx: &Tx, peer: &History) -> Result<()> {
    tx.run("DELETE FROM peer_agents WHERE peer = ? AND present AND recoveries < ?", (peer.did(), peer.recoveries()))
        .map(drop)
}
