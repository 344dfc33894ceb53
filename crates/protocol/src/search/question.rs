//! The terms that a question in plain words asks for.

use super::terms::{self, Sort};
use crate::limits;

pub struct Question {
    /// Its telling terms, each once. A question that has none is taken as it is.
    pub terms: Vec<String>,
    /// For when nothing has any of those: the characters that may each be a word.
    pub signs: Vec<String>,
}

impl Question {
    pub fn new(text: &str) -> Self {
        let mut telling = Vec::new();
        let mut signs = Vec::new();
        let mut others = Vec::new();
        terms::each(text, |term| {
            let stands_alone = || {
                let around = [text[..term.span.start].chars().next_back(), text[term.span.end..].chars().next()];
                around.into_iter().flatten().all(|neighbour| neighbour.is_ascii() || !neighbour.is_alphanumeric())
            };
            let list = match term.sort {
                Sort::Word | Sort::Pair => &mut telling,
                Sort::Sign if stands_alone() => &mut telling,
                Sort::Sign => &mut signs,
                Sort::Filler | Sort::Letter => &mut others,
            };
            if list.len() < limits::ASK_TERMS && list.iter().all(|known| known != term.text) {
                list.push(term.text.to_owned());
            }
        });
        Self { terms: if telling.is_empty() { others } else { telling }, signs }
    }

    /// The terms to mark where all of a text's words must occur, fillers too.
    pub fn whole(text: &str) -> Vec<String> {
        let mut all = Self::new(text).terms;
        terms::each(text, |term| all.extend((term.sort == Sort::Filler).then(|| term.text.to_owned())));
        all
    }
}
