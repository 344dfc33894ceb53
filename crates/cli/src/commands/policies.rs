//! `qdctl trust policy`.

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use quarterdeck_node::api;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    DIRECTIONS, Place, one_of,
    policy_flags::{Change, Fields, Written},
    workbench::Workbench,
};
use crate::{
    call::Call,
    member::{Member, columns, list, member, pick},
    output::{self, Column},
    session::{Paging, Session},
};

pub const POLICY: &[Column] = columns!(
    api::PolicyText,
    [
        ("Policy", policy_id),
        ("Name", name),
        ("Version", version),
        ("Priority", priority),
        ("Workspace", workspace),
        ("Scope", scope),
        ("Direction", direction),
        ("Action", rules[0].action),
        ("Peers", rules[0].r#match.peer_pattern),
        ("Next rule", rules[1].action)
    ]
);

/// A rule, with what only people need.
#[derive(Serialize)]
struct NumberedRule {
    number: usize,
    index: usize,
    /// Its pattern, if the ship that it names has been renamed.
    today: Option<String>,
    rule: api::Rule,
}

const RULE: &[Column] = columns!(
    NumberedRule,
    [
        ("Rule", number),
        ("For --rule", index),
        ("Action", rule.action),
        ("Peers", rule.r#match.peer_pattern),
        ("Now called", today),
        ("Agents", rule.r#match.agents),
        ("Allows", rule.allow),
        ("Content types", rule.r#match.content_types),
        ("Scopes", rule.r#match.scopes),
        ("Findings", rule.r#match.findings),
        ("Text", rule.r#match.text),
        ("Min confidence", rule.min_confidence),
        ("Anchored", rule.require_anchored),
        ("Approvals", rule.approvals),
        ("Reason", rule.reason)
    ]
);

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
        /// Whether it judges shares that arrive or that leave [default: in]
        #[arg(long, value_parser = one_of::<api::Direction>(&DIRECTIONS[..2]))]
        direction: Option<api::Direction>,
        #[command(flatten)]
        fields: Fields,
        #[command(flatten)]
        place: Place,
    },
    /// List the policies in the order in which they run
    List {
        /// [default: in]
        #[arg(long, value_parser = one_of::<api::Directions>(DIRECTIONS))]
        direction: Option<api::Directions>,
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
    /// Delete a policy; `versions` still lists its past versions
    Delete(Named),
    /// List every version of a policy
    Versions {
        #[arg(long)]
        policy_id: String,
    },
    /// List a few ready-made policies, or add one
    Starters {
        /// Put this one in force
        #[arg(long, value_name = "POLICY_ID")]
        add: Option<String>,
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
            Policy::Create { policy_id, direction, fields, place } => {
                let body = api::PolicyDraft {
                    policy_id,
                    direction,
                    rules: Some(vec![fields.new_rule()?]),
                    name: fields.name,
                    priority: fields.priority,
                    workspace: place.workspace,
                    scope: place.scope,
                    ..api::PolicyDraft::default()
                };
                show(session, Call::post(&["federation", "policies"]).body(body)).await
            }
            Policy::List { direction, place: Place { workspace, scope }, paging } => {
                let call =
                    Call::get(&["federation", "policies"]).query(api::PolicyQuery { workspace, scope, direction });
                session.list(call, list!(api::Policies, policies), POLICY, paging).await?;
                session.note_direction(direction);
                Ok(())
            }
            Policy::Show { named, version } => {
                let policy = match version {
                    Some(version) => named.fetch_version(session, version).await?,
                    None => named.fetch(session).await?,
                };
                if session.json { output::json(&policy) } else { print(&policy) }
            }
            Policy::Update { named, change } => {
                let body = change.body(Written::of(&named.fetch(session).await?)?)?;
                show(session, Call::put(&named.path()).body(body)).await
            }
            Policy::Delete(named) => {
                named.fetch(session).await?;
                session.confirm(Call::delete(&named.path()), "Deleted.").await
            }
            Policy::Starters { add } => starters(session, add).await,
            Policy::Files(command) => command.run(session).await,
            Policy::Versions { policy_id } => {
                let columns = columns!(
                    api::PolicyVersion,
                    [
                        ("Version", flat(policy).version),
                        ("Time", updated_at),
                        ("By", updated_by),
                        ("Name", flat(policy).name),
                        ("Deleted", deleted)
                    ]
                );
                let call = Call::get(&["federation", "policies", &policy_id, "versions"]);
                session.list(call, list!(api::PolicyVersions, versions), columns, Paging::default()).await
            }
        }
    }
}

impl Named {
    fn path(&self) -> [&str; 3] {
        ["federation", "policies", &self.policy_id]
    }

    fn in_place(&self, policy: Value) -> Result<Value> {
        let workspace = pick!(policy as api::PolicyText, workspace).as_str();
        let scope = pick!(policy as api::PolicyText, scope).as_str();
        self.place.check(&self.policy_id, workspace, scope)?;
        Ok(policy)
    }

    async fn fetch(&self, session: &Session) -> Result<Value> {
        let policy = session.fetch(&Call::get(&self.path())).await?;
        self.in_place(policy)
    }

    async fn fetch_version(&self, session: &Session, version: u32) -> Result<Value> {
        let call = Call::get(&["federation", "policies", &self.policy_id, "versions"]);
        let mut found = None;
        let keep = |policy: &Value| {
            if pick!(policy as api::PolicyText, version) == version {
                found = Some(policy.clone());
            }
            Ok(())
        };
        session.each_row(call, list!(api::PolicyVersions, versions), Paging::default(), keep).await?;
        let policy = found.with_context(|| format!("{} has no version {version}.", self.policy_id))?;
        self.in_place(policy)
    }
}

async fn starters(session: &Session, add: Option<String>) -> Result<()> {
    let call = Call::get(&["federation", "starter-policies"]);
    let Some(id) = add else {
        let print = |reply: &Value| {
            let fields = columns!(api::StarterPolicy, [("Policy", policy.policy_id), ("Does", about)]);
            member!(api::StarterPolicies, starters).rows(reply).try_for_each(|starter| output::record(starter, fields))
        };
        return session.present(call, print).await.map(drop);
    };
    let offered = session.fetch(&call).await?;
    let starter = member!(api::StarterPolicies, starters)
        .rows(&offered)
        .find(|starter| *pick!(starter as api::StarterPolicy, policy.policy_id) == *id)
        .with_context(|| format!("There is no starter policy {id}. Leave out --add to list them."))?;
    let is_in_force = session.fetch(&Call::get(&["federation", "policies", &id])).await.is_ok();
    ensure!(!is_in_force, "{id} is in force already.");
    show(session, Call::post(&["federation", "policies"]).body(pick!(starter as api::StarterPolicy, policy))).await
}

async fn show(session: &Session, call: Call) -> Result<()> {
    session.present(call, print).await.map(drop)
}

fn print(policy: &Value) -> Result<()> {
    let changed = columns!(api::PolicyVersion, [("Changed", updated_at), ("By", updated_by)]);
    output::record(policy, &[&POLICY[..7], changed].concat())?;
    if pick!(policy as api::PolicyVersion, deleted) == true {
        output::note("This version records the policy's deletion.");
    }
    let written = Written::of(policy)?;
    let numbered = written.rules.iter().enumerate().map(|(index, rule)| NumberedRule {
        number: index + 1,
        index,
        today: written.pattern_today(rule).filter(|today| today != rule.pattern()),
        rule: rule.clone(),
    });
    output::section("Rules", &json!(numbered.collect::<Vec<_>>()), Member::WHOLE, RULE)
}
