//! Making and scheduling backups.

use std::{collections::HashMap, io::Seek, path::PathBuf};

use axum::{
    Json,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use parking_lot::Mutex;
use quarterdeck_protocol::limits;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    Schedule,
    archive::{self, Purpose},
};
use crate::{
    base::{Error, Result, store::Sql},
    core::{
        api::{Access, Body, Call, Edition, Params, Reply, Routes},
        settings::Setting,
    },
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CAPTAIN, routes!(download_backup))
        .add(Access::CAPTAIN.anytime(), routes!(make_backup))
        .add(Access::CAPTAIN.anytime(), routes!(confirm_backup))
        .add(Access::CREW, routes!(get_backups))
        .add(Access::CAPTAIN, routes!(schedule_backups))
}

#[derive(Serialize, ToSchema)]
struct Backups {
    #[serde(flatten)]
    schedule: Schedule,
    version: Edition,
}

/// The members of a schedule that a captain sets.
fn terms(schedule: &Schedule) -> Value {
    json!({"folder": schedule.folder, "every_hours": schedule.every_hours, "keep": schedule.keep})
}

impl From<Schedule> for Backups {
    fn from(schedule: Schedule) -> Self {
        Self { version: Edition::of(&terms(&schedule)), schedule }
    }
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Download {
    /// It counts as a backup only once `POST /v1/backups/saved` says so. Default: once it has been sent.
    pub unconfirmed: Option<bool>,
}

/// A backup made now, as an age file that only the kit opens.
#[utoipa::path(get, path = "/v1/backup", params(Download), responses((status = OK, body = String, content_type = "application/octet-stream")))]
async fn download_backup(call: Call, Params(download): Params<Download>) -> Result<Response> {
    let file = call.ship.read(|ship, db| {
        let mut file = tempfile::tempfile_in(ship.home())?;
        let written = archive::write(ship, db, Purpose::Backup, &file)?;
        file.rewind()?;
        written.read_back(&file)?;
        file.rewind()?;
        Ok((file, recipient(db)?))
    });
    let (file, recipient) = file.await?;
    call.ship.state::<Downloads>().0.lock().insert(call.caller.holder.clone(), recipient);
    let mut unsent = file.metadata()?.len();
    let headers =
        [(header::CONTENT_TYPE, "application/octet-stream".into()), (header::CONTENT_LENGTH, unsent.to_string())];
    let act = call.act("backup.download", "asked for a copy of the ship's database");
    call.ship.write(|_, tx| act.record(tx)).await?;
    let chunks = tokio_util::io::ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 18);
    let counted = chunks.then(move |chunk| {
        unsent -= chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        // Nothing runs after a body's last byte, so the backup is noted just before it.
        let made_by = (unsent == 0 && download.unconfirmed != Some(true)).then(|| call.clone());
        async move {
            if let Some(call) = made_by {
                note_downloaded(call, None).await?;
            }
            Ok::<_, Error>(chunk?)
        }
    });
    Ok((headers, axum::body::Body::from_stream(counted)).into_response())
}

/// For each captain who has downloaded a backup, the kit that opens the last one.
#[derive(Default)]
pub struct Downloads(Mutex<HashMap<String, String>>);

fn recipient(db: &Connection) -> Result<String> {
    db.one("SELECT backup_recipient FROM ship", ())
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SavedBackup {
    /// Its full path. One in the ship's own folder does not count.
    #[schema(value_type = Option<String>)]
    pub file: Option<PathBuf>,
}

/// Says that an unconfirmed download has been stored whole, so that it counts as a backup.
#[utoipa::path(post, path = "/v1/backups/saved", request_body = SavedBackup, responses((status = OK, body = Backups)))]
async fn confirm_backup(call: Call, Body(saved): Body<SavedBackup>) -> Reply<Backups> {
    Ok(Json(note_downloaded(call, saved.file).await?.into()))
}

async fn note_downloaded(call: Call, file: Option<PathBuf>) -> Result<Schedule> {
    call.ship
        .write(move |ship, tx| {
            if ship.state::<Downloads>().0.lock().get(&call.caller.holder) != Some(&recipient(tx)?) {
                let message = "You have downloaded no backup since the ship started or its kit was replaced.";
                return Err(Error::conflict("no_download", message));
            }
            super::note_made(ship, tx, &call.caller.name, file.as_deref())
        })
        .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BackupPlace {
    /// On the ship's machine. Default: the folder for scheduled backups, or else `backups` in the ship's, where
    /// it does not count as the last backup.
    #[schema(value_type = Option<String>)]
    pub folder: Option<PathBuf>,
}

/// Writes a backup into a folder now.
#[utoipa::path(post, path = "/v1/backups", request_body = BackupPlace, responses((status = OK, body = Backups)))]
async fn make_backup(call: Call, Body(place): Body<BackupPlace>) -> Reply<Backups> {
    let folder = super::chosen_folder(&call.ship, place.folder).await?;
    let made = super::make(&call.ship, folder, "manual", move |ship, tx, written| {
        super::note_made(ship, tx, &call.caller.name, Some(&written))
    });
    Ok(Json(made.await?.into()))
}

/// The backup schedule, and how the last backup went.
#[utoipa::path(get, path = "/v1/settings/backups", responses((status = OK, body = Backups)))]
async fn get_backups(call: Call) -> Reply<Backups> {
    call.read(|_, db| Ok(Schedule::load(db)?.into())).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleChange {
    /// A full path on the ship's machine. Empty text ends scheduled backups.
    pub folder: Option<String>,
    pub every_hours: Option<u32>,
    pub keep: Option<usize>,
    pub version: Option<Edition>,
}

/// Changes the backup schedule. A new folder gets a backup at once.
#[utoipa::path(put, path = "/v1/settings/backups", request_body = ScheduleChange, responses((status = OK, body = Backups)))]
async fn schedule_backups(call: Call, Body(change): Body<ScheduleChange>) -> Reply<Backups> {
    call.write(move |call, tx| {
        let before = Schedule::load(tx)?;
        Edition::of(&terms(&before)).require(change.version.as_ref())?;
        let mut after = Schedule {
            every_hours: change.every_hours.unwrap_or(before.every_hours),
            keep: change.keep.unwrap_or(before.keep),
            ..before.clone()
        };
        if !(1..=limits::BACKUP_HOURS_MAX).contains(&after.every_hours) {
            return Err(Error::invalid(format!("`every_hours` must be from 1 to {}.", limits::BACKUP_HOURS_MAX)));
        }
        if !(1..=limits::BACKUPS_KEPT_MAX).contains(&after.keep) {
            return Err(Error::invalid(format!("`keep` must be from 1 to {}.", limits::BACKUPS_KEPT_MAX)));
        }
        if let Some(folder) = change.folder {
            let folder = Some(folder).filter(|folder| !folder.is_empty());
            after.folder = folder.map(|folder| super::checked_folder(folder.as_ref())).transpose()?;
        }
        if after.folder != before.folder {
            after.last_scheduled_at = None;
            after.problem = None;
        }
        after.save(tx)?;
        call.act("settings.backups", "changed the backup schedule").change(terms(&before), terms(&after)).record(tx)?;
        Ok(after.into())
    })
    .await
}
