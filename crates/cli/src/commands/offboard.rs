//! `qdctl peers offboard`.

use anyhow::Result;
use clap::Args;
use quarterdeck_node::api;

use crate::{
    call::Call,
    member::columns,
    output::{self, Column},
    session::Session,
};

const EFFECT: &[Column] = columns!(
    api::OffboardingEffect,
    [
        ("Its shares to reject", pending_shares),
        ("Our shares to cancel", unsent_shares),
        ("Standing shares to stop", standing_shares),
        ("Transfers to cancel", transfers),
        ("Capabilities to revoke", capabilities),
        ("Items under --recall", items_recalled),
        ("Items under --withdraw", items_withdrawn),
        ("Withdrawal", withdrawal_id)
    ]
);

#[derive(Args)]
pub struct Offboard {
    peer: String,
    /// Also recall all that came from it
    #[arg(long)]
    recall: bool,
    /// Also withdraw from it all that we shared with it
    #[arg(long)]
    withdraw: bool,
    /// For those two; agents and other ships read it
    #[arg(long)]
    reason: Option<String>,
    /// Do it; without this, only show what it would do
    #[arg(long)]
    confirm: bool,
}

impl Offboard {
    pub async fn run(self, session: &Session) -> Result<()> {
        let path = ["peers", &self.peer, "offboard"];
        let body = api::Offboarding { recall: Some(self.recall), withdraw: Some(self.withdraw), reason: self.reason };
        session.show(if self.confirm { Call::post(&path).body(body) } else { Call::get(&path) }, EFFECT).await?;
        output::note(if self.confirm { "Offboarded." } else { "Nothing was changed. To offboard it, add --confirm." });
        Ok(())
    }
}
