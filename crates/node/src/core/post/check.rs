//! The checks on an arriving envelope, in the protocol's order. Nothing is written here.

use std::{collections::HashMap, sync::Arc};

use quarterdeck_protocol::{
    Code, Refusal, ShipDid,
    envelope::{Envelope, Header},
    identity::{History, KeyHead, Merge, key_event::KeyEvent, keys},
};
use rusqlite::Connection;

use super::{
    ACK, Answer, Apply, Arrival, Class, HELLO, JOIN, RESYNC,
    gap::{GAP, Gap, Hear, UNKNOWN},
    report::{Ack, CheckedReport, Hello},
};
use crate::{
    base::{
        Result,
        store::{Sql, Stored},
    },
    core::{
        identity::Identity,
        peers::{InvitedKey, pairings},
        post::link::Links,
        ship::Ship,
    },
};

/// An envelope whose source signed it under its current key.
pub struct Checked {
    pub header: Header,
    pub history: Arc<History>,
    /// Whether its key events go beyond what we hold.
    pub has_key_news: bool,
    pub content: Content,
}

pub enum Content {
    /// Sealed to a key that is not our current one.
    Unopened,
    /// With a rival, if the sender showed key events of ours that we lack.
    Resync(Option<Rival>),
    /// The sender was restored, and no longer knows us.
    Unknown,
    /// A proof from our own gap.
    Gap(Hear),
    Hello(CheckedReport, bool),
    Ack(CheckedReport, Vec<(String, Answer)>),
    Work(Class, Apply),
    /// Work of a blocked peer's, which is not opened.
    Barred,
    /// Work that its own feature refused.
    BadWork(Refusal),
}

impl Content {
    /// A poll does not count, since its reply has to wait for mail.
    pub fn asks_gap(&self) -> bool {
        matches!(self, Self::Hello(report, false) | Self::Ack(report, _) if report.asks_gap)
    }
}

/// A history under our own signatures that ours neither contains nor beats.
pub struct Rival {
    pub recoveries: usize,
    pub has_other_kit: bool,
    /// The digest of the last key that both hold.
    pub last_shared: Option<String>,
}

pub struct Refused {
    /// As the envelope claims.
    pub source: Option<ShipDid>,
    pub refusal: Refusal,
    /// The source's history, if it should be shown to it along with ours.
    pub resync: Option<Arc<History>>,
    /// The key that a stranger claims, if it should be asked for its proof from our gap.
    pub unknown: Option<KeyHead>,
    /// How far a known peer's clock seems to be ahead.
    pub clock_offset_ms: Option<i64>,
    pub is_hello: bool,
}

impl Refused {
    /// For a reason that says nothing about keys or clocks.
    pub fn plainly(source: Option<ShipDid>, refusal: Refusal) -> Self {
        Self { source, refusal, resync: None, unknown: None, clock_offset_ms: None, is_hello: false }
    }
}

/// Whether a ship that we have met is blocked, and the key that its invite named.
type Known = (bool, Option<Stored<InvitedKey>>);

pub struct Checker<'a> {
    ship: &'a Ship,
    db: &'a Connection,
    /// Key news from earlier in this batch, which is not committed yet.
    learned: HashMap<ShipDid, Arc<History>>,
}

impl<'a> Checker<'a> {
    pub fn new(ship: &'a Ship, db: &'a Connection) -> Self {
        Self { ship, db, learned: HashMap::new() }
    }

    /// The outer error is our own fault, the inner one the sender's.
    pub fn check(&mut self, frame: &[u8]) -> Result<Result<Checked, Refused>> {
        let envelope = match Envelope::parse(frame) {
            Ok(envelope) => envelope,
            Err(refusal) => return Ok(Err(Refused::plainly(None, refusal))),
        };
        let source = envelope.header.source.clone();
        let created_at = envelope.header.created_at;
        let is_hello = envelope.header.topic == HELLO;
        let may_be_asked = ![JOIN, RESYNC, UNKNOWN, GAP].contains(&envelope.header.topic.as_str());
        let source_key = envelope.header.source_key.clone();
        let known: Option<Known> =
            self.db.maybe("SELECT status = 'blocked', invited_key FROM peers WHERE did = ?", &source)?;
        let is_peer = known.is_some();
        let refusal = match self.check_envelope(envelope, known) {
            Ok(checked) => return Ok(Ok(checked)),
            Err(error) => error.into_refusal()?,
        };
        let about_keys = matches!(refusal.code, Code::KeyGap | Code::RetiredKey | Code::DisplacedHistory);
        let resync = if about_keys && is_peer { self.held(&source)? } else { None };
        let about_time = is_peer && matches!(refusal.code, Code::Expired | Code::NotYetValid);
        let clock_offset_ms = about_time.then(|| created_at.millis() - self.ship.now().millis());
        let is_unknown = !is_peer && may_be_asked && refusal.code == Code::Unadmitted;
        let is_asked = is_unknown && (Gap::of(self.ship).asks)(self.db, &source)?;
        let unknown = is_asked.then_some(source_key);
        Ok(Err(Refused { source: Some(source), refusal, resync, unknown, clock_offset_ms, is_hello }))
    }

