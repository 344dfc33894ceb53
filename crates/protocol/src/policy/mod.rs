//! Trust policies: the rules, and what each asks of a share.

#[cfg(test)]
mod tests;
mod verdict;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wildmatch::WildMatch;

use crate::{AgentDid, ShipDid, item::Kind};

pub use verdict::{TraceStep, Verdict, approvals_step, evaluate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Accept,
    Reject,
    Review,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    #[default]
    Probation,
    Trusted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Match {
    /// `agent` or `agent@peer`, with `*` and `?`, or a ship's or an agent's DID. Anyone if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer_pattern: Option<String>,
    /// Item types, or the kinds `belief` and `event`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_types: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default)]
    pub r#match: Match,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub require_anchored: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_confidence: Option<f64>,
    /// With 2, the share waits until two different people have accepted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approvals: Option<u8>,
    /// What the sender is told when this rule accepts or rejects its share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = PolicyText)]
pub struct Policy {
    pub policy_id: String,
    pub name: String,
    pub version: u32,
    /// Lower runs first; ties go to the newest policy.
    pub priority: i32,
    pub workspace: Option<String>,
    pub scope: Option<String>,
    pub rules: Vec<Rule>,
}

/// Who sent a share, under the names that we gave. This ship counts as trusted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sender {
    pub agent: String,
    pub agent_did: AgentDid,
    pub peer: String,
    pub peer_did: ShipDid,
    pub trust: Trust,
}

/// All that policies can see of a share. Kept with it, so that a replay sees the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    pub sender: Sender,
    pub workspace: String,
    pub scope: String,
    /// Of the chosen items.
    pub types: BTreeSet<(String, Kind)>,
    pub lowest_confidence: Option<f64>,
    pub anchored: bool,
    /// Supporting items that came as a hash alone.
    pub withheld: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ConditionName)]
pub enum Aspect {
    Sender,
    Trust,
    ContentTypes,
    Scope,
    Anchor,
    Confidence,
    Support,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Condition {
    pub name: Aspect,
    pub holds: bool,
    pub required: String,
    pub actual: String,
}

/// Stands for the confidence of a share of events alone.
const NO_BELIEF: &str = "no belief";

impl Condition {
    /// Whether failing it says how sound the share is, rather than what kind of share it is.
    fn is_weakness(&self) -> bool {
        match self.name {
            Aspect::Trust | Aspect::Support | Aspect::Anchor => true,
            Aspect::Confidence => self.actual != NO_BELIEF,
            Aspect::Sender | Aspect::ContentTypes | Aspect::Scope => false,
        }
    }
}

/// Matches a name against a pattern, without regard to case.
pub fn glob(pattern: &str, name: &str) -> bool {
    WildMatch::new(&pattern.to_lowercase()).matches(&name.to_lowercase())
}

impl Rule {
    pub fn pattern(&self) -> &str {
        self.r#match.peer_pattern.as_deref().unwrap_or("*")
    }

    pub fn matches(&self, sender: &Sender) -> bool {
        match self.pattern().split_once('@') {
            Some((agent, peer)) => glob(agent, &sender.agent) && (glob(peer, &sender.peer) || peer == sender.peer_did),
            None if self.pattern().starts_with("did:") => {
                self.pattern() == sender.peer_did || glob(self.pattern(), &sender.agent_did)
            }
            None => glob(self.pattern(), &sender.agent),
        }
    }

    /// A ship chooses its agents' names, so a peer on probation is let in only by name.
    fn may_admit(&self, sender: &Sender) -> bool {
        let peer = self.pattern().split_once('@').map_or(self.pattern(), |(_, peer)| peer);
        let by_name = self.pattern().contains('@') && peer.to_lowercase() == sender.peer.to_lowercase();
        sender.trust == Trust::Trusted || by_name || peer.starts_with(sender.peer_did.as_str())
    }

    /// Whether the rule can fire for this sender at all.
    pub fn reaches(&self, sender: &Sender) -> bool {
        self.matches(sender) && (self.action != Action::Accept || self.may_admit(sender))
    }

