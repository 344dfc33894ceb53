//! The flags that write and change a policy.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, builder::NonEmptyStringValueParser};
use quarterdeck_node::api;
use serde::Deserialize;
use serde_json::Value;

use super::{given, number, one_of, scan};
use crate::{call::given_members, member::member, target::usage};

#[derive(Args)]
pub struct Fields {
    #[arg(long)]
    pub name: Option<String>,
    /// Lower runs first
    #[arg(long, allow_negative_numbers = true)]
    pub priority: Option<i32>,
    /// On the way out, accept sends and reject refuses
    #[arg(long, value_parser = one_of::<api::Action>(&["accept", "reject", "review"]))]
    action: Option<api::Action>,
    /// Senders to match, or on the way out recipients, with * and ?, such as 'agent_prod_*' or '*@aurora'
    #[arg(long)]
    peer_pattern: Option<String>,
    /// On the way out: the sending agents to match, with * and ?
    #[arg(long, value_delimiter = ',')]
    agents: Vec<String>,
    /// On the way out: the kinds of finding that this rule sends all the same
    #[arg(long, value_delimiter = ',', value_name = "KINDS", value_parser = one_of::<api::FindingKind>(scan::KINDS))]
    allow: Vec<api::FindingKind>,
    #[arg(long, value_delimiter = ',')]
    content_types: Vec<String>,
    /// Scopes that this rule matches
    #[arg(long, value_delimiter = ',')]
    scopes: Vec<String>,
    /// On the way in, to review or reject: kinds of finding, of which the share must have one
    #[arg(long, value_delimiter = ',', value_name = "KINDS", value_parser = one_of::<api::FindingKind>(scan::ARRIVAL_KINDS))]
    findings: Vec<api::FindingKind>,
    /// On the way in: a phrase to match, as whole words in any case. May be repeated
    #[arg(long, value_name = "PHRASE")]
    text: Vec<String>,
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
    pub fn new_rule(&self) -> Result<api::Rule> {
        let action = self.action.ok_or_else(|| usage("a new rule needs --action"))?;
        let bare = api::Rule {
            action,
            r#match: api::Match::default(),
            require_anchored: None,
            min_confidence: None,
            approvals: None,
            allow: None,
            reason: None,
        };
        Ok(self.over(bare))
    }

