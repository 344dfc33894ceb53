//! Whatever goes wrong, a moving agent ends up on duty on exactly one ship, with its memory.

use quarterdeck_node::CommitFault;
use serde_json::{Value, json};

use crate::support::{
    Fleet, TestShip, carry, deliver, mail,
    moves::{agent_did, approve_waiting, finish_transfers, homes, move_agent, propose, transfer},
    pair_apart, settle, two_ships_apart, until,
};

async fn two_ships_that_take_memory() -> [TestShip; 2] {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    borealis.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    [aurora, borealis]
}

/// Makes an agent with one belief on the first ship and offers it to the second. Returns its DID and the transfer's id.
async fn offer_a_new_agent([source, destination]: &[TestShip; 2]) -> (String, String) {
    let name = format!("agent_{}", source.log_size().await);
    source.add_agent(&name).await;
    source.believe(&name, "Remember me").await;
    (agent_did(source, &name).await, propose(source, &name, destination).await)
}

/// One step of a transfer: one side approves if it can, and its mail is carried.
async fn step(ships: &[TestShip; 2], number: usize) {
    let (from, to) = (&ships[number % 2], &ships[1 - number % 2]);
    approve_waiting(from).await;
    carry(from, to).await;
}

async fn has_ended(ships: &[TestShip; 2], id: &str) -> bool {
    transfer(&ships[0], id).await["status"] != "pending"
}

/// Lets all finish, and returns the one ship that has the agent.
async fn only_home(did: &str, [source, destination]: &[TestShip; 2]) -> String {
    finish_transfers(&[source, destination]).await;
    let [home] = homes(did, &[source, destination]).await.try_into().expect("exactly one home");
    let ship = if home == source.ship.name() { source } else { destination };
    assert_eq!(ship.column(&format!("/v1/beliefs?agent={did}"), "conclusion").await, ["Remember me"]);
    home
}

#[tokio::test]
async fn a_failure_at_each_commit_of_either_side_still_completes_the_move_with_or_without_a_restart() {
    let mut ships = two_ships_that_take_memory().await;
    let mishaps = [(CommitFault::Lost, true), (CommitFault::StoredAnyway, true), (CommitFault::StoredAnyway, false)];
    for (side, (fault, restarts)) in [0, 1].into_iter().flat_map(|side| mishaps.map(|mishap| (side, mishap))) {
        for commit in 0.. {
            let (did, id) = offer_a_new_agent(&ships).await;
            ships[side].faults.fail_after(commit, fault);
            let mut steps = 0;
            until("the fault or the end", async || {
                step(&ships, steps).await;
                steps += 1;
                (has_ended(&ships, &id).await || !ships[side].faults.is_pending()).then_some(())
            })
            .await;
            let has_outlasted_the_move = ships[side].faults.clear();
            if restarts {
                ships[side].reopen().await;
            }
            assert!(homes(&did, &[&ships[0], &ships[1]]).await.len() <= 1);
            assert_eq!(only_home(&did, &ships).await, "borealis", "side {side}, commit {commit}, {fault:?}");
            if has_outlasted_the_move {
                assert!(commit > 5, "a move takes many commits");
                break;
            }
        }
    }
}

#[tokio::test]
async fn a_cancel_or_rejection_at_any_step_leaves_one_home_that_both_sides_agree_on() {
    let ships = two_ships_that_take_memory().await;
    for (side, action) in [(0, "cancel"), (1, "reject")] {
        let mut outcomes = Vec::new();
        for steps in 0.. {
            let (did, id) = offer_a_new_agent(&ships).await;
            for number in 0..steps {
                step(&ships, number).await;
            }
            let was_over = has_ended(&ships, &id).await;
            approve_waiting(&ships[1 - side]).await;
            let stopped =
                ships[side].attempt("POST", &format!("/v1/transfers/{id}/{action}"), Value::Null).await.status == 200;
            assert_eq!(
                only_home(&did, &ships).await,
                if stopped { "aurora" } else { "borealis" },
                "{action} after {steps}"
            );
            assert_eq!(transfer(&ships[1], &id).await["status"] == "completed", !stopped);
            outcomes.push(stopped);
            if was_over {
                break;
            }
        }
        assert!(outcomes.contains(&true) && outcomes.contains(&false), "{outcomes:?}");
    }
}

