//! Detached JWS with Ed25519, as ProbOS signs.

use base64::prelude::*;
use serde_json::{Value, json};

use super::{
    Signer,
    keys::{self, VerifyingKey},
};
use crate::json;

pub fn sign(kind: &str, payload: &str, signer: &Signer) -> String {
    let header =
        BASE64_URL_SAFE_NO_PAD.encode(json::canonical(&json!({"alg": "EdDSA", "kid": signer.key_id, "typ": kind})));
    let signature = signer.sign(format!("{header}.{}", BASE64_URL_SAFE_NO_PAD.encode(payload)).as_bytes());
    format!("{header}..{}", BASE64_URL_SAFE_NO_PAD.encode(signature))
}

pub fn header(jws: &str) -> Option<Value> {
    json::parse(&BASE64_URL_SAFE_NO_PAD.decode(jws.split_once("..")?.0).ok()?).ok()
}

pub fn verifies(jws: &str, kind: &str, payload: &str, key_id: &str, key: &VerifyingKey) -> bool {
    let Some((members, (header, signature))) = header(jws).zip(jws.split_once("..")) else { return false };
    let expected = members["alg"] == "EdDSA"
        && members["kid"] == key_id
        && members["typ"] == kind
        && members.get("crit").is_none();
    let input = format!("{header}.{}", BASE64_URL_SAFE_NO_PAD.encode(payload));
    expected
        && keys::verify(key, input.as_bytes(), &BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap_or_default()).is_ok()
}
