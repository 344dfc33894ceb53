//! Taking a file's lines in turn, and recording those that are new.

use std::collections::VecDeque;

use quarterdeck_protocol::{
    AgentDid, Hash, ShipDid, Time,
    import::{Entry, Line, Reader},
    item::{Content, Data, Kind},
    limits,
    withdrawal::Cause,
};
use rusqlite::Connection;

use super::{
    Store,
    attachments::Attachments,
    known::{DETAILS, Found, Known},
    links::{self, Named, Names},
    marks::{self, Words},
    outcome::{Fate, Imported},
    routes::ImportQuery,
    tally::Tally,
};
use crate::{
    base::{Error, Result, store::Tx},
    core::{api::Call, identity, ship::Ship},
    features::{
        agents,
        knowledge::{
            self, Status,
            facts::{self, Key},
            withdrawals::{self, Record},
        },
    },
};

pub struct Importer {
    ship: ShipDid,
    caller: String,
    agent: AgentDid,
    query: ImportQuery,
    /// With `all`, what a repeat must have in common with the call that it resumes.
    work: Option<Hash>,
    /// Whether an earlier try with `all` and the same `Idempotency-Key` has recorded part of the file.
    is_resumed: bool,
    known: Known,
    /// What the last look found for each line, so that the writer need not search.
    findings: VecDeque<(Words, Found)>,
    names: Names,
    attachments: Attachments,
    /// Under which the items arrive that an export marks as withdrawn.
    withdrawal: Option<Record>,
    pub tally: Tally,
}

impl Importer {
    pub fn new(call: &Call, db: &Connection, query: ImportQuery, first_part: &str) -> Result<Self> {
        let agent = agents::acting(&call.ship, db, &call.caller, query.agent.as_deref())?.did;
        let work = (query.all == Some(true)).then(|| Hash::of_parts(&[agent.as_bytes(), first_part.as_bytes()]));
        let earlier_start = work.map(|work| call.earlier_start(db, work)).transpose()?.flatten();
        Ok(Self {
            ship: call.ship.did().clone(),
            caller: call.caller.name.clone(),
            work,
            is_resumed: earlier_start.is_some(),
            known: Known::new(db, &agent, earlier_start.unwrap_or(0))?,
            findings: VecDeque::new(),
            agent,
            query,
            names: Names::default(),
            attachments: Attachments::default(),
            withdrawal: None,
            tally: Tally::default(),
        })
    }

    /// Goes through a file, or one part of a large export, and names the line of a fault.
    pub fn look(&mut self, store: &mut Store, reader: &mut Reader, text: &str, is_last: bool) -> Result<()> {
        self.findings.clear();
        self.known.catch_up(store)?;
        let mut our_failure = None;
        let read = reader.read(text, &mut |entry| {
            self.take(store, entry).map_err(|error| {
                our_failure = error.status.is_server_error().then(|| error.clone());
                error.message
            })
        });
        read.map_err(|fault| our_failure.unwrap_or_else(|| fault.into()))?;
        self.known.save(store)?;
        if is_last { self.attachments.finish(store) } else { Ok(()) }
    }

    /// Looks, and keeps only the findings. The same entries are then to be recorded.
    pub fn plan(&mut self, db: &Connection, now: Time, reader: &mut Reader, text: &str, is_last: bool) -> Result<()> {
        let tally = std::mem::take(&mut self.tally);
        let for_looking = self.attachments.for_looking();
        let attachments = std::mem::replace(&mut self.attachments, for_looking);
        self.look(&mut Store::Looking(db, now), reader, text, is_last)?;
        self.tally = tally;
        let looked = std::mem::replace(&mut self.attachments, attachments);
        if is_last {
            self.attachments.leave_out_unnamed(looked);
        }
        self.names.forget_foreseen();
        Ok(())
    }

    pub fn record_step(&mut self, call: &Call, tx: &mut Tx, entries: Vec<Entry>) -> Result<()> {
        if let Some(work) = self.work {
            call.note_start(tx, self.known.log_size, work)?;
        }
        self.record_entries(&call.ship, tx, entries)
    }

