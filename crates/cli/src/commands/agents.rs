//! `qdctl agents` and `qdctl feed`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::replacing;
use crate::{
    call::Call,
    output::{self, Column},
    session::{Paging, Session},
};

const AGENT: &[Column] = &[
    ("Name", "/name"),
    ("Status", "/status"),
    ("Rank", "/rank"),
    ("DID", "/did"),
    ("Qualifications", "/qualifications"),
    ("Skills", "/skills"),
    ("Trust", "/trust"),
    ("Moved to", "/moved_to"),
    ("Born", "/born_at"),
    ("Has a token", "/has_token"),
];

const ENTRY: &[Column] = &[("Time", "/time"), ("Kind", "/kind"), ("Message", "/message")];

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
    fn body(self) -> Value {
        let qualifications = replacing(self.qualification, self.no_qualifications);
        json!({"rank": self.rank, "qualifications": qualifications, "skills": replacing(self.skill, self.no_skills)})
    }
}

impl Agents {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add { name, record } => {
                let mut body = record.body();
                body["name"] = name.into();
                session.show(Call::post(&["agents"]).body(body), &[("DID", "/did"), ("Token", "/token")]).await
            }
            Self::Update { name, record } => {
                session.show(Call::put(&["agents", &name]).body(record.body()), AGENT).await
            }
            Self::Outcome { name, outcome, reason } => {
                let body = json!({"success": outcome == "good", "reason": reason});
                session.show(Call::post(&["agents", &name, "outcomes"]).body(body), &[("Trust", "/trust")]).await
            }
            Self::List(paging) => session.list(Call::get(&["agents"]), "agents", &AGENT[..4], paging).await,
            Self::Show { name } => session.present(Call::get(&["agents", &name]), print).await.map(drop),
            Self::Token { name } => session.value(Call::post(&["agents", &name, "token"]), "token").await,
            Self::Reissue { name } => {
                session
                    .show(Call::post(&["agents", &name, "certificate"]), &[("Issued again", "/certificates_reissued")])
                    .await
            }
            Self::Revoke { name } => {
                session.confirm(Call::delete(&["agents", &name, "token"]), "The token no longer works.").await
            }
        }
    }
}

fn print(agent: &Value) -> Result<()> {
    output::record(agent, AGENT)?;
    let columns = [("Ship", "/ship_name"), ("Joined", "/joined_at"), ("Departed", "/departed_at")];
    output::section("Served on", agent, "/assignments", &columns)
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
        let call = Call::get(&["feed"]).query("agent", self.agent);
        if self.newest.is_some() {
            let print = |feed: &Value| output::section_or("No entries.", "Newest first", feed, "/entries", ENTRY);
            return session
                .present(call.query("newest", Some(true)).query("limit", self.newest), print)
                .await
                .map(drop);
        }
        if !self.follow {
            return session.list(call, "entries", ENTRY, self.paging).await;
        }
        session.require_running("--follow")?;
        let mut cursor = self.paging.cursor;
        loop {
            let page = session.fetch(&call.clone().query("wait", Some(20)).query("cursor", cursor.as_ref())).await?;
            for entry in page["entries"].as_array().into_iter().flatten() {
                session.print_line(entry, &output::cells(entry, ENTRY))?;
                cursor = Some(output::text(&entry["cursor"]));
            }
        }
    }
}
