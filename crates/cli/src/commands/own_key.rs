//! `qdctl crew key`: the keys with which a person signs decisions.

use anyhow::Result;
use clap::Subcommand;
use quarterdeck_node::{api, signing::SigningState};
use serde_json::json;

use crate::{
    call::Call,
    member::{columns, member},
    output,
    session::Session,
};

#[derive(Subcommand)]
pub enum OwnKey {
    /// Make your key in the keychain, or name the one in --signing-key; from then on a token alone cannot decide for you
    Make,
    /// Show your keys, and the line that your auditor needs
    Show,
    /// Put a new key in place of this computer's, which signs it
    Replace,
    /// Add the key of another computer of yours, under the signature of this one's
    Add {
        /// As `crew key make` printed it there, in quotes
        public_key: String,
    },
    /// Drop a key of yours, under the signature of this computer's
    Drop { fingerprint: String },
    /// As captain, strike out the keys of someone who has lost them all; their next key is marked for good
    Reset { name: String },
}

impl OwnKey {
    pub async fn run(self, session: &Session) -> Result<()> {
        let ship = &session.client;
        let state = match self {
            Self::Make => session.signatory()?.make_key(ship).await,
            Self::Show => session.signatory()?.state(ship).await,
            Self::Replace => session.signatory()?.replace_key(ship).await,
            Self::Add { public_key } => session.signatory()?.change_keys(ship, Some(&public_key), None).await,
            Self::Drop { fingerprint } => session.signatory()?.change_keys(ship, None, Some(&fingerprint)).await,
            Self::Reset { name } => {
                let done = "Reset. They decide nothing until they have made a new key.";
                return session.confirm(Call::post(&["crew", &name, "reset-keys"]), done).await;
            }
        }?;
        if session.json { output::json(&json!(state)) } else { print(&state) }
    }
}

fn print(state: &SigningState) -> Result<()> {
    let columns = columns!(api::KnownKey, [("Fingerprint", fingerprint), ("For your auditor", signers_line)]);
    let title = format!("Keys of {}", state.own.name);
    output::section_or("You have no key.", &title, &json!(state.own.held), member!(api::PersonKeys, keys), columns)?;
    match &state.here {
        Some(here) if state.signs_here => output::line(&format!("This computer signs with {}.", here.fingerprint)),
        Some(_) if state.own.held.keys.is_empty() => {
            output::line("To use this computer's key, run `qdctl crew key make`.")
        }
        Some(here) => {
            output::line("This computer's key is not one of yours yet. Where you have one, run:")?;
            output::line(&format!("  qdctl crew key add '{}'", here.key))
        }
        None => output::line("This computer has no key of yours. `qdctl crew key make` makes one."),
    }
}
