//! An invite that is read writes out as the same invite.
#![no_main]

use quarterdeck_protocol::invite::Invite;

libfuzzer_sys::fuzz_target!(|line: &str| {
    let Ok(invite) = Invite::from_line(line) else { return };
    assert_eq!(Invite::from_line(&invite.to_line()).unwrap().hash(), invite.hash());
});
