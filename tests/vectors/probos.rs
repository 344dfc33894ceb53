//! Envelopes, ledgers and number formats computed by ProbOS's own logic.

use std::collections::HashMap;

use quarterdeck_protocol::{
    Hash, json,
    probos::{Auth, Held, Message, ledger},
};
use serde_json::{Value, json};

use crate::support::text;

fn vectors(file: &str) -> Option<Value> {
    Some(super::json(super::folder("probos")?.join(file)))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
fn every_envelope_gets_the_verdict_that_probos_gives() {
    let Some(vectors) = vectors("envelopes.json") else { return };
    let mut steps = 0;
    for scenario in list(&vectors["scenarios"]) {
        let held = |pin: &Value| Held { pin: Some(text(pin)).filter(|pin| !pin.is_empty()), ..Held::default() };
        let pins = scenario["pins"].as_object().unwrap();
        let mut peers: HashMap<_, _> = pins.iter().map(|(node, pin)| (node, held(pin))).collect();
        for step in list(&scenario["steps"]) {
            let name = format!("{}: {}", scenario["name"], step["name"]);
            let message: Message = json::parse(text(&step["wire"]).as_bytes()).unwrap();
            if let Some(statement) = step["statement_jcs"].as_str() {
                let auth: Auth = serde_json::from_value(message.auth.clone().unwrap()).unwrap();
                assert_eq!(message.statement(&auth), statement, "{name}");
            }
            // The ship looks a source up before it checks anything; tests/interop covers that.
            let refusal = match peers.get_mut(&message.source_node) {
                Some(peer) => peer.admit(&text(&scenario["receiver"]), message).err(),
                None => Some("unconfigured source"),
            };
            assert_eq!(refusal, step["reason"].as_str(), "{name}");
            steps += 1;
        }
    }
    assert_eq!(steps, 37);
}

#[test]
fn every_ledger_gets_the_verdict_that_probos_gives() {
    let Some(vectors) = vectors("ledger.json") else { return };
    let blocks = |case: &Value| serde_json::from_value::<Vec<ledger::Block>>(case["blocks"].clone()).unwrap();
    let cases = list(&vectors["cases"]);
    assert_eq!(cases.len(), 8);
    assert_eq!(
        json!(blocks(&cases[0]).iter().map(ledger::Block::preimage).collect::<Vec<_>>()),
        vectors["block_preimages"]
    );
    for case in cases {
        let (found, expected, name) = (json!(ledger::verify(&blocks(case))), &case["signatures"], &case["name"]);
        assert_eq!(
            (&found["structure_ok"], &found["signatures_ok"]),
            (&case["structure_ok"], &expected["ok"]),
            "{name}"
        );
        for count in ["key_events", "valid", "void", "deferred", "unsigned"].iter().filter(|_| expected["ok"] == true) {
            assert_eq!(found[count], expected[count], "{name}: {count}");
        }
    }
}

#[test]
fn credentials_have_the_canonical_form_that_probos_signs() {
    let Some(vectors) = vectors("certificates.json") else { return };
    for certificate in list(&vectors["births"]).iter().chain(list(&vectors["transfers"])).chain([&vectors["ship"]]) {
        assert_eq!(json::canonical(&certificate["credential"]), certificate["credential_jcs"]);
        assert_eq!(Hash::of_json(&certificate["credential"]).hex(), certificate["credential_digest"]);
    }
}

#[test]
fn floats_are_written_as_python_writes_them() {
    let Some(vectors) = vectors("formats.json") else { return };
    assert_eq!(list(&vectors["floats"]).len(), 11);
    for case in list(&vectors["floats"]) {
        let number: f64 = text(&case["python"]).parse().unwrap();
        assert_eq!(ledger::python_float(number), case["python"]);
        assert_eq!(json::canonical(&number), case["jcs"]);
    }
}
