//! A withdrawal reaches every copy and stays, whatever else has happened to the item, its agent or its ships.

use serde_json::{Value, json};

use crate::support::{
    Fleet, carry, deliver, mail,
    moves::{finish_transfers, move_agent, propose},
    settle, text,
};

const NONE: [&str; 0] = [];

#[tokio::test]
async fn a_retraction_after_a_move_reaches_those_who_were_told_before_it() {
    let fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob("The bridge is safe").await;
    fleet.move_agent("alice", &fleet.a, &fleet.c).await;
    let retracted = fleet.c.retract(&belief).await;
    assert_eq!(retracted["ships_told"], 1);
    fleet.settle().await;

    assert_eq!([fleet.a.standing().await, fleet.b.standing().await], [NONE; 2]);
    assert_eq!(fleet.b.told("bob", "retracted").await[0]["reason"], "It was wrong");
    assert_eq!(fleet.c.deliveries(&retracted).await, ["aurora confirmed"]);
    assert_eq!(fleet.c.list("/v1/withdrawals").await.len(), 1, "and no echo");
}

#[tokio::test]
async fn a_captain_retracts_what_a_moved_agent_left_behind_and_nothing_that_it_took() {
    let fleet = Fleet::new().await;
    let (taken, _) = fleet.alice_tells_bob("Taken along").await;
    let left = fleet.a.belief(json!({"agent": "alice", "conclusion": "Left", "confidence": 1, "scope": "home"})).await;
    fleet.give(&fleet.a, &left, "bob").await;
    fleet.a.post("/v1/transfers", json!({"agent": "alice", "peer": "cygnus", "withhold_scopes": ["home"]})).await;
    finish_transfers(&[&fleet.a, &fleet.c]).await;

    fleet
        .a
        .attempt("POST", &format!("/v1/beliefs/{taken}/retract"), Value::Null)
        .await
        .refused("agent_moved", "cygnus");
    fleet.a.retract(&left).await;
    fleet.settle().await;
    assert_eq!(fleet.b.standing().await, ["Taken along"]);
}

#[tokio::test]
async fn a_retraction_follows_a_recipient_that_has_moved() {
    let fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob("The bridge is safe").await;
    fleet.move_agent("bob", &fleet.b, &fleet.c).await;
    fleet.a.retract(&belief).await;
    fleet.settle().await;

    assert_eq!(fleet.c.standing().await, NONE);
    assert_eq!(fleet.c.told("bob", "retracted").await[0]["items"], json!([fleet.c.copy_of("bridge").await]));
}

#[tokio::test]
async fn a_restored_holder_hears_again_what_was_withdrawn_and_lists_what_came_again() {
    let mut fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob("The bridge is safe").await;
    let backup = fleet.b.backup().await;
    fleet.a.retract(&belief).await;
    let (_, erased) = fleet.alice_tells_bob("Zyxwvut has gout").await;
    fleet.b.post(&format!("/v1/federation/inbox/{erased}/erase"), Value::Null).await;

    fleet.b.go_back_to(&backup).await;
    fleet.settle().await;
    assert_eq!(fleet.b.standing().await, NONE, "before the ship is resumed");
    let report = fleet.b.get("/v1/ship/restore").await;
    assert_eq!([&report["withdrawals"], &report["still_to_come"]], [1, 1]);
    fleet.b.post("/v1/ship/resume", Value::Null).await;
    fleet.settle().await;

    assert_eq!(fleet.b.get("/v1/ship/restore").await["came_again"][0]["share_id"], erased);
    assert!(text(&fleet.b.told("bob", "share_received").await[1]["message"]).contains("came again"));
    assert_eq!(fleet.b.column("/v1/agents", "has_token").await, [false], "so no agent has read it");
}

