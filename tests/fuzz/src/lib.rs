//! What the fuzz targets share.

use std::sync::LazyLock;

use quarterdeck_protocol::identity::{
    History, Signer,
    key_event::KeyEvent,
    keys::{self, SigningKey},
};

/// A ship that has signed nothing but its inception.
pub static STRANGER: LazyLock<History> = LazyLock::new(|| {
    let (first, kit) = (SigningKey::from_bytes(&[1; 32]), SigningKey::from_bytes(&[2; 32]).verifying_key());
    let did = keys::ship_did(&first.verifying_key(), &kit);
    let inception = KeyEvent::inception(&did, &Signer::new(&did, first), &kit, &serde_json::Value::Null);
    History::of_ship(&did, &[inception]).unwrap()
});
