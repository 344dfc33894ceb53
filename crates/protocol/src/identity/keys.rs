//! Ed25519 keys, their ids, and the DID that a ship's first keys yield.

use std::sync::Arc;

use aws_lc_rs::signature::Ed25519KeyPair;
use base64::prelude::*;
use ed25519_dalek::Signature;

use crate::{AgentDid, Code, Hash, Refusal, ShipDid};

pub use ed25519_dalek::{SigningKey, VerifyingKey};

const MULTIKEY_PREFIX: [u8; 2] = [0xed, 0x01];

/// A private key with the id under which others know it.
#[derive(Clone)]
pub struct Signer {
    pub key_id: String,
    key: SigningKey,
    /// AWS-LC makes the same signatures in a third of the time. It has no strict check, so it verifies nothing.
    pair: Arc<Ed25519KeyPair>,
}

impl Signer {
    pub fn new(did: &str, key: SigningKey) -> Self {
        Self::named(key_id(did, &key.verifying_key()), key)
    }

    pub fn recovery(did: &str, key: SigningKey) -> Self {
        Self::named(recovery_key_id(did, &key.verifying_key()), key)
    }

    pub fn named(key_id: String, key: SigningKey) -> Self {
        let pair = Ed25519KeyPair::from_seed_unchecked(key.as_bytes()).expect("any 32 bytes are a seed");
        Self { key_id, key, pair: Arc::new(pair) }
    }

    pub fn key(&self) -> &SigningKey {
        &self.key
    }

    pub fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.pair.sign(message).as_ref().try_into().expect("an Ed25519 signature has 64 bytes")
    }
}

pub fn verify(key: &VerifyingKey, message: &[u8], signature: &[u8]) -> Result<(), Refusal> {
    Signature::from_slice(signature)
        .and_then(|signature| key.verify_strict(message, &signature))
        .map_err(|_| Code::BadSignature.because("The signature does not verify."))
}

/// The DID is cut from both first keys, so nobody else can claim it.
pub fn ship_did(first_key: &VerifyingKey, first_recovery_key: &VerifyingKey) -> ShipDid {
    let hash = Hash::of_parts(&[first_key.as_bytes(), first_recovery_key.as_bytes()]);
    let bytes = std::array::from_fn(|at| hash.0[at]);
    format!("did:probos:{}", uuid::Builder::from_custom_bytes(bytes).into_uuid()).into()
}

/// The ship on which an agent was born, if this is an agent's DID.
pub fn birth_ship(agent: &AgentDid) -> Option<ShipDid> {
    let (ship, own_part) = agent.rsplit_once(':')?;
    (is_ship_did(ship) && is_uuid(own_part)).then(|| ship.into())
}

pub fn is_ship_did(did: &str) -> bool {
    did.strip_prefix("did:probos:").is_some_and(is_uuid)
}

fn is_uuid(text: &str) -> bool {
    text.parse::<uuid::Uuid>().is_ok_and(|uuid| uuid.to_string() == text)
}

pub fn key_id(did: &str, key: &VerifyingKey) -> String {
    format!("{did}#key-{}", fingerprint(key))
}

pub fn recovery_key_id(did: &str, key: &VerifyingKey) -> String {
    format!("{did}#recovery-{}", fingerprint(key))
}

pub fn fingerprint(key: &VerifyingKey) -> String {
    hex::encode(&Hash::of(key).0[..8])
}

pub fn to_base64(key: &VerifyingKey) -> String {
    BASE64_STANDARD.encode(key)
}

pub fn from_base64(text: &str) -> Result<VerifyingKey, Refusal> {
    from_bytes(&BASE64_STANDARD.decode(text).unwrap_or_default())
}

pub fn to_multikey(key: &VerifyingKey) -> String {
    format!("z{}", bs58::encode([&MULTIKEY_PREFIX[..], key.as_bytes()].concat()).into_string())
}

pub fn from_multikey(text: &str) -> Result<VerifyingKey, Refusal> {
    from_bytes(from_base58(text).strip_prefix(&MULTIKEY_PREFIX).unwrap_or_default())
}

/// Empty unless the text is multibase base58 of at most a signature's length.
pub(super) fn from_base58(text: &str) -> Vec<u8> {
    // Base58 decodes in quadratic time.
    let digits = text.strip_prefix('z').filter(|digits| digits.len() <= 96);
    digits.and_then(|digits| bs58::decode(digits).into_vec().ok()).unwrap_or_default()
}

pub(crate) fn from_bytes(bytes: &[u8]) -> Result<VerifyingKey, Refusal> {
    let key = VerifyingKey::try_from(bytes).ok().filter(|key| !key.is_weak());
    key.ok_or_else(|| Code::Malformed.because("This is not a usable Ed25519 public key."))
}
