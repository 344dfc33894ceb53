//! Whether the decisions in people's names are theirs.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use super::{Entry, PersonSeen, Report, wrong};
use crate::{
    Code, Hash, Refusal, ShipDid, Time, counted, limits,
    people::{
        PersonKey,
        decision::{Voice, items_hash},
        names::look_alike,
        roll::{Change, KeyChange, KeyRecord, Standing},
        signers::{Allowed, Signers},
    },
    receipt::Receipt,
    share::Share,
};

#[derive(Default)]
struct Person {
    seen: PersonSeen,
    /// By log index, oldest first.
    standings: Vec<(u64, Standing)>,
    /// Keys that one of the auditor's vouched for, directly or not.
    vouched: HashSet<PersonKey>,
    /// Since when they say, under one of the auditor's keys, that they have signed every decision.
    signing_since: Option<Time>,
    /// Whether a decision with no key passed on that word alone.
    is_excused_by_own_word: bool,
}

#[derive(Default)]
pub(super) struct People {
    signers: Option<Signers>,
    by_name: BTreeMap<String, Person>,
    /// The log indexes of the records of keys.
    records: HashSet<u64>,
    /// The hash of the last share that was sent, and that of its items.
    last_sent: Option<(Hash, Hash)>,
}

impl Person {
    fn is_known_by(&self, key: &PersonKey, time: Time, signers: &Signers) -> bool {
        let mut lines = signers.of(&self.seen.name).filter(|line| line.key == *key).peekable();
        if lines.peek().is_none() { self.vouched.contains(key) } else { lines.any(|line| line.holds_at(time)) }
    }

    fn standing_at(&self, index: u64) -> Option<&Standing> {
        self.standings.iter().rev().find(|(at, _)| *at < index).map(|(_, standing)| standing)
    }

    /// Whether the auditor's file allows that they had no key at that time.
    fn may_have_had_no_key(&self, time: Time, signers: &Signers) -> bool {
        let by_own_word = self.signing_since.map(|since| since + limits::CLOCK_LEAD);
        // A line's time is cut to whole seconds.
        let since = |line: &Allowed| line.valid_after.map(|after| after + Duration::from_secs(1)).or(by_own_word);
        signers.of(&self.seen.name).all(|line| since(line).is_some_and(|since| time < since))
    }

    fn describe(&self, are_some_listed: bool, report: &mut Report) {
        let PersonSeen { name, known, signed, on_ships_word, .. } = &self.seen;
        let [signed, unsigned] =
            [signed, on_ships_word].map(|count| (*count > 0).then(|| counted(*count as usize, "decision")));
        match signed {
            Some(signed) if *known => report.proved.push(format!("{name}'s own key signed {signed}.")),
            Some(signed) => report
                .ships_word
                .push(format!("That the key which signed {signed} is {name}'s. You brought no key of theirs.")),
            None => {}
        }
        let Some(unsigned) = unsigned else { return };
        let why = if *known {
            "before they had a key"
        } else if are_some_listed {
            "with no key. Your signers file does not list them"
        } else {
            "with no key"
        };
        report.ships_word.push(format!("That {name} made {unsigned}, {why}."));
        if self.is_excused_by_own_word {
            report.warnings.push(format!(
                "No key signed {unsigned} of {name}'s, before the log's first key of theirs. Ask them since when they have had one, and put that on their line as valid-after."
            ));
        }
    }
}

impl People {
    pub(super) fn new(signers: Option<Signers>) -> Self {
        Self { signers, ..Self::default() }
    }

    fn named(&mut self, name: &str) -> (&mut Person, Option<&Signers>) {
        let signers = self.signers.as_ref().filter(|signers| signers.of(name).next().is_some());
        let seen = || PersonSeen { name: name.into(), known: signers.is_some(), ..PersonSeen::default() };
        let person = self.by_name.entry(name.to_ascii_lowercase());
        (person.or_insert_with(|| Person { seen: seen(), ..Person::default() }), signers)
    }

    pub(super) fn has_record(&self, index: u64) -> bool {
        self.records.contains(&index)
    }

