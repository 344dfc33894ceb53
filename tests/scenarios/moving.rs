//! A planned move to another computer.

use std::fs;

use quarterdeck_node::{CommitFault, OpenShip, client::Client};
use serde_json::{Value, json};

use crate::support::{
    Api, Fleet, Server, TestShip, assert_log_is_whole, contains, files_under, folder_holds,
    moves::{agent_did, approve_waiting, finish_transfers, homes, propose},
    pair, settle, text, two_ships_apart,
};

#[tokio::test]
async fn a_served_ship_moves_with_its_tokens_crew_and_peers_and_the_old_folder_refuses_to_run() {
    let (mut ship, borealis) = tokio::join!(Server::start("aurora"), TestShip::start("borealis"));
    let alice = ship.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    pair(&borealis, &ship, "trusted").await;
    let code = ship.qdctl("crew invite --name 'Night reviewer' --role reviewer").prints().await;
    let (crew_url, aboard) = Client::redeem(&code).await.unwrap();
    let waiting = borealis.tell("agent_bob", "agent_alice", "Marmalade waits for review").await;
    ship.received(&waiting).await;

    ship.qdctl("move-out ship.qdmove").prints().await;
    assert!(ship.ends().await.success());
    assert!(!contains(&fs::read(ship.folder.path().join("ship.qdmove")).unwrap(), "Marmalade"));
    for line in ["status", "serve", "move-out again.qdmove"] {
        ship.qdctl(line).fails("has moved to another computer").await;
    }
    ship.qdctl("keys recover --kit kit.txt --reason lost").fails("--take-over").await;
    ship.qdctl("keys test --kit kit.txt").prints().await;
    let meanwhile = borealis.tell("agent_bob", "agent_alice", "Sent during the move").await;

    fs::remove_dir_all(ship.home()).unwrap();
    assert_eq!(ship.qdctl("move-in ship.qdmove --kit kit.txt --keystore file").json().await["state"], "active");
    ship.serve("").await;
    let reviewer = Api(Client::http(&crew_url, &aboard.token).unwrap());
    for share in [&waiting, &meanwhile] {
        reviewer.decide(share, "accept").await;
        borealis.sent(share, "accepted").await;
    }
    borealis.received(&ship.with_token(&alice).tell("agent_alice", "agent_bob", "From the new computer").await).await;
    assert_eq!(ship.get("/v1/keys").await["keys"][1]["introduced_by"], "rotation");
    assert!(!borealis.column("/v1/acts", "action").await.contains(&json!("peer.recovered")));
    assert_log_is_whole(&ship, &ship.stored()).await;
    assert!(!folder_holds(&ship.home(), "Marmalade"));
}

#[tokio::test]
async fn a_move_in_the_middle_of_a_transfer_and_a_retraction_finishes_both() {
    let mut fleet = Fleet::new().await;
    let (alice, (belief, _)) = (agent_did(&fleet.a, "alice").await, fleet.alice_tells_bob("Soon wrong").await);
    propose(&fleet.a, "alice", &fleet.c).await;
    fleet.settle().await;
    fleet.a.retract(&belief).await;
    approve_waiting(&fleet.a).await;
    fleet.a = fleet.a.move_in(&fleet.a.move_out().await).await.unwrap();
    finish_transfers(&[&fleet.a, &fleet.c]).await;
    fleet.settle().await;
    assert_eq!(homes(&alice, &[&fleet.a, &fleet.c]).await, ["cygnus"]);
    assert_eq!(fleet.b.standing().await, [""; 0]);
}

#[tokio::test]
async fn a_file_that_is_moved_in_twice_or_a_move_that_is_undone_too_late_halts_the_second_copy() {
    let (old, borealis) = two_ships_apart("trusted").await;
    let file = old.move_out().await;
    let (first, second) = (old.move_in(&file).await.unwrap(), old.move_in(&file).await.unwrap());
    settle(&[&first, &borealis]).await;
    settle(&[&second, &borealis]).await;

    let undone = OpenShip::stay(old.ship.home(), None, old.options()).await.unwrap();
    let answer = borealis.ship.deliver(vec![undone.hello(borealis.ship.did()).await.unwrap()]).await.unwrap();
    undone.deliver(answer.replies).await.unwrap();
    for copy in [&Api(undone.client().unwrap()), &*second] {
        assert_eq!(copy.get("/v1/ship").await["state"], "halted");
        let recover = json!({"words": old.kit.words().join(" "), "reason": "lost"});
        copy.attempt("POST", "/v1/keys/recover", recover).await.refused_as("superseded");
    }
    assert_eq!(borealis.column("/v1/peers", "status").await, ["admitted"]);
    assert_eq!(borealis.get("/v1/peers/aurora").await["key_id"], first.get("/v1/ship").await["key_id"]);
}