    /// The rule with each member set whose flag was given.
    fn over(&self, rule: api::Rule) -> api::Rule {
        api::Rule {
            action: self.action.unwrap_or(rule.action),
            r#match: api::Match {
                peer_pattern: self.peer_pattern.clone().or(rule.r#match.peer_pattern),
                agents: given(self.agents.clone()).or(rule.r#match.agents),
                content_types: given(self.content_types.clone()).or(rule.r#match.content_types),
                scopes: given(self.scopes.clone()).or(rule.r#match.scopes),
                findings: given(self.findings.clone()).or(rule.r#match.findings),
                text: given(self.text.clone()).or(rule.r#match.text),
            },
            require_anchored: self.require_anchored.or(rule.require_anchored),
            min_confidence: self.min_confidence.or(rule.min_confidence),
            approvals: self.approvals.or(rule.approvals),
            allow: given(self.allow.clone()).or(rule.allow),
            reason: self.reason.clone().or(rule.reason),
        }
    }

    fn change_a_rule(&self) -> bool {
        self.action.is_some()
            || self.peer_pattern.is_some()
            || !self.content_types.is_empty()
            || !self.agents.is_empty()
            || !self.allow.is_empty()
            || !self.scopes.is_empty()
            || !self.findings.is_empty()
            || !self.text.is_empty()
            || self.require_anchored.is_some()
            || self.min_confidence.is_some()
            || self.approvals.is_some()
            || self.reason.is_some()
    }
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
    Agents,
    Allow,
    ContentTypes,
    Scopes,
    Findings,
    Text,
    MinConfidence,
    Reason,
    Workspace,
    Scope,
}

impl Limit {
    fn is_of_a_rule(self) -> bool {
        !matches!(self, Self::Workspace | Self::Scope)
    }

    fn lift(self, rule: &mut api::Rule) {
        match self {
            Self::PeerPattern => rule.r#match.peer_pattern = None,
            Self::Agents => rule.r#match.agents = None,
            Self::Allow => rule.allow = None,
            Self::ContentTypes => rule.r#match.content_types = None,
            Self::Scopes => rule.r#match.scopes = None,
            Self::Findings => rule.r#match.findings = None,
            Self::Text => rule.r#match.text = None,
            Self::MinConfidence => rule.min_confidence = None,
            Self::Reason => rule.reason = None,
            Self::Workspace | Self::Scope => {}
        }
    }
}

/// A policy as it was read.
pub struct Written {
    version: u32,
    pub rules: Vec<api::Rule>,
    ships: Vec<api::RuleShip>,
}

impl Written {
    pub fn of(policy: &Value) -> Result<Self> {
        let api::PolicyText { version, rules, .. } = api::PolicyText::deserialize(policy)?;
        let ships =
            member!(api::Policy, ships).rows(policy).map(api::RuleShip::deserialize).collect::<Result<_, _>>()?;
        Ok(Self { version, rules, ships })
    }

    /// The rule's pattern with the name that its ship has now, if it names one ship.
    pub fn pattern_today(&self, rule: &api::Rule) -> Option<String> {
        self.ships.iter().find(|ship| ship.pattern == rule.pattern()).map(|ship| ship.today.clone())
    }

    /// A new version names each ship as it is called now, so that a rule which is added can name a new ship by an old name.
    fn by_todays_names(mut self) -> Self {
        let mut rules = std::mem::take(&mut self.rules);
        for rule in &mut rules {
            rule.r#match.peer_pattern = self.pattern_today(rule).or(rule.r#match.peer_pattern.take());
        }
        self.ships.iter_mut().for_each(|ship| ship.pattern.clone_from(&ship.today));
        Self { rules, ..self }
    }
}

impl Change {
    /// The request that makes this change.
    pub fn body(&self, policy: Written) -> Result<api::PolicyDraft> {
        let Written { version, rules, ships } = policy.by_todays_names();
        let place = |set: &Option<String>, limit| set.clone().or(self.clear.contains(&limit).then(String::new));
        let draft = api::PolicyDraft {
            name: self.fields.name.clone(),
            priority: self.fields.priority,
            rules: self.edit(rules)?,
            workspace: place(&self.set_workspace, Limit::Workspace),
            scope: place(&self.set_scope, Limit::Scope),
            ..api::PolicyDraft::default()
        };
        ensure!(!given_members(&draft).is_empty(), usage("say what to change, such as --action review"));
        // Naming the version that was read keeps this from undoing someone else's change.
        Ok(api::PolicyDraft { version: Some(version), ships: draft.rules.is_some().then_some(ships), ..draft })
    }

    /// The rules with these flags applied, or nothing if no flag is about a rule.
    fn edit(&self, mut rules: Vec<api::Rule>) -> Result<Option<Vec<api::Rule>>> {
        let changes_rule = self.fields.change_a_rule() || self.clear.iter().any(|limit| limit.is_of_a_rule());
        ensure!(!(changes_rule && self.remove_rule), usage("a rule cannot be both changed and removed"));
        if !changes_rule && !self.remove_rule && self.move_to.is_none() {
            ensure!(self.rule.is_none(), usage("say what to change in that rule, such as --action review"));
            return Ok(None);
        }
        let rule = if self.add_rule { self.fields.new_rule()? } else { self.take_changed(&mut rules)? };
        if !self.remove_rule {
            let unmoved = if self.add_rule { rules.len() } else { self.rule.unwrap_or(0) };
            let number = self.move_to.unwrap_or(unmoved);
            ensure!(number <= rules.len(), "--move-to must be from 0 to {}.", rules.len());
            rules.insert(number, rule);
        }
        Ok(Some(rules))
    }

    fn take_changed(&self, rules: &mut Vec<api::Rule>) -> Result<api::Rule> {
        let count = rules.len();
        let number = self.rule.unwrap_or(0);
        ensure!(
            self.rule.is_some() || count < 2,
            usage(&format!("the policy has {count} rules; choose one with --rule N"))
        );
        ensure!(number < count, "There is no rule {number}. The policy has {count}, counted from 0.");
        let mut rule = rules.remove(number);
        self.clear.iter().for_each(|limit| limit.lift(&mut rule));
        Ok(self.fields.over(rule))
    }
}
