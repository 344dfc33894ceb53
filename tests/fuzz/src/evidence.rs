//! No evidence passes as that of a ship which exported none.

use quarterdeck_protocol::evidence::Verifier;

pub fn check(file: &[u8]) {
    let mut verifier = Verifier::default();
    for line in file.split(|&byte| byte == b'\n') {
        verifier.line(line);
    }
    assert!(!verifier.finish(Some(crate::STRANGER.did())).valid);
}
