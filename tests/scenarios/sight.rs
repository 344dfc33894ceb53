//! A captain chooses which agents a peer can see.

use serde_json::{Value, json};

use crate::support::{TestShip, deliver, mail, settle, text, two_ships_apart, until};

#[tokio::test]
async fn a_peer_never_learns_of_an_agent_that_was_hidden_from_the_start() {
    let (mut aurora, borealis) = tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"));
    for (ship, names) in
        [(&aurora, ["agent_alice", "aurora_treasurer"]), (&borealis, ["agent_bob", "borealis_treasurer"])]
    {
        for name in names {
            ship.add_agent(name).await;
        }
    }
    let invite = text(&aurora.post("/v1/peers/invites", Value::Null).await["invite"]);
    borealis.qdctl(&format!("peers join {invite} --name aurora --visible-agents agent_bob")).prints().await;
    let admit = format!(
        "peers admit {} --name borealis --visible-agents",
        text(&aurora.peer(borealis.ship.did()).await["did"])
    );
    aurora.qdctl(&format!("{admit} nobody")).fails("no agent nobody").await;
    aurora.qdctl(&format!("{admit} agent_alice")).prints().await;
    borealis.row("/v1/recipients", |recipient| recipient["name"] == "agent_alice").await;

    aurora.add_agent("aurora_newcomer").await;
    aurora.recover(json!({"reason": "lost"})).await;
    borealis.post("/v1/ledger/fetch", json!({"peer": "aurora"})).await;
    let problem = async || borealis.get("/v1/ledger/status?peer=aurora").await["problem"].as_str().map(String::from);
    assert!(until("the refusal", problem).await.contains("all of its agents"));
    tokio::join!(aurora.drained(), borealis.drained());
    assert!(
        !borealis.holds("aurora_treasurer")
            && !borealis.holds("aurora_newcomer")
            && !aurora.holds("borealis_treasurer")
    );
    let belief = aurora.believe("aurora_treasurer", "We are rich").await;
    let share = json!({"recipient_id": "agent_bob@borealis", "beliefs": [belief]});
    aurora.attempt("POST", "/v1/federation/share", share).await.refused_as("agent_hidden");
}

#[tokio::test]
async fn an_agent_that_is_hidden_later_cannot_be_reached_until_it_is_shown_again() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    aurora.serve().await;
    let sent_before = aurora.tell("agent_alice", "agent_bob", "Sent while seen").await;
    let on_its_way = borealis.tell("agent_bob", "agent_alice", "Are you there?").await;
    let frames = mail(&borealis, &aurora).await;
    aurora.qdctl("peers update borealis --no-agents").prints().await;
    deliver(frames, &borealis, &aurora).await;
    settle(&[&aurora, &borealis]).await;

    assert!(text(&borealis.sent(&on_its_way, "rejected").await["reason"]).contains("does not live"));
    assert!(borealis.list("/v1/recipients?peer=aurora").await.is_empty());
    assert_eq!(borealis.decide(&sent_before, "accept").await["peer_id"], "agent_alice");
    aurora.put("/v1/peers/borealis", json!({"trust": "probation"})).await;
    assert_eq!(aurora.get("/v1/peers/borealis").await["visible_agents"], json!([]));

    aurora.qdctl("peers update borealis --all-agents").prints().await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(borealis.column("/v1/recipients?peer=aurora", "name").await, ["agent_alice"]);
}
