//! Envelopes made by OIP's reference client, and ARD's example catalogs.

use std::fs;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use quarterdeck_protocol::{
    Hash, json,
    open::{catalog, es256::PrivateKey, oip::Envelope},
};

use crate::support::text;

#[test]
fn oip_envelopes_get_the_reference_verdicts() {
    let Some(folder) = super::folder("oip") else { return };
    // Through our own strict parser, as an envelope from the network would go.
    let vectors: serde_json::Value = json::parse(super::text(folder.join("vectors.json")).as_bytes()).unwrap();
    let now = text(&vectors["now"]).parse().unwrap();
    let scalar = text(&vectors["keys"][text(&vectors["recipient"])]["private_jwk"]["d"]);
    let recipient = PrivateKey::from_scalar(&BASE64_URL_SAFE_NO_PAD.decode(scalar).unwrap()).unwrap();
    let (cases, mut opened) = (vectors["cases"].as_array().unwrap(), 0);
    for case in cases {
        let envelope = Envelope::read(case["envelope"].clone()).unwrap();
        let key = serde_json::from_value(vectors["keys"][envelope.header.from.as_str()]["public_jwk"].clone()).unwrap();
        let verdict = envelope.verify(now, &key).err().unwrap_or("verified");
        assert_eq!(verdict, case["expect"]["reason"], "{}", case["name"]);
        if let Some(hashed) = case["canonical_body"].as_str().filter(|_| verdict == "verified") {
            assert_eq!(envelope.body_sha256(), Hash::of(hashed).hex(), "{}", case["name"]);
        }
        if envelope.is_sealed() {
            assert_eq!(envelope.body(&recipient).unwrap(), case["plaintext"]);
            opened += 1;
        }
    }
    assert_eq!((cases.len(), opened), (20, 1));
}

#[test]
fn the_example_catalogs_load() {
    let Some(folder) = super::folder("ard") else { return };
    let files: Vec<_> = fs::read_dir(folder.join("examples")).unwrap().map(|file| file.unwrap().path()).collect();
    assert_eq!(files.len(), 4);
    for file in files {
        let document = super::json(&file);
        assert_eq!(catalog::entries(&document).unwrap().len(), document["entries"].as_array().unwrap().len());
    }
}
