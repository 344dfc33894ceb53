//! `qdctl beliefs` and `qdctl events`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use quarterdeck_node::api;
use quarterdeck_protocol::ItemId;
use serde_json::Value;

use super::{
    Place, given, number,
    search::{Ask, Search},
};
use crate::{
    call::Call,
    files,
    member::{columns, list, member},
    output::{self, Column},
    session::Session,
};

const BELIEF: &[Column] = columns!(
    api::Item,
    [
        ("Id", id),
        ("Agent", agent),
        ("Confidence", flat(said).confidence),
        ("From", foreign_origin?.flat(hop).source_agent),
        ("Conclusion", flat(said).conclusion)
    ]
);

const EVENT: &[Column] = columns!(
    api::Item,
    [
        ("Id", id),
        ("Agent", agent),
        ("Type", flat(said).r#type),
        ("From", foreign_origin?.flat(hop).source_agent),
        ("Data", flat(said).data)
    ]
);

/// An item of either kind, in a list that is about something else.
pub const SUMMARY: &[Column] = columns!(
    api::Item,
    [("Id", id), ("Agent", agent), ("Status", status), ("Summary", flat(said).conclusion | flat(said).data)]
);

pub const WITHDRAWN: &[Column] = columns!(api::Item, [("Withdrawn", withdrawal?.cause), ("Why", withdrawal?.reason)]);

const ITEM: &[Column] = columns!(
    api::Item,
    [
        ("Id", id),
        ("Status", status),
        ("Agent", agent),
        ("Workspace", workspace),
        ("Scope", scope),
        ("Type", flat(said).r#type),
        ("Conclusion", flat(said).conclusion),
        ("Confidence", flat(said).confidence),
        ("Data", flat(said).data),
        ("Recorded", created_at),
        ("Claims to date from", flat(said).original_date),
        ("Hash", hash),
        ("Replaces", flat(said).replaces),
        ("Replaced by", replaced_by),
        ("Withdrawal", withdrawal?.withdrawal_id)
    ]
);

const ORIGIN: &[Column] = columns!(
    api::ItemDetail,
    [
        ("From agent", flat(item).foreign_origin?.flat(hop).source_agent),
        ("From ship", received_from),
        ("Brought from", brought_from),
        ("Also read by", team_readers),
        ("In share", flat(item).foreign_origin?.flat(hop).share_id),
        ("Original id", flat(item).foreign_origin?.flat(hop).original_id)
    ]
);

#[derive(Subcommand)]
pub enum Beliefs {
    /// Record a belief, and print its id
    Add {
        conclusion: String,
        /// From 0 to 1. A correction of an imported belief that has none needs none
        #[arg(long, value_parser = number, required_unless_present = "replaces")]
        confidence: Option<f64>,
        /// A content type for policies to match
        #[arg(long = "type")]
        kind: Option<String>,
        /// The events and beliefs that it rests on
        #[arg(long, value_delimiter = ',', value_name = "IDS")]
        supported_by: Vec<ItemId>,
        /// Beliefs that it corrects. They are withdrawn wherever they went, and it is offered to the same recipients
        #[arg(long, value_delimiter = ',', value_name = "IDS")]
        replaces: Vec<ItemId>,
        /// Why, for those who hold them
        #[arg(long, requires = "replaces")]
        reason: Option<String>,
        #[command(flatten)]
        owner: Owner,
    },
    /// List or search beliefs, newest first
    List(Search),
    /// Find the beliefs that best answer a question, with the matching words in brackets
    Ask(Ask),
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
    /// Find the events that best answer a question
    Ask(Ask),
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

impl Beliefs {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add { conclusion, confidence, kind, supported_by, replaces, reason, owner } => {
                let Owner { agent, place: Place { workspace, scope } } = owner;
                let body = api::NewBelief {
                    conclusion,
                    confidence,
                    r#type: kind,
                    supported_by: given(supported_by),
                    replaces: given(replaces),
                    reason,
                    agent,
                    workspace,
                    scope,
                };
                session.present(Call::post(&["beliefs"]).body(body), print_recorded).await.map(drop)
            }
            Self::Retract { id, reason } => {
                let call = Call::post(&["beliefs", &id, "retract"]).body(api::Reasoned { reason });
                session
                    .show(
                        call,
                        columns!(
                            api::Retracted,
                            [("Retracted", belief_id), ("Ships told", ships_told), ("Withdrawal", withdrawal_id)]
                        ),
                    )
                    .await
            }
            Self::List(search) => search.run(session, list!(api::Beliefs, beliefs), BELIEF).await,
            Self::Ask(ask) => ask.run(session, list!(api::Beliefs, beliefs)).await,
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
                let Owner { agent, place: Place { workspace, scope } } = owner;
                let mut attachments = Vec::new();
                for path in attach {
                    let name = path.file_name().unwrap_or_default().display().to_string();
                    let call = Call::post(&["attachments"]).query(api::Upload { name, agent: agent.clone() });
                    attachments.push(serde_json::from_value(files::upload(session, call, &path).await?)?);
                }
                let body =
                    api::NewEvent { r#type: kind, data, attachments: Some(attachments), agent, workspace, scope };
                session.value(Call::post(&["events"]).body(body), member!(api::RecordedEvent, event_id)).await
            }
            Self::List(search) => search.run(session, list!(api::Events, events), EVENT).await,
            Self::Ask(ask) => ask.run(session, list!(api::Events, events)).await,
            Self::Show { id } => show(session, &id).await,
        }
    }
}

/// The id alone goes to standard output, so that a shell can capture it.
fn print_recorded(belief: &Value) -> Result<()> {
    for offer in member!(api::RecordedBelief, correction?.offers).rows(belief) {
        let cells = columns!(
            api::CorrectionOffer,
            [("To", recipient_id), ("Status", status), ("Share", share_id), ("Why", why)]
        );
        let words: Vec<_> = output::cells(offer, cells).into_iter().filter(|cell| !cell.is_empty()).collect();
        output::note(&format!("Offer to {}", words.join("  ")));
    }
    output::line(&output::text(member!(api::RecordedBelief, belief_id).of(belief)))
}

async fn show(session: &Session, id: &str) -> Result<()> {
    let print = |item: &Value| {
        output::record(item, &[ITEM, WITHDRAWN, ORIGIN].concat())?;
        output::section(
            "Attachments",
            item,
            member!(api::Item, flat(said).attachments),
            columns!(api::Attachment, [("Name", name), ("Bytes", size), ("Hash", hash)]),
        )?;
        let columns = [SUMMARY, WITHDRAWN].concat();
        output::section("Rests on", item, member!(api::ItemDetail, support), &columns)?;
        output::section("Replaces", item, member!(api::ItemDetail, replaced), &columns)
    };
    session.present(Call::get(&["items", id]), print).await.map(drop)
}

/// The node's own parser, so that a duplicate member or a huge integer is refused here rather than altered on the way.
pub fn strict_json(text: &str) -> Result<Value, String> {
    quarterdeck_protocol::json::parse(text.as_bytes()).map_err(|error| error.to_string())
}
