//! Envelopes, ledgers and number formats computed by ProbOS's own logic.

use std::collections::HashMap;

use quarterdeck_protocol::{
    Hash, json,
    probos::{
        Auth, Held, Message, ledger, python,
        transfer::{self, Backing},
    },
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
                Some(peer) => peer.receive(&text(&scenario["receiver"]), message).err(),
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
        assert_eq!(transfer::certificate_hash(&certificate["fields"]), certificate["fields"]["certificate_hash"]);
    }
    for certificate in list(&vectors["transfers"]) {
        assert_eq!(json::canonical(&transfer::credential(&certificate["fields"])), certificate["credential_jcs"]);
    }
}

#[test]
fn every_transfer_gets_the_verdict_that_probos_gives() {
    let Some((vectors, ledgers)) = vectors("certificates.json").zip(vectors("ledger.json")) else { return };
    let cases = list(&vectors["transfer_cases"]);
    let faults = [None, Some("compromised"), Some("its hash"), Some("certificate is not in the ledger"), None];
    assert_eq!(cases.len(), faults.len());
    for (case, fault) in cases.iter().zip(faults) {
        let (fields, name) = (&case["cert_dict"], &case["name"]);
        let chain = if case["chain"].is_array() { &case["chain"] } else { &ledgers["cases"][0]["blocks"] };
        let verdict = transfer::verify(fields, &serde_json::from_value::<Vec<ledger::Block>>(chain.clone()).unwrap());
        assert_eq!(transfer::certificate_hash(fields) == fields["certificate_hash"], case["hash_ok"], "{name}");
        assert_eq!(verdict.is_ok(), case["accepted"], "{name}");
        match verdict {
            Ok(Backing::Signed { birth_index }) => assert_eq!(birth_index, case["birth_index"], "{name}"),
            Ok(Backing::Unsigned) => assert!(text(&case["reason"]).contains("unsigned"), "{name}"),
            Err(why) => assert!(why.contains(fault.unwrap()), "{name}: {why}"),
        }
    }
}

#[test]
fn floats_and_times_are_written_as_python_writes_them() {
    let Some(vectors) = vectors("formats.json") else { return };
    assert_eq!(list(&vectors["floats"]).len(), 11);
    for case in list(&vectors["floats"]) {
        let number: f64 = text(&case["python"]).parse().unwrap();
        assert_eq!(python::float(number), case["python"]);
        assert_eq!(json::canonical(&number), case["jcs"]);
    }
    assert_eq!(list(&vectors["iso"]).len(), 6);
    for case in list(&vectors["iso"]) {
        assert_eq!(python::iso_time(text(&case["seconds"]).parse().unwrap()).unwrap(), case["iso"]);
    }
}
