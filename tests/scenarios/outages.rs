//! What happens when a transport fails, or a ship is away.

use futures_util::{StreamExt, stream};
use quarterdeck_protocol::pieces;
use serde_json::json;

use super::transports::{linked_by, on_the_broker, served, two_served, without_http};
use crate::support::{Api, Broker, Proxy, Server, TestShip, folder_holds, pair, pair_at, text, until};

/// Two ships in this process, which only the broker joins.
async fn two_on(broker: &Broker) -> (TestShip, TestShip) {
    let (aurora, borealis) = tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"));
    for (ship, agent) in [(&aurora, "agent_alice"), (&borealis, "agent_bob")] {
        ship.add_agent(agent).await;
        without_http(ship).await;
        ship.put("/v1/settings/network", json!({"nats_url": format!("nats://{}", broker.address())})).await;
        on_the_broker(ship).await;
    }
    pair_at(&borealis, Some("nats://"), &aurora, "trusted").await;
    (aurora, borealis)
}

/// Two processes, which only the broker joins. borealis reaches it through the proxy.
async fn one_behind_a_proxy(broker: &Broker) -> (Server, Server, Proxy) {
    let url = format!("nats://{}", broker.address());
    let proxy = Proxy::to(&url).await;
    let [direct, relayed] = [&url, &proxy.url].map(|url| format!("--nats {url}"));
    let (aurora, borealis) = tokio::join!(served("aurora", &direct), served("borealis", &relayed));
    tokio::join!(without_http(&aurora), without_http(&borealis));
    pair_at(&borealis, Some("nats://"), &aurora, "trusted").await;
    (aurora, borealis, proxy)
}

#[tokio::test]
async fn a_link_fails_over_from_the_broker_and_back() {
    let mut broker = Broker::start("").await;
    let (aurora, borealis) = two_served(&format!("--nats nats://{} --zmq 127.0.0.1:0", broker.address())).await;
    pair(&borealis, &aurora, "trusted").await;
    linked_by(&aurora, "nats").await;
    broker.kill().await;
    linked_by(&aurora, "zeromq").await;
    borealis.received(&aurora.tell("aurora_agent", "borealis_agent", "Without the broker").await).await;
    broker.resume().await;
    linked_by(&aurora, "nats").await;
    borealis.received(&aurora.tell("aurora_agent", "borealis_agent", "With it again").await).await;
}

#[tokio::test]
async fn a_thousand_shares_each_arrive_once_though_the_broker_is_killed_among_them() {
    let mut broker = Broker::start("-js").await;
    let (aurora, borealis, proxy) = one_behind_a_proxy(&broker).await;
    borealis.policy(json!([{"action": "accept"}])).await;
    let send = async |numbers: std::ops::Range<u32>| {
        let tell = async |number| aurora.tell("aurora_agent", "borealis_agent", &format!("Finding {number}")).await;
        stream::iter(numbers).map(tell).buffer_unordered(16).collect::<Vec<_>>().await
    };
    borealis.received(&send(0..1).await[0]).await;
    send(1..400).await;
    // From here on the broker hands out mail that never arrives, so some is surely in flight at the kill.
    proxy.stall();
    send(400..500).await;
    let did = borealis.did().await;
    until("mail in flight", async || (broker.in_flight_to(&did).await > 0).then_some(())).await;
    broker.kill().await;
    proxy.resume();
    send(500..1_000).await;
    assert!(aurora.get("/v1/overview").await["queued"].as_u64().unwrap() >= 600);
    broker.resume().await;
    aurora.drained().await;
    assert_eq!(aurora.list("/v1/federation/outbox?status=accepted").await.len(), 1_000);
    assert_eq!(borealis.list("/v1/federation/receipts").await.len(), 1_000);
    assert_eq!(borealis.get("/v1/overview").await["beliefs"], 1_000);
}

#[tokio::test]
async fn ships_that_are_never_up_together_pair_and_share_through_jetstream() {
    let broker = Broker::start("-js").await;
    let flags = format!("--nats nats://{}", broker.address());
    let mut borealis = served("borealis", &flags).await;
    tokio::join!(without_http(&borealis), on_the_broker(&borealis));
    borealis.policy(json!([{"action": "accept"}])).await;
    let invite = borealis.post("/v1/peers/invites", json!({"url": "nats://"})).await;
    borealis.terminate().await;

    let mut aurora = served("aurora", &flags).await;
    tokio::join!(without_http(&aurora), on_the_broker(&aurora));
    let joined = aurora
        .post("/v1/peers/join", json!({"invite": invite["invite"], "name": "borealis", "trust": "trusted"}))
        .await;
    assert_eq!(joined["answered"], false);
    aurora.terminate().await;

    borealis.serve("").await;
    let joiner = borealis.row("/v1/peers", |peer| peer["check_words"] == joined["check_words"]).await;
    borealis
        .post(&format!("/v1/peers/{}/admit", text(&joiner["did"])), json!({"name": "aurora", "trust": "trusted"}))
        .await;
    borealis.terminate().await;

    aurora.serve("").await;
    aurora.row("/v1/recipients", |recipient| recipient["name"] == "borealis_agent").await;
    let share = aurora.tell("aurora_agent", "borealis_agent", "Left with the broker").await;
    aurora.terminate().await;
    assert!(
        folder_holds(broker.folder(), "quarterdeck.envelope") && !folder_holds(broker.folder(), "Left with the broker")
    );

    borealis.serve("").await;
    assert_eq!(borealis.received(&share).await["status"], "accepted");
    borealis.terminate().await;
    aurora.serve("").await;
    aurora.sent(&share, "accepted").await;

    // More than a batch, and then another share in a later life, all before the peer next runs.
    let tell = async |number| aurora.tell("aurora_agent", "borealis_agent", &format!("Finding {number}")).await;
    stream::iter(0..300).map(tell).buffer_unordered(16).count().await;
    aurora.believe("aurora_agent", "The log grows past what the broker has been told").await;
    aurora.terminate().await;
    aurora.serve("").await;
    on_the_broker(&aurora).await;
    let last = aurora.tell("aurora_agent", "borealis_agent", "After a restart").await;
    aurora.terminate().await;
    borealis.serve("").await;
    borealis.received(&last).await;
    assert_eq!(borealis.list("/v1/federation/receipts").await.len(), 302);
}

