//! No envelope verifies under a history whose key signed none.
#![no_main]

use quarterdeck_protocol::envelope::Envelope;

libfuzzer_sys::fuzz_target!(|frame: &[u8]| {
    let Ok(envelope) = Envelope::parse(frame) else { return };
    envelope.check_address(&envelope.header.target, envelope.header.created_at).ok();
    assert!(envelope.verify(&quarterdeck_fuzz::STRANGER).is_err());
});
