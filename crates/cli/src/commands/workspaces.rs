//! `qdctl workspaces`.

use anyhow::Result;
use clap::Subcommand;
use quarterdeck_node::api;
use serde_json::Value;

use super::replacing;
use crate::{
    call::Call,
    member::{columns, list, member, pick},
    output::{self, Column},
    session::{Paging, Session},
};

pub const TEAM: &[Column] =
    columns!(api::Workspace, [("Workspace", name), ("Read together by", agents), ("Former agents", former_agents)]);

#[derive(Subcommand)]
pub enum Workspaces {
    /// List the workspaces that have a team
    List(Paging),
    /// Show who reads a workspace together
    Show { name: String },
    /// Name the whole team. Each then reads all that the others have recorded there
    Set {
        name: String,
        /// Separated by commas
        #[arg(long, required = true, value_delimiter = ',', value_name = "NAMES")]
        agents: Vec<String>,
        /// Also let the team read what came from elsewhere, and was let in for one of them alone
        #[arg(long)]
        include_received: bool,
        /// Have the team no longer read the items of those who have left or been retired
        #[arg(long)]
        drop_former: bool,
    },
    /// End the team, so that each agent reads only its own items there
    End { name: String },
}

impl Workspaces {
    pub async fn run(self, session: &Session) -> Result<()> {
        let put = |name: &str, agents, former_agents, include_received| {
            Call::put(&["workspaces", name]).body(api::WorkspaceChange {
                agents,
                former_agents,
                include_received,
                version: None,
            })
        };
        let call = match self {
            Self::List(paging) => {
                return session
                    .list(Call::get(&["workspaces"]), list!(api::Workspaces, workspaces), TEAM, paging)
                    .await;
            }
            Self::Show { name } => Call::get(&["workspaces", &name]),
            Self::Set { name, agents, include_received, drop_former } => {
                put(&name, agents, replacing(Vec::new(), drop_former), Some(include_received))
            }
            Self::End { name } => put(&name, Vec::new(), None, None),
        };
        session.present(call, print).await.map(drop)
    }
}

fn print(workspace: &Value) -> Result<()> {
    output::record(workspace, TEAM)?;
    if output::text(pick!(workspace as api::Workspace, agents)).is_empty() {
        output::note("No agents read it together. Each reads only its own items there.");
    }
    let item = columns!(api::KeptApart, [("Id", id), ("Read by", agent), ("Preview", preview)]);
    output::section("Received for one agent alone", workspace, member!(api::WorkspaceDetail, kept_apart_items), item)?;
    let apart = pick!(workspace as api::WorkspaceDetail, kept_apart);
    if *apart != 0 {
        output::note(&format!(
            "Received items that only one agent reads: {apart}. `set --include-received` lets the team read them."
        ));
    }
    Ok(())
}
