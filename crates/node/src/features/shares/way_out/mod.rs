//! The gate that a share passes on its way to another ship: the scan, the policies, a person, and a receipt.

pub mod examine;
pub mod release;
pub mod settle;
pub mod stop;

use std::collections::BTreeSet;

use quarterdeck_protocol::{
    ItemId,
    policy::{self, Action, Aspect, Leaving, Policy, TraceStep, Trust, Verdict},
    receipt::{Decider, DeciderKind, Outcome},
    scan::Kind,
};
use serde::{Deserialize, Serialize};

use super::decide::decider;
use crate::{core::api::Caller, features::people::Consent};

/// What the gate knows of one share.
#[derive(Clone, Serialize, Deserialize)]
pub struct Passage {
    /// Of the share as its sender asked for it.
    pub facts: Leaving,
    pub trace: Vec<TraceStep>,
    /// In what is left once the withheld items are taken out.
    pub findings: BTreeSet<Kind>,
    pub approved_by: Vec<String>,
    /// What those who approved it kept back.
    pub withheld: BTreeSet<ItemId>,
    /// Where it lands.
    pub workspace: String,
    pub scope: String,
    pub onward: bool,
}

pub struct Ruling {
    pub outcome: Outcome,
    pub by: Decider,
    /// The sending agent reads this. It never reaches the other ship.
    pub reason: Option<String>,
    pub consent: Option<Consent>,
}

impl Ruling {
    pub fn by_caller(outcome: Outcome, caller: &Caller, reason: Option<String>) -> Self {
        Self { outcome, by: decider(caller), reason, consent: None }
    }

    pub fn signed(self, consent: Option<Consent>) -> Self {
        Self { consent, ..self }
    }

    pub fn by_ship(outcome: Outcome, kind: DeciderKind, reason: &str) -> Self {
        Self { outcome, by: Decider { kind, name: None, role: None }, reason: Some(reason.into()), consent: None }
    }
}

impl Passage {
    /// The rule that decided the share, or that asks for two people.
    pub fn rule(&self) -> Option<&TraceStep> {
        let binding = policy::approvals_step(&self.trace).map(|at| &self.trace[at]);
        let deciding = self.trace.iter().find(|step| step.decided);
        deciding.filter(|step| step.action == Action::Reject).or(binding).or(deciding)
    }

    /// Rules on a new share. `approver` is a captain whose sending counts as a release.
    pub fn judge(&mut self, policies: &[Policy], approver: Option<&Caller>) -> Ruling {
        let verdict = policy::evaluate(policies, &self.facts);
        let needs_two = verdict.approvals() > 1;
        let approver = approver.filter(|_| verdict.action == Action::Review);
        self.trace = verdict.trace;
        self.approved_by = approver.iter().map(|person| person.name.clone()).collect();
        if let Some(person) = approver {
            return Ruling::by_caller(if needs_two { Outcome::Held } else { Outcome::Sent }, person, None);
        }
        let outcome = match verdict.action {
            Action::Accept => Outcome::Sent,
            Action::Reject => Outcome::Refused,
            Action::Review => Outcome::Held,
        };
        let by =
            Decider { kind: DeciderKind::Policy, name: self.rule().map(|rule| rule.policy_name.clone()), role: None };
        let unexplained = || (outcome == Outcome::Refused).then(|| "A rule of this ship's refuses it.".into());
        Ruling { outcome, by, reason: verdict.reason.or_else(unexplained), consent: None }
    }

    /// Why it waits under this verdict, in a few words.
    pub fn hold(&self, verdict: &Verdict) -> String {
        let mut causes: Vec<String> = self.findings.iter().map(|kind| found(*kind).into()).collect();
        let would_send_if_clean = verdict.trace.iter().any(|step| {
            let is_met = |condition: &policy::Condition| condition.holds || condition.name == Aspect::Findings;
            step.action == Action::Accept && step.conditions.iter().all(is_met)
        });
        match (verdict.action, verdict.deciding().map(|step| step.action)) {
            (Action::Accept, _) => causes.push("Today's rules would send it".into()),
            (Action::Reject, _) => causes.push("Today's rules refuse it".into()),
            _ if verdict.approvals() > 1 => causes.push(format!("{} of 2 approvals", self.approved_by.len())),
            (_, Some(_)) => causes.push("Rule asks for review".into()),
            _ if self.facts.recipient.trust == Trust::Probation && !would_send_if_clean => {
                causes.push("Peer on probation".into())
            }
            _ if causes.is_empty() => causes.push("No rule sends it".into()),
            _ => {}
        }
        causes.join("; ")
    }
}

fn found(kind: Kind) -> &'static str {
    match kind {
        Kind::OwnSecret => "This ship's own secret",
        Kind::PrivateKey => "Private key",
        Kind::ApiKey => "API key",
        Kind::UrlPassword => "Password in a URL",
        Kind::BearerToken => "Bearer token",
        Kind::RecoveryWords => "Recovery words",
        Kind::CardNumber => "Card number",
        Kind::Iban => "IBAN",
        Kind::Watchword => "Watched word",
        Kind::OtherShip => "Another ship's item",
        Kind::HiddenText => "Hidden text",
        Kind::AddressesModel => "Addresses a model",
        Kind::InvisibleCharacters => "Invisible characters",
    }
}
