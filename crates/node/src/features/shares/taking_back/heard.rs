//! Hearing that a peer takes something back. Its word counts only for what it gave.

use quarterdeck_protocol::{
    Code, Hash, limits, signed,
    withdrawal::{Cause, Handed, Notice},
};
use serde::Deserialize;

use super::{answers, notices::Message, wave::Wave};
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        identity::compromises,
        log::reasons,
        peers::{Peer, Status},
        post::{Answer, Apply, Arrival, Class, Topic, clipped},
        ship::Ship,
    },
    features::{
        agents::moves,
        knowledge::{
            facts::Key,
            withdrawals::{self, Author},
        },
    },
};

/// What versions before notices send, and may have left in an outbox.
pub const RETRACTION: Topic = Topic::new("retraction", Class::Bulk, check_retraction);

/// What a notice names, as its source has the say over it.
pub(super) fn key_of(notice: &Notice, item: &Handed) -> Key {
    match (&notice.agent, item.hash) {
        (Some(agent), _) => Key::Authored(agent.clone(), item.id.clone()),
        (None, Some(hash)) => Key::Gift(notice.source.clone(), hash),
        (None, None) => Key::Moved(notice.source.clone(), item.id.clone()),
    }
}

fn must_wait(tx: &Tx, peer: &Peer, notice: &Notice) -> Result<Option<&'static str>> {
    // Only the answer to our recovery says which agents came from that ship, and which left for it.
    if notice.items.iter().any(|item| item.hash.is_none()) && compromises::awaits_catch_up(tx, Some(&peer.did))? {
        return Ok(Some("The receiving ship has yet to hear what its recovery made it miss."));
    }
    let idle = "SELECT coalesce(sum(idle_count), 0) FROM withdrawals WHERE source = ?";
    let is_flooding =
        peer.status != Status::Admitted && tx.one::<u64>(idle, &peer.did)? >= limits::IDLE_WITHDRAWALS_PER_PEER;
    Ok(is_flooding.then_some("Too many of this ship's withdrawals have named nothing that the receiving ship holds."))
}

pub fn check(arrival: &Arrival) -> Result<Apply> {
    let Message { notice: document, reason } = arrival.body()?;
    // The envelope vouches for it. Its own signature is for the day that it is shown back, and may be under a key that a restore lost.
    let notice = signed::read::<Notice>(document.clone())?.0.statement;
    notice.check(arrival.history.did(), arrival.ship.did())?;
    let most_bytes = 4_096 + 256 * notice.items.len();
    Code::TooLarge.unless(document.to_string().len() <= most_bytes, "The withdrawal holds more than its items.")?;
    let reason = reason.and_then(|reason| reason.signed_as(notice.reason_hash));
    Ok(Box::new(move |ship, tx, peer| {
        if tx.exists("SELECT 1 FROM withdrawals WHERE source = ? AND notice = ?", (&peer.did, &notice.notice_id))? {
            return answers::give_again(ship, tx, &peer.did, Some(&notice.notice_id)).map(|()| Answer::DONE);
        }
        if let Some(why) = must_wait(tx, peer, &notice)? {
            return Ok(Answer::Wait(why.into()));
        }
        if let Some(agent) = &notice.agent {
            let speaks_for_it = moves::left_for(tx, ship.did(), agent)?.is_some_and(|next| next == peer.did);
            Code::NotAllowed
                .unless(speaks_for_it, "The agent has been here again since, and has brought word itself.")?;
        }
        let record = withdrawals::open(tx, notice.cause, Author::Notice(&document, &notice), reason)?;
        let mut wave = Wave::new(ship, &record);
        for item in &notice.items {
            match &notice.agent {
                Some(agent) => wave.hear_agent(tx, agent, &item.id)?,
                None => wave.hear(tx, &key_of(&notice, item))?,
            }
        }
        wave.finish(tx)?;
        if notice.cause == Cause::SubjectErased {
            answers::give_if_erased(ship, tx, &record)?;
        }
        Ok(Answer::DONE)
    }))
}

#[derive(Deserialize)]
struct Retraction {
    items: Vec<Hash>,
    reason: Option<String>,
}

fn check_retraction(arrival: &Arrival) -> Result<Apply> {
    let Retraction { items, reason } = arrival.body()?;
    Code::TooLarge.unless(items.len() <= limits::SHARE_ITEMS, "The retraction names too many items.")?;
    Ok(Box::new(move |ship: &Ship, tx, peer| {
        let record = withdrawals::open(
            tx,
            Cause::Retracted,
            Author::Ship(&peer.did),
            reason.as_deref().map(clipped).map(reasons::salted),
        )?;
        let mut wave = Wave::new(ship, &record);
        items.into_iter().try_for_each(|hash| wave.hear(tx, &Key::Gift(peer.did.clone(), hash)))?;
        wave.finish(tx).map(|_| Answer::DONE)
    }))
}
