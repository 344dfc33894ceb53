//! Trust policies: the rules, and what each asks of a share.

mod arriving;
mod leaving;
#[cfg(test)]
mod tests;
mod verdict;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wildmatch::WildMatch;

use crate::{AgentDid, ShipDid, item::Kind, scan};

pub use arriving::{Facts, Words};
pub use leaving::Leaving;
pub use verdict::{Subject, TraceStep, Verdict, approvals_step, evaluate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Accept,
    Reject,
    Review,
}

/// Whether a share arrives on this ship or leaves it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    #[default]
    In,
    Out,
}

impl Direction {
    pub fn is_in(&self) -> bool {
        *self == Self::In
    }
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
    /// It matches the sender on the way in, and the recipient on the way out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer_pattern: Option<String>,
    /// On the way out: the sending agents, by name, with `*` and `?`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agents: Option<Vec<String>>,
    /// Item types, or the kinds `belief` and `event`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_types: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<String>>,
    /// On the way in, to review or reject: the scan finds one of these kinds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<scan::Kind>>,
    /// On the way in: phrases, as whole words in any case. To accept, each chosen item must hold one of them.
    /// To review or reject, any disclosed item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<Vec<String>>,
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
    /// On the way out: the kinds of finding that this rule sends all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allow: Option<Vec<scan::Kind>>,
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
    #[serde(default)]
    #[schema(required)]
    pub direction: Direction,
    /// Lower runs first; ties go to the newest policy.
    pub priority: i32,
    pub workspace: Option<String>,
    pub scope: Option<String>,
    pub rules: Vec<Rule>,
}

/// The agent at a share's other end, under the names that we gave. This ship counts as trusted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Party {
    pub agent: String,
    pub agent_did: AgentDid,
    pub peer: String,
    pub peer_did: ShipDid,
    pub trust: Trust,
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
    Recipient,
    /// Nothing would leave besides what the rule names.
    Coverage,
    Findings,
    /// An arriving share has a finding that the rule names.
    Flagged,
    Text,
    /// It has no tag characters or direction overrides.
    HiddenText,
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
    fn new(name: Aspect, holds: bool, required: impl Into<String>, actual: impl Into<String>) -> Self {
        Self { name, holds, required: required.into(), actual: actual.into() }
    }

    /// Whether failing it says how sound the share is, rather than what kind of share it is.
    fn is_weakness(&self) -> bool {
        match self.name {
            Aspect::Trust
            | Aspect::Support
            | Aspect::Anchor
            | Aspect::Coverage
            | Aspect::Findings
            | Aspect::HiddenText => true,
            Aspect::Confidence => self.actual != NO_BELIEF,
            Aspect::Sender
            | Aspect::Recipient
            | Aspect::ContentTypes
            | Aspect::Scope
            | Aspect::Flagged
            | Aspect::Text => false,
        }
    }
}

/// Matches a name against a pattern, without regard to case.
pub fn glob(pattern: &str, name: &str) -> bool {
    WildMatch::new(&pattern.to_lowercase()).matches(&name.to_lowercase())
}

impl Policy {
    fn applies_in(&self, workspace: &str, scope: &str) -> bool {
        let covers = |limit: &Option<String>, value: &str| limit.as_ref().is_none_or(|limit| limit == value);
        covers(&self.workspace, workspace) && covers(&self.scope, scope)
    }
}

impl Rule {
    pub fn pattern(&self) -> &str {
        self.r#match.peer_pattern.as_deref().unwrap_or("*")
    }

    pub fn matches(&self, party: &Party) -> bool {
        match self.pattern().split_once('@') {
            Some((agent, peer)) => glob(agent, &party.agent) && (glob(peer, &party.peer) || peer == party.peer_did),
            None if self.pattern().starts_with("did:") => {
                self.pattern() == party.peer_did || glob(self.pattern(), &party.agent_did)
            }
            None => glob(self.pattern(), &party.agent),
        }
    }

