//! An auditor can prove each decision without trusting the ship's owner.

use std::{fs, path::PathBuf};

use quarterdeck_node::{Brought, Clock, verify_evidence};
use quarterdeck_protocol::{
    evidence::{LinesHash, Seal},
    identity::Signer,
    signed,
};
use serde_json::{Value, json};

use crate::support::{DAY, TestShip, qdctl, settle, text, two_ships, two_ships_apart};

/// Three days, each with a share that a rule accepts and one that a person rejects. Returns the middle day as a query.
async fn three_days(aurora: &TestShip, borealis: &TestShip) -> String {
    borealis.policy(json!([{"action": "accept", "min_confidence": 0.5}])).await;
    let mut dawns = Vec::new();
    for _ in 0..3 {
        [aurora, borealis].iter().for_each(|ship| ship.clock.shift(DAY));
        dawns.push(borealis.clock.now());
        borealis.clock.shift(1);
        aurora.tell("agent_alice", "agent_bob", "Marmalade is fine").await;
        let doubt = aurora.belief(json!({"agent": "agent_alice", "conclusion": "Perhaps", "confidence": 0.1})).await;
        let doubt = aurora.share(json!({"recipient_id": "agent_bob", "beliefs": [doubt]})).await;
        settle(&[aurora, borealis]).await;
        borealis.decide(&doubt, "reject").await;
        borealis.post("/v1/keys/rotate", Value::Null).await;
    }
    format!("since={}&until={}", dawns[1], dawns[2])
}

async fn export(ship: &TestShip, query: &str) -> Vec<String> {
    let reply = ship.send("GET", &format!("/v1/audit/export?{query}"), None).await;
    assert_eq!(reply.status, 200, "{reply:?}");
    reply.text.lines().map(String::from).collect()
}

fn saved(ship: &TestShip, lines: &[String]) -> PathBuf {
    fs::write(ship.file("evidence.jsonl"), lines.join("\n")).unwrap();
    ship.file("evidence.jsonl")
}

/// As an owner would, who has the ship's key.
fn sealed_again(ship: &TestShip, mut lines: Vec<String>) -> Vec<String> {
    lines.pop();
    let mut hash = LinesHash::default();
    lines.iter().for_each(|line| hash.add(line.as_bytes()));
    let seal = Seal { lines_hash: hash.finish(), exported_at: ship.clock.now(), exported_by: "Captain".into() };
    lines.push(json!({"seal": signed::sign(&seal, &Signer::new(ship.ship.did(), ship.signing_key())).0}).to_string());
    lines
}

#[tokio::test]
async fn changing_dropping_or_repeating_any_record_fails_verification() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let lines = export(&borealis, &three_days(&aurora, &borealis).await).await;
    let verify =
        |lines: &[String]| verify_evidence(&saved(&borealis, lines), &Brought::ship(borealis.ship.did())).unwrap();
    let report = verify(&lines);
    assert!(report.complete && report.receipts == 3 && report.policy_versions == 1, "{:?}", report.faults);
    assert!(!lines.concat().contains("Marmalade"), "evidence holds no belief's text");

    for at in 0..lines.len() {
        let (mut dropped, mut repeated) = (lines.clone(), lines.clone());
        dropped.remove(at);
        repeated.insert(at, lines[at].clone());
        assert!(!verify(&dropped).valid && !verify(&repeated).valid, "line {at}");
        for (position, digit) in lines[at].match_indices(['1', '5']).step_by(23) {
            let mut changed = lines.clone();
            changed[at].replace_range(position..=position, if digit == "1" { "2" } else { "6" });
            assert!(!verify(&changed).valid, "line {at}, byte {position}");
        }
    }
}