#[tokio::test]
async fn of_two_offers_of_one_agent_only_one_can_finish() {
    let ships = two_ships_that_take_memory().await;
    let ([aurora, borealis], cygnus) = (&ships, TestShip::apart("cygnus").await);
    pair_apart(&cygnus, aurora, "trusted").await;
    let (did, first) = offer_a_new_agent(&ships).await;
    aurora
        .attempt("POST", "/v1/transfers", json!({"agent": did, "peer": "cygnus"}))
        .await
        .refused("transfer_open", "on offer already");

    // borealis promises to take the agent, and its promise is slow on the way.
    until("the promise", async || {
        tokio::join!(approve_waiting(aurora), approve_waiting(borealis));
        deliver(mail(aurora, borealis).await, aurora, borealis).await;
        let frames = mail(borealis, aurora).await;
        if transfer(borealis, &first).await["stage"] == "ready" {
            return Some(());
        }
        deliver(frames, borealis, aurora).await;
        None
    })
    .await;
    aurora.post(&format!("/v1/transfers/{first}/cancel"), Value::Null).await;
    move_agent(aurora, &did, &cygnus).await;
    finish_transfers(&[aurora, borealis, &cygnus]).await;
    assert_eq!(homes(&did, &[aurora, borealis, &cygnus]).await, ["cygnus"]);
}

#[tokio::test]
async fn either_side_restored_at_any_step_from_a_backup_older_than_the_move_leaves_one_home() {
    for side in [0, 1] {
        for steps in 0.. {
            let mut ships = two_ships_that_take_memory().await;
            let did = agent_did(&ships[0], "agent_alice").await;
            ships[0].believe("agent_alice", "Remember me").await;
            let backup = ships[side].backup().await;
            let id = propose(&ships[0], "agent_alice", &ships[1]).await;
            for number in 0..steps {
                step(&ships, number).await;
            }
            let was_over = has_ended(&ships, &id).await;

            ships[side] = TestShip::restore(&backup, &ships[side].kit).await.unwrap();
            settle(&[&ships[0], &ships[1]]).await;
            let report = ships[side].post("/v1/ship/resume", Value::Null).await;
            assert!(report["peers"][0]["answered_at"].is_string());
            assert!(homes(&did, &[&ships[0], &ships[1]]).await.len() <= 1, "side {side} after {steps}");
            let home = only_home(&did, &ships).await;
            if was_over {
                assert_eq!(home, "borealis", "side {side}");
                break;
            }
        }
    }
}

#[tokio::test]
async fn a_destination_that_is_restored_and_approves_again_gets_the_agent() {
    let mut fleet = Fleet::new().await;
    fleet.a.believe("alice", "Travels").await;
    let backup = fleet.b.backup().await;
    let id = propose(&fleet.a, "alice", &fleet.b).await;
    fleet.settle().await;
    approve_waiting(&fleet.b).await;
    fleet.settle().await;
    approve_waiting(&fleet.a).await;
    fleet.a.row("/v1/acts", |act| act["action"] == "transfer.packed").await;

    fleet.restore(|fleet| &mut fleet.b, &backup).await;
    assert_eq!(fleet.a.column("/v1/agents", "status").await, ["departing"], "so that its memory stays as it is packed");
    finish_transfers(&[&fleet.a, &fleet.b]).await;
    assert_eq!(transfer(&fleet.a, &id).await["status"], "completed");
    assert_eq!(fleet.b.standing().await, ["Travels"]);
}
