//! No envelope verifies under a history whose key signed none.

use quarterdeck_protocol::envelope::Envelope;

pub fn check(frame: &[u8]) {
    let Ok(envelope) = Envelope::parse(frame) else { return };
    envelope.check_address(&envelope.header.target, envelope.header.created_at).ok();
    assert!(envelope.verify(&crate::STRANGER).is_err());
}
