//! What must hold of each parser on any input. libFuzzer searches at length, and `tests/properties` briefly.

pub mod catalog;
pub mod checkpoint;
pub mod envelope;
pub mod evidence;
mod import;
pub mod invite;
pub mod json;
pub mod key_history;
pub mod kit;
pub mod markdown;
pub mod oip;
pub mod pieces;
pub mod probos;
pub mod quorum;
pub mod records;
pub mod share;
pub mod signers;
pub mod table;
pub mod time_stamp;

use std::sync::LazyLock;

use quarterdeck_protocol::identity::{
    History, Signer,
    key_event::KeyEvent,
    keys::{self, SigningKey},
};

/// A ship that has signed nothing but its inception.
static STRANGER: LazyLock<History> = LazyLock::new(|| {
    let (first, kit) = (SigningKey::from_bytes(&[1; 32]), SigningKey::from_bytes(&[2; 32]).verifying_key());
    let did = keys::ship_did(&first.verifying_key(), &kit);
    let inception = KeyEvent::inception(&did, &Signer::new(&did, first), &kit, &serde_json::Value::Null);
    History::of_ship(&did, &[inception]).unwrap()
});
