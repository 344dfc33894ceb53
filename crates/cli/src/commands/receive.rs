//! `qdctl federation receive`.

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};
use indicatif::{ProgressBar, ProgressFinish};
use quarterdeck_node::api;
use quarterdeck_protocol::limits;
use serde_json::{Value, json};

use super::{Place, federation::print_items, given, one_of, receipts};
use crate::{
    call::Call,
    member::{Member, columns, list, member, pick},
    output::{self, CHECK, Column},
    session::{Paging, Session},
    target::usage,
};

const INCOMING: &[Column] = columns!(
    api::InboxShare,
    [
        ("Share", share_id),
        ("From", sender_id),
        ("To", recipient_id),
        ("Read by", readers),
        ("Status", status),
        ("Beliefs", payload_summary.belief_count),
        ("Events", payload_summary.event_count),
        ("Preview", preview),
        ("Withdrawn", withdrawal?.cause),
        ("Withdrawn because", withdrawal?.reason),
        ("Workspace", workspace),
        ("Scope", scope),
        ("Received", received_at),
        ("Waits because", hold),
        ("Cannot be accepted", cannot_accept)
    ]
);

const DECIDED: &[Column] = columns!(
    api::Decided,
    [
        ("Share", flat(receipt).flat(receipt).share_id),
        ("Status", status),
        ("Receipt", flat(receipt).flat(receipt).receipt_id),
        ("Also read by", flat(receipt).flat(receipt).team_readers),
        ("Left out", flat(receipt).flat(receipt).part?.left_out)
    ]
);

#[derive(Args)]
#[command(group(ArgGroup::new("decision").requires("share_id")))]
pub struct Receive {
    /// List shares; this is the default
    #[arg(long, conflicts_with_all = ["share_id", "auto"])]
    list: bool,
    /// Which shares to list [default: pending]
    #[arg(long, value_parser = one_of::<api::InboxStatus>(&["pending", "accepted", "rejected", "all"]), conflicts_with_all = ["share_id", "auto"])]
    status: Option<api::InboxStatus>,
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
    /// Who is to read it: all that "Read by" showed, or the recipient alone to keep it from its team
    #[arg(long, requires = "accept", value_delimiter = ',', value_name = "NAMES")]
    readers: Vec<String>,
    /// Items of one share to leave out, by the ids that it shows; what rests on them stays out too
    #[arg(long, requires = "accept", value_delimiter = ',', value_name = "IDS")]
    except: Vec<String>,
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
            let body = api::Place { workspace: self.place.workspace, scope: self.place.scope, share_id: None };
            let fields =
                columns!(api::Tally, [("Accepted", accepted), ("Rejected", rejected), ("Still pending", pending)]);
            return session.show(Call::post(&["federation", "inbox", "auto"]).body(body), fields).await;
        }
        if self.accept || self.reject {
            return self.decide(session).await;
        }
        match &self.share_id[..] {
            [] => {
                let Place { workspace, scope } = self.place;
                let query =
                    api::InboxQuery { status: self.status, peer_id: self.peer_id, agent: None, workspace, scope };
                let call = Call::get(&["federation", "inbox"]).query(query);
                session.list(call, list!(api::Inbox, shares), &INCOMING[..8], self.paging).await
            }
            [id] => self.show(session, id).await,
            _ => Err(usage("several shares need --accept or --reject")),
        }
    }

    async fn check_place(&self, session: &Session, id: &str) -> Result<()> {
        let share = session.fetch(&Call::get(&["federation", "inbox", id]).limit(Some(1))).await?;
        let workspace = pick!(share as api::InboxShare, workspace).as_str();
        let scope = pick!(share as api::InboxShare, scope).as_str();
        self.place.check(id, workspace, scope)
    }

    async fn show(&self, session: &Session, id: &str) -> Result<()> {
        self.check_place(session, id).await?;
        if !self.context {
            let detail = Call::get(&["federation", "inbox", id]).limit(self.paging.limit);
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
        let readers = given(self.readers.clone());
        let except = given(self.except.iter().map(|id| id.as_str().into()).collect());
        session.fetch(&call.body(api::Acceptance { reason: self.reason.clone(), readers, except, signed: None })).await
    }

    /// Each share gets a receipt of its own, so one that fails does not stop the others.
    async fn decide(&self, session: &Session) -> Result<()> {
        if let [id] = &self.share_id[..] {
            let receipt = output::waiting("Deciding", self.decide_one(session, id)).await?;
            note_second_approval(&receipt);
            return if session.json { output::json(&receipt) } else { output::record(&receipt, DECIDED) };
        }
        if !self.except.is_empty() {
            return Err(usage("--except goes with one share"));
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
        if session.json {
            output::json(&json!({"receipts": receipts}))?;
        } else {
            output::section("Receipts", &receipts.into(), Member::WHOLE, DECIDED)?;
        }
        ensure!(failed == 0, "{failed} of {} shares could not be decided.", self.share_id.len());
        Ok(())
    }
}

fn note_second_approval(receipt: &Value) {
    if pick!(receipt as api::Decided, status) == "pending" {
        let share = output::text(pick!(receipt as api::Decided, flat(receipt).flat(receipt).share_id));
        output::note(&format!("{share} waits until a second person accepts it."));
    }
}

fn print_share(share: &Value) -> Result<()> {
    output::record(share, INCOMING)?;
    print_items("Content", share, member!(api::InboxDetail, items), member!(api::InboxDetail, item_count))?;
    output::section("Checks", share, member!(api::InboxDetail, checks), CHECK)?;
    print_trace(share)?;
    receipts::print_those_of(share)
}

/// For a share of either direction.
pub fn print_trace(share: &Value) -> Result<()> {
    let approvals_step = pick!(share as api::InboxDetail, approvals_step);
    for (place, step) in member!(api::InboxDetail, trace).rows(share).enumerate() {
        let policy = output::text(pick!(step as api::TraceStep, policy_name));
        let action = output::text(pick!(step as api::TraceStep, action));
        let rule = pick!(step as api::TraceStep, rule).as_u64().unwrap_or_default().saturating_add(1);
        let outcome = if approvals_step == place {
            "asks for two people"
        } else if pick!(step as api::TraceStep, decided) != true {
            "passed over"
        } else if approvals_step.is_u64() && action != "reject" {
            "holds, but cannot decide alone"
        } else {
            "decided"
        };
        let title = format!("Policy '{policy}', rule {rule} ({action}): {outcome}");
        let columns = columns!(
            api::Condition,
            [("Condition", name), ("Holds", holds), ("Required", required), ("Actual", actual)]
        );
        output::section(&title, step, member!(api::TraceStep, conditions), columns)?;
    }
    Ok(())
}

fn print_context(context: &Value) -> Result<()> {
    let columns = columns!(
        api::ItemContext,
        [
            ("Id", id),
            ("Retracted", retracted),
            ("Echoes our", echo_of?.id),
            ("Summary", related[0].flat(said).conclusion)
        ]
    );
    let title = format!("What we already hold on up to {} items, and the nearest belief", limits::CONTEXT_ITEMS);
    output::section(&title, context, member!(api::ShareContext, items), columns)
}
