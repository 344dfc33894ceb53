//! No share passes its checks under a history whose key signed none.

use crate::STRANGER;
use quarterdeck_protocol::{
    json,
    share::{self, Disclosure},
};
use serde_json::Value;

pub fn check(bytes: &[u8]) {
    let Ok((mut document, disclosures)) = json::parse::<(Value, Vec<Option<Disclosure>>)>(bytes) else { return };
    if let Some(source) = document.get_mut("source") {
        *source = STRANGER.did().as_str().into();
    }
    let Ok(examined) = share::examine(document, &disclosures, &STRANGER) else { return };
    assert!(examined.signature.is_err() && examined.proofs.is_err());
    examined.signed.statement.revealed(examined.checkpoint.size).ok();
}