#[tokio::test]
async fn an_owner_who_seals_a_doctored_export_is_found_out_and_the_record_is_named() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let period = three_days(&aurora, &borealis).await;
    let lines = export(&borealis, &period).await;
    let at = lines.iter().position(|line| line.contains(r#""decision":"rejected""#)).unwrap();
    let id = text(&serde_json::from_str::<Value>(&lines[at]).unwrap()["entry"]["content"]["receipt_id"]);
    let faults = |edit: &dyn Fn(&mut Vec<Value>)| {
        let mut records: Vec<Value> = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
        edit(&mut records);
        let doctored = sealed_again(&borealis, records.iter().map(Value::to_string).collect());
        verify_evidence(&saved(&borealis, &doctored), &Brought::default()).unwrap().faults.join(" ")
    };
    let conceal =
        |entry: &mut Value| entry.as_object_mut().unwrap().retain(|name, _| name != "content" && name != "salt");

    assert_eq!(faults(&|_| ()), "");
    assert!(faults(&|records| records[at]["entry"]["content"]["decision"] = "accepted".into()).contains(&id));
    assert!(faults(&|records| drop(records.remove(at))).contains("missing"));
    assert!(faults(&|records| conceal(&mut records[at]["entry"])).contains("left out"));
    for (member, disguise) in [("kind", "event"), ("time", "2001-01-01T00:00:00.000Z")] {
        let disguised = faults(&|records| {
            conceal(&mut records[at]["entry"]);
            records[at]["entry"][member] = disguise.into();
        });
        assert!(disguised.contains("signed checkpoint"), "{member}: {disguised}");
    }
    assert!(faults(&|records| records[0]["header"]["since"] = Value::Null).contains("period"));
    assert!(faults(&|records| records[1]["policy"]["entry"]["content"]["priority"] = 1.into()).contains("changed"));
}

#[tokio::test]
async fn exports_verify_with_no_ship_and_two_ships_exports_join() {
    let (aurora, borealis) = two_ships("trusted").await;
    let auditor = borealis.add_crew("Outside auditor", "auditor").await;
    let share = aurora.tell("agent_alice", "agent_bob", "One way").await;
    borealis.received(&share).await;
    borealis
        .post(&format!("/v1/federation/inbox/{share}/reject"), json!({"reason": "<script>alert(1)</script>"}))
        .await;
    aurora.received(&borealis.tell("agent_bob", "agent_alice", "The other way").await).await;
    let theirs = borealis.file("theirs.jsonl");
    aurora.qdctl(&format!("audit export {}", theirs.display())).prints().await;
    for line in ["audit export ours.jsonl", "audit export some.jsonl --decision rejected", "audit report report.html"] {
        borealis.qdctl(line).env("QUARTERDECK_TOKEN", &auditor).prints().await;
    }

    let offline = |line: &str| qdctl(line).within(&borealis.file(""));
    assert_eq!(
        offline(&format!("audit verify ours.jsonl --ship {}", borealis.ship.did())).json().await["complete"],
        true
    );
    let partial = offline("audit verify some.jsonl").json().await;
    assert_eq!(
        [&partial["valid"], &partial["complete"], &partial["receipts"]],
        [&json!(true), &json!(false), &json!(1)]
    );
    assert!(
        offline(&format!("audit verify ours.jsonl --ship {}", aurora.ship.did()))
            .exits(1)
            .await
            .0
            .contains("another ship's")
    );
    offline("audit verify report.html").exits(1).await;
    let joined = offline("audit join ours.jsonl theirs.jsonl").json().await;
    assert_eq!([&joined["matched"], &joined["unmatched_count"]], [2, 0]);
    let report = fs::read_to_string(borealis.file("report.html")).unwrap();
    assert!(report.contains("alert(1)") && !report.contains("<script"));
}

#[tokio::test]
async fn an_export_of_25_001_receipts_has_25_001_rows() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("agent_alice").await;
    ship.add_agent("agent_bob").await;
    let policy = format!("/v1/federation/policies/{}", ship.policy(json!([{"action": "review"}])).await);
    futures_util::future::join_all((0..500).map(|_| ship.tell("agent_alice", "agent_bob", "Again"))).await;
    // Each new version of the policy gives every pending share another receipt.
    for priority in 1..50 {
        ship.put(&policy, json!({"priority": priority})).await;
        ship.post("/v1/federation/inbox/auto", Value::Null).await;
    }
    ship.tell("agent_alice", "agent_bob", "And one more").await;

    let export = ship.send("GET", "/v1/federation/receipts.csv?decision=review", None).await.text;
    let ids: std::collections::HashSet<_> =
        csv::Reader::from_reader(export.as_bytes()).records().map(|row| row.unwrap()[0].to_owned()).collect();
    assert_eq!((ids.len(), export.lines().count()), (25_001, 1 + 25_001));
}

#[tokio::test]
async fn a_peer_whose_volume_departs_from_its_own_past_is_flagged() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    for (day, shares) in [2; 9].into_iter().chain([30]).enumerate() {
        [&aurora, &borealis].iter().for_each(|ship| ship.clock.shift(DAY));
        assert!(borealis.list("/v1/audit/anomalies").await.is_empty(), "day {day}");
        for _ in 0..shares {
            aurora.tell("agent_alice", "agent_bob", "News").await;
        }
        settle(&[&aurora, &borealis]).await;
    }
    assert_eq!(borealis.column("/v1/audit/anomalies", "measure").await, ["volume"]);
}
