//! Taking a ship off the console, and putting it back.

use std::path::PathBuf;

use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Console, Entry, Kind, List};
use crate::{
    base::{Error, Result, folder},
    core::api::{DONE, Done, Id, Reply},
};

#[derive(Serialize, ToSchema)]
#[schema(as = RemovedShip)]
pub struct Removed {
    id: String,
    name: String,
    #[schema(value_type = Option<String>)]
    home: Option<PathBuf>,
    url: Option<String>,
}

/// One whose folder has been deleted is left out.
pub fn removed(console: &Console) -> Result<Vec<Removed>> {
    let list = List::read(&console.0.root)?;
    let local = list.ships.into_iter().filter(|listed| list.removed.contains(&listed.id)).filter_map(|listed| {
        let name = folder::describe(&listed.home).ok()?.name;
        Some(Removed { id: listed.id, name, home: Some(listed.home), url: None })
    });
    let remote = list.remotes.into_iter().filter(|remote| list.removed.contains(&remote.id));
    let remote = remote.map(|remote| Removed {
        url: Some(remote.address().into()),
        id: remote.id,
        name: remote.name,
        home: None,
    });
    Ok(local.chain(remote).collect())
}

/// Stops a ship and takes it off the list. Its folder and keys stay where they are.
#[utoipa::path(delete, path = "/console/ships/{id}", params(("id" = String, Path)), responses((status = OK, body = Done)))]
pub async fn forget_ship(Extension(console): Extension<Console>, Id(id): Id) -> Reply<Done> {
    let held = console.held(&id)?;
    if held.entry.kind != Kind::Practice {
        List::edit(&console.0.root, |list| list.removed.push(id.clone()))?;
    }
    console.0.ships.lock().retain(|held| held.entry.id != id);
    held.close().await;
    Ok(Json(DONE))
}

/// Puts a removed ship back, makes it the current one, and opens it as far as its keys allow.
#[utoipa::path(post, path = "/console/ships/{id}/return", params(("id" = String, Path)), responses((status = OK, body = Entry)))]
pub async fn return_ship(Extension(console): Extension<Console>, Id(id): Id) -> Reply<Entry> {
    let found = removed(&console)?.into_iter().find(|removed| removed.id == id);
    let found = found.ok_or_else(|| Error::not_found("No such ship has been removed, or its folder is gone."))?;
    List::edit(&console.0.root, |list| {
        list.removed.retain(|removed| *removed != id);
        list.current = Some(id.clone());
    })?;
    *console.0.current.lock() = Some(id.clone());
    match found.home {
        Some(home) => console.open(&id, &home, None).await.ok(),
        None => console.open_remote(&console.remote(&id)?, None).await.ok(),
    };
    Ok(Json(console.held(&id)?.entry))
}
