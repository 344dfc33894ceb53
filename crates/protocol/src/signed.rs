//! Statements that name their own type and carry a ship's signature.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Code, Hash, Refusal, Verified,
    identity::{History, Signer, keys},
    json,
};

pub trait Statement: Serialize + DeserializeOwned {
    /// The `type` member, which keeps one kind of statement from passing as another.
    const TYPE: &'static str;
}

/// A statement as it was signed: its own members, `type`, `key_id` and `signature`.
#[derive(Debug)]
pub struct Signed<T> {
    pub statement: T,
    pub key_id: String,
    pub signature: String,
    /// The hash of the signed bytes, which names the statement on both ships.
    pub hash: Hash,
}

/// Returns the signed document and the hash of the signed bytes.
pub fn sign<T: Statement>(statement: &T, signer: &Signer) -> (Value, Hash) {
    let mut document = json::to_value(statement);
    document["type"] = T::TYPE.into();
    document["key_id"] = signer.key_id.clone().into();
    let bytes = json::canonical(&document);
    document["signature"] = format!("0x{}", hex::encode(signer.sign(bytes.as_bytes()))).into();
    (document, Hash::of(bytes))
}

/// Reads a document without judging it, and returns the bytes that its signature covers.
pub fn read<T: Statement>(mut document: Value) -> Result<(Signed<T>, String), Refusal> {
    let malformed = || Code::Malformed.because(format!("This is not a signed {}.", T::TYPE));
    let signature = document.as_object_mut().and_then(|members| members.remove("signature"));
    let (Some(Value::String(signature)), Some(key_id)) = (signature, document["key_id"].as_str()) else {
        return Err(malformed());
    };
    if document["type"] != T::TYPE {
        return Err(malformed());
    }
    let key_id = key_id.to_owned();
    let bytes = json::canonical(&document);
    let statement = serde_json::from_value(document)?;
    Ok((Signed { statement, key_id, signature, hash: Hash::of(&bytes) }, bytes))
}

/// Verifies a document, as received, under any key that the ship has had.
pub fn verify<T: Statement>(document: Value, history: &History) -> Result<Verified<Signed<T>>, Refusal> {
    let (signed, bytes) = read(document)?;
    signed.check(&bytes, history)?;
    Ok(Verified(signed))
}

impl<T> Signed<T> {
    pub(crate) fn check(&self, bytes: &str, history: &History) -> Result<(), Refusal> {
        let signature = self.signature.strip_prefix("0x").and_then(|digits| hex::decode(digits).ok());
        keys::verify(&history.key(&self.key_id)?.public, bytes.as_bytes(), &signature.unwrap_or_default())
    }
}
