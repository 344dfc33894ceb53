//! `qdctl ship` and `qdctl acts`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use quarterdeck_node::api;
use serde_json::Value;

use super::{given, network::Network};
use crate::{
    call::Call,
    files,
    member::{columns, list, member, pick},
    output::{self, Column},
    session::{Paging, Session},
    times::Period,
};

pub const SHIP: &[Column] = columns!(
    api::Ship,
    [
        ("Name", name),
        ("DID", did),
        ("State", state),
        ("Halted because", halt_reason),
        ("Key", key_id),
        ("Keys kept in", keystore),
        ("Commissioned", commissioned_at),
        ("You", caller.name),
        ("Your role", caller.role)
    ]
);

const RESET: &[Column] = columns!(
    api::ResetEffect,
    [
        ("Beliefs", beliefs),
        ("Events", events),
        ("Policies", policies),
        ("Pending shares (rejected)", pending_shares),
        ("Queued shares (cancelled)", queued_shares),
        ("Held shares (cancelled)", held_shares),
        ("Standing shares", standing_shares),
        ("Team workspaces", team_workspaces),
        ("Objects", objects),
        ("Capabilities", capabilities),
        ("Outside agents", outside_agents),
        ("ARD adoptions", adoptions),
        ("OIP contacts", oip_contacts),
        ("Publishing over OIP, A2A or ARD", published),
        ("Time-stamp authority", time_stamps),
        ("Trusted roots", trusted_roots),
        ("Standing Orders", standing_orders)
    ]
);

#[derive(Subcommand)]
pub enum Ship {
    /// Show the ship's identity; --json includes its commissioning certificate
    Show,
    /// Print the ship's DID document
    Did {
        /// A peer's instead
        #[arg(long)]
        peer: Option<String>,
    },
    /// After a restore: which peers have answered, and whom the ship would trust again
    Restored,
    /// After a restore: answer a ship that was paired after the backup, and names agents that moved there
    Answer {
        /// Its DID, or the name that it gives
        ship: String,
        /// `moved` records its agents as departed; `stayed` puts them back on duty
        #[arg(value_parser = ["moved", "stayed"])]
        agents: String,
    },
    /// Give the ship a new name; peers keep their own names for it
    Rename { name: String },
    /// End the pause after a restore
    Resume,
    /// Erase all events and beliefs and clear the policies; without --confirm, show what would go
    Reset {
        /// The ship's name
        #[arg(long, value_name = "NAME")]
        confirm: Option<String>,
    },
    /// Show or change where other ships and crew can reach this one
    Network(Box<Network>),
    /// Write the CA file with which agents on other machines check the crew listener, to a new file
    CaFile { file: PathBuf },
}

impl Ship {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Show => session.show(Call::get(&["ship"]), SHIP).await,
            Self::Did { peer: None } => output::json(&session.fetch(&Call::get(&["ship", "did.json"])).await?),
            Self::Did { peer: Some(peer) } => {
                output::json(&session.fetch(&Call::get(&["peers", &peer, "did.json"])).await?)
            }
            Self::CaFile { file } => files::download(session, Call::get(&["ship", "ca.pem"]), &file).await,
            Self::Restored => session.present(Call::get(&["ship", "restore"]), print_restore).await.map(drop),
            Self::Answer { ship, agents } => {
                let answer = api::StrangerAnswer { agents_moved: agents == "moved" };
                session
                    .present(Call::post(&["ship", "restore", "strangers", &ship]).body(answer), print_restore)
                    .await
                    .map(drop)
            }
            Self::Rename { name } => {
                session.show(Call::put(&["ship"]).body(api::ShipChange { name }), &SHIP[..2]).await
            }
            Self::Resume => session.present(Call::post(&["ship", "resume"]), print_restore).await.map(drop),
            Self::Reset { confirm: Some(name) } => {
                session.show(Call::post(&["ship", "reset"]).body(api::ResetOrder { confirm: name }), RESET).await
            }
            Self::Reset { confirm: None } => {
                let print = |effect: &Value| output::record(effect, RESET);
                let effect = session.present(Call::get(&["ship", "reset"]), print).await?;
                if pick!(effect as api::ResetEffect, open_transfers) != 0 {
                    output::note("A reset is refused until the open transfers have ended.");
                }
                output::note("Nothing was changed. To erase these, add --confirm and the ship's name.");
                Ok(())
            }
            Self::Network(network) => network.run(session).await,
        }
    }
}

fn print_restore(report: &Value) -> Result<()> {
    output::record(
        report,
        columns!(
            api::RestoreReport,
            [
                ("State", state),
                ("Restored", restore?.restored_at),
                ("Backup ends", restore?.backup_time),
                ("Withdrawals heard", withdrawals),
                ("Shares that came again", came_again_count),
                ("Shares still to come", still_to_come)
            ]
        ),
    )?;
    let peer = columns!(
        api::PeerAnswer,
        [
            ("Name", name),
            ("Status", status),
            ("Trust", trust),
            ("Answered", answered_at),
            ("Entries lost", entries_lost),
            ("Decisions", decisions),
            ("Transfers", transfers)
        ]
    );
    output::section("Peers", report, member!(api::RestoreReport, peers), peer)?;
    for peer in member!(api::RestoreReport, peers).rows(report) {
        if let Some(advice) = pick!(peer as api::PeerAnswer, advice).as_str() {
            output::line(&format!(
                "{} has not answered. {advice}",
                output::text(pick!(peer as api::PeerAnswer, name))
            ))?;
        }
    }
    let stranger = columns!(
        api::Stranger,
        [("Calls itself", ship_name), ("DID", did), ("Agents off duty", agents), ("Awaits an answer", awaits_us)]
    );
    let title = "Paired after the backup; answer with `qdctl ship answer`, and ask their captains for new invites";
    output::section(title, report, member!(api::RestoreReport, strangers), stranger)?;
    let share = columns!(
        api::InboxShare,
        [("Share", share_id), ("From", sender_id), ("Withdrawn", withdrawal?.cause), ("Preview", preview)]
    );
    let title = "Came again; repeat any recall or erasure of these";
    output::section(title, report, member!(api::RestoreReport, came_again), share)?;
    let title = "Team workspaces; take out any agent that was taken out after the backup";
    output::section(title, report, member!(api::RestoreReport, workspaces), super::workspaces::TEAM)?;
    output::section(
        "Crew",
        report,
        member!(api::RestoreReport, crew),
        columns!(api::CrewMember, [("Name", name), ("Role", role), ("Has a token", has_token)]),
    )?;
    if !pick!(report as api::RestoreReport, restore).is_null() {
        output::note(
            "A restore undoes your own later recalls and erasures. Repeat them before you give agents new tokens.",
        );
    }
    Ok(())
}

#[derive(Args)]
pub struct Acts {
    /// Words that must all be in an act or in what it changed
    words: Vec<String>,
    /// Only those of this crew member
    #[arg(long)]
    person: Option<String>,
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    paging: Paging,
}

impl Acts {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Period { since, until } = self.period;
        let q = given(self.words).map(|words| words.join(" "));
        let call = Call::get(&["acts"]).query(api::ActQuery { since, until, person: self.person, q });
        session
            .list(
                call,
                list!(api::Acts, acts),
                columns!(api::Act, [("Time", time), ("By", flat(act).actor), ("Summary", flat(act).summary)]),
                self.paging,
            )
            .await
    }
}
