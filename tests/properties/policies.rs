use proptest::{collection, option, prelude::*, sample::select};
use quarterdeck_protocol::{
    item::Kind,
    policy::{self, Action, Facts, Match, Policy, Rule, Sender, Trust},
};

use super::check;

const PATTERNS: &[&str] =
    &["*", "agent_*", "agent_alice", "*@*", "*@aur*", "*@aurora", "agent_alice@aurora", "*@cygnus", "did:*"];

fn words(from: &'static [&'static str]) -> impl Strategy<Value = Vec<String>> {
    collection::vec(select(from).prop_map(String::from), 1..3)
}

fn rules() -> impl Strategy<Value = Vec<Rule>> {
    let matches =
        (option::of(select(PATTERNS)), option::of(words(&["fact", "order", "belief"])), option::of(words(&["a", "b"])));
    let actions = select(&[Action::Accept, Action::Accept, Action::Reject, Action::Review][..]);
    let rule = (matches, actions, option::of(any::<bool>()), option::of(0.0..1.0), option::weighted(0.2, 1..3_u8));
    let rule =
        rule.prop_map(|((pattern, content_types, scopes), action, require_anchored, min_confidence, approvals)| {
            let r#match = Match { peer_pattern: pattern.map(String::from), content_types, scopes };
            Rule { r#match, action, require_anchored, min_confidence, approvals }
        });
    collection::vec(rule, 0..12)
}

fn facts() -> impl Strategy<Value = Facts> {
    let trusts = select(&[Trust::Probation, Trust::Trusted][..]);
    let parts =
        (trusts, words(&["fact", "order"]), option::weighted(0.8, 0.0..1.0), any::<bool>(), select(&[0, 0, 0, 1][..]));
    parts.prop_map(|(trust, types, lowest_confidence, anchored, withheld)| {
        let [agent, agent_did, peer, peer_did] =
            ["agent_alice", "did:probos:1:2", "aurora", "did:probos:1"].map(String::from);
        let kind = if lowest_confidence.is_some() { Kind::Belief } else { Kind::Event };
        Facts {
            sender: Sender { agent, agent_did, peer, peer_did, trust },
            workspace: "default".into(),
            scope: "a".into(),
            types: types.into_iter().map(|name| (name, kind)).collect(),
            lowest_confidence,
            anchored,
            withheld,
        }
    })
}

fn policy(rules: &[Rule]) -> Policy {
    let (policy_id, name) = ("pol_1".into(), String::new());
    Policy { policy_id, name, version: 1, priority: 0, workspace: None, scope: None, rules: rules.to_vec() }
}

#[test]
fn the_first_rule_that_would_decide_alone_decides() {
    check((rules(), facts()), |(rules, facts)| {
        let alone = |rule: &Rule| policy::evaluate(&[policy(std::slice::from_ref(rule))], &facts);
        let first = rules.iter().position(|rule| alone(rule).deciding().is_some());
        let verdict = policy::evaluate(&[policy(&rules)], &facts);
        assert_eq!(verdict.deciding().map(|step| step.rule), first);
        assert_eq!(verdict.action, first.map_or(Action::Review, |first| alone(&rules[first]).action));
    });
}

#[test]
fn a_rule_accepts_only_what_meets_all_that_it_asks() {
    check((rules(), facts()), |(rules, facts)| {
        let accepts =
            |rule: &&Rule| policy::evaluate(&[policy(std::slice::from_ref(rule))], &facts).action == Action::Accept;
        for rule in rules.iter().filter(accepts) {
            assert_eq!(facts.withheld, 0);
            assert_ne!(rule.approvals, Some(2));
            assert!(facts.sender.trust == Trust::Trusted || rule.pattern().ends_with("@aurora"));
            assert!(facts.anchored || rule.require_anchored != Some(true));
            assert!(rule.min_confidence.is_none() || facts.lowest_confidence >= rule.min_confidence);
            assert!(rule.r#match.scopes.as_ref().is_none_or(|scopes| scopes.contains(&facts.scope)));
            if let Some(wanted) = &rule.r#match.content_types {
                let listed = |name: &str| wanted.iter().any(|wanted| wanted == name);
                assert!(facts.types.iter().all(|(name, kind)| listed(name) || listed(kind.name())));
            }
        }
    });
}