    /// A ship chooses its agents' names, so a peer on probation is let in only by name.
    fn may_admit(&self, party: &Party) -> bool {
        let peer = self.pattern().split_once('@').map_or(self.pattern(), |(_, peer)| peer);
        let by_name = self.pattern().contains('@') && peer.to_lowercase() == party.peer.to_lowercase();
        party.trust == Trust::Trusted || by_name || peer.starts_with(party.peer_did.as_str())
    }

    /// Whether the rule can fire for this agent at all.
    pub fn reaches(&self, party: &Party) -> bool {
        self.matches(party) && (self.action != Action::Accept || self.may_admit(party))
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
        // An accepting rule passes over peers on probation and withheld support, which a later rule may still catch.
        let names_peer = !later_peer.contains(['*', '?']) || later_agent.starts_with("did:");
        let same_exceptions = self.action != Action::Accept
            || (later.action == Action::Accept
                && (!names_peer || self.pattern() == later.pattern() || peer == later_peer && peer != "*"));
        spans(&agent, &later_agent)
            && spans(&peer, &later_peer)
            && same_exceptions
            && later.allow.iter().flatten().all(|kind| self.action != Action::Accept || self.allows(*kind))
            && includes(self.r#match.agents.as_deref(), later.r#match.agents.as_deref())
            && includes(self.r#match.content_types.as_deref(), later.r#match.content_types.as_deref())
            && includes(self.r#match.scopes.as_deref(), later.r#match.scopes.as_deref())
            && includes(self.r#match.findings.as_deref(), later.r#match.findings.as_deref())
            && includes(self.r#match.text.as_deref(), later.r#match.text.as_deref())
            && (self.require_anchored != Some(true) || later.require_anchored == Some(true))
            && self.min_confidence <= later.min_confidence
    }

    pub fn allows(&self, kind: scan::Kind) -> bool {
        kind != scan::Kind::OwnSecret && self.allow.iter().flatten().any(|allowed| *allowed == kind)
    }

    /// What the rule asks of the agent at the other end, which is the share's `aspect`.
    fn party_conditions(&self, aspect: Aspect, party: &Party) -> Vec<Condition> {
        let address = format!("{}@{}", party.agent, party.peer);
        let mut conditions = vec![Condition::new(aspect, self.matches(party), self.pattern(), address)];
        if self.action == Action::Accept && !self.may_admit(party) {
            let required = format!("a trusted peer, or a rule that names *@{}", party.peer);
            conditions.push(Condition::new(Aspect::Trust, false, required, "on probation"));
        }
        conditions
    }

    fn confidence_condition(&self, lowest: Option<f64>, is_lacking: bool) -> Option<Condition> {
        let least = self.min_confidence?;
        if is_lacking {
            return Some(Condition::new(Aspect::Confidence, false, least.to_string(), "a belief with no confidence"));
        }
        let actual = lowest.map_or(NO_BELIEF.into(), |lowest| lowest.to_string());
        Some(Condition::new(
            Aspect::Confidence,
            lowest.is_some_and(|lowest| lowest >= least),
            least.to_string(),
            actual,
        ))
    }

    fn names_type(&self, (name, kind): &(String, Kind)) -> bool {
        self.r#match
            .content_types
            .as_ref()
            .is_none_or(|wanted| wanted.iter().any(|wanted| is_of_type(wanted, name, *kind)))
    }
}

/// Whether one rule's list lets through all that another's does. An absent list lets all through.
fn includes<T: PartialEq>(wide: Option<&[T]>, narrow: Option<&[T]>) -> bool {
    wide.is_none_or(|wide| narrow.is_some_and(|narrow| narrow.iter().all(|entry| wide.contains(entry))))
}

pub fn any_rule(policies: &[Policy], test: impl Fn(&Rule) -> bool) -> bool {
    policies.iter().flat_map(|policy| &policy.rules).any(test)
}

/// The first few of some names, for a trace.
fn listed(names: impl IntoIterator<Item = impl Into<String>>) -> String {
    names.into_iter().take(20).map(Into::into).collect::<Vec<_>>().join(", ")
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
