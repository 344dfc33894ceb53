//! Writing an evidence file, as a stream.

use std::{collections::HashSet, sync::LazyLock};

use axum::{Json, response::Response};
use quarterdeck_protocol::{
    Hash, Time,
    evidence::{self, DEPARTURE, Entry, Header, LinesHash, RECEIPT, Record, Seal},
    identity::Signer,
    json,
    log::span,
    signed,
};
use rusqlite::Connection;
use serde_json::{Value, value::RawValue};
use utoipa_axum::routes;

use crate::{
    base::{Error, Result, store::Sql},
    core::{
        api::{Access, Call, Directions, Params, Routes, stream},
        identity::Identity,
        log,
        ship::Ship,
    },
    features::{anchors, receipts::search::ReceiptQuery, witnesses},
};

const ENTRIES_AT_ONCE: u64 = 1_000;
const POLICIES: &str = "SELECT log_idx FROM policy_versions WHERE log_idx >= ? AND log_idx < ? ORDER BY 1 LIMIT 100";
const PEOPLE: &str = "SELECT idx FROM person_keys WHERE idx >= ? AND idx < ? ORDER BY 1 LIMIT 100";
static RECOVERIES: LazyLock<String> = LazyLock::new(|| {
    let is_recovery = format!("kind = 'act' AND content ->> 'action' = '{}'", evidence::RECOVERY_ACT);
    format!("SELECT idx FROM log INDEXED BY log_acts WHERE {is_recovery} AND idx >= ? AND idx < ? ORDER BY 1 LIMIT 100")
});

/// An entry with its inclusion proof.
type Proved = (Entry, Vec<Hash>);

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(export_evidence))
}

/// What is still to be written, with how far that part has come.
enum Part {
    /// With the witnesses' records, which were read along with its checkpoint.
    Header(Box<Header>, Vec<Record>),
    Policies(u64),
    People(u64),
    Recoveries(u64),
    Anchors(u64),
    Entries(u64),
    Done,
}

struct Export {
    query: ReceiptQuery,
    is_partial: bool,
    /// The checkpoint's size, and the leaves to list.
    size: u64,
    span: (u64, u64),
    signer: Signer,
    exported_at: Time,
    exported_by: String,
    part: Part,
    lines: LinesHash,
}

/// The period's entries, and one more on each side.
fn span_of(db: &Connection, size: u64, since: Option<Time>, until: Option<Time>) -> Result<(u64, u64)> {
    let first: Option<u64> =
        db.maybe("SELECT idx FROM log WHERE time >= ? ORDER BY idx LIMIT 1", since.unwrap_or_default())?;
    let last: Option<u64> =
        db.maybe("SELECT idx FROM log WHERE time <= ? ORDER BY idx DESC LIMIT 1", until.unwrap_or(Time::MAX))?;
    let start = first.unwrap_or(size).min(size).saturating_sub(1);
    Ok((start, last.map_or(1, |last| last + 2).clamp(start + 1, size)))
}

fn entry(db: &Connection, index: u64, kind: String, disclose: impl FnOnce(&str, Time) -> bool) -> Result<Entry> {
    let log::Entry { time, hash, opening } = log::entry(db, index)?;
    let (salt, content) = opening.filter(|_| disclose(&kind, time)).unzip();
    Ok(Entry { index, kind, time, hash, salt, content: content.map(RawValue::from_string).transpose()? })
}

/// Before storage format 8, the act that changed the scan's settings held the very words that must not leave.
fn without_watched_words(entry: Entry) -> Entry {
    let act = entry.content.as_ref().filter(|_| entry.kind == evidence::ACT);
    let act: Value = act.and_then(|act| serde_json::from_str(act.get()).ok()).unwrap_or_default();
    let holds_words = act["action"] == "settings.scan" && act["after"]["words"].is_array();
    if holds_words { Entry { salt: None, content: None, ..entry } } else { entry }
}

impl Export {
    fn new(call: &Call, db: &Connection, query: ReceiptQuery, exported_at: Time) -> Result<Self> {
        let ship = &call.ship;
        let checkpoint = log::checkpoint(db)?;
        let since = query.since;
        let until = query.until;
        if since.zip(until).is_some_and(|(since, until)| since > until) {
            return Err(Error::invalid("`since` is after `until`."));
        }
        if since.is_some_and(|since| since > exported_at) {
            return Err(Error::invalid("`since` is in the future."));
        }
        let direction = query.direction.filter(|direction| *direction != Directions::All);
        let mut filters = json::to_value(&ReceiptQuery { direction, since: None, until: None, ..query.clone() });
        filters.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
        let filters = Some(filters).filter(|filters| *filters != Value::Object(Default::default()));
        let (start, end) = span_of(db, checkpoint.size, since, until)?;
        let flanks = span::flanks(checkpoint.size, start, end)
            .into_iter()
            .map(|(start, end)| log::tree::range_hash(db, start, end));
        let witnesses = super::cosigned::records(ship, db, &checkpoint)?;
        let header = Header {
            format: evidence::FORMAT.into(),
            ship: ship.did().clone(),
            ship_name: ship.name(),
            key_events: Identity::of(ship).history(db)?.events(),
            flanks: flanks.collect::<Result<_>>()?,
            checkpoint: checkpoint.note,
            since,
            until,
            filters,
            start,
            end,
        };
        Ok(Self {
            query: query.both_ways_by_default(),
            is_partial: header.filters.is_some(),
            size: checkpoint.size,
            span: (start, end),
            signer: Identity::of(ship).signer(db)?,
            exported_at,
            exported_by: call.caller.name.clone(),
            part: Part::Header(Box::new(header), witnesses),
            lines: LinesHash::default(),
        })
    }

