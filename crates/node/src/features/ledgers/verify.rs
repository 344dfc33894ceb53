//! Verifying a whole ledger against its key history and its signed checkpoint.

use quarterdeck_protocol::{
    Hash, Refusal,
    identity::ledger::{Block, Tip},
    log::Checkpoint,
};
use rayon::prelude::*;
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Ledger, Row};
use crate::{
    base::{Error, Result},
    core::peers::continuity,
};

const BATCH: usize = 2_000;

#[derive(Default, Serialize, ToSchema)]
#[schema(as = LedgerVerdict)]
pub struct Verdict {
    pub valid: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_bad_index: Option<u64>,
    pub reason: Option<String>,
    /// How many blocks the signed checkpoint says there are.
    pub length: u64,
    /// Certificates that a compromise voided. They stay in the chain.
    pub void: u64,
}

/// The first broken block, and what is wrong with it.
type Fault = (u64, String);

impl Ledger {
    fn batch(&self, db: &Connection, after: Option<i64>) -> Result<Vec<Row>> {
        self.filter().and("idx > ?", after).all(db, self.select(), &format!("ORDER BY idx LIMIT {BATCH}"))
    }

    /// A sound block, and whether it is void. Its certificate is freed here, while it is in this core's cache.
    fn check(&self, row: &Row) -> Result<(Block, bool), Refusal> {
        let block = row.parse()?;
        block.check(&self.history)?;
        let is_void = block.is_void(&self.history);
        Ok((Block { credential: None, ..block }, is_void))
    }

    /// Reports how many blocks it has checked as it goes.
    pub fn verify(&self, db: &Connection, progress: impl Fn(u64)) -> Result<Verdict> {
        let note = self.note(db)?.ok_or_else(|| Error::conflict("not_fetched", "Fetch this peer's ledger first."))?;
        let signed = match Checkpoint::verify(&note, &self.history) {
            Ok(checkpoint) => checkpoint.into_inner(),
            Err(refusal) => {
                return Ok(Verdict { first_bad_index: Some(0), reason: Some(refusal.message), ..Verdict::default() });
            }
        };
        // What the peer showed us before must be part of what it shows now.
        let held = continuity::held(db, self.history.did())?
            .filter(|held| held.origin == signed.origin)
            .map(|held| held.ledger);
        let mut tip = Tip::default();
        let mut void = 0;
        let mut fault = None;
        let mut after = None;
        while fault.is_none() {
            let rows = self.batch(db, after)?;
            let Some(last) = rows.last() else { break };
            after = Some(last.idx);
            let checked: Vec<_> =
                rows.par_iter().map(|row| self.check(row).map_err(|refusal| refusal.message)).collect();
            for (row, checked) in rows.iter().zip(checked) {
                match checked.and_then(|(block, is_void)| Ok((follows(row, &block, tip, held)?, is_void))) {
                    Ok((next, is_void)) => (tip, void) = (next, void + u64::from(is_void)),
                    Err(reason) => {
                        fault = Some((tip.length, reason));
                        break;
                    }
                }
            }
            progress(tip.length);
        }
        let fault = fault.or_else(|| ending_fault(tip, signed.ledger));
        let fault = fault.map(|fault| self.first_unlogged(db, fault)).transpose()?;
        let (first_bad_index, reason) = fault.unzip();
        Ok(Verdict { valid: reason.is_none(), first_bad_index, reason, length: signed.ledger.length, void })
    }

    /// Recomputed hashes mend the chain, so it may have broken before the fault that was found.
    /// The signed log still knows each block's true hash.
    fn first_unlogged(&self, db: &Connection, fault: Fault) -> Result<Fault> {
        let is_logged = |index: u64| -> Result<bool> {
            let row: Option<Row> = self.filter().and("idx = ?", Some(index)).all(db, self.select(), "")?.pop();
            let block = row.and_then(|row| row.parse().ok());
            Ok(block
                .zip(self.inclusion(db, index))
                .is_some_and(|(block, inclusion)| inclusion.verify(&block, &self.history).is_ok()))
        };
        // Each hash covers all before it, so the logged blocks are a prefix.
        let mut low = 0;
        let mut high = fault.0;
        while low < high {
            let middle = low + (high - low) / 2;
            if is_logged(middle)? { low = middle + 1 } else { high = middle }
        }
        Ok(if low < fault.0 {
            (low, "The block is not the one that the ship's signed log holds.".into())
        } else {
            fault
        })
    }
}

fn follows(row: &Row, block: &Block, before: Tip, held: Option<Tip>) -> Result<Tip, String> {
    block.check_link(before).map_err(|refusal| refusal.message)?;
    if row.idx as u64 != block.index {
        return Err("The block is stored out of place.".into());
    }
    let held_hash: Option<Hash> = held.filter(|held| held.length == block.tip().length).map(|held| held.hash);
    if held_hash.is_some_and(|hash| hash != block.hash) {
        return Err("The block differs from the one that this ship signed for us before.".into());
    }
    Ok(block.tip())
}

fn ending_fault(found: Tip, signed: Tip) -> Option<Fault> {
    match found.length.cmp(&signed.length) {
        std::cmp::Ordering::Less => {
            Some((found.length, format!("The ledger is cut off: its checkpoint signs {} blocks.", signed.length)))
        }
        std::cmp::Ordering::Greater => {
            Some((signed.length, "The block comes after all that the checkpoint signs.".into()))
        }
        std::cmp::Ordering::Equal => {
            (found != signed).then(|| (found.length - 1, "The block is not the one that the checkpoint signs.".into()))
        }
    }
}
