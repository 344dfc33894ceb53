//! A name or phrase that is to be erased, as people and programs write it.

use std::collections::BTreeSet;

use encoding_rs::UTF_8;
use regex::Regex;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::watchlist::{edges, whole};
use crate::{item::Content, limits};

/// `Jane Doe` is also in `jane.doe@example.org`, `jane_doe.pdf` and `Jane%20Doe`.
const GAP: &str = r"(?:[\s._+-]|\\[nrt]|%20)+";
/// A soft hyphen, or a character with no width.
const UNSEEN: &str = r"[\xAD\u200B-\u200D]";
/// The longest spelling that is sure to be seen whole where two pieces of a file meet.
const OVERLAP_BYTES: usize = 16 * limits::SUBJECT_CHARS;

pub struct Subject {
    phrase: Regex,
    /// Its longest word, or any sign of an escape. Text with neither need not be parsed.
    hint: Regex,
}

/// Composed and decomposed, and in upper case too, since the engine would miss `STRASSE` for `Straße`.
fn spellings(text: &str) -> BTreeSet<String> {
    [text.to_owned(), text.to_uppercase()]
        .iter()
        .flat_map(|text| [text.nfc().collect(), text.nfd().collect()])
        .collect()
}

/// One character, also as JSON text and URLs escape it.
fn letter(letter: char) -> String {
    let plain =
        if "'’".contains(letter) { "['’]|%27".into() } else { regex::escape(letter.encode_utf8(&mut [0; 4])) };
    let mut forms = BTreeSet::from([plain]);
    if !letter.is_ascii_alphanumeric() {
        for cased in letter.to_lowercase().chain([letter]) {
            forms.insert(cased.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect());
            forms.insert(cased.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02x}")).collect());
        }
    }
    format!("(?:{})", Vec::from_iter(forms).join("|"))
}

fn pattern(spelling: &str) -> String {
    let word = |word: &str| Vec::from_iter(word.chars().map(letter)).join(&format!("{UNSEEN}?"));
    Vec::from_iter(spelling.split_whitespace().map(word)).join(GAP)
}

impl Subject {
    /// The error completes a sentence that begins with the member's name.
    pub fn new(text: &str) -> Result<Self, String> {
        let text: String = text.trim().nfc().collect();
        if !(2..=limits::SUBJECT_CHARS).contains(&text.chars().count()) {
            return Err(format!("must be 2 to {} characters.", limits::SUBJECT_CHARS));
        }
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let longest = words.max_by_key(|word| word.len()).ok_or("must hold a letter or a digit.")?;
        let phrase = whole(edges(&text), spellings(&text).iter().map(|spelling| pattern(spelling)).collect());
        let hint = format!(r"(?i:{})|\\u|%[[:xdigit:]]{{2}}|{UNSEEN}", Vec::from_iter(spellings(longest)).join("|"));
        let compile = |pattern: &str| Regex::new(pattern).map_err(|_| "is too long to search for.".to_owned());
        Ok(Self { phrase: compile(&phrase)?, hint: compile(&hint)? })
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.phrase.is_match(text)
    }

    /// False only where the JSON surely does not hold it.
    pub fn may_be_in_json(&self, json: &str) -> bool {
        self.hint.is_match(json)
    }

    /// In any text or number of JSON that we wrote, whose members' names are ours.
    pub fn is_in_record(&self, json: &str) -> bool {
        self.may_be_in_json(json) && self.is_in_json(json, false)
    }

