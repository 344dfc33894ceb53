//! `qdctl transfer` and `qdctl orders`.

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::{Value, json};

use super::{given, number, replacing};
use crate::{
    call::Call,
    output::{self, CHECK, Column},
    session::{Paging, Session},
};

const POLICIES: [&str; 3] = ["clean_room", "selective", "full"];

const TRANSFER: &[Column] = &[
    ("Transfer", "/transfer_id"),
    ("Agent", "/agent"),
    ("Outgoing", "/outgoing"),
    ("Peer", "/peer_name"),
    ("Status", "/status"),
    ("Stage", "/stage"),
    ("Awaits us", "/awaits_us"),
    ("Memory policy", "/memory_policy"),
    ("Reason", "/reason"),
    ("Stalled", "/stalled"),
    ("Terms", "/terms"),
    ("Beliefs that travel", "/travels/beliefs"),
    ("Events that travel", "/travels/events"),
    ("Beliefs that stay", "/stays/beliefs"),
    ("Events that stay", "/stays/events"),
    ("Claimed rank", "/record/rank"),
    ("Claimed trust", "/record/trust"),
    ("Qualifications", "/abilities/qualifications|/record/qualifications"),
    ("Skills", "/abilities/skills|/record/skills"),
    ("These two travel", "/abilities/travel"),
    ("Needs another name", "/name_clash"),
];

#[derive(Subcommand)]
pub enum Transfer {
    /// Offer an agent to a peer; both captains must then approve
    Propose {
        #[arg(long)]
        agent: String,
        #[arg(long)]
        peer: String,
        /// Scopes that stay behind whatever the policy
        #[arg(long, value_delimiter = ',')]
        withhold_scopes: Vec<String>,
    },
    /// List transfers in both directions, newest first
    List {
        #[arg(long, value_parser = ["pending", "completed", "rejected", "cancelled"])]
        status: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show the terms, the checks, what travels and the history
    Show { id: String },
    /// Approve the present terms for this ship
    Approve {
        id: String,
        /// The terms that `show` gave; the approval fails if they have changed since
        #[arg(long, value_name = "N")]
        terms: Option<u32>,
        /// At the source: scopes that stay behind
        #[arg(long, value_delimiter = ',')]
        withhold_scopes: Vec<String>,
        /// At the source: let the scopes that were withheld before travel
        #[arg(long, conflicts_with = "withhold_scopes")]
        withhold_nothing: bool,
        /// At the destination: the agent's name here
        #[arg(long)]
        name: Option<String>,
        /// At the destination: its rank here [default: ensign]
        #[arg(long)]
        rank: Option<String>,
        /// At the destination: its trust here, from 0 to 1 [default: 0.5]
        #[arg(long, value_parser = number)]
        trust: Option<f64>,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Refuse a transfer or its terms
    Reject {
        id: String,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Call a transfer off; the source can until the agent has departed
    Cancel {
        id: String,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Wait for a transfer to end, with its progress; exit status 1 unless it completed
    Wait { id: String },
}

impl Transfer {
    pub async fn run(self, session: &Session) -> Result<()> {
        let act = |id: &str, action, body| Call::post(&["transfers", id, action]).body(body);
        let call = match self {
            Self::Propose { agent, peer, withhold_scopes } => {
                let body = json!({"agent": agent, "peer": peer, "withhold_scopes": given(withhold_scopes)});
                return session.value(Call::post(&["transfers"]).body(body), "transfer_id").await;
            }
            Self::List { status, paging } => {
                return session
                    .list(Call::get(&["transfers"]).query("status", status), "transfers", &TRANSFER[..8], paging)
                    .await;
            }
            Self::Show { id } => return session.present(Call::get(&["transfers", &id]), print).await.map(drop),
            Self::Wait { id } => return wait(session, Call::get(&["transfers", &id])).await,
            Self::Approve { id, terms, withhold_scopes, withhold_nothing, name, rank, trust, reason } => {
                let scopes = replacing(withhold_scopes, withhold_nothing);
                let body = json!({"terms": terms, "withhold_scopes": scopes, "name": name, "rank": rank, "trust": trust, "reason": reason});
                act(&id, "approve", body)
            }
            Self::Reject { id, reason } => act(&id, "reject", json!({"reason": reason})),
            Self::Cancel { id, reason } => act(&id, "cancel", json!({"reason": reason})),
        };
        session.show(call, &TRANSFER[..9]).await
    }
}

fn print(transfer: &Value) -> Result<()> {
    output::record(transfer, TRANSFER)?;
    let scope = [("Scope", "/scope"), ("Beliefs", "/beliefs"), ("Events", "/events"), ("Travels", "/travels")];
    output::section("Memory", transfer, "/scopes", &scope)?;
    output::section("Checks", transfer, "/checks", CHECK)?;
    output::section("History", transfer, "/history", &[("Time", "/time"), ("Summary", "/summary")])
}

async fn wait(session: &Session, call: Call) -> Result<()> {
    session.require_running("Waiting")?;
    let ended =
        session.watch(&call, "/bytes_received", "/bytes_total", |transfer| transfer["status"] != "pending").await?;
    session.show(call, &TRANSFER[..9]).await?;
    ensure!(ended["status"] == "completed", "The transfer was {}.", output::text(&ended["status"]));
    Ok(())
}

#[derive(Subcommand)]
pub enum Orders {
    /// Show the memory policy for arriving agents
    Show,
    /// Make a new version; a waiting transfer whose policy changes needs both approvals again
    Set {
        #[arg(long, value_parser = POLICIES, required_unless_present_any = ["except", "no_exceptions"])]
        memory_policy: Option<String>,
        /// Another policy for one peer. May be repeated, and replaces all earlier exceptions
        #[arg(long, value_name = "PEER=POLICY", value_parser = exception)]
        except: Vec<Value>,
        /// Remove all exceptions
        #[arg(long, conflicts_with = "except")]
        no_exceptions: bool,
    },
}

fn exception(text: &str) -> Result<Value, &'static str> {
    let (peer, policy) = text.split_once('=').ok_or("expected PEER=POLICY, such as aurora=full")?;
    if !POLICIES.contains(&policy) {
        return Err("the policy must be clean_room, selective or full");
    }
    Ok(json!({"peer": peer, "memory_policy": policy}))
}

impl Orders {
    pub async fn run(self, session: &Session) -> Result<()> {
        let call = match self {
            Self::Show => Call::get(&["standing-orders"]),
            Self::Set { memory_policy, except, no_exceptions } => {
                let exceptions = Some(except).filter(|except| no_exceptions || !except.is_empty());
                Call::put(&["standing-orders"]).body(json!({"memory_policy": memory_policy, "exceptions": exceptions}))
            }
        };
        let print = |orders: &Value| {
            output::record(orders, &[("Memory policy", "/memory_policy"), ("Version", "/version")])?;
            output::section(
                "Exceptions",
                orders,
                "/exceptions",
                &[("Peer", "/peer"), ("Memory policy", "/memory_policy")],
            )
        };
        session.present(call, print).await.map(drop)
    }
}
