//! A ProbOS transfer certificate, judged against the ledger of the ship that issued it.

use serde_json::{Value, json};

use super::{
    Rejection,
    ledger::{self, Block},
    python,
};
use crate::{Hash, identity::jws};

/// What stands behind a certificate in which no fault was found.
#[derive(Debug, PartialEq, Eq)]
pub enum Backing {
    Signed {
        /// The block that holds the agent's birth.
        birth_index: u64,
    },
    /// Its ship has no key. ProbOS accepts that, though anyone could have written it.
    Unsigned,
}

/// The hash by which a ledger names a ship's, a birth or a transfer certificate.
pub fn certificate_hash(fields: &Value) -> String {
    let mut fields = fields.as_object().cloned().unwrap_or_default();
    fields.remove("certificate_hash");
    if let Some(Value::Array(qualifications)) = fields.get_mut("qualification_credentials") {
        qualifications.sort_by(|one, other| one.as_str().cmp(&other.as_str()));
    }
    Hash::of(python::json(&fields.into())).hex()
}

/// The credential that the signature covers. It does not travel; the receiver builds it from the fields.
pub fn credential(fields: &Value) -> Value {
    let time = |member: &str| fields[member].as_f64().and_then(python::iso_time);
    json!({
        "@context": ["https://www.w3.org/2018/credentials/v1"],
        "type": ["VerifiableCredential", "AgentTransferCertificate"],
        "issuer": fields["origin_ship_did"],
        "issuanceDate": time("transfer_timestamp"),
        "credentialSubject": {
            "id": fields["did"],
            "agentUuid": fields["agent_uuid"],
            "agentType": fields["agent_type"],
            "callsign": fields["callsign"],
            "birthProvenance": {
                "shipDid": fields["origin_ship_did"],
                "vesselName": fields["origin_vessel_name"],
                "instanceId": fields["origin_instance_id"],
                "birthTimestamp": time("origin_birth_timestamp"),
            },
            "targetInstanceDid": fields["target_instance_did"],
            "baselineVersion": fields["baseline_version"],
            "qualificationCredentials": fields["qualification_credentials"],
            "assignmentHistory": fields["assignment_history"],
        },
        "proof": {"type": "ProbosCertificateHash2024", "certificateHash": fields["certificate_hash"]},
    })
}

pub fn verify(fields: &Value, blocks: &[Block]) -> Result<Backing, Rejection> {
    let verdict = ledger::verify(blocks);
    if verdict.reason.is_some() || blocks.first().is_none_or(|genesis| fields["origin_ship_did"] != genesis.agent_did) {
        return Err("the ledger is broken, or is not that of the agent's ship");
    }
    let hash = certificate_hash(fields);
    if fields["certificate_hash"] != hash {
        return Err("the certificate does not match its hash");
    }
    let about_agent = || blocks.iter().filter(|block| fields["did"] == block.agent_did);
    about_agent().next().ok_or("the agent is not in the ledger")?;
    let Some(history) = verdict.history else { return Ok(Backing::Unsigned) };

    let is_transfer = |block: &Block| block.attestation["kind"] == "transfer";
    let block = about_agent().find(|block| is_transfer(block) && block.certificate_hash == hash);
    let block = block.ok_or("the certificate is not in the ledger")?;
    match block.is_void_signature_over(&credential(fields), &history) {
        None => return Err("the signature does not verify under a key in service at its block"),
        Some(true) => return Err("it was signed after its key was compromised"),
        Some(false) => {}
    }
    let header = block.attestation["jws"].as_str().and_then(jws::header).unwrap_or_default();
    let mut births = about_agent().filter(|birth| birth.index < block.index && !is_transfer(birth));
    let birth = births.find(|birth| header["birth_credential_digest"] == Hash::of_json(&birth.credential).hex());
    Ok(Backing::Signed { birth_index: birth.ok_or("the birth that it names is not in the ledger")?.index })
}
