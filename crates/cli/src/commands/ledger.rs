//! `qdctl ledger`.

use std::{path::PathBuf, pin::pin};

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::{
    call::Call,
    files,
    output::{self, CHECK, Column},
    session::{Paging, Session},
};

const BLOCK: &[Column] = &[
    ("Index", "/index"),
    ("Time", "/time"),
    ("Kind", "/kind"),
    ("About", "/title"),
    ("Void", "/void"),
    ("Hash", "/hash"),
];

const STATUS: &[Column] = &[
    ("Ship", "/ship"),
    ("Blocks", "/held"),
    ("Signed length", "/length"),
    ("Fetched", "/fetched_at"),
    ("Fetching", "/fetching"),
    ("Problem", "/problem"),
];

#[derive(Subcommand)]
pub enum Ledger {
    /// List or search blocks, oldest first
    List {
        /// Text that a block or its title holds anywhere
        text: Option<String>,
        /// The first index to list
        #[arg(long)]
        from: Option<u32>,
        #[command(flatten)]
        whose: Whose,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show how long a ledger is, and when a peer's was fetched
    Status(Whose),
    /// Check every hash, link and signature; exit status 1 names the first broken block
    Verify(Whose),
    /// Fetch a peer's ledger afresh
    Fetch { peer: String },
    /// Print the certificate of one block
    Export {
        index: u32,
        #[command(flatten)]
        whose: Whose,
    },
    /// Check a certificate file against its issuer's keys and ledger; exit status 1 if it fails
    Check { file: PathBuf },
}

#[derive(Args)]
pub struct Whose {
    /// Our copy of this peer's ledger, instead of our own
    #[arg(long)]
    peer: Option<String>,
}

impl Ledger {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List { text, from, whose, paging } => {
                if whose.peer.is_some() && session.fetch(&status(whose.peer.as_ref())).await?["held"] == 0 {
                    output::note("This peer's ledger has not been fetched. `qdctl ledger fetch` does that.");
                }
                let call = Call::get(&["ledger"]).query("q", text).query("from", from).query("peer", whose.peer);
                session.list(call, "blocks", BLOCK, paging).await
            }
            Self::Status(whose) => session.show(status(whose.peer.as_ref()), STATUS).await,
            Self::Verify(whose) => verify(session, whose.peer).await,
            Self::Fetch { peer } => fetch(session, peer).await,
            Self::Export { index, whose } => {
                let call = Call::get(&["ledger", &index.to_string(), "certificate"]).query("peer", whose.peer);
                output::json(&session.fetch(&call).await?)
            }
            Self::Check { file } => {
                let call =
                    Call::post(&["certificates", "verify"]).body(json!({"certificate": files::read_text(&file)?}));
                let title = |verdict: &Value| format!("Issued by {}", output::text(&verdict["issuer_name"]));
                let verdict = session
                    .present(call, |verdict| output::section(&title(verdict), verdict, "/checks", CHECK))
                    .await?;
                ensure!(verdict["valid"] == true, "The certificate does not verify.");
                Ok(())
            }
        }
    }
}

fn status(peer: Option<&String>) -> Call {
    Call::get(&["ledger", "status"]).query("peer", peer)
}

async fn verify(session: &Session, peer: Option<String>) -> Result<()> {
    let status = status(peer.as_ref());
    let call = Call::post(&["ledger", "verify"]).body(json!({"peer": peer}));
    let watching = pin!(session.watch(&status, "/verified_so_far", "/length", |_| false));
    let verdict = tokio::select! {
        verdict = session.fetch(&call) => verdict?,
        Err(error) = watching => return Err(error),
    };
    if session.json {
        output::json(&verdict)?;
    } else if verdict["valid"] == true {
        output::line(&format!(
            "Valid: {} blocks, of which {} hold a void certificate.",
            verdict["length"], verdict["void"]
        ))?;
    }
    ensure!(
        verdict["valid"] == true,
        "Block {} is broken. {}",
        verdict["first_bad_index"],
        output::text(&verdict["reason"])
    );
    Ok(())
}

async fn fetch(session: &Session, peer: String) -> Result<()> {
    session.require_running("Fetching")?;
    session.fetch(&Call::post(&["ledger", "fetch"]).body(json!({"peer": peer}))).await?;
    output::note("Waiting for the peer. The fetch goes on if you interrupt this.");
    let status = status(Some(&peer));
    if let Some(problem) =
        session.watch(&status, "/held", "/length", |status| status["fetching"] == false).await?["problem"].as_str()
    {
        bail!("{problem}");
    }
    session.show(status, &STATUS[..2]).await
}
