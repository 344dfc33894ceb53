//! `qdctl federation receipts`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::Value;

use super::Place;
use crate::{
    call::Call,
    files,
    output::{self, Column},
    session::{Paging, Session},
};

pub const ROW: &[Column] = &[
    ("Receipt", "/receipt_id"),
    ("Time", "/timestamp"),
    ("Decision", "/decision"),
    ("Share", "/share_id"),
    ("From", "/peer_id"),
    ("By", "/decided_by/name|/policy_name|/decided_by/kind"),
    ("Reason", "/reason"),
];

const DETAIL: &[Column] = &[
    ("Policy", "/policy_id"),
    ("Policy version", "/policy_version"),
    ("Rule", "/rule_matched"),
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
    /// An RFC 3339 time, such as 2026-01-31T00:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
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
    /// Count the matching receipts by day
    #[arg(long, group = "form", conflicts_with_all = ["limit", "cursor"])]
    by_day: bool,
}

impl Receipts {
    pub async fn run(self, session: &Session) -> Result<()> {
        if let Some(id) = &self.receipt_id {
            return session.show(Call::get(&["federation", "receipts", id]), &[ROW, DETAIL].concat()).await;
        }
        if let Some(file) = &self.csv {
            return files::download(session, self.filter.on(&["federation", "receipts.csv"]), file).await;
        }
        if self.by_day {
            let columns =
                [("Day", "/day"), ("Accepted", "/accepted"), ("Rejected", "/rejected"), ("Review", "/review")];
            let print =
                |reply: &Value| output::section_or("No receipts.", "Decisions by day", reply, "/days", &columns);
            return session.present(self.filter.on(&["federation", "receipts", "histogram"]), print).await.map(drop);
        }
        session.list(self.filter.on(&["federation", "receipts"]), "receipts", ROW, self.paging).await
    }
}

impl Filter {
    pub fn on(&self, segments: &[&str]) -> Call {
        self.place
            .filter(Call::get(segments))
            .query("peer_id", self.peer_id.as_ref())
            .query("decision", self.decision.as_ref())
            .query("since", self.since.as_ref())
            .query("until", self.until.as_ref())
            .query("policy_id", self.policy_id.as_ref())
            .query("person", self.person.as_ref())
            .query("share_id", self.share_id.as_ref())
    }
}
