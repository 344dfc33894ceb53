//! One person's keys over time. The ship and an auditor follow the same records by the same rules.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{PersonKey, PersonSignature};
use crate::{Code, Hash, Refusal, ShipDid, Time, limits, signed::Statement};

/// A person's word on a change of their keys. It names only what changes, so a ship cannot slip in a key for them to sign.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyChange {
    pub ship: ShipDid,
    pub person: String,
    pub add: Vec<PersonKey>,
    pub drop: Vec<PersonKey>,
    /// The salted hash of their previous record in the log.
    pub prior: Option<Hash>,
    /// Since when they have signed every decision, by their own clock.
    pub since: Time,
}

impl Statement for KeyChange {
    const TYPE: &'static str = "quarterdeck.person-keys.v1";
}

/// The content of a `person_key` entry.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyRecord {
    Signed(PersonSignature),
    /// A captain has struck out their keys, so that they can begin again.
    Reset {
        person: String,
        prior: Hash,
        by: String,
    },
}

/// How a person came by the keys of one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = KeyChangeKind)]
pub enum Change {
    First,
    /// One of the keys before it signed it.
    Vouched,
    Reset,
    /// The first after a reset, which none of their earlier keys signed.
    Unvouched,
}

/// A person's keys after one record.
#[derive(Clone, Debug)]
pub struct Standing {
    pub keys: Vec<PersonKey>,
    pub change: Change,
    /// The salted hash of the record.
    pub record: Hash,
}

impl KeyChange {
    /// The person's keys after it, and what kind of change it is, if `signer` may make it.
    pub fn apply(&self, before: Option<&Standing>, signer: &PersonKey) -> Result<(Vec<PersonKey>, Change), Refusal> {
        Code::BadProof.unless(
            self.prior == before.map(|before| before.record),
            "It does not follow the last change of this person's keys.",
        )?;
        let (change, may_sign) = match before {
            None => (Change::First, &self.add),
            Some(before) if before.keys.is_empty() => (Change::Unvouched, &self.add),
            Some(before) => (Change::Vouched, &before.keys),
        };
        Code::BadSignature.unless(may_sign.contains(signer), "It is not signed by one of this person's keys.")?;
        let held = before.iter().flat_map(|before| &before.keys).filter(|key| !self.drop.contains(key));
        let keys: Vec<PersonKey> = held.chain(&self.add).cloned().collect();
        Code::Malformed.unless(
            (1..=limits::KEYS_PER_PERSON).contains(&keys.len()) && HashSet::<_>::from_iter(&keys).len() == keys.len(),
            &format!("A person has 1 to {} different keys.", limits::KEYS_PER_PERSON),
        )?;
        Ok((keys, change))
    }
}
