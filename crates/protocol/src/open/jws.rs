//! JSON Web Signatures over canonical JSON, with the payload left out.

use serde::Serialize;
use serde_json::{Value, json};

use super::{es256::Jwk, from_base64url, to_base64url};
use crate::{
    identity::{
        Signer,
        keys::{self, VerifyingKey},
    },
    json,
};

/// In this form an A2A card carries it.
#[derive(Serialize)]
pub struct Signature {
    protected: String,
    signature: String,
}

fn signed_bytes(protected: &str, payload: &Value) -> Vec<u8> {
    format!("{protected}.{}", to_base64url(json::canonical(payload))).into()
}

impl Signature {
    pub fn make(payload: &Value, signer: &Signer) -> Self {
        let protected = to_base64url(json::canonical(&json!({"alg": "EdDSA", "kid": signer.key_id, "typ": "JOSE"})));
        Self { signature: to_base64url(signer.sign(&signed_bytes(&protected, payload))), protected }
    }

    pub fn compact(&self) -> String {
        format!("{}..{}", self.protected, self.signature)
    }

    pub fn from_compact(text: &str) -> Option<Self> {
        text.split_once("..")
            .map(|(protected, signature)| Self { protected: protected.into(), signature: signature.into() })
    }

    /// The key's type picks the algorithm, and the header must agree.
    pub fn verifies(&self, payload: &Value, key: &Jwk) -> bool {
        let check = || {
            let header: Value = json::parse(&from_base64url(&self.protected)?).ok()?;
            let message = signed_bytes(&self.protected, payload);
            let signature = from_base64url(&self.signature)?;
            match (header["alg"].as_str()?, key.crv.as_str(), header.get("crit")) {
                ("ES256", "P-256", None) => Some(key.verifies(&message, &signature)),
                ("EdDSA" | "Ed25519", "Ed25519", None) => {
                    let key = VerifyingKey::try_from(from_base64url(&key.x)?.as_slice()).ok()?;
                    Some(keys::verify(&key, &message, &signature).is_ok())
                }
                _ => None,
            }
        };
        check().unwrap_or(false)
    }
}

impl From<&VerifyingKey> for Jwk {
    fn from(key: &VerifyingKey) -> Self {
        Self { kty: "OKP".into(), crv: "Ed25519".into(), x: to_base64url(key.as_bytes()), y: None }
    }
}
