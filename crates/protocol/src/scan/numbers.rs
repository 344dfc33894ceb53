//! Card numbers and IBANs, which their check digits tell from other numbers.

use std::ops::{Range, RangeInclusive};

use iban::Iban;

use super::{
    Kind,
    found::{Found, Shown, is_escape},
};

/// A card's 14 digits. The shortest IBAN has 15 characters.
const SHORTEST: usize = 14;
const GROUP: usize = 4;
const LONGEST_IBAN: usize = 34;
const SEPARATORS: [&str; 4] = [" ", "-", "\u{a0}", "\u{202f}"];

/// Nineteen digits count only in groups: in one piece they are nearly always a 64-bit id.
const CARD_LAYOUTS: [&[usize]; 7] = [&[16], &[15], &[14], &[4, 4, 4, 4, 3], &[4, 4, 4, 4], &[4, 6, 5], &[4, 6, 4]];

/// The first four digits, and the lengths that go with them.
const ISSUERS: [(RangeInclusive<u32>, &[usize]); 13] = [
    (2200..=2204, &[16, 19]), // Mir
    (2221..=2720, &[16]),     // Mastercard
    (3000..=3059, &[14]),     // Diners Club
    (3400..=3499, &[15]),     // American Express
    (3528..=3589, &[16, 19]), // JCB
    (3600..=3699, &[14]),     // Diners Club
    (3700..=3799, &[15]),     // American Express
    (3800..=3999, &[14]),     // Diners Club
    (4000..=4999, &[16, 19]), // Visa
    (5100..=5599, &[16]),     // Mastercard
    (6011..=6011, &[16, 19]), // Discover
    (6200..=6299, &[16, 19]), // UnionPay
    (6440..=6599, &[16, 19]), // Discover
];

/// Comparing ranges would take a wrong branch at every other byte of a hash.
static IS_IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = (byte as u8).is_ascii_alphanumeric();
        byte += 1;
    }
    table
};

pub fn find(text: &str, found: &mut Vec<Found>) {
    let bytes = text.as_bytes();
    if bytes.len() < SHORTEST {
        return;
    }
    let mut from = 0;
    // Both have two digits in a row in their first word, so every other byte can be skipped.
    while let Some(digit) = (from..bytes.len()).step_by(2).find(|at| bytes[*at].is_ascii_digit()) {
        let word = word_around(bytes, digit);
        from = word.end;
        if word.len() != GROUP && word.len() < SHORTEST {
            continue;
        }
        let number = match bytes[word.clone()] {
            [b'0'..=b'9', ..] => card(bytes, word).map(|range| (Kind::CardNumber, "Card number", range)),
            [_, _, b'0'..=b'9', b'0'..=b'9', ..] => iban(bytes, word).map(|range| (Kind::Iban, "IBAN", range)),
            _ => None,
        };
        if let Some((kind, what, range)) = number {
            from = range.end;
            found.push(Found { kind, what, range, shown: Shown::LastFour });
        }
    }
}

fn card(bytes: &[u8], first: Range<usize>) -> Option<Range<usize>> {
    let mut layouts = CARD_LAYOUTS.into_iter().filter(|layout| layout[0] == first.len());
    layouts.find_map(|layout| {
        let mut groups = groups(bytes, first.clone());
        let mut end = first.end;
        for length in layout {
            end = groups.next().filter(|group| group.len() == *length)?.end;
        }
        let range = first.start..end;
        let digits: Vec<u8> = bytes[range.clone()].iter().copied().filter(u8::is_ascii_alphanumeric).collect();
        let is_in_more_groups = layout.len() > 1 && has_group_beside(bytes, &range);
        (is_card(&digits) && !is_in_more_groups && !is_joined(bytes, &range)).then_some(range)
    })
}

fn is_card(digits: &[u8]) -> bool {
    if !digits.iter().all(u8::is_ascii_digit) {
        return false;
    }
    let values = digits.iter().map(|digit| u32::from(digit - b'0'));
    let prefix = values.clone().take(4).fold(0, |prefix, value| prefix * 10 + value);
    let weighted = values.rev().zip([1, 2].into_iter().cycle()).map(|(value, weight)| value * weight);
    let luhn: u32 = weighted.map(|product| product / 10 + product % 10).sum();
    luhn.is_multiple_of(10)
        && ISSUERS.iter().any(|(prefixes, lengths)| prefixes.contains(&prefix) && lengths.contains(&digits.len()))
}

/// Whether the number is part of a decimal, a UUID or a reference such as `ORD-…`.
fn is_joined(bytes: &[u8], range: &Range<usize>) -> bool {
    let joins = |mark: u8, beyond: u8| match mark {
        b'.' => beyond.is_ascii_digit(),
        b'-' | b'_' => beyond.is_ascii_alphanumeric(),
        _ => false,
    };
    matches!(bytes[..range.start], [.., beyond, mark] if joins(mark, beyond))
        || matches!(bytes[range.end..], [mark, beyond, ..] if joins(mark, beyond))
}

/// A tracking number goes on in fours. An expiry date or a security code does not.
fn has_group_beside(bytes: &[u8], range: &Range<usize>) -> bool {
    fn is_group<'a>(mut outwards: impl Iterator<Item = &'a u8>) -> bool {
        outwards.next() == Some(&b' ') && outwards.take_while(|byte| byte.is_ascii_digit()).count() == GROUP
    }
    is_group(bytes[..range.start].iter().rev()) || is_group(bytes[range.end..].iter())
}

/// Only the country tells which group is the last, so each is tried.
fn iban(bytes: &[u8], first: Range<usize>) -> Option<Range<usize>> {
    let mut plain = String::new();
    for group in groups(bytes, first.clone()) {
        if plain.len() + group.len() > LONGEST_IBAN {
            break;
        }
        plain.extend(bytes[group.clone()].iter().map(|byte| char::from(byte.to_ascii_uppercase())));
        if plain.len() > SHORTEST && plain.parse::<Iban>().is_ok() {
            return Some(first.start..group.end);
        }
        if group.len() != GROUP {
            break;
        }
    }
    None
}

/// `first`, and the words that follow it with one and the same separator.
fn groups(bytes: &[u8], first: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let separator = SEPARATORS.into_iter().find(|separator| bytes[first.end..].starts_with(separator.as_bytes()));
    std::iter::successors(Some(first), move |last| {
        let rest = bytes[last.end..].strip_prefix(separator?.as_bytes())?;
        let start = bytes.len() - rest.len();
        Some(start..start + word_length(rest)).filter(|group| !group.is_empty())
    })
}

fn word_around(bytes: &[u8], at: usize) -> Range<usize> {
    let start = at - word_length(bytes[..at].iter().rev());
    start + usize::from(is_escape(bytes, start))..at + word_length(&bytes[at..])
}

fn word_length<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> usize {
    bytes.into_iter().take_while(|byte| IS_IN_WORD[usize::from(**byte)]).count()
}
