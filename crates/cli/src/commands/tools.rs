//! Commands that need no ship of the user's.

use anyhow::Result;
use clap::CommandFactory;
use quarterdeck_node::{console, practice::Fleet};

use crate::{Cli, output};

pub async fn demo() -> Result<()> {
    // A closed pipe must not interrupt the fleet, which has folders to remove.
    let fleet = Fleet::start(|step: &str| drop(output::line(step))).await?;
    fleet.stop().await;
    Ok(())
}

pub fn openapi(of_console: bool) -> Result<()> {
    let document = if of_console { console::openapi() } else { quarterdeck_node::openapi() };
    output::raw(document.to_pretty_json()? + "\n")
}

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "qdctl", &mut script);
    output::raw(script)
}
