//! Retraction, recall and erasure.

use serde_json::{Value, json};

use crate::support::{TestShip, assert_log_is_whole, pair_apart, settle, text, two_ships, two_ships_apart};

async fn only_belief(ship: &TestShip, query: &str) -> String {
    let [id] = ship.column(&format!("/v1/beliefs?{query}"), "id").await.try_into().unwrap();
    text(&id)
}

#[tokio::test]
async fn a_retraction_follows_a_belief_through_every_ship_that_got_it() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let cygnus = TestShip::apart("cygnus").await;
    cygnus.add_agent("agent_carol").await;
    pair_apart(&cygnus, &borealis, "trusted").await;
    let fleet = [&aurora, &borealis, &cygnus];
    let first = aurora.tell("agent_alice", "agent_bob", "The bridge is safe").await;
    settle(&fleet).await;
    borealis.decide(&first, "accept").await;
    let copy = only_belief(&borealis, "").await;
    let resting = borealis
        .belief(json!({"agent": "agent_bob", "conclusion": "Cross it", "confidence": 1, "supported_by": [copy]}))
        .await;
    let onward = borealis.share(json!({"recipient_id": "agent_carol", "beliefs": [copy], "release": true})).await;
    settle(&fleet).await;
    cygnus.decide(&onward, "accept").await;

    let retract = format!("/v1/beliefs/{}/retract", only_belief(&aurora, "").await);
    let stranger = aurora.with_token(&aurora.add_agent("agent_eve").await);
    stranger.attempt("POST", &retract, Value::Null).await.refused("not_found", "no item");
    assert_eq!(aurora.post(&retract, json!({"reason": "It is not"})).await["ships_told"], 1);
    settle(&fleet).await;

    assert_eq!(only_belief(&borealis, "").await, resting);
    assert_eq!(cygnus.column("/v1/beliefs?withdrawn=true", "status").await, ["retracted"]);
    let told = borealis.row("/v1/feed?agent=agent_bob", |entry| entry["kind"] == "retracted").await;
    assert_eq!(
        [&told["items"], &told["resting_beliefs"], &told["reason"]],
        [&json!([copy]), &json!([resting]), &json!("It is not")]
    );
    borealis
        .attempt("POST", "/v1/federation/share", json!({"recipient_id": "agent_carol", "beliefs": [copy]}))
        .await
        .refused("withdrawn", "retracted");
}

#[tokio::test]
async fn a_belief_retracted_while_its_share_waits_never_stands_and_an_echo_is_pointed_out() {
    let (aurora, borealis) = two_ships("trusted").await;
    let share = aurora.tell("agent_alice", "agent_bob", "The northern bridge is safe").await;
    borealis.decide(&share, "accept").await;
    let back =
        borealis.share(json!({"recipient_id": "agent_alice", "beliefs": [only_belief(&borealis, "").await]})).await;
    aurora.received(&back).await;
    let original = only_belief(&aurora, "").await;
    assert_eq!(aurora.list(&format!("/v1/federation/inbox/{back}/context")).await[0]["echo_of"]["id"], original);

    aurora.qdctl(&format!("beliefs retract {original}")).prints().await;
    aurora.row(&format!("/v1/federation/inbox/{back}/context"), |item| item["retracted"] == true).await;
    aurora.post(&format!("/v1/federation/inbox/{back}/accept"), Value::Null).await;
    assert!(aurora.list("/v1/beliefs").await.is_empty());
}

#[tokio::test]
async fn a_recall_by_share_key_or_peer_previews_first_and_tells_the_agents() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    let mut shares = Vec::new();
    let first_key = text(&aurora.get("/v1/ship").await["key_id"]);
    for conclusion in ["Apricot", "Bilberry", "Cloudberry"] {
        if conclusion == "Cloudberry" {
            aurora.post("/v1/keys/rotate", Value::Null).await;
        }
        shares.push(aurora.tell("agent_alice", "agent_bob", conclusion).await);
        aurora.sent(shares.last().unwrap(), "accepted").await;
    }
    let own = json!({"agent": "agent_bob", "conclusion": "Jam", "confidence": 1, "supported_by": [only_belief(&borealis, "q=apricot").await]});
    borealis.belief(own).await;

    let preview = borealis.qdctl(&format!("recall --share-id {}", shares[0])).json().await;
    assert_eq!([&preview["items"][0]["conclusion"], &preview["resting"][0]["conclusion"]], ["Apricot", "Jam"]);
    assert_eq!(borealis.list("/v1/beliefs").await.len(), 4);
    for (source, left) in
        [(format!("--share-id {}", shares[0]), 3), (format!("--key-id '{first_key}'"), 2), ("--peer aurora".into(), 1)]
    {
        borealis.qdctl(&format!("recall {source} --confirm")).prints().await;
        assert_eq!(borealis.column("/v1/beliefs", "conclusion").await, ["Jam", "Cloudberry", "Bilberry"][..left]);
    }
    assert_eq!(
        borealis.column("/v1/feed?agent=agent_bob", "kind").await.iter().filter(|kind| *kind == "recalled").count(),
        3
    );
}

#[tokio::test]
async fn erasing_takes_the_text_out_of_the_folder_and_leaves_the_log_verifiable() {
    let (aurora, borealis) = two_ships("trusted").await;
    let accepted = aurora.tell("agent_alice", "agent_bob", "Patient Zyxwvut has gout").await;
    let rejected = aurora.tell("agent_alice", "agent_bob", "Patient Qponmlk has none").await;
    borealis.decide(&accepted, "accept").await;
    borealis.decide(&rejected, "reject").await;
    let held = |ship: &TestShip| ["Zyxwvut", "zyxwvut", "Qponmlk"].map(|word| ship.holds(word));
    assert_eq!(held(&borealis), [true; 3]);

    assert!(
        borealis
            .qdctl(&format!("erase {}", only_belief(&borealis, "").await))
            .prints()
            .await
            .contains("Backups and peers")
    );
    borealis.qdctl(&format!("erase {rejected}")).prints().await;
    aurora.qdctl(&format!("erase {}", only_belief(&aurora, "q=gout").await)).prints().await;
    assert_eq!([held(&borealis), held(&aurora)], [[false; 3], [false, false, true]]);
    for ship in [&aurora, &borealis] {
        assert!(ship.list("/v1/beliefs?q=gout&withdrawn=true").await.is_empty());
        assert_log_is_whole(ship, &ship.stored()).await;
        ship.qdctl("audit export evidence.jsonl").prints().await;
        ship.qdctl("audit verify evidence.jsonl").prints().await;
    }
    assert_eq!(borealis.received(&accepted).await["status"], "accepted");
}
