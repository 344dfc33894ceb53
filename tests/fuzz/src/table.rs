//! A CSV file gives fewer items than it has lines.

use quarterdeck_protocol::import::Format;

pub fn check(text: &str) {
    let items = super::import::read(text, Some(Format::Csv)).unwrap_or_default();
    assert!(items.len() < text.split(['\r', '\n']).count());
    super::import::read(text, None);
}
