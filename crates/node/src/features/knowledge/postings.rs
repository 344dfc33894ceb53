//! Which items have which of a question's terms, as far as a fixed amount of reading can tell.

use std::{cmp::Reverse, collections::BinaryHeap};

use quarterdeck_protocol::search::{Ranking, rarity};
use rusqlite::Connection;

use crate::base::Result;

/// The low bits of an entry say which term it is for, and the others which item has it.
const TERM_BITS: u32 = 6;

pub struct Postings {
    /// In the order of the log.
    entries: Vec<u64>,
    pub rarities: Vec<f32>,
}

/// An item by its place in the log, and a bit for each term that it is known to have.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub idx: u64,
    pub terms: u64,
}

/// How far the reading of one term's items has come, from the newest back.
struct Scan {
    expression: String,
    count: usize,
    oldest: i64,
    is_whole: bool,
}

impl Postings {
    /// Reads the items that match `within`, of which there are `size`. The budget is shared out so that rare terms are
    /// read whole. Of a term that is too common for that, and so tells little, the newest items are read.
    pub fn read(db: &Connection, terms: &[String], within: Option<&str>, size: u64, budget: usize) -> Result<Self> {
        let expression =
            |term| within.map_or_else(|| format!("\"{term}\""), |within| format!("\"{term}\" AND {within}"));
        let scan = |term| Scan { expression: expression(term), count: 0, oldest: i64::MAX, is_whole: false };
        let mut scans: Vec<Scan> = terms.iter().map(scan).collect();
        // One block of one size, sorted in place, is reused by the next question. Blocks of many sizes pile up.
        let mut entries = Vec::with_capacity(budget);
        loop {
            let open = scans.iter().filter(|scan| !scan.is_whole).count();
            let Some(share) = (budget - entries.len()).checked_div(open).filter(|share| *share > 0) else { break };
            for (term, scan) in scans.iter_mut().enumerate().filter(|(_, scan)| !scan.is_whole) {
                scan.read(db, share, |idx| entries.push(idx << TERM_BITS | term as u64))?;
            }
        }
        entries.sort_unstable();
        let end = crate::core::log::size(db)? as f32;
        // A term is taken to be as common among the older items as among those that were read.
        let having =
            |scan: &Scan| scan.count as f32 * if scan.is_whole { 1.0 } else { end / (end - scan.oldest as f32) };
        Ok(Self { entries, rarities: scans.iter().map(|scan| rarity(having(scan), size as f32)).collect() })
    }

    /// At most so many, the most promising first, and of equals the newest.
    pub fn candidates(&self, most: usize) -> Vec<Candidate> {
        let of_item = |entries: &[u64]| Candidate {
            idx: entries[0] >> TERM_BITS,
            terms: entries.iter().fold(0, |terms, entry| terms | 1 << (entry % (1 << TERM_BITS))),
        };
        let mut items = self.entries.chunk_by(|a, b| a >> TERM_BITS == b >> TERM_BITS).rev().map(of_item).peekable();
        let mut best = BinaryHeap::new();
        let mut last = None;
        while let Some(item) = items.next() {
            let beside = [last.replace(item), items.peek().copied()].into_iter().flatten();
            let lent =
                beside.filter(|other| other.idx.abs_diff(item.idx) == 1).fold(0, |lent, other| lent | other.terms);
            // The bits of a positive number sort as the number does.
            let entry = Reverse((Ranking::promise(&self.rarities, item.terms, lent).to_bits(), item));
            if best.len() < most {
                best.push(entry);
            } else if let Some(mut worst) = best.peek_mut().filter(|worst| entry < **worst) {
                *worst = entry;
            }
        }
        best.into_sorted_vec().into_iter().map(|Reverse((_, item))| item).collect()
    }
}

impl Scan {
    fn read(&mut self, db: &Connection, most: usize, mut take: impl FnMut(u64)) -> Result<()> {
        let select = "SELECT rowid FROM item_search WHERE item_search MATCH ? AND rowid < ? ORDER BY rowid DESC";
        let mut statement = db.prepare_cached(select)?;
        let mut rows = statement.query((&self.expression, self.oldest))?;
        for _ in 0..most {
            let Some(row) = rows.next()? else {
                self.is_whole = true;
                break;
            };
            self.oldest = row.get(0)?;
            self.count += 1;
            take(self.oldest as u64);
        }
        Ok(())
    }
}
