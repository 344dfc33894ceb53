//! `qdctl agents` and `qdctl feed`.

use anyhow::Result;
use clap::{Args, Subcommand};
use quarterdeck_node::api;
use serde_json::Value;

use super::replacing;
use crate::{
    call::Call,
    member::{columns, list, member, pick},
    output::{self, Column},
    session::{Paging, Session},
};

const AGENT: &[Column] = columns!(
    api::Agent,
    [
        ("Name", name),
        ("Status", status),
        ("Rank", rank),
        ("DID", did),
        ("Qualifications", qualifications),
        ("Skills", skills),
        ("Trust", trust),
        ("Moved to", moved_to),
        ("Born", born_at),
        ("Has a token", has_token)
    ]
);

const ENTRY: &[Column] = columns!(api::FeedEntry, [("Time", time), ("Kind", kind), ("Message", message)]);

#[derive(Subcommand)]
pub enum Agents {
    /// Give birth to an agent, and print its token once
    Add {
        #[arg(long)]
        name: String,
        #[command(flatten)]
        record: Record,
    },
    /// Replace an agent's rank, qualifications or skills
    Update {
        name: String,
        #[command(flatten)]
        record: Record,
    },
    /// Record how a piece of an agent's work turned out, which moves its trust
    Outcome {
        name: String,
        #[arg(value_parser = ["good", "bad"])]
        outcome: String,
        #[arg(long)]
        reason: Option<String>,
    },
    /// List the agents
    List(Paging),
    /// Show one agent; --json includes its birth certificate
    Show { name: String },
    /// Print a new token for an agent; the old one stops working
    Token { name: String },
    /// Issue again an agent's certificates that a compromise voided
    Reissue { name: String },
    /// Revoke an agent's token
    Revoke { name: String },
    /// End an agent's work for good: it leaves peers' lists and takes no more shares. Its items stay
    Retire { name: String },
}

#[derive(Args)]
pub struct Record {
    #[arg(long)]
    rank: Option<String>,
    /// May be repeated
    #[arg(long)]
    qualification: Vec<String>,
    /// May be repeated
    #[arg(long)]
    skill: Vec<String>,
    /// Remove all qualifications
    #[arg(long, conflicts_with = "qualification")]
    no_qualifications: bool,
    /// Remove all skills
    #[arg(long, conflicts_with = "skill")]
    no_skills: bool,
}

impl Record {
    fn change(self) -> api::AgentChange {
        api::AgentChange {
            rank: self.rank,
            qualifications: replacing(self.qualification, self.no_qualifications),
            skills: replacing(self.skill, self.no_skills),
            version: None,
        }
    }
}

impl Agents {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add { name, record } => {
                let api::AgentChange { rank, qualifications, skills, .. } = record.change();
                let body = api::NewAgent { name, rank, qualifications, skills };
                session
                    .show(
                        Call::post(&["agents"]).body(body),
                        columns!(api::BornAgent, [("DID", did), ("Token", token)]),
                    )
                    .await
            }
            Self::Update { name, record } => {
                session.show(Call::put(&["agents", &name]).body(record.change()), AGENT).await
            }
            Self::Outcome { name, outcome, reason } => {
                let body = api::Outcome { success: outcome == "good", reason };
                session
                    .show(
                        Call::post(&["agents", &name, "outcomes"]).body(body),
                        columns!(api::Agent, [("Trust", trust)]),
                    )
                    .await
            }
            Self::List(paging) => {
                session.list(Call::get(&["agents"]), list!(api::Agents, agents), &AGENT[..4], paging).await
            }
            Self::Show { name } => session.present(Call::get(&["agents", &name]), print).await.map(drop),
            Self::Token { name } => {
                session.value(Call::post(&["agents", &name, "token"]), member!(api::AgentToken, token)).await
            }
            Self::Reissue { name } => {
                session
                    .show(
                        Call::post(&["agents", &name, "certificate"]),
                        columns!(api::Reissued, [("Issued again", certificates_reissued)]),
                    )
                    .await
            }
            Self::Retire { name } => session.confirm(Call::post(&["agents", &name, "retire"]), "Retired.").await,
            Self::Revoke { name } => {
                session.confirm(Call::delete(&["agents", &name, "token"]), "The token no longer works.").await
            }
        }
    }
}

fn print(agent: &Value) -> Result<()> {
    output::record(agent, AGENT)?;
    let columns = columns!(api::Assignment, [("Ship", ship_name), ("Joined", joined_at), ("Departed", departed_at)]);
    output::section("Served on", agent, member!(api::Agent, assignments), columns)
}

#[derive(Args)]
pub struct Feed {
    /// Whose feed, unless the token is an agent's own
    #[arg(long)]
    agent: Option<String>,
    /// Keep waiting, and print each entry on a line as it comes
    #[arg(long, conflicts_with = "limit")]
    follow: bool,
    /// Only the newest N entries, newest first
    #[arg(long, value_name = "N", conflicts_with_all = ["follow", "limit", "cursor"])]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    newest: Option<u32>,
    #[command(flatten)]
    paging: Paging,
}

impl Feed {
    pub async fn run(self, session: &Session) -> Result<()> {
        let query = api::FeedQuery { agent: self.agent, wait: None, newest: None };
        let call = Call::get(&["feed"]);
        let entries = list!(api::Feed, entries);
        if self.newest.is_some() {
            let call = call.query(api::FeedQuery { newest: Some(true), ..query }).limit(self.newest);
            let print = |feed: &Value| output::section_or("No entries.", "Newest first", feed, entries.rows, ENTRY);
            return session.present(call, print).await.map(drop);
        }
        if !self.follow {
            return session.list(call.query(query), entries, ENTRY, self.paging).await;
        }
        session.require_running("--follow")?;
        let call = call.query(api::FeedQuery { wait: Some(20), ..query });
        let mut cursor = self.paging.cursor;
        loop {
            let page = session.fetch(&call.clone().query(api::Page { limit: None, cursor: cursor.clone() })).await?;
            for entry in entries.rows.rows(&page) {
                session.print_line(entry, &output::cells(entry, ENTRY))?;
                cursor = Some(output::text(pick!(entry as api::FeedEntry, cursor)));
            }
        }
    }
}
