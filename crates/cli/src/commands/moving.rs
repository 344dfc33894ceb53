//! `qdctl move-out` and `qdctl move-in`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use quarterdeck_node::{OpenShip, Options, api};

use super::ship::SHIP;
use crate::{
    call::Call,
    files,
    member::member,
    output,
    session::Session,
    target::{KeystoreChoice, Target, usage},
};

#[derive(Args)]
pub struct MoveOut {
    /// A new file, which only the kit opens. With --url, a full path on the ship's machine
    #[arg(required_unless_present = "undo")]
    file: Option<PathBuf>,
    /// Let the ship run here again. Only if its file was never moved in
    #[arg(long, conflicts_with = "file")]
    undo: bool,
}

impl MoveOut {
    pub async fn run(self, target: &Target) -> Result<()> {
        let Some(file) = self.file else { return undo(target).await };
        let file = if target.url.is_some() { file } else { std::path::absolute(file)? };
        let call = Call::post(&["ship", "move-out"]).body(api::MoveFile { file });
        target.with_session(async |session| session.value(call, member!(api::MoveFile, file)).await).await?;
        output::note("The ship no longer runs here. On the new computer, run `qdctl move-in FILE --kit FILE`.");
        Ok(())
    }
}

async fn undo(target: &Target) -> Result<()> {
    ensure!(target.url.is_none(), usage("--undo needs the ship's folder"));
    let ship = OpenShip::stay(&target.home()?, target.passphrase()?, Options::default()).await?;
    let session = Session::new(ship.client()?, Some(ship), target.json);
    let shown = session.show(Call::get(&["ship"]), &SHIP[..3]).await;
    session.close().await;
    output::note("Delete the file of the move. Moving it in now would halt one of the two copies.");
    shown
}

#[derive(Args)]
pub struct MoveIn {
    /// The file that `move-out` wrote
    file: PathBuf,
    #[arg(long, value_name = "FILE")]
    kit: PathBuf,
    /// Where the ship's keys are kept on this computer
    #[arg(long, value_enum, default_value = "keychain")]
    keystore: KeystoreChoice,
}

impl MoveIn {
    pub async fn run(self, target: &Target) -> Result<()> {
        let home = target.new_home()?;
        let kit = files::read_kit(&self.kit)?;
        let keystore = self.keystore.prepare().await?;
        let moving = OpenShip::move_in(&home, &self.file, &kit, keystore, Options::default());
        target.introduce(output::waiting("Moving in", moving).await?).await?;
        output::note(
            "Run the ship, and see with `qdctl status` that its settings fit here. Then delete the file and the old folder.",
        );
        Ok(())
    }
}