#[tokio::test]
async fn a_restored_sender_learns_whom_it_told_and_what_it_retracted() {
    let mut fleet = Fleet::new().await;
    let [shared, corrected] =
        [fleet.a.believe("alice", "Shared in the gap").await, fleet.a.believe("alice", "Old").await];
    let (retracted, _) = fleet.alice_tells_bob("Retracted in the gap").await;
    let backup = fleet.a.backup().await;
    fleet.a.post("/v1/keys/rotate", Value::Null).await;
    fleet.a.retract(&retracted).await;
    fleet.give(&fleet.a, &shared, "bob").await;
    fleet.give(&fleet.a, &corrected, "carol").await;
    let (lost, _) = fleet.alice_tells_bob("Recorded in the gap").await;

    fleet.restore(|fleet| &mut fleet.a, &backup).await;
    assert_eq!(fleet.a.item(&retracted).await["withdrawal"]["reason"], "It was wrong");
    for belief in [&shared, &lost] {
        assert_eq!(fleet.a.retract(belief).await["ships_told"], 1);
    }
    fleet.a.belief(json!({"conclusion": "New", "confidence": 1, "replaces": [corrected]})).await;
    fleet.settle().await;
    assert_eq!([fleet.a.standing().await, fleet.c.standing().await], [["New"]; 2]);
    assert_eq!(fleet.b.standing().await, NONE);
}

#[tokio::test]
async fn a_ship_in_the_middle_passes_a_retraction_on_after_a_restore_or_a_reset() {
    for is_reset in [false, true] {
        let mut fleet = Fleet::new().await;
        let backup = fleet.b.backup().await;
        let (belief, _) = fleet.alice_tells_bob("The bridge is safe").await;
        fleet.give(&fleet.b, &fleet.b.copy_of("bridge").await, "carol").await;
        match is_reset {
            true => drop(fleet.b.post("/v1/ship/reset", json!({"confirm": "borealis"})).await),
            false => fleet.restore(|fleet| &mut fleet.b, &backup).await,
        }
        assert_eq!(fleet.c.standing().await, ["The bridge is safe"]);
        fleet.a.retract(&belief).await;
        fleet.settle().await;
        assert_eq!([fleet.b.standing().await, fleet.c.standing().await], [NONE; 2]);
    }
}

#[tokio::test]
async fn what_a_holder_erased_or_recalled_does_not_come_back_as_support_or_with_an_agent() {
    let fleet = Fleet::new().await;
    let (erased, _) = fleet.alice_tells_bob("Zyxwvut has gout").await;
    let (recalled, share) = fleet.alice_tells_bob("Qponmlk is rich").await;
    fleet.b.erase(&fleet.b.copy_of("gout").await).await;
    fleet.b.post("/v1/recalls", json!({"share_id": share})).await;
    let resting = json!({"agent": "alice", "conclusion": "Both", "confidence": 1, "supported_by": [erased, recalled]});
    let resting = fleet.a.belief(resting).await;

    let again = fleet.give(&fleet.a, &resting, "bob").await;
    assert_eq!(fleet.b.standing().await, ["Both"]);
    let support = fleet.b.item(&fleet.b.copy_of("both").await).await["support"].take();
    assert_eq!([&support[0]["status"], &support[1]["status"]], ["erased", "recalled"]);
    assert_eq!(fleet.b.post(&format!("/v1/federation/inbox/{again}/verify"), Value::Null).await["valid"], true);

    fleet.move_agent("alice", &fleet.a, &fleet.c).await;
    fleet.give(&fleet.c, &resting, "bob").await;
    assert!(!fleet.b.holds("Zyxwvut"));
    fleet.move_agent("alice", &fleet.c, &fleet.b).await;
    assert_eq!(fleet.b.standing().await, ["Both"; 3]);
    assert!(fleet.b.list("/v1/beliefs?withdrawn=true&q=gout").await.is_empty());
}

