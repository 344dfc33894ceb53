//! Backups: a consistent copy of the database, encrypted with age so that only the kit opens it.

pub mod routes;

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use quarterdeck_protocol::{Time, identity::key_event::KeyEvent, limits};
use rusqlite::{Connection, backup::Backup};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    base::{Error, Result, folder, store::Sql},
    core::{
        feature::Feature,
        log::acts::{Act, THE_SHIP},
        settings::{KeptByReset, Setting},
        ship::{Ship, Task, While},
    },
};

const SUFFIX: &str = ".qdbackup";
const LOOK_EVERY: Duration = Duration::from_secs(60);

pub fn feature() -> Feature {
    Feature::default()
        .with(routes::routes())
        .with(KeptByReset::of::<Schedule>())
        .with(Task::new(While::Listening, keep_schedule))
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = BackupSchedule)]
pub struct Schedule {
    /// No backups are scheduled without one.
    #[schema(value_type = Option<String>)]
    pub folder: Option<PathBuf>,
    pub every_hours: u32,
    /// Scheduled backups past this many are deleted, oldest first.
    pub keep: usize,
    /// Of any backup, scheduled or not.
    pub last_at: Option<Time>,
    pub last_scheduled_at: Option<Time>,
    pub last_file: Option<String>,
    /// Why the last scheduled backup failed.
    pub problem: Option<String>,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            folder: None,
            every_hours: limits::BACKUP_HOURS,
            keep: limits::BACKUPS_KEPT,
            last_at: None,
            last_scheduled_at: None,
            last_file: None,
            problem: None,
        }
    }
}

impl Setting for Schedule {
    const NAME: &'static str = "backups";
}

/// A kit's replacement, signed and not committed yet. Only the backup that is written first holds
/// it, so that the new kit can restore that backup.
#[derive(Default, Serialize, Deserialize)]
pub struct Handover {
    pub events: Vec<KeyEvent>,
}

impl Setting for Handover {
    const NAME: &'static str = "handover";
}

/// Copies the reader's snapshot and encrypts it. `new_kit` is a recipient and the events that make it ours.
fn encrypt_snapshot(ship: &Ship, db: &Connection, new_kit: Option<(&str, &Handover)>, out: &mut File) -> Result<()> {
    let stored: String = db.one("SELECT backup_recipient FROM ship", ())?;
    let scratch = folder::scratch(ship.home())?;
    let path = scratch.path().join(folder::DATABASE);
    let mut copy = Connection::open(&path)?;
    copy.execute_batch("PRAGMA synchronous = OFF")?;
    Backup::new(db, &mut copy)?.run_to_completion(i32::MAX, Duration::from_millis(10), None)?;
    new_kit.map(|(_, handover)| handover.save(&copy)).transpose()?;
    copy.close().map_err(|(_, error)| error)?;

    let recipient: age::pq::Recipient =
        new_kit.map_or(&*stored, |(recipient, _)| recipient).parse().map_err(Error::damaged)?;
    let encryptor = age::Encryptor::with_recipients(std::iter::once(&recipient as _)).map_err(Error::internal)?;
    let mut sealed = encryptor.wrap_output(BufWriter::new(out))?;
    io::copy(&mut File::open(&path)?, &mut sealed)?;
    Ok(sealed.finish()?.flush()?)
}

/// Begins the name of each of this ship's backups of one kind.
fn prefix(ship: &Ship, kind: &str) -> String {
    let name: String = ship.name().to_lowercase().chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    format!("{name}-{}-{kind}-", ship.did().rsplit('-').next().unwrap_or_default())
}

