//! No evidence passes as that of a ship which exported none.
#![no_main]

use quarterdeck_protocol::evidence::Verifier;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut verifier = Verifier::default();
    for line in file.split(|&byte| byte == b'\n') {
        verifier.line(line);
    }
    assert!(!verifier.finish(Some(quarterdeck_fuzz::STRANGER.did())).valid);
});
