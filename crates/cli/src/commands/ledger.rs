//! `qdctl ledger`.

use std::{path::PathBuf, pin::pin};

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use quarterdeck_node::api;
use serde_json::Value;

use crate::{
    call::Call,
    files,
    member::{columns, list, member, pick},
    output::{self, CHECK, Column},
    session::{Paging, Session},
};

const BLOCK: &[Column] = columns!(
    api::Block,
    [("Index", index), ("Time", time), ("Kind", kind), ("About", title), ("Void", void), ("Hash", hash)]
);

const STATUS: &[Column] = columns!(
    api::LedgerStatus,
    [
        ("Ship", ship),
        ("Blocks", held),
        ("Signed length", length),
        ("Fetched", fetched_at),
        ("Fetching", fetching),
        ("Waiting for the link", waiting),
        ("Problem", problem)
    ]
);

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
                if whose.peer.is_some() && !is_fetched(session, whose.peer.as_ref()).await? {
                    output::note("This peer's ledger has not been fetched. `qdctl ledger fetch` does that.");
                }
                let call = Call::get(&["ledger"])
                    .query(api::BlockQuery { q: text, from })
                    .query(api::OfPeer { peer: whose.peer });
                session.list(call, list!(api::Blocks, blocks), BLOCK, paging).await
            }
            Self::Status(whose) => session.show(status(whose.peer.as_ref()), STATUS).await,
            Self::Verify(whose) => verify(session, whose.peer).await,
            Self::Fetch { peer } => fetch(session, peer).await,
            Self::Export { index, whose } => {
                let call =
                    Call::get(&["ledger", &index.to_string(), "certificate"]).query(api::OfPeer { peer: whose.peer });
                output::json(&session.fetch(&call).await?)
            }
            Self::Check { file } => {
                let call = Call::post(&["certificates", "verify"])
                    .body(api::Brought { certificate: files::read_text(&file)?.into() });
                let title = |verdict: &Value| {
                    format!("Issued by {}", output::text(pick!(verdict as api::CertificateVerdict, issuer_name)))
                };
                let verdict = session
                    .present(call, |verdict| {
                        output::section(&title(verdict), verdict, member!(api::CertificateVerdict, checks), CHECK)
                    })
                    .await?;
                ensure!(pick!(verdict as api::CertificateVerdict, valid) == true, "The certificate does not verify.");
                Ok(())
            }
        }
    }
}

fn status(peer: Option<&String>) -> Call {
    Call::get(&["ledger", "status"]).query(api::OfPeer { peer: peer.cloned() })
}

async fn is_fetched(session: &Session, peer: Option<&String>) -> Result<bool> {
    let status = session.fetch(&status(peer)).await?;
    Ok(pick!(status as api::LedgerStatus, held) != 0)
}

async fn verify(session: &Session, peer: Option<String>) -> Result<()> {
    let status = status(peer.as_ref());
    let call = Call::post(&["ledger", "verify"]).body(api::WhichLedger { peer });
    let watching = pin!(session.watch(
        &status,
        member!(api::LedgerStatus, verified_so_far),
        member!(api::LedgerStatus, length),
        |_| false
    ));
    let verdict = tokio::select! {
        verdict = session.fetch(&call) => verdict?,
        Err(error) = watching => return Err(error),
    };
    let is_valid = pick!(verdict as api::LedgerVerdict, valid) == true;
    if session.json {
        output::json(&verdict)?;
    } else if is_valid {
        let length = pick!(verdict as api::LedgerVerdict, length);
        let void = pick!(verdict as api::LedgerVerdict, void);
        output::line(&format!("Valid: {length} blocks, of which {void} hold a void certificate."))?;
    }
    let broken = pick!(verdict as api::LedgerVerdict, first_bad_index);
    ensure!(is_valid, "Block {broken} is broken. {}", output::text(pick!(verdict as api::LedgerVerdict, reason)));
    Ok(())
}

async fn fetch(session: &Session, peer: String) -> Result<()> {
    session.require_running("Fetching")?;
    session.fetch(&Call::post(&["ledger", "fetch"]).body(api::LedgerOf { peer: peer.clone() })).await?;
    output::note("Waiting for the peer. The fetch goes on if you interrupt this.");
    let status = status(Some(&peer));
    let has_ended = |status: &Value| pick!(status as api::LedgerStatus, fetching) == false;
    let ended = session
        .watch(&status, member!(api::LedgerStatus, fetched_so_far), member!(api::LedgerStatus, to_fetch), has_ended)
        .await?;
    if let Some(problem) = pick!(ended as api::LedgerStatus, problem).as_str() {
        bail!("{problem}");
    }
    session.show(status, &STATUS[..2]).await
}
