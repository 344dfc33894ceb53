//! Making and scheduling backups, and ending the pause after a restore.

use std::{io::Seek, path::PathBuf};

use axum::{
    Json,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use quarterdeck_protocol::Time;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    Schedule,
    restore::{Restore, Restored},
};
use crate::{
    Error, Result,
    api::{Access, Body, Call, Edition, Params, Reply, Routes},
    crew::{self, CrewMember},
    identity::{self, State},
    peers,
    store::{Sql, settings::Setting},
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CAPTAIN, routes!(download_backup))
        .add(Access::CAPTAIN.anytime(), routes!(make_backup))
        .add(Access::CAPTAIN.anytime(), routes!(confirm_backup))
        .add(Access::CREW, routes!(get_backups))
        .add(Access::CAPTAIN, routes!(schedule_backups))
        .add(Access::CREW, routes!(get_restore))
        .add(Access::CAPTAIN.anytime(), routes!(resume_ship))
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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Download {
    /// It counts as a backup only once `POST /v1/backups/saved` says so. Default: once it has been sent.
    unconfirmed: Option<bool>,
}

/// A backup made now, as an age file that only the kit opens.
#[utoipa::path(get, path = "/v1/backup", params(Download), responses((status = OK, body = String, content_type = "application/octet-stream")))]
async fn download_backup(call: Call, Params(download): Params<Download>) -> Result<Response> {
    let file = call.ship.read(|ship, db| {
        let mut file = tempfile::tempfile_in(ship.home())?;
        super::encrypt_snapshot(ship, db, None, &mut file)?;
        file.rewind()?;
        Ok(file)
    });
    let file = file.await?;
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
                super::note_made(&call.ship, &call.caller.name, None).await?;
            }
            Ok::<_, Error>(chunk?)
        }
    });
    Ok((headers, axum::body::Body::from_stream(counted)).into_response())
}

/// Says that an unconfirmed download has been stored whole, so that it counts as a backup.
#[utoipa::path(post, path = "/v1/backups/saved", responses((status = OK, body = Backups)))]
async fn confirm_backup(call: Call) -> Reply<Backups> {
    Ok(Json(super::note_made(&call.ship, &call.caller.name, None).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct BackupPlace {
    /// On the ship's machine. Default: the folder for scheduled backups, or else `backups` in the ship's.
    #[schema(value_type = Option<String>)]
    folder: Option<PathBuf>,
}

/// Writes a backup into a folder now.
#[utoipa::path(post, path = "/v1/backups", request_body = BackupPlace, responses((status = OK, body = Backups)))]
async fn make_backup(call: Call, Body(place): Body<BackupPlace>) -> Reply<Backups> {
    let written =
        super::write_into(&call.ship, super::chosen_folder(&call.ship, place.folder).await?, "manual", None).await?;
    Ok(Json(super::note_made(&call.ship, &call.caller.name, Some(&written)).await?.into()))
}

/// The backup schedule, and how the last backup went.
#[utoipa::path(get, path = "/v1/settings/backups", responses((status = OK, body = Backups)))]
async fn get_backups(call: Call) -> Reply<Backups> {
    call.read(|_, db| Ok(Schedule::load(db)?.into())).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ScheduleChange {
    /// A full path on the ship's machine. Empty text ends scheduled backups.
    folder: Option<String>,
    every_hours: Option<u32>,
    keep: Option<usize>,
    version: Option<Edition>,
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
        if !(1..=8_760).contains(&after.every_hours) {
            return Err(Error::invalid("`every_hours` must be from 1 to 8760."));
        }
        if !(1..=10_000).contains(&after.keep) {
            return Err(Error::invalid("`keep` must be from 1 to 10000."));
        }
        if let Some(folder) = change.folder {
            let folder = Some(folder).filter(|folder| !folder.is_empty());
            after.folder = folder.map(|folder| super::checked_folder(folder.as_ref())).transpose()?;
        }
        if after.folder != before.folder {
            (after.last_scheduled_at, after.problem) = (None, None);
        }
        after.save(tx)?;
        call.act("settings.backups", "changed the backup schedule").change(terms(&before), terms(&after)).record(tx)?;
        Ok(after.into())
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
struct PeerAnswer {
    did: String,
    name: String,
    status: peers::Status,
    trust: quarterdeck_protocol::policy::Trust,
    /// Absent until the peer has told us what we missed.
    answered_at: Option<Time>,
    /// At least this many entries of our log were lost.
    entries_lost: Option<u64>,
    decisions: Option<u64>,
    transfers: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct RestoreReport {
    state: State,
    restore: Option<Restore>,
    /// Those that the ship trusts again once resumed. Block any that were blocked after the backup.
    peers: Vec<PeerAnswer>,
    /// Their tokens are void. Remove any who were removed after the backup.
    crew: Vec<CrewMember>,
}

fn report(db: &rusqlite::Connection) -> Result<RestoreReport> {
    let peers = db.all(
        "SELECT did, name, status, trust, answered_at, entries_lost, decisions, transfers
         FROM peers LEFT JOIN catch_ups ON peer = did WHERE status != 'pending' ORDER BY name",
        (),
    )?;
    Ok(RestoreReport { state: identity::state(db)?, restore: Restored::load(db)?.0, peers, crew: crew::everyone(db)? })
}

/// After a restore or recovery: who has answered, and whom the ship would trust again.
#[utoipa::path(get, path = "/v1/ship/restore", responses((status = OK, body = RestoreReport)))]
async fn get_restore(call: Call) -> Reply<RestoreReport> {
    call.read(|_, db| report(db)).await
}

/// Ends the pause after a restore.
#[utoipa::path(post, path = "/v1/ship/resume", responses((status = OK, body = RestoreReport)))]
async fn resume_ship(call: Call) -> Reply<RestoreReport> {
    call.write(|call, tx| {
        match identity::state(tx)? {
            State::Paused => {
                tx.run("UPDATE ship SET state = ?", State::Active)?;
                Restored(Restored::load(tx)?.0.map(|restore| Restore { resumed_at: Some(tx.now), ..restore }))
                    .save(tx)?;
                let silent: Vec<_> = report(tx)?
                    .peers
                    .into_iter()
                    .filter(|peer| peer.answered_at.is_none())
                    .map(|peer| peer.name)
                    .collect();
                call.act("ship.resume", "resumed the ship after its restore")
                    .change((), json!({"unanswered": silent}))
                    .record(tx)?;
                let ship = call.ship.clone();
                tx.after_commit(move || ship.links.resend_all());
            }
            other => other.require_active()?,
        }
        report(tx)
    })
    .await
}
