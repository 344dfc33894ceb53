//! How well a text answers a question: BM25, and half the weight of what only the notes beside it have.

use super::terms;

/// BM25's two constants, at the values that are usual for short passages.
const SATURATION: f32 = 0.9;
const LENGTH_EFFECT: f32 = 0.4;
/// Notes that follow each other tend to share a subject which not each of them names.
const NEIGHBOUR_SHARE: f32 = 0.5;
/// Terms are counted in this much of a long text.
const COUNTED_BYTES: usize = 4_096;

/// The weight of a term that so many of so many texts have.
pub fn rarity(having: f32, all: f32) -> f32 {
    (1.0 + ((all - having).max(0.0) + 0.5) / (having + 0.5)).ln()
}

/// What one text has of a question's terms.
pub struct Evidence {
    counts: Vec<u16>,
    length: f32,
}

impl Evidence {
    /// `is_indexed` says which of the terms the index knows the text to have, be it past the part that is counted.
    pub fn of(text: &str, asked: &[String], is_indexed: impl Fn(usize) -> bool) -> Self {
        let counted = &text[..text.floor_char_boundary(COUNTED_BYTES)];
        let mut counts = vec![0; asked.len()];
        let mut length = 0.0;
        terms::each(counted, |term| {
            length += 1.0;
            if let Some(at) = asked.iter().position(|asked| asked == term.text) {
                counts[at] += 1;
            }
        });
        counts
            .iter_mut()
            .enumerate()
            .filter(|(at, count)| **count == 0 && is_indexed(*at))
            .for_each(|(_, count)| *count = 1);
        Self { counts, length: f32::max(length, 1.0) * text.len() as f32 / counted.len().max(1) as f32 }
    }

    /// How many of the terms it has.
    pub fn term_count(&self) -> usize {
        self.counts.iter().filter(|count| **count > 0).count()
    }
}

pub struct Ranking<'a> {
    rarities: &'a [f32],
    usual_length: f32,
}

impl<'a> Ranking<'a> {
    pub fn new<'e>(rarities: &'a [f32], texts: impl Iterator<Item = &'e Evidence>) -> Self {
        // The middle one, which a few huge texts do not move.
        let mut lengths: Vec<f32> = texts.map(|text| text.length).collect();
        lengths.sort_by(f32::total_cmp);
        Self { rarities, usual_length: lengths.get(lengths.len() / 2).map_or(1.0, |length| length.max(1.0)) }
    }

    /// From the terms alone, to choose the texts that are worth reading. Each bit stands for one term.
    pub fn promise(rarities: &[f32], own: u64, neighbours: u64) -> f32 {
        let sum = |mut terms: u64| {
            let mut sum = 0.0;
            while terms != 0 {
                sum += rarities[terms.trailing_zeros() as usize];
                terms &= terms - 1;
            }
            sum
        };
        sum(own) + NEIGHBOUR_SHARE * sum(neighbours & !own)
    }

    pub fn score(&self, text: &Evidence, neighbours: &[&Evidence]) -> f32 {
        let lent = |term| neighbours.iter().map(|neighbour| self.weight(neighbour, term)).fold(0.0, f32::max);
        let part =
            |term: usize| if text.counts[term] > 0 { self.weight(text, term) } else { NEIGHBOUR_SHARE * lent(term) };
        (0..self.rarities.len()).map(part).sum()
    }

    fn weight(&self, text: &Evidence, term: usize) -> f32 {
        let count = f32::from(text.counts[term]);
        let length = 1.0 - LENGTH_EFFECT + LENGTH_EFFECT * text.length / self.usual_length;
        self.rarities[term] * count * (SATURATION + 1.0) / (count + SATURATION * length)
    }
}
