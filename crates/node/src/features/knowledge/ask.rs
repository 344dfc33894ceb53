//! Answering a question in plain words, best first.
//!
//! The index says which items have which terms. The most promising of them are read, and ranked by their text.

use std::collections::BTreeMap;

use quarterdeck_protocol::{
    limits,
    search::{Evidence, Question, Ranking},
};
use rusqlite::Connection;

use super::{
    Row, SELECT,
    postings::{Candidate, Postings},
    search::Selection,
};
use crate::base::{
    Result,
    store::{Sql, Stored},
};

/// Among more items than this, having the index check each term against the tags costs more than checking the
/// few candidates afterwards.
const MANY: u64 = 100_000;
/// Candidates that are checked for each item that is wanted, since some are withdrawn or not the asker's to read.
const CHECKS_PER_ITEM: usize = 15;

/// Bounds the work, however large the ship is.
#[derive(Clone, Copy)]
pub struct Effort {
    pub postings: usize,
    pub items: usize,
}

impl Effort {
    pub const FULL: Self = Self { postings: 300_000, items: limits::ASK_RESULTS };
}

type Chosen = Vec<(Row, Candidate)>;

pub struct Hit {
    pub row: Row,
    /// How many of the terms it has.
    pub term_count: usize,
}

pub struct Answer {
    pub hits: Vec<Hit>,
    /// What they were found by.
    pub terms: Vec<String>,
}

pub fn ask(db: &Connection, selection: &Selection, question: &str, effort: Effort) -> Result<Answer> {
    let Question { terms, signs } = Question::new(question);
    let hits = best(db, selection, &terms, effort)?;
    if hits.is_empty() && !signs.is_empty() {
        return Ok(Answer { hits: best(db, selection, &signs, effort)?, terms: signs });
    }
    Ok(Answer { hits, terms })
}

fn best(db: &Connection, selection: &Selection, terms: &[String], effort: Effort) -> Result<Vec<Hit>> {
    let within = selection.expression();
    let count = "SELECT count(*) FROM (SELECT 1 FROM item_search WHERE item_search MATCH ? LIMIT ?)";
    let size: u64 = db.one(count, (&within, MANY))?;
    let all: u64 = db.one("SELECT sum(count) FROM item_counts", ())?;
    let few = effort.items * CHECKS_PER_ITEM;
    if size == MANY && !selection.has_words {
        let postings = Postings::read(db, terms, None, all.max(size), effort.postings)?;
        if let Some(chosen) = among_best(db, selection, &postings, few, effort.items)? {
            return ranked(db, chosen, terms, &postings.rarities);
        }
    }
    let size = if size == MANY { all.max(size) } else { size };
    let postings = Postings::read(db, terms, Some(&within), size, effort.postings)?;
    let chosen = match among_best(db, selection, &postings, few, effort.items)? {
        Some(chosen) => chosen,
        None => selected(db, selection, &postings.candidates(effort.postings), effort.items)?,
    };
    ranked(db, chosen, terms, &postings.rarities)
}

/// Gives nothing if checking more candidates than these few could find more of the wanted items.
fn among_best(
    db: &Connection,
    selection: &Selection,
    postings: &Postings,
    few: usize,
    wanted: usize,
) -> Result<Option<Chosen>> {
    let candidates = postings.candidates(few);
    let chosen = selected(db, selection, &candidates, wanted)?;
    Ok((chosen.len() == wanted || candidates.len() < few).then_some(chosen))
}

/// The first so many of the candidates that pass the selection's filter.
fn selected(db: &Connection, selection: &Selection, candidates: &[Candidate], most: usize) -> Result<Chosen> {
    let mut chosen = Vec::new();
    for some in candidates.chunks(most) {
        let indexes = Stored(Vec::from_iter(some.iter().map(|candidate| candidate.idx)));
        let filter = selection.filter.clone().and("idx IN (SELECT value FROM json_each(?))", Some(indexes));
        let mut rows: BTreeMap<u64, Row> =
            filter.all::<Row>(db, SELECT, "")?.into_iter().map(|row| (row.idx, row)).collect();
        chosen.extend(some.iter().filter_map(|candidate| Some((rows.remove(&candidate.idx)?, *candidate))));
        if chosen.len() >= most {
            break;
        }
    }
    chosen.truncate(most);
    Ok(chosen)
}

fn ranked(db: &Connection, chosen: Chosen, terms: &[String], rarities: &[f32]) -> Result<Vec<Hit>> {
    let mut read = BTreeMap::new();
    for (row, candidate) in chosen {
        let item = row.load(db)?;
        let text = item.content.map(|content| content.text()).unwrap_or_default();
        read.insert(candidate.idx, (item.row, Evidence::of(&text, terms, |term| candidate.terms >> term & 1 == 1)));
    }
    let ranking = Ranking::new(rarities, read.values().map(|(_, evidence)| evidence));
    let score = |(row, evidence): &(Row, Evidence)| {
        let is_of_one_series =
            |other: &Row| (&other.agent, &other.workspace, &other.scope) == (&row.agent, &row.workspace, &row.scope);
        let beside = [row.idx - 1, row.idx + 1].into_iter().filter_map(|idx| read.get(&idx));
        let neighbours: Vec<_> = beside.filter(|(other, _)| is_of_one_series(other)).map(|(_, lent)| lent).collect();
        (ranking.score(evidence, &neighbours), Hit { row: row.clone(), term_count: evidence.term_count() })
    };
    let mut scored: Vec<_> = read.values().rev().map(score).collect();
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    Ok(scored.into_iter().map(|(_, hit)| hit).collect())
}
