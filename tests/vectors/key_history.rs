//! Key histories computed by ProbOS's own logic.

use quarterdeck_protocol::{
    Refusal,
    identity::{
        History,
        key_event::{Event, KeyEvent},
        keys,
    },
    json::canonical,
};
use serde_json::{Value, json};

use super::{folder, json};

fn vectors() -> Option<Value> {
    Some(json(folder("probos")?.join("key-history.json")))
}

fn validate(case: &Value, entry: fn(&[KeyEvent]) -> Result<History, Refusal>) -> Option<History> {
    entry(&serde_json::from_value::<Vec<KeyEvent>>(case["events"].clone()).ok()?).ok()
}

fn assert_verdict(name: &Value, history: Option<History>, expected: &Value) {
    assert_eq!(history.is_some(), expected["valid"], "{name}");
    let Some(history) = history else { return };
    let recovery_kid = history.recovery_key().map(|key| keys::recovery_key_id(history.did(), &key));
    assert_eq!(history.head().seq, expected["seq"], "{name}");
    assert_eq!(history.head().digest, expected["head"], "{name}");
    assert_eq!(history.current().id(), expected["active_kid"], "{name}");
    assert_eq!(recovery_kid.unwrap_or_default(), expected["recovery_kid"], "{name}");
}

#[test]
fn every_history_gets_the_verdict_that_probos_gives() {
    let Some(vectors) = vectors() else { return };
    let cases = vectors["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 16);
    for case in cases {
        assert_verdict(&case["name"], validate(case, History::from_inception), &case["from_inception"]);
        assert_verdict(&case["name"], validate(case, History::from_run), &case["first_contact"]);
    }
}

#[test]
fn events_have_the_signed_bytes_and_digests_of_probos() {
    let Some(vectors) = vectors() else { return };
    let samples = vectors["signed_bytes"].as_array().unwrap();
    assert_eq!(samples.len(), 3);
    for sample in samples {
        let event: Event = serde_json::from_str(sample["jcs"].as_str().unwrap()).unwrap();
        assert_eq!(canonical(&event), sample["jcs"]);
        assert_eq!(event.digest(), sample["digest"]);
    }
}

#[test]
fn each_key_serves_for_the_blocks_that_probos_computes() {
    let Some(vectors) = vectors() else { return };
    let case = vectors["cases"].as_array().unwrap().iter().find(|case| case["name"] == "recovery after compromise");
    let history = validate(case.unwrap(), History::from_inception).unwrap();
    let service = history.keys().iter().map(|key| {
        json!({
            "kid": key.id(), "public_key": keys::to_base64(&key.public), "introduced_by": key.event.event.event,
            "activated_at": key.event.index, "retired_at": key.retired_at, "compromised_after": key.compromised_after,
        })
    });
    assert_eq!(service.collect::<Value>(), vectors["final_state"]["keys"]);
}
