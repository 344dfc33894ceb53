//! A person's own signature on a decision, and whether a receipt says what they signed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{PersonKey, PersonSignature};
use crate::{
    Code, Hash, ItemId, Refusal, ShareId, ShipDid, Time,
    receipt::{DeciderKind, Decision, Outcome, Receipt},
    share::Entry,
    signed::Statement,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Accept,
    Reject,
    Release,
    Refuse,
}

/// What a person signs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PersonDecision {
    pub ship: ShipDid,
    pub person: String,
    pub share_id: ShareId,
    /// The ship at the other end.
    pub peer: ShipDid,
    /// A held share has none yet.
    pub share_hash: Option<Hash>,
    /// See [`items_hash`].
    pub items: Hash,
    /// How many of the items the person's own program had shown them, and checked.
    pub shown: usize,
    pub verdict: Verdict,
    /// The items that they leave out, or withhold.
    pub except: BTreeSet<ItemId>,
    /// The agents whom they mean to read it, if they said.
    pub readers: Option<Vec<String>>,
    pub reason_hash: Option<Hash>,
    pub time: Time,
}

impl Statement for PersonDecision {
    const TYPE: &'static str = "quarterdeck.person-decision.v1";
}

/// The hash of the items' `[id, hash]` pairs, in the order of their ids.
pub fn items_hash(entries: &[Entry]) -> Hash {
    let mut pairs: Vec<_> = entries.iter().map(|entry| (&entry.id, entry.hash)).collect();
    pairs.sort_unstable_by_key(|(id, _)| *id);
    Hash::of_json(&pairs)
}

/// A person's signature, as a receipt holds it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SignedBy {
    pub name: String,
    pub fingerprint: String,
    /// A captain had reset their keys, so none of their first keys vouches for this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub after_reset: bool,
    pub signed: PersonSignature,
}

/// A person whose decision a receipt reports.
#[derive(Clone, Copy)]
pub struct Voice<'a> {
    pub name: &'a str,
    verdict: Verdict,
    /// False for the first of two approvers, on the second's receipt.
    pub decides_now: bool,
}

impl Receipt {
    /// Cancelling is the sender's own act, and no decision in this sense.
    pub fn voices(&self) -> Vec<Voice<'_>> {
        let (yes, no) = if self.direction.is_in() {
            (Verdict::Accept, Verdict::Reject)
        } else {
            (Verdict::Release, Verdict::Refuse)
        };
        let is_cancelled = self.departure.as_ref().is_some_and(|departure| departure.outcome == Outcome::Cancelled);
        let is_by_person = self.decided_by.kind == DeciderKind::Person && !is_cancelled;
        let decider = is_by_person.then(|| self.decided_by.name.as_deref().unwrap_or_default());
        let approvers = self.approved_by.iter().filter(|_| self.decision == Decision::Accepted);
        let earlier = approvers.filter(|name| decider.is_none_or(|decider| !decider.eq_ignore_ascii_case(name)));
        let verdict = if self.decision == Decision::Rejected { no } else { yes };
        let now = decider.map(|name| Voice { name, verdict, decides_now: true });
        earlier.map(|name| Voice { name, verdict: yes, decides_now: false }).chain(now).collect()
    }

    pub fn signature_of(&self, name: &str) -> Option<&SignedBy> {
        self.signed_by.iter().find(|signed| signed.name.eq_ignore_ascii_case(name))
    }

    fn keeps_out(&self, id: &ItemId) -> bool {
        match &self.departure {
            Some(departure) => departure.withheld.contains(id),
            None => self.part.as_ref().is_some_and(|part| part.left_out.contains(id)),
        }
    }
}

impl Voice<'_> {
    /// The signed decision and its key, if the receipt says no more than this person signed.
    pub fn check(&self, receipt: &Receipt, signed: &PersonSignature) -> Result<(PersonDecision, PersonKey), Refusal> {
        let (decision, key) = signed.open::<PersonDecision>()?;
        let is_read_as_meant = |meant: &Vec<String>| receipt.team_readers.iter().all(|reader| meant.contains(reader));
        for (holds, what) in [
            (decision.ship == receipt.ship, "ship"),
            (decision.person.eq_ignore_ascii_case(self.name), "person"),
            (decision.share_id == receipt.share_id && decision.peer == receipt.peer_did, "share"),
            (!receipt.direction.is_in() || decision.share_hash == receipt.share_hash, "share"),
            (decision.verdict == self.verdict, "verdict"),
            (decision.except.iter().all(|id| receipt.keeps_out(id)), "choice of items"),
            (!self.decides_now || decision.readers.as_ref().is_none_or(is_read_as_meant), "list of readers"),
            (!self.decides_now || decision.reason_hash == receipt.reason_hash, "reason"),
        ] {
            Code::BadSignature.unless(holds, &format!("{}'s signature is for another {what}.", self.name))?;
        }
        Ok((decision, key))
    }
}
