//! No entry of an ARD catalog is verified under a key that has signed nothing.

use std::sync::LazyLock;

use quarterdeck_protocol::{
    json,
    open::{
        catalog::{self, Verdict},
        es256::{Jwk, PrivateKey},
    },
};

static KEY: LazyLock<Jwk> = LazyLock::new(|| PrivateKey::derive(&[1; 32], "").public());

pub fn check(bytes: &[u8]) {
    for entry in json::parse(bytes).and_then(|value| catalog::entries(&value)).unwrap_or_default() {
        assert!(!matches!(entry.verdict(Some(&KEY)), Verdict::Verified | Verdict::Unbound));
    }
}
