//! Proving a whole run of consecutive leaves, in memory that does not grow with it.

use super::merkle::{node_hash, packed_ranges, split};
use crate::Hash;

/// The subtrees on either side of the leaves `start..end`, left to right.
pub fn flanks(size: u64, start: u64, end: u64) -> Vec<(u64, u64)> {
    let mut ranges = packed_ranges(size, &[start, end - 1]);
    ranges.retain(|range| range.1 <= start || range.0 >= end);
    ranges
}

/// Folds subtrees, given left to right, into the root of a tree of known size.
#[derive(Clone)]
pub struct Folder {
    size: u64,
    open: Vec<(u64, u64, Hash)>,
}

impl Folder {
    pub fn new(size: u64) -> Self {
        Self { size, open: Vec::new() }
    }

    pub fn push(&mut self, (mut start, end): (u64, u64), mut hash: Hash) {
        while let Some(&(left_start, left_end, left)) = self.open.last() {
            let width = end - left_start;
            let is_node =
                left_start.is_multiple_of(width.next_power_of_two()) && (width.is_power_of_two() || end == self.size);
            if left_end != start || !is_node || split(left_start, end) != start {
                break;
            }
            self.open.pop();
            start = left_start;
            hash = node_hash(left, hash);
        }
        self.open.push((start, end, hash));
    }

    /// The root of the smaller tree that what was pushed so far makes up.
    pub fn root_so_far(&self) -> Option<Hash> {
        self.open.iter().rev().map(|(.., hash)| *hash).reduce(|right, left| node_hash(left, right))
    }

    /// `None` unless what was pushed covers the tree exactly.
    pub fn root(&self) -> Option<Hash> {
        match self.open[..] {
            [(0, end, root)] if end == self.size => Some(root),
            _ => None,
        }
    }
}