    /// Whether this rule, coming first, surely decides every share that the later one could.
    pub fn shadows(&self, later: &Self) -> bool {
        let parts = |rule: &Self| {
            rule.pattern()
                .split_once('@')
                .map_or((rule.pattern().to_owned(), "*".into()), |(agent, peer)| (agent.into(), peer.to_owned()))
        };
        let (agent, peer) = parts(self);
        let (later_agent, later_peer) = parts(later);
        // With only `*`, a pattern that matches another's text matches all that the other does.
        let spans = |wide: &str, narrow: &str| {
            wide == "*" || wide == narrow || (!wide.contains('?') && !narrow.starts_with("did:") && glob(wide, narrow))
        };
        let includes = |wide: &Option<Vec<String>>, narrow: &Option<Vec<String>>| {
            wide.as_ref().is_none_or(|wide| {
                narrow.as_ref().is_some_and(|narrow| narrow.iter().all(|entry| wide.contains(entry)))
            })
        };
        // An accepting rule passes over peers on probation and withheld support, which a later rule may still catch.
        let names_peer = !later_peer.contains(['*', '?']) || later_agent.starts_with("did:");
        let same_exceptions = self.action != Action::Accept
            || (later.action == Action::Accept
                && (!names_peer || self.pattern() == later.pattern() || peer == later_peer && peer != "*"));
        spans(&agent, &later_agent)
            && spans(&peer, &later_peer)
            && same_exceptions
            && includes(&self.r#match.content_types, &later.r#match.content_types)
            && includes(&self.r#match.scopes, &later.r#match.scopes)
            && (self.require_anchored != Some(true) || later.require_anchored == Some(true))
            && self.min_confidence <= later.min_confidence
    }

    fn conditions(&self, facts: &Facts) -> Vec<Condition> {
        let sender = &facts.sender;
        let accepts = self.action == Action::Accept;
        let mut conditions = Vec::new();
        let mut add = |name, holds, required: String, actual: String| {
            conditions.push(Condition { name, holds, required, actual });
        };
        add(Aspect::Sender, self.matches(sender), self.pattern().into(), format!("{}@{}", sender.agent, sender.peer));
        if accepts && !self.may_admit(sender) {
            add(
                Aspect::Trust,
                false,
                format!("a trusted peer, or a rule that names *@{}", sender.peer),
                "on probation".into(),
            );
        }
        if let Some(wanted) = &self.r#match.content_types {
            let mut covered =
                facts.types.iter().map(|(name, kind)| wanted.iter().any(|wanted| is_of_type(wanted, name, *kind)));
            let holds = if accepts { covered.all(|covered| covered) } else { covered.any(|covered| covered) };
            let present: Vec<_> = facts.types.iter().take(20).map(|(name, _)| name.as_str()).collect();
            add(Aspect::ContentTypes, holds, wanted.join(", "), present.join(", "));
        }
        if let Some(wanted) = &self.r#match.scopes {
            add(Aspect::Scope, wanted.contains(&facts.scope), wanted.join(", "), facts.scope.clone());
        }
        if self.require_anchored == Some(true) {
            add(
                Aspect::Anchor,
                facts.anchored,
                "anchored".into(),
                if facts.anchored { "anchored" } else { "not anchored" }.into(),
            );
        }
        if let Some(least) = self.min_confidence {
            let actual = facts.lowest_confidence.map_or(NO_BELIEF.into(), |lowest| lowest.to_string());
            add(
                Aspect::Confidence,
                facts.lowest_confidence.is_some_and(|lowest| lowest >= least),
                least.to_string(),
                actual,
            );
        }
        if accepts && facts.withheld > 0 {
            add(Aspect::Support, false, "all support disclosed".into(), format!("{} withheld", facts.withheld));
        }
        conditions
    }
}

/// The kind that an entry of `content_types` names, if it names one.
pub fn kind_named(wanted: &str) -> Option<Kind> {
    match wanted.to_lowercase().as_str() {
        "belief" | "beliefs" => Some(Kind::Belief),
        "event" | "events" => Some(Kind::Event),
        _ => None,
    }
}

/// The sender chooses types, so the names of kinds match the kind alone: an event of type
/// `belief` is still an event.
fn is_of_type(wanted: &str, name: &str, kind: Kind) -> bool {
    kind_named(wanted).map_or_else(|| wanted.to_lowercase() == name.to_lowercase(), |named| named == kind)
}
