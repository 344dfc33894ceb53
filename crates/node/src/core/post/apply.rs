//! What a checked envelope changes. Its replay mark and its effects commit together.

use std::sync::Arc;

use quarterdeck_protocol::{
    Code, Refusal,
    envelope::Header,
    identity::{History, Merge},
};
use serde_json::json;

use super::{
    Answer, Class, JOIN, Topic,
    check::{Checked, Content, Rival},
    outbox::Work,
    refusals, replay,
};
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        identity::{self, HaltCause, Identity, State, carried::Carried},
        log::acts::{Act, THE_SHIP},
        peers::{self, Peer, Status, continuity, pairings, updates},
        post::link::Links,
        settings::Setting,
        ship::Ship,
    },
};

/// The reply that the sender of an envelope is due.
pub enum DueReply {
    Nothing,
    Resync(Arc<History>),
    /// It no longer knows us, and is due what we hold from its gap.
    Forgotten,
    /// An acknowledgement with only our report, unless it waits for mail.
    Greeting {
        waits: bool,
    },
    Answer(String, Answer),
    /// The same for a blocked peer's work, which counts as refused too.
    Barred(String, Answer, Refusal),
}

pub fn apply(ship: &Ship, tx: &mut Tx, checked: Checked) -> Result<DueReply> {
    let Checked { header, history, has_key_news, content } = checked;
    let mut peer = peers::find(tx, &header.source)?;
    let is_stranger = peer.is_none();
    match content {
        // Nothing of a stranger is kept until its join has been opened and has held.
        Content::Unopened if is_stranger => return Ok(DueReply::Resync(history)),
        Content::Gap(hear) if is_stranger => return hear(ship, tx).map(|()| DueReply::Nothing),
        Content::Resync(Some(rival)) if is_stranger => {
            return halt_for(ship, tx, &header.source, &rival).map(|()| DueReply::Nothing);
        }
        Content::BadWork(refusal) if is_stranger => return Err(refusal.into()),
        Content::Work(Class::Pairing, _) if is_stranger && header.topic == JOIN => {
            pairings::enrol(tx, &header.source)?;
            peer = peers::find(tx, &header.source)?;
        }
        _ => {}
    }
    let peer = peer.ok_or_else(|| Code::Unadmitted.because("The sender is not an admitted peer."))?;
    replay::mark(tx, &header)?;
    follow_keys(ship, tx, &peer, &header, has_key_news.then_some(&history))?;
    let peer = if has_key_news { peers::get(tx, &peer.did)? } else { peer };
    let ticket = header.id.split('.').next().unwrap_or_default().to_owned();
    let refuse = |tx: &mut Tx, refusal: Refusal| {
        refusals::record(tx, Some(&peer.did), &refusal).map(|()| Answer::Refused(refusal))
    };
    let is_blocked = peer.status == Status::Blocked;
    let answer = match content {
        // What a blocked peer says of its log and its addresses is not heeded.
        Content::Hello(_, waits) if is_blocked => return Ok(DueReply::Greeting { waits }),
        Content::Ack(_, answers) if is_blocked => return settle(ship, tx, &peer, answers).map(|()| DueReply::Nothing),
        Content::Barred => return bar(ship, tx, &header, ticket),
        Content::Work(class, _) if is_blocked && class != Class::Withdrawal => return bar(ship, tx, &header, ticket),
        Content::Unopened => return Ok(DueReply::Resync(history)),
        Content::Resync(rival) => return resynced(ship, tx, &peer, rival).map(|()| DueReply::Nothing),
        Content::Unknown if peer.status != Status::Pending => return Ok(DueReply::Forgotten),
        Content::Gap(hear) if is_blocked || peer.status == Status::Pending => {
            return hear(ship, tx).map(|()| DueReply::Nothing);
        }
        // Since then the two ships have begun to pair again, which catches up on everything.
        Content::Unknown | Content::Gap(_) => return Ok(DueReply::Nothing),
        Content::Hello(report, waits) => {
            return report.apply(ship, tx, &peer, !waits).map(|()| DueReply::Greeting { waits });
        }
        Content::Ack(report, answers) => {
            let settled = answers.is_empty() || answers.iter().any(|(_, answer)| matches!(answer, Answer::Wait(_)));
            report.apply(ship, tx, &peer, settled)?;
            return settle(ship, tx, &peer, answers).map(|()| DueReply::Nothing);
        }
        Content::Work(class, _)
            if !class.passes(identity::state(tx)?, peer.status)
                && (class != Class::Urgent || peer.status == Status::Pending) =>
        {
            // Its welcome may have been overtaken; but a joiner gets no hearing before admission.
            Code::Unadmitted
                .unless(peer.status != Status::Pending || peer.invited_us(), "The sender has not been admitted yet.")?;
            Answer::Wait("The receiving ship is not taking this sender's work now.".into())
        }
        Content::Work(_, work) if is_stranger => work(ship, tx, &peer)?,
        Content::Work(_, work) => {
            tx.attempt(|tx| work(ship, tx, &peer)).or_else(|error| refuse(tx, error.into_refusal()?))?
        }
        Content::BadWork(refusal) => refuse(tx, refusal)?,
    };
    Ok(DueReply::Answer(ticket, answer))
}

