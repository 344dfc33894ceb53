//! An agent's papers: its birth and every move, each proved to stand in its issuer's ledger.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    History,
    key_event::KeyEvent,
    keys,
    ledger::{Block, Kind},
};
use crate::{
    AgentDid, Code, Hash, Refusal, ShipDid, Time, Verified,
    log::{self, Checkpoint, Salt, merkle},
};

/// The subject of a birth certificate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Birth {
    pub id: AgentDid,
    pub name: String,
    pub vessel_name: String,
    pub rank: String,
}

/// The subject of a transfer certificate. Rank and trust are the issuer's claims.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    pub id: AgentDid,
    pub transfer_id: String,
    /// 1 for the agent's first move. The highest valid one says where it lives.
    pub number: u32,
    pub destination: ShipDid,
    pub name: String,
    pub vessel_name: String,
    pub rank: String,
    pub trust: f64,
    pub qualifications: Vec<String>,
    pub skills: Vec<String>,
    pub assignment_history: Vec<Assignment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Assignment {
    pub ship: ShipDid,
    pub ship_name: String,
    pub joined_at: Time,
    pub departed_at: Option<Time>,
}

/// The proof that a ship logged a block of its ledger.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inclusion {
    pub salt: Salt,
    pub log_index: u64,
    pub path: Vec<Hash>,
    pub checkpoint: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub block: Block,
    pub inclusion: Inclusion,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Papers {
    pub birth: Recorded,
    pub moves: Vec<Recorded>,
    /// The key history of each issuer, for ships that have never met it.
    pub histories: BTreeMap<ShipDid, Vec<KeyEvent>>,
}

/// Where valid papers say that an agent lives.
#[derive(Debug)]
pub struct Residence {
    pub agent: AgentDid,
    pub ship: ShipDid,
    pub moves: u32,
}

impl Recorded {
    pub fn certificate(&self) -> &Value {
        self.block.credential.as_ref().unwrap_or(&Value::Null)
    }

    pub fn verify(&self, kind: Kind, issuer: &History) -> Result<(), Refusal> {
        Code::BadCertificate.unless(self.block.kind == kind, "The ledger block is of another kind.")?;
        self.block.check_content(issuer)?;
        Code::CompromisedKey
            .unless(!self.block.is_void(issuer), "The certificate was signed with a key since declared compromised.")?;
        self.inclusion.verify(&self.block, issuer)
    }
}

impl Inclusion {
    pub fn verify(&self, block: &Block, issuer: &History) -> Result<(), Refusal> {
        let checkpoint = Checkpoint::verify(&self.checkpoint, issuer)?;
        let leaf = log::leaf(log::Kind::Ledger.name(), block.time, self.salt.hash(&block.log_content()));
        merkle::verify_inclusion(&self.path, checkpoint.tree(), self.log_index, leaf)
            .map_err(|_| Code::BadCertificate.because("The certificate is not in its issuer's ledger."))
    }
}

impl Move {
    pub fn of(certificate: &Value) -> Result<Self, Refusal> {
        Ok(Self::deserialize(&certificate["credentialSubject"])?)
    }
}

impl Papers {
    /// Follows the agent from birth through each move. `held` gives the history that we hold for
    /// a ship, which counts unless the carried one beats it.
    pub fn verify(&self, held: &dyn Fn(&ShipDid) -> Option<History>) -> Result<Verified<Residence>, Refusal> {
        let need = |holds, message| Code::BadCertificate.unless(holds, message);
        let agent = AgentDid::from(self.birth.block.subject.as_str());
        let mut ship =
            keys::birth_ship(&agent).ok_or_else(|| Code::BadCertificate.because("This is not an agent's DID."))?;
        let mut histories = BTreeMap::new();
        let mut check = |record: &Recorded, kind, ship: &ShipDid| {
            if !histories.contains_key(ship) {
                let carried = self.histories.get(ship).map_or(&[][..], Vec::as_slice);
                histories.insert(ship.clone(), History::best(ship, held(ship), carried)?);
            }
            record.verify(kind, &histories[ship])
        };
        check(&self.birth, Kind::Birth, &ship)?;
        let mut moves = 0;
        for record in &self.moves {
            check(record, Kind::Departure, &ship)?;
            let next = Move::of(record.certificate())?;
            moves += 1;
            need(next.id == agent && next.number == moves, "A move is missing, repeated or another agent's.")?;
            ship = next.destination;
        }
        Ok(Verified(Residence { agent, ship, moves }))
    }
}
