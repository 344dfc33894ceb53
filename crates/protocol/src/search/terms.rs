//! Cutting text into terms, in any script.
//!
//! A script with spaces gives its words. One without, and Korean, gives each character and each pair of neighbours in
//! turn, so the terms of any part of a text are a run of the whole text's terms.

use std::ops::Range;

use icu_properties::props::{BinaryProperty, DefaultIgnorableCodePoint, EnumeratedProperty, LineBreak, Script};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};
use unicode_segmentation::UnicodeSegmentation;

use super::english;

/// Raise it with any change to the terms that a text gives.
const RULES: u32 = 1;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Word,
    /// A word such as "the", which says nothing of a text's subject.
    Filler,
    Pair,
    /// A character that can be a word by itself.
    Sign,
    /// A character that only stands for a sound.
    Letter,
}

pub(super) struct Term<'a> {
    pub text: &'a str,
    pub sort: Sort,
    /// Its bytes in the text that it came from.
    pub span: Range<usize>,
}

/// Changes whenever the same text may give other terms. An index must then be made anew, since it forgets a text
/// only when it is told the very terms that it was given.
pub fn edition() -> String {
    let tables = [char::UNICODE_VERSION, unicode_normalization::UNICODE_VERSION];
    format!("{RULES} {tables:?} {:?}", unicode_segmentation::UNICODE_VERSION)
}

/// A text's terms, with a space after each. They hold no other ASCII than small letters and digits.
pub fn indexed(text: &str) -> String {
    let mut terms = String::with_capacity(text.len() + 1);
    each(text, |term| terms.extend([term.text, " "]));
    terms
}

pub(super) fn each(text: &str, take: impl FnMut(Term)) {
    let mut cutter = Cutter { take, word: String::new(), span: 0..0, last: None };
    if text.is_ascii() {
        text.bytes().enumerate().for_each(|(at, byte)| cutter.ascii(at, byte));
    } else {
        text.grapheme_indices(true).for_each(|(at, cluster)| cutter.cluster(at, cluster));
    }
    cutter.end_word();
}

struct Cutter<F> {
    take: F,
    word: String,
    span: Range<usize>,
    /// The latest character of a script without spaces.
    last: Option<(String, Range<usize>)>,
}

impl<F: FnMut(Term)> Cutter<F> {
    fn ascii(&mut self, at: usize, byte: u8) {
        if byte.is_ascii_alphanumeric() {
            self.extend_span(at..at + 1);
            self.word.push(byte.to_ascii_lowercase().into());
        } else {
            self.end_word();
        }
    }

    fn cluster(&mut self, at: usize, cluster: &str) {
        if let &[byte] = cluster.as_bytes() {
            return self.ascii(at, byte);
        }
        let span = at..at + cluster.len();
        if !cluster.starts_with(char::is_alphanumeric) {
            return self.end_word();
        }
        let folded = fold(cluster);
        match folded.chars().next().and_then(unspaced) {
            Some(sort) => self.character(folded, sort, span),
            None => {
                self.extend_span(span);
                self.word.push_str(&folded);
            }
        }
    }

    fn extend_span(&mut self, span: Range<usize>) {
        self.span = if self.word.is_empty() { span } else { self.span.start..span.end };
    }

    fn end_word(&mut self) {
        if self.word.is_empty() {
            return;
        }
        let english = english::read(&self.word);
        let sort = if english.as_ref().is_some_and(|word| word.is_filler) { Sort::Filler } else { Sort::Word };
        let text = english.as_ref().map_or(&*self.word, |word| &word.stem);
        (self.take)(Term { text, sort, span: self.span.clone() });
        self.word.clear();
    }

    fn character(&mut self, folded: String, sort: Sort, span: Range<usize>) {
        self.end_word();
        if let Some((last, before)) = self.last.take().filter(|(_, before)| before.end == span.start) {
            (self.take)(Term { text: &(last + &folded), sort: Sort::Pair, span: before.start..span.end });
        }
        (self.take)(Term { text: &folded, sort, span: span.clone() });
        self.last = Some((folded, span));
    }
}

/// A letter with its marks, whatever its case, width and encoding.
fn fold(cluster: &str) -> String {
    let mut parts = cluster.nfkd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).peekable();
    let base = parts.peek().copied().unwrap_or_default();
    let counts = |part: &char| match *part {
        // The stroke that only stretches an Arabic word.
        '\u{640}' => false,
        part if DefaultIgnorableCodePoint::for_char(part) => false,
        part if is_combining_mark(part) => !is_often_left_out(base, part),
        part => part.is_alphanumeric(),
    };
    parts.filter(counts).map(without_stroke).nfc().collect()
}

/// Unicode does not take these apart, and people type them plain all the same.
fn without_stroke(letter: char) -> char {
    match letter {
        'đ' => 'd',
        'ħ' => 'h',
        'ł' => 'l',
        'ø' => 'o',
        other => other,
    }
}

fn is_often_left_out(base: char, mark: char) -> bool {
    match Script::for_char(base) {
        Script::Latin | Script::Greek | Script::Arabic | Script::Hebrew | Script::Common => true,
        // Stress, and the dots of ё. Other marks make another letter.
        Script::Cyrillic => mark == '\u{301}' || base == 'е',
        _ => false,
    }
}

/// Tells the scripts in which a line may break anywhere, which are those without spaces, and Korean.
fn unspaced(character: char) -> Option<Sort> {
    match LineBreak::for_char(character) {
        LineBreak::H2 | LineBreak::H3 => Some(Sort::Sign),
        _ if Script::for_char(character) == Script::Han => Some(Sort::Sign),
        LineBreak::Ideographic
        | LineBreak::ConditionalJapaneseStarter
        | LineBreak::Nonstarter
        | LineBreak::ComplexContext => Some(Sort::Letter),
        _ => None,
    }
}