#[tokio::test]
async fn a_captain_lets_a_recalled_item_back_in_unless_its_giver_has_withdrawn_it() {
    let fleet = Fleet::new().await;
    let (kept, _) = fleet.alice_tells_bob("Sound").await;
    let (gone, _) = fleet.alice_tells_bob("Unsound").await;
    fleet.b.post("/v1/recalls", json!({"peer": "aurora"})).await;
    fleet.a.retract(&gone).await;
    fleet.settle().await;
    let readmit = async |word| {
        fleet.b.attempt("POST", &format!("/v1/items/{}/readmit", fleet.b.copy_of(word).await), Value::Null).await
    };
    readmit("unsound").await.refused("withdrawn", "whoever gave it");
    assert_eq!(readmit("sound").await.json()["status"], "active");
    readmit("sound").await.refused("not_recalled", "not recalled");

    fleet.a.retract(&kept).await;
    fleet.settle().await;
    assert_eq!(fleet.b.standing().await, NONE);
}

#[tokio::test]
async fn an_erased_belief_can_still_be_retracted_and_only_once() {
    let fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob("The bridge is safe").await;
    fleet.a.erase(&belief).await;
    fleet.settle().await;
    assert_eq!(fleet.b.standing().await.len(), 1, "a plain erasure is local");

    let [first, second] = [fleet.a.retract(&belief).await, fleet.a.retract(&belief).await];
    assert_eq!([&first["ships_told"], &second["ships_told"]], [1, 0]);
    assert_eq!(first["withdrawal_id"], second["withdrawal_id"]);
    fleet.settle().await;
    assert_eq!(fleet.b.standing().await, NONE);
}

#[tokio::test]
async fn withdrawals_and_nothing_else_pass_a_block_or_a_pause_in_both_directions() {
    for verb in ["block", "pause"] {
        let fleet = Fleet::new().await;
        let (ours, _) = fleet.alice_tells_bob("From alice").await;
        let theirs = fleet.b.believe("bob", "From bob").await;
        fleet.give(&fleet.b, &theirs, "alice").await;
        fleet.a.post(&format!("/v1/peers/borealis/{verb}"), Value::Null).await;

        let waiting = fleet.b.tell("bob", "alice", "Must wait").await;
        let retracted = [fleet.a.retract(&ours).await, fleet.b.retract(&theirs).await];
        assert_eq!(fleet.a.deliveries(&retracted[0]).await, ["borealis waiting"]);
        fleet.settle().await;
        assert_eq!(fleet.a.deliveries(&retracted[0]).await, ["borealis confirmed"]);
        assert_eq!(fleet.b.deliveries(&retracted[1]).await, ["aurora confirmed"]);
        assert_eq!(fleet.a.standing().await, NONE);
        assert_eq!(fleet.b.standing().await, ["Must wait"]);

        fleet.a.post("/v1/peers/borealis/resume", Value::Null).await;
        fleet.settle().await;
        assert_eq!(fleet.b.outgoing(&waiting).await["status"], "accepted");
    }
}

#[tokio::test]
async fn a_hosts_recall_leaves_a_visitors_originals_standing_at_home() {
    for recalls_first in [true, false] {
        let fleet = Fleet::new().await;
        fleet.a.believe("alice", "Made at home").await;
        fleet.move_agent("alice", &fleet.a, &fleet.b).await;
        let recall = async || assert_eq!(fleet.b.post("/v1/recalls", json!({"peer": "aurora"})).await["item_count"], 1);
        if recalls_first {
            recall().await;
        }
        fleet.move_agent("alice", &fleet.b, &fleet.a).await;
        if !recalls_first {
            recall().await;
        }
        fleet.settle().await;
        assert_eq!(fleet.a.standing().await, ["Made at home"]);
    }
}

#[tokio::test]
async fn an_agent_brings_home_a_retraction_whose_notice_is_still_on_its_way() {
    let fleet = Fleet::new().await;
    let belief = fleet.a.believe("alice", "Made at home").await;
    fleet.move_agent("alice", &fleet.a, &fleet.b).await;
    for ship in [&fleet.a, &fleet.c] {
        ship.put("/v1/standing-orders", json!({"memory_policy": "clean_room"})).await;
    }
    let retracted = fleet.b.retract(&belief).await;
    move_agent(&fleet.b, "alice", &fleet.c).await;
    move_agent(&fleet.c, "alice", &fleet.a).await;
    assert_eq!(fleet.a.standing().await, NONE);

    fleet.settle().await;
    assert_eq!(
        fleet.b.deliveries(&retracted).await,
        ["aurora refused"],
        "a former host no longer speaks for the agent"
    );
}

