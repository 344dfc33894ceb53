//! A share's arrival: its checks, its place in the inbox, and the policies' verdict.

use quarterdeck_protocol::{
    AgentDid, Code, ShipDid,
    check::{Check, Outcome},
    identity::History,
    item::{Attachment, Kind},
    json, limits,
    log::{continuity::Continuity, leaf, merkle},
    part::Positions,
    policy::{Facts, Party},
    share::{self, Disclosure, Examined},
};
use serde_json::Value;

use super::{
    DecisionNews, Logged, Message, Status, accept, catch_up,
    checks::Checks,
    decide,
    received::{self, Received},
    screening::Screening,
};
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        identity::compromises,
        log,
        peers::{self, continuity},
        post::{Answer, Apply, Arrival},
        ship::Ship,
    },
    features::{
        agents::{
            self,
            addresses::{self, Listed},
            moves,
        },
        files, knowledge,
    },
};

/// A share that has had every check that needs no writer.
pub struct Incoming {
    examined: Examined,
    /// The signed share in canonical form.
    text: String,
    disclosures: Vec<Option<Disclosure>>,
    pub checks: Checks,
    /// The positions of items that this ship has erased before, and does not store again.
    erased: Vec<usize>,
    screening: Option<Screening>,
}

impl Incoming {
    pub fn examine(
        db: &rusqlite::Connection,
        document: Value,
        disclosures: Vec<Option<Disclosure>>,
        sender: &History,
    ) -> Result<Self> {
        let text = json::canonical(&document);
        let examined = share::examine(document, &disclosures, sender)?;
        let continuity = Check::new("continuity", Outcome::Passed, "this ship's own log");
        let anchor = crate::features::anchors::judging::check(db, &examined.signed.statement, sender)?;
        let checks = Checks::new(&examined, sender, continuity, anchor);
        Ok(Self { examined, text, disclosures, checks, erased: Vec::new(), screening: None })
    }

    pub fn files(&self) -> Vec<Attachment> {
        let contents = self.examined.contents.iter().enumerate();
        let kept = contents.filter(|(position, _)| self.erased.binary_search(position).is_err());
        files::distinct(kept.filter_map(|(_, content)| content.as_ref()))
    }

    pub(super) fn note_erased(&mut self, db: &rusqlite::Connection) -> Result<()> {
        let share = &self.examined.signed.statement;
        self.erased.clear();
        for (position, (entry, content)) in share.items.iter().zip(&self.examined.contents).enumerate() {
            let fact = content.as_ref().map(|content| accept::fact_against(db, share, entry, content)).transpose()?;
            if fact.flatten().is_some_and(|fact| fact.status() == knowledge::Status::Erased) {
                self.erased.push(position);
            }
        }
        Ok(())
    }

    /// Scans its text and its files, which must be here.
    pub(super) fn screen(&mut self, ship: &Ship, db: &rusqlite::Connection) -> Result<()> {
        self.screening = Some(Screening::new(ship, db, &self.examined.signed.statement, &self.examined.contents)?);
        Ok(())
    }

    fn has_its_files(&mut self, db: &rusqlite::Connection) -> Result<bool> {
        if self.files().is_empty() {
            return Ok(true);
        }
        self.note_erased(db)?;
        let progress = files::fetch::progress(db, &self.examined.signed.statement.source, &self.files())?;
        Ok(progress.waiting + progress.failed == 0)
    }

    fn bytes(&self) -> usize {
        self.text.len()
            + self.disclosures.iter().flatten().map(|disclosure| disclosure.content.get().len()).sum::<usize>()
    }

