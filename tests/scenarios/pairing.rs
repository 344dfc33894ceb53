//! Invites, admission, and links where only one side can be reached.

use serde_json::{Value, json};

use crate::support::{DAY, Proxy, TestShip, pair_at, text, two_ships};

async fn invite(ship: &TestShip, body: Value) -> Value {
    json!({"invite": ship.post("/v1/peers/invites", body).await["invite"], "name": "host"})
}

#[tokio::test]
async fn an_invite_binds_to_its_first_joiner_who_learns_nothing_before_admission() {
    let (host, first, second) =
        tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"), TestShip::start("cygnus"));
    host.add_agent("agent_alice").await;
    let mut join = invite(&host, json!({})).await;
    let line = text(&join["invite"]);
    join["invite"] = format!("> {}\r\n> {}\r\n", &line[..70], &line[70..]).into();

    let words = first.post("/v1/peers/join", join.clone()).await["check_words"].clone();
    assert_eq!(text(&words).split(' ').count(), 6);
    let pending = host.peer(&first.did().await).await;
    assert_eq!(
        [&pending["check_words"], &pending["status"], &pending["trust"]],
        [&words, &json!("pending"), &json!("probation")]
    );
    second.attempt("POST", "/v1/peers/join", join).await.refused_as("bad_invite");
    host.row("/v1/refusals", |refusal| refusal["code"] == "bad_invite").await;
    assert_eq!(host.list("/v1/peers").await.len(), 1);

    first.attempt("POST", "/v1/peers/host/admit", json!({"name": "host"})).await.refused("not_pending", "not waiting");
    assert!(first.list("/v1/recipients").await.is_empty() && !first.holds("agent_alice"));
}

async fn await_status(ship: &TestShip, status: &str) {
    ship.row("/v1/peers", |peer| peer["status"] == status).await;
}

#[tokio::test]
async fn a_declined_joiner_is_told_on_any_transport_and_can_be_invited_again() {
    for over_zmq in [false, true] {
        let (host, guest) = tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"));
        let network = host.put("/v1/settings/network", json!({"zmq_reach": "loopback"})).await;
        let address = if over_zmq { json!({"url": network["zmq_addresses"][0]}) } else { json!({}) };
        let (join, did) = (invite(&host, address.clone()).await, guest.did().await);
        guest.post("/v1/peers/join", join).await;
        await_status(&host, "pending").await;
        host.delete(&format!("/v1/peers/{did}")).await;
        assert!(host.list("/v1/peers").await.is_empty());
        host.attempt("POST", &format!("/v1/peers/{did}/admit"), json!({"name": "guest"})).await.refused_as("not_found");
        await_status(&guest, "declined").await;

        guest.post("/v1/peers/join", invite(&host, address).await).await;
        await_status(&host, "pending").await;
        host.post(&format!("/v1/peers/{did}/admit"), json!({"name": "guest"})).await;
        await_status(&guest, "admitted").await;
    }
}

#[tokio::test]
async fn a_joiner_that_gave_up_cannot_be_admitted_and_is_forgotten_in_time() {
    let (host, guest) = tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"));
    guest.post("/v1/peers/join", invite(&host, json!({})).await).await;
    guest.row("/v1/peers", |peer| peer["link"]["up"] == true && peer["queued"] == 0).await;
    guest.delete("/v1/peers/host").await;
    assert!(guest.list("/v1/peers").await.is_empty());
    await_status(&host, "withdrawn").await;
    assert_eq!(host.get("/v1/overview").await["pending_peers"], 0);
    let admit = format!("/v1/peers/{}/admit", guest.did().await);
    host.attempt("POST", &admit, json!({"name": "guest"})).await.refused_as("withdrawn");

    host.ship.sweep().await.unwrap();
    assert_eq!(host.list("/v1/peers").await.len(), 1);
    host.clock.shift(8 * DAY);
    host.ship.sweep().await.unwrap();
    assert!(host.list("/v1/peers").await.is_empty());
}

#[tokio::test]
async fn an_expired_invite_is_refused_by_either_clock() {
    let (host, guest) = tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"));
    let join = invite(&host, json!({"ttl_seconds": 3600})).await;
    guest.clock.shift(3_601);
    guest.attempt("POST", "/v1/peers/join", join.clone()).await.refused("bad_request", "expired");
    guest.clock.shift(-3_601);
    host.clock.shift(3_601);
    guest.attempt("POST", "/v1/peers/join", join).await.refused_as("bad_invite");
    host.row("/v1/refusals", |refusal| refusal["code"] == "bad_invite").await;
    assert!(host.list("/v1/peers").await.is_empty());
}

#[tokio::test]
async fn one_reachable_side_is_enough() {
    let (open, hidden) = tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"));
    open.add_agent("agent_alice").await;
    hidden.add_agent("agent_bob").await;
    hidden.put("/v1/settings/network", json!({"public_url": Proxy::dead_end().await.url})).await;
    pair_at(&open, None, &hidden, "trusted").await;

    let share = open.tell("agent_alice", "agent_bob", "To the ship behind the router").await;
    hidden.decide(&share, "accept").await;
    open.sent(&share, "accepted").await;
}

#[tokio::test]
async fn a_paused_peers_work_waits_and_none_is_lost() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.post("/v1/peers/aurora/pause", Value::Null).await;
    let there = aurora.tell("agent_alice", "agent_bob", "There").await;
    let back = borealis.tell("agent_bob", "agent_alice", "Back").await;
    aurora.row("/v1/peers", |peer| peer["link"]["waiting"].is_string()).await;
    assert!(
        aurora.list("/v1/federation/inbox").await.is_empty() && borealis.list("/v1/federation/inbox").await.is_empty()
    );
    borealis.post("/v1/peers/aurora/resume", Value::Null).await;
    tokio::join!(borealis.received(&there), aurora.received(&back));
}

#[tokio::test]
async fn a_clock_a_day_off_is_named_and_correcting_it_resumes_delivery() {
    for offset in [DAY, -DAY] {
        let (mut aurora, borealis) = two_ships("trusted").await;
        aurora.clock.shift(offset);
        aurora.restart().await;
        let link = aurora.row("/v1/peers", |peer| peer["link"]["problem"]["cause"] == "clock").await["link"].clone();
        assert_eq!(link["clock_offset_ms"].as_i64().unwrap().signum(), -offset.signum());
        let share = aurora.tell("agent_alice", "agent_bob", "Out of time").await;
        aurora.clock.shift(-offset);
        borealis.decide(&share, "accept").await;
        aurora.sent(&share, "accepted").await;
    }
}
