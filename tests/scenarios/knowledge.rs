//! Agents, their tokens, and what they record and can see.

use serde_json::{Value, json};

use crate::support::{TestShip, text};

#[tokio::test]
async fn an_agent_sees_cites_and_shares_only_its_own_items() {
    let ship = TestShip::start("aurora").await;
    let alice = ship.with_token(&ship.add_agent("agent_alice").await);
    let bob = ship.with_token(&ship.add_agent("agent_bob").await);
    let secret = alice.belief(json!({"conclusion": "The vault code is quince", "confidence": 1})).await;

    assert_eq!(alice.column("/v1/beliefs?q=quince", "belief_id").await, [&*secret]);
    assert!(bob.list("/v1/beliefs?q=quince").await.is_empty());
    bob.attempt("GET", "/v1/beliefs?agent=agent_alice", Value::Null).await.refused("forbidden", "agent");
    bob.attempt("GET", "/v1/feed?agent=agent_alice", Value::Null).await.refused("forbidden", "agent");
    bob.attempt("GET", &format!("/v1/items/{secret}"), Value::Null).await.refused("not_found", &secret);
    let cite = json!({"conclusion": "So I hear", "confidence": 1, "supported_by": [secret]});
    bob.attempt("POST", "/v1/beliefs", cite).await.refused("not_found", &secret);
    let share = json!({"recipient_id": "agent_bob", "beliefs": [secret]});
    bob.attempt("POST", "/v1/federation/share", share.clone()).await.refused("not_found", &secret);
    let pose = json!({"agent": "agent_alice", "conclusion": "I am Alice", "confidence": 1});
    bob.attempt("POST", "/v1/beliefs", pose).await.refused("forbidden", "agent");

    let share = alice.share(share).await;
    ship.received(&share).await;
    assert!(bob.list("/v1/beliefs").await.is_empty(), "a pending share shows nothing");
    assert!(!bob.get("/v1/feed").await.to_string().contains("quince"));
    assert!(bob.list("/v1/federation/outbox").await.is_empty());
    assert_eq!(bob.attempt("POST", &format!("/v1/federation/inbox/{share}/accept"), json!({})).await.status, 403);
    ship.decide(&share, "accept").await;
    assert_eq!(bob.list("/v1/beliefs?q=quince").await[0]["foreign_origin"]["original_id"], secret);
    alice.sent(&share, "accepted").await;
}

#[tokio::test]
async fn a_replaced_or_revoked_token_stops_working() {
    let ship = TestShip::start("aurora").await;
    let first = ship.add_agent("agent_alice").await;
    let status = async |token: &str| ship.with_token(token).attempt("GET", "/v1/beliefs", Value::Null).await.status;
    assert_eq!(status(&first).await, 200);
    let second = text(&ship.post("/v1/agents/agent_alice/token", Value::Null).await["token"]);
    assert_eq!([status(&first).await, status(&second).await], [401, 200]);
    ship.delete("/v1/agents/agent_alice/token").await;
    assert_eq!(status(&second).await, 401);
}

#[tokio::test]
async fn a_search_takes_its_words_as_text() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("agent_alice").await;
    let wanted = ship.believe("agent_alice", "The café's C++ build is NOT green: 100% sure").await;
    ship.believe("agent_alice", "Something else").await;
    let search = async |words: &str| {
        ship.column(&format!("/v1/beliefs?{}", serde_urlencoded::to_string([("q", words)]).unwrap()), "belief_id").await
    };
    for words in ["green", "GREEN build", "cafe", "café's", "C++", "NOT green", "green:", "100%", "\"green", "(green"]
    {
        assert_eq!(search(words).await, [&*wanted], "{words}");
    }
    for words in ["green OR else", "red", "'; DROP TABLE items; --", "NEAR(", "text:else", "a\0b"] {
        assert!(search(words).await.is_empty(), "{words}");
    }
}

#[tokio::test]
async fn the_feed_resumes_from_its_cursor_after_a_restart() {
    let mut ship = TestShip::start("aurora").await;
    ship.add_agent("agent_alice").await;
    let token = ship.add_agent("agent_bob").await;
    let first = ship.tell("agent_alice", "agent_bob", "First").await;
    ship.decide(&first, "accept").await;
    let read = ship.with_token(&token).list("/v1/feed").await;
    assert!(read.iter().any(|entry| entry["share_id"] == first));
    let cursor = text(&read.last().unwrap()["cursor"]);

    ship.restart().await;
    let bob = ship.with_token(&token);
    let path = format!("/v1/feed?cursor={cursor}");
    assert_eq!(bob.get(&path).await, json!({"entries": [], "next": null}));
    let second = ship.tell("agent_alice", "agent_bob", "Second").await;
    ship.decide(&second, "accept").await;
    let news = bob.get(&path).await["entries"].take();
    assert!(news[0]["share_id"] == second && news[1].is_null(), "{news}");
}

#[tokio::test]
async fn a_repeated_idempotency_key_creates_once() {
    let ship = TestShip::start("aurora").await;
    let (alice, bob) = (ship.add_agent("agent_alice").await, ship.add_agent("agent_bob").await);
    let http = crate::support::http();
    let post = async |token: &str, path: &str, body: Value| {
        let request = http.post(format!("{}{path}", ship.api_url())).bearer_auth(token).header("Idempotency-Key", path);
        let reply = request.json(&body).send().await.unwrap();
        (reply.status().as_u16(), reply.json::<Value>().await.unwrap())
    };
    let belief = || json!({"conclusion": "Once", "confidence": 1});
    let replies = futures_util::future::join_all((0..20).map(|_| post(&alice, "/v1/beliefs", belief()))).await;
    assert!(replies.iter().all(|reply| reply.0 == 200 && *reply == replies[0]), "{replies:?}");
    assert_ne!(post(&bob, "/v1/beliefs", belief()).await.1, replies[0].1, "keys are each caller's own");
    assert_eq!(post(&alice, "/v1/beliefs", json!({"conclusion": "Other", "confidence": 1})).await.0 / 100, 4);
    assert_eq!(ship.list("/v1/beliefs").await.len(), 2);

    let share = json!({"recipient_id": "agent_bob", "beliefs": [replies[0].1["belief_id"]]});
    let first = post(&alice, "/v1/federation/share", share.clone()).await;
    assert_eq!(post(&alice, "/v1/federation/share", share).await, first);
    assert_eq!(ship.column("/v1/federation/outbox", "share_id").await, [first.1["share_id"].clone()]);
}
