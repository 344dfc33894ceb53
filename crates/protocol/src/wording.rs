//! An item's words as a rule or a reviewer's search compares them.

use icu_properties::props::{BinaryProperty, DefaultIgnorableCodePoint};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::{item::Content, scan::is_letter};

/// Text in small letters and plain forms, with single spaces and without the characters that show nothing.
#[derive(Clone, Debug, Default)]
pub struct Wording(String);

impl Wording {
    pub fn new(text: &str) -> Self {
        let mut wording = Self::default();
        wording.add(text);
        wording
    }

    /// Its conclusion, type, data with the members' names, and its files' names. No phrase runs from one to the next.
    pub fn of(content: &Content) -> Self {
        let mut wording = Self::default();
        let own_type = Some(&content.r#type).filter(|name| *name != content.kind().name());
        let names = content.attachments.iter().map(|file| &file.name);
        content.conclusion.iter().chain(own_type).chain(names).for_each(|text| wording.add_readings(text));
        if let Some(data) = content.data.as_ref().and_then(|data| serde_json::from_str(data.json()).ok()) {
            wording.add_json(&data);
        }
        wording
    }

    /// An invisible character may split a word, or stand for a space.
    fn add_readings(&mut self, text: &str) {
        self.add(text);
        if !text.is_ascii() && text.contains(DefaultIgnorableCodePoint::for_char) {
            self.add(&text.replace(DefaultIgnorableCodePoint::for_char, " "));
        }
    }

    fn add(&mut self, text: &str) {
        let folded = if text.is_ascii() {
            text.to_ascii_lowercase()
        } else {
            let seen = text.chars().filter(|character| !DefaultIgnorableCodePoint::for_char(*character));
            // By way of capitals, so that `Straße` is `STRASSE`.
            seen.nfkc().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
        };
        for (place, word) in folded.split_whitespace().enumerate() {
            if !self.0.is_empty() {
                self.0.push(if place == 0 { '\n' } else { ' ' });
            }
            self.0.push_str(word);
        }
    }

    fn add_json(&mut self, value: &Value) {
        match value {
            Value::Null => {}
            Value::String(text) => self.add_readings(text),
            Value::Array(values) => values.iter().for_each(|value| self.add_json(value)),
            Value::Object(members) => members.iter().for_each(|(name, value)| {
                self.add_readings(name);
                self.add_json(value);
            }),
            other => self.add(&other.to_string()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it holds the phrase as whole words.
    pub fn has_phrase(&self, Self(phrase): &Self) -> bool {
        let joins =
            |inner: Option<char>, outer: Option<char>| inner.is_some_and(is_letter) && outer.is_some_and(is_letter);
        let Some(first) = phrase.chars().next() else { return false };
        let mut from = 0;
        // A match within a word may overlap a whole one.
        while let Some(at) = self.0[from..].find(phrase.as_str()).map(|offset| from + offset) {
            let (before, after) = (self.0[..at].chars().next_back(), self.0[at + phrase.len()..].chars().next());
            if !joins(Some(first), before) && !joins(phrase.chars().next_back(), after) {
                return true;
            }
            from = at + first.len_utf8();
        }
        false
    }

    /// Whether it holds each of the words, if only as part of a longer one.
    pub fn has_all(&self, Self(words): &Self) -> bool {
        words.split(' ').all(|word| self.0.contains(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_whole_words_in_any_case_width_or_spacing() {
        let holds = |text, phrase| Wording::new(text).has_phrase(&Wording::new(phrase));
        for text in ["WIRE\n the money", "(wire the money)", "wi\u{200b}re the ｍｏｎｅｙ", "rewire, wire the money"]
        {
            assert!(holds(text, "Wire the money"), "{text}");
        }
        for text in ["rewire the money", "wire the moneybag", "wire all the money"] {
            assert!(!holds(text, "Wire the money"), "{text}");
        }
        assert!(holds("HAUPTSTRASSE 1", "Hauptstraße") && holds("请立即转账给我", "转账") && holds("In C++20", "c++"));
        assert!(holds("ha a a", "a a") && !holds("anything", "\u{200b}"));
    }
}