async fn write_into(ship: &Ship, folder: PathBuf, kind: &str, new_kit: Option<(String, Handover)>) -> Result<PathBuf> {
    let path =
        folder.join(format!("{}{}{SUFFIX}", prefix(ship, kind), ship.now().to_string().replace([':', '-', '.'], "")));
    ship.read(move |ship, db| {
        fs::create_dir_all(&folder).map_err(|error| folder::file_error(&folder, &error))?;
        let new_kit = new_kit.as_ref().map(|(recipient, handover)| (recipient.as_str(), handover));
        folder::write_with(&path, |file| encrypt_snapshot(ship, db, new_kit, file)).map(|()| path)
    })
    .await
}

async fn chosen_folder(ship: &Ship, named: Option<PathBuf>) -> Result<PathBuf> {
    let scheduled = ship.read(|_, db| Schedule::load(db)).await?.folder;
    checked_folder(&named.or(scheduled).map_or_else(|| std::path::absolute(ship.home().join("backups")), Ok)?)
}

fn checked_folder(path: &Path) -> Result<PathBuf> {
    if path.is_absolute() {
        Ok(path.into())
    } else {
        Err(Error::invalid("`folder` must be a full path on the ship's machine."))
    }
}

pub async fn write_for_new_kit(
    ship: &Ship,
    folder: Option<PathBuf>,
    recipient: &str,
    handover: Handover,
) -> Result<PathBuf> {
    write_into(ship, chosen_folder(ship, folder).await?, "new-kit", Some((recipient.into(), handover))).await
}

async fn note_made(ship: &Ship, actor: &str, file: Option<&Path>) -> Result<Schedule> {
    let file = file.map(|path| path.display().to_string());
    let scheduled = actor == THE_SHIP;
    let act = Act::new(actor, "backup.make", "made a backup").change((), &file);
    ship.write(move |_, tx| {
        let mut schedule = Schedule { last_at: Some(tx.now), last_file: file, ..Schedule::load(tx)? };
        if scheduled {
            schedule.last_scheduled_at = Some(tx.now);
            schedule.problem = None;
        }
        schedule.save(tx)?;
        tx.changed();
        act.record(tx).map(|()| schedule)
    })
    .await
}

/// No peer knows of our own recalls and erasures, so only a new backup keeps a restore from undoing them.
pub fn make_due(db: &Connection) -> Result<()> {
    Schedule { last_scheduled_at: None, ..Schedule::load(db)? }.save(db)
}

/// Makes each scheduled backup when it falls due, which includes at once after a long sleep.
pub async fn keep_schedule(ship: Ship) {
    loop {
        let due = ship.wait_for(LOOK_EVERY, |ship, db| {
            let schedule = Schedule::load(db)?;
            let period = Duration::from_secs(u64::from(schedule.every_hours) * 60 * 60);
            let fresh = schedule.last_scheduled_at.is_some_and(|last| (last..last + period).contains(&ship.now()));
            Ok(schedule.folder.filter(|_| !fresh).map(|folder| (folder, schedule.keep)))
        });
        let outcome = match due.await {
            Ok(Some((folder, keep))) => run_scheduled(&ship, folder, keep).await,
            other => other.map(drop),
        };
        if let Err(error) = outcome {
            tracing::warn!(%error, "the scheduled backup failed");
            let noted = ship.write(|_, tx| {
                tx.changed();
                Schedule { problem: Some(error.message), ..Schedule::load(tx)? }.save(tx)
            });
            noted.await.ok();
            tokio::time::sleep(LOOK_EVERY).await;
        }
        // A busy ship changes all the time, and need not be asked that often.
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn run_scheduled(ship: &Ship, folder: PathBuf, keep: usize) -> Result<()> {
    let written = write_into(ship, folder.clone(), "scheduled", None).await?;
    note_made(ship, THE_SHIP, Some(&written)).await?;
    let prefix = prefix(ship, "scheduled");
    let is_older = |path: &PathBuf| {
        *path != written && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
    };
    let mut older: Vec<_> =
        fs::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path())).filter(is_older).collect();
    older.sort();
    Ok(older.iter().rev().skip(keep - 1).try_for_each(fs::remove_file)?)
}
