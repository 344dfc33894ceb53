//! Transfers after a recovery. The highest valid move says where an agent lives, whatever a ship has forgotten.

use quarterdeck_protocol::{
    AgentDid, ShipDid,
    identity::{
        History,
        papers::{Move, Papers},
    },
    transfer::stages::{Event, Step},
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Status, Transfer, destination, packing, source};
use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        identity::{Identity, compromises::Notice},
        log::acts::{Act, THE_SHIP},
        peers::{self, Peer},
        ship::Ship,
    },
    features::agents::{self, Agent, certificates, feed, roster},
};

#[derive(Serialize, Deserialize)]
pub struct Missed {
    /// The papers of agents that have moved between the two ships.
    papers: Vec<Papers>,
    /// Arrivals that it lost, and that we will send again.
    arrivals: usize,
}

/// A recovered source may have forgotten what it agreed, so it calls off each move that it has not
/// committed. One that it had committed comes back with the destination's papers.
pub fn after_own_recovery(ship: &Ship, tx: &mut Tx) -> Result<()> {
    for mut transfer in super::open(tx)? {
        if transfer.on(Event::WeRecover) == Step::CallOff {
            transfer.abandon(
                tx,
                Status::Cancelled,
                Some("The source recovered its key before the agent had left.".into()),
            )?;
            transfer.note(tx, THE_SHIP, "end", "cancelled the transfer because of its recovery")?;
        }
        transfer.tell(ship, tx)?;
    }
    Ok(())
}

pub fn gather(ship: &Ship, tx: &mut Tx, peer: &Peer, notice: &Notice) -> Result<Missed> {
    let mut missed = Missed { papers: papers_of_moves(ship, tx, &peer.did)?, arrivals: 0 };
    for Stored(mut transfer) in tx.all::<Stored<Transfer>>(
        "SELECT state FROM transfers WHERE peer = ? AND status IN ('pending', 'completed')",
        &peer.did,
    )? {
        let arrived_at = transfer.response.as_ref().and_then(|response| response.arrived_at);
        if transfer.outgoing
            && transfer.on(Event::PeerLostArrival) == Step::PackAgain
            && arrived_at.is_some_and(|index| index >= notice.log_size)
            && is_last_move(tx, &transfer)?
        {
            transfer.status = Status::Pending;
            transfer.work = packing::Work::packing();
            transfer.offer.manifest = None;
            transfer.note(
                tx,
                THE_SHIP,
                "repeat",
                format!("is sending the agent to {} again, which has lost its arrival", peer.name),
            )?;
            missed.arrivals += 1;
        }
        if transfer.status == Status::Pending {
            transfer.tell(ship, tx)?;
        }
    }
    Ok(missed)
}

fn is_last_move(tx: &Tx, transfer: &Transfer) -> Result<bool> {
    Ok(Move::of(&transfer.offer.certificate)?.number == destination::highest_move(tx, &transfer.agent)?)
}

/// Returns how many transfers were news.
pub fn apply(ship: &Ship, tx: &mut Tx, peer: &Peer, notice: &Notice, missed: Missed) -> Result<usize> {
    let sender = Identity::of(ship)
        .histories
        .get(tx, &peer.did)?
        .ok_or_else(|| Error::damaged("a peer's key history is missing"))?;
    let mut news = missed.arrivals.min(1 << 20);
    for papers in &missed.papers {
        if roster::verify_papers(ship, tx, &sender, papers).is_ok() {
            agents::moves::note(tx, papers)?;
            let is_news = follow_peers_papers(ship, tx, &sender, papers)? || heard_early(tx, peer, notice, papers)?;
            news += usize::from(is_news);
        }
    }
    Ok(news)
}

/// Whether a listing of the agent overtook the peer's answer, and brought the departure that the restore had lost.
fn heard_early(db: &Connection, peer: &Peer, notice: &Notice, papers: &Papers) -> Result<bool> {
    let entered_since = "SELECT 1 FROM agents
        JOIN agent_blocks ON agent = did AND agent_blocks.number = moves JOIN ledger ON idx = agent_blocks.block
        WHERE did = ? AND status = 'departed' AND moved_to = ? AND log_idx >= ?";
    Ok(notice.restored
        && db.exists(entered_since, (papers.birth.block.subject.as_str(), &peer.did, notice.log_size))?)
}

