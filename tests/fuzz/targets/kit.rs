//! A kit that is read holds only words that were typed.
#![no_main]

use quarterdeck_protocol::identity::kit::Kit;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(kit) = text.parse::<Kit>() else { return };
    assert!(kit.words().iter().all(|word| text.to_lowercase().contains(word)));
});
