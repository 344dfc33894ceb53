//! The first two blocks of a ledger, and the public half of the kit that a ship keeps.

use quarterdeck_protocol::identity::{History, Signer, credential, key_event::KeyEvent, kit::Kit, ledger::Kind};
use serde_json::json;
use zeroize::Zeroizing;

use super::{Identity, State, ledger};
use crate::base::{
    Result,
    folder::Description,
    store::{Sql, Tx},
};

/// The age key that opens this kit's backups.
pub fn backup_identity(kit: &Kit) -> age::pq::Identity {
    let prefix = bech32::Hrp::parse_unchecked("AGE-SECRET-KEY-PQ-");
    let encoded = bech32::encode_upper::<bech32::Bech32>(prefix, &*kit.backup_seed()).map(Zeroizing::new);
    encoded.ok().and_then(|text| text.parse().ok()).expect("any 32 bytes are an age identity")
}

pub fn backup_recipient(kit: &Kit) -> String {
    backup_identity(kit).to_public().to_string()
}

pub fn write(tx: &mut Tx, identity: &Identity, ship: &Description, first: &Signer, kit: &Kit) -> Result<()> {
    tx.run(
        "INSERT INTO ship (one, did, name, commissioned_at, backup_recipient, state) VALUES (1, ?, ?, ?, ?, ?)",
        (&ship.did, &ship.name, tx.now, backup_recipient(kit), State::Active),
    )?;
    let subject = json!({"id": ship.did, "vesselName": ship.name, "version": env!("CARGO_PKG_VERSION")});
    let certificate = credential::issue(credential::COMMISSIONING, &ship.did, &subject, first, tx.now);
    let inception = KeyEvent::inception(&ship.did, first, &kit.recovery_key().verifying_key(), &certificate);
    identity.histories.put(tx, History::of_ship(&ship.did, std::slice::from_ref(&inception))?)?;
    ledger::append(tx, Kind::Commissioning, &ship.did, Some(certificate), None)?;
    ledger::append(tx, Kind::KeyEvent, &ship.did, None, Some(inception)).map(drop)
}
