//! Names that a reader could take for one another.

use unicode_normalization::UnicodeNormalization;
use unicode_security::skeleton;

use crate::mark_hidden;

/// Whether two names differ only in case, spacing, hidden characters, or letters that look the same (Unicode's TR39).
pub fn look_alike(one: &str, other: &str) -> bool {
    let shapes = |name: &str| {
        let seen = mark_hidden(name).filter(|(character, hidden)| !hidden && !character.is_whitespace());
        let seen: String = seen.map(|(character, _)| character).nfkc().collect();
        // A capital I looks like a small l, and a small i does not.
        [skeleton(&seen.to_lowercase()).collect(), skeleton(&seen).collect::<String>().to_lowercase()]
    };
    shapes(one).iter().zip(&shapes(other)).any(|(one, other)| one == other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_disguise_is_known_and_another_name_is_not() {
        for disguise in ["Ana\u{a0}Lima", "\u{410}na Lima", "Ana  Lima", "Ana Lima\u{200b}", "ANA LIMA", "Ana Lirna"] {
            assert!(look_alike("Ana Lima", disguise), "{disguise}");
        }
        assert!(look_alike("Nils", "NiIs"));
        assert!(!look_alike("Ana Lima", "Anna Lima") && !look_alike("Reviewer 1", "Reviewer 2"));
    }
}
