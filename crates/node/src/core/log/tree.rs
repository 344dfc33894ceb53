//! The stored Merkle tree, and proofs from it.

use quarterdeck_protocol::{
    Hash,
    log::merkle::{self, Proof, Revealed, Tree},
};
use rusqlite::Connection;
use tlog_tiles as tlog;
use tlog_tiles::HashReader;

use crate::base::{Error, Result};

/// The hash of the `position`th whole subtree of `2^level` leaves.
fn node(db: &Connection, level: u32, position: u64) -> Result<Hash> {
    let last_leaf = ((position + 1) << level) - 1;
    let mut statement = db.prepare_cached("SELECT substr(hashes, ?, 32) FROM tree WHERE idx = ?")?;
    let hash = statement.query_row((level * 32 + 1, last_leaf as i64), |row| row.get(0));
    hash.map(Hash).map_err(|_| Error::damaged("a hash of the log's tree is missing"))
}

pub(super) fn push(db: &Connection, index: u64, leaf: Hash) -> Result<()> {
    let mut hash = leaf;
    let mut hashes = leaf.0.to_vec();
    for level in 0..index.trailing_ones() {
        hash = merkle::node_hash(node(db, level, (index >> level) - 1)?, hash);
        hashes.extend(hash.0);
    }
    db.prepare_cached("INSERT INTO tree VALUES (?, ?)")?.execute((index as i64, hashes))?;
    Ok(())
}

pub fn range_hash(db: &Connection, start: u64, end: u64) -> Result<Hash> {
    let width = end - start;
    if width.is_power_of_two() {
        return node(db, width.ilog2(), start / width);
    }
    let middle = merkle::split(start, end);
    Ok(merkle::node_hash(range_hash(db, start, middle)?, range_hash(db, middle, end)?))
}

/// The tree of the first `size` entries, of which there is at least one.
pub fn at(db: &Connection, size: u64) -> Result<Tree> {
    Ok(Tree { size, root: range_hash(db, 0, size)? })
}

pub fn packed_proof(db: &Connection, size: u64, sorted_indexes: &[u64]) -> Result<Vec<Hash>> {
    merkle::packed_ranges(size, sorted_indexes).into_iter().map(|(start, end)| range_hash(db, start, end)).collect()
}

pub fn inclusion(db: &Connection, size: u64, index: u64) -> Result<Proof> {
    let revealed = Revealed::new(size, &[(index, node(db, 0, index)?)], &packed_proof(db, size, &[index])?);
    revealed
        .ok()
        .and_then(|revealed| revealed.proof(index))
        .ok_or_else(|| Error::internal("The entry lies outside the tree."))
}

pub fn consistency(db: &Connection, from: u64, to: u64) -> Result<Vec<Hash>> {
    let proof = tlog::prove_tree(to, from, &Reader(db)).map_err(Error::damaged)?;
    Ok(proof.into_iter().map(|hash| Hash(hash.0)).collect())
}

struct Reader<'a>(&'a Connection);

impl HashReader for Reader<'_> {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<tlog::Hash>, tlog::Error> {
        let read = |&index: &u64| {
            let (level, position) = tlog::split_stored_hash_index(index);
            let hash =
                node(self.0, level.into(), position).map_err(|error| tlog::Error::InvalidInput(error.message))?;
            Ok(tlog::Hash(hash.0))
        };
        indexes.iter().map(read).collect()
    }
}
