//! People's own keys. Once someone has had one, nothing is decided in their name without its signature.

mod tables;

use axum::http::StatusCode;
use quarterdeck_protocol::{
    log::Salt,
    people::{
        PersonKey, PersonSignature,
        decision::{PersonDecision, SignedBy, Voice, items_hash},
        roll::{Change, KeyRecord, Standing},
    },
    receipt::Receipt,
    share::Entry,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::{feature::Feature, log},
};

pub fn feature() -> Feature {
    Feature::default().with(tables::TABLES)
}

/// A person's signature on the decision that they ask for. Their console or `qdctl` adds it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Consent {
    pub statement: String,
    pub signature: String,
    /// The salt under which the reason has the hash that they signed.
    #[schema(value_type = String)]
    pub reason_salt: Salt,
}

/// A person's keys today. Nothing if they never had one.
pub fn standing(db: &Connection, person: &str) -> Result<Option<Standing>> {
    let select = "SELECT idx, keys, change FROM person_keys WHERE person = ? ORDER BY idx DESC LIMIT 1";
    let row: Option<(u64, Stored<Vec<PersonKey>>, Change)> = db.maybe(select, person)?;
    row.map(|(index, Stored(keys), change)| Ok(Standing { keys, change, record: log::entry(db, index)?.hash }))
        .transpose()
}

pub fn must_sign(db: &Connection, person: &str) -> Result<bool> {
    db.exists("SELECT 1 FROM person_keys WHERE person = ?", person)
}

pub fn was_reset(db: &Connection, person: &str) -> Result<bool> {
    db.exists("SELECT 1 FROM person_keys WHERE person = ? AND change = ?", (person, Change::Reset))
}

/// Someone else who has this key, or once had it.
pub fn other_holder(db: &Connection, key: &PersonKey, person: &str) -> Result<Option<String>> {
    db.maybe("SELECT person FROM person_keys, json_each(keys) WHERE value = ? AND person != ?", (key, person))
}

pub fn record(tx: &mut Tx, person: &str, record: &KeyRecord, keys: &[PersonKey], change: Change) -> Result<()> {
    let (index, _) = log::append(tx, log::Kind::PersonKey, record)?;
    tx.run("INSERT INTO person_keys VALUES (?, ?, ?, ?)", (index, person, Stored(keys), change)).map(drop)
}

fn refused(code: &str, message: impl ToString) -> Error {
    Error::new(StatusCode::FORBIDDEN, code, message)
}

impl Consent {
    fn signed(&self) -> PersonSignature {
        PersonSignature { statement: self.statement.clone(), signature: self.signature.clone() }
    }

    pub fn require_items(&self, entries: &[Entry]) -> Result<()> {
        let (decision, _) =
            self.signed().open::<PersonDecision>().map_err(|refusal| refused("bad_signature", refusal))?;
        if decision.items == items_hash(entries) {
            return Ok(());
        }
        Err(Error::conflict("stale", "The share's items are not those that you signed for. Read it again."))
    }
}

/// The signature of the person who decides now. Nothing if they have no key and gave none.
pub fn vouch(db: &Connection, receipt: &Receipt, voice: Voice, consent: Option<&Consent>) -> Result<Option<SignedBy>> {
    let name = voice.name;
    let keys = standing(db, name)?.map(|standing| standing.keys);
    let Some(signed) = consent.map(Consent::signed) else {
        let how = match keys.as_deref() {
            None => return Ok(None),
            Some([]) => "Their keys were reset: make a new one in the console, or with `qdctl crew key make`.",
            Some(_) => "Use the console that holds it, or give `qdctl` its --signing-key.",
        };
        return Err(refused(
            "signature_needed",
            format!("{name} decides with their own key, so a token is not enough. {how}"),
        ));
    };
    let (_, key) = voice.check(receipt, &signed).map_err(|refusal| refused("bad_signature", refusal))?;
    let fingerprint = key.fingerprint();
    if !keys.is_some_and(|keys| keys.contains(&key)) {
        let message =
            format!("The key {fingerprint} is not one of {name}'s. Add it from a computer that has one of theirs.");
        return Err(refused("unknown_key", message));
    }
    Ok(Some(SignedBy { name: name.into(), fingerprint, after_reset: was_reset(db, name)?, signed }))
}

/// Whether the key of an earlier signature is still its person's.
pub fn still_holds(db: &Connection, signed: &SignedBy) -> Result<bool> {
    let keys = standing(db, &signed.name)?.map(|standing| standing.keys).unwrap_or_default();
    Ok(keys.iter().any(|key| key.fingerprint() == signed.fingerprint))
}
