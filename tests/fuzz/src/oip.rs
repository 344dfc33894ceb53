//! No OIP envelope verifies or opens under a key that has signed and been sent nothing.

use std::sync::LazyLock;

use quarterdeck_protocol::{
    json,
    open::{es256::PrivateKey, oip::Envelope},
};

static KEY: LazyLock<PrivateKey> = LazyLock::new(|| PrivateKey::derive(&[1; 32], ""));

pub fn check(bytes: &[u8]) {
    let Some(envelope) = json::parse(bytes).ok().and_then(|value| Envelope::read(value).ok()) else { return };
    assert!(envelope.verify(envelope.header.created_at, &KEY.public()).is_err());
    assert_eq!(envelope.body(&KEY).is_err(), envelope.is_sealed());
}
