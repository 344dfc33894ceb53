//! Who may do what.

use std::collections::BTreeMap;

use http_body_util::BodyExt;
use serde_json::{Value, json};

use crate::support::{TestShip, http, two_ships};

/// The one table of access is the manual's, so that the two cannot drift apart.
const MANUAL: &str = include_str!("../../docs/api.md");
const CALLERS: [&str; 5] = ["nobody", "agent", "auditor", "reviewer", "captain"];

fn table() -> BTreeMap<String, &'static [&'static str]> {
    let mut table = BTreeMap::new();
    for row in MANUAL.split_once("## Routes").unwrap().1.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let allowed: &[&str] = match cells[2] {
            "anyone" => &CALLERS,
            "everyone" => &CALLERS[1..],
            "crew" => &CALLERS[2..],
            "deciders" => &CALLERS[3..],
            "agents" => &["agent", "captain"],
            "agent" => &["agent"],
            "captain" => &["captain"],
            other => panic!("the manual names an unknown group, {other}"),
        };
        table.extend(cells[1].split(", ").map(|call| (call.trim_matches('`').to_owned(), allowed)));
    }
    table
}

#[tokio::test]
async fn every_route_lets_in_exactly_those_whom_the_table_names() {
    let ship = TestShip::start("aurora").await;
    let mut tokens = vec![None, Some(ship.add_agent("agent_alice").await)];
    for role in &CALLERS[2..] {
        tokens.push(Some(ship.add_crew(&format!("Second {role}"), role).await));
    }
    let (mut table, http, before) = (table(), http(), ship.log_size().await);
    let mut faults = Vec::new();
    for (path, operations) in ship.get("/v1/openapi.json").await["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys().map(|method| method.to_uppercase()) {
            let Some(allowed) = table.remove(&format!("{method} {path}")) else {
                faults.push(format!("{method} {path} is not in docs/api.md"));
                continue;
            };
            for (caller, token) in CALLERS.iter().zip(&tokens) {
                // The router checks the role before the query, so a caller who is let in gets a 400 and nothing runs.
                let url = format!("{}{}?unknown=1", ship.api_url(), path.replace(['{', '}'], ""));
                let request = token
                    .iter()
                    .fold(http.request(method.parse().unwrap(), url), |request, token| request.bearer_auth(token));
                let status = request.send().await.unwrap().status().as_u16();
                let expected: &[u16] = match (allowed.contains(caller), token) {
                    (true, _) if allowed.contains(&"nobody") => &[200, 400],
                    (true, _) => &[400],
                    (false, None) => &[401],
                    (false, Some(_)) => &[403],
                };
                if !expected.contains(&status) {
                    faults.push(format!("{method} {path} gives {caller} a {status}"));
                }
            }
        }
    }
    faults.extend(table.keys().map(|call| format!("{call} is in docs/api.md alone")));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(ship.log_size().await, before);
}

#[tokio::test]
async fn a_web_page_cannot_call_the_api_even_with_a_token() {
    let ship = TestShip::start("aurora").await;
    let token = ship.add_crew("Second captain", "captain").await;
    let request =
        || http().post(format!("{}/v1/agents", ship.api_url())).bearer_auth(&token).json(&json!({"name": "agent_eve"}));
    let reply = request().header("Origin", "https://page.example").send().await.unwrap();
    assert!(reply.status() == 403 && !reply.headers().contains_key("access-control-allow-origin"));
    assert_eq!(request().send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn removal_ends_a_persons_token_and_open_stream_and_the_last_captain_stays() {
    let ship = TestShip::start("aurora").await;
    let reviewer = ship.with_token(&ship.add_crew("Night reviewer", "reviewer").await);
    let mut stream = reviewer.0.send("GET", "/v1/changes", None).await.unwrap().into_body();
    assert!(stream.frame().await.unwrap().unwrap().data_ref().unwrap().starts_with(b"data: "));

    ship.qdctl("crew remove 'Night reviewer'").prints().await;
    assert_eq!(reviewer.attempt("GET", "/v1/ship", Value::Null).await.status, 401);
    crate::support::until("the stream to end", async || stream.frame().await.is_none().then_some(())).await;
    ship.qdctl("crew remove Captain").fails("last captain").await;
    assert_eq!(ship.column("/v1/crew", "name").await, ["Captain"]);

    let successor = ship.with_token(&ship.add_crew("Second captain", "captain").await);
    successor.delete("/v1/crew/Captain").await;
    let act = successor.row("/v1/acts", |act| act["before"] == "captain").await;
    assert!(act["summary"].as_str().unwrap().ends_with("folder now acts as Second captain."), "{act}");
}

#[tokio::test]
async fn two_approvals_need_two_people_and_the_receipts_name_both() {
    let (aurora, borealis) = two_ships("trusted").await;
    let reviewer = borealis.with_token(&borealis.add_crew("Night reviewer", "reviewer").await);
    borealis.policy(json!([{"action": "accept", "approvals": 2}])).await;
    let share = aurora.tell("agent_alice", "agent_bob", "Open the airlock").await;

    assert_eq!(reviewer.decide(&share, "accept").await["status"], "pending");
    reviewer
        .attempt("POST", &format!("/v1/federation/inbox/{share}/accept"), Value::Null)
        .await
        .refused("already_approved", "different person");
    assert_eq!(borealis.post("/v1/federation/inbox/auto", Value::Null).await["accepted"], 0);
    assert!(borealis.list("/v1/beliefs").await.is_empty());
    assert_eq!(borealis.decide(&share, "accept").await["approved_by"], json!(["Night reviewer", "Captain"]));
    aurora.sent(&share, "accepted").await;
}
