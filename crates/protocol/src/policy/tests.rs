use serde_json::json;

use super::*;

fn rule(action: &str, pattern: &str) -> Rule {
    serde_json::from_value(json!({"action": action, "match": {"peer_pattern": pattern}})).unwrap()
}

fn scout(trust: Trust) -> Party {
    Party {
        agent: "Scout".into(),
        agent_did: "did:probos:1:2".into(),
        peer: "aurora".into(),
        peer_did: "did:probos:1".into(),
        trust,
    }
}

#[test]
fn a_pattern_matches_names_in_any_case_and_dids_whole() {
    let matches = |pattern| rule("review", pattern).matches(&scout(Trust::Trusted));
    for pattern in ["*", "sc?ut", "*@AURORA", "scout@aur*", "did:probos:1", "did:probos:1:2", "*@did:probos:1"] {
        assert!(matches(pattern), "{pattern}");
    }
    for pattern in ["aurora", "scout@borealis", "did:probos:", "did:probos:12", "*@did:probos:1:2"] {
        assert!(!matches(pattern), "{pattern}");
    }
}

#[test]
fn only_a_rule_that_names_its_ship_accepts_from_a_peer_on_probation() {
    let on_probation = scout(Trust::Probation);
    for (pattern, accepts) in
        [("*", false), ("scout", false), ("*@aur*", false), ("*@Aurora", true), ("did:probos:1", true)]
    {
        assert_eq!(rule("accept", pattern).reaches(&on_probation), accepts, "{pattern}");
        assert!(rule("reject", pattern).reaches(&on_probation), "{pattern}");
    }
}

#[test]
fn a_rule_shadows_only_what_it_would_always_decide() {
    assert!(rule("reject", "*").shadows(&rule("accept", "scout@aurora")));
    assert!(!rule("reject", "scout@aurora").shadows(&rule("accept", "*")));
    // The second also accepts from a peer on probation, and the third catches what the first passes over.
    assert!(!rule("accept", "*").shadows(&rule("accept", "*@aurora")));
    assert!(!rule("accept", "*").shadows(&rule("reject", "*")));
}

#[test]
fn an_event_of_the_type_belief_is_no_belief() {
    assert!(!is_of_type("belief", "belief", Kind::Event));
    assert!(is_of_type("Events", "belief", Kind::Event));
    assert!(is_of_type("Order", "order", Kind::Belief));
}
