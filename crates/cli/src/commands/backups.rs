//! `qdctl backup`, `qdctl backups` and `qdctl restore`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use quarterdeck_node::{OpenShip, Options, api};
use serde_json::json;

use crate::{
    call::Call,
    files,
    member::{columns, member},
    output::{self, Column},
    session::Session,
    target::{KeystoreChoice, Target, usage},
};

const SCHEDULE: &[Column] = columns!(
    api::BackupSchedule,
    [
        ("Folder", folder),
        ("Every (hours)", every_hours),
        ("Keep", keep),
        ("Last backup", last_at),
        ("Last file", last_file),
        ("Problem", problem)
    ]
);

const DRILL: &[Column] = columns!(
    api::Drill,
    [
        ("Ship", name),
        ("DID", did),
        ("Ends at", made_at),
        ("File of a move", is_move),
        ("Made by a halted copy", was_halted),
        ("Agents", agents),
        ("Beliefs", beliefs),
        ("Events", events),
        ("Peers", peers),
        ("Crew", crew),
        ("Receipts", receipts),
        ("Shares to review", pending_shares),
        ("Log entries", log_size)
    ]
);

/// The ship counts the backup only once the file is whole.
pub async fn save(session: &Session, file: &Path) -> Result<()> {
    files::download(session, Call::get(&["backup"]).query(api::Download { unconfirmed: Some(true) }), file).await?;
    let saved = api::SavedBackup { file: Some(std::path::absolute(file)?) };
    session.fetch(&Call::post(&["backups", "saved"]).body(saved)).await.map(drop)
}

/// Folders are full paths on the ship's machine.
#[derive(Subcommand)]
pub enum OnShip {
    /// Show the schedule, and how the last backup went
    Show,
    /// Change the schedule; it runs while the ship does
    Schedule {
        /// Empty text ends scheduled backups
        #[arg(long, value_name = "DIR")]
        folder: Option<String>,
        #[arg(long)]
        every_hours: Option<u32>,
        /// How many scheduled backups to keep
        #[arg(long)]
        keep: Option<usize>,
    },
    /// Have the ship write a backup into a folder now
    Now {
        /// [default: the schedule's]
        #[arg(long, value_name = "DIR")]
        folder: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Backups {
    #[command(flatten)]
    OnShip(OnShip),
    /// Open a backup with its kit, check it and say what it holds; it needs no ship and changes nothing
    Drill {
        file: PathBuf,
        #[arg(long, value_name = "FILE")]
        kit: PathBuf,
    },
}

impl Backups {
    pub async fn run(self, target: &Target) -> Result<()> {
        match self {
            Self::OnShip(command) => target.with_session(async |session| command.run(session).await).await,
            Self::Drill { file, kit } => {
                let kits = [files::read_kit(&kit)?];
                let held = json!(output::waiting("Checking", quarterdeck_node::drill(&file, &kits)).await?);
                if target.json {
                    return output::json(&held);
                }
                output::line("The kit opens this file, and it is sound.")?;
                output::record(&held, DRILL)
            }
        }
    }
}

impl OnShip {
    async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Show => session.show(Call::get(&["settings", "backups"]), SCHEDULE).await,
            Self::Schedule { folder, every_hours, keep } => {
                let body = api::ScheduleChange { folder, every_hours, keep, version: None };
                session.show(Call::put(&["settings", "backups"]).body(body), SCHEDULE).await
            }
            Self::Now { folder } => {
                session
                    .value(
                        Call::post(&["backups"]).body(api::BackupPlace { folder: folder.map(PathBuf::from) }),
                        member!(api::BackupSchedule, last_file),
                    )
                    .await
            }
        }
    }
}

#[derive(Args)]
pub struct Restore {
    file: PathBuf,
    /// The kit that the ship had when the backup was made. If it has been replaced since, give the newest too
    #[arg(long, value_name = "FILE", required = true)]
    kit: Vec<PathBuf>,
    /// Where the restored ship's new key is kept
    #[arg(long, value_enum, default_value = "keychain")]
    keystore: KeystoreChoice,
}

impl Restore {
    pub async fn run(self, target: &Target) -> Result<()> {
        let home = target.new_home()?;
        ensure!(self.kit.len() <= 2, usage("--kit goes twice at most: the backup's kit, and the newest"));
        let kits = self.kit.iter().map(|path| files::read_kit(path)).collect::<Result<Vec<_>>>()?;
        let keystore = self.keystore.prepare().await?;
        let ship =
            output::waiting("Restoring", OpenShip::restore(&home, &self.file, &kits, keystore, Options::default()))
                .await?;
        target.introduce(ship).await?;
        for (file, kit) in self.kit.iter().zip(&kits).filter(|_| kits.len() > 1) {
            if quarterdeck_node::test_kit(&home, &kit.words().join(" "))?.valid {
                output::note(&format!(
                    "The ship's kit is the one in {}. The other can no longer recover it.",
                    file.display()
                ));
            }
        }
        output::note(
            "The ship is paused. Run it, see who has answered with `qdctl ship restored`, then `qdctl ship resume`.",
        );
        Ok(())
    }
}
