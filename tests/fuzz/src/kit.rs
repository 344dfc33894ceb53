//! A kit that is read holds only words that were typed.

use quarterdeck_protocol::identity::kit::Kit;

pub fn check(text: &str) {
    let Ok(kit) = text.parse::<Kit>() else { return };
    assert!(kit.words().iter().all(|word| text.to_lowercase().contains(word)));
}
