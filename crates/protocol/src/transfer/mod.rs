//! What the two ships of a transfer say to each other.

pub mod stages;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    AgentDid, Code, Hash, ItemId, Refusal, ShipDid,
    identity::{
        History, credential,
        key_event::KeyEvent,
        papers::{Move, Papers, Residence},
    },
    item::{self, Attachment},
    limits,
    signed::Statement,
    withdrawal::{self, Cause},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MemoryPolicy {
    /// The DID and credentials only.
    #[default]
    CleanRoom,
    /// Skills and qualifications too, and no episodes.
    Selective,
    /// All events and beliefs too, with their origins.
    Full,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = MemoryCount)]
pub struct Count {
    pub beliefs: u32,
    pub events: u32,
}

/// The memory on offer: pieces of JSON Lines, and the files that its events name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub pieces: Vec<Attachment>,
    pub files: Vec<Attachment>,
}

/// How one side ended a transfer before the departure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    /// Otherwise cancelled.
    pub rejected: bool,
    pub reason: Option<String>,
}

/// The source's stance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub certificate: Value,
    /// Counts changes to what the source holds back.
    pub terms: u32,
    /// The destination's terms that the source's captain approved.
    pub approves: Option<u32>,
    /// What travels and what stays, once the source has approved.
    pub memory: Option<(Count, Count)>,
    /// Present once both have approved and the agent is off duty.
    pub manifest: Option<Manifest>,
    pub departed: bool,
    /// Filled in when the offer is sent. They end with this move once the agent has departed.
    pub papers: Option<Papers>,
    /// With the departure: what the agent has retracted or replaced, in case it meets a copy before the notice does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retracted: Vec<(ItemId, Cause)>,
}

/// The destination's stance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Response {
    pub policy: MemoryPolicy,
    pub orders_version: u32,
    /// Counts changes to the policy.
    pub terms: u32,
    /// The source's terms that the destination's captain approved.
    pub approves: Option<u32>,
    /// The signed [`Ready`].
    pub ready: Option<Value>,
    /// Where the arrival stands in the destination's log.
    pub arrived_at: Option<u64>,
}

/// A stance on its way.
#[derive(Serialize, Deserialize)]
pub struct Stance<T> {
    pub transfer_id: String,
    pub stance: T,
    pub ending: Option<Ending>,
    /// The sender's log size, which orders its stances.
    pub log_size: u64,
    /// With a departure: the destination's own `ready`, and any displaced key events that lead to
    /// the key which signed it, in case a restore has made it forget them.
    pub promise: Option<(Value, Vec<KeyEvent>)>,
}

/// The destination's irrevocable promise to take the agent in, having stored all of its memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ready {
    pub transfer_id: String,
    pub agent: AgentDid,
    pub source: ShipDid,
    pub number: u32,
    pub policy: MemoryPolicy,
    pub manifest: Hash,
    pub name: String,
    pub rank: String,
    pub trust: f64,
}

impl Statement for Ready {
    const TYPE: &'static str = "quarterdeck.transfer-ready.v1";
}

impl Manifest {
    pub fn all(&self) -> Vec<Attachment> {
        self.pieces.iter().chain(&self.files).cloned().collect()
    }
}

impl Offer {
    /// Checks the certificate against the papers, which lead to `residence`, and returns its claims.
    pub fn check(
        &self,
        transfer_id: &str,
        source: &History,
        destination: &ShipDid,
        residence: &Residence,
    ) -> Result<Move, Refusal> {
        let need = |holds, message| Code::BadCertificate.unless(holds, message);
        let key = credential::verify(&self.certificate, credential::TRANSFER, source)?;
        Code::CompromisedKey.unless(
            self.departed || key.compromised_after.is_none(),
            "The certificate's key has been declared compromised.",
        )?;
        let claims = Move::of(&self.certificate)?;
        Code::Misaddressed
            .unless(claims.destination == destination, "The certificate names another ship as the destination.")?;
        need(
            claims.transfer_id == transfer_id && item::is_id(transfer_id, "xfer_"),
            "The certificate is from another transfer.",
        )?;
        need(claims.id == residence.agent, "The certificate and the papers are about different agents.")?;
        if self.departed {
            let recorded =
                self.papers.as_ref().and_then(|papers| papers.moves.get((claims.number as usize).checked_sub(1)?));
            let is_this_move = |record: &super::identity::papers::Recorded| {
                record.certificate()["issuer"] == source.did().as_str()
                    && Move::of(record.certificate()).as_ref() == Ok(&claims)
            };
            need(recorded.is_some_and(is_this_move), "The departure is not in the source's ledger.")?;
        } else {
            need(residence.ship == source.did(), "The agent's papers do not show that it lives on the offering ship.")?;
            need(
                residence.moves.checked_add(1) == Some(claims.number),
                "The certificate is not for the agent's next move.",
            )?;
        }
        let lists = [&claims.qualifications, &claims.skills];
        let sound = item::is_agent_name(&claims.name)
            && item::is_label(&claims.rank)
            && (0.0..=1.0).contains(&claims.trust)
            && lists
                .iter()
                .all(|list| list.len() <= limits::LIST_ENTRIES && list.iter().all(|entry| item::is_label(entry)))
            && claims.assignment_history.len() <= claims.number as usize
            && claims.assignment_history.iter().all(|post| item::is_label(&post.ship_name) && post.ship.len() < 100);
        need(sound, "The certificate's record is malformed.")?;
        let is_retraction = |(id, cause): &(ItemId, Cause)| withdrawal::is_item_id(id) && cause.is_an_agents();
        let are_sound = self.retracted.len() <= limits::SHARE_ITEMS && self.retracted.iter().all(is_retraction);
        Code::Malformed.unless(are_sound, "The agent's retractions are malformed, or too many.")?;
        let fits = |manifest: &Manifest| {
            manifest.all().len() <= limits::ATTACHMENTS
                && manifest.pieces.iter().all(|piece| piece.size <= 4 * limits::PIECE_BYTES as u64)
                && manifest.files.iter().all(|file| file.size <= limits::ATTACHMENT_BYTES)
        };
        Code::TooLarge.unless(self.manifest.as_ref().is_none_or(fits), "The memory on offer is past the limits.")?;
        Ok(claims)
    }
}
