//! Objects run only through the gate, and intents find them without looping or running twice.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use axum::{Json, Router, http::StatusCode, routing::post};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Api, TestShip, http, pair, site, text, two_ships};

/// An agent's endpoint, which counts its calls. `/echo` answers, `/fail` fails and `/hang` never answers.
async fn endpoint() -> (String, Arc<AtomicUsize>) {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let handle = async move |axum::extract::Path(way): axum::extract::Path<String>, Json(call): Json<Value>| {
        counter.fetch_add(1, SeqCst);
        match way.as_str() {
            "echo" => Ok(Json(call["params"].clone())),
            "fail" => Err(StatusCode::INTERNAL_SERVER_ERROR),
            _ => std::future::pending().await,
        }
    };
    (site(|_| Router::new().route("/{way}", post(handle))).await, calls)
}

/// Grants an object, and waits until the grantee has heard.
async fn grant(grantor: &Api, grantee: &Api, object: &str, mut terms: Value) -> String {
    (terms["audience"], terms["objects"]) = (grantee.did().await.into(), json!([object]));
    let fingerprint = text(&grantor.post("/v1/capabilities", terms).await["fingerprint"]);
    let did = grantor.did().await;
    let lists =
        |peer: &Value, list: &str| peer["gossip"][list].as_array().is_some_and(|keys| keys.contains(&json!(object)));
    grantee.row("/v1/peers", |peer| peer["did"] == did && (lists(peer, "granted") || lists(peer, "relays"))).await;
    fingerprint
}

fn intent(object: &str) -> Value {
    json!({"intent": object, "params": {"text": "ahoy"}, "ttl_seconds": 120})
}

async fn fleet<const N: usize>() -> [TestShip; N] {
    let ships = join_all((0..N).map(async |number| TestShip::start(&format!("ship-{number}")).await)).await;
    for neighbours in ships.windows(2) {
        pair(&neighbours[0], &neighbours[1], "probation").await;
    }
    ships.try_into().ok().unwrap()
}

