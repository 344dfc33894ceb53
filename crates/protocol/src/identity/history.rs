//! A ship's key history: validation, and which of two competing histories wins.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    key_event::{KeyEvent, Kind},
    keys::{self, VerifyingKey},
};
use crate::{Code, Refusal, ShipDid, limits, log::note::SignedNotes};

/// The newest event of a history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyHead {
    pub seq: u32,
    pub digest: String,
}

/// A key, with the event that introduced it.
#[derive(Clone, Debug)]
pub struct Key {
    pub event: KeyEvent,
    pub digest: String,
    pub public: VerifyingKey,
    /// The origin line of the checkpoints that it signs. Each recovery starts a new one.
    pub origin: String,
    /// The ledger block that retired it.
    pub retired_at: Option<u64>,
    /// The last ledger block that it vouches for, once declared compromised.
    pub compromised_after: Option<u64>,
    pub(crate) notes: SignedNotes,
}

/// A valid, non-empty run of key events.
#[derive(Clone, Debug)]
pub struct History {
    keys: Vec<Key>,
    /// Keys of histories that lost to this one, kept to verify records already held.
    displaced: Vec<Key>,
}

/// What presented events mean for a held history.
#[derive(Debug)]
pub enum Merge {
    /// They hold nothing new.
    Known,
    /// They extend or displace it.
    Adopted(History),
    /// They are valid, but compete with it and lose.
    Outranked(History),
}

impl Key {
    pub fn id(&self) -> &str {
        &self.event.event.key.kid
    }

    fn introduced_by(event: KeyEvent, before: Option<&Key>) -> Result<Self, Refusal> {
        let public = event.event.check_shape()?;
        let roles = if matches!(event.event.event, Kind::Rotation | Kind::Recovery) { 2 } else { 1 };
        Code::BadKeyEvents.unless(
            event.signatures.len() == roles && (1..1 << 53).contains(&event.index),
            "The key event has the wrong signatures or no place in the ledger.",
        )?;
        event.check_signature("new", &event.event.key.kid, &public)?;
        let digest = event.event.digest();
        let origin = match before {
            Some(before) if event.event.event == Kind::Rotation => before.origin.clone(),
            _ => format!("{}/{}", event.event.did, &digest[..16]),
        };
        Ok(Self {
            event,
            digest,
            public,
            origin,
            retired_at: None,
            compromised_after: None,
            notes: SignedNotes::default(),
        })
    }
}

impl History {
    /// Validates a run that may start after inception, as ProbOS does at first contact.
    pub fn from_run(events: &[KeyEvent]) -> Result<Self, Refusal> {
        let (first, rest) = events.split_first().ok_or_else(|| Code::KeyGap.because("The key history is empty."))?;
        let mut history = Self { keys: vec![Key::introduced_by(first.clone(), None)?], displaced: Vec::new() };
        rest.iter().try_for_each(|event| history.push(event.clone()))?;
        Ok(history)
    }

    pub fn from_inception(events: &[KeyEvent]) -> Result<Self, Refusal> {
        let whole = events.first().is_some_and(|first| first.event.event == Kind::Inception);
        Code::KeyGap.unless(whole, "The key history does not start at its inception.")?;
        Self::from_run(events)
    }

    /// Validates a whole history whose first keys must yield the DID.
    pub fn of_ship(did: &ShipDid, events: &[KeyEvent]) -> Result<Self, Refusal> {
        let history = Self::from_inception(events)?;
        let first = &history.keys[0];
        let recovery_key = keys::from_base64(&first.event.event.recovery_public_key)?;
        let owns_did = history.did() == did && keys::ship_did(&first.public, &recovery_key) == did;
        Code::BadKeyEvents.unless(owns_did, "The DID does not belong to this key history.")?;
        Ok(history)
    }

