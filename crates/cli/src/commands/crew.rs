//! `qdctl crew`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::{
    call::Call,
    session::{Paging, Session},
};

const ROLES: [&str; 3] = ["captain", "reviewer", "auditor"];

#[derive(Subcommand)]
pub enum Crew {
    /// Add a person, and print their token once
    Add {
        #[arg(long)]
        name: String,
        #[arg(long, value_parser = ROLES)]
        role: String,
    },
    /// List the crew
    List(Paging),
    /// Print a new token for a person; their old ones stop working
    Token { name: String },
    /// Remove a person at once; the last captain stays
    Remove { name: String },
}

impl Crew {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add { name, role } => {
                session.value(Call::post(&["crew"]).body(json!({"name": name, "role": role})), "token").await
            }
            Self::Token { name } => session.value(Call::post(&["crew", &name, "token"]), "token").await,
            Self::Remove { name } => session.confirm(Call::delete(&["crew", &name]), "Removed.").await,
            Self::List(paging) => {
                let columns = [("Name", "/name"), ("Role", "/role"), ("Added", "/added_at")];
                session.list(Call::get(&["crew"]), "crew", &columns, paging).await
            }
        }
    }
}
