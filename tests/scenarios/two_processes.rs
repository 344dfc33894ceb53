//! The main job between two `qdctl serve` processes that share nothing but a socket.

use quarterdeck_protocol::identity::kit::Kit;
use serde_json::json;

use crate::support::{PASSPHRASE, Proxy, Server, folder_holds, key_entry, pair, pair_at, signing_key_in, text};

#[tokio::test]
async fn two_served_ships_pair_share_review_and_remember_it_after_a_restart() {
    let (mut aurora, mut borealis) = tokio::join!(Server::start("aurora"), Server::start("borealis"));
    let alice = aurora.with_token(&aurora.add_agent("agent_alice").await);
    let bob_token = borealis.add_agent("agent_bob").await;
    let reviewer = borealis.with_token(&borealis.add_crew("Night reviewer", "reviewer").await);
    pair(&borealis, &aurora, "trusted").await;
    borealis.policy(json!([{"match": {"peer_pattern": "*@aurora"}, "action": "accept", "min_confidence": 0.95}])).await;

    let event = alice.event(json!({"type": "setting", "data": {"theme": "dark"}})).await;
    let belief =
        alice.belief(json!({"conclusion": "User prefers dark mode", "confidence": 0.9, "supported_by": [event]})).await;
    let sent = alice.post("/v1/federation/share", json!({"recipient_id": "agent_bob", "beliefs": [belief]})).await;
    let share = text(&sent["share_id"]);
    assert_eq!(sent["proofs_generated"], 2);

    let waiting = reviewer.received(&share).await;
    assert_eq!(waiting["status"], "pending");
    assert_eq!(waiting["share"]["signature"], sent["signature"]);
    let unmet: Vec<_> =
        waiting["trace"][0]["conditions"].as_array().unwrap().iter().filter(|c| c["holds"] == false).collect();
    assert_eq!(unmet, [&json!({"name": "confidence", "holds": false, "required": "0.95", "actual": "0.9"})]);
    let receipt =
        reviewer.post(&format!("/v1/federation/inbox/{share}/accept"), json!({"reason": "Matches ours"})).await;
    assert_eq!(alice.sent(&share, "accepted").await["reason"], "Matches ours");

    let addresses = (aurora.node.clone(), borealis.node.clone());
    assert!(aurora.terminate().await.success() && borealis.terminate().await.success());
    assert!(!aurora.home().join("node.json").exists());
    tokio::join!(aurora.serve(""), borealis.serve(""));
    for member in ["api_url", "peer_url"] {
        assert_eq!((&aurora.node[member], &borealis.node[member]), (&addresses.0[member], &addresses.1[member]));
    }

    let kept = borealis.list("/v1/federation/receipts?decision=accepted").await;
    assert_eq!(kept.len(), 1);
    assert_eq!(kept[0]["receipt_id"], receipt["receipt_id"]);
    assert_eq!(kept[0]["decided_by"]["name"], "Night reviewer");
    let learned = borealis.with_token(&bob_token).list("/v1/beliefs?q=dark&origin=aurora").await;
    let origin = &learned[0]["foreign_origin"];
    assert_eq!(learned[0]["conclusion"], "User prefers dark mode");
    assert_ne!(learned[0]["belief_id"], belief);
    assert_eq!([&origin["original_id"], &origin["share_id"]], [&belief, &share]);
    assert_eq!(origin["source_agent"], "agent_alice");
    borealis.received(&aurora.tell("agent_alice", "agent_bob", "The link is back").await).await;
}

#[tokio::test]
async fn a_share_to_a_stopped_ship_arrives_once_though_the_sender_is_killed() {
    let (mut aurora, mut borealis) = tokio::join!(Server::start("aurora"), Server::start("borealis"));
    aurora.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    pair(&borealis, &aurora, "trusted").await;
    borealis.policy(json!([{"action": "accept"}])).await;

    borealis.terminate().await;
    let share = aurora.tell("agent_alice", "agent_bob", "Sent into the dark").await;
    aurora.sent(&share, "queued").await;
    aurora.kill().await;
    tokio::join!(aurora.serve(""), borealis.serve(""));

    aurora.sent(&share, "accepted").await;
    aurora.drained().await;
    assert_eq!(borealis.column("/v1/federation/inbox?status=all", "share_id").await, [share]);
    assert_eq!(borealis.column("/v1/federation/receipts", "decision").await, ["accepted"]);
    assert_eq!(borealis.column("/v1/beliefs", "conclusion").await, ["Sent into the dark"]);
}

#[tokio::test]
async fn no_text_crosses_the_wire_and_no_key_lies_in_the_folder_in_the_clear() {
    let (aurora, borealis) = tokio::join!(Server::start("aurora"), Server::start("borealis"));
    let token = aurora.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    let proxies =
        [Proxy::to(&text(&borealis.node["peer_url"])).await, Proxy::to(&text(&aurora.node["peer_url"])).await];
    aurora.put("/v1/settings/network", json!({"public_url": proxies[1].url})).await;
    borealis.put("/v1/settings/network", json!({"public_url": proxies[0].url})).await;
    pair_at(&borealis, Some(&proxies[0].url), &aurora, "trusted").await;

    let there = aurora.tell("agent_alice", "agent_bob", "Marmalade corrodes the hull").await;
    let back = borealis.tell("agent_bob", "agent_alice", "Gooseberries jam the airlock").await;
    borealis.received(&there).await;
    borealis.post(&format!("/v1/federation/inbox/{there}/reject"), json!({"reason": "Quince is to blame"})).await;
    aurora.sent(&there, "rejected").await;
    aurora.received(&back).await;

    assert!(proxies[0].saw(r#""topic":"share""#), "the share went through the proxy");
    for secret in ["Marmalade", "Gooseberries", "Quince", "agent_alice", "agent_bob", &there, &back] {
        assert!(!proxies.iter().any(|proxy| proxy.saw(secret)), "{secret}");
    }
    let stored = aurora.stored();
    assert!(stored.holds("Marmalade"), "the search finds text that is there");

    let kit: Kit = std::fs::read_to_string(aurora.folder.path().join("kit.txt")).unwrap().parse().unwrap();
    let keys =
        [signing_key_in(&key_entry(&aurora.home())).to_bytes(), kit.recovery_key().to_bytes(), *kit.backup_seed()];
    for secret in keys.iter().map(|key| &key[..]).chain([PASSPHRASE.as_bytes(), token.as_bytes()]) {
        assert!(!stored.holds(secret) && !proxies.iter().any(|proxy| proxy.saw(secret)));
    }
    let logs = aurora.home().join("logs");
    assert!(folder_holds(&logs, "listening") && !folder_holds(&logs, "Marmalade"));
}
