//! What a rule asks of a share that arrives.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Action, Aspect, Condition, Direction, Party, Policy, Rule, Subject, listed};
use crate::item::Kind;

/// All that policies can see of a received share. Kept with it, so that a replay sees the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    pub sender: Party,
    pub workspace: String,
    pub scope: String,
    /// Of the chosen items.
    pub types: BTreeSet<(String, Kind)>,
    pub lowest_confidence: Option<f64>,
    /// Whether it discloses a belief that has no confidence.
    #[serde(default)]
    pub lacks_confidence: bool,
    pub anchored: bool,
    /// Supporting items that came as a hash alone.
    pub withheld: usize,
    /// Whether its sender lets its items be passed on.
    #[serde(default)]
    pub onward: bool,
}

impl Subject for Facts {
    fn is_under(&self, policy: &Policy) -> bool {
        policy.direction == Direction::In && policy.applies_in(&self.workspace, &self.scope)
    }

    fn conditions(&self, _: &Policy, rule: &Rule) -> Vec<Condition> {
        let accepts = rule.action == Action::Accept;
        let mut conditions = rule.party_conditions(Aspect::Sender, &self.sender);
        if let Some(wanted) = &rule.r#match.content_types {
            let mut named = self.types.iter().map(|r#type| rule.names_type(r#type));
            let holds = if accepts { named.all(|named| named) } else { named.any(|named| named) };
            let present = listed(self.types.iter().map(|(name, _)| name));
            conditions.push(Condition::new(Aspect::ContentTypes, holds, wanted.join(", "), present));
        }
        if let Some(wanted) = &rule.r#match.scopes {
            conditions.push(Condition::new(
                Aspect::Scope,
                wanted.contains(&self.scope),
                wanted.join(", "),
                &self.scope,
            ));
        }
        if rule.require_anchored == Some(true) {
            let actual = if self.anchored { "anchored" } else { "not anchored" };
            conditions.push(Condition::new(Aspect::Anchor, self.anchored, "anchored", actual));
        }
        conditions.extend(rule.confidence_condition(self.lowest_confidence, self.lacks_confidence));
        if accepts && self.withheld > 0 {
            let actual = format!("{} withheld", self.withheld);
            conditions.push(Condition::new(Aspect::Support, false, "all support disclosed", actual));
        }
        conditions
    }

    fn hides_support(&self) -> bool {
        self.withheld > 0
    }

    fn without_a_rule(&self) -> Action {
        Action::Review
    }
}
