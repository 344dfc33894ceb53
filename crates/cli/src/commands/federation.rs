//! `qdctl federation`: shares going out.

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, Subcommand};
use quarterdeck_node::api;
use quarterdeck_protocol::ItemId;
use serde_json::Value;

use super::{Place, given, receipts, receive::Receive};
use crate::{
    call::Call,
    member::{Member, columns, list, member, pick},
    output::{self, CHECK, Column},
    session::{Paging, Session},
};

const OUTGOING: &[Column] = columns!(
    api::SentShare,
    [
        ("Share", share_id),
        ("From", sender_id),
        ("To", recipient_id),
        ("Status", status),
        ("Preview", preview),
        ("Reason", reason),
        ("Sent", sent_at),
        ("Decided", decided_at)
    ]
);

const ITEM: &[Column] = columns!(
    api::SharedItem,
    [
        ("Id", id),
        ("Chosen", chosen),
        ("Withheld", withheld),
        ("Confidence", flat(said).confidence),
        ("Summary", flat(said).conclusion | flat(said).data)
    ]
);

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
    belief_id: Vec<ItemId>,
    /// The same, for events
    #[arg(long, group = "items", value_delimiter = ',', value_name = "IDS")]
    event_id: Vec<ItemId>,
    /// Supporting items that travel as a hash alone
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    withhold: Vec<ItemId>,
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

impl Federation {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Share(share) => share.run(session).await,
            Self::Receive(receive) => receive.run(session).await,
            Self::Outbox { share_id: Some(id), paging } => {
                let print = |share: &Value| {
                    output::record(share, OUTGOING)?;
                    print_items(
                        "Content",
                        share,
                        member!(api::SentShareDetail, items),
                        member!(api::SentShareDetail, item_count),
                    )
                };
                session.present(Call::get(&["federation", "outbox", &id]).limit(paging.limit), print).await.map(drop)
            }
            Self::Outbox { share_id: None, paging } => {
                session
                    .list(Call::get(&["federation", "outbox"]), list!(api::Outbox, shares), &OUTGOING[..6], paging)
                    .await
            }
            Self::Receipts(receipts) => receipts.run(session).await,
            Self::Verify { share_id } => {
                let call = Call::post(&["federation", "inbox", &share_id, "verify"]);
                let verdict = session
                    .present(call, |reply| output::section(&share_id, reply, member!(api::ShareVerdict, checks), CHECK))
                    .await?;
                ensure!(pick!(verdict as api::ShareVerdict, valid) == true, "{share_id} does not verify.");
                Ok(())
            }
        }
    }
}

impl Share {
    async fn run(self, session: &Session) -> Result<()> {
        let body = api::ShareRequest {
            recipient_id: self.peer_id,
            beliefs: given(self.belief_id),
            events: given(self.event_id),
            withhold: given(self.withhold),
            agent: self.agent,
            workspace: self.place.workspace,
            scope: self.place.scope,
        };
        if !self.preview {
            let fields =
                columns!(api::ShareSent, [("Share", share_id), ("Proofs", proofs_generated), ("Status", status)]);
            return session.show(Call::post(&["federation", "share"]).body(body), fields).await;
        }
        let print = |preview: &Value| {
            let fields = columns!(
                api::SharePreview,
                [("To", recipient.address), ("Workspace", workspace), ("Scope", scope), ("Items", item_count)]
            );
            output::record(preview, fields)?;
            print_items(
                "Would leave",
                preview,
                member!(api::SharePreview, items),
                member!(api::SharePreview, item_count),
            )
        };
        session
            .present(Call::post(&["federation", "share", "preview"]).limit(self.limit).body(body), print)
            .await
            .map(drop)
    }
}

pub fn print_items(title: &str, share: &Value, items: Member, count: Member) -> Result<()> {
    let shown = items.rows(share).count();
    let all = count.of(share);
    let part = if *all == shown { String::new() } else { format!(" ({shown} of {all}; --limit shows more)") };
    output::section(&format!("{title}{part}"), share, items, ITEM)
}
