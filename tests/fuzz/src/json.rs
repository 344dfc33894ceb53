//! Whatever is accepted has the canonical form that another implementation gives, and that is accepted too.

use quarterdeck_protocol::json;
use serde_json::Value;

pub fn check(bytes: &[u8]) {
    let Ok(value) = json::parse::<Value>(bytes) else { return };
    let canonical = json::canonical(&value);
    assert_eq!(canonical, serde_json_canonicalizer::to_string(&value).unwrap());
    assert_eq!(json::canonical(&json::parse::<Value>(canonical.as_bytes()).unwrap()), canonical);
}
