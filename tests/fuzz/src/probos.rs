//! No ProbOS message is admitted twice, and no transfer is signed on a broken ledger.

use quarterdeck_protocol::{
    json,
    probos::{Held, Message, ledger, transfer},
};

pub fn check(bytes: &[u8]) {
    let Ok(message) = json::parse::<Message>(bytes) else { return };
    let mut held = Held::default();
    if message.auth.is_some() && held.receive("ship", message.clone()).is_ok() {
        assert!(held.receive("ship", message.clone()).is_err());
    }
    let Ok(blocks) = serde_json::from_value::<Vec<_>>(message.payload["chain_blocks"].clone()) else { return };
    let verdict = ledger::verify(&blocks);
    assert!(transfer::verify(&message.payload["cert_dict"], &blocks).is_err() || verdict.reason.is_none());
}
