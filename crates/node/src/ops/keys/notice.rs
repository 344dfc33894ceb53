//! Telling peers of a recovery, and hearing from each what we missed.

use quarterdeck_protocol::{Code, Refusal, ShipDid, identity::History, limits, log::Checkpoint};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::restored::Restored;
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        identity::{
            Identity,
            compromises::{self, Compromise, Notice},
        },
        log::acts::{Act, THE_SHIP},
        peers::{self, Peer, continuity},
        post::{self, Answer, Apply, Arrival, Class, Topic, outbox},
        settings::Setting,
        ship::Ship,
    },
    features::{agents, shares, transfers},
};

pub const RECOVERED: Topic = Topic::new(compromises::RECOVERED, Class::Upkeep, check).answered(answered);

#[derive(Serialize, Deserialize)]
struct Missed {
    /// The size of the recovered ship's log that the peer held.
    held_size: u64,
    shares: shares::catch_up::Missed,
    transfers: transfers::catch_up::Missed,
    /// All that the peer has declared of its own keys, which a restore may have lost.
    #[serde(default)]
    compromises: Vec<Compromise>,
}

pub fn send(ship: &Ship, tx: &mut Tx, notice: &Notice) -> Result<()> {
    tx.run("DELETE FROM catch_ups", ())?;
    continuity::forget_held_sizes(tx)?;
    transfers::catch_up::after_own_recovery(ship, tx)?;
    peers::admitted(tx)?.iter().try_for_each(|peer| tell(ship, tx, peer, notice))
}

fn tell(ship: &Ship, tx: &mut Tx, peer: &ShipDid, notice: &Notice) -> Result<()> {
    // The roster goes first, so that the notice can sweep away whatever it does not renew.
    post::introduce(ship, tx, peer)?;
    outbox::post(ship, tx, peer, &RECOVERED, &notice.key_id, notice)?;
    if notice.restored {
        shares::taking_back::catch_up::ask(ship, tx, peer, notice)?;
    }
    Ok(())
}

/// A ship that was paired after our backup has yet to tell us what we missed.
pub fn tell_forgotten_peer(ship: &Ship, tx: &mut Tx, peer: &ShipDid) -> Result<()> {
    let Restored(Some(restore)) = Restored::load(tx)? else { return Ok(()) };
    let notice = Notice {
        key_id: Identity::of(ship).history(tx)?.current().id().into(),
        compromise: None,
        earlier: Vec::new(),
        restored: true,
        log_size: restore.log_size,
        since: restore.backup_time,
    };
    tell(ship, tx, peer, &notice)
}

/// Whether the key history bears the notice out. Earlier keys can fall only with the whole service of the last.
fn agrees(notice: &Notice, history: &History) -> bool {
    let Some(last) = &notice.compromise else { return notice.earlier.is_empty() };
    let Ok(key) = history.key(&last.key_id) else { return false };
    let is_earlier = |compromise: &Compromise| {
        last.after_index == key.event.index
            && history.key(&compromise.key_id).is_ok_and(|earlier| earlier.event.index < key.event.index)
    };
    key.compromised_after == Some(last.after_index)
        && notice.earlier.len() < limits::KEY_EVENTS
        && notice.earlier.iter().all(is_earlier)
        && notice.compromises().iter().all(is_in_range)
}

fn is_in_range(compromise: &Compromise) -> bool {
    compromise.after_size.max(compromise.after_index) < 1 << 53
}

/// Returns the peer's history as it then stands, and how many more of its shares are suspect.
fn distrust(ship: &Ship, tx: &mut Tx, peer: &Peer, declared: &[Compromise]) -> Result<(History, usize)> {
    let history = compromises::declare(Identity::of(ship), tx, &peer.did, declared)?;
    let marked = declared.iter().map(|compromise| shares::catch_up::mark_suspect(tx, &history, compromise));
    let suspect = marked.sum::<Result<_>>()?;
    Ok((history, suspect))
}

