//! `qdctl`: flags and printing over a ship's API. The rules live in the node.

mod call;
mod commands;
mod files;
mod member;
mod output;
mod session;
mod target;
mod times;

use std::process::ExitCode;

use clap::Parser;

/// Run and operate a Quarterdeck ship.
#[derive(Parser)]
#[command(name = "qdctl", version, after_help = "Exit status: 0 done, 1 refused or failed, 2 bad usage.")]
struct Cli {
    #[command(flatten)]
    target: target::Target,
    #[command(subcommand)]
    command: commands::Command,
}

/// A share makes thousands of small allocations, and the system's allocator takes an eighth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let Err(error) = cli.command.run(&cli.target).await else {
        return ExitCode::SUCCESS;
    };
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        usage.exit();
    }
    // The reader, such as `head`, has all that it wanted.
    if error.is::<output::Closed>() {
        return ExitCode::SUCCESS;
    }
    output::note(&format!("error: {error:#}"));
    ExitCode::FAILURE
}
