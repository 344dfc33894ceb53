//! Inclusion and consistency proofs, and one packed proof for many leaves.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use tlog_tiles as tlog;
use utoipa::ToSchema;

use crate::{Code, Hash, Refusal};

/// Sizes stay where JSON numbers are exact, and clear of overflow.
const MAX_SIZE: u64 = 1 << 53;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    pub size: u64,
    pub root: Hash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Left,
    Right,
}

/// A sibling on the way from a leaf to the root.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub side: Side,
    pub hash: Hash,
}

/// An inclusion proof that root, leaf and path suffice to check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Proof {
    pub root: Hash,
    pub leaf: Hash,
    pub path: Vec<Step>,
    pub index: u64,
    pub size: u64,
}

pub fn leaf_hash(data: &[u8]) -> Hash {
    Hash::of_parts(&[&[0], data])
}

pub fn node_hash(left: Hash, right: Hash) -> Hash {
    Hash::of_parts(&[&[1], &left.0, &right.0])
}

pub fn root_from_path(leaf: Hash, path: &[Step]) -> Hash {
    path.iter().fold(leaf, |hash, step| match step.side {
        Side::Left => node_hash(step.hash, hash),
        Side::Right => node_hash(hash, step.hash),
    })
}

fn foreign(hashes: &[Hash]) -> Vec<tlog::Hash> {
    hashes.iter().map(|hash| tlog::Hash(hash.0)).collect()
}

pub fn verify_inclusion(path: &[Hash], tree: Tree, index: u64, leaf: Hash) -> Result<(), Refusal> {
    let holds = tree.size <= MAX_SIZE
        && tlog::check_record(&foreign(path), tree.size, tlog::Hash(tree.root.0), index, tlog::Hash(leaf.0)).is_ok();
    Code::BadProof.unless(holds, "The inclusion proof does not lead to the root.")
}

/// A proof from the empty tree says nothing, and is refused.
pub fn verify_consistency(proof: &[Hash], old: Tree, new: Tree) -> Result<(), Refusal> {
    let holds = old.size > 0
        && new.size <= MAX_SIZE
        && tlog::check_tree(&foreign(proof), new.size, tlog::Hash(new.root.0), old.size, tlog::Hash(old.root.0))
            .is_ok();
    Code::BadProof.unless(holds, "The consistency proof does not link the two trees.")
}

/// Where RFC 6962 divides the leaves `start..end`, of which there are at least two.
pub fn split(start: u64, end: u64) -> u64 {
    start + (1 << (end - start - 1).ilog2())
}

/// The subtrees that hold none of the given leaves, left to right. Their hashes are a packed proof.
pub fn packed_ranges(size: u64, sorted_indexes: &[u64]) -> Vec<(u64, u64)> {
    fn walk(start: u64, end: u64, indexes: &[u64], ranges: &mut Vec<(u64, u64)>) {
        if indexes.is_empty() {
            ranges.push((start, end));
        } else if end - start > 1 {
            let middle = split(start, end);
            let (left, right) = indexes.split_at(indexes.partition_point(|&index| index < middle));
            walk(start, middle, left, ranges);
            walk(middle, end, right, ranges);
        }
    }
    let mut ranges = Vec::new();
    walk(0, size, sorted_indexes, &mut ranges);
    ranges
}

/// The part of a tree that some leaves and their packed proof reveal.
pub struct Revealed {
    size: u64,
    nodes: HashMap<(u64, u64), Hash>,
}

impl Revealed {
    /// `leaves` are indexes with their leaf hashes, in rising order.
    pub fn new(size: u64, leaves: &[(u64, Hash)], packed: &[Hash]) -> Result<Self, Refusal> {
        let ordered = leaves.is_sorted_by(|a, b| a.0 < b.0) && leaves.last().is_some_and(|last| last.0 < size);
        Code::BadProof.unless(ordered && size <= MAX_SIZE, "The entries are out of order or outside the log.")?;
        let mut revealed = Self { size, nodes: HashMap::with_capacity(2 * (leaves.len() + packed.len())) };
        let mut packed = packed.iter().copied();
        let whole = revealed.fill(0, size, leaves, &mut packed).is_some() && packed.next().is_none();
        Code::BadProof.unless(whole, "The proof has the wrong length.")?;
        Ok(revealed)
    }

    fn fill(
        &mut self,
        start: u64,
        end: u64,
        leaves: &[(u64, Hash)],
        packed: &mut impl Iterator<Item = Hash>,
    ) -> Option<Hash> {
        let hash = match leaves {
            [] => packed.next()?,
            [(_, leaf)] if end - start == 1 => *leaf,
            _ => {
                let middle = split(start, end);
                let (left, right) = leaves.split_at(leaves.partition_point(|leaf| leaf.0 < middle));
                node_hash(self.fill(start, middle, left, packed)?, self.fill(middle, end, right, packed)?)
            }
        };
        self.nodes.insert((start, end), hash);
        Some(hash)
    }

    pub fn root(&self) -> Hash {
        self.nodes[&(0, self.size)]
    }

    /// The ordinary proof of one revealed leaf.
    pub fn proof(&self, index: u64) -> Option<Proof> {
        let leaf = *self.nodes.get(&(index, index.checked_add(1)?))?;
        let mut start = 0;
        let mut end = self.size;
        let mut path = Vec::new();
        while end - start > 1 {
            let middle = split(start, end);
            let (side, sibling) =
                if index < middle { (Side::Right, (middle, end)) } else { (Side::Left, (start, middle)) };
            path.push(Step { side, hash: *self.nodes.get(&sibling)? });
            (start, end) = if index < middle { (start, middle) } else { (middle, end) };
        }
        path.reverse();
        Some(Proof { root: self.root(), leaf, path, index, size: self.size })
    }
}