    pub fn push(&mut self, next: KeyEvent) -> Result<(), Refusal> {
        let need = |holds, message| Code::BadKeyEvents.unless(holds, message);
        Code::TooLarge.unless(self.keys.len() < limits::KEY_EVENTS, "The key history is at its limit.")?;
        let outgoing = self.current();
        let key = Key::introduced_by(next, Some(outgoing))?;
        let before = &outgoing.event.event;
        let event = &key.event.event;
        let index = key.event.index;
        need(event.did == before.did, "The key event belongs to another ship.")?;
        let follows = before.seq.checked_add(1) == Some(event.seq) && event.prior == outgoing.digest;
        need(follows && index > outgoing.event.index, "The key event does not follow the one before it.")?;
        need(self.keys.iter().all(|used| used.public != key.public), "The key event uses a key again.")?;
        let kit = &before.recovery_public_key;
        match event.event {
            Kind::Rotation => {
                need(
                    kit.is_empty() || *kit == event.recovery_public_key,
                    "A rotation cannot change the recovery key.",
                )?;
                key.event.check_signature("prior", outgoing.id(), &outgoing.public)?;
            }
            Kind::Recovery => {
                need(!kit.is_empty(), "No recovery key was committed.")?;
                need(!event.recovery_public_key.is_empty(), "A recovery cannot remove the recovery key.")?;
                let kit = keys::from_base64(kit)?;
                key.event.check_signature("recovery", &keys::recovery_key_id(&event.did, &kit), &kit)?;
            }
            Kind::Inception | Kind::Reinception => {
                need(kit.is_empty(), "A ship with a recovery key cannot start afresh.")?;
            }
        }
        let compromised_after = event.compromised_after_index;
        let in_service = compromised_after.is_none_or(|point| (outgoing.event.index..index).contains(&point));
        need(in_service, "The point of compromise lies outside the key's service.")?;
        let last = self.keys.len() - 1;
        self.keys[last].retired_at = Some(index);
        self.keys[last].compromised_after = compromised_after;
        self.keys.push(key);
        Ok(())
    }

    /// Weighs a run of events against this whole history. A competitor wins only if it holds more
    /// recoveries. To drop a recovery that changed the kit, it must also hold one made with the newest kit.
    pub fn merge(&self, events: &[KeyEvent]) -> Result<Merge, Refusal> {
        let held = |event: &KeyEvent| {
            self.keys.get(event.event.seq as usize).is_some_and(|key| key.event.event == event.event)
        };
        let Some(first_new) = events.iter().position(|event| !held(event)) else {
            return Ok(Merge::Known);
        };
        let new = &events[first_new..];
        let fork = new[0].event.seq as usize;
        let attached =
            fork.checked_sub(1).and_then(|at| self.keys.get(at)).is_some_and(|key| key.digest == new[0].event.prior);
        Code::KeyGap.unless(attached, "Some of the sender's key events are missing.")?;
        let mut rival = Self { keys: self.keys[..fork].to_vec(), displaced: self.displaced.clone() };
        new.iter().try_for_each(|event| rival.push(event.clone()))?;

        let kit = |key: &Key| key.event.event.recovery_public_key.clone();
        let drops_kit_change = self.keys[fork - 1..].windows(2).any(|pair| kit(&pair[0]) != kit(&pair[1]));
        let lacks_kit = drops_kit_change && !rival.has_used_kit_of(self, fork);
        if fork < self.keys.len() && (lacks_kit || rival.recoveries() <= self.recoveries()) {
            return Ok(Merge::Outranked(rival));
        }
        if fork < self.keys.len() {
            rival.drop_distrust_before(fork);
        }
        rival.displaced.retain(|lost| rival.keys.iter().all(|key| key.digest != lost.digest));
        rival.displaced.extend_from_slice(&self.keys[fork..]);
        // Whoever held a compromised key may have made every key that displaced events introduced.
        if let Some(point) = new.iter().filter_map(|event| event.event.compromised_after_index).min() {
            for lost in rival.displaced.iter_mut().filter(|lost| lost.event.event.seq as usize >= fork) {
                lost.compromised_after = Some(point.min(lost.event.index));
            }
        }
        Ok(Merge::Adopted(rival))
    }

    /// The history that counts for a ship, given the one held and one that a third party carried.
    /// Keys of a carried branch that a recovery displaced still verify what they signed.
    pub fn best(did: &ShipDid, held: Option<Self>, carried: &[KeyEvent]) -> Result<Self, Refusal> {
        let Some(held) = held else {
            return Self::of_ship(did, carried);
        };
        Ok(match held.merge(carried)? {
            Merge::Known => held,
            Merge::Adopted(newer) => newer,
            Merge::Outranked(branch) => match branch.merge(&held.events())? {
                Merge::Adopted(mut with_branch) => {
                    for key in &held.keys {
                        key.compromised_after.into_iter().for_each(|point| with_branch.distrust(key.id(), point));
                    }
                    with_branch
                }
                Merge::Known | Merge::Outranked(_) => held,
            },
        })
    }

    /// Whether a recovery, from the key of this number on, was signed with the other history's newest kit.
    pub fn has_used_kit_of(&self, other: &Self, from: usize) -> bool {
        let kit = &other.current().event.event.recovery_public_key;
        let uses_it = |pair: &[Key]| {
            pair[1].event.event.event == Kind::Recovery && pair[0].event.event.recovery_public_key == *kit
        };
        self.keys[from - 1..].windows(2).any(uses_it)
    }

