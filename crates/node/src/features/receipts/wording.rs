//! A receipt in words, for the report and `qdctl`. No match has a catch-all, so a new case must be given its own.

use quarterdeck_protocol::{
    counted,
    part::Part,
    people::decision::Voice,
    receipt::{DeciderKind, Decision, Outcome, Receipt},
};

use crate::core::api::Role;

pub fn decision(decision: Decision) -> &'static str {
    match decision {
        Decision::Accepted => "Accepted",
        Decision::Rejected => "Rejected",
        Decision::Review => "Held for review",
    }
}

pub fn outcome(receipt: &Receipt) -> &'static str {
    match receipt.departure.as_ref().map(|departure| departure.outcome) {
        None if receipt.decision == Decision::Accepted && receipt.part.is_some() => "Accepted in part",
        None => decision(receipt.decision),
        Some(Outcome::Sent) => "Sent",
        Some(Outcome::Held) if !receipt.approved_by.is_empty() => "Approved, and held for a second person",
        Some(Outcome::Held) => "Held before leaving",
        Some(Outcome::Refused) => "Refused",
        Some(Outcome::Cancelled) => "Cancelled",
    }
}

/// The sender, with the captain who acted for it if one did, and the recipient.
pub fn ends(receipt: &Receipt) -> (String, String) {
    let other = format!("{}@{}", receipt.peer_id.split('@').next().unwrap_or_default(), receipt.peer_name);
    match &receipt.departure {
        None => (other, receipt.recipient_id.clone()),
        Some(departure) if departure.actor.role == Role::Agent.name() => (departure.sender_id.clone(), other),
        Some(departure) => (format!("{} (by {})", departure.sender_id, departure.actor.name), other),
    }
}

pub fn decider(receipt: &Receipt) -> String {
    if receipt.decision == Decision::Accepted && receipt.approved_by.len() > 1 {
        return receipt.approved_by.join(" and ");
    }
    let name = match receipt.decided_by.kind {
        DeciderKind::Person | DeciderKind::Agent => receipt.decided_by.name.as_deref().unwrap_or_default(),
        DeciderKind::Policy => receipt.policy_name.as_deref().unwrap_or("Default, as no rule matched"),
        DeciderKind::Checks => "The ship itself",
        DeciderKind::Restore => "The ship, as decided before its restore",
    };
    name.into()
}

/// On whose word a person's decision stands, as one phrase for each of them. Empty if no person decided.
pub fn proof(receipt: &Receipt) -> Vec<String> {
    let phrase = |voice: Voice| match receipt.signature_of(voice.name) {
        None => format!("{}: the ship's word", voice.name),
        Some(signed) if signed.after_reset => format!("{}: signed by a key made after a reset", voice.name),
        Some(_) => format!("{}: signed by their own key", voice.name),
    };
    receipt.voices().into_iter().map(phrase).collect()
}

/// What the scan found in a share that would leave, and how many of its items were kept back or left out.
pub fn remarks(receipt: &Receipt) -> Vec<String> {
    let Some(departure) = &receipt.departure else {
        let in_words = |part: &Part| {
            format!("{} accepted, {} left out.", counted(part.accepted.len(), "item"), part.left_out.len())
        };
        return receipt.part.iter().map(in_words).collect();
    };
    let found = departure.findings.iter().map(|kind| format!("Found: {}.", kind.name()));
    let withheld = Some(departure.withheld.len()).filter(|count| *count > 0);
    found.chain(withheld.map(|count| format!("{} withheld.", counted(count, "item")))).collect()
}

/// People count rules from 1; `rule_matched` counts from 0.
pub fn rule_number(receipt: &Receipt) -> Option<usize> {
    receipt.rule_matched.map(|index| index.saturating_add(1))
}
