//! `qdctl recall`.

use anyhow::Result;
use clap::{ArgGroup, Args};
use quarterdeck_node::api;
use quarterdeck_protocol::{ShareId, Time, counted};
use serde_json::Value;

use super::knowledge;
use crate::{
    call::Call,
    member::{columns, member, pick},
    output,
    session::Session,
    times,
};

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true)))]
pub struct Recall {
    #[arg(long, group = "source")]
    share_id: Option<ShareId>,
    #[arg(long, group = "source")]
    peer: Option<String>,
    /// A peer's key
    #[arg(long, group = "source")]
    key_id: Option<String>,
    /// Only what that key signed after this [default: its point of compromise]
    #[arg(long, value_name = "TIME", requires = "key_id", value_parser = times::start)]
    after: Option<Time>,
    /// Agents see it, as do ships that the items were passed on to
    #[arg(long)]
    reason: Option<String>,
    /// Do it; without this, only show what would be withdrawn
    #[arg(long)]
    confirm: bool,
}

impl Recall {
    pub async fn run(self, session: &Session) -> Result<()> {
        let call = Call::post(if self.confirm { &["recalls"] } else { &["recalls", "preview"] });
        let body = api::Recall {
            share_id: self.share_id,
            peer: self.peer,
            key_id: self.key_id,
            after: self.after,
            reason: self.reason,
        };
        let print = |effect: &Value| {
            output::record(
                effect,
                columns!(
                    api::RecallEffect,
                    [
                        ("Items", item_count),
                        ("Beliefs that rest on them", resting_count),
                        ("Agents", agents),
                        ("Withdrawal", withdrawal_id)
                    ]
                ),
            )?;
            output::section("Items, the newest 100", effect, member!(api::RecallEffect, items), knowledge::SUMMARY)?;
            output::section(
                "Beliefs that rest on them, and stay",
                effect,
                member!(api::RecallEffect, resting),
                knowledge::SUMMARY,
            )?;
            if let Some(waiting) =
                pick!(effect as api::RecallEffect, pending_shares).as_u64().filter(|waiting| *waiting > 0)
            {
                output::note(&format!(
                    "Still in the inbox, and not touched by a recall: {}.",
                    counted(waiting, "share")
                ));
            }
            Ok(())
        };
        session.present(call.body(body), print).await?;
        if !self.confirm {
            output::note("Nothing was changed. To recall these, add --confirm.");
        }
        Ok(())
    }
}

pub async fn readmit(session: &Session, id: &str) -> Result<()> {
    session.confirm(Call::post(&["items", id, "readmit"]), "It stands again.").await
}
