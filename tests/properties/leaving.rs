use proptest::{collection, option, prelude::*, sample::select};
use quarterdeck_protocol::{
    item,
    policy::{self, Action, Leaving, Party, Policy, Trust},
    scan::Kind,
};
use serde_json::json;

use super::check;

const KINDS: &[Kind] = &[Kind::OwnSecret, Kind::ApiKey, Kind::Iban, Kind::OtherShip];
const SCOPES: &[&str] = &["a", "b", "c"];

fn policy() -> impl Strategy<Value = Policy> {
    let matches = (
        option::of(select(&["*", "*@aur*", "*@aurora", "*@cygnus"][..])),
        option::of(collection::vec(select(SCOPES), 1..3)),
    );
    let actions = select(&["accept", "accept", "accept", "reject", "review"][..]);
    let rule = (matches, actions, collection::vec(select(KINDS), 0..4), option::weighted(0.2, Just(2)));
    let rule = rule.prop_map(|((pattern, scopes), action, allow, approvals)| {
        json!({"match": {"peer_pattern": pattern, "scopes": scopes}, "action": action, "allow": allow, "approvals": approvals})
    });
    collection::vec(rule, 0..8).prop_map(|rules| {
        let policy =
            json!({"policy_id": "p", "name": "p", "version": 1, "direction": "out", "priority": 0, "rules": rules});
        serde_json::from_value(policy).unwrap()
    })
}

fn share() -> impl Strategy<Value = Leaving> {
    let trust = select(&[Trust::Probation, Trust::Trusted][..]);
    let parts = (trust, collection::btree_set(select(SCOPES), 1..3), collection::btree_set(select(KINDS), 0..3));
    parts.prop_map(|(trust, scopes, findings)| Leaving {
        agent: "agent_alice".into(),
        recipient: Party {
            agent: "agent_bob".into(),
            agent_did: "did:probos:1:2".into(),
            peer: "aurora".into(),
            peer_did: "did:probos:1".into(),
            trust,
        },
        places: scopes.into_iter().map(|scope| ("default".into(), scope.into())).collect(),
        types: [("fact".into(), item::Kind::Belief)].into(),
        lowest_confidence: Some(1.0),
        lacks_confidence: false,
        findings,
    })
}

#[test]
fn a_finding_or_a_peer_on_probation_is_sent_to_only_by_a_rule_that_names_it() {
    check((policy(), share()), |(policy, share)| {
        let verdict = policy::evaluate(std::slice::from_ref(&policy), &share);
        if verdict.action == Action::Accept {
            let rule = verdict.deciding().map(|step| &policy.rules[step.rule]);
            let allowed = rule.and_then(|rule| rule.allow.clone()).unwrap_or_default();
            assert!(share.findings.iter().all(|kind| *kind != Kind::OwnSecret && allowed.contains(kind)));
            assert!(share.recipient.trust == Trust::Trusted || rule.is_some_and(|rule| rule.pattern() == "*@aurora"));
        }
    });
}

#[test]
fn adding_an_item_or_a_finding_never_gets_a_share_past_the_first_rule() {
    check((policy(), share(), share()), |(mut policy, share, added)| {
        policy.rules.truncate(1);
        let mut larger = share.clone();
        larger.places.extend(added.places);
        larger.findings.extend(added.findings);
        let [before, after] = [&share, &larger].map(|share| policy::evaluate(std::slice::from_ref(&policy), share));
        assert!(before.action != Action::Reject || after.action == Action::Reject);
        assert!(before.approvals() <= after.approvals());
    });
}
