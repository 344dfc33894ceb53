//! Whatever is accepted has the canonical form that another implementation gives, and that is accepted too.
#![no_main]

use quarterdeck_protocol::json;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(value) = json::parse::<Value>(bytes) else { return };
    let canonical = json::canonical(&value);
    assert_eq!(canonical, serde_json_canonicalizer::to_string(&value).unwrap());
    assert_eq!(json::canonical(&json::parse::<Value>(canonical.as_bytes()).unwrap()), canonical);
});
