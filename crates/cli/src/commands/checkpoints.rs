//! `qdctl checkpoints`.

use anyhow::{Result, ensure};
use clap::Subcommand;
use quarterdeck_node::api;
use quarterdeck_protocol::{
    Hash, json,
    log::merkle::{self, Step},
};
use serde_json::json;

use crate::{call::Call, member::pick, output, target::Target};

#[derive(Subcommand)]
pub enum Checkpoints {
    /// Print the ship's newest signed checkpoint
    Show,
    /// Print the proof that an entry is in the log
    Inclusion {
        #[arg(long)]
        index: u64,
        /// The size of the log to prove against [default: its size now]
        #[arg(long)]
        size: Option<u64>,
    },
    /// Print the proof that the log grew from one size to another without change
    Consistency {
        #[arg(long)]
        from: u64,
        #[arg(long)]
        to: Option<u64>,
    },
    /// Check that a leaf and its path lead to a root; exit status 1 if not
    Verify {
        /// Compute here, without a ship
        #[arg(long, required = true)]
        local: bool,
        #[arg(long)]
        root: Hash,
        #[arg(long)]
        leaf: Hash,
        /// The proof's path: [{"side": "left", "hash": "0x…"}, …]
        #[arg(long, value_name = "JSON", value_parser = steps)]
        path: Steps,
    },
}

/// One value to clap, which would take a bare `Vec` for a repeated flag.
#[derive(Clone)]
pub struct Steps(Vec<Step>);

fn steps(text: &str) -> Result<Steps, String> {
    json::parse(text.as_bytes()).map(Steps).map_err(|refusal| refusal.message)
}

impl Checkpoints {
    pub async fn run(self, target: &Target) -> Result<()> {
        let call = match self {
            Self::Verify { root, leaf, path, .. } => return verify(root, leaf, &path.0, target.json),
            Self::Show => Call::get(&["log", "checkpoint"]),
            Self::Inclusion { index, size } => {
                Call::get(&["log", "inclusion"]).query(api::InclusionQuery { index, size })
            }
            Self::Consistency { from, to } => {
                Call::get(&["log", "consistency"]).query(api::ConsistencyQuery { from, to })
            }
        };
        let print = |reply: &serde_json::Value| match pick!(reply as api::SignedCheckpoint, note).as_str() {
            Some(note) => note.lines().try_for_each(output::line),
            None => output::json(reply),
        };
        target.with_session(async |session| session.present(call, print).await.map(drop)).await
    }
}

fn verify(root: Hash, leaf: Hash, path: &[Step], json: bool) -> Result<()> {
    let reached = merkle::root_from_path(leaf, path);
    if json {
        output::json(&json!({"valid": reached == root, "computed_root": reached}))?;
    } else if reached == root {
        output::line("Valid: the leaf and its path lead to the root.")?;
    }
    ensure!(reached == root, "The leaf and its path lead to {reached}, which is not the root.");
    Ok(())
}
