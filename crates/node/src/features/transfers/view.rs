//! A transfer as either side's captain sees it.

use quarterdeck_protocol::{
    AgentDid, ShipDid, Time,
    check::{Check, Outcome},
    identity::papers::{Assignment, Move},
    transfer::{Count, Manifest, MemoryPolicy, stages::Stage},
};
use rusqlite::Connection;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{HistoryLine, Status, Transfer, source};
use crate::{
    base::Result,
    core::{peers, post::link::Links, ship::Ship},
    features::{
        agents::{self, duty::Posting},
        files,
    },
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TransferStage)]
pub enum ShownStage {
    /// The destination has not stated its policy yet.
    Offered,
    Approving,
    Packing,
    Sending,
    /// The destination has promised to take the agent, and can no longer refuse.
    Ready,
    /// Past the commit point.
    Departed,
    Ended,
}

impl From<Stage> for ShownStage {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Offered => Self::Offered,
            Stage::Approving => Self::Approving,
            Stage::Packing => Self::Packing,
            Stage::Sending => Self::Sending,
            Stage::Ready => Self::Ready,
            Stage::Departed => Self::Departed,
            Stage::Completed | Stage::CalledOff => Self::Ended,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TransferStall)]
pub enum Stall {
    LinkDown,
    PeerPaused,
    PeerBlocked,
    PeerInConflict,
}

#[derive(Serialize, ToSchema)]
#[schema(as = TransferScope)]
pub struct Scope {
    pub scope: String,
    #[serde(flatten)]
    pub count: Count,
    pub travels: bool,
}

/// The certificate's claims.
#[derive(Serialize, ToSchema)]
#[schema(as = TransferRecord)]
pub struct Record {
    pub move_number: u32,
    pub rank: String,
    pub trust: f64,
    /// Empty, like `skills`, until the source approves a policy that lets them travel.
    pub qualifications: Vec<String>,
    pub skills: Vec<String>,
    pub assignments: Vec<Assignment>,
}

/// What the agent can do, as its ship has it now.
#[derive(Serialize, ToSchema)]
#[schema(as = TransferAbilities)]
pub struct Abilities {
    pub qualifications: Vec<String>,
    pub skills: Vec<String>,
    /// Whether the destination's memory policy lets them travel.
    pub travel: bool,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Transfer)]
pub struct TransferView {
    pub transfer_id: String,
    pub outgoing: bool,
    pub agent: String,
    pub agent_did: AgentDid,
    pub peer_did: ShipDid,
    pub peer_name: String,
    pub status: Status,
    pub stage: ShownStage,
    pub awaits_us: bool,
    /// Why it cannot move on now, if the cause lies between the two ships.
    pub stalled: Option<Stall>,
    pub approved_by_us: bool,
    pub approved_by_them: bool,
    /// Names the present terms. An approval that quotes it holds for no others.
    pub terms: Option<u32>,
    pub memory_policy: Option<MemoryPolicy>,
    pub reason: Option<String>,
    /// The destination learns these two once the source has approved.
    pub travels: Option<Count>,
    pub stays: Option<Count>,
    /// Known to the source alone, like `scopes`.
    pub withheld_scopes: Vec<String>,
    pub scopes: Vec<Scope>,
    pub bytes_total: Option<u64>,
    /// Known to the destination alone.
    pub bytes_received: Option<u64>,
    pub record: Record,
    /// Known to the source alone, from the destination's answer until the departure.
    pub abilities: Option<Abilities>,
    /// Whether approval must give the agent another name.
    pub name_clash: bool,
    /// How the agent serves at the destination, or will. Absent if the transfer was called off.
    pub posting: Option<Posting>,
    pub certificate: Value,
    /// What the destination checked. An offer that fails one is refused.
    pub checks: Vec<Check>,
    pub created_at: Option<Time>,
    pub history: Vec<HistoryLine>,
}

fn checks(claims: &Move) -> Vec<Check> {
    let earlier = claims.number.saturating_sub(1);
    [
        ("certificate", "signed by the source, and addressed to this ship".into()),
        ("birth", "signed by the ship of birth, and in its ledger".into()),
        (
            "moves",
            if earlier == 0 {
                "none before this one".into()
            } else {
                format!("{earlier} before this one, each in its issuer's ledger")
            },
        ),
        ("freshness", format!("move {} is later than any that we knew of", claims.number)),
    ]
    .map(|(name, detail): (_, String)| Check::new(name, Outcome::Passed, detail))
    .into()
}

