use proptest::{collection, prelude::*};
use quarterdeck_protocol::{Code, json, limits};
use serde_json::Value;

use super::check;

pub fn values() -> impl Strategy<Value = Value> {
    let text = || prop_oneof![any::<String>(), r#"[":,{}\[\]\\0-9a]{0,24}"#];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-(1_i64 << 53)..1 << 53).prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 5, move |inner| {
        prop_oneof![
            collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            collection::btree_map(text(), inner, 0..5).prop_map(Value::from_iter),
        ]
    })
}

fn parse(text: &str) -> Result<Value, Code> {
    json::parse(text.as_bytes()).map_err(|refusal| refusal.code)
}

#[test]
fn every_spelling_of_a_value_has_one_canonical_form() {
    check(values(), |value| {
        let canonical = json::canonical(&value);
        for spelling in [format!("{value:#}"), canonical.clone()] {
            assert_eq!(json::canonical(&parse(&spelling).unwrap()), canonical);
        }
    });
}

#[test]
fn the_canonical_form_is_that_of_another_implementation_in_whatever_order_members_come() {
    struct InOrder(Vec<(String, Value)>);
    impl serde::Serialize for InOrder {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
        }
    }
    // UTF-8, UTF-16 and escaped text each put these in another order.
    let name = "[\n !\"#\\\\a\u{e9}\u{ff61}\u{1f600}]{0,3}";
    let value = prop_oneof![values(), any::<u64>().prop_map(Value::from), any::<i64>().prop_map(Value::from)];
    let members = collection::btree_map(name, value, 0..8).prop_map(Vec::from_iter).prop_shuffle();
    check(collection::vec(members, 0..3), |objects| {
        let objects: Vec<_> = objects.into_iter().map(InOrder).collect();
        let expected = serde_json_canonicalizer::to_string(&objects).unwrap();
        assert_eq!(json::canonical(&objects), expected);
        assert_eq!(json::canonical(&serde_json::value::to_raw_value(&objects).unwrap()), expected);
    });
}

#[test]
fn a_repeated_member_is_refused_however_it_is_spelled() {
    check((any::<String>(), values()), |(name, between)| {
        let escaped: String = name.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        let plain = Value::from(name);
        assert_eq!(parse(&format!(r#"[{{{plain}: {between}, "{escaped}": 1}}]"#)), Err(Code::Malformed));
        assert!(parse(&format!(r#"[{{{plain}: {between}}}, {{"{escaped}": 1}}]"#)).is_ok());
    });
}

#[test]
fn an_integer_is_signed_digit_for_digit_or_refused() {
    check((any::<i128>(), 0..128_u32), |(number, shift)| {
        let digits = (number >> shift).to_string();
        match parse(&digits) {
            Ok(value) => assert_eq!(json::canonical(&value), digits),
            Err(_) => assert!((number >> shift).unsigned_abs() > 1 << 53),
        }
    });
}

#[test]
fn nesting_is_allowed_up_to_its_limit() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(parse(&nested(limits::JSON_DEPTH)).is_ok());
    assert_eq!(parse(&nested(limits::JSON_DEPTH + 1)), Err(Code::TooLarge));
    assert_eq!(parse(&nested(1_000_000)), Err(Code::TooLarge));
}

/// serde_json reads an object with this one member as the JSON that its string spells, unseen by any check.
#[test]
fn no_member_name_smuggles_json_past_the_checks() {
    let text = r#"{"$serde_json::private::RawValue":"{\"a\":1,\"a\":2}"}"#;
    assert_eq!(parse(text), Err(Code::Malformed));
}

#[test]
fn nothing_is_accepted_that_is_not_json() {
    check(r#"([{}\[\]:,"\\ ]|[0-9]{1,20}|-|e|\.|"a"|"\\u0061"|null){0,12}"#, |text| {
        if let Ok(value) = parse(&text) {
            assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
        }
    });
}