#[tokio::test]
async fn a_share_that_is_retracted_while_it_waits_says_so_when_it_is_accepted() {
    let fleet = Fleet::new().await;
    fleet.b.policy(json!([{"action": "review"}])).await;
    let (belief, share) = fleet.alice_tells_bob("The bridge is safe").await;
    fleet.a.retract(&belief).await;
    fleet.settle().await;
    assert_eq!(fleet.b.list("/v1/federation/inbox").await[0]["withdrawal"]["reason"], "It was wrong");
    assert_eq!(fleet.a.outgoing(&share).await["items"][0]["withdrawal"]["by"], "Captain");

    fleet.b.decide(&share, "accept").await;
    let copy = json!([fleet.b.copy_of("bridge").await]);
    let received = fleet.b.told("bob", "share_received").await.remove(0);
    assert_eq!([&received["beliefs"], &received["withdrawn"]], [&json!([]), &copy]);
    let retracted = fleet.b.told("bob", "retracted").await.remove(0);
    assert_eq!([&retracted["items"], &retracted["reason"]], [&copy, &json!("It was wrong")]);
    assert_eq!(fleet.b.column("/v1/beliefs?only_withdrawn=true", "status").await, ["retracted"]);
}

#[tokio::test]
async fn an_accepted_share_survives_a_restore_though_its_sender_has_moved_or_erased_some_of_it() {
    let mut fleet = Fleet::new().await;
    let backup = fleet.b.backup().await;
    let beliefs = [fleet.a.believe("alice", "Kept").await, fleet.a.believe("alice", "Erased").await];
    let share = fleet.a.share(json!({"recipient_id": "bob", "beliefs": beliefs})).await;
    fleet.settle().await;
    fleet.a.erase(&beliefs[1]).await;
    fleet.move_agent("alice", &fleet.a, &fleet.c).await;

    fleet.restore(|fleet| &mut fleet.b, &backup).await;
    assert_eq!(fleet.b.received(&share).await["status"], "accepted");
    assert_eq!(fleet.b.standing().await, ["Kept"]);
}

#[tokio::test]
async fn a_share_that_is_queued_when_its_sender_moves_arrives_and_its_agent_hears_at_its_new_home() {
    let fleet = Fleet::new().await;
    let share = fleet.a.tell("alice", "bob", "Sent before leaving").await;
    move_agent(&fleet.a, "alice", &fleet.c).await;
    // borealis hears of the move from the new home first.
    carry(&fleet.c, &fleet.b).await;
    fleet.settle().await;

    assert_eq!(fleet.b.standing().await, ["Sent before leaving"]);
    let decided = fleet.c.told("alice", "share_decided").await.remove(0);
    assert_eq!([&decided["share_id"], &decided["status"]], [&*share, "accepted"]);
}

#[tokio::test]
async fn a_retraction_overtakes_the_memory_that_is_packed_for_a_move() {
    let fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob("The bridge is safe").await;
    let id = propose(&fleet.b, "bob", &fleet.c).await;
    settle(&[&fleet.b, &fleet.c]).await;
    fleet.c.post(&format!("/v1/transfers/{id}/approve"), Value::Null).await;
    settle(&[&fleet.b, &fleet.c]).await;
    fleet.b.post(&format!("/v1/transfers/{id}/approve"), Value::Null).await;
    fleet.b.row("/v1/acts", |act| act["action"] == "transfer.packed").await;

    fleet.a.retract(&belief).await;
    deliver(mail(&fleet.a, &fleet.b).await, &fleet.a, &fleet.b).await;
    finish_transfers(&[&fleet.b, &fleet.c]).await;
    assert_eq!(fleet.c.column("/v1/beliefs?withdrawn=true", "status").await, ["retracted"]);
    assert_eq!(fleet.c.told("bob", "retracted").await.len(), 1);
}
