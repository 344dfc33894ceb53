//! A receipt in words, for the report and `qdctl`. No match has a catch-all, so a new case must be given its own.

use quarterdeck_protocol::receipt::{DeciderKind, Decision, Receipt};

pub fn decision(decision: Decision) -> &'static str {
    match decision {
        Decision::Accepted => "Accepted",
        Decision::Rejected => "Rejected",
        Decision::Review => "Held for review",
    }
}

pub fn decider(receipt: &Receipt) -> &str {
    match receipt.decided_by.kind {
        DeciderKind::Person => receipt.decided_by.name.as_deref().unwrap_or_default(),
        DeciderKind::Policy => receipt.policy_name.as_deref().unwrap_or("Default, as no rule matched"),
        DeciderKind::Checks => "The ship itself",
        DeciderKind::Restore => "The ship, as decided before its restore",
    }
}

/// People count rules from 1; `rule_matched` counts from 0.
pub fn rule_number(receipt: &Receipt) -> Option<usize> {
    receipt.rule_matched.map(|index| index.saturating_add(1))
}
