//! Retiring an agent, and offboarding a peer.

use serde_json::{Value, json};

use crate::support::{Fleet, moves::propose, outgoing::token_of, secrets, text, two_ships};

#[tokio::test]
async fn a_retired_agent_leaves_peers_lists_and_takes_no_more_shares_even_after_a_peers_restore() {
    let mut fleet = Fleet::new().await;
    let backup = fleet.a.backup().await;
    let bob = fleet.b.with_token(&token_of(&fleet.b, "bob").await);
    let given = fleet.b.believe("bob", "Given before").await;
    fleet.give(&fleet.b, &given, "carol").await;
    fleet.b.policy(json!([{"action": "review"}])).await;
    let (_, pending) = fleet.alice_tells_bob("Waiting").await;
    let held = bob.ask("alice", json!(secrets::aws_key())).await;
    let offer = propose(&fleet.b, "bob", &fleet.c).await;
    fleet.b.attempt("POST", "/v1/agents/bob/retire", Value::Null).await.refused("transfer_open", "Cancel that first");
    fleet.b.post(&format!("/v1/transfers/{offer}/cancel"), Value::Null).await;

    for _ in 0..2 {
        assert_eq!(fleet.b.post("/v1/agents/bob/retire", Value::Null).await["status"], "retired");
    }
    let late = fleet.a.tell("alice", "bob", "Too late").await;
    fleet.settle().await;
    for share in [pending, late] {
        assert_eq!(fleet.a.outgoing(&share).await["reason"], "The recipient has been retired.");
    }
    assert_eq!(fleet.b.outgoing(&held.id).await["status"], "cancelled");
    assert_eq!(bob.attempt("GET", "/v1/ship", Value::Null).await.status, 401);
    fleet.b.attempt("POST", "/v1/agents/bob/token", Value::Null).await.refused("agent_retired", "retired");

    fleet.b.retract(&given).await;
    fleet.restore(|fleet| &mut fleet.a, &backup).await;
    assert!(fleet.c.standing().await.is_empty(), "a captain can still take back what it said");
    for ship in [&fleet.a, &fleet.b, &fleet.c] {
        assert_eq!(ship.column("/v1/recipients", "name").await, ["alice", "carol"]);
    }
}

#[tokio::test]
async fn offboarding_closes_all_that_is_open_with_one_peer_and_takes_back_only_what_was_asked() {
    for takes_back in [false, true] {
        let fleet = Fleet::new().await;
        let (ours, share) = fleet.alice_tells_bob("From alice").await;
        fleet.give(&fleet.a, &ours, "carol").await;
        fleet.give(&fleet.b, &fleet.b.believe("bob", "From bob").await, "alice").await;
        fleet.a.policy(json!([{"action": "review"}])).await;
        let pending = fleet.give(&fleet.b, &fleet.b.believe("bob", "Waiting").await, "alice").await;
        fleet.a.retract(&fleet.alice_tells_bob("Retracted before").await.0).await;
        fleet.a.post("/v1/capabilities", json!({"audience": "borealis", "objects": ["NOW"]})).await;
        propose(&fleet.a, "alice", &fleet.b).await;
        fleet.a.post("/v1/peers/borealis/pause", Value::Null).await;
        let queued = fleet.a.tell("alice", "bob", "Queued").await;

        let preview = fleet.a.get("/v1/peers/borealis/offboard").await;
        let counts = ["pending_shares", "unsent_shares", "transfers", "capabilities", "items_recalled"];
        assert_eq!(counts.map(|count| &preview[count]), [1; 5]);
        let order = json!({"recall": takes_back, "withdraw": takes_back, "reason": "Contract ended"});
        let effect = fleet.a.post("/v1/peers/borealis/offboard", order).await;
        fleet.settle().await;

        assert_eq!(fleet.a.get("/v1/peers/borealis").await["status"], "blocked");
        assert!(fleet.a.list("/v1/federation/inbox").await.is_empty());
        assert_eq!(fleet.b.outgoing(&pending).await["status"], "rejected");
        assert_eq!(fleet.a.get("/v1/overview").await["queued"], 0);
        assert_eq!(fleet.a.column("/v1/capabilities", "revoked").await, [true]);
        assert_eq!(fleet.a.column("/v1/transfers", "status").await, ["cancelled"]);
        assert_eq!(fleet.a.outgoing(&queued).await["status"], "cancelled");
        assert_eq!(fleet.a.standing().await.contains(&json!("From bob")), !takes_back);
        assert_eq!(fleet.b.standing().await.contains(&json!("From alice")), !takes_back);
        assert!(fleet.a.item(&ours).await["status"] == "active" && fleet.c.standing().await == ["From alice"]);
        if takes_back {
            assert_eq!([&effect["items_withdrawn"], &preview["items_withdrawn"]], [1, 1]);
            assert_eq!(fleet.a.deliveries(&effect).await, ["borealis confirmed"]);
            assert_eq!(fleet.a.outgoing(&share).await["withdrawal"]["reason"], "Contract ended");
            fleet.a.post("/v1/peers/borealis/resume", Value::Null).await;
            let again = json!({"recipient_id": "bob", "beliefs": [ours]});
            fleet.a.attempt("POST", "/v1/federation/share", again).await.refused("withdrawn", "for good");
        }
    }
}

#[tokio::test]
async fn both_work_from_the_command_line() {
    let (aurora, _borealis) = two_ships("trusted").await;
    aurora.qdctl("agents retire agent_alice").prints().await;
    assert_eq!(aurora.column("/v1/agents", "status").await, ["retired"]);
    for (flags, status) in [("", "admitted"), ("--recall --withdraw --confirm", "blocked")] {
        aurora.qdctl(&format!("peers offboard borealis {flags}")).prints().await;
        assert_eq!(text(&aurora.get("/v1/peers/borealis").await["status"]), status);
    }
}