    /// Records the last entries, and tells the agent.
    pub fn conclude(mut self, call: &Call, tx: &mut Tx, entries: Vec<Entry>, reader: &Reader) -> Result<Imported> {
        self.record_entries(&call.ship, tx, entries)?;
        self.attachments.finish(&mut Store::Writing(tx))?;
        self.tally.tell(tx, &self.agent)?;
        self.outcome(&call.ship, tx, reader)
    }

    fn record_entries(&mut self, ship: &Ship, tx: &mut Tx, entries: Vec<Entry>) -> Result<()> {
        // The ship or the agent may have left since the last step.
        identity::state(tx)?.require_active()?;
        agents::require_active(ship, tx, &self.agent)?;
        let store = &mut Store::Writing(tx);
        self.known.catch_up(store)?;
        entries.into_iter().try_for_each(|entry| self.take(store, entry))?;
        self.known.save(store)
    }

    fn take(&mut self, store: &mut Store, entry: Entry) -> Result<()> {
        match entry {
            Entry::Item(line) => self.take_line(store, *line),
            Entry::Chunk(chunk) => self.attachments.take(store, &self.agent, &chunk),
        }
    }

    fn take_line(&mut self, store: &mut Store, mut line: Line) -> Result<()> {
        line.agent.iter().for_each(|author| self.tally.note_author(author));
        if self.query.of.is_some() && line.agent != self.query.of {
            return Ok(());
        }
        let content = self.content(store, &mut line);
        self.drop_erased_details(store, &content, &mut line)?;
        let (words, found) = match store {
            Store::Looking(db, _) => self.search(db, &content, &line)?,
            Store::Writing(tx) => self.confirm(tx, &line)?,
        };
        self.tally.still_standing += u64::from(line.withdrawn && matches!(found, Found::Standing(_)));
        let (fate, named) = match found {
            Found::Nothing => (Fate::New, Named::Foreseen),
            Found::Standing(item) => (Fate::AlreadyThere, Named::Item(item)),
            Found::Withdrawn(Some(item)) if line.withdrawn => (Fate::AlreadyThere, Named::Item(item)),
            Found::Withdrawn(item) => (Fate::KeptOut, item.map_or(Named::KeptOut, Named::Item)),
        };
        self.tally.note(&content, fate);
        let named = if fate == Fate::New { self.add(store, content, &mut line)? } else { named };
        if let (Named::Item(item), Some(tx)) = (named, store.tx()) {
            self.known.mark(tx, &words, item)?;
        }
        line.id.iter().for_each(|id| self.names.add(store, id, named));
        Ok(())
    }

    /// The line's item, as yet without its links to others.
    fn content(&self, store: &Store, line: &mut Line) -> Content {
        let kind = if line.conclusion.is_some() { Kind::Belief } else { Kind::Event };
        let blank = knowledge::blank(kind, &self.agent, store.now());
        Content {
            origin: links::origin(&self.ship, &blank, line),
            r#type: line.r#type.take().unwrap_or(blank.r#type),
            workspace: line.workspace.take().or_else(|| self.query.workspace.clone()).unwrap_or(blank.workspace),
            scope: line.scope.take().or_else(|| self.query.scope.clone()).unwrap_or(blank.scope),
            original_date: line.original_date,
            conclusion: line.conclusion.take(),
            confidence: line.confidence,
            support_withheld: line.support_withheld,
            data: line.data.take(),
            attachments: std::mem::take(&mut line.attachments),
            ..blank
        }
    }

    fn drop_erased_details(&self, store: &Store, belief: &Content, line: &mut Line) -> Result<()> {
        let Some(details) = line.details.clone().filter(|_| self.query.all != Some(true)) else { return Ok(()) };
        if self.known.is_barred(store, &Words::of(&self.details_event(store, belief, details)))? {
            line.details = None;
        }
        Ok(())
    }

    fn details_event(&self, store: &Store, belief: &Content, details: Data) -> Content {
        Content {
            r#type: DETAILS.into(),
            workspace: belief.workspace.clone(),
            scope: belief.scope.clone(),
            original_date: belief.original_date,
            data: Some(details),
            ..knowledge::blank(Kind::Event, &self.agent, store.now())
        }
    }

