//! Finishing a move once the agent has departed. Nothing here may turn it away.

use quarterdeck_protocol::{
    Code, ItemId, ShipDid, counted,
    identity::{ledger::Kind, papers::Move},
    transfer::{Manifest, MemoryPolicy, Offer, Ready},
    withdrawal::Cause,
};

use super::{Status, Transfer, destination, packing, source};
use crate::{
    base::{
        Result, random,
        store::{Sql, Tx},
    },
    core::{
        identity::ledger,
        log::{self, acts::THE_SHIP},
        peers,
        ship::Ship,
    },
    features::{
        agents::{
            self, certificates,
            duty::{self, Posting},
            feed, roster,
        },
        files,
        knowledge::{
            facts::{self, Key},
            withdrawals::{self, Author},
        },
        shares::taking_back::wave::Wave,
    },
};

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
    let retracted = std::mem::take(&mut offer.retracted);
    if !transfer.offer.departed {
        // Only a restore can have let the promised name go to another agent.
        let name = agents::checked_name(tx, &claims.id, &promise.name)
            .unwrap_or_else(|_| format!("{:.50}-{}", promise.name, random::hex::<3>()));
        let posting = Posting { name, rank: promise.rank, trust: promise.trust };
        duty::enrol(ship, tx, &claims, &posting, promise.policy)?;
        certificates::store_papers(tx, &claims.id, &papers)?;
        hear_retractions(ship, tx, transfer, &retracted)?;
        transfer.posting = Some(posting);
        transfer.note(tx, THE_SHIP, "departed", "saw the departure in the source's ledger")?;
    } else if transfer.offer.manifest == offer.manifest {
        return Ok(());
    }
    transfer.response.iter_mut().for_each(|response| response.policy = promise.policy);
    transfer.offer = offer;
    transfer.status = Status::Pending;
    transfer.reason = None;
    transfer.work = packing::Work::Unpacking { piece: 0, missing: 0 };
    files::fetch::want(ship, tx, &transfer.peer, &transfer.id, &manifest.all())
}

/// An agent brings word of what it has withdrawn, since a ship that it returns to no longer takes its former hosts' word.
pub fn hear_retractions(ship: &Ship, tx: &mut Tx, transfer: &Transfer, retracted: &[(ItemId, Cause)]) -> Result<()> {
    let agent = &transfer.agent;
    for cause in [Cause::Retracted, Cause::Replaced] {
        let mut news = Vec::new();
        for (id, _) in retracted.iter().filter(|retraction| retraction.1 == cause) {
            let known = facts::about(tx, &Key::Authored(agent.clone(), id.clone()))?;
            news.extend(known.iter().all(|fact| fact.cause != cause).then_some(id));
        }
        if !news.is_empty() {
            let record = withdrawals::open(tx, cause, Author::Ship(&transfer.peer), None)?;
            let mut wave = Wave::new(ship, &record);
            news.into_iter().try_for_each(|id| wave.hear_agent(tx, agent, id))?;
            wave.finish(tx)?;
        }
    }
    Ok(())
}

/// Puts the agent on duty. `missing` counts pieces of its memory that could not be had.
pub fn finish(ship: &Ship, tx: &mut Tx, transfer: &mut Transfer, missing: usize) -> Result<()> {
    let did = transfer.agent.clone();
    let number = Move::of(&transfer.offer.certificate)?.number;
    let arrived_at = log::size(tx)?;
    ledger::append(tx, Kind::Arrival, &did, Some(transfer.offer.certificate.clone()), None)?;
    let highest = destination::highest_move(tx, &did)?;
    if highest == number {
        duty::change(tx, &did, agents::Status::Arriving, agents::Status::Active)?;
        roster::announce(ship, tx, &did)?;
    } else if let Some(elsewhere) =
        tx.maybe::<ShipDid>("SELECT lives_on FROM peer_agents WHERE did = ? AND moves = ?", (&did, highest))?
    {
        // We were restored, and the agent had already moved on.
        source::sign_off(ship, tx, &did, &elsewhere, highest)?;
    }
    let from = peers::name_of(ship, tx, &transfer.peer)?;
    let (memory, mut details) =
        source::memory_notice(transfer.policy().unwrap_or_default(), transfer.offer.memory.unwrap_or_default(), &from);
    details["transfer_id"] = transfer.id.clone().into();
    details["pieces_missing"] = missing.into();
    let loss = if missing > 0 {
        format!(" {} of what should have travelled could not be fetched.", counted(missing, "piece"))
    } else {
        String::new()
    };
    feed::tell(tx, &did, "transfer_arrived", format!("You have arrived from {from}. {memory}{loss}"), details)?;
    transfer.response.iter_mut().for_each(|response| response.arrived_at = Some(arrived_at));
    transfer.status = Status::Completed;
    transfer.work = packing::Work::None;
    files::release(tx, &transfer.id)?;
    transfer.note(
        tx,
        THE_SHIP,
        "arrive",
        format!("recorded the arrival of {} from {from}", agents::get(tx, &did)?.name),
    )?;
    transfer.tell(ship, tx)
}
