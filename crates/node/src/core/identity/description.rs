//! Keeping `ship.json` true to the database, with the database's key sealed to the kit.

use std::{io::Write, path::Path};

use base64::prelude::*;
use quarterdeck_protocol::identity::kit::Kit;
use zeroize::Zeroizing;

use super::{Identity, State, genesis};
use crate::{
    base::{
        Error, Result,
        folder::{self, Description, Stage},
        store::{Key, Sql, clear},
    },
    core::ship::Ship,
};

/// Encrypts to each of these age recipients.
pub fn encryptor(recipients: &[String]) -> Result<age::Encryptor> {
    let parsed = recipients.iter().map(|recipient| recipient.parse().map_err(Error::damaged));
    let parsed: Vec<age::pq::Recipient> = parsed.collect::<Result<_>>()?;
    age::Encryptor::with_recipients(parsed.iter().map(|recipient| recipient as _)).map_err(Error::internal)
}

pub fn seal(key: &Key, recipients: &[String]) -> Result<String> {
    let mut sealed = encryptor(recipients)?.wrap_output(Vec::new())?;
    sealed.write_all(&key.0)?;
    Ok(BASE64_STANDARD.encode(sealed.finish()?))
}

/// The database's key, if this is the ship's kit.
pub fn unseal(description: &Description, kit: &Kit) -> Option<Key> {
    let sealed = BASE64_STANDARD.decode(&description.sealed_key).ok()?;
    let key = Zeroizing::new(age::decrypt(&genesis::backup_identity(kit), &sealed).ok()?);
    key[..].try_into().ok().map(Key)
}

/// Whether this is the kit of the ship in a folder. It takes none of the ship's keys to tell.
pub fn is_kit_of(home: &Path, description: &Description, kit: &Kit) -> Result<bool> {
    if !description.sealed_key.is_empty() {
        return Ok(unseal(description, kit).is_some());
    }
    let select = "SELECT 1 FROM ship WHERE backup_recipient = ?";
    clear::probe(&home.join(folder::DATABASE))?
        .map_or(Ok(false), |db| db.exists(select, genesis::backup_recipient(kit)))
}

/// Writes the file afresh. `next_kit` is the recipient of a kit that the next commit may bring in.
pub async fn keep(ship: &Ship, next_kit: Option<String>) -> Result<()> {
    let _alone = Identity::of(ship).describing.lock().await;
    ship.read(|ship, db| {
        let (name, state, recipient): (_, State, _) = db.one("SELECT name, state, backup_recipient FROM ship", ())?;
        let recipients: Vec<String> = [recipient].into_iter().chain(next_kit).collect();
        let sealed_key = seal(&Identity::of(ship).keyring.database_key()?, &recipients)?;
        let described = ship.redescribe(|described| {
            described.name = name;
            described.sealed_key = sealed_key;
            if described.stage != Stage::Unfinished {
                described.stage = if state == State::Moved { Stage::MovedOut } else { Stage::Home };
            }
        });
        described.write(ship.home())
    })
    .await
}

/// From now on the folder holds a ship.
pub async fn finish(ship: &Ship) -> Result<()> {
    ship.redescribe(|described| described.stage = Stage::Home);
    keep(ship, None).await
}
