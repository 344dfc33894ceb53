//! A batch of envelopes, from bytes to the replies that it has earned.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use quarterdeck_protocol::{Code, Refusal, identity::History};

use super::{
    Answer, HELLO,
    admit::{Admitted, Admitter, Refused},
    apply::{self, Owed},
    link::Via,
    refusals, send,
};
use crate::{
    Result, Ship,
    identity::{self, State},
    peers,
    store::{Sql, Tx},
};

#[derive(Default)]
pub struct Received {
    /// Frames to send back, each with its target.
    pub replies: Vec<(String, String)>,
    /// The peer whose envelopes were admitted, if any were.
    pub from: Option<String>,
    /// Whether it asked for its mail and will wait for some.
    pub waits: bool,
    pub refusals: Vec<Refusal>,
    /// Refusals come faster than we record them.
    pub throttled: bool,
}

#[derive(Default)]
struct Debts {
    answers: BTreeMap<String, Vec<(String, Answer)>>,
    resyncs: BTreeMap<String, Arc<History>>,
}

pub async fn receive(ship: &Ship, frames: Vec<Bytes>, via: Via) -> Result<Received> {
    let checked = ship
        .read(move |ship, db| {
            if identity::state(db)? == State::Halted {
                State::Halted.require_active()?;
            }
            let mut admitter = Admitter::new(ship, db);
            frames.iter().map(|frame| admitter.admit(frame)).collect::<Result<Vec<_>>>()
        })
        .await?;
    if checked.iter().all(Result::is_err) && ship.refusal_limiter.check().is_err() {
        let refusals = checked.into_iter().filter_map(|checked| Some(checked.err()?.refusal)).collect();
        return Ok(Received { refusals, throttled: true, ..Received::default() });
    }
    let (mut received, debts) = ship.write(move |ship, tx| commit(ship, tx, checked, via)).await?;
    if debts.answers.is_empty() && debts.resyncs.is_empty() {
        return Ok(received);
    }
    ship.read(move |ship, db| {
        if identity::state(db)? == State::Halted {
            return Ok(received);
        }
        for (did, theirs) in debts.resyncs {
            let held = ship.identity.histories.get(db, &did)?.unwrap_or(theirs);
            received.replies.push((did, send::resync(ship, db, &held)?));
        }
        for (did, answers) in debts.answers {
            if let Some(peer) = peers::find(db, &did)? {
                received.replies.push((did, send::ack(ship, db, peer, answers, via)?));
            }
        }
        Ok(received)
    })
    .await
}

fn commit(ship: &Ship, tx: &mut Tx, checked: Vec<Result<Admitted, Refused>>, via: Via) -> Result<(Received, Debts)> {
    let (mut received, mut debts) = (Received::default(), Debts::default());
    for checked in checked {
        let refused = match checked {
            Err(refused) => refused,
            Ok(admitted) => {
                let source = admitted.header.source.clone();
                let offset =
                    (admitted.header.topic == HELLO).then(|| admitted.header.created_at.millis() - tx.now.millis());
                match tx.attempt(|tx| apply::apply(ship, tx, admitted)) {
                    Ok(owed) => {
                        let (link, now) = (ship.links.to(&source), tx.now);
                        link.measured(None, offset);
                        link.heard(via, now);
                        if via == Via::Nats
                            && tx.run("UPDATE peers SET broker = 1 WHERE did = ? AND NOT broker", &source)? > 0
                        {
                            ship.links.peers_changed(tx);
                        }
                        debts.add(&source, owed, &mut received);
                        continue;
                    }
                    Err(error) => Refused {
                        source: Some(source),
                        refusal: error.into_refusal()?,
                        resync: None,
                        clock_offset_ms: None,
                    },
                }
            }
        };
        refusals::record(tx, refused.source.as_deref(), &refused.refusal)?;
        if let Some(source) = refused.source {
            // Anyone can claim a source, so a refusal only explains a link that is down anyway.
            // A broker may have kept an envelope past its time, whatever the clocks say.
            let was_kept = via == Via::Nats && refused.refusal.code == Code::Expired;
            if refused.clock_offset_ms.is_some() && !was_kept && !ship.links.to(&source).view().up {
                ship.links.to(&source).measured(None, refused.clock_offset_ms);
                ship.links.to(&source).refused(via, &refused.refusal);
            }
            debts.resyncs.extend(refused.resync.map(|history| (source, history)));
        }
        received.refusals.push(refused.refusal);
    }
    // A repeat says less about the link than any other refusal does.
    received.refusals.sort_by_key(|refusal| refusal.code == Code::Replayed);
    Ok((received, debts))
}

impl Debts {
    fn add(&mut self, source: &str, owed: Owed, received: &mut Received) {
        received.from = Some(source.into());
        match owed {
            Owed::Nothing => {}
            Owed::Resync(history) => drop(self.resyncs.insert(source.into(), history)),
            Owed::Greeting { waits: true } => received.waits = true,
            Owed::Greeting { waits: false } => drop(self.answers.entry(source.into()).or_default()),
            Owed::Answer(ticket, answer) => self.answers.entry(source.into()).or_default().push((ticket, answer)),
        }
    }
}
