//! `qdctl commission`.

use std::{fs, io::Write, path::PathBuf};

use anyhow::Result;
use clap::Args;
use quarterdeck_node::{OpenShip, Options};

use crate::{
    files, output,
    target::{KeystoreChoice, Target},
};

#[derive(Args)]
pub struct Commission {
    /// What the ship calls itself
    #[arg(long)]
    name: String,
    /// A new file for the recovery kit
    #[arg(long, value_name = "FILE")]
    kit: PathBuf,
    /// Where the ship's keys are kept
    #[arg(long, value_enum, default_value = "keychain")]
    keystore: KeystoreChoice,
}

impl Commission {
    pub async fn run(self, target: &Target) -> Result<()> {
        let home = target.new_home()?;
        let keystore = self.keystore.prepare().await?;
        // The kit is on disk before the ship is, so that no ship is ever without one.
        let kit = files::write_new_kit(&self.kit, &self.name, None)?;
        let ship = OpenShip::commission(&home, &self.name, &kit, keystore, Options::default()).await;
        let ship = ship.inspect_err(|_| drop(fs::remove_file(&self.kit)))?;
        writeln!(fs::File::options().append(true).open(&self.kit)?, "\n# {}", ship.did())?;
        target.introduce(ship).await?;
        files::remind_of_kit(&self.kit);
        output::note(
            "The kit alone cannot bring back the ship's records. `qdctl backups schedule --folder DIR` makes backups.",
        );
        Ok(())
    }
}