/// The papers of each agent that has moved between this ship and the peer.
pub fn papers_of_moves(ship: &Ship, db: &Connection, peer: &ShipDid) -> Result<Vec<Papers>> {
    let select = "SELECT DISTINCT agent FROM transfers
        WHERE peer = ? AND status IN ('pending', 'completed') AND state ->> '$.offer.departed'";
    // Papers with a block from this very commit have no proof yet; the roster brings them.
    Ok(db.all(select, peer)?.iter().filter_map(|agent| certificates::papers(ship, db, agent).ok()).collect())
}

/// An agent that we think is ours, and the move by which its verified papers show that we sent it away.
pub fn sent_away(ship: &Ship, db: &Connection, papers: &Papers) -> Result<Option<(Agent, Move)>> {
    let agent = agents::find(db, &AgentDid::from(papers.birth.block.subject.as_str()))?;
    let Some(agent) = agent.filter(|agent| agent.status != agents::Status::Departed) else { return Ok(None) };
    // The papers may branch before our own stay; only our own certificate takes the agent from us.
    let ours =
        papers.moves.get(agent.moves as usize).filter(|record| record.certificate()["issuer"] == ship.did().as_str());
    Ok(ours.map(|record| Move::of(record.certificate())).transpose()?.map(|claims| (agent, claims)))
}

/// Ends our open transfers of an agent that has left. The one that it left by, if it is named, is complete.
pub fn call_off_transfers(ship: &Ship, tx: &mut Tx, agent: &AgentDid, left_by: Option<&str>) -> Result<()> {
    let select = "SELECT state FROM transfers WHERE agent = ? AND outgoing";
    for Stored(mut transfer) in tx.all::<Stored<Transfer>>(select, agent)? {
        if Some(transfer.id.as_str()) == left_by {
            transfer.status = Status::Completed;
            transfer.reason = None;
            transfer.offer.departed = true;
            transfer.work = packing::Work::None;
            transfer.save(ship, tx)?;
        } else if transfer.on(Event::AgentLeftOtherwise) == Step::CallOff {
            transfer.abandon(tx, Status::Cancelled, Some("The agent had already left this ship.".into()))?;
            transfer.tell(ship, tx)?;
        }
    }
    Ok(())
}

/// As `follow_papers`, for papers that leave their sender's key history to the envelope.
pub fn follow_peers_papers(ship: &Ship, tx: &mut Tx, sender: &History, papers: &Papers) -> Result<bool> {
    let mut papers = papers.clone();
    papers.histories.insert(sender.did().clone(), sender.events());
    follow_papers(ship, tx, &papers)
}

/// Lets go of an agent that we think is ours, if verified papers show that we have sent it away.
pub fn follow_papers(ship: &Ship, tx: &mut Tx, papers: &Papers) -> Result<bool> {
    let Some((agent, claims)) = sent_away(ship, tx, papers)? else { return Ok(false) };
    let mut papers = papers.clone();
    papers.moves.truncate(claims.number as usize);
    certificates::store_papers(tx, &agent.did, &papers)?;
    source::sign_off(ship, tx, &agent.did, &claims.destination, claims.number)?;
    let certificate = certificates::issue(ship, tx, quarterdeck_protocol::identity::credential::TRANSFER, &claims)?;
    certificates::enter(ship, tx, &agent.did, claims.number, certificate)?;
    call_off_transfers(ship, tx, &agent.did, Some(&claims.transfer_id))?;
    let to = peers::name_of(ship, tx, &claims.destination)?;
    feed::tell(
        tx,
        &agent.did,
        "transfer_departed",
        format!("This ship had lost the record of your move to {to}."),
        json!({"transfer_id": claims.transfer_id}),
    )?;
    Act::new(THE_SHIP, "transfer.missed", format!("learnt that {} had moved to {to}", agent.name)).record(tx)?;
    Ok(true)
}
