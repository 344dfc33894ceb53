//! Finishing a move once the agent has departed. Nothing here may turn it away.

use quarterdeck_protocol::{
    Code, counted,
    identity::{
        ledger::Kind,
        papers::{Assignment, Move},
    },
    limits,
    transfer::{Manifest, MemoryPolicy, Offer, Ready},
};

use super::{Posting, Status, Transfer, cargo, destination, source};
use crate::{
    Result, Ship,
    agents::{self, feed, roster},
    files,
    identity::ledger,
    log::{self, acts::THE_SHIP},
    peers, random,
    store::{Sql, Stored, Tx},
};

/// A new post's trust weighs as much as this many outcomes.
const TRUST_WEIGHT: f64 = 2.0;

/// Takes the agent on the roster, off duty, and starts on its memory.
pub fn begin(ship: &Ship, tx: &mut Tx, transfer: &mut Transfer, mut offer: Offer, promise: Ready) -> Result<()> {
    let claims = Move::of(&offer.certificate)?;
    if promise.policy != MemoryPolicy::Full {
        offer.manifest = Some(Manifest::default());
    }
    let Some(manifest) = offer.manifest.clone() else {
        // The source is packing the memory again for us, and will say when it has.
        return Ok(());
    };
    let papers =
        offer.papers.take().ok_or_else(|| Code::BadCertificate.because("The departure comes without papers."))?;
    if !transfer.offer.departed {
        // Only a restore can have let the promised name go to another agent.
        let name = agents::checked_name(tx, &claims.id, &promise.name)
            .unwrap_or_else(|_| format!("{:.50}-{}", promise.name, random::hex::<3>()));
        let posting = Posting { name, rank: promise.rank, trust: promise.trust };
        enrol(ship, tx, &claims, &posting, promise.policy)?;
        tx.run("UPDATE agents SET papers = ? WHERE did = ?", (Stored(papers), &claims.id))?;
        transfer.posting = Some(posting);
        transfer.note(tx, THE_SHIP, "departed", "saw the departure in the source's ledger")?;
    } else if transfer.offer.manifest == offer.manifest {
        return Ok(());
    }
    transfer.response.iter_mut().for_each(|response| response.policy = promise.policy);
    (transfer.offer, transfer.status, transfer.reason) = (offer, Status::Pending, None);
    transfer.cargo = cargo::Work::Unpacking { piece: 0, missing: 0 };
    files::fetch::want(ship, tx, &transfer.peer, Some(&transfer.id), &manifest.all())
}

fn enrol(ship: &Ship, tx: &mut Tx, claims: &Move, posting: &Posting, policy: MemoryPolicy) -> Result<()> {
    let former = agents::find(tx, &claims.id)?;
    let merged = |held: Option<&Vec<String>>, brought: &[String]| {
        let mut all = held.cloned().unwrap_or_default();
        all.extend(
            brought
                .iter()
                .filter(|entry| policy >= MemoryPolicy::Selective && held.is_none_or(|held| !held.contains(entry)))
                .cloned(),
        );
        all.truncate(limits::LIST_ENTRIES);
        Stored(all)
    };
    let mut assignments = claims.assignment_history.clone();
    assignments.last_mut().into_iter().for_each(|post| post.departed_at = Some(tx.now));
    assignments.push(Assignment {
        ship: ship.did().into(),
        ship_name: ship.name().into(),
        joined_at: tx.now,
        departed_at: None,
    });
    tx.run(
        "INSERT INTO agents (did, name, status, rank, qualifications, skills, born_at, successes, failures, assignments, moves)
         VALUES (?1, ?2, 'arriving', ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (did) DO UPDATE
         SET name = ?2, status = 'arriving', rank = ?3, qualifications = ?4, skills = ?5, successes = ?7, failures = ?8,
             assignments = ?9, moves = ?10, moved_to = NULL",
        (
            &claims.id,
            &posting.name,
            &posting.rank,
            merged(former.as_ref().map(|agent| &agent.qualifications), &claims.qualifications),
            merged(former.as_ref().map(|agent| &agent.skills), &claims.skills),
            assignments[0].joined_at,
            TRUST_WEIGHT * posting.trust,
            TRUST_WEIGHT * (1.0 - posting.trust),
            Stored(&assignments),
            claims.number,
        ),
    )
    .map(drop)
}

/// Puts the agent on duty. `missing` counts pieces of its memory that could not be had.
pub fn finish(ship: &Ship, tx: &mut Tx, transfer: &mut Transfer, missing: usize) -> Result<()> {
    let (did, number) = (transfer.agent.clone(), Move::of(&transfer.offer.certificate)?.number);
    let arrived_at = log::size(tx)?;
    ledger::append(tx, Kind::Arrival, &did, Some(transfer.offer.certificate.clone()), None)?;
    let highest = destination::highest_move(tx, &did)?;
    if highest == number {
        tx.run("UPDATE agents SET status = 'active' WHERE did = ? AND status = 'arriving'", &did)?;
        roster::announce(ship, tx, &did)?;
    } else if let Some(elsewhere) =
        tx.maybe::<String>("SELECT lives_on FROM peer_agents WHERE did = ? AND moves = ?", (&did, highest))?
    {
        // We were restored, and the agent had already moved on.
        source::sign_off(ship, tx, &did, &elsewhere, highest)?;
    }
    let from = peers::name_of(ship, tx, &transfer.peer)?;
    let (memory, mut details) =
        source::memory_notice(transfer.policy().unwrap_or_default(), transfer.offer.memory.unwrap_or_default(), &from);
    (details["transfer_id"], details["pieces_missing"]) = (transfer.id.clone().into(), missing.into());
    let loss = if missing > 0 {
        format!(" {} of what should have travelled could not be fetched.", counted(missing, "piece"))
    } else {
        String::new()
    };
    feed::tell(tx, &did, "transfer_arrived", format!("You have arrived from {from}. {memory}{loss}"), details)?;
    transfer.response.iter_mut().for_each(|response| response.arrived_at = Some(arrived_at));
    (transfer.status, transfer.cargo) = (Status::Completed, cargo::Work::None);
    files::release(tx, &transfer.id)?;
    transfer.note(
        tx,
        THE_SHIP,
        "arrive",
        format!("recorded the arrival of {} from {from}", agents::get(tx, &did)?.name),
    )?;
    transfer.tell(ship, tx)
}
