//! Without a ship's keys, nothing extends or displaces its history.

use quarterdeck_protocol::{
    identity::{History, Merge, key_event::KeyEvent},
    json,
};

pub fn check(bytes: &[u8]) {
    let Ok(events) = json::parse::<Vec<KeyEvent>>(bytes) else { return };
    if let Ok(history) = History::from_run(&events) {
        assert_eq!(history.events(), events);
    }
    assert!(!matches!(crate::STRANGER.merge(&events), Ok(Merge::Adopted(_))));
}
