//! Moving an agent between ships.
//!
//! Each side sends its whole present stance, and a later stance replaces an earlier one, so lost,
//! repeated and reordered messages all end the same. The source's block of departure is the commit
//! point: before it the agent can return to duty, and after it the destination must finish.

pub mod arrival;
pub mod catch_up;
pub mod destination;
pub mod findings;
pub mod orders;
pub mod packing;
pub mod routes;
pub mod source;
mod tables;
pub mod view;

use quarterdeck_protocol::{
    AgentDid, ShipDid, Time, limits,
    transfer::{
        Offer, Response,
        stages::{self, Event, Side, Stage, Step},
    },
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        feature::Feature,
        log::acts::Act,
        post::outbox,
        ship::{Ship, Task, While},
    },
    features::{
        agents::{duty::Posting, roster::PapersSeen},
        files::{self, fetch::FetchEnded},
    },
};

pub fn feature() -> Feature {
    Feature::default()
        .with(tables::TABLES)
        .with(routes::routes())
        .with(findings::routes())
        .with(orders::routes())
        .with(source::OFFER)
        .with(destination::RESPONSE)
        .with(PapersSeen(|ship, tx, sender, papers| catch_up::follow_peers_papers(ship, tx, sender, papers).map(drop)))
        .with(FetchEnded(packing::wake))
        .with(Task::new(While::Open, packing::keep_working))
        .with_state::<packing::Wakes>()
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TransferStatus)]
pub enum Status {
    Pending,
    Completed,
    Rejected,
    Cancelled,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = TransferStep)]
pub struct HistoryLine {
    pub time: Time,
    pub summary: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Transfer {
    id: String,
    outgoing: bool,
    peer: ShipDid,
    agent: AgentDid,
    status: Status,
    reason: Option<String>,
    /// The source's stance and the destination's. One is ours, the other the last that we heard.
    offer: Offer,
    response: Option<Response>,
    /// When the peer took its stance: its count of recoveries, then its log's size.
    heard: (usize, u64),
    /// At the source: scopes that stay behind whatever the policy.
    withheld_scopes: Vec<String>,
    /// At the source: the size of our log when our captain approved, having seen what the scan found up to there.
    #[serde(default)]
    approved_at_size: Option<u64>,
    posting: Option<Posting>,
    /// The work in hand on the agent's memory.
    #[serde(rename = "cargo")]
    work: packing::Work,
    steps: Vec<HistoryLine>,
}

pub fn find(db: &Connection, id: &str) -> Result<Option<Transfer>> {
    Ok(db.maybe::<Stored<Transfer>>("SELECT state FROM transfers WHERE id = ?", id)?.map(|stored| stored.0))
}

fn get(db: &Connection, id: &str) -> Result<Transfer> {
    find(db, id)?.ok_or_else(|| Error::not_found(format!("There is no transfer {id}.")))
}

fn open(db: &Connection) -> Result<Vec<Transfer>> {
    let stored: Vec<Stored<Transfer>> =
        db.all("SELECT state FROM transfers WHERE status = 'pending' ORDER BY number", ())?;
    Ok(stored.into_iter().map(|stored| stored.0).collect())
}

impl Transfer {
    fn new(id: String, side: Side, peer: &ShipDid, agent: &AgentDid, offer: Offer) -> Self {
        Self {
            id,
            outgoing: side == Side::Source,
            peer: peer.clone(),
            agent: agent.clone(),
            status: Status::Pending,
            reason: None,
            offer,
            response: None,
            heard: (0, 0),
            withheld_scopes: Vec::new(),
            approved_at_size: None,
            posting: None,
            work: packing::Work::None,
            steps: Vec::new(),
        }
    }

    /// An approval counts only for the other side's present terms.
    fn source_approves(&self) -> bool {
        self.response.as_ref().is_some_and(|response| self.offer.approves == Some(response.terms))
    }

    fn destination_approves(&self) -> bool {
        self.response.as_ref().is_some_and(|response| response.approves == Some(self.offer.terms))
    }

    fn is_ready(&self) -> bool {
        self.response.as_ref().is_some_and(|response| response.ready.is_some())
    }

    /// Follows from the two stances, which are what is stored and sent.
    fn stage(&self) -> Stage {
        match self.status {
            Status::Completed => Stage::Completed,
            Status::Rejected | Status::Cancelled => Stage::CalledOff,
            Status::Pending if self.offer.departed => Stage::Departed,
            Status::Pending if self.is_ready() => Stage::Ready,
            Status::Pending if self.response.is_none() => Stage::Offered,
            Status::Pending if !self.source_approves() || !self.destination_approves() => Stage::Approving,
            Status::Pending if self.offer.manifest.is_none() => Stage::Packing,
            Status::Pending if matches!(self.work, packing::Work::Packing { .. }) => Stage::Packing,
            Status::Pending => Stage::Sending,
        }
    }

    /// What this ship is to do about an event.
    fn on(&self, event: Event) -> Step {
        let side = if self.outgoing { Side::Source } else { Side::Destination };
        stages::step(side, self.stage(), event)
    }

    fn awaits_us(&self) -> bool {
        let approved = if self.outgoing { self.source_approves() } else { self.destination_approves() };
        self.stage() == Stage::Approving && !approved
    }

    fn note(&mut self, tx: &mut Tx, actor: &str, action: &str, deed: impl AsRef<str>) -> Result<()> {
        let act = Act::new(actor, &format!("transfer.{action}"), deed)
            .change((), json!({"transfer_id": self.id, "agent": self.agent}));
        self.steps.push(HistoryLine { time: tx.now, summary: act.summary.clone() });
        if self.steps.len() > limits::TRANSFER_STEPS {
            self.steps.remove(1);
        }
        act.record(tx)
    }

    fn save(&self, ship: &Ship, tx: &mut Tx) -> Result<()> {
        let reserved = self.posting.as_ref().filter(|_| self.status == Status::Pending).map(|posting| &posting.name);
        tx.run(
            "INSERT INTO transfers VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE
             SET status = ?5, awaits_us = ?6, reserved_name = ?7, state = ?8",
            (&self.id, self.outgoing, &self.peer, &self.agent, self.status, self.awaits_us(), reserved, Stored(self)),
        )?;
        tx.changed();
        packing::wake(ship, tx);
        Ok(())
    }

    /// Saves, and sends the peer our stance as it then stands.
    fn tell(&self, ship: &Ship, tx: &mut Tx) -> Result<()> {
        self.save(ship, tx)?;
        outbox::post(
            ship,
            tx,
            &self.peer,
            if self.outgoing { &source::OFFER } else { &destination::RESPONSE },
            &self.id,
            &(),
        )
    }

    /// Ends a transfer whose agent has not departed, and puts it back on duty.
    fn abandon(&mut self, tx: &mut Tx, status: Status, reason: Option<String>) -> Result<()> {
        self.status = status;
        self.reason = reason;
        self.work = packing::Work::None;
        if self.outgoing {
            source::return_to_duty(tx, self)?;
        }
        files::release(tx, &self.id)
    }
}
