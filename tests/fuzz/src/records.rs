//! The data of whatever JSON is imported can be signed.

use quarterdeck_protocol::{import::Format, json, limits};

pub fn check(text: &str) {
    for line in super::import::read(text, Some(Format::Json)).unwrap_or_default() {
        for data in line.data.iter().chain(&line.details) {
            json::screen(json::canonical(data).as_bytes(), limits::JSON_DEPTH + 1).unwrap();
        }
    }
    super::import::read(text, Some(Format::Folder));
}
