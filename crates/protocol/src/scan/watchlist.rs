//! The captain's own words and patterns.

use std::{collections::BTreeMap, ops::Range, sync::LazyLock};

use regex::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use regex_syntax::hir::{Capture, Hir, HirKind, LookSet};

use super::{
    Kind, Watchlist,
    found::{self, Found, Shown},
};
use crate::limits;

/// The characters that run together into a word. Scripts that set no space around a word have none.
const LETTER: &str =
    r"[\p{L}\p{M}\p{N}--\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]";

static ONE_LETTER: LazyLock<Regex> = LazyLock::new(|| Regex::new(LETTER).expect("our pattern compiles"));

pub struct Watcher {
    watches: Vec<Watch>,
    /// Tells in one pass which of them are worth a search.
    any: RegexSet,
}

enum Watch {
    /// The word is the first group.
    Words(Regex),
    Pattern(Regex),
}

impl Watcher {
    pub fn new(Watchlist { words, patterns }: &Watchlist) -> Result<Self, String> {
        check_list("words", words, limits::WATCHED_WORDS)?;
        check_list("patterns", patterns, limits::WATCHED_PATTERNS)?;
        let mut sources = word_patterns(words);
        let mut watches = Vec::new();
        for source in &sources {
            let regex = compile(source, limits::COMPILED_WATCHLIST_BYTES);
            watches.push(Watch::Words(regex.ok_or("`words` is too large to search for. Remove some.")?));
        }
        for (index, pattern) in patterns.iter().enumerate() {
            let fault = |cause: &str| format!("`patterns[{index}]` {cause}");
            let tree = parse(pattern).map_err(|cause| fault(&cause))?;
            let regex = compile(pattern, limits::COMPILED_PATTERN_BYTES);
            let too_large = || fault("is too large to search for. Repeat less, or write [A-Za-z0-9] for \\w.");
            watches.push(Watch::Pattern(regex.ok_or_else(too_large)?));
            sources.push(loosened(&tree).to_string());
        }
        let any = RegexSetBuilder::new(sources)
            .size_limit(limits::COMPILED_WATCHLIST_BYTES)
            .dfa_size_limit(limits::COMPILED_WATCHLIST_BYTES)
            // Written out, a loosened pattern has more brackets than the one that was checked.
            .nest_limit(4 * limits::PATTERN_BYTES as u32)
            .build()
            .map_err(|_| "`patterns` and `words` together are too large to search for. Remove some.")?;
        Ok(Self { watches, any })
    }

    /// The first few matches of each watch. What lies before `from` is only their context.
    pub fn find(&self, text: &str, from: usize, found: &mut Vec<Found>) {
        // A word's pattern takes in the character before it.
        let from = text.floor_char_boundary(from.saturating_sub(1));
        if self.watches.is_empty() || !self.any.is_match_at(text, from) {
            return;
        }
        let mut watched = Vec::new();
        for watch in self.any.matches_at(text, from).into_iter().map(|index| &self.watches[index]) {
            let ranges = std::iter::successors(watch.next(text, from), |last| watch.next(text, last.end));
            watched.extend(ranges.take(limits::HITS_PER_KIND).map(|range| watch.found(text, range)));
        }
        found::drop_overlaps(&mut watched);
        found.append(&mut watched);
    }
}

impl Watch {
    fn next(&self, text: &str, from: usize) -> Option<Range<usize>> {
        match self {
            Self::Words(regex) => Some(regex.captures_at(text, from)?.get(1)?.range()),
            Self::Pattern(regex) => Some(regex.find_at(text, from)?.range()),
        }
    }

    fn found(&self, text: &str, range: Range<usize>) -> Found {
        let what = match self {
            Self::Words(_) => "Watched word",
            Self::Pattern(_) => "Watched pattern",
        };
        // Two characters at most, and never more than a third of it.
        let shown = Shown::First(text[range.clone()].chars().take(6).count() / 3);
        Found { kind: Kind::Watchword, what, range, shown }
    }
}

fn check_list(name: &str, entries: &[String], most: usize) -> Result<(), String> {
    if entries.len() > most {
        return Err(format!("`{name}` has more than {most} entries."));
    }
    for (index, entry) in entries.iter().enumerate() {
        if entry.trim().is_empty() {
            return Err(format!("`{name}[{index}]` is empty."));
        }
        if entry.len() > limits::PATTERN_BYTES {
            return Err(format!("`{name}[{index}]` is longer than {} bytes.", limits::PATTERN_BYTES));
        }
    }
    Ok(())
}

/// One pattern for each way that words begin and end: `C++` needs a boundary before it, and none after.
fn word_patterns(words: &[String]) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for word in words.iter().map(|word| word.trim()) {
        let group = groups.entry(edges(word)).or_default();
        group.push(phrase(word));
        // The engine folds case letter for letter, and would miss `STRASSE` for `Straße`.
        if word.chars().any(|letter| letter.to_uppercase().len() > 1) {
            group.push(phrase(&word.to_uppercase()));
        }
    }
    groups.into_iter().map(|(edges, phrases)| whole(edges, phrases)).collect()
}

/// Whether a phrase begins with a letter, and whether it ends with one.
pub(super) fn edges(phrase: &str) -> (bool, bool) {
    (phrase.starts_with(is_letter), phrase.ends_with(is_letter))
}

/// Whether it runs together with its like into a word.
pub fn is_letter(character: char) -> bool {
    ONE_LETTER.is_match(character.encode_utf8(&mut [0; 4]))
}

/// A pattern for any of these as whole words, in any case. The match is its first group.
pub(super) fn whole((begins_with_letter, ends_with_letter): (bool, bool), mut phrases: Vec<String>) -> String {
    phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.len()));
    let before = if begins_with_letter { format!(r"(?:^|[^{LETTER}]|\\[nrt]|%20)") } else { String::new() };
    let after = if ends_with_letter { format!("(?:$|[^{LETTER}])") } else { String::new() };
    format!("{before}((?i){}){after}", phrases.join("|"))
}

fn phrase(words: &str) -> String {
    words.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+")
}

fn parse(pattern: &str) -> Result<Hir, String> {
    let tree = regex_syntax::parse(pattern).map_err(|error| {
        let cause = match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        };
        format!("is not a regular expression: {cause}.")
    })?;
    match tree.properties().minimum_len() {
        None => Err("has a part that can match nothing.".into()),
        Some(0) => Err("matches empty text, so it would hold everything.".into()),
        Some(_) => Ok(tree),
    }
}

fn compile(pattern: &str, most_bytes: usize) -> Option<Regex> {
    RegexBuilder::new(pattern).size_limit(most_bytes).dfa_size_limit(most_bytes).build().ok()
}

/// The pattern without its `\b`, for which the engine leaves its fast path in any text that is not all ASCII.
fn loosened(tree: &Hir) -> Hir {
    match tree.kind() {
        HirKind::Look(look) if LookSet::singleton(*look).contains_word_unicode() => Hir::empty(),
        // Without a group around what repeats, `(?:a+)?` would be written out as the lazy `a+?`.
        HirKind::Repetition(repetition) => {
            let sub = Hir::capture(Capture { index: 1, name: None, sub: Box::new(loosened(&repetition.sub)) });
            Hir::repetition(repetition.with(sub))
        }
        HirKind::Capture(group) => loosened(&group.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(loosened).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(loosened).collect()),
        _ => tree.clone(),
    }
}
