//! One key event in ProbOS's form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    History, Signer, jws,
    keys::{self, VerifyingKey},
};
use crate::{Code, Hash, Refusal, ShipDid, json};

const TYPE: &str = "probos.identity.key-event";
const JWS_TYPE: &str = "probos-key-event+jws";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = KeyEventKind)]
pub enum Kind {
    Inception,
    Rotation,
    Recovery,
    Reinception,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    pub kid: String,
    pub public_key: String,
}

/// Every member is required and no other is allowed, so writing it out again gives what was received.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Event {
    pub r#type: String,
    pub v: u32,
    pub did: ShipDid,
    pub seq: u32,
    pub event: Kind,
    pub prior: String,
    pub key: NewKey,
    pub recovery_public_key: String,
    pub reason: String,
    #[serde(deserialize_with = "Option::deserialize")]
    pub compromised_after_index: Option<u64>,
    pub ship_certificate_hash: String,
    pub ship_credential_digest: String,
}

/// An event with its signatures by role and its (unsigned) place in the ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyEvent {
    pub index: u64,
    pub event: Event,
    pub signatures: BTreeMap<String, String>,
}

impl Event {
    fn introducing(kind: Kind, did: &ShipDid, new: &Signer, recovery_public_key: String) -> Self {
        Self {
            r#type: TYPE.into(),
            v: 1,
            did: did.clone(),
            seq: 0,
            event: kind,
            prior: String::new(),
            key: NewKey { kid: new.key_id.clone(), public_key: keys::to_base64(&new.key().verifying_key()) },
            recovery_public_key,
            reason: String::new(),
            compromised_after_index: None,
            ship_certificate_hash: String::new(),
            ship_credential_digest: String::new(),
        }
    }

    fn following(history: &History, kind: Kind, new: &Signer) -> Self {
        let head = history.head();
        let kit = history.current().event.event.recovery_public_key.clone();
        Self { seq: head.seq + 1, prior: head.digest, ..Self::introducing(kind, history.did(), new, kit) }
    }

    pub fn digest(&self) -> String {
        Hash::of_json(self).hex()
    }

    /// Checks what an event must satisfy whatever came before it, and returns its new key.
    pub(super) fn check_shape(&self) -> Result<VerifyingKey, Refusal> {
        let need = |holds, message| Code::BadKeyEvents.unless(holds, message);
        let is_digest = |text: &str| text.len() == 64 && text.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'));
        need(self.r#type == TYPE && self.v == 1, "The key event has an unknown type or version.")?;
        let key = keys::from_base64(&self.key.public_key)?;
        need(self.key.kid == keys::key_id(&self.did, &key), "The key event's key id is not its key's.")?;
        if !self.recovery_public_key.is_empty() {
            keys::from_base64(&self.recovery_public_key)?;
        }
        let first = self.event == Kind::Inception;
        let linked =
            if first { self.seq == 0 && self.prior.is_empty() } else { self.seq > 0 && is_digest(&self.prior) };
        need(linked, "The key event's number and prior digest do not suit its kind.")?;
        let reasons: &[&str] =
            if matches!(self.event, Kind::Recovery | Kind::Reinception) { &["lost", "compromised"] } else { &[""] };
        need(reasons.contains(&self.reason.as_str()), "The key event's reason does not suit its kind.")?;
        need(
            self.compromised_after_index.is_some() == (self.reason == "compromised"),
            "A compromise, and nothing else, names the point of compromise.",
        )?;
        let founding = matches!(self.event, Kind::Inception | Kind::Reinception);
        let certificates = [&self.ship_certificate_hash, &self.ship_credential_digest];
        need(
            certificates.iter().all(|hash| if founding { is_digest(hash) } else { hash.is_empty() }),
            "An inception, and nothing else, names the commissioning certificate.",
        )?;
        Ok(key)
    }
}

impl KeyEvent {
    pub fn inception(did: &ShipDid, first: &Signer, recovery_key: &VerifyingKey, certificate: &Value) -> Self {
        let mut event = Event::introducing(Kind::Inception, did, first, keys::to_base64(recovery_key));
        event.ship_certificate_hash = Hash::of_json(certificate).hex();
        event.ship_credential_digest = event.ship_certificate_hash.clone();
        Self::signed(1, event, &[("new", first)])
    }

    pub fn rotation(history: &History, index: u64, prior: &Signer, new: &Signer) -> Self {
        Self::signed(index, Event::following(history, Kind::Rotation, new), &[("prior", prior), ("new", new)])
    }

    /// `compromised_after` is the last ledger block that the outgoing key still vouches for.
    pub fn recovery(
        history: &History,
        index: u64,
        (recovery, new): (&Signer, &Signer),
        next_recovery_key: &VerifyingKey,
        compromised_after: Option<u64>,
    ) -> Self {
        let event = Event {
            recovery_public_key: keys::to_base64(next_recovery_key),
            reason: if compromised_after.is_some() { "compromised" } else { "lost" }.into(),
            compromised_after_index: compromised_after,
            ..Event::following(history, Kind::Recovery, new)
        };
        Self::signed(index, event, &[("recovery", recovery), ("new", new)])
    }

    fn signed(index: u64, event: Event, signers: &[(&str, &Signer)]) -> Self {
        let payload = json::canonical(&event);
        let signatures =
            signers.iter().map(|(role, signer)| ((*role).to_owned(), jws::sign(JWS_TYPE, &payload, signer))).collect();
        Self { index, event, signatures }
    }

    pub(super) fn check_signature(&self, role: &str, key_id: &str, key: &VerifyingKey) -> Result<(), Refusal> {
        let holds = self
            .signatures
            .get(role)
            .is_some_and(|signature| jws::verifies(signature, JWS_TYPE, &json::canonical(&self.event), key_id, key));
        Code::BadKeyEvents.unless(holds, &format!("The key event's {role} signature does not verify."))
    }
}
