//! A witness policy that requires anyone is met by all of its witnesses, and never by none.

use quarterdeck_protocol::log::quorum::Quorum;

pub fn check(text: &str) {
    let Ok(quorum) = text.parse::<Quorum>() else { return };
    assert_eq!(quorum.reach(|_| Some(())).is_some(), quorum.requires_any());
    assert_eq!(quorum.reach(|_| None::<()>), None);
}
