//! `qdctl anchors`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use quarterdeck_node::api;

use crate::{call::Call, files, member::columns, output::Column, session::Session};

const ANCHORING: &[Column] = columns!(
    api::Anchoring,
    [
        ("Authority", url),
        ("Every (minutes)", every_minutes),
        ("Trusted roots", trusted_subjects),
        ("Last stamp", last_anchor_at),
        ("Entries covered", last_size),
        ("Stamped by", last_authority),
        ("Problem", problem)
    ]
);

#[derive(Subcommand)]
pub enum Anchors {
    /// Show the authority, the trusted roots and the last stamp
    Show,
    /// Choose who stamps this ship's log, and whose stamps on peers' shares count
    Set {
        /// A URL, or DigiCert, Sectigo, Sigstore or FreeTSA. Empty text turns stamping off
        #[arg(long)]
        authority: Option<String>,
        #[arg(long)]
        every_minutes: Option<u32>,
        /// Root certificates in PEM form, which replace those trusted before
        #[arg(long, value_name = "FILE")]
        trusted_roots: Option<PathBuf>,
    },
    /// Have the newest checkpoint stamped now
    Now,
}

impl Anchors {
    pub async fn run(self, session: &Session) -> Result<()> {
        let call = match self {
            Self::Show => Call::get(&["settings", "anchoring"]),
            Self::Now => Call::post(&["anchors"]),
            Self::Set { authority, every_minutes, trusted_roots } => {
                let trusted_roots = trusted_roots.as_deref().map(files::read_text).transpose()?;
                Call::put(&["settings", "anchoring"]).body(api::AnchoringChange {
                    url: authority,
                    every_minutes,
                    trusted_roots,
                    version: None,
                })
            }
        };
        session.show(call, ANCHORING).await
    }
}
