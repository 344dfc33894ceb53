//! W3C Verifiable Credentials 2.0 with `eddsa-jcs-2022` proofs.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    History, Key, Signer,
    keys::{self, VerifyingKey},
};
use crate::{Code, Hash, Refusal, Time, json::Without};

pub const COMMISSIONING: &str = "ShipCommissioningCertificate";
pub const BIRTH: &str = "AgentBirthCertificate";
pub const TRANSFER: &str = "AgentTransferCertificate";

/// The second context gives our own terms a vocabulary without a server of our own.
const CONTEXT: [&str; 2] =
    ["https://www.w3.org/ns/credentials/v2", "https://www.w3.org/ns/credentials/undefined-terms/v2"];

pub fn issue(kind: &str, issuer: &str, subject: &impl Serialize, signer: &Signer, now: Time) -> Value {
    let document = json!({
        "@context": CONTEXT,
        "type": ["VerifiableCredential", kind],
        "issuer": issuer,
        "validFrom": now,
        "credentialSubject": subject,
    });
    add_proof(document, signer, &now.to_string())
}

pub fn add_proof(mut document: Value, signer: &Signer, created: &str) -> Value {
    let mut proof = json!({
        "type": "DataIntegrityProof",
        "cryptosuite": "eddsa-jcs-2022",
        "created": created,
        "verificationMethod": signer.key_id,
        "proofPurpose": "assertionMethod",
        "@context": document["@context"],
    });
    let signature = signer.sign(&message(&proof, &document));
    proof["proofValue"] = format!("z{}", bs58::encode(signature).into_string()).into();
    document["proof"] = proof;
    document
}

/// The suite lets a document append contexts that its proof does not cover; we demand equality.
pub fn verify_proof(credential: &Value, key: &VerifyingKey) -> Result<(), Refusal> {
    let proof = &credential["proof"];
    let suits = proof["type"] == "DataIntegrityProof"
        && proof["cryptosuite"] == "eddsa-jcs-2022"
        && proof["proofPurpose"] == "assertionMethod"
        && proof["@context"] == credential["@context"];
    Code::BadCertificate.unless(suits, "The certificate has no eddsa-jcs-2022 proof over all of it.")?;
    let signature = keys::from_base58(proof["proofValue"].as_str().unwrap_or_default());
    let message = message(&Without(proof.as_object(), "proofValue"), &Without(credential.as_object(), "proof"));
    keys::verify(key, &message, &signature)
        .map_err(|_| Code::BadCertificate.because("The certificate's signature does not verify."))
}

/// Verifies a certificate of one kind under its issuer's history, and returns the key that signed it.
pub fn verify<'h>(credential: &Value, kind: &str, issuer: &'h History) -> Result<&'h Key, Refusal> {
    let need = |holds, message| Code::BadCertificate.unless(holds, message);
    need(
        self::kind(credential) == Some(kind) && credential["@context"][0] == CONTEXT[0],
        "This is another kind of certificate.",
    )?;
    need(credential["issuer"] == issuer.did().as_str(), "The certificate names another issuer.")?;
    let key = issuer.key(credential["proof"]["verificationMethod"].as_str().unwrap_or_default())?;
    verify_proof(credential, &key.public)?;
    Ok(key)
}

/// Which of our three certificates this claims to be.
pub fn kind(credential: &Value) -> Option<&'static str> {
    let types = credential["type"].as_array()?;
    [COMMISSIONING, BIRTH, TRANSFER].into_iter().find(|kind| types[..] == ["VerifiableCredential", kind])
}

fn message(options: &impl Serialize, document: &impl Serialize) -> Vec<u8> {
    [Hash::of_json(options).0, Hash::of_json(document).0].concat()
}