    pub(super) fn record(
        &mut self,
        entry: &Entry,
        record: KeyRecord,
        ship: &ShipDid,
        report: &mut Report,
    ) -> Result<(), Refusal> {
        self.records.insert(entry.index);
        let (person, keys, change) = match record {
            KeyRecord::Reset { person: name, prior, by } => {
                let (person, _) = self.named(&name);
                let follows = person.standings.last().is_some_and(|(_, before)| before.record == prior);
                Code::BadProof.unless(follows, "It does not follow the last change of this person's keys.")?;
                report.warnings.push(format!("{by} reset {name}'s keys at {}.", entry.time));
                (person, Vec::new(), Change::Reset)
            }
            KeyRecord::Signed(signed) => {
                let (said, signer) = signed.open::<KeyChange>()?;
                Code::Misaddressed.unless(said.ship == ship, "It was signed for another ship.")?;
                let (person, signers) = self.named(&said.person);
                let (keys, change) = said.apply(person.standings.last().map(|(_, before)| before), &signer)?;
                if signers.is_some_and(|signers| person.is_known_by(&signer, entry.time, signers)) {
                    person.vouched.extend(said.add.iter().cloned());
                    person.signing_since.get_or_insert(said.since);
                } else if change == Change::Unvouched {
                    let (name, key, time) = (&said.person, signer.fingerprint(), entry.time);
                    report
                        .warnings
                        .push(format!("{name} got a new key, {key}, at {time}. No earlier key of theirs signed it."));
                }
                (person, keys, change)
            }
        };
        person.seen.fingerprints = keys.iter().map(PersonKey::fingerprint).collect();
        person.standings.push((entry.index, Standing { keys, change, record: entry.hash }));
        Ok(())
    }

    pub(super) fn note_sent(&mut self, hash: Hash, share: &Share) {
        self.last_sent = Some((hash, items_hash(&share.items)));
    }

    pub(super) fn receipt(&mut self, entry: &Entry, receipt: &Receipt) -> Result<(), Refusal> {
        let mut keys = HashSet::new();
        let mut names = HashSet::new();
        for voice in receipt.voices() {
            let key = self.voice(entry, receipt, voice)?;
            let is_another = names.insert(voice.name.to_ascii_lowercase()) && key.is_none_or(|key| keys.insert(key));
            Code::BadSignature.unless(is_another, "Two of its approvals are by one person or one key.")?;
        }
        Ok(())
    }

    fn voice(&mut self, entry: &Entry, receipt: &Receipt, voice: Voice) -> Result<Option<PersonKey>, Refusal> {
        let sent_items = self.last_sent.filter(|(hash, _)| Some(*hash) == receipt.share_hash).map(|(_, items)| items);
        let name = voice.name;
        let Entry { index, time, .. } = *entry;
        let (person, signers) = self.named(name);
        let Some(signed) = receipt.signature_of(name) else {
            let had_none = signers.is_none_or(|signers| person.may_have_had_no_key(time, signers));
            if person.standing_at(index).is_some() || !had_none {
                return Err(wrong(format!("It is decided in the name of {name}, whose own key did not sign it.")));
            }
            person.is_excused_by_own_word |=
                signers.is_some_and(|signers| signers.of(name).any(|line| line.valid_after.is_none()));
            person.seen.on_ships_word += u64::from(voice.decides_now);
            return Ok(None);
        };
        let (decision, key) = voice.check(receipt, &signed.signed)?;
        let fingerprint = key.fingerprint();
        if !person.standing_at(index).is_some_and(|standing| standing.keys.contains(&key)) {
            return Err(wrong(format!(
                "It is signed by {fingerprint}, which the log does not give as a key of {name}'s."
            )));
        }
        if let Some(signers) = signers.filter(|signers| !person.is_known_by(&key, time, signers)) {
            if signers.of(name).any(|line| line.key == key) {
                return Err(wrong(format!(
                    "{name}'s key {fingerprint} signed it at {time}, outside the dates on its line in your file."
                )));
            }
            return Err(wrong(format!(
                "It is signed in the name of {name} by {fingerprint}. That is not a key that you brought for them, nor one that such a key signed."
            )));
        }
        // Withholding makes another share, whose items the person's hash cannot cover.
        let is_as_read =
            !voice.decides_now || !decision.except.is_empty() || sent_items.is_none_or(|items| items == decision.items);
        Code::BadSignature.unless(is_as_read, &format!("{name} released other items than those that left."))?;
        person.seen.signed += u64::from(voice.decides_now);
        Ok(Some(key))
    }

    pub(super) fn conclude(self, report: &mut Report) {
        let listed: Vec<&str> = self.signers.iter().flat_map(Signers::names).collect();
        let known: Vec<&str> = self.by_name.values().map(|person| person.seen.name.as_str()).collect();
        for person in self.by_name.values() {
            person.describe(self.signers.is_some(), report);
            let PersonSeen { name, known: is_listed, .. } = &person.seen;
            let mut others = known.iter().chain(&listed).filter(|other| !other.eq_ignore_ascii_case(name));
            if let Some(other) = others.find(|other| !is_listed && look_alike(name, other)) {
                report.warnings.push(format!(
                    "The name {} only looks like {other}. It is another person's.",
                    name.escape_default()
                ));
            }
        }
        for stranger in self.signers.iter().flat_map(|signers| signers.strangers_to(&known)) {
            report.warnings.push(format!("You brought a key for {stranger}, and the file knows nobody of that name."));
        }
        report.people = self.by_name.into_values().map(|person| person.seen).collect();
    }
}
