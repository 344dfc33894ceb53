//! What a receiver holds of one ProbOS peer, and its checks on a message in ProbOS's order.

use serde::{Deserialize, Serialize};

use super::message::{Auth, EVENTS_CARRIED, JWS_TYPE, Message};
use crate::{
    Verified,
    identity::{
        History, jws,
        key_event::{KeyEvent, Kind},
    },
};

/// ProbOS's own words for a refusal.
pub type Rejection = &'static str;

const GOSSIP: &str = "gossip_self_model";

/// The last 64 sequence numbers of one channel.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    key_seq: u32,
    epoch: u64,
    highest: u64,
    /// Bit `n` is `highest - n`. Split in two, since JSON numbers are exact only to 53 bits.
    seen: [u32; 2],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Held {
    /// In base64. With none, the first key seen is trusted and unsigned messages pass until then.
    pub pin: Option<String>,
    pub events: Vec<KeyEvent>,
    pub direct: Window,
    pub broadcast: Window,
}

fn need(holds: bool, reason: Rejection) -> Result<(), Rejection> {
    if holds { Ok(()) } else { Err(reason) }
}

impl Window {
    fn after(self, auth: &Auth) -> Result<Self, Rejection> {
        need(auth.key_seq >= self.key_seq, "stale key")?;
        need(auth.key_seq > self.key_seq || auth.epoch >= self.epoch, "stale epoch")?;
        let same_run = (auth.key_seq, auth.epoch) == (self.key_seq, self.epoch);
        let (before, seen) =
            if same_run { (self.highest, u64::from(self.seen[0]) << 32 | u64::from(self.seen[1])) } else { (0, 0) };
        let highest = before.max(auth.seq);
        need(highest - auth.seq < 64, "too old")?;
        let seen = seen.unbounded_shl((highest - before).min(64) as u32);
        let bit = 1 << (highest - auth.seq);
        need(seen & bit == 0, "duplicate")?;
        Ok(Self {
            key_seq: auth.key_seq,
            epoch: auth.epoch,
            highest,
            seen: [((seen | bit) >> 32) as u32, (seen | bit) as u32],
        })
    }
}

impl Held {
    /// Checks a message from a configured source. Only an admitted one changes what is held.
    pub fn receive(&mut self, receiver: &str, message: Message) -> Result<Verified<Message>, Rejection> {
        need(self.pin.is_none() || message.auth.is_some(), "unsigned from a pinned peer")?;
        need(
            message.r#type != GOSSIP || message.payload["node_id"] == message.source_node,
            "gossip names another node",
        )?;
        need(message.source_node != receiver, "reflected")?;
        let Some(auth) = &message.auth else {
            return need(self.events.is_empty(), "downgrade").map(|()| Verified(message));
        };
        let auth = Auth::deserialize(auth).map_err(|_| "malformed")?;
        let counts = [auth.epoch, auth.seq].iter().all(|count| (1..1 << 53).contains(count));
        let carried = (1..=EVENTS_CARRIED.min(auth.key_seq as usize + 1)).contains(&auth.key_events.len());
        need(auth.v == 1 && counts && carried && auth.jws.len() <= 4_096, "malformed")?;
        let is_broadcast = auth.target == "*" && message.r#type == GOSSIP;
        need(is_broadcast || auth.target == receiver, "target")?;

        let events = if self.events.is_empty() { self.first_contact(&auth.key_events)? } else { self.extended(&auth)? };
        // Events that we hold were validated when they came, so only news is validated again.
        let checked = if events.len() == self.events.len() {
            &events[events.len() - 1..]
        } else {
            &events[self.events.len().saturating_sub(1)..]
        };
        let history = History::from_run(checked).map_err(|_| "key events")?;
        need((history.head().seq, &history.head().digest) == (auth.key_seq, &auth.key_head), "stale key")?;
        let header = jws::header(&auth.jws).ok_or("header")?;
        need(
            header.as_object().is_some_and(|members| members.len() == 3) && header["kid"] == history.current().id(),
            "header",
        )?;
        need(
            jws::verifies(
                &auth.jws,
                JWS_TYPE,
                &message.statement(&auth),
                history.current().id(),
                &history.current().public,
            ),
            "signature",
        )?;
        let window = if is_broadcast { &mut self.broadcast } else { &mut self.direct };
        *window = window.after(&auth)?;
        self.events = events;
        Ok(Verified(message))
    }

    fn first_contact(&self, carried: &[KeyEvent]) -> Result<Vec<KeyEvent>, Rejection> {
        if let Some(pin) = &self.pin {
            let at = carried.iter().position(|event| event.event.key.public_key == *pin).ok_or("pin (key)")?;
            need(carried[at + 1..].iter().all(|event| event.event.event != Kind::Reinception), "pin (continuity)")?;
        }
        Ok(carried.into())
    }

    fn extended(&self, auth: &Auth) -> Result<Vec<KeyEvent>, Rejection> {
        let first = self.events[0].event.seq;
        let last = self.events[self.events.len() - 1].event.seq;
        need(auth.key_seq >= last, "stale key")?;
        need(u64::from(auth.key_events[0].event.seq) <= u64::from(last) + 1, "key history gap")?;
        let mut events = self.events.clone();
        for event in auth.key_events.iter().filter(|event| event.event.seq >= first) {
            match self.events.get((event.event.seq - first) as usize) {
                Some(held) => need(held == event, "held history")?,
                None => {
                    let is_new_key = events.iter().all(|held| held.event.key != event.event.key);
                    need(
                        event.event.event != Kind::Reinception
                            && is_new_key
                            && events.len() < crate::limits::KEY_EVENTS,
                        "held history",
                    )?;
                    events.push(event.clone());
                }
            }
        }
        Ok(events)
    }

    /// Takes a whole history from the peer's ledger, after a gap or a fork. It displaces what is held
    /// only if its first differing event is a recovery and the held one is not. Returns whether it was taken.
    pub fn resync(&mut self, fetched: &History) -> bool {
        let events = fetched.events();
        let differs = self
            .events
            .iter()
            .find(|held| events.get(held.event.seq as usize).is_none_or(|event| event.event != held.event));
        let wins = differs.is_none_or(|held| {
            let rival = events.get(held.event.seq as usize).map(|event| &event.event);
            held.event.event != Kind::Recovery
                && rival.is_some_and(|rival| rival.event == Kind::Recovery && rival.prior == held.event.prior)
        });
        let newer = &events[self.events.last().map_or(0, |held| held.event.seq as usize + 1).min(events.len())..];
        let continuous = if self.events.is_empty() {
            self.pin.is_some() && self.first_contact(&events).is_ok()
        } else {
            newer.iter().all(|event| event.event.event != Kind::Reinception)
        };
        if wins && continuous {
            if differs.is_some() {
                (self.direct, self.broadcast) = Default::default();
            }
            self.events = events;
        }
        wins && continuous
    }
}
