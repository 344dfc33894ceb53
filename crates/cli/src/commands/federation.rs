//! `qdctl federation`: shares going out and coming in.

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, Subcommand};
use serde_json::{Value, json};

use super::{Place, given, receipts};
use crate::{
    call::Call,
    output::{self, CHECK, Column},
    session::{Paging, Session},
};

const INCOMING: &[Column] = &[
    ("Share", "/share_id"),
    ("From", "/sender_id"),
    ("To", "/recipient_id"),
    ("Status", "/status"),
    ("Beliefs", "/payload_summary/belief_count"),
    ("Events", "/payload_summary/event_count"),
    ("Preview", "/preview"),
    ("Workspace", "/workspace"),
    ("Scope", "/scope"),
    ("Received", "/received_at"),
    ("Waits because", "/hold"),
];

const OUTGOING: &[Column] = &[
    ("Share", "/share_id"),
    ("From", "/sender_id"),
    ("To", "/recipient_id"),
    ("Status", "/status"),
    ("Preview", "/preview"),
    ("Reason", "/reason"),
    ("Sent", "/sent_at"),
    ("Decided", "/decided_at"),
];

const ITEM: &[Column] = &[
    ("Id", "/id"),
    ("Chosen", "/chosen"),
    ("Withheld", "/withheld"),
    ("Confidence", "/confidence"),
    ("Summary", "/conclusion|/data"),
];

#[derive(Subcommand)]
pub enum Federation {
    /// Share beliefs and events, with what they rest on
    Share(Share),
    /// List, read, accept or reject the shares that arrived
    Receive(Receive),
    /// List the shares that were sent, and what became of them
    Outbox {
        /// Show this one alone
        #[arg(long)]
        share_id: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// List the receipts of decisions, newest first
    Receipts(receipts::Receipts),
    /// Check a received or sent share again; exit status 1 if it fails
    Verify {
        #[arg(long)]
        share_id: String,
    },
}

#[derive(Args)]
#[command(group(ArgGroup::new("items").required(true).multiple(true)))]
pub struct Share {
    /// The recipient: agent@peer, a DID, or the bare name of an agent here or on a trusted peer
    #[arg(long)]
    peer_id: String,
    /// One or more, separated by commas
    #[arg(long, group = "items", value_delimiter = ',', value_name = "IDS")]
    belief_id: Vec<String>,
    /// The same, for events
    #[arg(long, group = "items", value_delimiter = ',', value_name = "IDS")]
    event_id: Vec<String>,
    /// Supporting items that travel as a hash alone
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    withhold: Vec<String>,
    /// The sender [default: the owner of the items]
    #[arg(long)]
    agent: Option<String>,
    /// Show all that would leave, and send nothing
    #[arg(long)]
    preview: bool,
    /// Show this many items of the preview
    #[arg(long, requires = "preview")]
    limit: Option<u32>,
    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
#[command(group(ArgGroup::new("decision").requires("share_id")))]
pub struct Receive {
    /// List shares; this is the default
    #[arg(long, conflicts_with_all = ["share_id", "auto"])]
    list: bool,
    /// Which shares to list [default: pending]
    #[arg(long, value_parser = ["pending", "accepted", "rejected", "all"], conflicts_with_all = ["share_id", "auto"])]
    status: Option<String>,
    /// List only the shares from this sender
    #[arg(long, conflicts_with_all = ["share_id", "auto"])]
    peer_id: Option<String>,
    /// The share to decide; alone, it shows the content, the checks and the rule trace
    #[arg(long)]
    share_id: Option<String>,
    #[arg(long, group = "decision")]
    accept: bool,
    #[arg(long, group = "decision")]
    reject: bool,
    /// Goes into the receipt and back to the sender
    #[arg(long, requires = "decision")]
    reason: Option<String>,
    /// Apply today's policies to the pending shares
    #[arg(long, conflicts_with = "share_id")]
    auto: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    paging: Paging,
}

impl Federation {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Share(share) => share.run(session).await,
            Self::Receive(receive) => receive.run(session).await,
            Self::Outbox { share_id: Some(id), .. } => {
                session.show(Call::get(&["federation", "outbox", &id]), OUTGOING).await
            }
            Self::Outbox { share_id: None, paging } => {
                session.list(Call::get(&["federation", "outbox"]), "shares", &OUTGOING[..6], paging).await
            }
            Self::Receipts(receipts) => receipts.run(session).await,
            Self::Verify { share_id } => {
                let call = Call::post(&["federation", "inbox", &share_id, "verify"]);
                let verdict =
                    session.present(call, |reply| output::section(&share_id, reply, "/checks", CHECK)).await?;
                ensure!(verdict["valid"] == true, "{share_id} does not verify.");
                Ok(())
            }
        }
    }
}

