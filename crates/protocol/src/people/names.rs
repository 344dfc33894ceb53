//! Names that a reader could take for one another.

use unicode_normalization::UnicodeNormalization;
use unicode_security::skeleton;

use crate::mark_hidden;

/// Whether two names differ only in case, accents, what stands between their letters, or letters that look the same (Unicode's TR39).
pub fn look_alike(one: &str, other: &str) -> bool {
    let shapes = |name: &str| {
        let seen = mark_hidden(name).filter(|(_, hidden)| !hidden).map(|(character, _)| character);
        let letters: String = seen.nfkd().filter(|character| character.is_alphanumeric()).collect();
        // A capital I looks like a small l, and a small i does not. So each case is tried.
        [letters.to_lowercase(), letters.to_uppercase(), letters]
            .map(|letters| skeleton(&letters).collect::<String>().to_lowercase())
    };
    shapes(one).iter().zip(&shapes(other)).any(|(one, other)| one == other && !one.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_disguise_is_known_and_another_name_is_not() {
        for disguise in ["Ana\u{a0}Lima", "\u{410}na Lima", "Ana  Lima", "Ana Lima\u{200b}", "ANA LIMA", "Ana Lirna"] {
            assert!(look_alike("Ana Lima", disguise), "{disguise}");
        }
        for disguise in ["Ana\u{2800}Lima", "\u{13aa}NA LIMA", "Ana L\u{ed}ma", "Ana-Lima.", "Ana L1ma"] {
            assert!(look_alike("Ana Lima", disguise), "{disguise}");
        }
        assert!(look_alike("Nils", "NiIs"));
        assert!(!look_alike("Ana Lima", "Anna Lima") && !look_alike("Reviewer 1", "Reviewer 2"));
    }
}
