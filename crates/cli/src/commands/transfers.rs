//! `qdctl transfer` and `qdctl orders`.

use anyhow::{Result, ensure};
use clap::Subcommand;
use quarterdeck_node::api;
use serde_json::Value;

use super::{checked, given, number, one_of, replacing};
use crate::{
    call::Call,
    member::{columns, list, member, pick},
    output::{self, CHECK, Column},
    session::{Paging, Session},
};

const POLICIES: &[&str] = &["clean_room", "selective", "full"];

const TRANSFER: &[Column] = columns!(
    api::Transfer,
    [
        ("Transfer", transfer_id),
        ("Agent", agent),
        ("Outgoing", outgoing),
        ("Peer", peer_name),
        ("Status", status),
        ("Stage", stage),
        ("Awaits us", awaits_us),
        ("Memory policy", memory_policy),
        ("Reason", reason),
        ("Stalled", stalled),
        ("Terms", terms),
        ("Beliefs that travel", travels?.beliefs),
        ("Events that travel", travels?.events),
        ("Beliefs that stay", stays?.beliefs),
        ("Events that stay", stays?.events),
        ("Claimed rank", record.rank),
        ("Claimed trust", record.trust),
        ("Qualifications", abilities?.qualifications | record.qualifications),
        ("Skills", abilities?.skills | record.skills),
        ("These two travel", abilities?.travel),
        ("Needs another name", name_clash)
    ]
);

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
        #[arg(long, value_parser = one_of::<api::TransferStatus>(&["pending", "completed", "rejected", "cancelled"]))]
        status: Option<api::TransferStatus>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show the terms, the checks, what travels and the history
    Show { id: String },
    /// At the source: scan the memory that would travel, for secrets and other ships' items
    Findings { id: String },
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
        let act = |id: &str, action| Call::post(&["transfers", id, action]);
        let call = match self {
            Self::Propose { agent, peer, withhold_scopes } => {
                let body = api::Proposal { agent, peer, withhold_scopes: given(withhold_scopes) };
                return session.value(Call::post(&["transfers"]).body(body), member!(api::Transfer, transfer_id)).await;
            }
            Self::List { status, paging } => {
                let call = Call::get(&["transfers"]).query(api::TransferQuery { status });
                return session.list(call, list!(api::Transfers, transfers), &TRANSFER[..8], paging).await;
            }
            Self::Show { id } => {
                let transfer = session.present(Call::get(&["transfers", &id]), print).await?;
                return add_findings(session, &transfer).await;
            }
            Self::Findings { id } => {
                return session.present(Call::get(&["transfers", &id, "findings"]), print_scopes).await.map(drop);
            }
            Self::Wait { id } => return wait(session, Call::get(&["transfers", &id])).await,
            Self::Approve { id, terms, withhold_scopes, withhold_nothing, name, rank, trust, reason } => {
                let withhold_scopes = replacing(withhold_scopes, withhold_nothing);
                act(&id, "approve").body(api::TransferApproval { terms, withhold_scopes, name, rank, trust, reason })
            }
            Self::Reject { id, reason } => act(&id, "reject").body(api::Reasoned { reason }),
            Self::Cancel { id, reason } => act(&id, "cancel").body(api::Reasoned { reason }),
        };
        let transfer = session.present(call, |transfer| output::record(transfer, &TRANSFER[..9])).await?;
        add_findings(session, &transfer).await
    }
}

/// A person who is shown an agent that may still leave is shown what the scan finds in its memory.
async fn add_findings(session: &Session, transfer: &Value) -> Result<()> {
    let has_items = member!(api::Transfer, scopes).rows(transfer).next().is_some();
    if session.json || !has_items || pick!(transfer as api::Transfer, memory_policy) != "full" {
        return Ok(());
    }
    let id = output::text(pick!(transfer as api::Transfer, transfer_id));
    // The agent may have departed meanwhile, and the command has done its work by now.
    match session.fetch(&Call::get(&["transfers", &id, "findings"])).await {
        Ok(found) => print_scopes(&found),
        Err(error) => output::line(&format!("The memory was not scanned. {error}")),
    }
}

