//! `qdctl beliefs`, `qdctl events` and `qdctl import`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{Place, given, number};
use crate::{
    call::Call,
    files,
    output::{self, Column},
    session::{Paging, Session},
};

const BELIEF: &[Column] = &[
    ("Id", "/id"),
    ("Agent", "/agent"),
    ("Confidence", "/confidence"),
    ("From", "/foreign_origin/source_agent"),
    ("Conclusion", "/conclusion"),
];

const EVENT: &[Column] = &[
    ("Id", "/id"),
    ("Agent", "/agent"),
    ("Type", "/type"),
    ("From", "/foreign_origin/source_agent"),
    ("Data", "/data"),
];

const ITEM: &[Column] = &[
    ("Id", "/id"),
    ("Status", "/status"),
    ("Agent", "/agent"),
    ("Workspace", "/workspace"),
    ("Scope", "/scope"),
    ("Type", "/type"),
    ("Conclusion", "/conclusion"),
    ("Confidence", "/confidence"),
    ("Data", "/data"),
    ("Recorded", "/created_at"),
    ("Hash", "/hash"),
    ("From agent", "/foreign_origin/source_agent"),
    ("From ship", "/received_from"),
    ("Brought from", "/brought_from"),
    ("In share", "/foreign_origin/share_id"),
    ("Original id", "/foreign_origin/original_id"),
];

#[derive(Subcommand)]
pub enum Beliefs {
    /// Record a belief, and print its id
    Add {
        conclusion: String,
        /// From 0 to 1
        #[arg(long, value_parser = number)]
        confidence: f64,
        /// A content type for policies to match
        #[arg(long = "type")]
        kind: Option<String>,
        /// The events and beliefs that it rests on
        #[arg(long, value_delimiter = ',', value_name = "IDS")]
        supported_by: Vec<String>,
        #[command(flatten)]
        owner: Owner,
    },
    /// List or search beliefs, newest first
    List(Search),
    /// Withdraw a belief, and tell every ship that got it
    Retract {
        id: String,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Show a belief, its origin and what it rests on
    Show { id: String },
}

#[derive(Subcommand)]
pub enum Events {
    /// Record an event, and print its id
    Add {
        #[arg(long = "type")]
        kind: String,
        /// Any JSON value
        #[arg(long, value_parser = strict_json, value_name = "JSON")]
        data: Value,
        /// A file that travels with the event. May be repeated
        #[arg(long, value_name = "FILE")]
        attach: Vec<PathBuf>,
        #[command(flatten)]
        owner: Owner,
    },
    /// List or search events, newest first
    List(Search),
    /// Show an event and its origin
    Show { id: String },
    /// Save an attachment to a new file
    Attachment { hash: String, file: PathBuf },
}

#[derive(Args)]
pub struct Owner {
    /// The agent, unless the token is an agent's own
    #[arg(long)]
    agent: Option<String>,
    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
pub struct Search {
    /// Words that must all occur
    words: Option<String>,
    /// local, foreign, a peer, an agent@peer, a DID or a share's id
    #[arg(long)]
    origin: Option<String>,
    /// Also list what was retracted, recalled or erased
    #[arg(long)]
    withdrawn: bool,
    #[command(flatten)]
    owner: Owner,
    #[command(flatten)]
    paging: Paging,
}

#[derive(Args)]
pub struct Import {
    file: PathBuf,
    /// [default: JSON Lines if the file begins with a brace, and else CSV]
    #[arg(long, value_parser = ["jsonl", "csv"])]
    format: Option<String>,
    #[command(flatten)]
    owner: Owner,
}

impl Import {
    pub async fn run(self, session: &Session) -> Result<()> {
        let call = Call::post(&["import"]).query("format", self.format).query("agent", self.owner.agent);
        let imported = files::upload(session, self.owner.place.filter(call), &self.file).await?;
        if session.json {
            output::json(&imported)
        } else {
            output::record(&imported, &[("Beliefs", "/beliefs"), ("Events", "/events")])
        }
    }
}

impl Beliefs {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add { conclusion, confidence, kind, supported_by, owner } => {
                let body = json!({
                    "conclusion": conclusion, "confidence": confidence, "type": kind,
                    "supported_by": given(supported_by),
                });
                session.value(Call::post(&["beliefs"]).body(owner.add_to(body)), "belief_id").await
            }
            Self::Retract { id, reason } => {
                let call = Call::post(&["beliefs", &id, "retract"]).body(json!({"reason": reason}));
                session.show(call, &[("Retracted", "/belief_id"), ("Ships told", "/ships_told")]).await
            }
            Self::List(search) => search.run(session, "beliefs", BELIEF).await,
            Self::Show { id } => show(session, &id).await,
        }
    }
}

impl Events {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Attachment { hash, file } => {
                files::download(session, Call::get(&["attachments", &hash]), &file).await
            }
            Self::Add { kind, data, attach, owner } => {
                let mut attachments = Vec::new();
                for path in attach {
                    let call = Call::post(&["attachments"]).query("name", path.file_name().map(|name| name.display()));
                    attachments.push(files::upload(session, call.query("agent", owner.agent.as_ref()), &path).await?);
                }
                let body = owner.add_to(json!({"type": kind, "data": data, "attachments": attachments}));
                session.value(Call::post(&["events"]).body(body), "event_id").await
            }
            Self::List(search) => search.run(session, "events", EVENT).await,
            Self::Show { id } => show(session, &id).await,
        }
    }
}

impl Owner {
    fn add_to(self, mut body: Value) -> Value {
        body["agent"] = self.agent.into();
        body["workspace"] = self.place.workspace.into();
        body["scope"] = self.place.scope.into();
        body
    }
}

impl Search {
    async fn run(self, session: &Session, plural: &str, columns: &[Column]) -> Result<()> {
        let call = Call::get(&[plural]).query("q", self.words).query("origin", self.origin);
        let call = call.query("withdrawn", self.withdrawn.then_some(true));
        let call = self.owner.place.filter(call.query("agent", self.owner.agent));
        session.list(call, plural, columns, self.paging).await
    }
}

async fn show(session: &Session, id: &str) -> Result<()> {
    let print = |item: &Value| {
        output::record(item, ITEM)?;
        output::section(
            "Attachments",
            item,
            "/attachments",
            &[("Name", "/name"), ("Bytes", "/size"), ("Hash", "/hash")],
        )?;
        output::section("Rests on", item, "/support", &[("Id", "/id"), ("Summary", "/conclusion|/data")])
    };
    session.present(Call::get(&["items", id]), print).await.map(drop)
}

/// The node's own parser, so that a duplicate member or a huge integer is refused here rather than altered on the way.
pub fn strict_json(text: &str) -> Result<Value, String> {
    quarterdeck_protocol::json::parse(text.as_bytes()).map_err(|error| error.to_string())
}
