//! An invite that is read writes out as the same invite.

use quarterdeck_protocol::invite::Invite;

pub fn check(line: &str) {
    let Ok(invite) = Invite::from_line(line) else { return };
    assert_eq!(Invite::from_line(&invite.to_line()).unwrap().hash(), invite.hash());
}