#[tokio::test]
async fn an_agents_endpoint_runs_only_once_approved_and_granted_until_revoked_or_expired() {
    let ((aurora, borealis), (url, calls)) = tokio::join!(two_ships("trusted"), endpoint());
    let cook = borealis.with_token(&borealis.add_agent("agent_cook").await);
    cook.post("/v1/objects", json!({"key": "ECHO", "url": format!("{url}/echo")})).await;
    let send = |peer: &str| aurora.qdctl(&format!(r#"intents send ECHO --params '"ahoy"' --ttl-seconds 120 {peer}"#));
    borealis.attempt("POST", "/v1/intents", intent("ECHO")).await.refused("no_handler", "ECHO");
    borealis.qdctl("objects approve ECHO").prints().await;
    send("--peer borealis").fails("No capability").await;
    grant(&borealis, &aurora, "NOW", json!({})).await;
    send("--peer borealis").fails("does not cover").await;

    let fingerprint = grant(&borealis, &aurora, "ECHO", json!({})).await;
    let handled = send("").json().await;
    assert_eq!([&handled["result"], &handled["handled_by"]], ["ahoy", borealis.ship.did()]);
    let [asked, ran] = [aurora.list("/v1/runs").await.remove(0), borealis.list("/v1/runs").await.remove(0)];
    assert_eq!([&asked["part"], &ran["part"]], ["asked", "ran"]);
    assert!(
        ["message_id", "invocation_id", "input_hash", "output_hash"]
            .iter()
            .all(|member| asked[member] == ran[member] && ran[member].is_string())
    );

    borealis.qdctl(&format!("capabilities revoke {fingerprint}")).prints().await;
    send("--peer borealis").fails("revoked").await;
    borealis.qdctl("capabilities grant --audience aurora --objects ECHO --ttl-seconds 10").prints().await;
    [&aurora, &borealis].iter().for_each(|ship| ship.clock.shift(11));
    send("--peer borealis").fails("expired").await;
    assert_eq!(calls.load(SeqCst), 1);
}

#[tokio::test]
async fn uses_are_counted_exactly_under_concurrency_and_a_repeated_intent_runs_once() {
    let ((aurora, borealis), (url, calls)) = tokio::join!(two_ships("trusted"), endpoint());
    borealis.post("/v1/objects", json!({"key": "ECHO", "url": format!("{url}/echo")})).await;
    grant(&borealis, &aurora, "ECHO", json!({"max_uses": 6})).await;

    let (token, http) = (aurora.add_agent("agent_eager").await, http());
    let request =
        || http.post(format!("{}/v1/intents", aurora.api_url())).bearer_auth(&token).header("Idempotency-Key", "once");
    let replies =
        join_all((0..10).map(async |_| request().json(&intent("ECHO")).send().await.unwrap().text().await.unwrap()))
            .await;
    assert!(replies.iter().all(|reply| *reply == replies[0] && reply.contains("ahoy")), "{replies:?}");
    assert_eq!(calls.load(SeqCst), 1);

    let replies = join_all((0..30).map(|_| aurora.attempt("POST", "/v1/intents", intent("ECHO")))).await;
    assert_eq!((replies.iter().filter(|reply| reply.status == 200).count(), calls.load(SeqCst)), (5, 6));
}

#[tokio::test]
async fn an_intent_crosses_three_ships_only_with_a_grant_to_relay() {
    let ([first, second, third, fourth], (url, _)) = tokio::join!(fleet(), endpoint());
    fourth.post("/v1/objects", json!({"key": "ECHO", "url": format!("{url}/echo")})).await;
    grant(&fourth, &third, "ECHO", json!({})).await;
    grant(&third, &second, "ECHO", json!({"relay": true})).await;
    second.post("/v1/capabilities", json!({"audience": "ship-0", "objects": ["ECHO"]})).await;
    first
        .attempt("POST", "/v1/intents", json!({"intent": "ECHO", "peer": "ship-1", "ttl_seconds": 120}))
        .await
        .refused("no_handler", "No ship ran");

    grant(&second, &first, "ECHO", json!({"relay": true})).await;
    let handled = first.post("/v1/intents", intent("ECHO")).await;
    assert_eq!(handled["result"]["text"], "ahoy");
    assert_eq!(handled["path"], json!([&first, &second, &third, &fourth].map(|ship| ship.ship.did())));
    assert_eq!(third.column("/v1/runs", "part").await, ["relayed"]);
}

#[tokio::test]
async fn in_a_ring_of_five_where_nobody_can_handle_it_each_ship_sees_an_intent_once() {
    let ring: [TestShip; 5] = fleet().await;
    pair(&ring[4], &ring[0], "probation").await;
    for at in 0..5 {
        for neighbour in [(at + 1) % 5, (at + 4) % 5] {
            grant(&ring[at], &ring[neighbour], "MISSING", json!({"relay": true})).await;
        }
    }
    let reply = ring[0].attempt("POST", "/v1/intents", intent("MISSING")).await;
    assert_eq!(reply.refused("no_handler", "No ship ran MISSING").json()["error"], "no_handler");
    for ship in &ring {
        assert_eq!(ship.column("/v1/intents", "status").await, ["not_run"]);
        assert!(ship.list("/v1/refusals").await.is_empty(), "it did not come a second time");
    }
}

#[tokio::test]
async fn no_other_ship_is_tried_once_one_may_have_run_it_and_the_deadline_holds() {
    for (way, seconds) in [("fail", 120), ("hang", 2)] {
        let ([left, asker, right], (url, calls)) = tokio::join!(fleet(), endpoint());
        for ship in [&left, &right] {
            ship.post("/v1/objects", json!({"key": "PAY", "url": format!("{url}/{way}")})).await;
            grant(ship, &asker, "PAY", json!({})).await;
        }
        let reply = asker.attempt("POST", "/v1/intents", json!({"intent": "PAY", "ttl_seconds": seconds})).await;
        assert!(!reply.refused_as("object_failed").text.contains(&url), "the endpoint's address stays on its ship");
        let tried = left.list("/v1/intents").await.len() + right.list("/v1/intents").await.len();
        assert!(tried <= 1 && calls.load(SeqCst) <= 1 && (way == "hang" || calls.load(SeqCst) == 1), "{reply:?}");
    }
}

#[tokio::test]
async fn a_ship_that_has_paused_us_turns_an_intent_down_so_that_another_can_run_it() {
    let ([left, asker, right], (url, calls)) = tokio::join!(fleet(), endpoint());
    for ship in [&left, &right] {
        ship.post("/v1/objects", json!({"key": "ECHO", "url": format!("{url}/echo")})).await;
        grant(ship, &asker, "ECHO", json!({})).await;
    }
    left.post("/v1/peers/ship-1/pause", json!({})).await;
    let reply =
        asker.attempt("POST", "/v1/intents", json!({"intent": "ECHO", "peer": "ship-0", "ttl_seconds": 120})).await;
    assert_eq!(reply.refused("no_handler", "not taking").json()["error"], "no_handler");
    assert_eq!(asker.post("/v1/intents", intent("ECHO")).await["handled_by"], right.ship.did().as_str());
    assert_eq!(calls.load(SeqCst), 1);
}
