//! Who gets at the tools, and what they say while the ship cannot work.

use quarterdeck_protocol::limits;
use serde_json::{Value, json};

use super::ship_and_tools;
use crate::support::{Mcp, Qdctl, TestShip, http, qdctl, text};

fn search(url: &str, token: &str) -> reqwest::RequestBuilder {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search_beliefs"}});
    let request = http().post(format!("{url}/mcp")).header("Accept", "application/json, text/event-stream");
    request.bearer_auth(token).json(&message)
}

async fn status(request: reqwest::RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn over_http_the_guards_of_every_route_hold() {
    let ship = TestShip::start("aurora").await;
    let (url, token) = (ship.api_url(), ship.add_agent("agent_alice").await);
    let reply: Value = search(&url, &token).send().await.unwrap().json().await.unwrap();
    assert_eq!(reply["result"]["structuredContent"], json!({"beliefs": [], "next": null}));

    assert_eq!(status(search(&url, &token).header("Origin", "https://page.example")).await, 403);
    assert_eq!(status(search(&url, &ship.add_crew("Second captain", "captain").await)).await, 403);
    assert_eq!(status(search(&url, &token).body(" ".repeat(limits::REQUEST_BYTES + 1))).await, 413);
    assert_eq!(status(search(&url, &token).body("{")).await / 100, 4);
    assert_eq!(status(http().get(format!("{url}/mcp")).bearer_auth(&token)).await, 405);
    ship.delete("/v1/agents/agent_alice/token").await;
    assert_eq!(status(search(&url, &token)).await, 401);
}

#[tokio::test]
async fn a_ship_that_does_no_work_answers_searches_and_records_nothing() {
    let (ship, mut mcp) = ship_and_tools().await;
    ship.believe("agent_alice", "From before").await;
    for (state, cause) in [("paused", "until a captain resumes it"), ("halted", "has halted")] {
        ship.database().execute("UPDATE ship SET state = ?", [state]).unwrap();
        assert_eq!(mcp.result("search_beliefs", json!({})).await["beliefs"][0]["conclusion"], "From before");
        mcp.fails("record_belief", json!({"conclusion": "New", "confidence": 1}), cause).await;
    }
}

#[tokio::test]
async fn it_starts_while_the_ship_is_down_and_works_whenever_the_ship_is_up() {
    let mut ship = TestShip::start("aurora").await;
    let (url, token) = (ship.api_url(), ship.add_agent("agent_alice").await);
    let captain = ship.add_crew("Second captain", "captain").await;
    ship.ship.stop().await;
    let mut by_url = Mcp::start(&url, &token).await;
    let mut by_folder = Mcp::run(ship.qdctl("mcp").env("QUARTERDECK_TOKEN", &token)).await;
    let mut as_captain = Mcp::start(&url, &captain).await;
    let belief = json!({"conclusion": "Up", "confidence": 1});

    for _ in 0..2 {
        for mcp in [&mut by_url, &mut by_folder] {
            assert_eq!(mcp.ask("tools/list", json!({})).await["tools"][0]["name"], "search_beliefs");
            mcp.fails("record_belief", belief.clone(), "open the Quarterdeck console").await;
        }
        ship.restart().await;
        for mcp in [&mut by_url, &mut by_folder] {
            mcp.result("record_belief", belief.clone()).await;
        }
        as_captain.fails("search_beliefs", json!({}), "an agent's token").await;
        ship.ship.stop().await;
    }
    ship.restart().await;
    assert_eq!(ship.list("/v1/beliefs").await.len(), 4);
    ship.delete("/v1/agents/agent_alice/token").await;
    by_url.fails("search_beliefs", json!({}), "revoked").await;
}

#[tokio::test]
async fn the_printed_settings_work_as_they_are_from_any_folder() {
    let ship = TestShip::start("aurora").await;
    let token = ship.add_agent("agent_alice").await;
    let print = async |flags: &str| {
        let command = qdctl(&format!("mcp --home ship --token {token} {flags}")).within(&ship.file(""));
        serde_json::from_str::<Value>(&command.prints().await).unwrap()["mcpServers"]["quarterdeck"].take()
    };
    let stdio = print("--settings").await;
    let mut command = tokio::process::Command::new(text(&stdio["command"]));
    command.args(stdio["args"].as_array().unwrap().iter().map(text)).env_clear().current_dir("/").kill_on_drop(true);
    command.envs(stdio["env"].as_object().unwrap().iter().map(|(name, value)| (name, text(value))));
    assert_eq!(Mcp::run(Qdctl(command)).await.result("read_feed", json!({})).await["next"], Value::Null);

    let headers = json!({"Authorization": format!("Bearer {token}")});
    let wanted = json!({"type": "http", "url": format!("{}/mcp", ship.api_url()), "headers": headers});
    assert_eq!(print("--settings http").await, wanted);
    let captain = ship.add_crew("Second captain", "captain").await;
    ship.qdctl(&format!("mcp --settings --token {captain}")).fails("an agent's token").await;
}
