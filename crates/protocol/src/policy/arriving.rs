//! What a rule asks of a share that arrives.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Action, Aspect, Condition, Direction, Party, Policy, Rule, Subject, listed};
use crate::{
    counted,
    item::{Content, Kind},
    scan,
    share::Entry,
    wording::Wording,
};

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
    /// What the scan found in it. Absent if it came before arrivals were scanned, or was rejected before its files were fetched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub findings: Option<BTreeSet<scan::Kind>>,
    /// Never kept, since erasure must leave no text. Whoever runs a rule on text reads them from the items.
    #[serde(skip)]
    pub words: Option<Arc<Words>>,
}

/// What each disclosed item of a share says, and whether it was chosen.
#[derive(Debug)]
pub struct Words(pub Vec<(Wording, bool)>);

impl Words {
    pub fn of(items: &[Entry], contents: &[Option<Content>]) -> Self {
        let disclosed = items.iter().zip(contents);
        Self(disclosed.filter_map(|(entry, content)| Some((Wording::of(content.as_ref()?), entry.chosen))).collect())
    }
}

impl Facts {
    fn findings_condition(&self, wanted: &[scan::Kind]) -> Condition {
        let found = || self.findings.iter().flatten();
        let actual = if found().next().is_some() { listed(found().map(|kind| kind.name())) } else { "none".into() };
        let holds = found().any(|kind| wanted.contains(kind));
        Condition::new(Aspect::Flagged, holds, listed(wanted.iter().map(|kind| kind.name())), actual)
    }

    /// The trace counts the items that hold a phrase, and quotes none.
    fn text_condition(&self, wanted: &[String], accepts: bool) -> Condition {
        let phrases: Vec<_> = wanted.iter().map(|phrase| Wording::new(phrase)).collect();
        let items = || self.words.iter().flat_map(|words| &words.0).filter(|(_, chosen)| *chosen || !accepts);
        let holding = items().filter(|(said, _)| phrases.iter().any(|phrase| said.has_phrase(phrase))).count();
        let all = items().count();
        let actual = format!("in {holding} of {}", counted(all, if accepts { "chosen item" } else { "item" }));
        Condition::new(Aspect::Text, holding > 0 && (holding == all || !accepts), listed(wanted), actual)
    }

    /// What the share has instead, unless it is known to be free of hidden text.
    fn hidden_text(&self) -> Option<&'static str> {
        match &self.findings {
            None => Some("not scanned"),
            Some(kinds) => kinds.contains(&scan::Kind::HiddenText).then_some("tag characters or direction overrides"),
        }
    }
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
        conditions.extend(rule.r#match.findings.as_deref().map(|wanted| self.findings_condition(wanted)));
        conditions.extend(rule.r#match.text.as_deref().map(|wanted| self.text_condition(wanted, accepts)));
        if let Some(actual) = self.hidden_text().filter(|_| accepts) {
            conditions.push(Condition::new(Aspect::HiddenText, false, "none", actual));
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
