//! `qdctl trust policy` on whole files: trying a draft, import and export.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use quarterdeck_node::parse_request;
use serde_json::{Value, json};

use super::policies::POLICY;
use crate::{call::Call, files, output, session::Session};

#[derive(Subcommand)]
pub enum Workbench {
    /// Run a draft over every past share and list the verdicts that would change; saves nothing
    Replay {
        /// One policy as JSON. With the id of a policy in force, it is a change to that one
        file: PathBuf,
        /// Try deleting that policy instead
        #[arg(long)]
        delete: bool,
    },
    /// Show whom each rule of a draft reaches today, and why it may never fire
    Analyse { file: PathBuf },
    /// Import a policy, a list of them or an export, all or nothing
    Import { file: PathBuf },
    /// Print the policies in force, in the form that import takes
    Export,
}

impl Workbench {
    pub async fn run(self, session: &Session) -> Result<()> {
        let draft = |file: PathBuf| anyhow::Ok(parse_request::<Value>(files::read_text(&file)?.as_bytes())?);
        let post = |action, body| Call::post(&["federation", "policies", action]).body(body);
        let (call, print): (Call, fn(&Value) -> Result<()>) = match self {
            Self::Replay { file, delete } => {
                (post("replay", json!({"policy": draft(file)?, "delete": delete})), print_replay)
            }
            Self::Analyse { file } => (post("analyse", json!({"policy": draft(file)?})), |analysis| {
                let columns = [("Agents reached", "/reach_count"), ("On", "/peers"), ("Problem", "/warnings")];
                output::section("Rules, in order", analysis, "/rules", &columns)
            }),
            Self::Import { file } => (post("import", json!({"text": files::read_text(&file)?})), |imported| {
                output::section("Imported", imported, "/policies", POLICY)
            }),
            Self::Export => (Call::get(&["federation", "policies", "export"]), output::json),
        };
        session.present(call, print).await.map(drop)
    }
}

fn print_replay(replay: &Value) -> Result<()> {
    output::record(replay, &[("Shares examined", "/examined"), ("Verdicts that change", "/changed_count")])?;
    let columns = [
        ("Share", "/share_id"),
        ("From", "/sender_id"),
        ("Now", "/before"),
        ("With the draft", "/after"),
        ("Preview", "/preview"),
    ];
    output::section("Changes, the newest 500", replay, "/changes", &columns)
}
