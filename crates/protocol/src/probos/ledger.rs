//! A ProbOS identity ledger. No signature covers its block hashes, so a cut-off or rehashed one can pass.

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value, json};
use utoipa::ToSchema;

use super::python;
use crate::{
    Hash,
    identity::{History, jws, key_event::KeyEvent},
    json,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ProbosBlock)]
pub struct Block {
    pub index: u64,
    /// Unix seconds. `5` and `5.0` hash differently.
    #[schema(value_type = f64)]
    pub timestamp: Number,
    pub certificate_hash: String,
    pub agent_did: String,
    pub previous_hash: String,
    pub block_hash: String,
    #[serde(default)]
    pub credential: Value,
    #[serde(default)]
    pub attestation: Value,
}

#[derive(Default, Serialize, ToSchema)]
#[schema(as = ProbosLedgerVerdict)]
pub struct Verdict {
    /// Whether hashes and links hold.
    pub structure_ok: bool,
    pub signatures_ok: bool,
    pub first_bad_index: Option<u64>,
    pub reason: Option<String>,
    pub key_events: usize,
    /// Births whose signature holds.
    pub valid: usize,
    /// Births signed after their key's point of compromise.
    pub void: Vec<u64>,
    /// Transfers, whose signature covers a certificate that the ledger does not hold.
    pub deferred: Vec<u64>,
    /// Blocks that nothing signs.
    pub unsigned: usize,
    #[serde(skip)]
    pub history: Option<History>,
}

impl Block {
    pub fn preimage(&self) -> String {
        let time = python::number(&self.timestamp);
        format!("{}:{time}:{}:{}:{}", self.index, self.certificate_hash, self.agent_did, self.previous_hash)
    }

    pub fn key_event(&self) -> Option<KeyEvent> {
        let event = json!({"index": self.index, "event": self.attestation["event"], "signatures": self.attestation["signatures"]});
        serde_json::from_value(event).ok().filter(|event: &KeyEvent| {
            event.event.digest() == self.certificate_hash && event.event.did == self.agent_did
        })
    }

    /// Whether the key was past its point of compromise, if this block's signature covers the credential at all.
    pub(super) fn is_void_signature_over(&self, credential: &Value, history: &History) -> Option<bool> {
        let signature = self.attestation["jws"].as_str()?;
        let header = jws::header(signature)?;
        let key = history.key(header["kid"].as_str()?).ok()?;
        let in_place = header["anchor_index"] == self.index
            && key.event.index < self.index
            && key.retired_at.is_none_or(|end| self.index < end);
        let is_signed = jws::verifies(signature, "probos-vc+jws", &json::canonical(credential), key.id(), &key.public);
        (in_place && is_signed).then(|| key.compromised_after.is_some_and(|point| self.index > point))
    }

    fn birth_is_void(&self, history: &History) -> Option<bool> {
        let is_this = self.credential["proof"]["proofValue"] == self.certificate_hash
            && self.credential["credentialSubject"]["id"] == self.agent_did;
        self.is_void_signature_over(&self.credential, history).filter(|_| is_this)
    }
}

type Fault = (u64, &'static str);

pub fn verify(blocks: &[Block]) -> Verdict {
    let mut verdict = Verdict::default();
    let structure = check_structure(blocks).err();
    let signatures = check_signatures(blocks, &mut verdict).err();
    let (first_bad_index, reason) =
        structure.into_iter().chain(signatures).min().map(|(index, reason)| (index, reason.into())).unzip();
    Verdict {
        structure_ok: structure.is_none(),
        signatures_ok: signatures.is_none(),
        first_bad_index,
        reason,
        ..verdict
    }
}

fn check_structure(blocks: &[Block]) -> Result<(), Fault> {
    let mut previous = "0".repeat(64);
    for (at, block) in (0..).zip(blocks) {
        if block.block_hash != Hash::of(block.preimage()).hex() || block.previous_hash != previous {
            return Err((at, "The block does not match its hash, or does not follow the one before it."));
        }
        previous.clone_from(&block.block_hash);
    }
    if blocks.is_empty() { Err((0, "The ledger is empty.")) } else { Ok(()) }
}

fn check_signatures(blocks: &[Block], verdict: &mut Verdict) -> Result<(), Fault> {
    let genesis = blocks
        .first()
        .filter(|genesis| genesis.attestation.is_null())
        .ok_or((0, "The ledger has no plain genesis block."))?;
    if let Some((at, _)) = (0..).zip(blocks).find(|(at, block)| block.index != *at) {
        return Err((at, "The block is missing or out of place."));
    }
    let mut history: Option<History> = None;
    for block in blocks.iter().filter(|block| block.attestation["kind"] == "key_event") {
        let invalid = (block.index, "The key event is not valid.");
        let event = block.key_event().ok_or(invalid)?;
        let named = (&event.event.ship_certificate_hash, &event.event.ship_credential_digest);
        let founds_another =
            !named.0.is_empty() && named != (&genesis.certificate_hash, &Hash::of_json(&genesis.credential).hex());
        if founds_another || event.event.did != genesis.agent_did {
            return Err((block.index, "The key event does not commit to the genesis block."));
        }
        match &mut history {
            Some(history) => history.push(event).map_err(|_| invalid)?,
            None => history = Some(History::from_inception(&[event]).map_err(|_| invalid)?),
        }
        verdict.key_events += 1;
    }
    for block in &blocks[1..] {
        match block.attestation["kind"].as_str() {
            None if block.attestation.is_null() => verdict.unsigned += 1,
            Some("key_event") => {}
            Some("transfer") => verdict.deferred.push(block.index),
            Some("agent_birth") => match history.as_ref().and_then(|history| block.birth_is_void(history)) {
                Some(true) => verdict.void.push(block.index),
                Some(false) => verdict.valid += 1,
                None => {
                    return Err((block.index, "The birth's signature does not verify under a key in service there."));
                }
            },
            _ => return Err((block.index, "The block has an unknown kind of attestation.")),
        }
    }
    verdict.history = history;
    Ok(())
}
