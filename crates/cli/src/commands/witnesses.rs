//! `qdctl witnesses`.

use anyhow::{Context, Result};
use clap::Subcommand;
use quarterdeck_node::api;
use serde_json::Value;

use crate::{
    call::Call,
    member::{columns, list, pick},
    output,
    session::{Paging, Session},
};

#[derive(Subcommand)]
pub enum Witnesses {
    /// List how far each peer has witnessed this ship's log
    List(Paging),
    /// Print the key with which this ship witnesses its peers, for their auditors
    Key,
    /// Put a peer's cosignature in evidence files, which tells their readers that it is a peer
    Show { peer: String },
    /// Keep a peer's cosignature out of evidence files
    Hide { peer: String },
}

impl Witnesses {
    pub async fn run(self, session: &Session) -> Result<()> {
        let all = Call::get(&["witnesses"]);
        let choose = |peer: &str, shown| Call::put(&["witnesses", peer]).body(api::WitnessChange { shown });
        match self {
            Self::List(paging) => {
                let columns = columns!(
                    api::Witness,
                    [("Peer", peer_name), ("Entries cosigned", size), ("Time", time), ("Shown in evidence", shown)]
                );
                session.list(all.clone(), list!(api::Witnesses, witnesses), columns, paging).await?;
                if !session.json {
                    let reply = session.fetch(&all.limit(Some(1))).await?;
                    output::note(&format!("The log has {} entries.", pick!(reply as api::Witnesses, log_size)));
                }
                Ok(())
            }
            Self::Key => {
                let print = |reply: &Value| {
                    let key = pick!(reply as api::Witnesses, own_key).as_str();
                    output::line(key.context("This ship makes its witness key when it first hears from a peer.")?)
                };
                session.present(all.limit(Some(1)), print).await.map(drop)
            }
            Self::Show { peer } => session.confirm(choose(&peer, true), "Evidence files now show it.").await,
            Self::Hide { peer } => session.confirm(choose(&peer, false), "Evidence files no longer show it.").await,
        }
    }
}
