//! What a share carries, where it lands, and how it is decided.

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::support::{TestShip, pair, text, two_ships};

#[tokio::test]
async fn withheld_support_and_other_scopes_travel_as_hashes_and_no_rule_accepts_them() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    let event = async |scope: &str, data: &str| {
        aurora.event(json!({"agent": "agent_alice", "type": "note", "data": data, "scope": scope})).await
    };
    let support =
        [event("default", "Apricot").await, event("default", "Bilberry").await, event("private", "Cloudberry").await];
    let belief = json!({"agent": "agent_alice", "conclusion": "Fruit", "confidence": 1, "supported_by": support});
    let request =
        json!({"recipient_id": "agent_bob", "beliefs": [aurora.belief(belief).await], "withhold": [support[1]]});
    let preview = aurora.post("/v1/federation/share/preview", request.clone()).await.to_string();
    let share = aurora.share(request).await;

    assert_eq!(borealis.received(&share).await["status"], "pending");
    borealis.decide(&share, "accept").await;
    let fruit = ["Apricot", "Bilberry", "Cloudberry"];
    assert_eq!(fruit.map(|word| preview.contains(word)), [true, false, false]);
    assert_eq!(fruit.map(|word| borealis.holds(word)), [true, false, false]);
}

#[tokio::test]
async fn an_onward_share_shows_earlier_hops_as_the_senders_claim() {
    let (aurora, borealis) = two_ships("trusted").await;
    let cygnus = TestShip::start("cygnus").await;
    cygnus.add_agent("agent_carol").await;
    pair(&cygnus, &borealis, "trusted").await;
    let event = aurora.event(json!({"agent": "agent_alice", "type": "reading", "data": 41})).await;
    let original = json!({"agent": "agent_alice", "conclusion": "It is hot", "confidence": 1, "supported_by": [event]});
    let original = aurora.belief(original).await;
    let first = aurora.share(json!({"recipient_id": "agent_bob", "beliefs": [original], "onward": true})).await;
    borealis.decide(&first, "accept").await;
    let copy = borealis.column("/v1/beliefs", "belief_id").await;
    cygnus.policy(json!([{"match": {"peer_pattern": "agent_alice"}, "action": "accept"}])).await;
    let onward = borealis.share(json!({"recipient_id": "agent_carol", "beliefs": copy})).await;
    assert_eq!(cygnus.received(&onward).await["status"], "pending", "only the immediate sender counts");
    cygnus.decide(&onward, "accept").await;

    let held = cygnus.get(&format!("/v1/items/{}", text(&cygnus.column("/v1/beliefs", "belief_id").await[0]))).await;
    assert_eq!(held["foreign_origin"]["source_agent"], "agent_bob");
    assert_eq!(held["foreign_origin"]["claimed_earlier"][0]["original_id"], original);
    assert_eq!(held["support"][0]["data"], 41);
}

#[tokio::test]
async fn a_bare_name_reaches_only_trusted_peers_and_an_error_suggests_the_address() {
    let (aurora, borealis) = two_ships("probation").await;
    let request = json!({"recipient_id": "agent_bob", "beliefs": [aurora.believe("agent_alice", "Hello").await]});
    let attempt = async || aurora.attempt("POST", "/v1/federation/share", request.clone()).await;
    attempt().await.refused("untrusted_recipient", "agent_bob@borealis");
    aurora.put(&format!("/v1/peers/{}", borealis.did().await), json!({"trust": "trusted"})).await;
    assert_eq!(attempt().await.status, 200);
    aurora.add_agent("agent_bob").await;
    attempt().await.refused("ambiguous_recipient", "agent_bob@borealis");
}

#[tokio::test]
async fn of_many_decisions_at_once_one_stands() {
    let (aurora, borealis) = two_ships("trusted").await;
    let share = aurora.tell("agent_alice", "agent_bob", "Contested").await;
    borealis.received(&share).await;
    let decide = async |decision| {
        borealis.attempt("POST", &format!("/v1/federation/inbox/{share}/{decision}"), Value::Null).await
    };
    let replies = futures_util::future::join_all(["accept", "reject"].repeat(5).into_iter().map(decide)).await;
    let (won, lost): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 200);
    assert_eq!(won.len(), 1);
    assert!(lost.iter().all(|reply| reply.refused("already_decided", "already").status == 409));
    let decision = text(&won[0].json()["decision"]);
    aurora.sent(&share, &decision).await;
    assert_eq!(borealis.column("/v1/federation/receipts", "decision").await, [&*decision, "review"]);
    assert_eq!(borealis.list("/v1/beliefs").await.len(), usize::from(decision == "accepted"));
}

#[tokio::test]
async fn a_share_of_ten_thousand_items_works() {
    let (aurora, borealis) = two_ships("trusted").await;
    let believe = async |number| aurora.believe("agent_alice", &format!("Reading {number} is in range")).await;
    let beliefs: Vec<_> = stream::iter(0..10_000).map(believe).buffer_unordered(256).collect().await;
    borealis.policy(json!([{"action": "accept"}])).await;
    let sent = aurora.post("/v1/federation/share", json!({"recipient_id": "agent_bob", "beliefs": beliefs})).await;
    assert_eq!(sent["proofs_generated"], 10_000);
    aurora.sent(&text(&sent["share_id"]), "accepted").await;
    assert_eq!(borealis.get("/v1/overview").await["beliefs"], 10_000);
    assert_eq!(borealis.list("/v1/beliefs?q=9999").await[0]["conclusion"], "Reading 9999 is in range");
}

#[tokio::test]
async fn receipts_stay_text_in_a_spreadsheet() {
    let (aurora, borealis) = two_ships("trusted").await;
    let reasons = ["=1+1", "@SUM(A1)", "-2+3", "Zu spät, \"wirklich\"\nzweite Zeile"];
    for reason in reasons {
        let share = aurora.tell("agent_alice", "agent_bob", "Hello").await;
        borealis.received(&share).await;
        borealis.post(&format!("/v1/federation/inbox/{share}/reject"), json!({"reason": reason})).await;
    }
    borealis.qdctl("federation receipts --decision rejected --csv out.csv").prints().await;
    borealis.qdctl("federation receipts --csv out.csv").fails("exists already").await;
    let mut file = csv::Reader::from_path(borealis.file("out.csv")).unwrap();
    let column = file.headers().unwrap().iter().position(|name| name == "reason").unwrap();
    let mut cells: Vec<_> = file.records().map(|row| row.unwrap()[column].to_owned()).collect();
    cells.sort();
    assert_eq!(cells, ["'-2+3", "'=1+1", "'@SUM(A1)", reasons[3]]);
}
