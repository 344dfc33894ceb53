//! A planned move to another computer. Nothing is lost and nothing is void, so peers need not know.

use std::path::{Path, PathBuf};

use axum::Json;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{Error, Result},
    core::{
        api::{Access, Body, Call, Caller, Reply, Role, Routes},
        buffers,
        feature::Feature,
        identity::{self, Identity, State, carried::Carried, description},
        log::acts::{Act, THE_SHIP},
        settings::Setting,
        ship::Ship,
    },
    ops::{
        backups::{
            self,
            archive::{self, Purpose},
        },
        keys,
    },
};

pub fn feature() -> Feature {
    Feature::default().with(Routes::default().add(Access::CAPTAIN, routes!(move_out)))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveFile {
    /// A full path on the ship's machine. In a request it may be a folder, where the ship then names the file.
    #[schema(value_type = String)]
    pub file: PathBuf,
}

/// Retires the ship here, writes the one file from which it carries on elsewhere, and stops it.
#[utoipa::path(post, path = "/v1/ship/move-out", request_body = MoveFile, responses((status = OK, body = MoveFile)))]
async fn move_out(call: Call, Body(request): Body<MoveFile>) -> Reply<MoveFile> {
    let file = checked_place(&call.ship, &request.file)?;
    keys::exclusively(&call.ship.clone(), leave(call, file.clone())).await?;
    Ok(Json(MoveFile { file }))
}

fn checked_place(ship: &Ship, named: &Path) -> Result<PathBuf> {
    let own_name = || named.join(format!("{}.qdmove", backups::file_name(ship, "move")));
    let file = if named.is_dir() { own_name() } else { named.into() };
    let fault = if !file.is_absolute() {
        "must be a full path on the ship's machine"
    } else if file.symlink_metadata().is_ok() {
        "exists already, and is left as it is. Name a new file"
    } else if !file.parent().is_some_and(Path::is_dir) {
        "is in a folder that does not exist"
    } else if backups::is_in_ships_folder(ship, &file) {
        "is in the ship's own folder. Name a place outside it"
    } else {
        return Ok(file);
    };
    Err(Error::invalid(format!("`file`: {} {fault}.", file.display())))
}

async fn leave(call: Call, file: PathBuf) -> Result<()> {
    let ship = &call.ship;
    let act = call.act("ship.move_out", "moved the ship out, for another computer").change((), &file);
    buffers::save_all(ship).await;
    let left = async {
        let named = file.clone();
        ship.write(|ship, tx| {
            identity::state(tx)?.require_active()?;
            let key = Identity::of(ship).history(tx)?.current().digest.clone();
            Carried { file: named, key }.save(tx)?;
            act.record(tx)?;
            let ship = ship.clone();
            tx.after_commit(move || Identity::of(&ship).set_leaving(true));
            identity::set_state(tx, State::Moved)
        })
        .await?;
        ship.read(move |ship, db| archive::write_file(ship, db, Purpose::Move, &file)).await
    };
    let outcome = left.await;
    // With no file there is no other copy, so the ship goes on here if it can.
    if outcome.is_err() && (undo(ship).await.is_ok() || !has_left(ship).await) {
        return outcome;
    }
    // Where this fails, the next opening looks for the file.
    if outcome.is_ok() && description::keep(ship, None).await.is_err() {
        tracing::warn!("the folder does not say yet that the ship has moved out");
    }
    ship.stopping.cancel();
    outcome
}

/// A move that was killed before it wrote its file never happened. `ship.json` says so only once the file is whole.
pub async fn undo_if_broken_off(ship: &Ship) -> Result<()> {
    let file = ship.read(|_, db| Carried::load(db)).await?.file;
    if has_left(ship).await && !file.exists() { undo(ship).await } else { Ok(()) }
}

async fn has_left(ship: &Ship) -> bool {
    ship.read(|_, db| identity::state(db)).await.is_ok_and(|state| state == State::Moved)
}

pub fn not_moved() -> Error {
    Error::conflict("not_moved", "This ship has not moved out.")
}

/// Puts a ship that has moved out back to work here.
pub async fn undo(ship: &Ship) -> Result<()> {
    Identity::of(ship).set_leaving(false);
    ship.write(|_, tx| {
        if identity::state(tx)? != State::Moved {
            return Err(not_moved());
        }
        identity::set_state(tx, State::Active)?;
        Act::new(THE_SHIP, "ship.stay", "stayed on this computer after all").record(tx)
    })
    .await?;
    description::keep(ship, None).await
}

/// Readies the database in the file of a move.
pub fn unpack(db: &Connection) -> Result<()> {
    identity::set_state(db, State::Active)
}

/// The file and the old computer both hold the signing key, so it is rotated. That also halts any second copy.
pub async fn arrive(ship: &Ship) -> Result<()> {
    ship.write(|_, tx| Act::new(THE_SHIP, "ship.move_in", "moved in from another computer").record(tx)).await?;
    let caller = Caller { name: THE_SHIP.into(), role: Role::Captain, holder: THE_SHIP.into() };
    match keys::exclusively(ship, keys::rotate(Call::on_behalf(ship, caller))).await {
        // A history that is nearly full must not keep the ship from moving.
        Err(error) if error.code != "too_many" => Err(error),
        _ => Ok(()),
    }
}
