//! `qdctl federation standing`.

use anyhow::Result;
use clap::Subcommand;
use quarterdeck_node::api;

use crate::{
    call::Call,
    member::{columns, list},
    output::Column,
    session::{Paging, Session},
};

const STANDING: &[Column] = columns!(
    api::StandingShare,
    [
        ("Id", standing_share_id),
        ("Workspace", workspace),
        ("Scope", scope),
        ("Only of", agent),
        ("To", recipient_id),
        ("Status", status),
        ("Items shared", item_count),
        ("Reason", why),
        ("Items left out", skipped_count),
        ("Last left out", last_skipped),
        ("Only of the team", team_only),
        ("More to share", has_backlog),
        ("Shares held", held_shares),
        ("Shares queued", queued_shares),
        ("Last share", last_share_id),
        ("From the start", from_start),
        ("Onward", onward),
        ("Made by", created_by),
        ("Made", created_at)
    ]
);

#[derive(Subcommand)]
pub enum Standing {
    /// Have all that is recorded in a workspace and scope go to a recipient, while the ship runs
    Add {
        /// The recipient: agent@peer, a DID, or the bare name of an agent here or on a trusted peer
        #[arg(long)]
        peer_id: String,
        #[arg(long)]
        workspace: String,
        #[arg(long)]
        scope: String,
        /// Only this agent's items [default: those of the workspace's team if it has one, and else every agent's]
        #[arg(long)]
        agent: Option<String>,
        /// Also send what is there already
        #[arg(long)]
        from_start: bool,
        /// Let the recipient's ship pass the items on
        #[arg(long)]
        onward: bool,
    },
    /// List them, newest first
    List(Paging),
    /// Show how much one has sent, and what it waits for
    Show { id: String },
    /// Have one make no more batches until it is resumed. Corrections still follow
    Pause { id: String },
    /// Let one go on, with all that was recorded meanwhile
    Resume { id: String },
    /// Stop one for good. The shares that it has made stay
    Stop { id: String },
}

impl Standing {
    pub async fn run(self, session: &Session) -> Result<()> {
        let all = ["federation", "standing-shares"];
        let [federation, standing] = all;
        let call = match self {
            Self::Add { peer_id, workspace, scope, agent, from_start, onward } => {
                let [from_start, onward] = [from_start, onward].map(Some);
                Call::post(&all).body(api::NewStandingShare {
                    recipient_id: peer_id,
                    workspace,
                    scope,
                    agent,
                    from_start,
                    onward,
                })
            }
            Self::List(paging) => {
                let rows = list!(api::StandingShares, standing_shares);
                return session.list(Call::get(&all), rows, &STANDING[..8], paging).await;
            }
            Self::Show { id } => Call::get(&[federation, standing, &id]),
            Self::Pause { id } => Call::post(&[federation, standing, &id, "pause"]),
            Self::Resume { id } => Call::post(&[federation, standing, &id, "resume"]),
            Self::Stop { id } => Call::delete(&[federation, standing, &id]),
        };
        session.show(call, STANDING).await
    }
}
