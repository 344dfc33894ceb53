//! `qdctl federation receive`.

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};
use indicatif::{ProgressBar, ProgressFinish};
use serde_json::{Value, json};

use super::{Place, federation::print_items, receipts};
use crate::{
    call::Call,
    output::{self, CHECK, Column},
    session::{Paging, Session},
    target::usage,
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
    ("Cannot be accepted", "/cannot_accept"),
];

const DECIDED: &[Column] = &[("Share", "/share_id"), ("Status", "/status"), ("Receipt", "/receipt_id")];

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
    /// The shares to decide, separated by commas; alone, one share's content, checks and rule trace are shown
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    share_id: Vec<String>,
    /// Show only what this ship already holds of the share's items
    #[arg(long, requires = "share_id", conflicts_with = "decision")]
    context: bool,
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

impl Receive {
    pub async fn run(self, session: &Session) -> Result<()> {
        if self.auto {
            let body = json!({"workspace": self.place.workspace, "scope": self.place.scope});
            let fields = [("Accepted", "/accepted"), ("Rejected", "/rejected"), ("Still pending", "/pending")];
            return session.show(Call::post(&["federation", "inbox", "auto"]).body(body), &fields).await;
        }
        if self.accept || self.reject {
            return self.decide(session).await;
        }
        match &self.share_id[..] {
            [] => {
                let call =
                    Call::get(&["federation", "inbox"]).query("status", self.status).query("peer_id", self.peer_id);
                session.list(self.place.filter(call), "shares", &INCOMING[..7], self.paging).await
            }
            [id] => self.show(session, id).await,
            _ => Err(usage("several shares need --accept or --reject")),
        }
    }

    async fn check_place(&self, session: &Session, id: &str) -> Result<()> {
        self.place.check(id, &session.fetch(&Call::get(&["federation", "inbox", id]).query("limit", Some(1))).await?)
    }

    async fn show(&self, session: &Session, id: &str) -> Result<()> {
        self.check_place(session, id).await?;
        if !self.context {
            let detail = Call::get(&["federation", "inbox", id]).query("limit", self.paging.limit);
            session.present(detail, print_share).await?;
        }
        if self.context || !session.json {
            session.present(Call::get(&["federation", "inbox", id, "context"]), print_context).await?;
        }
        Ok(())
    }

    async fn decide_one(&self, session: &Session, id: &str) -> Result<Value> {
        self.check_place(session, id).await?;
        let call = Call::post(&["federation", "inbox", id, if self.accept { "accept" } else { "reject" }]);
        session.fetch(&call.body(json!({"reason": self.reason}))).await
    }

    /// Each share gets a receipt of its own, so one that fails does not stop the others.
    async fn decide(&self, session: &Session) -> Result<()> {
        if let [id] = &self.share_id[..] {
            let receipt = output::waiting("Deciding", self.decide_one(session, id)).await?;
            note_second_approval(&receipt);
            return if session.json { output::json(&receipt) } else { output::record(&receipt, DECIDED) };
        }
        let bar = ProgressBar::new(self.share_id.len() as u64).with_finish(ProgressFinish::AndClear);
        let mut receipts = Vec::new();
        for id in bar.wrap_iter(self.share_id.iter()) {
            match self.decide_one(session, id).await {
                Ok(receipt) => receipts.push(receipt),
                Err(error) => bar.suspend(|| output::note(&format!("{id}: {error:#}"))),
            }
        }
        receipts.iter().for_each(note_second_approval);
        let failed = self.share_id.len() - receipts.len();
        let reply = json!({"receipts": receipts});
        if session.json { output::json(&reply) } else { output::section("Receipts", &reply, "/receipts", DECIDED) }?;
        ensure!(failed == 0, "{failed} of {} shares could not be decided.", self.share_id.len());
        Ok(())
    }
}

fn note_second_approval(receipt: &Value) {
    if receipt["status"] == "pending" {
        output::note(&format!("{} waits until a second person accepts it.", output::text(&receipt["share_id"])));
    }
}

fn print_share(share: &Value) -> Result<()> {
    output::record(share, INCOMING)?;
    print_items("Content", share)?;
    output::section("Checks", share, "/checks", CHECK)?;
    for (place, step) in share["trace"].as_array().into_iter().flatten().enumerate() {
        let [policy, action] = ["policy_name", "action"].map(|member| output::text(&step[member]));
        let rule = step["rule"].as_u64().unwrap_or_default().saturating_add(1);
        let outcome = match (share["approvals_step"] == place, step["decided"] == true) {
            (true, _) => "asks for two people",
            (false, true) if share["approvals_step"].is_u64() && action != "reject" => "holds, but cannot decide alone",
            (false, true) => "decided",
            (false, false) => "passed over",
        };
        let columns = [("Condition", "/name"), ("Holds", "/holds"), ("Required", "/required"), ("Actual", "/actual")];
        output::section(
            &format!("Policy '{policy}', rule {rule} ({action}): {outcome}"),
            step,
            "/conditions",
            &columns,
        )?;
    }
    receipts::print_those_of(share)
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
