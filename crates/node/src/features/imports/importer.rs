//! Taking a file's lines in turn, and recording those that are new.

use quarterdeck_protocol::{
    AgentDid, ShipDid,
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
    marks::Words,
    outcome::{Fate, Imported},
    routes::ImportQuery,
    tally::Tally,
};
use crate::{
    base::{Result, store::Tx},
    core::{api::Call, ship::Ship},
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
    pub agent: AgentDid,
    query: ImportQuery,
    known: Known,
    names: Names,
    attachments: Attachments,
    /// Under which the items arrive that an export marks as withdrawn.
    withdrawal: Option<Record>,
    pub tally: Tally,
}

impl Importer {
    pub fn new(call: &Call, db: &Connection, query: ImportQuery) -> Result<Self> {
        let agent = agents::acting(&call.ship, db, &call.caller, query.agent.as_deref())?.did;
        Ok(Self {
            ship: call.ship.did().clone(),
            caller: call.caller.name.clone(),
            known: Known::new(db, &agent)?,
            agent,
            query,
            names: Names::default(),
            attachments: Attachments::default(),
            withdrawal: None,
            tally: Tally::default(),
        })
    }

    /// Takes a file, or one part of a large export.
    pub fn take_part(&mut self, store: &mut Store, reader: &mut Reader, text: &str) -> Result<()> {
        self.known.catch_up(store)?;
        let mut our_failure = None;
        let read = reader.read(text, &mut |entry| {
            let taken = match entry {
                Entry::Item(line) => self.take_line(store, *line),
                Entry::Chunk(chunk) => self.attachments.take(store, &self.agent, &chunk),
            };
            taken.map_err(|error| {
                our_failure = error.status.is_server_error().then(|| error.clone());
                error.message
            })
        });
        read.map_err(|fault| our_failure.unwrap_or_else(|| fault.into()))?;
        self.known.save(store)
    }

    fn take_line(&mut self, store: &mut Store, mut line: Line) -> Result<()> {
        line.agent.iter().for_each(|author| self.tally.note_author(author));
        if self.query.of.is_some() && line.agent != self.query.of {
            return Ok(());
        }
        let content = self.content(store, &mut line);
        let words = Words::of(&content);
        self.drop_erased_details(store, &content, &mut line)?;
        let (fate, named) = match self.find(store, &words, &content, &line)? {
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
        line.id.iter().for_each(|id| self.names.add(id, named));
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

    fn find(&mut self, db: &Connection, words: &Words, content: &Content, line: &Line) -> Result<Found> {
        if self.query.all == Some(true) {
            return Ok(Found::Nothing);
        }
        let rests_on_news = line.supported_by.iter().any(|id| match self.names.get(id) {
            Some(Named::Item(item)) => self.known.is_added_now(item),
            named => matches!(named, Some(Named::Foreseen)),
        });
        let found = self.known.find(db, words, content, line, rests_on_news)?;
        self.tally.still_standing += u64::from(line.withdrawn && matches!(found, Found::Standing(_)));
        let has_fallen = matches!(found, Found::Nothing) && links::has_fallen(db, &self.agent, line)?;
        Ok(if has_fallen { Found::Withdrawn(None) } else { found })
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

    pub fn finish(&self, store: &mut Store) -> Result<()> {
        self.attachments.finish(store)?;
        store.tx().map_or(Ok(()), |tx| self.tally.tell(tx, &self.agent))
    }

    pub fn outcome(&self, ship: &Ship, db: &Connection, reader: &Reader) -> Result<Imported> {
        let mut outcome = self.tally.outcome(reader, self.query.of.as_deref());
        outcome.notes.splice(0..0, self.tally.audience(ship, db, &self.agent)?);
        Ok(outcome)
    }
}
