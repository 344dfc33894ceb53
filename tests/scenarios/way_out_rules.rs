//! Policies for the way out, and the receipts that they leave.

use std::fs;

use quarterdeck_node::{Brought, verify_evidence};
use serde_json::{Value, json};

use crate::support::{
    moves::{approve_waiting, finish_transfers, propose},
    outgoing::{BOB, alice_and_two_ships, partner, story},
    secrets, settle, text,
};

#[tokio::test]
async fn a_rule_lets_a_finding_or_a_peer_on_probation_through_only_by_name() {
    let (alice, token, aurora, _borealis) = alice_and_two_ships("probation").await;
    let status = async |data: String| alice.ask(BOB, json!(data)).await.reply["status"].take();
    let wide = aurora.policy_out(json!([{"action": "accept", "allow": ["iban"]}])).await;
    assert_eq!(status("All is well".into()).await, "held");
    let rule = json!({"match": {"peer_pattern": "*@borealis"}, "action": "accept", "allow": ["iban"]});
    aurora.put(&format!("/v1/federation/policies/{wide}"), json!({"rules": [rule]})).await;
    assert_eq!([status("All is well".into()).await, status(secrets::iban()).await], ["queued"; 2]);
    assert_eq!([status(format!("{} {}", secrets::iban(), secrets::aws_key())).await, status(token).await], ["held"; 2]);

    let wrong = async |draft: Value, cause| {
        aurora.attempt("POST", "/v1/federation/policies", draft).await.refused("bad_request", cause);
    };
    wrong(json!({"direction": "out", "rules": [{"action": "accept", "allow": ["own_secret"]}]}), "never leave").await;
    wrong(json!({"rules": [{"action": "accept", "match": {"agents": ["agent_alice"]}}]}), "`out`").await;
    let turned = aurora
        .attempt(
            "PUT",
            &format!("/v1/federation/policies/{wide}"),
            json!({"direction": "in", "rules": [{"action": "accept"}]}),
        )
        .await;
    turned.refused("bad_request", "cannot be changed");
}

#[tokio::test]
async fn a_policy_judges_its_own_direction_alone_and_keeps_it_through_a_file() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    aurora.policy(json!([{"action": "reject"}])).await;
    borealis.serve().await;
    borealis
        .qdctl("trust policy create --direction out --action accept --agents 'agent_*' --allow iban")
        .prints()
        .await;
    let share = alice.ask(BOB, json!("All is well")).await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(borealis.received(&share.id).await["status"], "pending");

    assert!(borealis.qdctl("trust policy list --direction out").prints().await.contains(" out "));
    aurora
        .post("/v1/federation/policies/import", json!({"text": borealis.qdctl("trust policy export").prints().await}))
        .await;
    for (query, directions) in [("", &["in"][..]), ("?direction=out", &["out"]), ("?direction=all", &["out", "in"])] {
        assert_eq!(aurora.column(&format!("/v1/federation/policies{query}"), "direction").await, directions);
    }
    assert_eq!(alice.ask(BOB, json!(secrets::iban())).await.reply["status"], "queued");
}

#[tokio::test]
async fn a_rule_goes_by_all_that_would_leave_and_by_the_items_own_place() {
    let (alice, _, aurora, _borealis) = alice_and_two_ships("trusted").await;
    let rules = json!([{"match": {"agents": ["agent_a*"]}, "action": "reject", "reason": "Pay stays here"}]);
    aurora
        .post("/v1/federation/policies", json!({"direction": "out", "name": "Pay", "scope": "pay", "rules": rules}))
        .await;
    let pay = alice.event(json!({"type": "salary", "data": 50_000, "scope": "pay"})).await;
    let news = alice.event(json!({"type": "news", "data": "Calm"})).await;
    let disguised = json!({"recipient_id": BOB, "events": [pay, news], "scope": "default"});
    let refused = alice.post("/v1/federation/share", disguised).await;
    assert_eq!(
        [&refused["status"], &refused["reason"], &refused["signature"]],
        [&json!("refused"), &json!("Pay stays here"), &Value::Null]
    );
    assert_eq!(story(&aurora, &text(&refused["share_id"])).await, ["refused by Pay"]);
    assert_eq!(alice.outgoing(&text(&refused["share_id"])).await["trace"], json!([]));
    aurora.serve().await;
    aurora.qdctl(&format!("federation share --peer-id {BOB} --event-id {pay}")).fails("refused").await;

    let held = alice.ask(BOB, json!(secrets::aws_key())).await;
    aurora.policy_out(json!([{"match": {"content_types": ["tool_output"]}, "action": "reject"}])).await;
    assert_eq!(alice.ask(BOB, json!("Only support")).await.reply["status"], "refused");
    aurora.attempt("POST", &held.path("release"), Value::Null).await.refused_as("refused_by_rule");
    assert_eq!(aurora.post(&held.path("release"), json!({"withhold": [held.event]})).await["status"], "queued");
}

