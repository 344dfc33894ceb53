//! A batch of envelopes, from bytes to the replies that it has earned.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use bytes::Bytes;
use quarterdeck_protocol::{
    Code, Refusal, ShipDid, Time,
    identity::{History, KeyHead},
};
use rusqlite::Connection;

use super::{
    Answer, HELLO,
    apply::{self, DueReply},
    check::{Checked, Checker, Refused},
    link::{Cause, Via},
    refusals, send,
};
use crate::{
    base::{Result, store::Tx},
    core::{
        identity::{self, Identity},
        peers::{self, Side, updates},
        post::link::Links,
        ship::Ship,
    },
};

/// One envelope up to this size is checked without leaving the async thread.
const LIGHT_BYTES: usize = 4 * 1024;

#[derive(Default)]
pub struct Received {
    /// Frames to send back, each with its target.
    pub replies: Vec<(ShipDid, String)>,
    /// The peer whose envelopes were admitted, if any were.
    pub from: Option<ShipDid>,
    /// Whether it asked for its mail and will wait for some.
    pub waits: bool,
    pub refusals: Vec<Refusal>,
    /// Refusals come faster than we record them.
    pub throttled: bool,
}

#[derive(Default)]
struct DueReplies {
    answers: BTreeMap<ShipDid, Vec<(String, Answer)>>,
    resyncs: BTreeMap<ShipDid, Arc<History>>,
    /// Anyone can claim to be a stranger, so a batch earns one such reply at most.
    unknown: Option<(ShipDid, KeyHead)>,
    proofs: BTreeSet<ShipDid>,
}

pub async fn receive(ship: &Ship, frames: Vec<Bytes>, via: Via) -> Result<Received> {
    let is_light = frames.len() == 1 && frames[0].len() <= LIGHT_BYTES;
    let check = move |ship: &Ship, db: &Connection| {
        identity::state(db)?.require_signing()?;
        let mut checker = Checker::new(ship, db);
        frames.iter().map(|frame| checker.check(frame)).collect::<Result<Vec<_>>>()
    };
    let checked = if is_light { ship.glance(check).await? } else { ship.read(check).await? };
    if checked.iter().all(Result::is_err) && !refusals::may_record(ship) {
        let refusals = checked.into_iter().filter_map(|checked| Some(checked.err()?.refusal)).collect();
        return Ok(Received { refusals, throttled: true, ..Received::default() });
    }
    let asking = checked.iter().flatten().filter(|checked| checked.content.asks_gap());
    let proofs = asking.map(|checked| checked.header.source.clone()).collect();
    let jobs = checked.into_iter().map(|checked| {
        let ship = ship.clone();
        move |tx: &mut Tx| commit(&ship, tx, checked, via)
    });
    let mut received = Received::default();
    let mut due_replies = DueReplies { proofs, ..DueReplies::default() };
    for outcome in ship.store.writer.write_each(jobs).await? {
        match outcome {
            Ok((source, due)) => due_replies.add(&source, due, &mut received),
            Err(Refused { source, refusal, resync, unknown, .. }) => {
                due_replies.unknown = source.clone().zip(unknown).or(due_replies.unknown);
                due_replies.resyncs.extend(source.zip(resync));
                received.refusals.push(refusal);
            }
        }
    }
    // A repeat says less about the link than any other refusal does.
    received.refusals.sort_by_key(|refusal| refusal.code == Code::Replayed);
    if due_replies.is_empty() {
        return Ok(received);
    }
    ship.read(move |ship, db| {
        if !identity::state(db)?.may_sign() {
            return Ok(received);
        }
        for (did, theirs) in due_replies.resyncs {
            let held = Identity::of(ship).histories.get(db, &did)?.unwrap_or(theirs);
            received.replies.push((did, send::resync(ship, db, &held)?));
        }
        if let Some((did, key)) = due_replies.unknown {
            received.replies.push((did.clone(), send::unknown(ship, db, &did, key)?));
        }
        for did in due_replies.proofs {
            received.replies.extend(send::proofs(ship, db, &did)?.into_iter().map(|frame| (did.clone(), frame)));
        }
        for (did, answers) in due_replies.answers {
            if let Some(peer) = peers::find(db, &did)? {
                // A joiner has no courier of ours, so word of its refusal goes out with the answer to its greeting.
                let is_declined = peer.ended_by == Some(Side::Us) && !peer.invited_us();
                let refusal = if is_declined { send::gather(ship, db, &did)?.frames } else { Vec::new() };
                let frames = [send::ack(ship, db, peer, answers, via)?].into_iter().chain(refusal);
                received.replies.extend(frames.map(|frame| (did.clone(), frame)));
            }
        }
        Ok(received)
    })
    .await
}

