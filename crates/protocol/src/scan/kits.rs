//! Recovery kits and seed phrases: BIP-39 words in a row, with anything but letters between them, and a valid checksum.

use std::{collections::BTreeSet, ops::Range, sync::LazyLock};

use bip39::Language;
use sha2::{Digest, Sha256};

use super::{
    Credential, IsOurs, Kind, credentials,
    found::{Found, Shown, is_escape},
};
use crate::identity::kit::Kit;

const KIT_WORDS: usize = 24;
const SEED_WORDS: usize = 12;
/// A seed phrase's checksum passes one time in 16, so it must nearly fill its run. Its label may be words of the list.
const SEED_RUN_WORDS: usize = SEED_WORDS + 3;
/// Fewer different words make a table or a log, such as a row of `true` and `false`.
const DIFFERENT_WORDS: usize = 8;
const FEWEST_LETTERS: usize = 3;
const MOST_LETTERS: usize = 8;
const SHORTEST_PHRASE: usize = SEED_WORDS * (FEWEST_LETTERS + 1) - 1;

/// In order, as the list is.
static PACKED: LazyLock<Vec<u64>> =
    LazyLock::new(|| Language::English.word_list().iter().map(|word| pack(word.as_bytes())).collect());

#[derive(Clone)]
struct Word {
    index: u16,
    range: Range<usize>,
}

pub fn find(text: &str, is_ours: IsOurs, found: &mut Vec<Found>) {
    let bytes = text.as_bytes();
    let mut run = Vec::new();
    let mut from = 0;
    // A phrase that begins after `from` cannot end before this probe, so most words of prose are never looked at.
    while let Some(probe) = letters_from(bytes, from + SHORTEST_PHRASE - 1) {
        from = probe.end;
        let Some(word) = word(bytes, probe.clone()) else { continue };
        run.clear();
        let earlier =
            std::iter::successors(letters_before(bytes, probe.start), |next| letters_before(bytes, next.start));
        let before = extend(&mut run, bytes, earlier);
        run.reverse();
        run.push(word);
        let later = std::iter::successors(letters_from(bytes, probe.end), |last| letters_from(bytes, last.end));
        let after = extend(&mut run, bytes, later);
        from = after.as_ref().map_or(bytes.len(), |after| after.end);
        found.extend(run.windows(KIT_WORDS).filter_map(|words| kit(words, is_ours)));
        if run.len() <= SEED_RUN_WORDS {
            found.extend(run.windows(SEED_WORDS).filter_map(seed_phrase));
        }
        if run.len() >= KIT_WORDS - 2 {
            found.extend(glued_kit(bytes, before.unwrap_or_default(), &run, after.unwrap_or_default(), is_ours));
        }
    }
}

/// Adds words for as long as they are on the list, and returns the first that is not.
fn extend(run: &mut Vec<Word>, bytes: &[u8], mut words: impl Iterator<Item = Range<usize>>) -> Option<Range<usize>> {
    words.find(|letters| word(bytes, letters.clone()).map(|word| run.push(word)).is_none())
}

fn kit(words: &[Word], is_ours: IsOurs) -> Option<Found> {
    let (kind, what) = credentials::judge(&Credential::Kit(Kit::from_entropy(entropy(words)?)), is_ours);
    (kind == Kind::OwnSecret || is_varied(words)).then(|| phrase(kind, what, words))
}

fn seed_phrase(words: &[Word]) -> Option<Found> {
    entropy::<16>(words)?;
    is_varied(words).then(|| phrase(Kind::RecoveryWords, "Seed phrase", words))
}

/// Our own kit, with its first or last word joined to other letters.
fn glued_kit(bytes: &[u8], before: Range<usize>, run: &[Word], after: Range<usize>, is_ours: IsOurs) -> Option<Found> {
    let endings = before.clone().rev().take(MOST_LETTERS).filter_map(|start| listed(bytes, start..before.end));
    let beginnings = after.clone().take(MOST_LETTERS + 1).filter_map(|last| word(bytes, after.start..last + 1));
    let firsts: Vec<_> = endings.map(Some).chain([None]).collect();
    let lasts: Vec<_> = beginnings.map(Some).chain([None]).collect();
    let mut pairs = firsts.iter().flat_map(|first| lasts.iter().map(move |last| (first, last)));
    pairs.find_map(|(first, last)| {
        let words: Vec<Word> = first.iter().chain(run).chain(last).cloned().collect();
        let ends = [words.first_chunk::<KIT_WORDS>()?, words.last_chunk()?];
        ends.into_iter().filter_map(|words| kit(words, is_ours)).find(|found| found.kind == Kind::OwnSecret)
    })
}

fn phrase(kind: Kind, what: &'static str, words: &[Word]) -> Found {
    Found { kind, what, range: words[0].range.start..words[words.len() - 1].range.end, shown: Shown::First(0) }
}

fn is_varied(words: &[Word]) -> bool {
    words.iter().map(|word| word.index).collect::<BTreeSet<_>>().len() >= DIFFERENT_WORDS
}

/// Each word gives 11 bits. Those past the entropy must begin its SHA-256.
fn entropy<const BYTES: usize>(words: &[Word]) -> Option<[u8; BYTES]> {
    let mut indexes = words.iter().map(|word| u32::from(word.index));
    let (mut bits, mut count) = (0, 0);
    let entropy = std::array::from_fn(|_| {
        if count < 8 {
            bits = bits << 11 | indexes.next().unwrap_or_default();
            count += 11;
        }
        count -= 8;
        (bits >> count) as u8
    });
    let checksum = bits & ((1 << count) - 1);
    (u32::from(Sha256::digest(entropy)[0]) >> (8 - count) == checksum).then_some(entropy)
}

/// After a backslash, the first letter may be an escape's.
fn word(bytes: &[u8], letters: Range<usize>) -> Option<Word> {
    let unescaped = is_escape(bytes, letters.start).then(|| listed(bytes, letters.start + 1..letters.end));
    unescaped.flatten().or_else(|| listed(bytes, letters))
}

fn listed(bytes: &[u8], range: Range<usize>) -> Option<Word> {
    if !(FEWEST_LETTERS..=MOST_LETTERS).contains(&range.len()) {
        return None;
    }
    let index = PACKED.binary_search(&pack(&bytes[range.clone()])).ok()?;
    Some(Word { index: index as u16, range })
}

/// A word in lower case, as a number that sorts as the word does.
fn pack(letters: &[u8]) -> u64 {
    let packed = letters.iter().fold(0, |packed, letter| packed << 8 | u64::from(letter.to_ascii_lowercase()));
    packed << (8 * (MOST_LETTERS - letters.len()))
}

/// The run of letters at `at`, or else the next.
fn letters_from(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    (at..bytes.len()).find(|at| is_in_word(bytes, *at)).map(|at| letters_around(bytes, at))
}

fn letters_before(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    (0..at).rfind(|at| is_in_word(bytes, *at)).map(|at| letters_around(bytes, at))
}

/// An escape that stands alone is only a gap.
fn is_in_word(bytes: &[u8], at: usize) -> bool {
    bytes[at].is_ascii_alphabetic() && (!is_escape(bytes, at) || bytes.get(at + 1).is_some_and(u8::is_ascii_alphabetic))
}

fn letters_around(bytes: &[u8], at: usize) -> Range<usize> {
    let before = bytes[..at].iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let after = bytes[at..].iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    at - before..at + after
}
