//! The W3C's `eddsa-jcs-2022` test vector.

use quarterdeck_protocol::{
    Code,
    identity::{
        Signer, credential,
        keys::{self, SigningKey},
    },
};
use serde_json::json;

use super::{folder, json};

#[test]
fn signing_the_example_gives_the_published_credential() {
    let Some(folder) = folder("vc-di-eddsa") else { return };
    let expected = json(folder.join("eddsa-jcs-2022/signedJCS.json"));
    let pair = json(folder.join("keyPair.json"));
    let private = bs58::decode(&pair["privateKeyMultibase"].as_str().unwrap()[1..]).into_vec().unwrap();
    let key = SigningKey::try_from(&private[2..]).unwrap();
    assert_eq!(keys::to_multikey(&key.verifying_key()), pair["publicKeyMultibase"]);

    let signer = Signer::named(expected["proof"]["verificationMethod"].as_str().unwrap().into(), key);
    let created = expected["proof"]["created"].as_str().unwrap();
    assert_eq!(credential::add_proof(json(folder.join("unsigned.json")), &signer, created), expected);
}

#[test]
fn the_published_credential_verifies_and_edited_ones_do_not() {
    let Some(folder) = folder("vc-di-eddsa") else { return };
    let signed = json(folder.join("eddsa-jcs-2022/signedJCS.json"));
    let key = keys::from_multikey(json(folder.join("keyPair.json"))["publicKeyMultibase"].as_str().unwrap()).unwrap();
    credential::verify_proof(&signed, &key).unwrap();

    for member in ["/credentialSubject/alumniOf", "/issuer", "/@context/1", "/proof/created", "/proof/proofValue"] {
        let mut edited = signed.clone();
        *edited.pointer_mut(member).unwrap() = json!("z2");
        assert_eq!(credential::verify_proof(&edited, &key).unwrap_err().code, Code::BadCertificate, "{member}");
    }
}