impl Transfer {
    fn stall(&self, ship: &Ship, db: &Connection) -> Result<Option<Stall>> {
        let peer = peers::find(db, &self.peer)?.filter(|_| self.status == Status::Pending);
        Ok(peer.and_then(|peer| match peer.status {
            peers::Status::Paused => Some(Stall::PeerPaused),
            peers::Status::Blocked => Some(Stall::PeerBlocked),
            peers::Status::Conflict => Some(Stall::PeerInConflict),
            peers::Status::Pending | peers::Status::Admitted => {
                (!Links::of(ship).to(&peer.did).view().up).then_some(Stall::LinkDown)
            }
        }))
    }

    fn abilities(&self, db: &Connection, policy: MemoryPolicy) -> Result<Abilities> {
        let agents::Agent { qualifications, skills, .. } = agents::get(db, &self.agent)?;
        Ok(Abilities { qualifications, skills, travel: policy >= MemoryPolicy::Selective })
    }

    pub fn view(self, ship: &Ship, db: &Connection) -> Result<TransferView> {
        let claims = Move::of(&self.offer.certificate)?;
        let is_open = self.status == Status::Pending && !self.offer.departed;
        let scopes = if self.outgoing && is_open { source::scopes(db, &self.agent)? } else { Vec::new() };
        let memory =
            if self.outgoing && is_open && self.response.is_some() { Some(self.count(db)?) } else { self.offer.memory };
        let files = self.offer.manifest.as_ref().map(Manifest::all);
        let fetching = files.as_deref().filter(|_| !self.outgoing && self.status == Status::Pending);
        let approvals = (self.source_approves(), self.destination_approves());
        let (approved_by_us, approved_by_them) = if self.outgoing { approvals } else { (approvals.1, approvals.0) };
        let returning = agents::status(db, &self.agent)?.is_some();
        Ok(TransferView {
            peer_name: peers::name_of(ship, db, &self.peer)?,
            stage: self.stage().into(),
            awaits_us: self.awaits_us(),
            stalled: self.stall(ship, db)?,
            abilities: self
                .policy()
                .filter(|_| self.outgoing && is_open)
                .map(|policy| self.abilities(db, policy))
                .transpose()?,
            terms: self.terms_to_approve(),
            memory_policy: self.policy(),
            travels: memory.map(|(travels, _)| travels),
            stays: memory.map(|(_, stays)| stays),
            scopes: scopes
                .into_iter()
                .map(|(scope, count)| Scope { travels: self.takes(&scope), scope, count })
                .collect(),
            bytes_total: files.as_ref().map(|files| files.iter().map(|file| file.size).sum()),
            bytes_received: fetching
                .map(|files| files::fetch::progress(db, &self.peer, files))
                .transpose()?
                .map(|progress| progress.bytes),
            name_clash: !self.outgoing
                && self.awaits_us()
                && !returning
                && agents::checked_name(db, &self.agent, &claims.name).is_err(),
            checks: if self.outgoing { Vec::new() } else { checks(&claims) },
            created_at: self.steps.first().map(|step| step.time),
            record: Record {
                move_number: claims.number,
                rank: claims.rank,
                trust: claims.trust,
                qualifications: claims.qualifications,
                skills: claims.skills,
                assignments: claims.assignment_history,
            },
            agent: claims.name,
            transfer_id: self.id,
            outgoing: self.outgoing,
            agent_did: self.agent,
            peer_did: self.peer,
            status: self.status,
            approved_by_us,
            approved_by_them,
            reason: self.reason,
            withheld_scopes: self.withheld_scopes,
            posting: self.posting.filter(|_| matches!(self.status, Status::Pending | Status::Completed)),
            certificate: self.offer.certificate,
            history: self.steps,
        })
    }

    /// Rises with each change that our captain must see before approving. The source's captain sets its own side's
    /// terms in the approval; the destination's come from Standing Orders, which any captain can change meanwhile.
    pub(super) fn terms_to_approve(&self) -> Option<u32> {
        let destination = self.response.as_ref()?.terms;
        Some(if self.outgoing { destination } else { destination.saturating_add(self.offer.terms) })
    }
}
