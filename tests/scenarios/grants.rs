//! A grant is for the object that the captain saw, and says so only while it works.

use axum::{Json, Router, extract::Path, routing::post};
use serde_json::{Value, json};

use crate::support::{Api, TestShip, moves, settle, site, two_ships, two_ships_apart};

/// An endpoint that answers with the last part of its own address.
async fn endpoint() -> String {
    site(|_| Router::new().route("/{name}", post(async |Path(name): Path<String>| Json(name)))).await
}

async fn await_granted(ship: &Api, keys: Value) {
    ship.row("/v1/peers", |peer| peer["gossip"]["granted"] == keys).await;
}

fn tides() -> Value {
    json!({"intent": "TIDES", "peer": "borealis", "ttl_seconds": 120})
}

async fn granted_tides(url: &str) -> (TestShip, TestShip) {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.post("/v1/objects", json!({"key": "TIDES", "url": format!("{url}/old")})).await;
    borealis.post("/v1/capabilities", json!({"audience": "aurora", "objects": ["TIDES", "NOW"]})).await;
    borealis.post("/v1/capabilities", json!({"audience": "bearer", "objects": ["TIDES"]})).await;
    borealis.put("/v1/a2a", json!({"enabled": true, "objects": ["TIDES"]})).await;
    borealis.put("/v1/ard", json!({"enabled": true, "objects": ["TIDES", "NOW"]})).await;
    await_granted(&aurora, json!(["NOW", "TIDES"])).await;
    (aurora, borealis)
}

async fn assert_grants_ended(aurora: &Api, borealis: &Api) {
    await_granted(aurora, json!(["NOW"])).await;
    aurora.attempt("POST", "/v1/intents", tides()).await.refused("no_handler", "does not cover");
    assert_eq!(borealis.column("/v1/capabilities", "revoked").await, [true, false]);
    assert_eq!(borealis.get("/v1/a2a").await["objects"], json!([]));
    assert_eq!(borealis.get("/v1/ard").await["objects"], json!(["NOW"]));
}

#[tokio::test]
async fn an_endpoint_is_replaced_only_when_asked_and_old_grants_do_not_run_the_new_one() {
    let url = endpoint().await;
    let (aurora, borealis) = granted_tides(&url).await;
    borealis.post("/v1/objects", json!({"key": "TIDES", "url": format!("{url}/old"), "description": "Tides"})).await;
    let other = json!({"key": "TIDES", "url": format!("{url}/new")});
    borealis.attempt("POST", "/v1/objects", other).await.refused_as("object_exists");
    assert_eq!(aurora.post("/v1/intents", tides()).await["result"], "old");

    borealis.qdctl(&format!("objects add TIDES --endpoint {url}/new --replace")).prints().await;
    assert_grants_ended(&aurora, &borealis).await;
    assert_eq!(borealis.post("/v1/intents", json!({"intent": "TIDES"})).await["result"], "new");
    assert_eq!(borealis.list("/v1/acts?q=replaced").await.len(), 1);
}

#[tokio::test]
async fn an_agents_objects_and_their_grants_end_when_it_leaves() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let object = json!({"key": "TIDES", "url": format!("{}/tides", endpoint().await), "agent": "agent_bob"});
    borealis.post("/v1/objects", object).await;
    borealis.post("/v1/capabilities", json!({"audience": "aurora", "objects": ["TIDES"]})).await;
    moves::move_agent(&borealis, "agent_bob", &aurora).await;
    settle(&[&aurora, &borealis]).await;

    assert_eq!(borealis.column("/v1/objects", "key").await, ["NOW", "UPPER"]);
    assert_eq!(borealis.column("/v1/capabilities", "revoked").await, [true]);
    let heard = aurora.database().query_row("SELECT body FROM gossip", (), |row| row.get::<_, String>(0)).unwrap();
    assert!(!heard.contains("TIDES"), "{heard}");
}

#[tokio::test]
async fn a_removed_objects_grants_do_not_run_the_next_to_take_its_key() {
    let url = endpoint().await;
    let (aurora, borealis) = granted_tides(&url).await;
    borealis.delete("/v1/objects/TIDES").await;
    borealis.post("/v1/objects", json!({"key": "TIDES", "url": format!("{url}/new")})).await;
    assert_grants_ended(&aurora, &borealis).await;
}

#[tokio::test]
async fn a_grant_that_is_used_up_or_expired_no_longer_reads_as_granted() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.post("/v1/capabilities", json!({"audience": "aurora", "objects": ["NOW"], "max_uses": 1})).await;
    borealis.post("/v1/capabilities", json!({"audience": "aurora", "objects": ["UPPER"], "ttl_seconds": 600})).await;
    await_granted(&aurora, json!(["NOW", "UPPER"])).await;
    aurora.post("/v1/intents", json!({"intent": "NOW", "peer": "borealis", "ttl_seconds": 120})).await;
    await_granted(&aurora, json!(["UPPER"])).await;
    assert_eq!(borealis.column("/v1/runs?names=true", "caller_name").await, ["aurora"]);
    assert_eq!(borealis.column("/v1/runs", "caller_name").await, [Value::Null]);

    [&aurora, &borealis].iter().for_each(|ship| ship.clock.shift(601));
    await_granted(&aurora, json!([])).await;
}