    /// In what an item says. Its workspace and scope are not its own words.
    pub fn is_in_item(&self, content: &Content) -> bool {
        let own_type = Some(&content.r#type).filter(|name| *name != content.kind().name());
        let names = content.attachments.iter().map(|file| &file.name);
        content.conclusion.iter().chain(own_type).chain(names).any(|text| self.is_in(text))
            || content.data.as_ref().is_some_and(|data| self.is_in_json(data.json(), true))
    }

    fn is_in_json(&self, json: &str, with_names: bool) -> bool {
        serde_json::from_str(json).is_ok_and(|value| self.is_in_value(&value, with_names))
    }

    fn is_in_value(&self, value: &Value, with_names: bool) -> bool {
        match value {
            Value::String(text) => self.is_in(text),
            Value::Number(number) => self.is_in(&number.to_string()),
            Value::Array(values) => values.iter().any(|value| self.is_in_value(value, with_names)),
            Value::Object(members) => members
                .iter()
                .any(|(name, value)| with_names && self.is_in(name) || self.is_in_value(value, with_names)),
            Value::Null | Value::Bool(_) => false,
        }
    }

    /// Reads a file piece by piece, as UTF-8, or as UTF-16 where it has a byte order mark.
    pub fn is_in_file<E>(&self, mut next: impl FnMut() -> Result<Option<Vec<u8>>, E>) -> Result<bool, E> {
        let mut decoder = UTF_8.new_decoder();
        let mut text = String::new();
        let mut from = 0;
        while let Some(piece) = next()? {
            text.reserve(decoder.max_utf8_buffer_length(piece.len()).expect("a piece is small"));
            // With that much room it takes all of the bytes, and it replaces those that are not text.
            let _ = decoder.decode_to_string(&piece, &mut text, false);
            // A word that ends with the piece may go on in the next.
            if self.phrase.find_at(&text, from).is_some_and(|found| found.end() < text.len()) {
                return Ok(true);
            }
            if text.len() > 2 * OVERLAP_BYTES {
                text.drain(..text.floor_char_boundary(text.len() - OVERLAP_BYTES));
                from = text.ceil_char_boundary(1);
            }
        }
        Ok(self.phrase.is_match_at(&text, from))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_however_it_is_written_but_never_inside_a_word() {
        let subject = Subject::new(" José  O'Neil ").unwrap();
        for text in ["JOSÉ O’NEIL called", "jose\u{301}.o'neil@example.org", "see josé_o'neil.pdf", "José\nO'Neil"]
        {
            assert!(subject.is_in(text) && subject.may_be_in_json(&Value::from(text).to_string()), "{text}");
        }
        for text in ["José O'Neill", "MariJosé O'Neil", "José and O'Neil"] {
            assert!(!subject.is_in(text), "{text}");
        }
        for text in [r#"{"n": "Jos\u00e9 O'Neil"}"#, "?q=Dr%20JOS%C3%89%20O%27Neil", "Jo\u{ad}sé O'Neil"] {
            assert!(subject.is_in_record(&Value::from(text).to_string()), "{text}");
        }
        assert!(Subject::new(&"é ".repeat(100)).is_ok());
        assert!(Subject::new("田中").unwrap().is_in("昨日田中さんが来た"));
        assert!(Subject::new("Straße").unwrap().is_in_record(r#"{"a": ["STRASSE"]}"#));
    }

    #[test]
    fn a_phrase_is_never_syntax() {
        assert!(!Subject::new("a.*").unwrap().is_in("anything"));
        for text in ["", "x", "...", &"long ".repeat(50)] {
            assert!(Subject::new(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_file_gives_the_same_answer_wherever_it_is_cut() {
        let subject = Subject::new("Ann Lee").unwrap();
        for (middle, holds) in [(" Ann Lee ", true), (" Ann Leeds ", false), (" JoAnn Lee ", false)] {
            let file = format!("{0}{middle}{0}", "é ".repeat(OVERLAP_BYTES));
            for cut in
                [3, 4].into_iter().flat_map(|overlaps| overlaps * OVERLAP_BYTES - 2..overlaps * OVERLAP_BYTES + 16)
            {
                let mut pieces = <[_; 2]>::from(file.as_bytes().split_at(cut)).into_iter();
                assert_eq!(subject.is_in_file(|| Ok::<_, ()>(pieces.next().map(Vec::from))), Ok(holds), "{cut}");
            }
        }
    }
}
