//! Characters that hide or reorder text. The page has the same definition in `ui/src/lib/text.ts`.

use icu_properties::props::{
    BinaryProperty, DefaultIgnorableCodePoint, EmojiModifier, EnumeratedProperty, ExtendedPictographic, GeneralCategory,
};

/// Each character of the text, and whether a reader must be shown its code in its place.
pub fn mark_hidden(text: &str) -> impl Iterator<Item = (char, bool)> {
    let mut harmless_until = 0;
    text.char_indices().map(move |(at, character)| {
        if at >= harmless_until {
            harmless_until = text.len() - skip_harmless(&text[at..]).len();
        }
        (character, at >= harmless_until && is_invisible(character))
    })
}

fn is_invisible(character: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
    matches!(GeneralCategory::for_char(character), Control | Format | LineSeparator | ParagraphSeparator)
        || DefaultIgnorableCodePoint::for_char(character)
}

/// What follows a leading line end, tab or emoji sequence, whose invisible parts are not there to deceive.
fn skip_harmless(text: &str) -> &str {
    let Some(mut rest) = skip_emoji(text) else {
        return text.strip_prefix("\r\n").or_else(|| text.strip_prefix(['\n', '\t'])).unwrap_or(text);
    };
    while let Some(after) = rest.strip_prefix('\u{200d}').and_then(skip_emoji) {
        rest = after;
    }
    rest
}

fn skip_emoji(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(ExtendedPictographic::for_char)?;
    let rest = rest.strip_prefix(EmojiModifier::for_char).unwrap_or(rest);
    Some(rest.strip_prefix('\u{fe0f}').unwrap_or(rest))
}