fn print_scopes(found: &Value) -> Result<()> {
    let mut scopes = member!(api::TransferFindings, scopes).rows(found).peekable();
    if scopes.peek().is_none() {
        return output::line("The scan finds nothing in what would travel.");
    }
    for scope in scopes {
        let name = output::text(pick!(scope as api::TransferScopeFindings, scope));
        let fate = match pick!(scope as api::TransferScopeFindings, travels).as_bool() {
            Some(true) => "which travels, but for items with this ship's own secrets",
            _ => "which stays behind",
        };
        super::scan::print_findings(&format!("Findings in the scope {name}, {fate}"), scope)?;
    }
    Ok(())
}

fn print(transfer: &Value) -> Result<()> {
    output::record(transfer, TRANSFER)?;
    let scope = columns!(
        api::TransferScope,
        [("Scope", scope), ("Beliefs", flat(count).beliefs), ("Events", flat(count).events), ("Travels", travels)]
    );
    output::section("Memory", transfer, member!(api::Transfer, scopes), scope)?;
    output::section("Checks", transfer, member!(api::Transfer, checks), CHECK)?;
    output::section(
        "History",
        transfer,
        member!(api::Transfer, history),
        columns!(api::TransferStep, [("Time", time), ("Summary", summary)]),
    )
}

async fn wait(session: &Session, call: Call) -> Result<()> {
    session.require_running("Waiting")?;
    let has_ended = |transfer: &Value| pick!(transfer as api::Transfer, status) != "pending";
    let ended = session
        .watch(&call, member!(api::Transfer, bytes_received), member!(api::Transfer, bytes_total), has_ended)
        .await?;
    session.show(call, &TRANSFER[..9]).await?;
    let status = output::text(pick!(ended as api::Transfer, status));
    ensure!(status == "completed", "The transfer was {status}.");
    Ok(())
}

#[derive(Subcommand)]
pub enum Orders {
    /// Show the memory policy for arriving agents
    Show,
    /// Make a new version; a waiting transfer whose policy changes needs both approvals again
    Set {
        #[arg(long, value_parser = one_of::<api::MemoryPolicy>(POLICIES), required_unless_present_any = ["except", "no_exceptions"])]
        memory_policy: Option<api::MemoryPolicy>,
        /// Another policy for one peer. May be repeated, and replaces all earlier exceptions
        #[arg(long, value_name = "PEER=POLICY", value_parser = exception)]
        except: Vec<api::OrdersException>,
        /// Remove all exceptions
        #[arg(long, conflicts_with = "except")]
        no_exceptions: bool,
    },
}

fn exception(text: &str) -> Result<api::OrdersException, &'static str> {
    let (peer, policy) = text.split_once('=').ok_or("expected PEER=POLICY, such as aurora=full")?;
    let memory_policy = checked("policy", policy).or(Err("the policy must be clean_room, selective or full"))?;
    Ok(api::OrdersException { peer: peer.into(), memory_policy })
}

impl Orders {
    pub async fn run(self, session: &Session) -> Result<()> {
        let call = match self {
            Self::Show => Call::get(&["standing-orders"]),
            Self::Set { memory_policy, except, no_exceptions } => {
                let exceptions = Some(except).filter(|except| no_exceptions || !except.is_empty());
                Call::put(&["standing-orders"]).body(api::OrdersChange { memory_policy, exceptions, version: None })
            }
        };
        let print = |orders: &Value| {
            output::record(
                orders,
                columns!(api::StandingOrders, [("Memory policy", memory_policy), ("Version", version)]),
            )?;
            output::section(
                "Exceptions",
                orders,
                member!(api::StandingOrders, exceptions),
                columns!(api::OrdersException, [("Peer", peer), ("Memory policy", memory_policy)]),
            )
        };
        session.present(call, print).await.map(drop)
    }
}
