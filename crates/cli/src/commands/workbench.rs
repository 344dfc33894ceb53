//! `qdctl trust policy` on whole files: trying a draft, import and export.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use quarterdeck_node::{api, parse_request};
use serde_json::Value;

use super::policies::POLICY;
use crate::{
    call::Call,
    files,
    member::{columns, member},
    output,
    session::Session,
};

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
        let draft = |file: PathBuf| anyhow::Ok(parse_request(files::read_text(&file)?.as_bytes())?);
        let post = |action| Call::post(&["federation", "policies", action]);
        let (call, print): (Call, fn(&Value) -> Result<()>) = match self {
            Self::Replay { file, delete } => {
                (post("replay").body(api::PolicyTrial { policy: draft(file)?, delete: Some(delete) }), print_replay)
            }
            Self::Analyse { file } => {
                (post("analyse").body(api::PolicyTrial { policy: draft(file)?, delete: None }), print_analysis)
            }
            Self::Import { file } => {
                (post("import").body(api::PolicyImport { text: files::read_text(&file)? }), print_imported)
            }
            Self::Export => (Call::get(&["federation", "policies", "export"]), output::json),
        };
        session.present(call, print).await.map(drop)
    }
}

fn print_analysis(analysis: &Value) -> Result<()> {
    let columns = columns!(api::RuleAnalysis, [("Agents reached", reach_count), ("On", peers), ("Problem", warnings)]);
    output::section("Rules, in order", analysis, member!(api::PolicyAnalysis, rules), columns)
}

fn print_imported(imported: &Value) -> Result<()> {
    output::section("Imported", imported, member!(api::PolicyFile, policies), POLICY)
}

fn print_replay(replay: &Value) -> Result<()> {
    output::record(
        replay,
        columns!(api::Replay, [("Shares examined", examined), ("Verdicts that change", changed_count)]),
    )?;
    let columns = columns!(
        api::ReplayChange,
        [
            ("Share", flat(share).share_id),
            ("From", flat(share).sender_id),
            ("Now", before),
            ("With the draft", after),
            ("Preview", flat(share).preview)
        ]
    );
    output::section("Changes, the newest 500", replay, member!(api::Replay, changes), columns)?;
    let columns = columns!(
        api::ReplayOutboxChange,
        [
            ("Share", flat(share).share_id),
            ("From", flat(share).sender_id),
            ("To", flat(share).recipient_id),
            ("Now", before),
            ("With the draft", after),
            ("Preview", flat(share).preview)
        ]
    );
    output::section("Changes, the newest 500", replay, member!(api::Replay, outbox_changes), columns)
}
