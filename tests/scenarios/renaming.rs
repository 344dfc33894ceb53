//! A ship's own name.

use quarterdeck_node::folder;
use serde_json::{Value, json};

use crate::support::{TestShip, pair_apart, settle, two_ships_apart};

#[tokio::test]
async fn peers_old_and_new_hear_a_ships_new_name_and_keep_their_own_for_it() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    aurora.attempt("PUT", "/v1/ship", json!({"name": "BOREALIS"})).await.refused("name_taken", "a peer");
    aurora.attempt("PUT", "/v1/ship", json!({"name": "two\nlines"})).await.refused_as("bad_request");
    assert_eq!(aurora.put("/v1/ship", json!({"name": " nova "})).await["name"], "nova");
    assert_eq!(folder::describe(aurora.ship.home()).unwrap().name, "nova");
    let share = aurora.tell("agent_alice", "agent_bob", "Under a new name").await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(borealis.get("/v1/peers/aurora").await["ship_name"], "nova");
    borealis.decide(&share, "accept").await;

    aurora.reopen().await;
    let (host, guest) = tokio::join!(TestShip::apart("host"), TestShip::apart("guest"));
    pair_apart(&host, &aurora, "trusted").await;
    pair_apart(&aurora, &guest, "trusted").await;
    for peer in [&host, &guest] {
        assert_eq!(peer.column("/v1/peers", "ship_name").await, ["nova"]);
    }
    assert_eq!(aurora.post("/v1/ledger/verify", Value::Null).await["valid"], true);
    aurora.attempt("POST", "/v1/ship/reset", json!({"confirm": "aurora"})).await.refused("bad_request", "nova");
    assert_eq!(TestShip::restore(&aurora.backup().await, &aurora.kit).await.unwrap().ship.name(), "nova");
}

#[tokio::test]
async fn a_rule_that_names_the_ship_itself_follows_it() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("agent_alice").await;
    ship.add_agent("agent_ann").await;
    ship.policy(json!([{"action": "reject", "match": {"peer_pattern": "*@aurora"}}, {"action": "accept"}])).await;
    ship.qdctl("ship rename nova").prints().await;
    let share = ship.tell("agent_alice", "agent_ann@nova", "Within the ship").await;
    assert_eq!(ship.received(&share).await["status"], "rejected");
}
