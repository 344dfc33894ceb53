//! Secrets and ids.

use quarterdeck_protocol::{
    Time,
    identity::{keys::SigningKey, kit::Kit},
};
use rand::RngExt;

pub fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    rand::rng().fill(&mut bytes[..]);
    bytes
}

pub fn hex<const N: usize>() -> String {
    hex::encode(bytes::<N>())
}

/// Ids begin with the time, so that new rows land together in an index.
pub fn id(prefix: &str, now: Time) -> String {
    format!("{prefix}{:011x}{}", now.millis(), hex::<8>())
}

pub fn signing_key() -> SigningKey {
    SigningKey::from_bytes(&bytes())
}

pub fn new_kit() -> Kit {
    Kit::from_entropy(bytes())
}