#[tokio::test]
async fn a_draft_is_replayed_on_past_departures_and_follows_its_peer_through_a_rename() {
    let (alice, _, aurora, _borealis) = alice_and_two_ships("probation").await;
    let [clean, _flagged] = [alice.ask(BOB, json!("Calm")).await, alice.ask(BOB, json!(secrets::aws_key())).await];
    let rule =
        json!({"match": {"peer_pattern": "*@borealis", "agents": ["agent_alice", "nobody"]}, "action": "accept"});
    let draft = json!({"direction": "out", "rules": [rule]});
    let replay = aurora.post("/v1/federation/policies/replay", json!({"policy": draft})).await;
    assert_eq!([&replay["examined"], &replay["changed_count"]], [2, 1]);
    assert_eq!(
        [&replay["outbox_changes"][0]["share_id"], &replay["outbox_changes"][0]["after"]],
        [&clean.id, "accepted"]
    );
    let analysis = aurora.post("/v1/federation/policies/analyse", json!({"policy": draft})).await["rules"][0].take();
    assert_eq!(analysis["reaches"], json!([BOB]));
    assert!(text(&analysis["warnings"][0]).contains("sending agent"));

    aurora.post("/v1/federation/policies", draft).await;
    aurora.put("/v1/peers/borealis", json!({"name": "north"})).await;
    assert_eq!(alice.ask("agent_bob@north", json!("Calm")).await.reply["status"], "queued");
}

#[tokio::test]
async fn receipts_csv_report_and_evidence_say_what_a_peer_has_had_and_on_whose_word() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    let cygnus = partner("cygnus", "agent_carol", &aurora).await;
    let reviewer = aurora.with_token(&aurora.add_crew("Night reviewer", "reviewer").await);
    aurora
        .post(
            "/v1/federation/policies",
            json!({"direction": "out", "name": "Routine", "rules": [{"action": "accept"}]}),
        )
        .await;
    alice.ask(BOB, json!("Calm")).await;
    alice.ask("agent_carol", json!("Calm")).await;
    let held = alice.ask(BOB, json!(secrets::iban())).await;
    reviewer.post(&held.path("release"), Value::Null).await;
    borealis.tell("agent_bob", "agent_alice", "Thank you").await;
    settle(&[&aurora, &borealis, &cygnus]).await;

    let had =
        aurora.column("/v1/federation/receipts?direction=out&peer_id=borealis&decision=accepted", "decided_by").await;
    assert_eq!([&had[0]["name"], &had[1]["name"]], ["Night reviewer", "Routine"]);
    for (query, count) in [("", 1), ("direction=out", 4), ("direction=all", 5), ("direction=all&peer_id=agent_bob", 4)]
    {
        assert_eq!(aurora.list(&format!("/v1/federation/receipts?{query}")).await.len(), count, "{query}");
        let days = aurora.list(&format!("/v1/federation/receipts/histogram?{query}")).await;
        let counted = days
            .iter()
            .flat_map(|day| ["accepted", "rejected", "review"].map(|decision| day[decision].as_u64().unwrap()));
        assert_eq!(counted.sum::<u64>(), count as u64, "{query}");
    }
    let csv = aurora.send("GET", "/v1/federation/receipts.csv?direction=all", None).await.text;
    assert!(csv.contains(",out,sent,agent_alice,agent_alice,agent,2,iban,") && csv.contains(",in,,"), "{csv}");
    let report = aurora.send("GET", "/v1/audit/report", None).await.text;
    assert!(
        report.contains("Sent<td>agent_alice<td>agent_bob@borealis<td>Night reviewer") && report.contains("5 receipts")
    );

    let evidence = aurora.send("GET", "/v1/audit/export", None).await.text;
    assert!([&csv, &report, &evidence].iter().all(|export| !export.contains(&secrets::iban())));
    let verify = |text: String| {
        fs::write(aurora.file("evidence.jsonl"), text).unwrap();
        verify_evidence(&aurora.file("evidence.jsonl"), &Brought::default()).unwrap()
    };
    let report = verify(evidence.clone());
    assert!(report.complete && (report.receipts, report.departures) == (1, 4), "{:?}", report.faults);
    let renamed = verify(evidence.replace("Night reviewer", "Captain")).faults;
    assert!(renamed[0].contains("(act) was changed") && renamed[1].contains("departure"), "{renamed:?}");
    let hide = |line: &str| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        if record["entry"]["kind"] == "departure" {
            record["entry"].as_object_mut().unwrap().retain(|member, _| member != "content");
        }
        format!("{record}\n")
    };
    assert!(verify(evidence.lines().map(hide).collect()).faults[0].contains("left out"));
}

