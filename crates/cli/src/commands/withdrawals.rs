//! `qdctl withdrawals`.

use anyhow::Result;
use clap::Subcommand;
use quarterdeck_node::api;
use serde_json::Value;

use super::{knowledge, one_of};
use crate::{
    call::Call,
    member::{columns, list, member, pick},
    output::{self, Column},
    session::{Paging, Session},
};

const ROW: &[Column] = columns!(
    api::Withdrawal,
    [
        ("Withdrawal", flat(withdrawn).withdrawal_id),
        ("Time", flat(withdrawn).time),
        ("Cause", flat(withdrawn).cause),
        ("By", flat(withdrawn).by | flat(withdrawn).from),
        ("Items", item_count),
        ("Our answer", request),
        ("Reason", flat(withdrawn).reason)
    ]
);

const DELIVERY: &[Column] = columns!(
    api::Delivery,
    [("Ship", peer_name), ("Status", status), ("Answered", answered_at), ("Erasure", erasure), ("Why", why)]
);

#[derive(Subcommand)]
pub enum Withdrawals {
    /// List them, newest first
    List {
        /// Only those that a ship has yet to confirm, or that wait for our captain's answer
        #[arg(long, value_parser = one_of::<api::Outstanding>(&["waiting", "awaits_us"]))]
        status: Option<api::Outstanding>,
        /// Only those of this item
        #[arg(long)]
        item: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show one, with the ships that have confirmed it and those that still wait
    Show { id: String },
    /// Erase the text that a peer's request names; it cannot be undone
    Erase { id: String },
    /// Keep that text, withdrawn, and tell the peer so
    Keep { id: String },
}

impl Withdrawals {
    pub async fn run(self, session: &Session) -> Result<()> {
        let call = match self {
            Self::List { status, item, paging } => {
                let call = Call::get(&["withdrawals"]).query(api::WithdrawalQuery { status, item });
                let heading = [ROW, columns!(api::Withdrawal, [("Not confirmed by", deliveries)])].concat();
                let cells = |row: &Value| Ok([output::cells(row, ROW), vec![unconfirmed(row)]].concat());
                return session.list_as(call, list!(api::Withdrawals, withdrawals), &heading, paging, cells).await;
            }
            Self::Show { id } => Call::get(&["withdrawals", &id]),
            Self::Erase { id } => Call::post(&["withdrawals", &id, "erase"]),
            Self::Keep { id } => Call::post(&["withdrawals", &id, "keep"]),
        };
        session.present(call, print).await.map(drop)
    }
}

fn unconfirmed(withdrawal: &Value) -> String {
    let deliveries = member!(api::Withdrawal, deliveries).rows(withdrawal);
    let waiting = deliveries.filter(|delivery| pick!(delivery as api::Delivery, status) != "confirmed");
    output::text(&waiting.map(|delivery| pick!(delivery as api::Delivery, peer_name).clone()).collect())
}

fn print(withdrawal: &Value) -> Result<()> {
    output::record(withdrawal, &[ROW, columns!(api::WithdrawalDetail, [("Text is in", shares)])].concat())?;
    output::section("Ships told", withdrawal, member!(api::Withdrawal, deliveries), DELIVERY)?;
    output::section("Items, the first 100", withdrawal, member!(api::WithdrawalDetail, items), knowledge::SUMMARY)?;
    let others = member!(api::WithdrawalDetail, other_copies);
    output::section("Other copies that erasing takes too, the first 100", withdrawal, others, knowledge::SUMMARY)
}
