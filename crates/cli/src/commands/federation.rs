//! `qdctl federation`: shares going out.

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args, Subcommand};
use quarterdeck_node::api;
use quarterdeck_protocol::ItemId;
use serde_json::Value;

use super::{Place, given, outbox, receipts, receive::Receive, scan::print_findings, standing::Standing};
use crate::{
    call::Call,
    member::{Member, columns, member, pick},
    output::{self, CHECK, Column},
    session::Session,
};

const ITEM: &[Column] = columns!(
    api::SharedItem,
    [
        ("Id", id),
        ("Chosen", chosen),
        ("Withheld", withheld),
        ("Left out", left_out),
        ("Confidence", flat(said).confidence),
        ("Summary", flat(said).conclusion | flat(said).data)
    ]
);

#[derive(Subcommand)]
pub enum Federation {
    /// Share beliefs and events, with what they rest on
    Share(Share),
    /// Share all that is recorded in a workspace and scope, as it comes
    #[command(subcommand)]
    Standing(Standing),
    /// List, read, accept or reject the shares that arrived
    Receive(Receive),
    /// List our agents' shares, held ones too, and what became of them
    Outbox(outbox::Outbox),
    /// Let a held share leave, whole or with items withheld
    Release(outbox::Release),
    /// Refuse a held share
    Refuse(outbox::Stop),
    /// Take back a share that is held, or queued and not tried yet
    Cancel(outbox::Stop),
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
    /// The recipient: agent@peer, a DID, or the bare name of an agent here or on a trusted peer. Repeat it for several
    #[arg(long, required = true)]
    peer_id: Vec<String>,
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
    /// Let the recipient's ship pass these items on
    #[arg(long)]
    onward: bool,
    /// As a captain who has seen its findings in --preview, release it in the same step
    #[arg(long)]
    release: bool,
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
            Self::Standing(standing) => standing.run(session).await,
            Self::Receive(receive) => receive.run(session).await,
            Self::Outbox(outbox) => outbox.run(session).await,
            Self::Release(release) => release.run(session).await,
            Self::Refuse(stop) => stop.run(session, "refuse").await,
            Self::Cancel(stop) => stop.run(session, "cancel").await,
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
        let (recipient_id, recipient_ids) = match <[String; 1]>::try_from(self.peer_id) {
            Ok([one]) => (one, None),
            Err(several) => (String::new(), Some(several)),
        };
        let body = api::ShareRequest {
            recipient_id,
            recipient_ids,
            beliefs: given(self.belief_id),
            events: given(self.event_id),
            withhold: given(self.withhold),
            onward: self.onward.then_some(true),
            release: self.release.then_some(true),
            agent: self.agent,
            workspace: self.place.workspace,
            scope: self.place.scope,
        };
        if self.preview {
            let call = Call::post(&["federation", "share", "preview"]).limit(self.limit);
            return session.present(call.body(body), print_preview).await.map(drop);
        }
        let sent = session.present(Call::post(&["federation", "share"]).body(body), print_sent).await?;
        let is_refused = |share: &&Value| pick!(share as api::ShareSent, status) == "refused";
        if let Some(refused) = each_share(&sent).find(is_refused) {
            let to = output::text(pick!(refused as api::ShareSent, recipient_id));
            bail!("The share was refused, and nothing left the ship for {to}.");
        }
        Ok(())
    }
}

fn each_share(reply: &Value) -> impl Iterator<Item = &Value> {
    let several = pick!(reply as api::SharesSent, shares).as_array();
    several.map_or(std::slice::from_ref(reply), Vec::as_slice).iter()
}

fn print_sent(reply: &Value) -> Result<()> {
    for (place, share) in each_share(reply).enumerate() {
        if place > 0 {
            output::line("")?;
        }
        print_one(share)?;
    }
    Ok(())
}

fn print_one(sent: &Value) -> Result<()> {
    let fields = columns!(
        api::ShareSent,
        [
            ("Share", share_id),
            ("To", recipient_id),
            ("Proofs", proofs_generated),
            ("Status", status),
            ("Reason", hold | reason)
        ]
    );
    output::record(sent, fields)?;
    print_findings("Findings", sent)?;
    if pick!(sent as api::ShareSent, status) == "held" {
        output::note("Nothing has left. A captain or reviewer decides with `qdctl federation release` or `refuse`.");
    }
    Ok(())
}

pub fn print_preview(preview: &Value) -> Result<()> {
    let fields = columns!(
        api::SharePreview,
        [
            ("To", recipient.address),
            ("Workspace", workspace),
            ("Scope", scope),
            ("Items", item_count),
            ("Would be", flat(prospect).status),
            ("Reason", flat(prospect).hold | flat(prospect).reason),
            ("Cannot release", flat(prospect).cannot_release)
        ]
    );
    output::record(preview, fields)?;
    print_findings("Findings", preview)?;
    print_items("Would leave", preview, member!(api::SharePreview, items), member!(api::SharePreview, item_count))
}

pub fn print_items(title: &str, share: &Value, items: Member, count: Member) -> Result<()> {
    let shown = items.rows(share).count();
    let all = count.of(share);
    let part = if *all == shown { String::new() } else { format!(" ({shown} of {all}; --limit shows more)") };
    output::section(&format!("{title}{part}"), share, items, ITEM)
}
