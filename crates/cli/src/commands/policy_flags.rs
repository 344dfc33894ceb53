//! The flags that write and change a policy.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, builder::NonEmptyStringValueParser};
use serde_json::{Value, json};

use super::{given, number};
use crate::target::usage;

#[derive(Args)]
pub struct Fields {
    #[arg(long)]
    pub name: Option<String>,
    /// Lower runs first
    #[arg(long, allow_negative_numbers = true)]
    pub priority: Option<i64>,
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
    /// What the sender is told when the rule accepts or rejects
    #[arg(long)]
    reason: Option<String>,
}

impl Fields {
    /// Sets the members whose flags were given, and tells whether there was any.
    pub fn apply(&self, rule: &mut Value) -> bool {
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
            ("reason", json!(self.reason)),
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

#[derive(Args)]
pub struct Change {
    /// Which rule, counted from 0 like `rule_matched`, so rule 1 is --rule 0; needed where there are several
    #[arg(long, value_name = "N")]
    rule: Option<usize>,
    /// Append a rule instead of changing one
    #[arg(long, conflicts_with = "rule", requires = "action")]
    add_rule: bool,
    /// Remove the rule
    #[arg(long, requires = "rule", conflicts_with_all = ["add_rule", "move_to"])]
    remove_rule: bool,
    /// Make the rule number N; the others keep their order
    #[arg(long, value_name = "N")]
    move_to: Option<usize>,
    /// Limit the policy to this workspace
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    set_workspace: Option<String>,
    /// Limit the policy to this scope
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    set_scope: Option<String>,
    /// Limits to lift, from the rule or from the policy
    #[arg(long, value_delimiter = ',', value_name = "LIMITS")]
    clear: Vec<Limit>,
    #[command(flatten)]
    fields: Fields,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Limit {
    PeerPattern,
    ContentTypes,
    Scopes,
    MinConfidence,
    Reason,
    Workspace,
    Scope,
}

impl Limit {
    fn pointer_in_rule(self) -> Option<&'static str> {
        match self {
            Self::PeerPattern => Some("/match/peer_pattern"),
            Self::ContentTypes => Some("/match/content_types"),
            Self::Scopes => Some("/match/scopes"),
            Self::MinConfidence => Some("/min_confidence"),
            Self::Reason => Some("/reason"),
            Self::Workspace | Self::Scope => None,
        }
    }
}

/// A new version names each ship as it is called now, so that a rule which is added can name a new ship by an old name.
fn rules_by_todays_names(policy: &Value) -> Value {
    let mut rules = policy["rules"].clone();
    for rule in rules.as_array_mut().into_iter().flatten() {
        if let Some(today) = pattern_today(policy, rule) {
            rule["match"]["peer_pattern"] = today.clone();
        }
    }
    rules
}

/// The rule's pattern with the name that its ship has now, if it names one ship.
pub fn pattern_today<'a>(policy: &'a Value, rule: &Value) -> Option<&'a Value> {
    let ship = policy["ships"].as_array()?.iter().find(|ship| ship["pattern"] == rule["match"]["peer_pattern"])?;
    Some(&ship["today"])
}

fn ships_by_todays_names(policy: &Value) -> Value {
    let ships = policy["ships"].as_array().into_iter().flatten();
    ships.map(|ship| json!({"pattern": ship["today"], "did": ship["did"]})).collect()
}

impl Change {
    /// The request that makes this change to a policy as it was read.
    pub fn body(&self, mut policy: Value) -> Result<Value> {
        let place = |set: &Option<String>, limit| set.clone().or(self.clear.contains(&limit).then(String::new));
        let mut body = json!({
            "name": self.fields.name, "priority": self.fields.priority, "rules": self.edit(rules_by_todays_names(&policy))?,
            "workspace": place(&self.set_workspace, Limit::Workspace), "scope": place(&self.set_scope, Limit::Scope),
        });
        let changes = body.as_object().is_some_and(|members| members.values().any(|value| !value.is_null()));
        ensure!(changes, usage("say what to change, such as --action review"));
        // Naming the version that was read keeps this from undoing someone else's change.
        body["version"] = policy["version"].take();
        body["ships"] = if body["rules"].is_null() { Value::Null } else { ships_by_todays_names(&policy) };
        Ok(body)
    }

    /// The rules with these flags applied, or nothing if no flag is about a rule.
    fn edit(&self, rules: Value) -> Result<Option<Vec<Value>>> {
        let cleared: Vec<_> = self.clear.iter().filter_map(|limit| limit.pointer_in_rule()).collect();
        let mut added = json!({"match": {}});
        let changes_rule = self.fields.apply(&mut added) || !cleared.is_empty();
        ensure!(!(changes_rule && self.remove_rule), usage("a rule cannot be both changed and removed"));
        if !changes_rule && !self.remove_rule && self.move_to.is_none() {
            ensure!(self.rule.is_none(), usage("say what to change in that rule, such as --action review"));
            return Ok(None);
        }
        let mut rules: Vec<Value> = serde_json::from_value(rules)?;
        let rule = if self.add_rule { added } else { self.take_changed(&mut rules, &cleared)? };
        if !self.remove_rule {
            let unmoved = if self.add_rule { rules.len() } else { self.rule.unwrap_or(0) };
            let number = self.move_to.unwrap_or(unmoved);
            ensure!(number <= rules.len(), "--move-to must be from 0 to {}.", rules.len());
            rules.insert(number, rule);
        }
        Ok(Some(rules))
    }

    fn take_changed(&self, rules: &mut Vec<Value>, cleared: &[&str]) -> Result<Value> {
        let (count, number) = (rules.len(), self.rule.unwrap_or(0));
        ensure!(
            self.rule.is_some() || count < 2,
            usage(&format!("the policy has {count} rules; choose one with --rule N"))
        );
        ensure!(number < count, "There is no rule {number}. The policy has {count}, counted from 0.");
        let mut rule = rules.remove(number);
        for pointer in cleared {
            rule.pointer_mut(pointer).map(Value::take);
        }
        self.fields.apply(&mut rule);
        Ok(rule)
    }
}
