//! A person names their own keys, and a captain strikes out those that were lost.

use quarterdeck_protocol::{
    Hash, ShipDid, Time, counted,
    people::{
        PersonKey, PersonSignature,
        roll::{Change, KeyChange, KeyRecord},
        signers::Signers,
    },
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{
        Error, Result,
        store::{Sql, Tx},
    },
    core::api::{Access, Body, Call, DONE, Done, Id, Reply, Role, Routes},
    features::{people, shares::approvals},
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::DECIDERS, routes!(get_own_keys))
        .add(Access::DECIDERS.while_paused(), routes!(name_own_keys))
        .add(Access::CAPTAIN.while_paused(), routes!(reset_keys))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct KnownKey {
    pub key: PersonKey,
    pub fingerprint: String,
    /// Its line in an auditor's allowed-signers file.
    pub signers_line: String,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct PersonKeys {
    pub keys: Vec<KnownKey>,
    /// Whether they have ever had a key. If so, a token alone cannot decide in their name.
    pub must_sign: bool,
    /// Whether a captain has reset their keys, so that none of their first keys vouches for these.
    pub was_reset: bool,
    /// When the log has their first key.
    pub since: Option<Time>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OwnKeys {
    pub ship: ShipDid,
    pub name: String,
    pub role: Role,
    #[serde(flatten)]
    pub held: PersonKeys,
    /// What their next change of keys must name as `prior`.
    pub prior: Option<Hash>,
}

impl PersonKeys {
    pub fn has(&self, key: &PersonKey) -> bool {
        self.keys.iter().any(|known| known.key == *key)
    }
}

impl KnownKey {
    pub fn new(person: &str, key: PersonKey, since: Option<Time>) -> Self {
        Self { fingerprint: key.fingerprint(), signers_line: Signers::line(person, &key, since), key }
    }
}

pub(super) fn of(db: &Connection, person: &str) -> Result<PersonKeys> {
    let Some(standing) = people::standing(db, person)? else { return Ok(PersonKeys::default()) };
    let since =
        db.maybe("SELECT time FROM person_keys CROSS JOIN log USING (idx) WHERE person = ? ORDER BY idx", person)?;
    let keys = standing.keys.into_iter().map(|key| KnownKey::new(person, key, since)).collect();
    Ok(PersonKeys { keys, since, must_sign: true, was_reset: people::was_reset(db, person)? })
}

fn own(call: &Call, db: &Connection) -> Result<OwnKeys> {
    let name = call.caller.name.clone();
    let prior = people::standing(db, &name)?.map(|standing| standing.record);
    Ok(OwnKeys { ship: call.ship.did().clone(), role: call.caller.role, held: of(db, &name)?, prior, name })
}

/// The keys with which the caller signs decisions.
#[utoipa::path(get, path = "/v1/own-keys", responses((status = OK, body = OwnKeys)))]
async fn get_own_keys(call: Call) -> Reply<OwnKeys> {
    call.read(own).await
}

fn fingerprints(keys: &[PersonKey]) -> Vec<String> {
    keys.iter().map(PersonKey::fingerprint).collect()
}

/// Logs a change, with its act.
fn change_keys(call: &Call, tx: &mut Tx, person: &str, record: KeyRecord, after: (&[PersonKey], Change)) -> Result<()> {
    let (keys, change) = after;
    let before = people::standing(tx, person)?.map(|standing| standing.keys).unwrap_or_default();
    people::record(tx, person, &record, keys, change)?;
    let (action, mut deed) = match change {
        Change::First => ("crew.key", "made their first key".to_owned()),
        Change::Vouched => ("crew.key", "changed their keys, with one that they had".into()),
        Change::Unvouched => ("crew.key_unvouched", "named a new key, which none of their earlier keys signed".into()),
        Change::Reset => ("crew.key_reset", format!("reset the keys of {person}")),
    };
    match approvals::drop_unsigned(tx, person)? {
        0 => {}
        dropped => deed += &format!(", which undid {} that waited for a second", counted(dropped, "approval")),
    }
    call.act(action, deed).change(fingerprints(&before), fingerprints(keys)).record(tx)
}

/// Adds and drops keys of the caller's. One of their present keys signs the change, or with none, one of the new.
#[utoipa::path(put, path = "/v1/own-keys", request_body = PersonSignature, responses((status = OK, body = OwnKeys)))]
async fn name_own_keys(call: Call, Body(signed): Body<PersonSignature>) -> Reply<OwnKeys> {
    let (said, signer) = signed.open::<KeyChange>().map_err(Error::invalid)?;
    call.write(move |call, tx| {
        let name = &call.caller.name;
        if said.ship != call.ship.did() || said.person != *name {
            return Err(Error::invalid("`statement` is for another ship or person."));
        }
        let change = said.apply(people::standing(tx, name)?.as_ref(), &signer);
        let (keys, change) =
            change.map_err(|refusal| Error::conflict("keys_refused", format!("These keys were refused. {refusal}")))?;
        for key in &said.add {
            if let Some(other) = people::other_holder(tx, key, name)? {
                return Err(Error::conflict("keys_refused", format!("The key {} is {other}'s.", key.fingerprint())));
            }
        }
        change_keys(call, tx, name, KeyRecord::Signed(signed), (&keys, change))?;
        own(call, tx)
    })
    .await
}

/// Strikes out a person's keys, for when all are lost. They decide nothing until they make a new one, which is marked for good.
#[utoipa::path(post, path = "/v1/crew/{name}/reset-keys", params(("name" = String, Path)), responses((status = OK, body = Done)))]
async fn reset_keys(call: Call, Id(name): Id) -> Reply<Done> {
    call.write(move |call, tx| {
        let person = super::member(tx, &name)?.name;
        let standing = people::standing(tx, &person)?.filter(|standing| !standing.keys.is_empty());
        let standing = standing.ok_or_else(|| Error::conflict("no_key", format!("{person} has no key to reset.")))?;
        let record = KeyRecord::Reset { person: person.clone(), prior: standing.record, by: call.caller.name.clone() };
        change_keys(call, tx, &person, record, (&[], Change::Reset)).map(|()| DONE)
    })
    .await
}
