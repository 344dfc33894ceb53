//! What a rule asks of a share that would leave. It sees all that would be disclosed, not only what was chosen.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Action, Aspect, Condition, Direction, Party, Policy, Rule, Subject, Trust, glob, listed};
use crate::{item::Kind, scan};

/// All that policies can see of a share on its way out. Kept with it, so that a replay sees the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leaving {
    /// The sending agent's name.
    pub agent: String,
    pub recipient: Party,
    /// The items' own workspaces and scopes. The sender chooses where a share lands, so that would tell nothing.
    pub places: BTreeSet<(String, String)>,
    pub types: BTreeSet<(String, Kind)>,
    pub lowest_confidence: Option<f64>,
    /// Whether it discloses a belief that has no confidence.
    #[serde(default)]
    pub lacks_confidence: bool,
    pub findings: BTreeSet<scan::Kind>,
}

impl Leaving {
    /// The places that a rule is about, and the others.
    fn places_of(&self, policy: &Policy, rule: &Rule) -> (Vec<String>, Vec<String>) {
        let mut parted = (Vec::new(), Vec::new());
        // A slip of the shift key must not get an item past a rule that stops it, nor into one that sends.
        let is_meant = |named: &String, scope: &String| {
            named == scope || rule.action != Action::Accept && named.to_lowercase() == scope.to_lowercase()
        };
        for (workspace, scope) in &self.places {
            let is_named =
                rule.r#match.scopes.as_ref().is_none_or(|scopes| scopes.iter().any(|named| is_meant(named, scope)));
            let side = if is_named && policy.applies_in(workspace, scope) { &mut parted.0 } else { &mut parted.1 };
            side.push(format!("{workspace} / {scope}"));
        }
        parted
    }

    /// What would keep a rule that is about this share from sending it.
    fn obstacles(&self, rule: &Rule, other_places: Vec<String>) -> Vec<Condition> {
        let mut obstacles = Vec::new();
        let other_types = self.types.iter().filter(|r#type| !rule.names_type(r#type)).map(|(name, _)| name.clone());
        let others = listed(other_types.chain(other_places));
        if !others.is_empty() {
            obstacles.push(Condition::new(Aspect::Coverage, false, "nothing else", format!("also {others}")));
        }
        if !self.findings.is_empty() {
            let allowed = listed(rule.allow.iter().flatten().map(|kind| kind.name()));
            let required = if allowed.is_empty() { "none".into() } else { format!("none but {allowed}") };
            let holds = self.findings.iter().all(|kind| rule.allows(*kind));
            let actual = listed(self.findings.iter().map(|kind| kind.name()));
            obstacles.push(Condition::new(Aspect::Findings, holds, required, actual));
        }
        obstacles
    }
}

impl Subject for Leaving {
    fn is_under(&self, policy: &Policy) -> bool {
        policy.direction == Direction::Out
            && self.places.iter().any(|(workspace, scope)| policy.applies_in(workspace, scope))
    }

    fn conditions(&self, policy: &Policy, rule: &Rule) -> Vec<Condition> {
        let mut conditions = rule.party_conditions(Aspect::Recipient, &self.recipient);
        if let Some(wanted) = &rule.r#match.agents {
            let holds = wanted.iter().any(|pattern| glob(pattern, &self.agent));
            conditions.push(Condition::new(Aspect::Sender, holds, wanted.join(", "), &self.agent));
        }
        if let Some(wanted) = &rule.r#match.content_types {
            let holds = self.types.iter().any(|r#type| rule.names_type(r#type));
            let present = listed(self.types.iter().map(|(name, _)| name));
            conditions.push(Condition::new(Aspect::ContentTypes, holds, wanted.join(", "), present));
        }
        let (named_places, other_places) = self.places_of(policy, rule);
        if let Some(wanted) = &rule.r#match.scopes {
            let present = listed(self.places.iter().map(|(_, scope)| scope));
            conditions.push(Condition::new(Aspect::Scope, !named_places.is_empty(), wanted.join(", "), present));
        }
        conditions.extend(rule.confidence_condition(self.lowest_confidence, self.lacks_confidence));
        if rule.action == Action::Accept {
            conditions.extend(self.obstacles(rule, other_places));
        }
        conditions
    }

    fn hides_support(&self) -> bool {
        false
    }

    fn without_a_rule(&self) -> Action {
        if self.findings.is_empty() && self.recipient.trust == Trust::Trusted { Action::Accept } else { Action::Review }
    }
}