    /// Some entries of a kind that the file holds whatever its period, and where the next begin if there may be more.
    fn proved(&self, db: &Connection, select: &str, kind: &str, from: u64) -> Result<(Vec<Proved>, Option<u64>)> {
        let indexes: Vec<u64> = db.all(select, (from, self.size))?;
        let proved = |&index: &u64| {
            let path = log::tree::inclusion(db, self.size, index)?.path.iter().map(|step| step.hash).collect();
            Ok((entry(db, index, kind.into(), |_, _| true)?, path))
        };
        Ok((indexes.iter().map(proved).collect::<Result<_>>()?, indexes.last().map(|last| last + 1)))
    }

    fn entries(&self, ship: &Ship, db: &Connection, from: u64) -> Result<Vec<Record>> {
        let to = (from + ENTRIES_AT_ONCE).min(self.span.1);
        let filter = self.query.filter(ship, db)?.and("idx >= ? AND idx < ?", Some((from, to + 1)));
        let matching: HashSet<u64> = filter.all(db, "SELECT idx FROM receipts NOT INDEXED", "")?.into_iter().collect();
        let (since, until) = self.query.period();
        let kinds: Vec<(u64, String)> = db.all("SELECT idx, kind FROM log WHERE idx >= ? AND idx < ?", (from, to))?;
        let record = |(index, kind)| {
            let disclose = |kind: &str, time| match kind {
                RECEIPT | DEPARTURE if self.is_partial => matching.contains(&index),
                RECEIPT | DEPARTURE | evidence::SHARE_SENT | evidence::ACT | evidence::RUN => {
                    !self.is_partial && (since..=until).contains(&time)
                }
                evidence::REASON => matching.contains(&(index + 1)),
                _ => false,
            };
            entry(db, index, kind, disclose).map(without_watched_words).map(Record::Entry)
        };
        kinds.into_iter().map(record).collect()
    }

    fn next(&mut self, ship: &Ship, db: &Connection) -> Result<Option<Vec<u8>>> {
        let (records, part) = match std::mem::replace(&mut self.part, Part::Done) {
            Part::Done => return Ok(None),
            Part::Header(header, witnesses) => {
                ([Record::Header(*header)].into_iter().chain(witnesses).collect(), Part::Policies(0))
            }
            Part::Policies(from) => {
                let (entries, next) = self.proved(db, POLICIES, evidence::POLICY, from)?;
                let records = entries.into_iter().map(|(entry, path)| Record::Policy { entry, path });
                (records.collect(), next.map_or(Part::People(0), Part::Policies))
            }
            Part::People(from) => {
                let (entries, next) = self.proved(db, PEOPLE, evidence::PERSON_KEY, from)?;
                let records = entries.into_iter().map(|(entry, path)| Record::PersonKey { entry, path });
                (records.collect(), next.map_or(Part::Recoveries(0), Part::People))
            }
            Part::Recoveries(from) => {
                let (entries, next) = self.proved(db, &RECOVERIES, evidence::ACT, from)?;
                let records = entries.into_iter().map(|(entry, path)| Record::Recovery { entry, path });
                (records.collect(), next.map_or(Part::Anchors(self.span.0), Part::Recoveries))
            }
            Part::Anchors(index) => match anchors::covering(db, index, self.size)?.filter(|_| index < self.span.1) {
                Some((size, anchor)) => (vec![Record::Anchor(anchor)], Part::Anchors(size)),
                None => (Vec::new(), Part::Entries(self.span.0)),
            },
            Part::Entries(from) if from < self.span.1 => {
                (self.entries(ship, db, from)?, Part::Entries(from + ENTRIES_AT_ONCE))
            }
            Part::Entries(_) => {
                let seal = Seal {
                    lines_hash: self.lines.finish(),
                    exported_at: self.exported_at,
                    exported_by: self.exported_by.clone(),
                };
                (vec![Record::Seal(signed::sign(&seal, &self.signer).0)], Part::Done)
            }
        };
        self.part = part;
        let mut piece = Vec::new();
        for record in records {
            let line = serde_json::to_vec(&record)?;
            self.lines.add(&line);
            piece.extend(line);
            piece.push(b'\n');
        }
        Ok(Some(piece))
    }
}

/// One file with receipts, acts, runs, policy versions, the ship's and people's keys, proofs, cosignatures and time stamps.
/// Any filter besides `since` and `until` makes it partial.
#[utoipa::path(get, path = "/v1/audit/export", params(ReceiptQuery), responses((status = OK, body = String, content_type = "application/jsonl")))]
async fn export_evidence(call: Call, Params(query): Params<ReceiptQuery>) -> Result<Response> {
    witnesses::bring_up_to_date(&call.ship).await?;
    // The file holds the log as it is now, however long it takes to write.
    let now = call.ship.now();
    let Json(mut export) = call.read(move |call, db| Export::new(call, db, query, now)).await?;
    Ok(stream::download(call, "application/jsonl", move |ship, db| export.next(ship, db)))
}