    fn search(&mut self, db: &Connection, content: &Content, line: &Line) -> Result<(Words, Found)> {
        let words = Words::of(content);
        let found = self.find(db, &words, content, line)?;
        self.findings.push_back((words, found));
        Ok((words, found))
    }

    fn find(&mut self, db: &Connection, words: &Words, content: &Content, line: &Line) -> Result<Found> {
        let takes_all = self.query.all == Some(true);
        if takes_all && !self.is_resumed {
            return Ok(Found::Nothing);
        }
        let rests_on_news = line.supported_by.iter().any(|id| match self.names.get(id) {
            Some(Named::Item(item)) => self.known.is_added_now(item),
            named => matches!(named, Some(Named::Foreseen)),
        });
        Ok(match self.known.find(db, words, content, line, rests_on_news)? {
            Found::Withdrawn(None) if takes_all => Found::Nothing,
            Found::Nothing if !takes_all && links::has_fallen(db, &self.agent, line)? => Found::Withdrawn(None),
            found => found,
        })
    }

    /// The finding for the next line, unless an erasure has come since the look.
    fn confirm(&mut self, db: &Connection, line: &Line) -> Result<(Words, Found)> {
        let (words, found) = self.findings.pop_front().ok_or_else(|| Error::internal("A line was not checked."))?;
        let is_kept_out = match found {
            Found::Standing(item) | Found::Withdrawn(Some(item)) => !marks::has_text(db, item)?,
            Found::Nothing if self.query.all == Some(true) => false,
            Found::Nothing => self.known.is_barred(db, &words)? || links::has_fallen(db, &self.agent, line)?,
            Found::Withdrawn(None) => true,
        };
        Ok((words, if is_kept_out { Found::Withdrawn(None) } else { found }))
    }

    fn add(&mut self, store: &mut Store, mut content: Content, line: &mut Line) -> Result<Named> {
        self.names.add_support(store, line, &mut content)?;
        content.replaces = self.names.replaced(store, line)?;
        self.attachments.require_held(store, &self.agent, &content.attachments)?;
        if let Some(details) = line.details.take() {
            let event = self.details_event(store, &content, details);
            if let (Named::Item(item), Some(tx)) = (self.record(store, &event, limits::ITEM_BYTES)?, store.tx()) {
                self.known.mark(tx, &Words::of(&event), item)?;
                content.supported_by.push(links::support(tx, item)?);
            } else {
                links::add_stand_in(&mut content, &event.id);
            }
        }
        let most_bytes = if line.export.is_some() { limits::EXPORTED_ITEM_BYTES } else { limits::ITEM_BYTES };
        let named = self.record(store, &content, most_bytes)?;
        if let (Named::Item(item), Some(tx), true) = (named, store.tx(), line.withdrawn) {
            self.withdraw(tx, item)?;
        }
        Ok(named)
    }

    fn record(&mut self, store: &mut Store, content: &Content, most_bytes: usize) -> Result<Named> {
        let text = knowledge::checked_within(content, most_bytes)?;
        self.tally.count_new(content.kind());
        store.tx().map_or(Ok(Named::Foreseen), |tx| Ok(Named::Item(knowledge::insert(tx, content, &text)?.0)))
    }

    /// It is new here, so nobody else has to be told.
    fn withdraw(&mut self, tx: &mut Tx, item: u64) -> Result<()> {
        let make = || {
            withdrawals::make(
                tx,
                Cause::Retracted,
                &self.caller,
                Some("It was withdrawn before it was exported.".into()),
            )
        };
        let record = self.withdrawal.take().map_or_else(make, Ok)?;
        let row = knowledge::at(tx, item)?;
        knowledge::withdraw(tx, &row, Status::Retracted)?;
        facts::note(tx, &Key::Held(row.id), record.cause, Some(record.idx))?;
        self.withdrawal.insert(record).count(tx, 1, 0)
    }

    pub fn outcome(&self, ship: &Ship, db: &Connection, reader: &Reader) -> Result<Imported> {
        let mut outcome = self.tally.outcome(reader, self.query.of.as_deref());
        outcome.notes.splice(0..0, self.tally.audience(ship, db, &self.agent)?);
        Ok(outcome)
    }
}
