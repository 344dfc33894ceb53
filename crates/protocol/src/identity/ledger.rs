//! Blocks of the identity ledger, and the checks that each must pass.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{History, Key, credential, key_event::KeyEvent};
use crate::{Code, Hash, Refusal, Time, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = BlockKind)]
pub enum Kind {
    Commissioning,
    KeyEvent,
    Birth,
    /// An agent left: a transfer certificate that this ship issued.
    Departure,
    /// An agent came: a transfer certificate that another ship issued.
    Arrival,
    Reset,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Block {
    pub index: u64,
    pub kind: Kind,
    pub time: Time,
    /// The DID of the ship or agent that the block is about.
    pub subject: String,
    pub previous_hash: Hash,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub key_event: Option<KeyEvent>,
    /// Covers every other member.
    pub hash: Hash,
}

/// How far a ledger reaches. Checkpoints sign it, so a ledger cannot be cut off unseen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tip {
    pub length: u64,
    pub hash: Hash,
}

impl Block {
    pub fn after(
        tip: Tip,
        kind: Kind,
        time: Time,
        subject: &str,
        credential: Option<Value>,
        key_event: Option<KeyEvent>,
    ) -> Self {
        let subject = subject.to_owned();
        let block = Self {
            index: tip.length,
            kind,
            time,
            subject,
            previous_hash: tip.hash,
            credential,
            key_event,
            hash: Hash::default(),
        };
        Self { hash: block.computed_hash(), ..block }
    }

    pub fn computed_hash(&self) -> Hash {
        #[derive(Serialize)]
        struct Hashed<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            credential: &'a Option<Value>,
            index: &'a u64,
            #[serde(skip_serializing_if = "Option::is_none")]
            key_event: &'a Option<KeyEvent>,
            kind: &'a Kind,
            previous_hash: &'a Hash,
            subject: &'a str,
            time: &'a Time,
        }
        let Self { index, kind, time, subject, previous_hash, credential, key_event, hash: _ } = self;
        Hash::of_json(&Hashed { credential, index, key_event, kind, previous_hash, subject, time })
    }

    pub fn tip(&self) -> Tip {
        Tip { length: self.index.saturating_add(1), hash: self.hash }
    }

    /// What the Merkle log holds for this block.
    pub fn log_content(&self) -> String {
        json::canonical(&json!({"index": self.index, "hash": self.hash}))
    }

    pub fn check_link(&self, before: Tip) -> Result<(), Refusal> {
        Code::BadProof.unless(self.index == before.length, "The block is missing or out of place.")?;
        Code::BadProof.unless(self.previous_hash == before.hash, "The block does not follow the one before it.")
    }

    /// Checks the block's content, and that it stands where the ship's key history allows.
    pub fn check(&self, ship: &History) -> Result<(), Refusal> {
        let need = |holds, message| Code::BadCertificate.unless(holds, message);
        self.check_content(ship)?;
        need((self.kind == Kind::Commissioning) == (self.index == 0), "The commissioning certificate is not block 0.")?;
        let introduced = ship.keys().iter().find(|key| key.event.index == self.index);
        let same_event = introduced.map(|key| &key.event) == self.key_event.as_ref();
        need(
            same_event && (self.kind == Kind::KeyEvent) == introduced.is_some(),
            "The block differs from the key history.",
        )?;
        // Only births: a transfer certificate is signed when it is offered, so a rotation may precede its block.
        let in_service = |key: &Key| key.event.index < self.index && key.retired_at.is_none_or(|end| self.index < end);
        need(
            self.kind != Kind::Birth || self.signing_key(ship).is_some_and(in_service),
            "The certificate's key was not in service at this block.",
        )
    }

    /// Checks the block's hash and its certificate, which hold even if a restore left the block behind.
    pub fn check_content(&self, ship: &History) -> Result<(), Refusal> {
        let need = |holds, message| Code::BadCertificate.unless(holds, message);
        need(self.hash == self.computed_hash(), "The block's content does not match its hash.")?;
        let certificate = self.credential.as_ref().unwrap_or(&Value::Null);
        let kind = match self.kind {
            Kind::KeyEvent | Kind::Reset => {
                return need(
                    self.credential.is_none() && self.subject == ship.did(),
                    "The block holds something out of place.",
                );
            }
            Kind::Commissioning => credential::COMMISSIONING,
            Kind::Birth => credential::BIRTH,
            Kind::Departure | Kind::Arrival => credential::TRANSFER,
        };
        need(certificate["credentialSubject"]["id"] == self.subject, "The certificate is about someone else.")?;
        if self.kind == Kind::Arrival {
            // Its issuer's ledger vouches for it; this one only records that it was taken in.
            return need(
                certificate["credentialSubject"]["destination"] == ship.did().as_str(),
                "The certificate names another destination.",
            );
        }
        credential::verify(certificate, kind, ship)?;
        let committed = &ship.keys()[0].event.event.ship_certificate_hash;
        need(
            self.kind != Kind::Commissioning || *committed == Hash::of_json(certificate).hex(),
            "The inception names another commissioning certificate.",
        )
    }

    /// Whether a recovery declared this block's signing key compromised before the block.
    pub fn is_void(&self, ship: &History) -> bool {
        self.signing_key(ship).and_then(|key| key.compromised_after).is_some_and(|point| self.index > point)
    }

    fn signing_key<'h>(&self, ship: &'h History) -> Option<&'h Key> {
        ship.key(self.credential.as_ref()?["proof"]["verificationMethod"].as_str()?).ok()
    }
}
