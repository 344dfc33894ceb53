//! One belief's trail, from its sender to its end, through all that can happen to a ship.

use serde_json::{Value, json};

use crate::support::{Fleet, TestShip, outgoing::token_of, text};

async fn searches(ship: &TestShip, agent: &str) {
    ship.with_token(&token_of(ship, agent).await).list("/v1/beliefs?withdrawn=true").await;
    ship.clock.shift(1);
}

/// These members of each row of a list.
fn lines(rows: &Value, pointers: &[&str]) -> Vec<String> {
    let cell = |row: &Value, pointer| row.pointer(pointer).map_or("-".into(), text);
    let line = |row| Vec::from_iter(pointers.iter().map(|pointer| cell(row, pointer))).join(" ");
    rows.as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn an_auditor_follows_a_false_belief_from_its_sender_to_its_end_and_past_its_erasure() {
    let fleet = Fleet::new().await;
    let ship = &fleet.b;
    tokio::join!(ship.add_agent("ben"), ship.add_agent("bea"));
    let reviewer = ship.with_token(&ship.add_crew("Night reviewer", "reviewer").await);
    let auditor = ship.with_token(&ship.add_crew("Auditor", "auditor").await);
    ship.policy(json!([{"action": "review", "match": {"peer_pattern": "*@aurora"}}])).await;
    let (original, share) = fleet.alice_tells_bob("The marmalade is poisoned").await;
    reviewer.decide(&share, "accept").await;
    let id = ship.copy_of("marmalade").await;
    searches(ship, "bob").await;
    let rests =
        |on: &str, conclusion| json!({"agent": "bob", "conclusion": conclusion, "confidence": 1, "supported_by": [on]});
    let first = ship.belief(rests(&id, "Order none")).await;
    ship.belief(rests(&first, "Tell the cook")).await;
    fleet.give(ship, &id, "ben").await;
    fleet.give(ship, &first, "carol").await;
    searches(ship, "ben").await;
    searches(ship, "bea").await;
    fleet.a.retract(&original).await;
    fleet.settle().await;
    ship.put("/v1/peers/aurora", json!({"name": "north"})).await;
    ship.post("/v1/agents/ben/retire", Value::Null).await;

    let trail = auditor.trail(&id).await;
    assert_eq!(auditor.trail(&original).await, trail, "by its sender's id too");
    let came = lines(&trail["arrivals"], &["/share_id", "/sender", "/peer_name", "/let_in/by", "/let_in/kind"]);
    assert_eq!(came, [format!("{share} alice north Night reviewer person")]);
    let copy = text(&trail["copies"][0]["id"]);
    let read = lines(&trail["readers"], &["/agent", "/agent_status", "/item_id"]);
    assert_eq!(read, [format!("bob active {id}"), format!("ben retired {copy}")]);
    assert_eq!(auditor.trail(&copy).await["readers"], trail["readers"]);
    assert_eq!(lines(&trail["resting"], &["/conclusion"]), ["Order none", "Tell the cook"]);
    let went = lines(&trail["shares"], &["/recipient", "/peer_name", "/status"]);
    assert_eq!(went, ["ben borealis accepted", "carol cygnus accepted"]);
    assert!(trail["shares"][1]["let_out"]["receipt_id"].is_string());
    assert_eq!(lines(&trail["endings"], &["/cause", "/from", "/reason"]), ["retracted north It was wrong"]);
    assert!(lines(&trail["endings"][0]["deliveries"], &["/peer_name", "/status"]).contains(&"cygnus confirmed".into()));
    assert!(trail["read_gaps"] == json!([]) && trail["also_held_by"] == json!([]));
    let printed = ship.qdctl(&format!("trail {id}"));
    ship.serve().await;
    let printed = printed.prints().await;
    assert!(
        ["Night reviewer", &copy, "Tell the cook", "cygnus", "retracted"].iter().all(|word| printed.contains(word))
    );

    ship.erase(&id).await;
    ship.team(&["bob", "bea"]).await;
    searches(ship, "bea").await;
    let erased = auditor.trail(&id).await;
    assert!(!erased.to_string().contains("marmalade"));
    assert!(["arrivals", "readers", "shares"].iter().all(|part| erased[part] == trail[part]), "{erased}");
    assert_eq!(lines(&erased["endings"], &["/cause"]), ["retracted", "erased"]);
}

#[tokio::test]
async fn reads_stay_on_the_ship_where_they_were_made_when_their_agent_moves_and_returns() {
    let fleet = Fleet::new().await;
    let id = fleet.a.believe("alice", "Travels").await;
    searches(&fleet.a, "alice").await;
    fleet.move_agent("alice", &fleet.a, &fleet.b).await;
    let (left, arrived) = (fleet.a.trail(&id).await, fleet.b.trail(&id).await);
    assert_eq!(lines(&left["transfers"], &["/peer_name", "/status"]), ["borealis completed"]);
    assert!(left["transfers"][0]["time"].is_string());
    assert_eq!(lines(&left["readers"], &["/agent", "/agent_status"]), ["alice departed"]);
    assert!(arrived["brought_from"] == "aurora" && arrived["readers"] == json!([]));

    fleet.move_agent("alice", &fleet.b, &fleet.a).await;
    searches(&fleet.a, "alice").await;
    let first = |trail: &Value| lines(&trail["readers"], &["/agent", "/first_served_at"]);
    assert_eq!(first(&fleet.a.trail(&id).await), first(&left));
}

#[tokio::test]
async fn a_restore_shows_as_a_gap_in_the_reads_and_a_reset_leaves_none() {
    let mut fleet = Fleet::new().await;
    let id = fleet.a.believe("alice", "Before the backup").await;
    let backup = fleet.a.backup().await;
    searches(&fleet.a, "alice").await;
    fleet.give(&fleet.a, &id, "bob").await;
    fleet.restore(|fleet| &mut fleet.a, &backup).await;
    let ship = &mut fleet.a;
    let trail = ship.trail(&id).await;
    assert!(trail["readers"] == json!([]) && trail["also_held_by"] == json!(["borealis"]), "{trail}");
    assert_eq!(lines(&trail["read_gaps"], &["/cause"]), ["restore"]);
    let later = ship.believe("alice", "After the restore").await;
    searches(ship, "alice").await;
    assert_eq!(ship.trail(&later).await["read_gaps"], json!([]));

    searches(ship, "alice").await;
    ship.post("/v1/ship/reset", json!({"confirm": "aurora"})).await;
    ship.reopen().await;
    ship.attempt("GET", &format!("/v1/items/{id}/trail"), Value::Null).await.refused_as("not_found");
    assert_eq!(ship.database().query_row("SELECT count(*) FROM first_reads", (), |row| row.get(0)), Ok(0));
}

#[tokio::test]
async fn an_item_that_was_let_in_during_a_restores_gap_shows_that_gap() {
    let mut fleet = Fleet::new().await;
    fleet.b.policy(json!([{"action": "review"}])).await;
    let (_, waiting) = fleet.alice_tells_bob("Waited at the backup").await;
    let backup = fleet.b.backup().await;
    let (_, later) = fleet.alice_tells_bob("Came afterwards").await;
    for share in [&waiting, &later] {
        fleet.b.decide(share, "accept").await;
    }
    fleet.settle().await;
    fleet.restore(|fleet| &mut fleet.b, &backup).await;
    fleet.b.decide(&fleet.alice_tells_bob("Entirely new").await.1, "accept").await;
    for (word, gaps) in [("waited", &["restore"][..]), ("afterwards", &["restore"]), ("entirely", &[])] {
        let trail = fleet.b.trail(&fleet.b.copy_of(word).await).await;
        assert_eq!(lines(&trail["read_gaps"], &["/cause"]), gaps, "{word}");
    }
}

#[tokio::test]
async fn a_senders_trail_says_that_its_item_was_left_out() {
    let fleet = Fleet::new().await;
    fleet.b.policy(json!([{"action": "review"}])).await;
    let beliefs = [fleet.a.believe("alice", "Sound").await, fleet.a.believe("alice", "Doubtful").await];
    let share = fleet.a.share(json!({"recipient_id": "bob", "beliefs": beliefs})).await;
    fleet.settle().await;
    fleet.b.post(&format!("/v1/federation/inbox/{share}/accept"), json!({"except": [beliefs[1]]})).await;
    fleet.settle().await;
    for (belief, left_out) in beliefs.iter().zip([false, true]) {
        assert_eq!(fleet.a.trail(belief).await["shares"][0]["left_out"], left_out);
    }
}
