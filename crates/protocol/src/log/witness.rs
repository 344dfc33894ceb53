//! C2SP cosignatures: a witness's word on the largest log that it has seen under one origin.

use std::{fmt, str::FromStr};

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Checkpoint,
    merkle::Tree,
    note::{self, Note},
};
use crate::{
    Code, Hash, Refusal, Time,
    identity::{
        Signer,
        keys::{self, VerifyingKey},
    },
    json, limits,
};

/// The signature type of an Ed25519 cosignature.
const COSIGNATURE: u8 = 0x04;

/// A witness's public key, written as a C2SP verifier key: `name+id+key`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct WitnessKey {
    pub name: String,
    pub public: VerifyingKey,
}

/// What the three lines of a checkpoint say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub origin: String,
    pub size: u64,
    pub root: Hash,
}

/// A witness's word on one head.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cosignature {
    pub key: WitnessKey,
    /// The signature line, as it stands under the checkpoint.
    pub line: String,
    /// Given once the log's ship has been recovered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Earlier>,
}

/// The last head that a witness saw under an origin, and when it heard of the recovery that ended that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ended {
    #[serde(flatten)]
    pub head: Head,
    pub until: Time,
}

/// What a witness saw before the ship's recoveries. It signs the whole, so the ship cannot leave one out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Earlier {
    /// Newest first.
    pub heads: Vec<Ended>,
    /// Where it saw more than it lists: the `until` of the newest that it leaves out.
    pub unlisted_until: Option<Time>,
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

impl WitnessKey {
    /// A witness signs under its signer's id.
    pub fn of(witness: &Signer) -> Self {
        Self { name: witness.key_id.clone(), public: witness.key().verifying_key() }
    }

    fn id(&self) -> Vec<u8> {
        note::key_id(&self.name, COSIGNATURE, &self.public)
    }
}

impl fmt::Display for WitnessKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&note::verifier_key(&self.name, COSIGNATURE, &self.public))
    }
}

impl FromStr for WitnessKey {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let parsed = || {
            let (name, rest) = text.split_once('+')?;
            let (id, key) = rest.split_once('+')?;
            let public = keys::from_bytes(BASE64_STANDARD.decode(key).ok()?.strip_prefix(&[COSIGNATURE])?).ok()?;
            let key = Self { name: name.into(), public };
            (hex::decode(id).ok()? == key.id()).then_some(key)
        };
        parsed().ok_or_else(|| Code::Malformed.because("This is not a witness's whole Ed25519 key, as NAME+ID+KEY."))
    }
}

impl TryFrom<String> for WitnessKey {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        text.parse()
    }
}

impl From<WitnessKey> for String {
    fn from(key: WitnessKey) -> Self {
        key.to_string()
    }
}

impl From<&Checkpoint> for Head {
    fn from(checkpoint: &Checkpoint) -> Self {
        Self { origin: checkpoint.origin.clone(), size: checkpoint.size, root: checkpoint.root }
    }
}

impl Head {
    /// Other people's verifiers take no extension line.
    pub fn text(&self) -> String {
        format!("{}\n{}\n{}\n", self.origin, self.size, BASE64_STANDARD.encode(self.root.0))
    }

    /// Reads a note of exactly three lines, without checking any signature.
    pub fn read(note: &str) -> Result<Self, Refusal> {
        let text = Note::parse(note)?.text;
        let mut lines = text.lines();
        let mut parsed = || {
            let origin = lines.next()?.into();
            let size = lines.next()?.parse().ok().filter(|size| (1..1 << 53).contains(size))?;
            let root = Hash(BASE64_STANDARD.decode(lines.next()?).ok()?.try_into().ok()?);
            Some(Self { origin, size, root }).filter(|head| head.text() == text)
        };
        parsed().ok_or_else(|| Code::Malformed.because("This is not a checkpoint of three lines."))
    }

    pub fn tree(&self) -> Tree {
        Tree { size: self.size, root: self.root }
    }

    fn message(&self, seconds: u64) -> String {
        format!("cosignature/v1\ntime {seconds}\n{}", self.text())
    }

