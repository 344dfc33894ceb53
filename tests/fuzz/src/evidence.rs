//! No evidence passes as that of a ship which exported none.

use quarterdeck_protocol::evidence::{Expectations, Verifier};

pub fn check(file: &[u8]) {
    let mut verifier =
        Verifier::new(Expectations { ship: Some(crate::STRANGER.did().to_string()), ..Default::default() }, vec![1]);
    for line in file.split(|&byte| byte == b'\n') {
        verifier.line(line);
    }
    assert!(!verifier.finish().valid);
}
