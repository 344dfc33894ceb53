//! `qdctl federation receipts`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use quarterdeck_node::receipt_wording as wording;
use quarterdeck_protocol::receipt::Receipt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Place;
use crate::{
    call::Call,
    files,
    output::{self, Column},
    session::{Paging, Session},
    times::{Period, ZONE},
};

const ROW: &[Column] = &[
    ("Receipt", "/receipt_id"),
    ("Time", "/timestamp"),
    ("Decision", "/decision"),
    ("Share", "/share_id"),
    ("From", "/peer_id"),
    ("By", "/decider"),
    ("Reason", "/reason"),
];

const DETAIL: &[Column] = &[
    ("Policy", "/policy_id"),
    ("Policy version", "/policy_version"),
    ("Rule", "/rule_number"),
    ("Signature valid", "/verification/signature_valid"),
    ("Proofs valid", "/verification/proofs_valid"),
    ("Anchored", "/verification/anchored"),
    ("Share hash", "/share_hash"),
    ("Signed by", "/key_id"),
];

#[derive(Args)]
pub struct Filter {
    /// Only from this sender
    #[arg(long)]
    peer_id: Option<String>,
    #[arg(long, value_parser = ["accepted", "rejected", "review"])]
    decision: Option<String>,
    #[command(flatten)]
    period: Period,
    #[arg(long)]
    policy_id: Option<String>,
    /// Only those that this crew member decided
    #[arg(long)]
    person: Option<String>,
    #[arg(long)]
    share_id: Option<String>,
    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
pub struct Receipts {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    paging: Paging,
    /// Show this one alone; --json includes the signed statement and its proof
    #[arg(long, group = "form")]
    receipt_id: Option<String>,
    /// Write every matching receipt to a new CSV file
    #[arg(long, group = "form", value_name = "FILE", conflicts_with_all = ["limit", "cursor"])]
    csv: Option<PathBuf>,
    /// Count the matching receipts by local day
    #[arg(long, group = "form", conflicts_with_all = ["limit", "cursor"])]
    by_day: bool,
}

impl Receipts {
    pub async fn run(self, session: &Session) -> Result<()> {
        if let Some(id) = &self.receipt_id {
            let print = |receipt: &Value| output::record(&worded(receipt)?, &[ROW, DETAIL].concat());
            return session.present(Call::get(&["federation", "receipts", id]), print).await.map(drop);
        }
        if let Some(file) = &self.csv {
            return files::download(session, self.filter.zoned(&["federation", "receipts.csv"]), file).await;
        }
        if self.by_day {
            let columns =
                [("Day", "/day"), ("Accepted", "/accepted"), ("Rejected", "/rejected"), ("Review", "/review")];
            let print = |reply: &Value| {
                let title = format!("Decisions by day in {}", output::text(&reply["zone"]));
                output::section_or("No receipts.", &title, reply, "/days", &columns)
            };
            return session.present(self.filter.zoned(&["federation", "receipts", "histogram"]), print).await.map(drop);
        }
        let cells = |receipt: &Value| Ok(output::cells(&worded(receipt)?, ROW));
        session.list_as(self.filter.on(&["federation", "receipts"]), "receipts", ROW, self.paging, cells).await
    }
}

/// A receipt with the members that only people need.
fn worded(reply: &Value) -> Result<Value> {
    let (receipt, mut worded) = (Receipt::deserialize(reply)?, reply.clone());
    worded["decider"] = wording::decider(&receipt).into();
    worded["rule_number"] = wording::rule_number(&receipt).into();
    Ok(worded)
}

pub fn print_those_of(share: &Value) -> Result<()> {
    let receipts: Vec<_> = share["receipts"].as_array().into_iter().flatten().map(worded).collect::<Result<_>>()?;
    output::section("Receipts", &json!(receipts), "", ROW)
}

impl Filter {
    /// For a reply that holds days or printed times.
    pub fn zoned(&self, segments: &[&str]) -> Call {
        self.on(segments).query("zone", ZONE.name())
    }

    pub fn on(&self, segments: &[&str]) -> Call {
        self.place
            .filter(self.period.filter(Call::get(segments)))
            .query("peer_id", self.peer_id.as_ref())
            .query("decision", self.decision.as_ref())
            .query("policy_id", self.policy_id.as_ref())
            .query("person", self.person.as_ref())
            .query("share_id", self.share_id.as_ref())
    }
}