    /// When the witness cosigned this head, if the note holds its valid line.
    pub fn cosigned_at(&self, note: &str, witness: &WitnessKey) -> Result<Time, Refusal> {
        let note = Note::parse(note)?;
        let parts = note.signature(&witness.name, &witness.id()).and_then(<[u8]>::split_first_chunk);
        let (time, signature) = parts.ok_or_else(|| Code::BadSignature.because("The cosignature is missing."))?;
        let seconds = u64::from_be_bytes(*time);
        keys::verify(&witness.public, self.message(seconds).as_bytes(), signature)?;
        Ok(Time::from_millis(seconds.saturating_mul(1000).try_into().unwrap_or(i64::MAX)))
    }
}

impl Earlier {
    fn sign(origin: &str, mut heads: Vec<Ended>, witness: &Signer) -> Self {
        let unlisted_until = heads.get(limits::EARLIER_LOGS_WITNESSED).map(|ended| ended.until);
        heads.truncate(limits::EARLIER_LOGS_WITNESSED);
        let unsigned = Self { heads, unlisted_until, signature: Vec::new() };
        Self { signature: witness.sign(unsigned.message(origin).as_bytes()).to_vec(), ..unsigned }
    }

    fn message(&self, origin: &str) -> String {
        let Self { heads, unlisted_until, .. } = self;
        let kind = "quarterdeck.witnessed-before.v1";
        json::canonical(&json!({"type": kind, "origin": origin, "heads": heads, "unlisted_until": unlisted_until}))
    }

    /// `origin` is the log's present one.
    pub fn verify(&self, origin: &str, witness: &WitnessKey) -> Result<(), Refusal> {
        Code::TooLarge.unless(self.heads.len() <= limits::EARLIER_LOGS_WITNESSED, "It names too many earlier logs.")?;
        keys::verify(&witness.public, self.message(origin).as_bytes(), &self.signature)
    }
}

impl Cosignature {
    pub fn sign(head: &Head, earlier: Option<Vec<Ended>>, now: Time, witness: &Signer) -> Self {
        let key = WitnessKey::of(witness);
        let seconds = (now.millis().unsigned_abs() / 1000).max(1);
        let bytes = [&key.id()[..], &seconds.to_be_bytes(), &witness.sign(head.message(seconds).as_bytes())].concat();
        let earlier = earlier.map(|heads| Earlier::sign(&head.origin, heads, witness));
        Self { line: note::signature_line(&key.name, &bytes), key, earlier }
    }

    /// Returns the time that the witness gives.
    pub fn verify(&self, head: &Head) -> Result<Time, Refusal> {
        Code::Malformed.unless(self.line.lines().count() == 1, "A cosignature is one line.")?;
        self.earlier.iter().try_for_each(|earlier| earlier.verify(&head.origin, &self.key))?;
        head.cosigned_at(&format!("{}\n{}", head.text(), self.line), &self.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::identity::keys::SigningKey;

    fn head(size: u64) -> Head {
        Head { origin: "log.example".into(), size, root: Hash::of("root") }
    }

    fn witness() -> Signer {
        Signer::named("witness.example".into(), SigningKey::from_bytes(&[7; 32]))
    }

    #[test]
    fn a_cosignature_holds_for_its_head_and_its_earlier_heads_alone() {
        let cosignature = Cosignature::sign(
            &head(9),
            Some(vec![Ended { head: head(5), until: Time::default() }]),
            Time::from_millis(61_500),
            &witness(),
        );
        assert_eq!(cosignature.verify(&head(9)), Ok(Time::from_millis(61_000)));
        assert!(cosignature.verify(&head(8)).is_err());
        let mut shortened = cosignature;
        shortened.earlier.as_mut().unwrap().heads.clear();
        assert!(shortened.verify(&head(9)).is_err());
    }

    #[test]
    fn a_key_under_another_name_is_refused() {
        let key = WitnessKey::of(&witness());
        assert_eq!(key.to_string().parse(), Ok(key.clone()));
        assert!(format!("other.{key}").parse::<WitnessKey>().is_err());
    }
}
