//! What a finder reports, and how it becomes a hit.

use std::{collections::BTreeMap, ops::Range};

use super::{Hit, Kind, invisible::untagged};
use crate::{limits, mark_hidden};

pub struct Found {
    pub kind: Kind,
    pub what: &'static str,
    /// In bytes.
    pub range: Range<usize>,
    pub shown: Shown,
}

/// The characters that a mask leaves.
#[derive(Clone, Copy)]
pub enum Shown {
    First(usize),
    LastFour,
    /// It is no secret: its start, with what a reader could not see spelt out.
    Revealed,
}

fn revealed(text: &str) -> String {
    let spell = |(character, is_hidden): (char, bool)| match untagged(character).filter(|plain| !plain.is_control()) {
        Some(plain) => plain.into(),
        None if is_hidden && !character.is_whitespace() => format!("[U+{:04X}]", u32::from(character)),
        None => String::from(character),
    };
    let mut characters = mark_hidden(text).map(spell);
    let mut shown = String::new();
    while shown.len() < limits::REVEALED_BYTES {
        let Some(next) = characters.next() else { return shown };
        shown += &next;
    }
    if characters.next().is_some() { shown + "…" } else { shown }
}

impl Found {
    pub fn hit(&self, text: &str, at: String) -> Hit {
        let secret = &text[self.range.clone()];
        let masked = match self.shown {
            Shown::First(count) => secret.chars().take(count).chain(['…']).collect(),
            Shown::Revealed => revealed(secret),
            Shown::LastFour => {
                let last: Vec<char> = secret.chars().rev().filter(char::is_ascii_alphanumeric).take(4).collect();
                ['…'].into_iter().chain(last.into_iter().rev()).collect()
            }
        };
        Hit { kind: self.kind, what: self.what.into(), masked, at, span: None, line: None }
    }

    pub fn span(&self, text: &str) -> Option<(u32, u32)> {
        let start = text[..self.range.start].chars().count();
        let end = start + text[self.range.clone()].chars().count();
        Some((start.try_into().ok()?, end.try_into().ok()?))
    }
}

/// One secret gives one hit. Ours come first, so that no look-alike can hide one; then the earlier in the list.
pub fn drop_overlaps(found: &mut Vec<Found>) {
    if found.len() < 2 {
        return;
    }
    found.sort_by_key(|found| found.kind != Kind::OwnSecret);
    let mut claimed = BTreeMap::new();
    found.retain(|Found { range, .. }| {
        let is_free = claimed.range(..range.end).next_back().is_none_or(|(_, end)| *end <= range.start);
        if is_free {
            claimed.insert(range.start, range.end);
        }
        is_free
    });
}

/// Whether this is the letter of a `\n`, `\r` or `\t`, which logs and quoted JSON have in place of white space.
pub fn is_escape(bytes: &[u8], at: usize) -> bool {
    matches!(bytes[..=at], [.., b'\\', b'n' | b'r' | b't'])
}
