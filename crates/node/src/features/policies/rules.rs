//! What makes a rule fit to be saved.

use std::collections::BTreeSet;

use quarterdeck_protocol::{
    limits,
    policy::{Action, Direction, Policy, Rule},
    scan::Kind,
    wording::Wording,
};
use rusqlite::Connection;

use crate::{
    base::{Error, Result},
    core::{
        api::{checked_labels, checked_text},
        ship::Ship,
    },
    features::scan::doors,
};

/// A member that does not suit the policy's direction, and why.
fn misfit(direction: Direction, rule: &Rule) -> Option<(&'static str, &'static str)> {
    const ONLY_OUT: &str = "belongs in a policy whose direction is `out`";
    const ONLY_IN: &str = "belongs in a policy whose direction is `in`";
    let is_in = direction.is_in();
    let allowed = rule.allow.as_deref().unwrap_or_default();
    let agents = rule.r#match.agents.as_deref().unwrap_or_default();
    let findings = rule.r#match.findings.as_deref().unwrap_or_default();
    let phrases = rule.r#match.text.as_deref().unwrap_or_default();
    let faults = [
        (!is_in && !findings.is_empty(), "match.findings", ONLY_IN),
        (!is_in && !phrases.is_empty(), "match.text", ONLY_IN),
        (
            !findings.is_empty() && rule.action == Action::Accept,
            "match.findings",
            "belongs in a rule that reviews or rejects; put one before the rule that accepts",
        ),
        (
            findings.contains(&Kind::OtherShip),
            "match.findings",
            "cannot hold `other_ship`, which only the way out finds",
        ),
        (
            phrases.iter().any(|phrase| Wording::new(phrase).is_empty()),
            "match.text",
            "holds a phrase with nothing to see",
        ),
        (
            allowed.iter().any(|kind| kind.is_of_arrivals()),
            "allow",
            "holds a kind that only arriving shares are scanned for",
        ),
        (is_in && !agents.is_empty(), "match.agents", ONLY_OUT),
        (is_in && !allowed.is_empty(), "allow", ONLY_OUT),
        (!is_in && rule.require_anchored == Some(true), "require_anchored", "has no meaning on the way out"),
        (
            agents.iter().any(|name| name.contains(['@', ':', ',', ' '])),
            "match.agents",
            "must list names of this ship's agents, such as `scout` or `sales_*`",
        ),
        (!allowed.is_empty() && rule.action != Action::Accept, "allow", "has no meaning in a rule that does not send"),
        (allowed.contains(&Kind::OwnSecret), "allow", "cannot hold `own_secret`: this ship's own secrets never leave"),
    ];
    faults.into_iter().find(|(holds, ..)| *holds).map(|(_, member, why)| (member, why))
}

pub fn checked(direction: Direction, position: usize, mut rule: Rule) -> Result<Rule> {
    const EMPTY: &str = "is empty, so the rule could never match; leave it out to match any";
    let member = |name: &str| format!("rules[{position}].{name}");
    let wrong = |name: &str, why: &str| Err(Error::invalid(format!("`{}` {why}.", member(name))));
    rule.r#match.peer_pattern = rule.r#match.peer_pattern.map(|pattern| pattern.trim().into());
    let pattern = rule.pattern();
    if pattern.len() > limits::PATTERN_BYTES || pattern.split('@').count() > 2 || pattern.split('@').any(str::is_empty)
    {
        return wrong("match.peer_pattern", "must be like `agent_*`, `*@peer` or a DID");
    }
    for (name, list) in [
        ("match.agents", &mut rule.r#match.agents),
        ("match.content_types", &mut rule.r#match.content_types),
        ("match.scopes", &mut rule.r#match.scopes),
        ("match.text", &mut rule.r#match.text),
    ] {
        *list = list.as_deref().map(|entries| checked_labels(&member(name), entries)).transpose()?;
        if list.as_ref().is_some_and(Vec::is_empty) {
            return wrong(name, EMPTY);
        }
    }
    rule.r#match.findings = rule.r#match.findings.map(|kinds| Vec::from_iter(BTreeSet::from_iter(kinds)));
    if rule.r#match.findings.as_ref().is_some_and(Vec::is_empty) {
        return wrong("match.findings", EMPTY);
    }
    rule.allow = rule.allow.map(|kinds| Vec::from_iter(BTreeSet::from_iter(kinds))).filter(|kinds| !kinds.is_empty());
    if let Some((name, why)) = misfit(direction, &rule) {
        return wrong(name, why);
    }
    if rule.min_confidence.is_some_and(|least| !(0.0..=1.0).contains(&least)) {
        return wrong("min_confidence", "must be from 0 to 1");
    }
    rule.reason = checked_text(&member("reason"), rule.reason)?;
    if rule.reason.is_some() && (rule.action == Action::Review || rule.approvals == Some(2)) {
        return wrong("reason", "has no meaning in a rule that leaves the decision to people");
    }
    match rule.approvals {
        Some(2) if rule.action == Action::Reject => wrong("approvals", "has no meaning in a rule that rejects"),
        None | Some(1 | 2) => Ok(rule),
        Some(_) => wrong("approvals", "must be 1 or 2"),
    }
}

/// The reasons of a policy for the way in are sent to other ships.
pub fn require_clean_reasons(ship: &Ship, db: &Connection, policy: &Policy) -> Result<()> {
    for (position, rule) in policy.rules.iter().enumerate().filter(|_| policy.direction.is_in()) {
        doors::require_clean_text(ship, db, &format!("rules[{position}].reason"), rule.reason.as_deref())?;
    }
    Ok(())
}
