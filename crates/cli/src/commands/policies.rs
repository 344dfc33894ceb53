//! `qdctl trust policy`.

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{Place, given, number, workbench::Workbench};
use crate::{
    call::Call,
    output::{self, Column},
    session::{Paging, Session},
    target::usage,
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
    ("Action", "/action"),
    ("Peers", "/match/peer_pattern"),
    ("Content types", "/match/content_types"),
    ("Scopes", "/match/scopes"),
    ("Min confidence", "/min_confidence"),
    ("Anchored", "/require_anchored"),
    ("Approvals", "/approvals"),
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
    Show(Named),
    /// Change a policy or one of its rules, which makes a new version
    Update {
        #[command(flatten)]
        named: Named,
        /// Which rule, counted from 0 as in receipts; needed where there are several
        #[arg(long, value_name = "N")]
        rule: Option<usize>,
        /// Append a rule instead of changing one
        #[arg(long, conflicts_with = "rule", requires = "action")]
        add_rule: bool,
        #[command(flatten)]
        fields: Fields,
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

#[derive(Args)]
pub struct Fields {
    #[arg(long)]
    name: Option<String>,
    /// Lower runs first
    #[arg(long, allow_negative_numbers = true)]
    priority: Option<i64>,
    #[arg(long, value_parser = ["accept", "reject", "review"])]
    action: Option<String>,
    /// Senders to match, with * and ?, such as 'agent_prod_*' or '*@aurora'
    #[arg(long)]
    peer_pattern: Option<String>,
    #[arg(long, value_delimiter = ',')]
    content_types: Vec<String>,
    /// Scopes that this rule matches
    #[arg(long, value_delimiter = ',')]
    scopes: Vec<String>,
    /// Whether the share must carry a trusted time stamp
    #[arg(long, num_args = 0..=1, default_missing_value = "true")]
    require_anchored: Option<bool>,
    /// The least confidence that every belief must claim, from 0 to 1
    #[arg(long, value_parser = number)]
    min_confidence: Option<f64>,
    /// How many different people must accept
    #[arg(long)]
    approvals: Option<u8>,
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
            Policy::Show(named) => {
                named.fetch(session).await?;
                show(session, Call::get(&named.path())).await
            }
            Policy::Update { named, rule, add_rule, fields } => {
                let policy = named.fetch(session).await?;
                // Naming the version that was read keeps this from undoing someone else's change.
                let (version, rules) = (policy["version"].clone(), fields.edit(policy, rule, add_rule)?);
                let body =
                    json!({"version": version, "name": fields.name, "priority": fields.priority, "rules": rules});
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
}

impl Fields {
    /// The policy's rules with these flags applied, or nothing if no flag is about a rule.
    fn edit(&self, mut policy: Value, rule: Option<usize>, append: bool) -> Result<Option<Vec<Value>>> {
        let mut added = json!({"match": {}});
        if !self.apply(&mut added) {
            ensure!(
                self.name.is_some() || self.priority.is_some(),
                usage("say what to change, such as --action review")
            );
            return Ok(None);
        }
        let mut rules: Vec<Value> = serde_json::from_value(policy["rules"].take())?;
        let count = rules.len();
        if append {
            rules.push(added);
        } else {
            ensure!(
                rule.is_some() || count < 2,
                usage(&format!("the policy has {count} rules; choose one with --rule N"))
            );
            let number = rule.unwrap_or(0);
            let missing = || format!("There is no rule {number}. The policy has {count}, counted from 0.");
            self.apply(rules.get_mut(number).with_context(missing)?);
        }
        Ok(Some(rules))
    }

    /// Sets the members whose flags were given, and tells whether there was any.
    fn apply(&self, rule: &mut Value) -> bool {
        let matched = set(
            &mut rule["match"],
            [
                ("peer_pattern", json!(self.peer_pattern)),
                ("content_types", json!(given(self.content_types.clone()))),
                ("scopes", json!(given(self.scopes.clone()))),
            ],
        );
        let conditions = [
            ("action", json!(self.action)),
            ("require_anchored", json!(self.require_anchored)),
            ("min_confidence", json!(self.min_confidence)),
            ("approvals", json!(self.approvals)),
        ];
        set(rule, conditions) || matched
    }
}

fn set<const N: usize>(object: &mut Value, members: [(&str, Value); N]) -> bool {
    let mut changed = false;
    for (name, value) in members.into_iter().filter(|(_, value)| !value.is_null()) {
        object[name] = value;
        changed = true;
    }
    changed
}

async fn show(session: &Session, call: Call) -> Result<()> {
    let print = |policy: &Value| {
        let mut policy = policy.clone();
        for (number, rule) in policy["rules"].as_array_mut().into_iter().flatten().enumerate() {
            rule["number"] = number.into();
        }
        output::record(&policy, &POLICY[..6])?;
        output::section("Rules", &policy, "/rules", RULE)
    };
    session.present(call, print).await.map(drop)
}
