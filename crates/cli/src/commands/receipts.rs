//! `qdctl federation receipts`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use quarterdeck_node::{api, receipt_wording as wording};
use quarterdeck_protocol::receipt::Receipt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{DIRECTIONS, Place, one_of};
use crate::{
    call::Call,
    files,
    member::{Member, columns, list, member, pick},
    output::{self, Column},
    session::{Paging, Session},
    times::{Period, ZONE},
};

/// A receipt, with what only people need.
#[derive(Serialize)]
struct Worded {
    decider: String,
    /// Whether each person's own key signed it. Empty if no person decided.
    own_key: Option<bool>,
    proof: String,
    /// As the API names it: the decision, or on the way out what was done.
    outcome: Value,
    from: String,
    to: String,
    rule_number: Option<usize>,
    receipt: Receipt,
    key_id: String,
}

const ROW: &[Column] = columns!(
    Worded,
    [
        ("Receipt", receipt.receipt_id),
        ("Time", receipt.timestamp),
        ("Decision", outcome),
        ("Share", receipt.share_id),
        ("From", from),
        ("To", to),
        ("By", decider),
        ("Own key", own_key),
        ("Reason", receipt.reason)
    ]
);

const DETAIL: &[Column] = columns!(
    Worded,
    [
        ("Policy", receipt.policy_id),
        ("Policy version", receipt.policy_version),
        ("Rule", rule_number),
        ("Signature valid", receipt.verification?.signature_valid),
        ("Proofs valid", receipt.verification?.proofs_valid),
        ("Anchored", receipt.verification?.anchored),
        ("Items", receipt.departure?.items),
        ("Findings", receipt.departure?.findings),
        ("Withheld", receipt.departure?.withheld),
        ("Left out", receipt.part?.left_out),
        ("Approved by", receipt.approved_by),
        ("On whose word", proof),
        ("Share hash", receipt.share_hash),
        ("Signed by", key_id)
    ]
);

#[derive(Args)]
pub struct Filter {
    /// [default: in; but all with --share-id, in a report and in evidence]
    #[arg(long, value_parser = one_of::<api::Directions>(DIRECTIONS))]
    direction: Option<api::Directions>,
    /// Only those whose other end is this agent or peer
    #[arg(long)]
    peer_id: Option<String>,
    #[arg(long, value_parser = one_of::<api::Decision>(&["accepted", "rejected", "review"]))]
    decision: Option<api::Decision>,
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
                columns!(api::Day, [("Day", day), ("Accepted", accepted), ("Rejected", rejected), ("Review", review)]);
            let print = |reply: &Value| {
                let title = format!("Decisions by day in {}", output::text(pick!(reply as api::Histogram, zone)));
                output::section_or("No receipts.", &title, reply, member!(api::Histogram, days), columns)
            };
            return session.present(self.filter.zoned(&["federation", "receipts", "histogram"]), print).await.map(drop);
        }
        let cells = |receipt: &Value| Ok(output::cells(&worded(receipt)?, ROW));
        let asked = self.filter.direction.or(self.filter.share_id.as_ref().map(|_| api::Directions::All));
        let call = self.filter.on(&["federation", "receipts"]);
        session.list_as(call, list!(api::Receipts, receipts), ROW, self.paging, cells).await?;
        session.note_direction(asked);
        Ok(())
    }
}

fn worded(reply: &Value) -> Result<Value> {
    let api::Receipt { receipt, key_id, .. } = api::Receipt::deserialize(reply)?;
    let decider = wording::decider(&receipt);
    let voices = receipt.voices();
    let own_key = (!voices.is_empty()).then(|| voices.iter().all(|voice| receipt.signature_of(voice.name).is_some()));
    let proof = wording::proof(&receipt).join("; ");
    let rule_number = wording::rule_number(&receipt);
    let outcome = receipt.departure.as_ref().map_or(json!(receipt.decision), |departure| json!(departure.outcome));
    let (from, to) = wording::ends(&receipt);
    Ok(json!(Worded { outcome, from, to, decider, own_key, proof, rule_number, receipt, key_id }))
}

pub fn print_those_of(share: &Value) -> Result<()> {
    let receipts = member!(api::InboxDetail, receipts).rows(share).map(worded).collect::<Result<_>>()?;
    output::section("Receipts", &receipts, Member::WHOLE, ROW)
}

impl Filter {
    /// For a reply that holds days or printed times.
    pub fn zoned(self, segments: &[&str]) -> Call {
        self.on(segments).query(api::InZone { zone: ZONE.clone() })
    }

    pub fn on(self, segments: &[&str]) -> Call {
        let Self { direction, peer_id, decision, period, policy_id, person, share_id, place } = self;
        let Period { since, until } = period;
        let Place { workspace, scope } = place;
        Call::get(segments).query(api::ReceiptQuery {
            direction,
            peer_id,
            decision,
            since,
            until,
            policy_id,
            person,
            share_id,
            workspace,
            scope,
        })
    }
}
