//! `qdctl trust policy`.

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{
    Place,
    policy_flags::{Change, Fields, pattern_today},
    workbench::Workbench,
};
use crate::{
    call::Call,
    output::{self, Column},
    session::{Paging, Session},
};

pub const POLICY: &[Column] = &[
    ("Policy", "/policy_id"),
    ("Name", "/name"),
    ("Version", "/version"),
    ("Priority", "/priority"),
    ("Workspace", "/workspace"),
    ("Scope", "/scope"),
    ("Action", "/rules/0/action"),
    ("Peers", "/rules/0/match/peer_pattern"),
    ("Next rule", "/rules/1/action"),
];

const RULE: &[Column] = &[
    ("Rule", "/number"),
    ("For --rule", "/index"),
    ("Action", "/action"),
    ("Peers", "/match/peer_pattern"),
    ("Now called", "/today"),
    ("Content types", "/match/content_types"),
    ("Scopes", "/match/scopes"),
    ("Min confidence", "/min_confidence"),
    ("Anchored", "/require_anchored"),
    ("Approvals", "/approvals"),
    ("Reason", "/reason"),
];

#[derive(Subcommand)]
pub enum Trust {
    /// Create, list, update and delete policies
    #[command(subcommand)]
    Policy(Policy),
}

#[derive(Subcommand)]
pub enum Policy {
    /// Create a policy with one rule
    #[command(mut_arg("action", |action| action.required(true)))]
    Create {
        /// An id of your own choosing
        #[arg(long)]
        policy_id: Option<String>,
        #[command(flatten)]
        fields: Fields,
        #[command(flatten)]
        place: Place,
    },
    /// List the policies in the order in which they run
    List {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a policy and its rules
    Show {
        #[command(flatten)]
        named: Named,
        /// This version, even of a deleted policy
        #[arg(long = "at-version", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        version: Option<u32>,
    },
    /// Change a policy or one of its rules, which makes a new version
    Update {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        change: Change,
    },
    /// Delete a policy; its versions stay for audit
    Delete(Named),
    /// List every version of a policy
    Versions {
        #[arg(long)]
        policy_id: String,
    },
    #[command(flatten)]
    Files(Workbench),
}

#[derive(Args)]
pub struct Named {
    #[arg(long)]
    policy_id: String,
    #[command(flatten)]
    place: Place,
}

impl Trust {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self::Policy(command) = self;
        match command {
            Policy::Create { policy_id, fields, place } => {
                let mut rule = json!({"match": {}});
                fields.apply(&mut rule);
                let body = json!({
                    "policy_id": policy_id, "name": fields.name, "priority": fields.priority,
                    "workspace": place.workspace, "scope": place.scope, "rules": [rule],
                });
                show(session, Call::post(&["federation", "policies"]).body(body)).await
            }
            Policy::List { place, paging } => {
                session.list(place.filter(Call::get(&["federation", "policies"])), "policies", POLICY, paging).await
            }
            Policy::Show { named, version } => {
                let policy = match version {
                    Some(version) => named.fetch_version(session, version).await?,
                    None => named.fetch(session).await?,
                };
                if session.json { output::json(&policy) } else { print(&policy) }
            }
            Policy::Update { named, change } => {
                let body = change.body(named.fetch(session).await?)?;
                show(session, Call::put(&named.path()).body(body)).await
            }
            Policy::Delete(named) => {
                named.fetch(session).await?;
                session.confirm(Call::delete(&named.path()), "Deleted.").await
            }
            Policy::Files(command) => command.run(session).await,
            Policy::Versions { policy_id } => {
                let columns = [
                    ("Version", "/version"),
                    ("Time", "/updated_at"),
                    ("By", "/updated_by"),
                    ("Name", "/name"),
                    ("Deleted", "/deleted"),
                ];
                let call = Call::get(&["federation", "policies", &policy_id, "versions"]);
                session.list(call, "versions", &columns, Paging::default()).await
            }
        }
    }
}

impl Named {
    fn path(&self) -> [&str; 3] {
        ["federation", "policies", &self.policy_id]
    }

    async fn fetch(&self, session: &Session) -> Result<Value> {
        let policy = session.fetch(&Call::get(&self.path())).await?;
        self.place.check(&self.policy_id, &policy)?;
        Ok(policy)
    }

    async fn fetch_version(&self, session: &Session, version: u32) -> Result<Value> {
        let (call, mut found) = (Call::get(&["federation", "policies", &self.policy_id, "versions"]), None);
        let keep = |policy: &Value| {
            if policy["version"] == version {
                found = Some(policy.clone());
            }
            Ok(())
        };
        session.each_row(call, "versions", Paging::default(), keep).await?;
        let policy = found.with_context(|| format!("{} has no version {version}.", self.policy_id))?;
        self.place.check(&self.policy_id, &policy)?;
        Ok(policy)
    }
}

async fn show(session: &Session, call: Call) -> Result<()> {
    session.present(call, print).await.map(drop)
}

fn print(policy: &Value) -> Result<()> {
    let (written, mut policy) = (policy, policy.clone());
    for (index, rule) in policy["rules"].as_array_mut().into_iter().flatten().enumerate() {
        let today = pattern_today(written, rule).filter(|today| **today != rule["match"]["peer_pattern"]);
        rule["today"] = today.cloned().into();
        (rule["number"], rule["index"]) = ((index + 1).into(), index.into());
    }
    output::record(&policy, &[&POLICY[..6], &[("Changed", "/updated_at"), ("By", "/updated_by")]].concat())?;
    if policy["deleted"] == true {
        output::note("This version records the policy's deletion.");
    }
    output::section("Rules", &policy, "/rules", RULE)
}