    /// Declares a retired key compromised after a ledger block. A key event can say that only of the key before it.
    pub fn distrust(&mut self, key_id: &str, after: u64) {
        if let Some(key) = self.keys.iter_mut().find(|key| key.id() == key_id && key.retired_at.is_some()) {
            key.compromised_after = Some(key.compromised_after.map_or(after, |declared| declared.min(after)));
        }
    }

    /// What was declared along with a recovery falls with it, as its own point does.
    fn drop_distrust_before(&mut self, fork: usize) {
        for at in (1..fork).rev() {
            if self.keys[at].event.event.compromised_after_index.is_some() {
                return;
            }
            self.keys[at - 1].compromised_after = None;
        }
    }

    /// Adds a displaced key that was stored beside this history.
    pub fn remember(&mut self, event: KeyEvent, origin: String, compromised_after: Option<u64>) -> Result<(), Refusal> {
        self.displaced.push(Key { origin, compromised_after, ..Key::introduced_by(event, None)? });
        Ok(())
    }

    pub fn did(&self) -> &ShipDid {
        &self.current().event.event.did
    }

    pub fn current(&self) -> &Key {
        &self.keys[self.keys.len() - 1]
    }

    pub fn head(&self) -> KeyHead {
        KeyHead { seq: self.current().event.event.seq, digest: self.current().digest.clone() }
    }

    /// Oldest first.
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    pub fn displaced(&self) -> &[Key] {
        &self.displaced
    }

    /// Newest first, then the displaced.
    pub fn every_key(&self) -> impl Iterator<Item = &Key> {
        self.keys.iter().rev().chain(&self.displaced)
    }

    pub fn key(&self, id: &str) -> Result<&Key, Refusal> {
        let key = self.every_key().find(|key| key.id() == id);
        key.ok_or_else(|| Code::BadSignature.because("The signing key is not in the ship's key history."))
    }

    pub fn contains(&self, head: &KeyHead) -> bool {
        self.keys.get(head.seq as usize).is_some_and(|key| key.digest == head.digest)
    }

    pub fn events(&self) -> Vec<KeyEvent> {
        self.events_after(None)
    }

    /// What someone who has seen `seen` lacks: everything, if that is no part of this history.
    pub fn events_after(&self, seen: Option<&KeyHead>) -> Vec<KeyEvent> {
        let known = seen.filter(|head| self.contains(head)).map_or(0, |head| head.seq as usize + 1);
        self.keys[known..].iter().map(|key| key.event.clone()).collect()
    }

    /// The displaced events that lead to a key, oldest first. Empty for a key of this history itself.
    pub fn branch_to(&self, key_id: &str) -> Vec<KeyEvent> {
        let tip = self.displaced.iter().find(|key| key.id() == key_id);
        let ancestors =
            std::iter::successors(tip, |key| self.displaced.iter().find(|prior| prior.digest == key.event.event.prior));
        let mut branch: Vec<_> = ancestors.map(|key| key.event.clone()).collect();
        branch.reverse();
        branch
    }

    pub fn recoveries(&self) -> usize {
        self.keys.iter().filter(|key| key.event.event.event == Kind::Recovery).count()
    }

    /// Whether this is the ship's kit, or ever was.
    pub fn has_had(&self, kit: &super::kit::Kit) -> bool {
        let written = keys::to_base64(&kit.recovery_key().verifying_key());
        self.keys().iter().any(|key| key.event.event.recovery_public_key == written)
    }

    pub fn recovery_key(&self) -> Option<VerifyingKey> {
        keys::from_base64(&self.current().event.event.recovery_public_key).ok()
    }

    /// Retired keys stay under `assertionMethod`, so that old certificates verify. A compromised
    /// key is left out: a DID document cannot say which of its signatures came before the theft.
    pub fn did_document(&self) -> Value {
        let sound: Vec<&Key> = self.keys.iter().rev().filter(|key| key.compromised_after.is_none()).collect();
        let method = |key: &&Key| json!({"id": key.id(), "type": "Multikey", "controller": self.did(), "publicKeyMultibase": keys::to_multikey(&key.public)});
        json!({
            "@context": ["https://www.w3.org/ns/did/v1", "https://w3id.org/security/multikey/v1"],
            "id": self.did(),
            "verificationMethod": sound.iter().map(method).collect::<Vec<_>>(),
            "assertionMethod": sound.iter().map(|key| key.id()).collect::<Vec<_>>(),
            "authentication": [self.current().id()],
        })
    }
}
