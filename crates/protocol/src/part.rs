//! Accepting part of a share: which items stay out with those that a person names.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ItemId, item::Content, limits, share::Entry};

/// A share's items in two parts, by the sender's ids and in the share's order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SharePart)]
pub struct Part {
    pub accepted: Vec<ItemId>,
    pub left_out: Vec<ItemId>,
}

/// Places in a share's `items`, written as a bit each in hex. Ids would make a decision on a large share
/// longer than its sender takes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Positions(Vec<u8>);

impl Positions {
    pub fn insert(&mut self, position: usize) {
        self.0.resize(self.0.len().max(position / 8 + 1), 0);
        self.0[position / 8] |= 1 << (position % 8);
    }

    pub fn contains(&self, position: usize) -> bool {
        self.0.get(position / 8).is_some_and(|byte| byte & (1 << (position % 8)) != 0)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|byte| byte.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The ids of the items at these places.
    pub fn ids(&self, items: &[Entry]) -> Vec<ItemId> {
        items.iter().enumerate().filter(|(at, _)| self.contains(*at)).map(|(_, entry)| entry.id.clone()).collect()
    }
}

impl From<Positions> for String {
    fn from(positions: Positions) -> Self {
        hex::encode(positions.0)
    }
}

impl TryFrom<String> for Positions {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bits = hex::decode(text).ok().filter(|bits| bits.len() <= limits::SHARE_ITEMS.div_ceil(8));
        bits.map(Self).ok_or("not a set of a share's items")
    }
}

impl Part {
    pub fn of(items: &[Entry], left_out: &Positions) -> Self {
        let accepted = items.iter().enumerate().filter(|(at, _)| !left_out.contains(*at));
        Self { accepted: accepted.map(|(_, entry)| entry.id.clone()).collect(), left_out: left_out.ids(items) }
    }
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    Unknown(ItemId),
    NothingLeft,
}

/// All that stays out if `named` do, besides `earlier`: what rests on them, and the support that nothing else needs.
/// `contents` goes by position.
pub fn leave_out(
    items: &[Entry],
    contents: &[Option<Content>],
    earlier: &Positions,
    named: &[ItemId],
) -> Result<Positions, Fault> {
    let places: HashMap<&ItemId, usize> = items.iter().enumerate().map(|(at, entry)| (&entry.id, at)).collect();
    let supports = |at: usize| {
        let cited = contents.get(at).into_iter().flatten().flat_map(|content| &content.supported_by);
        cited.filter_map(|support| places.get(&support.id).copied())
    };
    let mut out = earlier.clone();
    for id in named {
        out.insert(*places.get(id).ok_or_else(|| Fault::Unknown(id.clone()))?);
    }
    // Support comes before what rests on it, so one pass each way reaches all.
    for at in 0..items.len() {
        if supports(at).any(|support| out.contains(support)) {
            out.insert(at);
        }
    }
    let (mut needed, mut orphaned) = (HashSet::new(), HashSet::new());
    for (at, entry) in items.iter().enumerate().rev() {
        if !entry.chosen && orphaned.contains(&at) && !needed.contains(&at) {
            out.insert(at);
        }
        if out.contains(at) { &mut orphaned } else { &mut needed }.extend(supports(at));
    }
    let is_any_left = items.iter().enumerate().any(|(at, entry)| entry.chosen && !out.contains(at));
    if is_any_left { Ok(out) } else { Err(Fault::NothingLeft) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_are_bits_from_the_lowest_up_and_bounded() {
        let mut positions = Positions::default();
        [0, 3, 9, 3].into_iter().for_each(|at| positions.insert(at));
        assert_eq!((positions.len(), String::from(positions.clone())), (3, "0902".into()));
        assert_eq!(Positions::try_from("0902".to_owned()), Ok(positions));
        assert!(Positions::try_from("ff".repeat(limits::SHARE_ITEMS / 8)).is_ok());
        for bad in ["9".into(), "zz".into(), "ff".repeat(limits::SHARE_ITEMS / 8 + 1)] {
            assert!(Positions::try_from(bad).is_err());
        }
    }
}
