//! A large import is recorded in steps, between which other writes pass.

use quarterdeck_node::CommitFault;
use serde_json::{Value, json};

use crate::support::{TestShip, http, imports::counts, text, until};

/// Enough for four steps.
const LINES: u64 = 700;

fn line(number: u64) -> String {
    format!("{}\n", json!({"type": "reading", "data": format!("n{number}{}", ".".repeat(4_500))}))
}

fn file() -> String {
    (0..LINES).map(line).collect()
}

async fn ship_with_alice() -> TestShip {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("alice").await;
    ship
}

async fn events(ship: &TestShip) -> u64 {
    ship.get("/v1/overview").await["events"].as_u64().unwrap()
}

async fn first_step(ship: &TestShip) {
    until("the first step", async || (events(ship).await > 0).then_some(())).await;
}

#[tokio::test]
async fn a_write_passes_a_large_import_whose_twin_and_lost_caller_change_nothing() {
    let (ship, file) = (ship_with_alice().await, file());
    tokio::select! {
        _ = ship.try_import("agent=alice", &file) => panic!("the import was seen only when it had ended"),
        () = first_step(&ship) => {}
    }
    ship.believe("alice", "Meanwhile").await;
    assert!(events(&ship).await < LINES);
    assert_eq!(counts(&ship.try_import("agent=alice", &file).await.json()), [0, 0, LINES, 0]);
    assert_eq!(events(&ship).await, LINES);
}

#[tokio::test]
async fn a_fault_in_the_last_line_of_a_large_file_stores_nothing() {
    let ship = ship_with_alice().await;
    let size = ship.log_size().await;
    let named: String =
        (0..1_000).map(|number| format!("{}\n", json!({"id": format!("e{number}"), "type": "t", "data": 0}))).collect();
    let all_named = Vec::from_iter((0..1_000).map(|number| format!("e{number}")));
    for (last, cause) in [
        (json!({"conclusion": "Baseless", "supported_by": ["nowhere"]}), "nowhere"),
        (json!({"conclusion": "x".repeat(200_000), "supported_by": all_named}), "larger than"),
    ] {
        let file = format!("{named}{}{last}", line(0).repeat(300));
        let reply = ship.try_import("agent=alice", &file).await;
        reply.refused("bad_import", "Line 1301").refused("bad_import", cause).refused("bad_import", "Nothing was");
        assert_eq!(ship.log_size().await, size);
    }
}

#[tokio::test]
async fn a_repeat_after_a_failed_step_makes_no_second_copy() {
    for (query, fault) in [("agent=alice", CommitFault::Lost), ("agent=alice&all=true", CommitFault::StoredAnyway)] {
        let ship = ship_with_alice().await;
        let token = ship.add_crew("Second", "captain").await;
        let import = async || {
            let request = http().post(format!("{}/v1/import?{query}", ship.api_url())).bearer_auth(&token);
            let reply = request.header("Idempotency-Key", "once").body(file()).send().await.unwrap();
            serde_json::from_str::<Value>(&reply.text().await.unwrap()).unwrap()
        };
        ship.faults.fail_after(3, fault);
        assert!(text(&import().await["message"]).contains("part of the file was imported"));
        let stored = events(&ship).await;
        assert_eq!(counts(&import().await), [0, LINES - stored, stored, 0]);
        assert_eq!(events(&ship).await, LINES);
    }
}

#[tokio::test]
async fn the_key_of_a_broken_import_of_all_fits_no_other_file() {
    let ship = ship_with_alice().await;
    let token = ship.add_crew("Second", "captain").await;
    let import = async |file: String| {
        let request = http().post(format!("{}/v1/import?agent=alice&all=true", ship.api_url())).bearer_auth(&token);
        request.header("Idempotency-Key", "once").body(file).send().await.unwrap().status()
    };
    ship.faults.fail_after(3, CommitFault::Lost);
    assert_eq!(import(file()).await, 500);
    assert_eq!(import(line(0)).await, 409);
    assert_eq!(import(file()).await, 200);
    assert_eq!(events(&ship).await, LINES);
}

#[tokio::test]
async fn text_that_is_erased_during_an_import_stays_out_of_its_later_steps() {
    let (ship, file) = (ship_with_alice().await, line(0).repeat(LINES as usize));
    let erase = async {
        first_step(&ship).await;
        let item = text(&ship.get("/v1/events?limit=1").await["events"][0]["id"]);
        ship.post(&format!("/v1/items/{item}/erase"), json!({})).await
    };
    let (reply, _) = tokio::join!(ship.try_import("agent=alice", &file), erase);
    let [_, added, _, kept_out] = counts(&reply.json());
    assert!(kept_out > 0 && added + kept_out == LINES, "{}", reply.text);
}

#[tokio::test]
async fn an_import_of_all_is_not_resumed_past_an_erasure() {
    let ship = ship_with_alice().await;
    let token = ship.add_crew("Second", "captain").await;
    let import = async || {
        let request = http().post(format!("{}/v1/import?agent=alice&all=true", ship.api_url())).bearer_auth(&token);
        request.header("Idempotency-Key", "once").body(file()).send().await.unwrap().status()
    };
    ship.faults.fail_after(3, CommitFault::Lost);
    assert_eq!(import().await, 500);
    ship.erase(&text(&ship.get("/v1/events?limit=1").await["events"][0]["id"])).await;
    let left = events(&ship).await;
    assert_eq!(import().await, 410);
    assert_eq!(events(&ship).await, left);
}

#[tokio::test]
async fn a_reset_ends_an_import_and_one_that_waits_for_its_turn() {
    let (ship, large, small) = (ship_with_alice().await, file().repeat(3), line(LINES));
    let waiting = async {
        first_step(&ship).await;
        let second = ship.try_import("agent=alice", &small);
        let reset = async {
            let before = events(&ship).await;
            until("another step", async || (events(&ship).await > before).then_some(())).await;
            ship.post("/v1/ship/reset", json!({"confirm": "aurora"})).await
        };
        tokio::join!(biased; second, reset).0
    };
    let (first, second) = tokio::join!(ship.try_import("agent=alice", &large), waiting);
    for reply in [first, second] {
        assert!(!reply.refused_as("reset").text.contains("part of the file"));
    }
    assert_eq!(events(&ship).await, 0);
}
