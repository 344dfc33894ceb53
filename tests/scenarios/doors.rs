//! The ways out that cannot wait for a person refuse what the scan finds, and say why.

use axum::{Json, Router};
use serde_json::{Value, json};

use crate::support::{
    http,
    moves::propose,
    outgoing::{alice_and_two_ships, partner, token_of},
    secrets, settle, site, text, two_ships,
};

#[tokio::test]
async fn a_reason_that_another_ship_would_read_is_refused_with_the_cause() {
    let (_, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    let share = borealis.tell("agent_bob", "agent_alice", "Calm").await;
    let transfer = propose(&aurora, "agent_alice", &borealis).await;
    settle(&[&aurora, &borealis]).await;
    let reason = format!("It holds {}", secrets::aws_key());
    for (path, body) in [
        (format!("/v1/federation/inbox/{share}/accept"), json!({"reason": reason})),
        (format!("/v1/federation/inbox/{share}/reject"), json!({"reason": reason})),
        (format!("/v1/transfers/{transfer}/cancel"), json!({"reason": reason})),
        ("/v1/recalls".into(), json!({"peer": "borealis", "reason": reason})),
        ("/v1/federation/policies".into(), json!({"rules": [{"action": "reject", "reason": reason}]})),
    ] {
        let refusal = aurora.attempt("POST", &path, body).await;
        assert!(text(&refusal.refused("scan_finding", "AWS").json()["member"]).ends_with("reason"));
        assert!(!refusal.text.contains(&secrets::aws_key()));
    }
    assert_eq!(aurora.received(&share).await["status"], "pending");
}

#[tokio::test]
async fn a_retraction_is_passed_on_without_a_reason_that_holds_a_watched_word() {
    let (_, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    let cygnus = partner("cygnus", "agent_carol", &aurora).await;
    let fleet = [&aurora, &borealis, &cygnus];
    aurora.policy(json!([{"action": "accept"}])).await;
    aurora.put("/v1/settings/scan", json!({"words": ["Heron"]})).await;
    let belief = borealis.believe("agent_bob", "Calm").await;
    borealis.share(json!({"recipient_id": "agent_alice", "beliefs": [belief], "onward": true})).await;
    settle(&fleet).await;
    aurora.share(json!({"recipient_id": "agent_carol", "beliefs": aurora.column("/v1/beliefs", "id").await})).await;
    settle(&fleet).await;
    assert_eq!(cygnus.list("/v1/beliefs").await.len(), 1);
    borealis.post(&format!("/v1/beliefs/{belief}/retract"), json!({"reason": "Heron changes that"})).await;
    settle(&fleet).await;
    assert!(cygnus.list("/v1/beliefs").await.is_empty() && !cygnus.holds("Heron"));
}

#[tokio::test]
async fn a_result_is_kept_from_outside_callers_unless_the_captain_lets_calls_carry_its_kind() {
    let (aurora, borealis) = two_ships("trusted").await;
    let url = site(|_| Router::new().fallback(async || Json(json!({"account": secrets::iban()})))).await;
    aurora.post("/v1/objects", json!({"key": "ACCOUNT", "url": url, "agent": "agent_alice"})).await;
    aurora.put("/v1/a2a", json!({"enabled": true, "objects": ["ACCOUNT"]})).await;
    aurora.post("/v1/capabilities", json!({"audience": "borealis", "objects": ["ACCOUNT"]})).await;
    let bearer = aurora.post("/v1/capabilities", json!({"audience": "bearer", "objects": ["ACCOUNT"]})).await;
    borealis.row("/v1/peers", |peer| peer["gossip"]["granted"] == json!(["ACCOUNT"])).await;
    let intent = json!({"intent": "ACCOUNT", "params": {"payer": secrets::iban()}});

    assert_eq!(
        aurora.post("/v1/intents", intent.clone()).await["result"]["account"],
        secrets::iban(),
        "it stays aboard"
    );
    borealis.attempt("POST", "/v1/intents", intent.clone()).await.refused("scan_finding", "params.payer");
    borealis.qdctl("scan set --calls-may-carry iban").prints().await;
    borealis.attempt("POST", "/v1/intents", intent.clone()).await.refused("object_failed", "kept the result back");
    let message = json!({"message": {"messageId": "m1", "role": "ROLE_USER", "parts": [{"text": "ahoy"}]}});
    let over_a2a =
        http().post(aurora.peer_url() + "/a2a").bearer_auth(text(&bearer["token"])).header("A2A-Version", "1.0");
    let over_a2a = over_a2a.json(&json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": message}));
    let answer = over_a2a.send().await.unwrap().text().await.unwrap();
    assert!(answer.contains("kept the result back") && !answer.contains(&secrets::iban()), "{answer}");
    let told = aurora.row("/v1/feed?agent=agent_alice", |entry| entry["kind"] == "result_kept_back").await;
    assert!(text(&told["message"]).contains("result.account"));
    aurora.row("/v1/acts", |act| act["action"] == "object.kept_back").await;

    aurora.put("/v1/settings/scan", json!({"calls_may_carry": ["iban"]})).await;
    assert_eq!(borealis.post("/v1/intents", intent).await["result"]["account"], secrets::iban());
    aurora
        .attempt("PUT", "/v1/settings/scan", json!({"calls_may_carry": ["own_secret"]}))
        .await
        .refused_as("bad_request");
}

#[tokio::test]
async fn an_agent_reaches_over_oip_only_a_domain_that_a_captain_has_listed() {
    let (aurora, borealis) = two_ships("trusted").await;
    aurora.put("/v1/oip", json!({"domain": "aurora.invalid", "agents": ["agent_alice"]})).await;
    let listed = |domain: &str, url: String| json!([{"domain": domain, "url": url}]);
    let known = listed("aurora.invalid", aurora.peer_url());
    borealis
        .put("/v1/oip", json!({"domain": "borealis.invalid", "agents": ["agent_bob"], "listed_domains": known}))
        .await;
    let alice = aurora.with_token(&token_of(&aurora, "agent_alice").await);
    let granted = borealis.post("/v1/capabilities", json!({"audience": "aurora.invalid", "objects": ["UPPER"]})).await;
    let body = json!({"key": "UPPER", "args": "ahoy"});
    let message =
        json!({"to": "agent_bob@borealis.invalid", "kind": "invoke", "body": body, "capability": granted["token"]});

    alice.attempt("POST", "/v1/oip/messages", message.clone()).await.refused("party_not_named", "captain");
    aurora.put("/v1/oip", json!({"listed_domains": listed("borealis.invalid", borealis.peer_url())})).await;
    let answer: Value = alice.post("/v1/oip/messages", message).await;
    assert!(answer["body"].to_string().contains("AHOY"), "the other side's own token may travel as the capability");
}
