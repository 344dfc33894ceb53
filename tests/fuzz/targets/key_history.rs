//! Without a ship's keys, nothing extends or displaces its history.
#![no_main]

use quarterdeck_protocol::{
    identity::{History, Merge, key_event::KeyEvent},
    json,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(events) = json::parse::<Vec<KeyEvent>>(bytes) else { return };
    if let Ok(history) = History::from_run(&events) {
        assert_eq!(history.events(), events);
    }
    assert!(!matches!(quarterdeck_fuzz::STRANGER.merge(&events), Ok(Merge::Adopted(_))));
});