#[tokio::test]
async fn a_move_that_fails_leaves_the_ship_at_work_and_a_lost_file_can_be_made_again() {
    let ship = TestShip::start("aurora").await;
    let move_to = async |file: Value| ship.attempt("POST", "/v1/ship/move-out", json!({"file": file})).await;
    fs::write(ship.file("taken"), "").unwrap();
    for (file, why) in [
        (json!("relative.qdmove"), "full path"),
        (json!(ship.file("taken")), "exists already"),
        (json!(ship.file("no/such/folder")), "does not exist"),
        (json!(ship.ship.home()), "own folder"),
    ] {
        move_to(file).await.refused("bad_request", why);
    }
    move_to(json!(ship.file(&"x".repeat(300)))).await.refused("file", "Cannot use");
    for fault in [CommitFault::Lost, CommitFault::StoredAnyway] {
        ship.faults.fail_after(0, fault);
        assert_eq!(move_to(json!(ship.file("ship.qdmove"))).await.status, 500);
    }
    ship.add_agent("agent_alice").await;

    fs::remove_file(ship.move_out().await).unwrap();
    assert_eq!(OpenShip::open(ship.ship.home(), None, ship.options()).await.err().unwrap().code, "moved");
    let stayed = OpenShip::stay(ship.ship.home(), None, ship.options()).await.unwrap();
    let again = Api(stayed.client().unwrap()).post("/v1/ship/move-out", json!({"file": ship.file("again")})).await;
    let moved = ship.move_in(text(&again["file"]).as_ref()).await.unwrap();
    assert_eq!(moved.column("/v1/agents", "name").await, ["agent_alice"]);
}

#[tokio::test]
async fn a_ship_that_is_robbed_after_its_move_is_not_taken_for_an_old_copy() {
    let (old, borealis) = two_ships_apart("trusted").await;
    let mut moved = old.move_in(&old.move_out().await).await.unwrap();
    let thief = moved.copy().await;
    thief.post("/v1/keys/rotate", Value::Null).await;
    settle(&[&thief, &borealis]).await;
    settle(&[&moved, &borealis]).await;
    let ship = moved.get("/v1/ship").await;
    assert_eq!(json!([ship["state"], ship["superseded"]]), json!(["halted", false]));
}

#[tokio::test]
async fn a_move_that_is_killed_before_its_file_is_whole_never_happened() {
    let ship = Server::commission("aurora").await;
    ship.stored().connect().execute_batch("CREATE TABLE ballast AS SELECT zeroblob(20000000)").unwrap();
    let is_copying = || !files_under(&ship.home().join("scratch")).is_empty();
    assert!(ship.qdctl("move-out ship.qdmove").killed_when(is_copying).await);
    assert!(!ship.folder.path().join("ship.qdmove").exists());
    assert_eq!(ship.qdctl("ship show").json().await["state"], "active");
}

#[tokio::test]
async fn whatever_is_acknowledged_while_the_ship_moves_out_is_in_the_file() {
    let ship = TestShip::apart("aurora").await;
    ship.add_agent("agent_alice").await;
    let keep_recording = async |_| {
        let belief = json!({"agent": "agent_alice", "conclusion": "Up to the last moment", "confidence": 1});
        let mut acknowledged = 0;
        while ship.attempt("POST", "/v1/beliefs", belief.clone()).await.status == 200 {
            acknowledged += 1;
        }
        acknowledged
    };
    let move_out = async {
        ship.row("/v1/beliefs", |_| true).await;
        ship.move_out().await
    };
    let (counts, file) = tokio::join!(futures_util::future::join_all((0..8).map(keep_recording)), move_out);
    assert_eq!(ship.move_in(&file).await.unwrap().get("/v1/overview").await["beliefs"], counts.iter().sum::<u64>());
}

#[tokio::test]
async fn a_backup_cannot_be_moved_in_but_the_file_of_a_move_can_be_restored() {
    let ship = TestShip::apart("aurora").await;
    let token = ship.add_agent("agent_alice").await;
    assert!(ship.move_in(&ship.backup().await).await.err().unwrap().message.contains("is a backup"));
    let restored = TestShip::restore(&ship.move_out().await, &ship.kit).await.unwrap();
    assert_eq!(restored.get("/v1/ship").await["state"], "paused");
    assert_eq!(restored.with_token(&token).attempt("GET", "/v1/ship", Value::Null).await.status, 401);
}
