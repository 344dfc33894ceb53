//! Characters that a model reads and a person does not see.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    Kind,
    found::{Found, Shown},
};
use crate::limits;

/// A run of characters that show nothing. Those that only move the pen are not among them.
static RUN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Default_Ignorable_Code_Point}\p{Cc}\x{FFF9}-\x{FFFB}--\t\n\x0C\r]+").expect("our pattern compiles")
});

const BLACK_FLAG: char = '\u{1f3f4}';
/// England, Scotland and Wales are the only flags that tags draw. A row of made-up ones could spell anything.
const FLAGS: [&str; 3] = ["gbeng\u{7f}", "gbsct\u{7f}", "gbwls\u{7f}"];
/// Honest text has no more in a row, as in an emoji's selector and joiner before a direction mark.
const LONGEST_HONEST_RUN: usize = 3;
/// How far around a character a file must be text. In a picture or an archive, any character turns up by chance.
const TEXT_AROUND: usize = 24;

/// The ASCII character that a tag character stands for.
pub(super) fn untagged(character: char) -> Option<char> {
    u32::from(character).checked_sub(0xe0000).filter(|code| *code < 0x80).and_then(char::from_u32)
}

fn is_override(character: char) -> bool {
    matches!(character, '\u{202d}' | '\u{202e}')
}

/// Whether writing has a use for the character after that one.
fn is_honest(character: char, before: Option<char>) -> bool {
    match character {
        // A soft hyphen, the marks of right-to-left text, and the selectors of a character's form.
        '\u{ad}' | '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{fe0e}' | '\u{fe0f}' => true,
        '\u{feff}' => before.is_none(),
        // Emoji and many scripts join, part and vary their characters with these. ASCII does not.
        '\u{200b}'..='\u{200d}' | '\u{180b}'..='\u{180f}' | '\u{fe00}'..='\u{fe0d}' | '\u{e0100}'..='\u{e01ef}' => {
            before.is_some_and(|before| !before.is_ascii())
        }
        _ => false,
    }
}

fn without_flag(text: &str, run: Range<usize>) -> Range<usize> {
    let spells = |flag: &&&str| text[run.clone()].chars().take(flag.len()).map(untagged).eq(flag.chars().map(Some));
    let flag = FLAGS.iter().find(spells).filter(|_| text[..run.start].ends_with(BLACK_FLAG));
    run.start + flag.map_or(0, |flag| 4 * flag.len())..run.end
}

fn is_text(characters: impl Iterator<Item = char>) -> bool {
    characters.take(TEXT_AROUND).all(|character| !matches!(character, '\0' | char::REPLACEMENT_CHARACTER))
}

fn judge(text: &str, range: Range<usize>, is_file: bool) -> Option<Found> {
    let (before, run, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
    let sides_of_text = || usize::from(is_text(before.chars().rev())) + usize::from(is_text(after.chars()));
    let hiding = run.chars().filter(|character| is_override(*character) || untagged(*character).is_some()).count();
    if hiding > 1 || hiding == 1 && (!is_file || sides_of_text() > 0) {
        let what = if run.contains(is_override) { "Direction override" } else { "Tag characters" };
        return Some(Found { kind: Kind::HiddenText, what, range, shown: Shown::Revealed });
    }
    let last = before.chars().next_back();
    let is_odd = run.chars().count() > LONGEST_HONEST_RUN || !run.chars().all(|character| is_honest(character, last));
    // Logs are full of a terminal's controls.
    let counts = || !is_file || !run.contains(char::is_control) && sides_of_text() == 2;
    (is_odd && counts()).then_some(Found {
        kind: Kind::InvisibleCharacters,
        what: "Invisible characters",
        range,
        shown: Shown::Revealed,
    })
}

pub fn find(text: &str, is_file: bool, found: &mut Vec<Found>) {
    let mut milder = 0;
    let runs = RUN.find_iter(text).filter_map(|run| judge(text, without_flag(text, run.range()), is_file));
    // No number of the milder kind may use up the room of the graver.
    let kept = runs.filter(|run| {
        milder += usize::from(run.kind == Kind::InvisibleCharacters);
        run.kind == Kind::HiddenText || milder <= limits::HITS_PER_KIND
    });
    found.extend(kept.take(2 * limits::HITS_PER_KIND));
}
