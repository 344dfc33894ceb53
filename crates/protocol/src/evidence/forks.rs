//! Whether two evidence files can both be true of one ship's log.

use std::collections::BTreeMap;

use crate::{Hash, Time, identity::History, log::Checkpoint};

/// What one file says of logs: of its own ship's, and of those that it holds checkpoints of.
pub struct Outline {
    pub history: History,
    pub checkpoint: Checkpoint,
    /// The leaves that it lists.
    pub start: u64,
    pub end: u64,
    pub held: Vec<Checkpoint>,
    /// Absent unless its seal holds.
    pub exported_at: Option<Time>,
    /// Its log's root at the sizes that were asked for, where it lists enough to tell.
    pub roots: BTreeMap<u64, Hash>,
}

pub enum Finding {
    Agree(String),
    Fork(String),
    /// They cannot be compared, for this reason.
    Unknown(String),
}

impl Outline {
    /// The sizes at which this file's log must be known, to compare it with the other's.
    pub fn sizes_to_compare(&self, other: &Self) -> Vec<u64> {
        let held = other.held_of(self).map(|held| held.size);
        held.into_iter().chain([self.end.min(other.end)]).collect()
    }

    /// The checkpoint of the other's ship that this file holds, if that ship really signed it.
    fn held_of(&self, other: &Self) -> Option<&Checkpoint> {
        self.held.iter().find(|held| held.signer(&other.history).is_ok())
    }

    fn was_made_before(&self, other: &Self) -> bool {
        self.exported_at.zip(other.exported_at).is_some_and(|(ours, theirs)| ours < theirs)
    }

    fn root_at(&self, size: u64) -> Option<Hash> {
        if size == self.checkpoint.size { Some(self.checkpoint.root) } else { self.roots.get(&size).copied() }
    }

    /// For two files of one ship.
    pub fn compare(&self, other: &Self) -> Finding {
        let (older, newer) = if self.exported_at <= other.exported_at { (self, other) } else { (other, self) };
        let is_recovered = older.checkpoint.origin != newer.checkpoint.origin;
        let is_shorter = older.was_made_before(newer) && newer.checkpoint.size < older.checkpoint.size;
        let size =
            if self.checkpoint.size == other.checkpoint.size { self.checkpoint.size } else { self.end.min(other.end) };
        let roots = self.root_at(size).zip(other.root_at(size));
        let differs = roots.is_some_and(|(ours, theirs)| ours != theirs);
        match roots {
            _ if is_recovered && (differs || is_shorter) => Finding::Unknown(
                "The ship was restored between the two files, and the later log has lost some of the earlier one."
                    .into(),
            ),
            _ if differs => {
                Finding::Fork(format!("The ship signed two logs that differ within their first {size} entries."))
            }
            _ if is_shorter => Finding::Fork(format!(
                "The ship signed a log of {} entries, and later one of only {}.",
                older.checkpoint.size, newer.checkpoint.size
            )),
            Some(_) => Finding::Agree(format!("The two files agree on the first {size} entries of the log.")),
            None => Finding::Unknown(format!(
                "Entries {size} to {} are in neither file, so the logs cannot be compared. Ask for a file that holds them.",
                self.start.max(other.start).saturating_sub(1)
            )),
        }
    }

    /// For this ship's file, and that of a peer which may hold its checkpoint. `names` are in that order.
    pub fn compare_with_peer(&self, peer: &Self, (ship, witness): (&str, &str)) -> Finding {
        let Some(held) = peer.held_of(self) else {
            return Finding::Unknown(format!("The file of {witness} shows no checkpoint of {ship}."));
        };
        let size = held.size;
        let is_cut = size > self.checkpoint.size && peer.was_made_before(self);
        match self.root_at(size) {
            Some(root) if root == held.root => Finding::Agree(format!(
                "{witness} was shown the same first {size} entries that the file of {ship} has."
            )),
            _ if held.origin != self.checkpoint.origin => Finding::Unknown(format!(
                "{ship} was recovered between its file and the checkpoint that {witness} holds."
            )),
            None if !is_cut => Finding::Unknown(format!(
                "The checkpoint that {witness} holds lies outside the period of {ship}'s file."
            )),
            _ => Finding::Fork(format!(
                "{ship} showed {witness} a signed log of {size} entries, and the log in its own file does not begin with them."
            )),
        }
    }
}