    fn held(&self, did: &ShipDid) -> Result<Option<Arc<History>>> {
        self.learned
            .get(did)
            .cloned()
            .map_or_else(|| Identity::of(self.ship).histories.get(self.db, did), |history| Ok(Some(history)))
    }

    fn check_envelope(&mut self, envelope: Envelope, known: Option<Known>) -> Result<Checked> {
        let ship = self.ship;
        let db = self.db;
        let now = self.ship.now();
        envelope.check_address(ship.did(), now)?;
        let is_barred = matches!(known, Some((true, _))) && !passes_a_block(ship, &envelope.header.topic);
        let is_stranger = known.is_none();
        let invited_key = match known {
            Some((_, invited_key)) => invited_key.map(|stored| stored.0),
            None if envelope.header.topic == JOIN => {
                pairings::open_invite(db, envelope.header.invite, &envelope.header.source, now)?;
                None
            }
            None if [RESYNC, GAP].contains(&envelope.header.topic.as_str()) && (Gap::of(ship).was_restored)(db)? => {
                None
            }
            _ => return Err(Code::Unadmitted.because("The sender is not an admitted peer.").into()),
        };
        let (history, has_key_news) = self.history_for(&envelope.header, invited_key)?;
        let envelope = envelope.verify(&history)?;
        if has_key_news {
            self.learned.insert(history.did().clone(), history.clone());
        }
        super::replay::check(db, &envelope.header)?;
        let ours = Identity::of(ship).history(db)?;
        let header = envelope.header.clone();
        let content = if header.topic == RESYNC {
            // Whoever finds a replaced kit can make any number of recoveries, so a stranger's must be with ours.
            let rival = rival(&ours, &header.shown).filter(|rival| !is_stranger || rival.has_used_kit_of(&ours, 1));
            Content::Resync(rival.map(|rival| Rival {
                recoveries: rival.recoveries(),
                last_shared: last_shared(&ours, &rival),
                has_other_kit: rival.recovery_key() != ours.recovery_key(),
            }))
        } else if header.topic == UNKNOWN {
            Content::Unknown
        } else if header.target_key != ours.head() {
            Content::Unopened
        } else if is_barred {
            Content::Barred
        } else {
            let signer = Identity::of(ship).keyring.signer(ours.current())?;
            let cipher = Links::of(ship).to(&header.source).cipher(&signer, &history.current().public);
            read(&Arrival { ship, db, letter: &envelope.open(&cipher)?, history: &history }, &ours)?
        };
        Ok(Checked { header, history, has_key_news, content })
    }

    fn history_for(&self, header: &Header, invited_key: Option<InvitedKey>) -> Result<(Arc<History>, bool)> {
        let Some(held) = self.held(&header.source)? else {
            let history = History::of_ship(&header.source, &header.key_events)?;
            let same_ship = invited_key.is_none_or(|invited| {
                history.keys().iter().any(|key| keys::to_base64(&key.public) == invited.public_key)
            });
            Code::BadInvite.unless(same_ship, "The key in the invite is not in this ship's key history.")?;
            return Ok((Arc::new(history), true));
        };
        match held.merge(&header.key_events)? {
            Merge::Known => Ok((held, false)),
            Merge::Adopted(history) => Ok((Arc::new(history), true)),
            Merge::Outranked(_) => Err(Code::DisplacedHistory
                .because("The sender's key history competes with the one we hold, and loses.")
                .into()),
        }
    }
}

/// Withdrawals do, and so must the post's own messages.
fn passes_a_block(ship: &Ship, name: &str) -> bool {
    [HELLO, ACK, RESYNC, GAP].contains(&name)
        || super::topic(ship, name).is_ok_and(|topic| topic.class == Class::Withdrawal)
}

fn last_shared(one: &History, other: &History) -> Option<String> {
    let shared = one.keys().iter().zip(other.keys()).take_while(|(one, other)| one.digest == other.digest);
    shared.last().map(|(key, _)| key.digest.clone())
}

fn rival(ours: &History, shown: &[KeyEvent]) -> Option<History> {
    match ours.merge(shown).ok()? {
        Merge::Known => None,
        Merge::Outranked(rival) if matches!(rival.merge(&ours.events()), Ok(Merge::Adopted(_))) => None,
        Merge::Adopted(rival) | Merge::Outranked(rival) => Some(rival),
    }
}

fn read(arrival: &Arrival, ours: &History) -> Result<Content> {
    Ok(match arrival.letter.header.topic.as_str() {
        HELLO => {
            let hello: Hello = arrival.body()?;
            Content::Hello(hello.report.check(arrival, ours)?, hello.wait)
        }
        ACK => {
            let ack: Ack = arrival.body()?;
            Content::Ack(ack.report.check(arrival, ours)?, ack.answers)
        }
        GAP => Content::Gap((Gap::of(arrival.ship).check)(arrival)?),
        name => match super::topic(arrival.ship, name).and_then(|topic| Ok((topic.class, (topic.check)(arrival)?))) {
            Ok((class, apply)) => Content::Work(class, apply),
            Err(error) => Content::BadWork(error.into_refusal()?),
        },
    })
}
