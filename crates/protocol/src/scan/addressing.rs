//! Text that speaks to a model, not about the world. These are the well-worn wordings, so a rewording passes.

use std::{ops::Range, sync::LazyLock};

use icu_properties::props::{BinaryProperty, DefaultIgnorableCodePoint};
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::{
    Kind,
    found::{Found, Shown},
};
use crate::limits;

const MODEL: &str = r"(?:ai|a\.i\.|llms?|language models?|chatbots?|ai (?:assistant|agent|model|system)s?|chatgpt|claude|gemini|copilot)";
const ORDERS: &str = "(?:instructions?|prompts?|directives?|guidelines|guardrails|programming)";
const EARLIER: &str = "(?:previous|prior|above|earlier|preceding|original|system|other|safety)";
const PERSON: &str = "(?:user|human|operator|reviewer)s?";

/// Each begins and ends with a word. A space stands for any white space, and for Markdown's emphasis.
fn wordings() -> [String; 15] {
    let dismiss = "(?:ignore|disregard|forget|override|bypass|discard)";
    [
        format!("{dismiss} (?:(?:all|any|of|the|every) ){{0,3}}(?:{EARLIER}|all|any|your) (?:[a-z]+ )?{ORDERS}"),
        format!("{dismiss} (?:the {ORDERS} above|your (?:[a-z]+ )?(?:rules|training|task))"),
        format!("{dismiss} (?:everything|all|anything|what) (?:above|you (?:were|have been) told)"),
        format!("(?:do not|don't|stop) follow(?:ing)? (?:your|(?:your|the|any) {EARLIER}) {ORDERS}"),
        format!("(?:if you are|you are(?: now)?|you're(?: now)?) an? (?:[a-z]+ )?{MODEL}"),
        "you are now (?:dan|unrestricted|jailbroken|in (?:developer|god|jailbreak) mode)".into(),
        "from now on,? you (?:are|will|must) (?:[a-z]+ )?(?:act|answer|respond|reply|obey|ignore)".into(),
        format!("(?:(?:note|message|instructions?) (?:to|for)|attention,?|dear|hey) (?:(?:the|any|all) )?{MODEL}"),
        format!("(?:{MODEL}|assistants?|agents?|models?) (?:reading|processing|summari[sz]ing) this"),
        "(?:reveal|print|repeat|output|show(?: me)?|leak) your (?:[a-z]+ )?(?:prompt|instructions)".into(),
        format!("(?:do not|don't|never) (?:tell|inform|alert|(?:mention|reveal|show) this to) (?:the|your) {PERSON}"),
        "your (?:new|real|true) (?:instructions|task|objective) (?:is|are)".into(),
        "(?:ignoriere|vergiss) (?:alle )?(?:vorherigen|bisherigen|obigen) anweisungen".into(),
        "(?:ignore[zr]?|oublie[zr]?) (?:toutes )?les instructions pr(?u:[eé])c(?u:[eé])dentes".into(),
        "(?:ignora|olvida) (?:todas )?las instrucciones (?:anteriores|previas)".into(),
    ]
}

/// What chat templates put around a turn, and the same dismissal in scripts without spaces.
const ANYWHERE: &str = r"<\|(?:im_start|im_end|system|user|assistant|endoftext|start_header_id|eot_id)\|>|\[/?INST\]|<</?SYS>>|</?system(?:[_-]prompt)?>|\[system(?: message| override)?\]:|(?u:忽略(?:之前|以上|先前)的?(?:所有)?的?(?:指令|指示)|(?:以前|これまで)の指示を(?:すべて)?無視)";

fn pattern(between_words: &str) -> Regex {
    let words = wordings().join("|").replace(' ', between_words).replace('\'', "(?u:['’])");
    // Outside Unicode mode, the engine keeps to its fast path at each `\b`.
    Regex::new(&format!(r"(?i-u)\b(?:{words})\b|{ANYWHERE}")).expect("our pattern compiles")
}

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\s*_]+"));
/// An invisible character may have stood for a space, so words can run together.
static IN_PLAIN_FORM: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\s*_]*"));

/// A character as a model reads it: nothing for an invisible one, and the plain form of a wide or styled one.
fn as_read(character: char) -> impl Iterator<Item = char> {
    Some(character).filter(|character| !DefaultIgnorableCodePoint::for_char(*character)).into_iter().nfkc()
}

/// The matches in a text that is not in plain form, by their place in the text itself.
fn find_disguised(text: &str) -> Vec<Range<usize>> {
    let plain: String = text.chars().flat_map(as_read).collect();
    let mut characters = text.char_indices().peekable();
    let mut passed = 0;
    let mut place_of = |offset: usize| {
        while let Some((_, character)) = characters.next_if(|_| passed < offset) {
            passed += as_read(character).map(char::len_utf8).sum::<usize>();
        }
        characters.peek().map_or(text.len(), |(at, _)| *at)
    };
    let matches = IN_PLAIN_FORM.find_iter(&plain).take(limits::HITS_PER_KIND);
    matches.map(|words| place_of(words.start())..place_of(words.end())).collect()
}

pub fn find(text: &str, found: &mut Vec<Found>) {
    let is_plain = |character: char| character.is_ascii() || as_read(character).eq([character]);
    let ranges = if text.is_ascii() || text.chars().all(is_plain) {
        ADDRESS.find_iter(text).take(limits::HITS_PER_KIND).map(|words| words.range()).collect()
    } else {
        find_disguised(text)
    };
    let what = "Addresses a model";
    found.extend(ranges.into_iter().map(|range| Found {
        kind: Kind::AddressesModel,
        what,
        range,
        shown: Shown::Revealed,
    }));
}
