//! `qdctl federation outbox`, `release`, `refuse` and `cancel`.

use anyhow::Result;
use clap::Args;
use quarterdeck_node::api;
use quarterdeck_protocol::ItemId;
use serde_json::Value;

use super::{
    federation::{print_items, print_preview},
    given, one_of, receipts, receive,
    scan::print_findings,
};
use crate::{
    call::Call,
    member::{columns, list, member},
    output::{self, Column},
    session::{Paging, Session},
};

const STATUSES: &[&str] = &["held", "refused", "cancelled", "queued", "pending", "accepted", "rejected"];

const ROW: &[Column] = columns!(
    api::SentShare,
    [
        ("Share", share_id),
        ("From", sender_id),
        ("To", recipient_id),
        ("Status", status),
        ("Preview", preview),
        ("Reason", hold | reason),
        ("Items", disclosed_count),
        ("Withdrawn", withdrawal?.cause)
    ]
);

const DETAIL: &[Column] = columns!(
    api::SentShare,
    [
        ("Sent by", sent_by),
        ("Standing share", standing_share_id),
        ("Onward", onward),
        ("Released by", approved_by),
        ("Cannot release", cannot_release),
        ("Sent", sent_at),
        ("Decided", decided_at),
        ("Left out by the other ship", left_out_count)
    ]
);

#[derive(Args)]
pub struct Outbox {
    /// Show this one alone, with all that it carries and what the scan finds in it
    #[arg(long, conflicts_with_all = ["status", "peer"])]
    share_id: Option<String>,
    #[arg(long, value_parser = one_of::<api::ShareStatus>(STATUSES))]
    status: Option<api::ShareStatus>,
    /// Only those for this peer
    #[arg(long)]
    peer: Option<String>,
    #[command(flatten)]
    paging: Paging,
}

impl Outbox {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { share_id, status, peer, paging } = self;
        if let Some(id) = share_id {
            let call = Call::get(&["federation", "outbox", &id]).limit(paging.limit);
            return session.present(call, print_detail).await.map(drop);
        }
        let call = Call::get(&["federation", "outbox"]).query(api::OutboxQuery { agent: None, status, peer });
        session.list(call, list!(api::Outbox, shares), ROW, paging).await
    }
}

fn print_detail(share: &Value) -> Result<()> {
    output::record(share, &[ROW, DETAIL].concat())?;
    print_findings("Findings", share)?;
    print_items("Content", share, member!(api::SentShareDetail, items), member!(api::SentShareDetail, item_count))?;
    let kept = columns!(api::KeptBack, [("Id", id), ("Preview", preview)]);
    output::section("Withheld on release", share, member!(api::SentShareDetail, kept_back), kept)?;
    receive::print_trace(share)?;
    receipts::print_those_of(share)
}

#[derive(Args)]
pub struct Release {
    #[arg(long)]
    share_id: String,
    /// Items to keep back, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    withhold: Vec<ItemId>,
    /// For the receipt; it never leaves this ship
    #[arg(long)]
    reason: Option<String>,
    /// Show all that would leave, and release nothing
    #[arg(long)]
    preview: bool,
}

impl Release {
    pub async fn run(self, session: &Session) -> Result<()> {
        let body = api::Release { reason: self.reason, withhold: given(self.withhold), signed: None };
        let call = |action| Call::post(&["federation", "outbox", &self.share_id, action]).body(&body);
        if self.preview {
            return session.present(call("preview"), print_preview).await.map(drop);
        }
        session.show(call("release"), ROW).await
    }
}

#[derive(Args)]
pub struct Stop {
    #[arg(long)]
    share_id: String,
    /// The sending agent reads it; it never leaves this ship
    #[arg(long)]
    reason: Option<String>,
}

impl Stop {
    pub async fn run(self, session: &Session, action: &str) -> Result<()> {
        let call = Call::post(&["federation", "outbox", &self.share_id, action]);
        session.show(call.body(api::Grounds { reason: self.reason }), ROW).await
    }
}
