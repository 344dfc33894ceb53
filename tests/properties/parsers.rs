//! The fuzz targets' checks, on their seeds with a few edits.

use proptest::{collection::vec, prelude::*, sample::Index};

use super::check;

/// The seed with some short runs of bytes replaced, by others of its own or by any.
fn edited(seed: &'static [u8]) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![3 => prop::sample::select(seed), 1 => any::<u8>()];
    vec((any::<Index>(), 0..4usize, vec(byte, 0..4)), 0..4).prop_map(move |edits| {
        let mut bytes = seed.to_vec();
        for (place, length, replacement) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), replacement);
        }
        bytes
    })
}

macro_rules! survive {
    ($input:expr => $($parser:ident)*) => {$(
        #[test]
        fn $parser() {
            let seed = include_bytes!(concat!("../fuzz/seeds/", stringify!($parser)));
            check(edited(seed), |bytes| quarterdeck_fuzz::$parser::check(&$input(&bytes)));
        }
    )*};
}

survive!(Vec::clone => catalog envelope evidence json key_history oip pieces probos share time_stamp);
survive!(String::from_utf8_lossy => checkpoint invite kit markdown quorum records signers table);