impl Share {
    async fn run(self, session: &Session) -> Result<()> {
        let body = json!({
            "recipient_id": self.peer_id, "beliefs": given(self.belief_id), "events": given(self.event_id),
            "withhold": given(self.withhold), "agent": self.agent,
            "workspace": self.place.workspace, "scope": self.place.scope,
        });
        if !self.preview {
            let fields = [("Share", "/share_id"), ("Proofs", "/proofs_generated"), ("Status", "/status")];
            return session.show(Call::post(&["federation", "share"]).body(body), &fields).await;
        }
        let print = |preview: &Value| {
            let fields = [
                ("To", "/recipient/address"),
                ("Workspace", "/workspace"),
                ("Scope", "/scope"),
                ("Items", "/item_count"),
            ];
            output::record(preview, &fields)?;
            print_items("Would leave", preview)
        };
        session
            .present(Call::post(&["federation", "share", "preview"]).query("limit", self.limit).body(body), print)
            .await
            .map(drop)
    }
}

impl Receive {
    async fn run(self, session: &Session) -> Result<()> {
        if self.auto {
            let body = json!({"workspace": self.place.workspace, "scope": self.place.scope});
            let fields = [("Accepted", "/accepted"), ("Rejected", "/rejected"), ("Still pending", "/pending")];
            return session.show(Call::post(&["federation", "inbox", "auto"]).body(body), &fields).await;
        }
        let Some(id) = self.share_id else {
            let call = Call::get(&["federation", "inbox"]).query("status", self.status).query("peer_id", self.peer_id);
            return session.list(self.place.filter(call), "shares", &INCOMING[..7], self.paging).await;
        };
        let detail = Call::get(&["federation", "inbox", &id]);
        self.place.check(&id, &session.fetch(&detail.clone().query("limit", Some(1))).await?)?;
        if !self.accept && !self.reject {
            session.present(detail.query("limit", self.paging.limit), print_share).await?;
            return if session.json {
                Ok(())
            } else {
                print_context(&session.fetch(&Call::get(&["federation", "inbox", &id, "context"])).await?)
            };
        }
        let call = Call::post(&["federation", "inbox", &id, if self.accept { "accept" } else { "reject" }]);
        let fields = [("Share", "/share_id"), ("Status", "/status"), ("Receipt", "/receipt_id")];
        session.show(call.body(json!({"reason": self.reason})), &fields).await
    }
}

fn print_items(title: &str, share: &Value) -> Result<()> {
    let (shown, all) = (share["items"].as_array().map_or(0, Vec::len), &share["item_count"]);
    let part = if *all == shown { String::new() } else { format!(" ({shown} of {all}; --limit shows more)") };
    output::section(&format!("{title}{part}"), share, "/items", ITEM)
}

fn print_share(share: &Value) -> Result<()> {
    output::record(share, INCOMING)?;
    print_items("Content", share)?;
    output::section("Checks", share, "/checks", CHECK)?;
    for step in share["trace"].as_array().into_iter().flatten() {
        let [policy, rule, action] = ["policy_name", "rule", "action"].map(|member| output::text(&step[member]));
        let outcome = if step["decided"] == true { "decided" } else { "passed over" };
        let columns = [("Condition", "/name"), ("Holds", "/holds"), ("Required", "/required"), ("Actual", "/actual")];
        output::section(
            &format!("Policy '{policy}', rule {rule} ({action}): {outcome}"),
            step,
            "/conditions",
            &columns,
        )?;
    }
    output::section("Receipts", share, "/receipts", receipts::ROW)
}

fn print_context(context: &Value) -> Result<()> {
    let columns = [
        ("Id", "/id"),
        ("Retracted", "/retracted"),
        ("Echoes our", "/echo_of/id"),
        ("Summary", "/related/0/conclusion"),
    ];
    output::section("What we already hold, and the nearest belief", context, "/items", &columns)
}
