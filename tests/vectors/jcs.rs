//! RFC 8785's own examples and number sequence.

use quarterdeck_protocol::json;
use serde_json::Value;

use super::{folder, text};

#[test]
fn official_documents_canonicalise_byte_for_byte() {
    let Some(folder) = folder("jcs") else { return };
    for name in ["arrays", "french", "structures", "unicode", "values", "weird"] {
        let input: Value = json::parse(text(folder.join(format!("input/{name}.json"))).as_bytes()).unwrap();
        assert_eq!(json::canonical(&input), text(folder.join(format!("output/{name}.json"))), "{name}");
    }
}

#[test]
fn official_numbers_print_as_expected_and_survive_our_parser() {
    let Some(folder) = folder("jcs") else { return };
    let numbers = text(folder.join("es6-numbers-10k.txt"));
    assert_eq!(numbers.lines().count(), 10_000);
    for line in numbers.lines() {
        let (bits, expected) = line.split_once(',').unwrap();
        assert_eq!(json::canonical(&f64::from_bits(u64::from_str_radix(bits, 16).unwrap())), expected);
        let parsed: Value = json::parse(expected.as_bytes()).unwrap_or_else(|refusal| panic!("{expected}: {refusal}"));
        assert_eq!(json::canonical(&parsed), expected);
    }
}
