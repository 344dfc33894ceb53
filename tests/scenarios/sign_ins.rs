//! A refused sign-in leaves a trace, under a name where the token had one, and a flood leaves only a count.

use quarterdeck_node::CommitFault;
use quarterdeck_node::client::Client;
use quarterdeck_protocol::limits;
use serde_json::{Value, json};

use crate::support::{Api, TestShip, http, text, until};

const SIGN_INS: &str = "/v1/audit/sign-ins";

async fn knock(caller: &Api) {
    caller.attempt("GET", "/v1/ship", Value::Null).await.refused_as("unauthorized");
}

/// Who, why and how often, in the order of the alphabet.
async fn refused(ship: &Api) -> Vec<String> {
    let line = |row: &Value| format!("{} {} {}", row["name"].as_str().unwrap_or("?"), text(&row["why"]), row["count"]);
    let mut lines: Vec<_> = ship.list(SIGN_INS).await.iter().map(line).collect();
    lines.sort();
    lines
}

#[tokio::test]
async fn later_attempts_have_the_name_that_the_token_had_and_no_token_is_stored() {
    let mut ship = TestShip::start("aurora").await;
    let removed = ship.add_crew("Removed", "reviewer").await;
    let replaced = ship.add_crew("Replaced", "reviewer").await;
    let auditor = ship.add_crew("Auditor", "auditor").await;
    let agent = ship.add_agent("alice").await;
    let guess = format!("qd_{}", "5a".repeat(32));
    ship.delete("/v1/crew/Removed").await;
    ship.post("/v1/crew/Replaced/token", Value::Null).await;
    ship.post("/v1/agents/alice/retire", Value::Null).await;
    for token in [&removed, &replaced, &agent, &guess] {
        let in_path = format!("/v1/items/{token}");
        ship.with_token(token).attempt("GET", &in_path, Value::Null).await.refused_as("unauthorized");
    }
    ship.with_token(&auditor).attempt("POST", "/v1/keys/rotate", Value::Null).await.refused_as("forbidden");
    assert_eq!(http().get(ship.api_url() + "/v1/ship").send().await.unwrap().status(), 401);
    ship.attempt("POST", "/v1/crew/redeem", json!({"secret": guess})).await.refused_as("bad_code");
    ship.recover(json!({"reason": "compromised"})).await;
    knock(&ship.with_token(&auditor)).await;

    ship.reopen().await;
    let wanted = [
        "? crew_code 1",
        "? no_token 1",
        "? unknown_token 1",
        "Auditor revoked_token 1",
        "Auditor role 1",
        "Removed revoked_token 1",
        "Replaced revoked_token 1",
        "alice revoked_token 1",
    ];
    assert_eq!(refused(&ship).await, wanted);
    assert_eq!(ship.list(&format!("{SIGN_INS}?named=true")).await.len(), 5);
    let event = ship.row("/v1/audit/events", |event| event["actor"] == "Removed").await;
    let summary = text(&event["summary"]);
    assert!(summary.starts_with("Refused 1 call with a revoked token of Removed."), "{summary}");
    assert!(summary.ends_with("Called: GET /v1/items/{id}."), "{summary}");
    assert!([removed, replaced, auditor, agent, guess].iter().all(|token| !ship.holds(token)));
}

#[tokio::test]
async fn a_flood_costs_one_commit_a_minute_and_pushes_out_nobody_elses_attempts() {
    let ship = TestShip::apart("aurora").await;
    ship.clock.freeze(text(&ship.list("/v1/audit/events").await[0]["time"]).parse().unwrap());
    let removed = ship.with_token(&ship.add_crew("Removed", "reviewer").await);
    ship.delete("/v1/crew/Removed").await;
    knock(&removed).await;
    knock(&ship.with_token("guess")).await;
    assert_eq!(refused(&ship).await, ["? unknown_token 1", "Removed revoked_token 1"]);

    ship.faults.fail_after(0, CommitFault::Lost);
    for number in 0..500 {
        knock(&ship.with_token(&format!("guess{number}"))).await;
    }
    assert_eq!(refused(&ship).await.len(), 2);
    assert!(ship.faults.is_pending(), "nothing was committed");
    ship.clock.shift(60);
    assert_eq!(refused(&ship).await.len(), 2, "that commit failed");
    ship.clock.shift(60);
    assert_eq!(refused(&ship).await, ["? unknown_token 1", "? unknown_token 500", "Removed revoked_token 1"]);

    for _ in 0..limits::SIGN_INS_KEPT {
        ship.clock.shift(60);
        knock(&ship.with_token("guess")).await;
        ship.get(&format!("{SIGN_INS}?limit=1")).await;
    }
    let kept = refused(&ship).await;
    assert_eq!((kept.len(), &*kept[limits::SIGN_INS_KEPT]), (limits::SIGN_INS_KEPT + 1, "Removed revoked_token 1"));
}

#[tokio::test]
async fn the_folders_token_at_the_crew_listener_is_refused_by_name() {
    let ship = TestShip::start("aurora").await;
    let code = ship.post("/v1/crew/invites", json!({"name": "Ana", "role": "auditor"})).await["code"].take();
    let (url, _) = Client::redeem(&text(&code)).await.unwrap();
    let token = std::fs::read_to_string(ship.ship.home().join("captain.token")).unwrap();
    knock(&Api(Client::http(&url, &token).unwrap())).await;
    let record = until("the record", async || ship.list("/v1/audit/sign-ins").await.pop()).await.to_string();
    assert!(record.contains("folder_token") && record.contains("Captain"), "{record}");
}
