//! An allowed-signers file gives nobody a key that it does not hold.

use quarterdeck_protocol::people::signers::Signers;

pub fn check(text: &str) {
    let Ok(signers) = text.parse::<Signers>() else { return };
    for allowed in signers.of("Ana Lima") {
        assert!(allowed.key.to_string().split(' ').all(|part| text.contains(part)));
    }
}