#[tokio::test]
async fn mail_that_the_broker_kept_does_not_make_its_sender_look_up() {
    let broker = Broker::start("-js").await;
    let (aurora, mut borealis) = two_on(&broker).await;
    aurora.row("/v1/recipients", |recipient| recipient["name"] == "agent_bob").await;
    borealis.reopen().await;
    let share = aurora.tell("agent_alice", "agent_bob", "Left a minute ago").await;
    aurora.ship.stop().await;
    borealis.clock.shift(60);
    borealis.serve().await;
    borealis.received(&share).await;
    assert_eq!(borealis.get("/v1/peers/aurora").await["link"]["up"], false);
}

#[tokio::test]
async fn a_ship_that_stops_amid_the_parts_of_a_batch_gets_all_of_it_later() {
    let broker = Broker::start("-js").await;
    let (mut aurora, mut borealis) = two_on(&broker).await;
    tokio::join!(aurora.drained(), borealis.drained());
    aurora.reopen().await;
    let mut events = Vec::new();
    for digit in ["1", "2", "3"] {
        events.push(aurora.event(json!({"agent": "agent_alice", "type": "dump", "data": digit.repeat(200_000)})).await);
    }
    let share = aurora.share(json!({"recipient_id": "agent_bob", "events": events})).await;
    let did = borealis.did().await;
    let [first, last] =
        &pieces::split(aurora.ship.outgoing(&did.as_str().into()).await.unwrap().join("\n"), [1; 8])[..]
    else {
        panic!("the share is in two parts")
    };
    broker.post(&did, first).await;
    // Its refusal shows that the part before it has been read.
    broker.post(&did, "no envelope").await;
    borealis.row("/v1/refusals", |refusal| refusal["code"] == "malformed").await;
    borealis.restart().await;
    broker.post(&did, last).await;
    assert_eq!(borealis.received(&share).await["item_count"], 3);
}

#[tokio::test]
async fn over_a_broker_both_ships_name_the_clock_that_is_off() {
    let broker = Broker::start("").await;
    let (mut aurora, mut borealis) = two_on(&broker).await;
    tokio::join!(aurora.reopen(), borealis.reopen());
    aurora.clock.shift(60 * 60);
    tokio::join!(aurora.serve(), borealis.serve());
    for (ship, side) in [(&aurora, "1h behind"), (&borealis, "1h ahead")] {
        let peer = ship.row("/v1/peers", |peer| peer["link"]["problem"]["cause"] == "clock").await;
        assert!(text(&peer["link"]["problem"]["message"]).contains(side), "{peer}");
    }
}

async fn recovers_from_a_stall(aurora: &Api, borealis: &Api, proxy: &Proxy, transport: &str) {
    linked_by(aurora, transport).await;
    proxy.stall();
    let share = aurora.tell("aurora_agent", "borealis_agent", "Through a dead connection").await;
    let down = aurora.row("/v1/peers", |peer| peer["link"]["up"] == false).await;
    assert_eq!(down["link"]["problem"]["cause"], "address");
    proxy.resume();
    borealis.received(&share).await;
    aurora.drained().await;
    assert_eq!(borealis.list("/v1/federation/inbox").await.len(), 1);
    linked_by(aurora, transport).await;
}

#[tokio::test]
async fn an_http_link_that_stalls_without_closing_recovers_by_itself() {
    let (aurora, borealis) = two_served("").await;
    without_http(&aurora).await;
    let proxy = Proxy::to(&text(&borealis.node["peer_url"])).await;
    pair_at(&borealis, Some(&proxy.url), &aurora, "trusted").await;
    recovers_from_a_stall(&aurora, &borealis, &proxy, "http").await;
}

#[tokio::test]
async fn a_zeromq_link_that_stalls_without_closing_recovers_by_itself() {
    let (aurora, borealis) = tokio::join!(served("aurora", ""), served("borealis", "--zmq 127.0.0.1:0"));
    tokio::join!(without_http(&aurora), without_http(&borealis));
    let proxy = Proxy::to(&text(&borealis.get("/v1/settings/network").await["zmq_addresses"][0])).await;
    pair_at(&borealis, Some(&proxy.url), &aurora, "trusted").await;
    recovers_from_a_stall(&aurora, &borealis, &proxy, "zeromq").await;
}

#[tokio::test]
async fn a_broker_link_that_stalls_without_closing_recovers_by_itself() {
    let broker = Broker::start("-js").await;
    let (aurora, borealis, proxy) = one_behind_a_proxy(&broker).await;
    recovers_from_a_stall(&aurora, &borealis, &proxy, "nats").await;
}
