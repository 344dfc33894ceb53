//! `qdctl alerts`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Subcommand};
use quarterdeck_node::api;
use serde_json::Value;

use crate::{
    call::Call,
    files,
    member::{columns, pick},
    output::{self, Column},
    session::Session,
};

const PATH: &[&str] = &["settings", "alerts"];

/// The URL's path is a secret, so only `--json` prints it.
const ALERTS: &[Column] = columns!(
    api::Alerts,
    [
        ("Sent to", origin),
        ("Signing secret (shown once)", secret),
        ("Quiet time (minutes)", quiet_minutes),
        ("Last try", last_delivery?.time),
        ("Delivered", last_delivery?.delivered),
        ("Problem", last_delivery?.problem),
        ("Next try", next_try_at)
    ]
);

#[derive(Subcommand)]
pub enum Alerts {
    /// Show where alerts go, and how the last one fared
    Show,
    /// Send alerts to a URL, and print the new secret that signs them
    #[command(group = ArgGroup::new("change").args(["to", "to_file", "quiet_minutes"]).required(true).multiple(true))]
    Set {
        /// Where to post them
        #[arg(long, value_name = "URL")]
        to: Option<String>,
        /// A file that holds that URL, which other users cannot see as they can a flag
        #[arg(long, value_name = "FILE", conflicts_with = "to")]
        to_file: Option<PathBuf>,
        /// The least time between two alerts, unless one is about a compromise
        #[arg(long)]
        quiet_minutes: Option<u32>,
    },
    /// Send a test alert now; exit status 1 if it does not arrive
    Test,
    /// Send no more alerts
    Off,
}

impl Alerts {
    pub async fn run(self, session: &Session) -> Result<()> {
        let change = |url, quiet_minutes| Call::put(PATH).body(api::AlertsChange { url, quiet_minutes });
        let call = match self {
            Self::Show => Call::get(PATH),
            Self::Off => change(Some(String::new()), None),
            Self::Set { to, to_file, quiet_minutes } => {
                let url = to_file.as_deref().map(files::read_text).transpose()?.or(to);
                let is_empty = url.as_ref().is_some_and(|url| url.trim().is_empty());
                ensure!(!is_empty, "The URL is empty. To stop alerts, run `qdctl alerts off`.");
                change(url, quiet_minutes)
            }
            Self::Test => return test(session).await,
        };
        session.present(call, print).await.map(drop)
    }
}

fn print(alerts: &Value) -> Result<()> {
    if pick!(alerts as api::Alerts, origin).is_null() {
        return output::line("Alerts are off.");
    }
    if pick!(alerts as api::Alerts, exposed) == true {
        output::note(
            "The URL and its secret are from before a restore or a compromise. If others may know them, set a new URL.",
        );
    }
    output::record(alerts, ALERTS)
}

async fn test(session: &Session) -> Result<()> {
    let alerts = session.present(Call::post(&["settings", "alerts", "test"]), print).await?;
    match pick!(alerts as api::Alerts, last_delivery?.problem).as_str() {
        Some(problem) => bail!("The test alert did not arrive. {problem}"),
        None => Ok(()),
    }
}