/// Work that can wait stays with its sender, and comes again if the block is lifted.
fn bar(ship: &Ship, tx: &mut Tx, header: &Header, ticket: String) -> Result<DueReply> {
    let refusal =
        Code::Unadmitted.because("The receiving ship has blocked the sender, and takes only its withdrawals.");
    refusals::record(tx, Some(&header.source), &refusal)?;
    let answer = match super::topic(ship, &header.topic) {
        Ok(topic) if topic.class == Class::Urgent => Answer::Refused(refusal.clone()),
        _ => Answer::Wait(refusal.message.clone()),
    };
    Ok(DueReply::Barred(ticket, answer, refusal))
}

/// Takes in the sender's key report, against what is stored now and not what was stored when it was checked.
fn follow_keys(ship: &Ship, tx: &mut Tx, peer: &Peer, header: &Header, checked: Option<&Arc<History>>) -> Result<()> {
    let histories = &Identity::of(ship).histories;
    match checked.map(|checked| histories.get(tx, &peer.did).map(|held| (held, checked))).transpose()? {
        Some((None, first)) => histories.put(tx, History::clone(first))?,
        Some((Some(held), _)) => {
            if let Merge::Adopted(history) = held.merge(&header.key_events)? {
                let recovered = history.current().origin != held.current().origin;
                if recovered {
                    continuity::start_afresh(tx, &peer.did)?;
                }
                let deed = format!("followed {}'s {}", peer.name, if recovered { "recovery" } else { "key rotation" });
                let key =
                    |history: &History| json!({"key_id": history.current().id(), "digest": history.current().digest});
                Act::new(THE_SHIP, "peer.keys", deed).change(key(&held), key(&history)).record(tx)?;
                histories.put(tx, history)?;
                // Whatever is on its way was sealed to the old key.
                let link = Links::of(ship).to(&peer.did);
                tx.after_commit(move || link.resend());
            }
        }
        None => {}
    }
    let is_current = histories.get(tx, &peer.did)?.is_some_and(|history| history.head() == header.source_key);
    Code::RetiredKey.unless(is_current, "The envelope names a key that its ship has retired.")?;
    // A joiner knows our key from the invite alone, and still lacks the events that lead to it.
    let seen = Some(&header.target_key).filter(|_| header.topic != JOIN);
    if peer.seen_key.as_ref() != seen {
        updates::note_seen_key(tx, &peer.did, seen)?;
        tx.changed();
    }
    Ok(())
}

fn resynced(ship: &Ship, tx: &mut Tx, peer: &Peer, rival: Option<Rival>) -> Result<()> {
    let link = Links::of(ship).to(&peer.did);
    tx.after_commit(move || link.resend());
    rival.map_or(Ok(()), |rival| halt_for(ship, tx, &peer.name, &rival))
}

fn halt_for(ship: &Ship, tx: &mut Tx, witness: &str, rival: &Rival) -> Result<()> {
    let reason = if rival.has_other_kit {
        HaltCause::KitReplaced.save(tx)?;
        format!("{witness} shows that the kit was replaced after this copy was made; restore a backup with both kits")
    } else if identity::state(tx)? == State::Paused {
        format!("{witness} knows of a recovery or restore after this backup; recover once more, with the newest kit")
    } else if rival.last_shared == Some(Carried::load(tx)?.key) {
        HaltCause::Outrun.save(tx)?;
        format!("{witness} follows another copy, which was moved in from the same move")
    } else {
        format!("{witness} holds key events that this ship's keys signed but that it does not have")
    };
    Identity::of(ship).halt(tx, &reason, rival.recoveries)
}

fn settle(ship: &Ship, tx: &mut Tx, peer: &Peer, answers: Vec<(String, Answer)>) -> Result<()> {
    let link = Links::of(ship).to(&peer.did);
    if !answers.is_empty() {
        link.answered(tx.now);
    }
    for (ticket, answer) in answers {
        // Only two rare cases need the topic beforehand.
        let topic = |tx: &Tx| -> Result<Option<&Topic>> {
            let name: Option<String> = tx.maybe("SELECT topic FROM outbox WHERE ticket = ?", &ticket)?;
            name.map(|name| super::topic(ship, &name)).transpose()
        };
        if peer.status == Status::Blocked && topic(tx)?.is_none_or(|topic| topic.class != Class::Withdrawal) {
            continue;
        }
        let outcome = match answer {
            Answer::Refused(Refusal { code: Code::UnknownTopic, .. }) if topic(tx)?.is_some_and(Topic::can_wait) => {
                link.not_understood(&ticket, tx.now);
                tx.changed();
                continue;
            }
            Answer::Done(reply) => Ok(reply),
            Answer::Refused(refusal) => Err(refusal.code.because(super::clipped(&refusal.message))),
            Answer::Wait(reason) => {
                link.deferred(&ticket, &reason, tx.now);
                continue;
            }
        };
        let settled = tx.attempt(|tx| {
            let remove = "DELETE FROM outbox WHERE ticket = ? AND peer = ? RETURNING topic, key, body";
            let Some(work) = tx.maybe::<Work>(remove, (&ticket, &peer.did))? else { return Ok(()) };
            tx.changed();
            super::topic(ship, &work.topic)?
                .answered
                .map_or(Ok(()), |answered| answered(ship, tx, peer, &work, outcome))
        });
        // A bad answer acknowledges nothing, so the work is sent again.
        if let Err(error) = settled {
            refusals::record(tx, Some(&peer.did), &error.into_refusal()?)?;
        }
    }
    tx.after_commit(move || link.wake());
    Ok(())
}