    fn facts(&self, sender: Party) -> Facts {
        let share = &self.examined.signed.statement;
        let disclosed = || {
            share
                .items
                .iter()
                .zip(&self.examined.contents)
                .filter_map(|(entry, content)| Some((entry, content.as_ref()?)))
        };
        Facts {
            sender,
            workspace: share.workspace.clone(),
            scope: share.scope.clone(),
            types: disclosed()
                .filter(|(entry, _)| entry.chosen)
                .map(|(entry, content)| (content.r#type.clone(), entry.kind))
                .collect(),
            lowest_confidence: disclosed().filter_map(|(_, content)| content.confidence).min_by(f64::total_cmp),
            lacks_confidence: disclosed().any(|(_, content)| content.lacks_confidence()),
            anchored: self.checks.verification().anchored,
            withheld: *self.examined.reasoning.as_ref().unwrap_or(&0),
            onward: share.onward,
            findings: self.screening.as_ref().map(Screening::kinds),
            words: self.screening.as_ref().and_then(|screening| screening.words.clone()),
        }
    }

    /// Takes the share into the inbox and applies the policies. Its sender learns the outcome from the answer.
    pub(super) fn store_and_judge(self, ship: &Ship, tx: &mut Tx, sender: Party) -> Result<DecisionNews> {
        let facts = self.facts(sender);
        let bytes = self.bytes() as u64 + self.files().iter().map(|file| file.size).sum::<u64>();
        let Self { mut examined, text, disclosures, checks, erased, screening } = self;
        let signed = &examined.signed;
        let share = &examined.signed.statement;
        let (index, _) = log::append_canonical(tx, log::Kind::ShareReceived, &text)?;
        for (position, (entry, content)) in share.items.iter().zip(&mut examined.contents).enumerate() {
            if content.is_none() {
                continue;
            }
            content.take_if(|_| erased.binary_search(&position).is_ok());
            let kept = disclosures[position].as_ref().filter(|_| content.is_some());
            let (salt, text) = kept.map(|disclosure| (disclosure.salt, disclosure.content.get())).unzip();
            let row = (index, position, salt, text, &entry.id, entry.hash);
            tx.run("INSERT INTO inbox_items VALUES (?, ?, ?, ?, NULL, ?, ?)", row)?;
        }
        let count = |kind| share.items.iter().filter(|entry| entry.chosen && entry.kind == kind).count() as u64;
        let mut row = Received {
            idx: index,
            share_id: share.share_id.clone(),
            hash: signed.hash,
            peer: share.source.clone(),
            recipient: share.recipient.clone(),
            recipient_name: tx.one("SELECT name FROM agents WHERE did = ?", &share.recipient)?,
            status: Status::Pending,
            received_at: tx.now,
            belief_count: count(Kind::Belief),
            event_count: count(Kind::Event),
            bytes,
            lead: super::view::lead(&share.items) as u64,
            suspect: false,
            peer_blocked: false,
            approved_by: Vec::new(),
            left_out: Positions::default(),
            decision: None,
            facts,
            checks_on_arrival: checks,
            trace: Vec::new(),
        };
        let key_id = signed.key_id.clone();
        let log_size = examined.checkpoint.size;
        decide::on_arrival(ship, tx, &mut row, examined)?;
        row.insert(tx, &key_id, log_size)?;
        if let Some(mut screening) = screening {
            if !erased.is_empty() {
                screening.forget_text();
            }
            screening.store(tx, &row)?;
        }
        row.news(tx)
    }
}

pub fn check(arrival: &Arrival) -> Result<Apply> {
    let Message { share, contents, link, proof, logged } = arrival.body()?;
    let mut incoming = Incoming::examine(arrival.db, share, contents, arrival.history)?;
    Code::TooLarge.unless(incoming.bytes() <= 2 * limits::SHARE_BYTES, "The share is too large.")?;
    Code::Misaddressed.unless(
        incoming.examined.signed.statement.target == arrival.ship.did(),
        "The share is addressed to another ship.",
    )?;
    let extension = link.verify(arrival.history)?;
    merkle::verify_consistency(&proof, incoming.examined.checkpoint.tree(), extension.to.tree())?;
    if let Some(Logged { index, time, salt, path, .. }) = &logged {
        let leaf = leaf(log::Kind::ShareSent.name(), *time, salt.hash(&incoming.text));
        merkle::verify_inclusion(path, extension.to.tree(), *index, leaf)?;
    }
    let history = arrival.history.clone();
    let files = incoming.files();
    let listed = &arrival.letter.header.attachments;
    Code::Malformed.unless(
        files.iter().all(|file| listed.contains(&file.hash)),
        "The share's envelope does not name its attachments.",
    )?;
    Code::TooLarge.unless(
        files.iter().map(|file| file.size).sum::<u64>() <= limits::SHARE_ATTACHMENT_BYTES,
        "The share's attachments are too large.",
    )?;
    if incoming.has_its_files(arrival.db)? {
        incoming.screen(arrival.ship, arrival.db)?;
    }
    Ok(Box::new(move |ship, tx, peer| {
        let signed = &incoming.examined.signed;
        let share = &incoming.examined.signed.statement;
        let held = continuity::held(tx, &peer.did)?.map_or(0, |held| held.size);
        let verdict = continuity::advance(tx, peer, &extension)?;
        if let Some(earlier) = received::find(tx, &share.share_id)? {
            Code::IdTaken.unless(earlier.hash == signed.hash, "Another share has come with this id.")?;
            return Ok(Answer::done(&earlier.news(tx)?));
        }
        let continuity = match verdict {
            Continuity::Unlinked => {
                return Ok(Answer::Wait(
                    "The receiving ship needs a consistency proof from the checkpoint that it holds.".into(),
                ));
            }
            Continuity::Contradicts => Check::new(
                "continuity",
                Outcome::Failed,
                "The sender's log contradicts a checkpoint that it signed before.",
            ),
            Continuity::Continues if held == extension.to.size => {
                Check::new("continuity", Outcome::Passed, format!("{held} entries, as held"))
            }
            Continuity::Continues => {
                Check::new("continuity", Outcome::Passed, format!("{held} \u{2192} {} entries", extension.to.size))
            }
        };
        incoming.checks.set_continuity(continuity);
        match compromises::is_void(tx, &history, &signed.key_id, incoming.examined.checkpoint.size)? {
            None => return Ok(Answer::Wait("The sender's notice of its compromise has not arrived.".into())),
            Some(true) => incoming.checks.mark_compromised(),
            Some(false) => {}
        }
        let Some(sender) = addresses::listed(tx, &peer.did, &share.sender)? else {
            return Ok(Answer::Wait("The sending agent's certificate has not arrived.".into()));
        };
        if compromises::awaits_catch_up(tx, Some(&peer.did))? {
            return Ok(Answer::Wait("The receiving ship has yet to hear what its recovery made it miss.".into()));
        }
        let wait = match catch_up::was_accepted(tx, signed.hash)? {
            Some(accepted) => {
                incoming.checks.excuse_missing_content();
                restored_recipient_must_wait(ship, tx, &share.recipient, accepted)?
            }
            None => sender_must_wait(tx, &sender, logged.as_ref())?.or(recipient_must_wait(
                ship,
                tx,
                &peer.did,
                &share.recipient,
            )?),
        };
        if let Some(wait) = wait {
            return Ok(wait);
        }
        let share_id = share.share_id.clone();
        incoming.note_erased(tx)?;
        let (shares, bytes): (u64, u64) =
            tx.maybe("SELECT shares, bytes FROM inbox_load WHERE peer = ?", &peer.did)?.unwrap_or_default();
        if shares >= limits::PENDING_SHARES_PER_PEER || bytes >= limits::PENDING_BYTES_PER_PEER {
            return Ok(Answer::Wait("Too many of this ship's shares are waiting for review.".into()));
        }
        // If its last file came only after it was checked, it is scanned when it comes again.
        if incoming.checks.failure().is_none()
            && !(files::fetch::for_share(ship, tx, &peer.did, &share_id, &incoming.files())?
                && incoming.screening.is_some())
        {
            return Ok(Answer::Wait("The share's attachments are still being fetched.".into()));
        }
        Ok(Answer::done(&incoming.store_and_judge(ship, tx, sender.into_party())?))
    }))
}

/// A ship speaks for an agent that has left only in a share that it logged before the departure.
fn sender_must_wait(tx: &Tx, sender: &Listed, logged: Option<&Logged>) -> Result<Option<Answer>> {
    if sender.is_present() {
        return Ok(None);
    }
    let known: u32 = tx.one("SELECT coalesce(max(number), 0) FROM agent_moves WHERE agent = ?", &sender.did)?;
    let Some(logged) = logged.filter(|logged| logged.moves <= known) else {
        return Ok(Some(Answer::Wait("The two ships do not agree yet on where the sending agent lives.".into())));
    };
    let departure = moves::departure_index(tx, &sender.ship, &sender.did)?;
    let is_from_before = departure.is_some_and(|departure| logged.index < departure);
    Code::AgentMoved.unless(is_from_before, "The sending agent no longer lives on the sending ship.")?;
    Ok(None)
}

/// A share that was decided before a restore goes to its recipient even if that has left since, or has yet to arrive again.
fn restored_recipient_must_wait(ship: &Ship, tx: &Tx, did: &AgentDid, accepted: bool) -> Result<Option<Answer>> {
    if agents::status(tx, did)?.is_some() {
        return Ok(None);
    }
    let may_arrive = moves::came_to(tx, ship.did(), did)? || compromises::awaits_catch_up(tx, None)?;
    Code::UnknownAgent.unless(accepted && may_arrive, "The recipient does not live on that ship.")?;
    Ok(Some(Answer::Wait("The recipient has yet to arrive again.".into())))
}

/// Refuses a recipient that is not here, saying where it went if we know. A hidden one looks the same as none.
fn recipient_must_wait(ship: &Ship, tx: &Tx, peer: &ShipDid, did: &AgentDid) -> Result<Option<Answer>> {
    let status = if agents::sight::sees(tx, peer, did)? { agents::status(tx, did)? } else { None };
    match status {
        Some(agents::Status::Active) => Ok(None),
        Some(agents::Status::Departing | agents::Status::Arriving) => {
            Ok(Some(Answer::Wait("The recipient is in the middle of a transfer.".into())))
        }
        Some(agents::Status::Departed) => Err(Code::AgentMoved.because(moved(ship, tx, did)?).into()),
        Some(agents::Status::Retired) => Err(Code::UnknownAgent.because(RETIRED).into()),
        None => Err(Code::UnknownAgent.because("The recipient does not live on that ship.").into()),
    }
}

pub(super) const RETIRED: &str = "The recipient has been retired.";

/// Where a departed agent went, in words for another ship.
pub(super) fn moved(ship: &Ship, tx: &Tx, did: &AgentDid) -> Result<String> {
    let agent = agents::get(tx, did)?;
    let to = agent.moved_to.unwrap_or_default();
    let name = peers::find(tx, &to)?.map_or_else(|| ship.name(), |peer| peer.ship_name);
    Ok(format!("{} has moved to {name} ({to}).", agent.name))
}