/// Takes those that are news, of keys that the peer's history shows as compromised or that came before such a key.
fn hear_missed_compromises(ship: &Ship, tx: &mut Tx, peer: &Peer, mut declared: Vec<Compromise>) -> Result<()> {
    let Some(history) = Identity::of(ship).histories.get(tx, &peer.did)? else { return Ok(()) };
    let last = history.keys().iter().rposition(|key| key.compromised_after.is_some());
    let concerned = &history.keys()[..last.map_or(0, |last| last + 1)];
    let known = compromises::declared_by(tx, &peer.did)?;
    declared.truncate(limits::KEY_EVENTS);
    declared.retain(|told| {
        let is_known = known.iter().any(|held| held.key_id == told.key_id && held.after_size <= told.after_size);
        is_in_range(told) && !is_known && concerned.iter().any(|key| key.id() == told.key_id)
    });
    if declared.is_empty() {
        return Ok(());
    }
    let (_, suspect) = distrust(ship, tx, peer, &declared)?;
    let deed =
        format!("learnt that {}'s key was compromised; {suspect} of its shares were signed after the point", peer.name);
    Act::new(THE_SHIP, "peer.compromised", deed).change((), declared).record(tx)
}

fn check(arrival: &Arrival) -> Result<Apply> {
    let notice: Notice = arrival.body()?;
    let sound =
        arrival.history.key(&notice.key_id).is_ok() && notice.log_size < 1 << 53 && agrees(&notice, arrival.history);
    Code::Malformed.unless(sound, "The notice does not agree with the sender's key history.")?;
    Ok(Box::new(move |ship, tx, peer| {
        let held: Option<String> = tx.one("SELECT checkpoint_before_recovery FROM peers WHERE did = ?", &peer.did)?;
        let held_size = held.as_deref().and_then(|note| Checkpoint::read(note).ok()).map_or(0, |held| held.size);
        let (history, suspect) = distrust(ship, tx, peer, &notice.compromises())?;
        agents::roster::forget_unrenewed(tx, &history)?;
        post::introduce(ship, tx, &peer.did)?;
        let deed = match (&notice.compromise, held_size.saturating_sub(notice.log_size)) {
            (Some(_), _) => format!(
                "learnt that {}'s key was compromised; {suspect} of its shares were signed after the point",
                peer.name
            ),
            (None, 0) => format!("learnt that {} has recovered, with no gap in what we held of its log", peer.name),
            (None, gap) => format!(
                "learnt that {} has recovered with a gap of at least {gap} entries after {}",
                peer.name, notice.since
            ),
        };
        Act::new(THE_SHIP, "peer.recovered", deed).change(json!({"checkpoint": held}), &notice).record(tx)?;
        let shares = shares::catch_up::gather(ship, tx, &history, &notice)?;
        Ok(Answer::done(&Missed {
            held_size,
            shares,
            transfers: transfers::catch_up::gather(ship, tx, peer, &notice)?,
            compromises: compromises::declared_by(tx, ship.did())?,
        }))
    }))
}

fn answered(ship: &Ship, tx: &mut Tx, peer: &Peer, work: &outbox::Work, answer: Result<Value, Refusal>) -> Result<()> {
    let Ok(answer) = answer else { return Ok(()) };
    let missed: Missed = serde_json::from_value(answer).map_err(Refusal::from)?;
    let notice: Notice = work.parsed()?;
    let lost = missed.held_size.min(1 << 53).saturating_sub(notice.log_size);
    hear_missed_compromises(ship, tx, peer, missed.compromises)?;
    let decisions = shares::catch_up::apply(ship, tx, peer, missed.shares)?;
    let transfers = transfers::catch_up::apply(ship, tx, peer, &notice, missed.transfers)?;
    shares::in_doubt::reject_after_answer(ship, tx, &peer.did)?;
    tx.run("INSERT OR REPLACE INTO catch_ups VALUES (?, ?, ?, ?, ?)", (&peer.did, tx.now, lost, decisions, transfers))?;
    let deed = format!(
        "caught up with {}: a gap of at least {lost} log entries, {decisions} decisions and {transfers} transfers",
        peer.name
    );
    Act::new(THE_SHIP, "peer.caught_up", deed).record(tx)
}
