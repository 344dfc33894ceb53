//! What should have become of each copy. It knows only where each came from and what people did, and nothing of notices.

use std::collections::{BTreeMap, BTreeSet};

/// A ship, and an item's id on it.
pub type Place = (usize, String);

#[derive(Default, Debug)]
pub struct Copy {
    /// The item that a share or a move made it from. A restore can make it twice, from different ones.
    pub made_from: BTreeSet<Place>,
    pub agent: String,
    pub was_brought: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// An agent's retraction or correction: the item wherever its agent has had it, and all that was made from those.
    Everywhere,
    /// A recall: all that was made from it.
    Onward,
    /// An erasure by subject: the same, and their text too, since every captain here agrees.
    OnwardErased,
    /// A plain erasure.
    Here,
}

#[derive(Clone, Debug)]
pub struct Deed {
    pub ship: usize,
    pub items: Vec<String>,
    pub reach: Reach,
    /// False once a failed commit or a restore may have undone it. Its effects are then allowed, and not demanded.
    pub is_sure: bool,
}

#[derive(Default)]
pub struct Model {
    /// Every copy that was ever seen, those that a restore lost included.
    pub copies: BTreeMap<Place, Copy>,
    /// Each ship, and an item that a share showed it, accepted or not.
    pub offers: BTreeSet<(usize, Place)>,
    pub deeds: Vec<Deed>,
}

impl Model {
    fn onward(&self, mut open: Vec<Place>) -> BTreeSet<Place> {
        let mut reached = BTreeSet::new();
        while let Some(place) = open.pop() {
            if reached.insert(place.clone()) {
                let children = self.copies.iter().filter(|(_, copy)| copy.made_from.contains(&place));
                open.extend(children.map(|(child, _)| child.clone()));
            }
        }
        reached
    }

    fn named(&self, deed: &Deed) -> Vec<Place> {
        let is_named =
            |(ship, id): &&Place| deed.items.contains(id) && (*ship == deed.ship || deed.reach == Reach::Everywhere);
        self.copies.keys().filter(is_named).cloned().collect()
    }

    fn reached(&self, deed: &Deed) -> BTreeSet<Place> {
        if deed.reach == Reach::Here { self.named(deed).into_iter().collect() } else { self.onward(self.named(deed)) }
    }

    pub fn must_fall(&self) -> BTreeSet<Place> {
        self.deeds.iter().filter(|deed| deed.is_sure).flat_map(|deed| self.reached(deed)).collect()
    }

    /// An erasure also takes what the same item gave that ship's other agents, before or since.
    pub fn must_be_erased(&self) -> BTreeSet<Place> {
        let erasures =
            self.deeds.iter().filter(|deed| deed.is_sure && [Reach::Here, Reach::OnwardErased].contains(&deed.reach));
        let mut erased: BTreeSet<Place> = erasures.flat_map(|deed| self.reached(deed)).collect();
        let shared = |place: &Place| self.copies.get(place).filter(|copy| !copy.was_brought);
        for place in erased.clone() {
            let sources: BTreeSet<_> =
                shared(&place).iter().flat_map(|copy| &copy.made_from).map(|(_, id)| id).collect();
            let is_sibling = |other: &&Place| {
                other.0 == place.0
                    && shared(other).is_some_and(|copy| copy.made_from.iter().any(|(_, id)| sources.contains(id)))
            };
            erased.extend(self.copies.keys().filter(is_sibling).cloned());
        }
        erased
    }

    /// The id under which an agent first recorded what a copy says.
    fn first_id<'a>(&'a self, mut place: &'a Place) -> &'a str {
        for _ in 0..self.copies.len() {
            let Some(source) = self.copies.get(place).and_then(|copy| copy.made_from.first()) else { break };
            place = source;
        }
        &place.1
    }

    /// A ship that has seen a belief withdrawn may keep out other copies of it too. An original falls for nothing but its own sake.
    pub fn may_fall(&self) -> BTreeSet<Place> {
        let mut reached: BTreeSet<Place> = self.deeds.iter().flat_map(|deed| self.reached(deed)).collect();
        // After a restore, a deed on the copy that came again stands for one on the copy that was lost.
        for deed in self.deeds.iter().filter(|deed| deed.reach != Reach::Here) {
            for (ship, copy) in self.named(deed).iter().map(|place| (place.0, &self.copies[place])) {
                let is_twin = |(place, other): &(&Place, &Copy)| {
                    place.0 == ship
                        && !copy.made_from.is_empty()
                        && (&other.agent, &other.made_from) == (&copy.agent, &copy.made_from)
                };
                reached
                    .extend(self.onward(self.copies.iter().filter(is_twin).map(|(place, _)| place.clone()).collect()));
            }
        }
        let mut seen: BTreeSet<_> = reached.iter().map(|place| (place.0, self.first_id(place))).collect();
        // A ship that turned a share down is asked to erase it too, and its captain's yes takes every copy there.
        let by_subject = self.deeds.iter().filter(|deed| deed.reach == Reach::OnwardErased);
        let asked: BTreeSet<Place> = by_subject.flat_map(|deed| self.reached(deed)).collect();
        let offers = self.offers.iter().filter(|(_, item)| asked.contains(item));
        seen.extend(offers.map(|(ship, item)| (*ship, self.first_id(item))));
        let kept_out = self
            .copies
            .iter()
            .filter(|(place, copy)| !copy.made_from.is_empty() && seen.contains(&(place.0, self.first_id(place))));
        kept_out.map(|(place, _)| place.clone()).chain(reached.iter().cloned()).collect()
    }

    /// All that is known of the copies of one belief, for a failure's message.
    pub fn story(&self, place: &Place) -> String {
        let kin: BTreeMap<_, _> =
            self.copies.iter().filter(|(other, _)| self.first_id(other) == self.first_id(place)).collect();
        let deeds = self.deeds.iter().filter(|deed| kin.keys().any(|(_, id)| deed.items.contains(id)));
        let copies = kin.iter().map(|(place, copy)| format!("{place:?} from {:?}", copy.made_from));
        Vec::from_iter(copies.chain(deeds.map(|deed| format!("{deed:?}")))).join("\n")
    }

    /// Whether a share has made a copy of it on another ship.
    pub fn was_shared_abroad(&self, place: &Place) -> bool {
        self.copies
            .iter()
            .any(|(child, copy)| child.0 != place.0 && !copy.was_brought && copy.made_from.contains(place))
    }
}
