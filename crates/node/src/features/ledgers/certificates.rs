//! Checking a certificate that somebody brings.

use quarterdeck_protocol::{
    Code, ShipDid,
    check::{Check, Outcome},
    identity::credential,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Ledger, Row};
use crate::{
    base::{Error, Result},
    core::{
        api::{Access, Body, Call, Reply, Routes, parse_request},
        identity::Identity,
        peers,
        ship::Ship,
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW.anytime(), routes!(check_certificate))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Brought {
    /// The certificate, or the text of its file.
    pub certificate: Value,
}

#[derive(Serialize, ToSchema)]
pub struct CertificateVerdict {
    /// Whether its signature holds, and nothing known speaks against it.
    pub valid: bool,
    pub certificate: Value,
    pub issuer_name: String,
    /// Its place in the issuer's ledger, as far as we hold that.
    pub ledger_index: Option<u64>,
    /// `signature`, `ledger` and `standing`.
    pub checks: Vec<Check>,
}

/// Checks a certificate against its issuer's key history and ledger.
#[utoipa::path(post, path = "/v1/certificates/verify", request_body = Brought, responses((status = OK, body = CertificateVerdict)))]
async fn check_certificate(call: Call, Body(brought): Body<Brought>) -> Reply<CertificateVerdict> {
    let certificate = match brought.certificate {
        Value::String(text) => parse_request(text.as_bytes())?,
        other => other,
    };
    let kind = credential::kind(&certificate)
        .ok_or_else(|| Error::invalid("`certificate` is no commissioning, birth or transfer certificate."))?;
    call.read(move |call, db| {
        let issuer = &ShipDid::from(certificate["issuer"].as_str().unwrap_or_default());
        let (checks, ledger_index) = examine(&call.ship, db, &certificate, kind, issuer)?;
        let valid = checks.iter().all(|check| check.outcome != Outcome::Failed);
        Ok(CertificateVerdict {
            valid,
            issuer_name: peers::name_of(&call.ship, db, issuer)?,
            certificate,
            ledger_index,
            checks,
        })
    })
    .await
}

fn examine(
    ship: &Ship,
    db: &Connection,
    certificate: &Value,
    kind: &str,
    issuer: &ShipDid,
) -> Result<(Vec<Check>, Option<u64>)> {
    let Some(history) = Identity::of(ship).histories.get(db, issuer)? else {
        let unknown = Code::BadCertificate
            .because("Its issuer is neither this ship nor a peer, so we hold no key to check it with.");
        return Ok((vec![Check::of("signature", Err(unknown))], None));
    };
    let key = match credential::verify(certificate, kind, &history) {
        Ok(key) => key.clone(),
        Err(refusal) => return Ok((vec![Check::of("signature", Err(refusal))], None)),
    };
    let ledger = Ledger::of(ship, history.clone());
    let naming: Vec<Row> = ledger.filter().and("instr(block, ?)", certificate["proof"]["proofValue"].as_str()).all(
        db,
        ledger.select(),
        "",
    )?;
    let block = naming.iter().filter_map(|row| row.parse().ok()).find(|block| {
        let is_logged =
            || ledger.inclusion(db, block.index).is_some_and(|inclusion| inclusion.verify(block, &history).is_ok());
        block.credential.as_ref() == Some(certificate) && block.hash == block.computed_hash() && is_logged()
    });
    let place = match &block {
        Some(block) => Check::new("ledger", Outcome::Passed, format!("block {} of its issuer's ledger", block.index)),
        None if ledger.is_ours => Check::new("ledger", Outcome::Failed, "It is not in this ship's ledger."),
        None => Check::new("ledger", Outcome::Absent, "not in what we have fetched of its issuer's ledger"),
    };
    let standing = match (key.compromised_after, &block) {
        (None, _) => Check::new("standing", Outcome::Passed, "its key was never declared compromised"),
        (Some(_), Some(block)) if !block.is_void(&history) => {
            Check::new("standing", Outcome::Passed, "signed before its key was compromised")
        }
        (Some(_), _) => Check::new(
            "standing",
            Outcome::Failed,
            "Its key was declared compromised, and nothing shows that it was signed before.",
        ),
    };
    let signature = Check::new("signature", Outcome::Passed, format!("the issuer's key {}", key.event.event.seq + 1));
    Ok((vec![signature, place, standing], block.map(|block| block.index)))
}