/// Applies one envelope and returns the reply that its source is due, or records why it was refused.
fn commit(
    ship: &Ship,
    tx: &mut Tx,
    checked: Result<Checked, Refused>,
    via: Via,
) -> Result<Result<(ShipDid, DueReply), Refused>> {
    let refused = match checked {
        Err(refused) => refused,
        Ok(admitted) => {
            let source = admitted.header.source.clone();
            let sent_at = admitted.header.created_at;
            let is_hello = admitted.header.topic == HELLO;
            match tx.attempt(|tx| apply::apply(ship, tx, admitted)) {
                Ok(DueReply::Forgotten) => return Ok(Ok((source.clone(), forgotten(ship, &source, via)))),
                Ok(due) => return heard(ship, tx, &source, sent_at, is_hello, via).map(|()| Ok((source, due))),
                Err(error) => Refused::plainly(Some(source), error.into_refusal()?),
            }
        }
    };
    refusals::record(tx, refused.source.as_deref(), &refused.refusal)?;
    // A broker may have kept any envelope but a hello past its time, whatever the clocks say.
    let was_kept = via == Via::Nats && !refused.is_hello && refused.refusal.code == Code::Expired;
    if let Some(source) = refused.source.as_ref().filter(|_| refused.clock_offset_ms.is_some() && !was_kept) {
        // Anyone can claim a source, so a refusal only explains a link that is down anyway.
        let link = Links::of(ship).to(source);
        if !link.view().up {
            link.measured(None, refused.clock_offset_ms);
            link.refused(via, &refused.refusal);
        }
    }
    Ok(Err(refused))
}

fn forgotten(ship: &Ship, source: &ShipDid, via: Via) -> DueReply {
    let why = "It was restored from a backup that is older than this pairing. Give its captain a new invite.";
    Links::of(ship).to(source).failed(via, Cause::Refusal, why);
    DueReply::Forgotten
}

fn heard(ship: &Ship, tx: &mut Tx, source: &ShipDid, sent_at: Time, is_hello: bool, via: Via) -> Result<()> {
    let link = Links::of(ship).to(source);
    link.measured(None, is_hello.then(|| sent_at.millis() - tx.now.millis()));
    // Mail that a broker has kept does not show that its sender still runs.
    if via != Via::Nats || is_hello || tx.now < sent_at + via.silence() {
        link.heard(via, tx.now);
    }
    if via == Via::Nats && updates::note_on_broker(tx, source)? {
        Links::of(ship).peers_changed(tx);
    }
    Ok(())
}

impl DueReplies {
    fn is_empty(&self) -> bool {
        self.answers.is_empty() && self.resyncs.is_empty() && self.unknown.is_none() && self.proofs.is_empty()
    }

    fn add(&mut self, source: &ShipDid, due: DueReply, received: &mut Received) {
        received.from = Some(source.clone());
        match due {
            DueReply::Nothing => {}
            DueReply::Resync(history) => drop(self.resyncs.insert(source.clone(), history)),
            DueReply::Forgotten => drop(self.proofs.insert(source.clone())),
            DueReply::Greeting { waits: true } => received.waits = true,
            DueReply::Greeting { waits: false } => drop(self.answers.entry(source.clone()).or_default()),
            DueReply::Answer(ticket, answer) => self.answers.entry(source.clone()).or_default().push((ticket, answer)),
            DueReply::Barred(ticket, answer, refusal) => {
                received.refusals.push(refusal);
                self.add(source, DueReply::Answer(ticket, answer), received);
            }
        }
    }
}
