//! `qdctl federation receive`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};
use indicatif::{ProgressBar, ProgressFinish};
use quarterdeck_node::api;
use quarterdeck_protocol::{ItemId, ShareId, limits};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Place, federation::print_items, given, one_of, receipts, scan};
use crate::{
    call::Call,
    member::{Member, columns, list, member, pick},
    output::{self, CHECK, Column},
    session::{Paging, Session},
    target::usage,
    times::Period,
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
        ("Findings", finding_kinds),
        ("Twins", twin_count),
        ("Preview", preview),
        ("Items left out", left_out_count),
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
    /// Only shares with an item that holds all these words; with --share-id, only those items
    #[arg(long, value_name = "WORDS", conflicts_with_all = ["decision", "auto", "context"])]
    search: Option<String>,
    /// List only shares with a finding, or with `false` only those with none
    #[arg(long, num_args = 0..=1, default_missing_value = "true", conflicts_with_all = ["share_id", "auto"])]
    flagged: Option<bool>,
    /// List only shares with a finding of this kind
    #[arg(long, value_name = "KIND", value_parser = one_of::<api::FindingKind>(scan::ARRIVAL_KINDS), conflicts_with_all = ["share_id", "auto"])]
    finding: Option<api::FindingKind>,
    #[command(flatten)]
    received: Period,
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
    except: Vec<ItemId>,
    /// Only show all that would stay out with --except
    #[arg(long, requires = "except", conflicts_with = "twins")]
    preview: bool,
    /// Also decide the pending shares that differ from this one only in their ids and times
    #[arg(long, requires = "decision")]
    twins: bool,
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
        let Period { since, until } = self.received;
        ensure!(
            since.or(until).is_none() || !self.auto && self.share_id.is_empty(),
            usage("--since and --until only narrow the list")
        );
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
                let query = api::InboxQuery {
                    status: self.status,
                    peer_id: self.peer_id,
                    agent: None,
                    workspace,
                    scope,
                    q: self.search,
                    since,
                    until,
                    flagged: self.flagged,
                    finding: self.finding,
                };
                let call = Call::get(&["federation", "inbox"]).query(query);
                session.list(call, list!(api::Inbox, shares), &INCOMING[..10], self.paging).await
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
            let query = api::ItemsQuery { q: self.search.clone(), ..api::ItemsQuery::default() };
            let detail = Call::get(&["federation", "inbox", id]).query(query).limit(self.paging.limit);
            session.present(detail, print_share).await?;
        }
        if self.context || !session.json {
            session.present(Call::get(&["federation", "inbox", id, "context"]), print_context).await?;
        }
        if !self.context && !session.json {
            print_similar(&similar(session, id).await?)?;
        }
        Ok(())
    }

    async fn preview_part(&self, session: &Session, id: &str, twins: Vec<ShareId>) -> Result<Value> {
        let trial = api::PartTrial { except: given(self.except.clone()), twins: given(twins) };
        session.fetch(&Call::post(&["federation", "inbox", id, "preview"]).body(trial)).await
    }

    /// Each share to decide, with the items to leave out of it.
    async fn targets(&self, session: &Session) -> Result<Vec<(String, Vec<ItemId>)>> {
        let mut targets: Vec<_> = self.share_id.iter().map(|id| (id.clone(), self.except.clone())).collect();
        if !self.twins {
            return Ok(targets);
        }
        let id = &self.share_id[0];
        let mut same = Vec::new();
        for twin in member!(api::SimilarShares, twins).rows(&similar(session, id).await?) {
            let twin_id = output::text(pick!(twin as api::Twin, flat(share).share_id));
            match pick!(twin as api::Twin, differs) {
                differs if *differs == json!([]) => same.push(twin_id.into()),
                differs => output::note(&format!("{twin_id} still waits. It differs in: {}.", output::text(differs))),
            }
        }
        let preview = self.preview_part(session, id, same).await?;
        targets.extend(BTreeMap::<String, Vec<ItemId>>::deserialize(pick!(preview as api::PartPreview, twins))?);
        Ok(targets)
    }

    async fn decide_one(&self, session: &Session, id: &str, except: &[ItemId]) -> Result<Value> {
        self.check_place(session, id).await?;
        let call = Call::post(&["federation", "inbox", id, if self.accept { "accept" } else { "reject" }]);
        let readers = given(self.readers.clone());
        let except = given(except.to_vec()).filter(|_| self.accept);
        session.fetch(&call.body(api::Acceptance { reason: self.reason.clone(), readers, except, signed: None })).await
    }

    /// Each share gets a receipt of its own, so one that fails does not stop the others.
    async fn decide(&self, session: &Session) -> Result<()> {
        let is_about_one = self.twins || !self.except.is_empty();
        ensure!(!is_about_one || self.share_id.len() == 1, usage("--except and --twins go with one share"));
        if self.preview {
            let preview = self.preview_part(session, &self.share_id[0], Vec::new()).await?;
            let fields =
                columns!(api::PartPreview, [("Would be accepted", accepted_count), ("Would stay out", left_out)]);
            return if session.json { output::json(&preview) } else { output::record(&preview, fields) };
        }
        if let ([id], false) = (&self.share_id[..], self.twins) {
            let receipt = output::waiting("Deciding", self.decide_one(session, id, &self.except)).await?;
            note_second_approval(&receipt);
            return if session.json { output::json(&receipt) } else { output::record(&receipt, DECIDED) };
        }
        let targets = self.targets(session).await?;
        let bar = ProgressBar::new(targets.len() as u64).with_finish(ProgressFinish::AndClear);
        let mut receipts = Vec::new();
        for (id, except) in bar.wrap_iter(targets.iter()) {
            match self.decide_one(session, id, except).await {
                Ok(receipt) => receipts.push(receipt),
                Err(error) => bar.suspend(|| output::note(&format!("{id}: {error:#}"))),
            }
        }
        receipts.iter().for_each(note_second_approval);
        let failed = targets.len() - receipts.len();
        if session.json {
            output::json(&json!({"receipts": receipts}))?;
        } else {
            output::section("Receipts", &receipts.into(), Member::WHOLE, DECIDED)?;
        }
        ensure!(failed == 0, "{failed} of {} shares could not be decided.", targets.len());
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
    scan::print_findings("Findings, which are only hints", share)?;
    print_items("Content", share, member!(api::InboxDetail, items), member!(api::InboxDetail, match_count))?;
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

async fn similar(session: &Session, id: &str) -> Result<Value> {
    session.fetch(&Call::get(&["federation", "inbox", id, "similar"])).await
}

fn print_similar(similar: &Value) -> Result<()> {
    let twin = columns!(
        api::Twin,
        [
            ("Share", flat(share).share_id),
            ("From", flat(share).sender_id),
            ("To", flat(share).recipient_id),
            ("Differs in", differs)
        ]
    );
    output::section("Pending shares that say the same", similar, member!(api::SimilarShares, twins), twin)?;
    let other = columns!(api::InboxShare, [("Share", share_id), ("From", sender_id), ("Preview", preview)]);
    output::section("Pending shares on its subject", similar, member!(api::SimilarShares, same_subject), other)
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
