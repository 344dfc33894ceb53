//! Trying policies before they are saved, and moving them as files.

use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{TestShip, pair_apart, settle, text, two_ships, two_ships_apart};

const POLICIES: &str = "/v1/federation/policies";

fn some_rule(rng: &mut Rng) -> Value {
    let matches = [
        json!({}),
        json!({"peer_pattern": "*@aurora"}),
        json!({"peer_pattern": "agent_c*"}),
        json!({"content_types": ["fact"]}),
        json!({"scopes": ["a"]}),
    ];
    let mut rule =
        json!({"match": rng.choice(matches), "action": rng.choice(["accept", "accept", "reject", "review"])});
    match rng.u8(..6) {
        0..3 => rule["min_confidence"] = rng.f64().into(),
        3 => rule["require_anchored"] = true.into(),
        _ => {}
    }
    rule
}

#[tokio::test]
async fn replay_foretells_what_a_saved_draft_then_decides() {
    let (aurora, borealis) = two_ships_apart("probation").await;
    let cygnus = TestShip::apart("cygnus").await;
    cygnus.add_agent("agent_carol").await;
    pair_apart(&borealis, &cygnus, "trusted").await;
    let (mut rng, fleet) = (Rng::with_seed(1), [&aurora, &borealis, &cygnus]);
    let mut requests = Vec::new();
    for (ship, agent) in [(&aurora, "agent_alice"), (&cygnus, "agent_carol")].repeat(4) {
        let belief = json!({"agent": agent, "conclusion": "So", "confidence": rng.f64(), "type": rng.choice(["fact", "order"]), "scope": rng.choice(["a", "b"])});
        requests.push((ship, json!({"recipient_id": "agent_bob@borealis", "beliefs": [ship.belief(belief).await]})));
    }
    let send_all = async || {
        let mut shares = Vec::new();
        for (ship, request) in &requests {
            shares.push(ship.share(request.clone()).await);
        }
        settle(&fleet).await;
        let mut verdicts = Vec::new();
        for share in shares {
            verdicts.push((borealis.received(&share).await["receipts"][0]["decision"].take(), share));
        }
        verdicts
    };

    let (mut before, mut changes) = (send_all().await, 0);
    for _ in 0..15 {
        let id = format!("pol_{}", rng.u8(..3));
        let draft =
            json!({"policy_id": id, "priority": rng.u8(..2), "rules": [some_rule(&mut rng), some_rule(&mut rng)]});
        let replay = borealis.post(&format!("{POLICIES}/replay"), json!({"policy": draft})).await;
        if borealis.attempt("POST", POLICIES, draft.clone()).await.status == 409 {
            borealis.put(&format!("{POLICIES}/{id}"), draft.clone()).await;
        }
        let after = send_all().await;
        for ((was, share), (live, _)) in before.iter().zip(&after) {
            let change = replay["changes"].as_array().unwrap().iter().find(|change| change["share_id"] == *share);
            assert_eq!(
                change.map_or([was, was], |change| [&change["before"], &change["after"]]),
                [was, live],
                "{draft}"
            );
            changes += usize::from(was != live);
        }
        before = after;
    }
    assert!(changes > 10, "the drafts made a difference");
}

#[tokio::test]
async fn a_rule_that_can_never_fire_gets_a_warning_and_each_rule_shows_its_reach() {
    let (_aurora, borealis) = two_ships("probation").await;
    let rules = json!([
        {"match": {"peer_pattern": "*@aurora"}, "action": "accept", "min_confidence": 0.5},
        {"match": {"peer_pattern": "agent_alice"}, "action": "accept"},
        {"action": "reject"},
        {"match": {"peer_pattern": "agent_bob"}, "action": "review"},
    ]);
    fs::write(borealis.file("draft.json"), json!({"rules": rules}).to_string()).unwrap();
    let rules = borealis.qdctl("trust policy analyse draft.json").json().await["rules"].take();
    assert_eq!([&rules[0]["reaches"], &rules[0]["warnings"]], [&json!(["agent_alice@aurora"]), &json!([])]);
    assert!(
        text(&rules[1]["warnings"][0]).contains("probation") && text(&rules[3]["warnings"][0]).contains("never fire")
    );
    assert_eq!(borealis.qdctl("trust policy replay draft.json").json().await["examined"], 0);
    assert!(borealis.list(POLICIES).await.is_empty());
}

#[tokio::test]
async fn policy_files_import_as_people_save_them_and_all_or_nothing() {
    let (aurora, borealis) = tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"));
    let import = |ship: &TestShip, text: String| {
        fs::write(ship.file("policies.json"), text).unwrap();
        ship.qdctl("trust policy import policies.json")
    };
    let named = json!({"policy_id": "pol_prod_agents", "name": "Production Agents", "rules": [
        {"match": {"peer_pattern": "agent_prod_*"}, "action": "accept", "require_anchored": true, "min_confidence": 0.8},
        {"match": {"peer_pattern": "*"}, "action": "review"},
    ]});
    let bare = json!({"rules": [{"match": {"peer_pattern": "*"}, "action": "accept", "require_anchored": true}]});
    import(&aurora, json!([named, {"rules": [{"action": "allow"}]}]).to_string())
        .fails("policies[1].rules[0].action")
        .await;
    assert!(aurora.list(POLICIES).await.is_empty());
    import(&aurora, bare.to_string()).prints().await;
    import(&aurora, format!("\u{feff}{named:#}\n\n").replace('\n', "\r\n")).prints().await;
    assert_eq!(aurora.column(POLICIES, "rules").await, [named["rules"].clone(), bare["rules"].clone()]);

    let exported = aurora.qdctl("trust policy export").prints().await;
    for _ in 0..2 {
        import(&borealis, exported.clone()).prints().await;
        assert_eq!(borealis.qdctl("trust policy export").prints().await, exported);
    }
}