#[tokio::test]
async fn a_refused_scope_stays_refused_in_another_case_and_after_a_share_within_the_ship() {
    let (alice, _, aurora, _borealis) = alice_and_two_ships("trusted").await;
    let billing = aurora.with_token(&aurora.add_agent("billing").await);
    aurora.policy(json!([{"action": "accept"}])).await;
    aurora.policy_out(json!([{"match": {"scopes": ["payroll"]}, "action": "reject"}])).await;
    let belief = alice.belief(json!({"conclusion": "Kim earns well", "confidence": 1, "scope": "Payroll"})).await;
    alice.share(json!({"recipient_id": "billing", "beliefs": [belief], "scope": "default"})).await;
    let copy = text(&billing.list("/v1/beliefs").await[0]["id"]);
    for (agent, id) in [(alice, belief), (billing, copy)] {
        let reply = agent.post("/v1/federation/share", json!({"recipient_id": BOB, "beliefs": [id]})).await;
        assert_eq!(reply["status"], "refused");
    }
}

#[tokio::test]
async fn the_csv_and_the_report_name_both_approvers_and_what_was_withheld() {
    let (alice, _, aurora, _borealis) = alice_and_two_ships("trusted").await;
    aurora.policy_out(json!([{"action": "review", "approvals": 2}])).await;
    let asked = alice.ask(BOB, json!(secrets::aws_key())).await;
    for name in ["Night", "Day"] {
        let reviewer = aurora.with_token(&aurora.add_crew(name, "reviewer").await);
        reviewer.post(&asked.path("release"), json!({"withhold": [asked.event]})).await;
    }
    let csv = aurora.send("GET", "/v1/federation/receipts.csv?direction=out", None).await.text;
    assert!(csv.contains("\"Night, Day\""), "{csv}");
    let report = aurora.send("GET", "/v1/audit/report", None).await.text;
    for words in ["Night and Day", "1 item withheld", "Found: api_key", "held for a second person"] {
        assert!(report.contains(words), "{words}");
    }
}

#[tokio::test]
async fn a_finding_that_comes_after_the_captains_approval_stays_behind() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    borealis.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    alice.believe("agent_alice", &format!("Seen: {}", secrets::iban())).await;
    propose(&aurora, "agent_alice", &borealis).await;
    settle(&[&aurora, &borealis]).await;
    approve_waiting(&aurora).await;
    alice.believe("agent_alice", &format!("Unseen: {}", secrets::aws_key())).await;
    alice.believe("agent_alice", "Clean and late").await;
    finish_transfers(&[&aurora, &borealis]).await;
    assert_eq!(["Seen: ", "Unseen: ", "Clean and late"].map(|text| borealis.holds(text)), [true, false, true]);
}
