//! The same work over HTTP, ZeroMQ and NATS between separate processes, and what happens when a transport fails.

use futures_util::{StreamExt, stream};
use quarterdeck_protocol::pieces;
use serde_json::json;

use crate::support::{Api, Broker, Proxy, Server, TestShip, folder_holds, pair, pair_at, qdctl, site, text, until};

async fn served(name: &str, flags: &str) -> Server {
    let mut server = Server::commission(name).await;
    server.serve(flags).await;
    server.add_agent(&format!("{name}_agent")).await;
    server
}

async fn two_served(flags: &str) -> (Server, Server) {
    tokio::join!(served("aurora", flags), served("borealis", flags))
}

async fn linked_by(ship: &Api, transport: &str) {
    ship.row("/v1/peers", |peer| peer["link"]["up"] == true && peer["transport"] == transport).await;
}

/// Advertises an HTTP address that nobody listens on, so that only the other transport can carry anything.
async fn without_http(ship: &Api) {
    ship.put("/v1/settings/network", json!({"public_url": "http://0.0.0.0:1"})).await;
}

async fn on_the_broker(ship: &Api) {
    until("the broker", async || (ship.get("/v1/settings/network").await["nats_connected"] == true).then_some(()))
        .await;
}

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

async fn shares_rotates_moves_and_runs(aurora: &Server, borealis: &Server, transport: &str) {
    linked_by(aurora, transport).await;
    linked_by(borealis, transport).await;
    let share = aurora.tell("aurora_agent", "borealis_agent", "Plain words on the wire").await;
    borealis.decide(&share, "accept").await;
    aurora.sent(&share, "accepted").await;

    // More than one message of any transport holds.
    let mut events = Vec::new();
    for number in 0..8 {
        events.push(
            aurora
                .event(json!({"agent": "aurora_agent", "type": "dump", "data": number.to_string().repeat(200_000)}))
                .await,
        );
    }
    let (key, _) = tokio::join!(aurora.post("/v1/keys/rotate", json!({})), borealis.post("/v1/keys/rotate", json!({})));
    let large = aurora.share(json!({"recipient_id": "borealis_agent", "events": events})).await;
    let arrived = borealis.received(&large).await;
    assert_eq!((&arrived["item_count"], &arrived["share"]["key_id"]), (&json!(8), &key["key_id"]));

    borealis.post("/v1/capabilities", json!({"audience": "aurora", "objects": ["UPPER"]})).await;
    aurora.row("/v1/peers", |peer| peer["gossip"]["granted"] == json!(["UPPER"])).await;
    let ran = aurora.post("/v1/intents", json!({"intent": "UPPER", "params": "ahoy", "peer": "borealis"})).await;
    assert_eq!((&ran["result"], text(&ran["handled_by"])), (&json!("AHOY"), borealis.did().await));

    borealis.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    let transfer =
        text(&aurora.post("/v1/transfers", json!({"agent": "aurora_agent", "peer": "borealis"})).await["transfer_id"]);
    for ship in [aurora, borealis] {
        ship.row("/v1/transfers", |transfer| transfer["awaits_us"] == true).await;
        ship.post(&format!("/v1/transfers/{transfer}/approve"), json!({})).await;
    }
    aurora.row("/v1/transfers", |transfer| transfer["status"] == "completed").await;
    assert_eq!(borealis.list("/v1/events?agent=aurora_agent").await.len(), 8);
    assert_eq!(aurora.column("/v1/agents", "status").await, ["departed"]);
    assert_eq!(borealis.column("/v1/agents", "status").await, ["active", "active"]);
}

#[tokio::test]
async fn all_work_passes_over_http() {
    let (aurora, borealis) = two_served("").await;
    pair(&borealis, &aurora, "trusted").await;
    shares_rotates_moves_and_runs(&aurora, &borealis, "http").await;
}

#[tokio::test]
async fn all_work_passes_over_zeromq_with_one_side_listening() {
    let (aurora, borealis) = tokio::join!(served("aurora", ""), served("borealis", "--zmq 127.0.0.1:0"));
    // As behind a firewall that lets only ZeroMQ through.
    let no_ship = site(|_| axum::Router::new()).await;
    for ship in [&aurora, &borealis] {
        ship.put("/v1/settings/network", json!({"public_url": no_ship})).await;
    }
    let address = text(&borealis.get("/v1/settings/network").await["zmq_addresses"][0]);
    pair_at(&borealis, Some(&address), &aurora, "trusted").await;
    shares_rotates_moves_and_runs(&aurora, &borealis, "zeromq").await;
}

#[tokio::test]
async fn all_work_passes_over_nats_with_a_password_that_is_never_shown() {
    let broker = Broker::start("--user fleet --pass 'open sesame'").await;
    let (aurora, borealis) = two_served(&format!("--nats nats://fleet:open%20sesame@{}", broker.address())).await;
    tokio::join!(without_http(&aurora), without_http(&borealis));
    pair_at(&borealis, Some("nats://"), &aurora, "trusted").await;
    shares_rotates_moves_and_runs(&aurora, &borealis, "nats").await;
    let shown = [aurora.get("/v1/settings/network").await, aurora.get("/v1/acts").await].map(|reply| reply.to_string());
    assert!(shown.iter().all(|reply| reply.contains(&broker.address()) && !reply.contains("sesame")), "{shown:?}");
}

#[tokio::test]
async fn a_broker_and_a_peer_listener_can_speak_tls() {
    let folder = tempfile::tempdir().unwrap();
    let (certificate, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=loopback -keyout key.pem -out cert.pem \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    assert!(
        std::process::Command::new("openssl")
            .args(request.split_whitespace())
            .current_dir(&folder)
            .output()
            .unwrap()
            .status
            .success()
    );
    let broker = Broker::start(&format!("--tls --tlscert {} --tlskey {}", certificate.display(), key.display())).await;
    let ship = served("aurora", &format!("--nats tls://{}", broker.address())).await;
    let network = async |wanted: fn(&serde_json::Value) -> bool| {
        until("the broker's state", async || Some(ship.get("/v1/settings/network").await).filter(wanted)).await
    };
    network(|network| network["nats_problem"].as_str().is_some_and(|problem| problem.contains("certificate"))).await;

    ship.put(
        "/v1/settings/network",
        json!({"nats_ca_file": certificate, "tls_certificate_file": certificate, "tls_key_file": key}),
    )
    .await;
    let url = text(&network(|network| network["nats_connected"] == true).await["peer_url"]);
    let root = reqwest::Certificate::from_pem(&std::fs::read(certificate).unwrap()).unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
    assert!(url.starts_with("https://"));
    assert_eq!(client.post(format!("{url}/federation/v1/envelopes")).body("{}").send().await.unwrap().status(), 400);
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
    let (aurora, borealis) = two_served(&format!("--nats nats://{}", broker.address())).await;
    tokio::join!(without_http(&aurora), without_http(&borealis));
    pair_at(&borealis, Some("nats://"), &aurora, "trusted").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    let send = async |numbers: std::ops::Range<u32>| {
        let tell = async |number| aurora.tell("aurora_agent", "borealis_agent", &format!("Finding {number}")).await;
        stream::iter(numbers).map(tell).buffer_unordered(16).collect::<Vec<_>>().await
    };
    borealis.received(&send(0..1).await[0]).await;
    send(1..500).await;
    broker.kill().await;
    send(500..1_000).await;
    assert!(aurora.get("/v1/overview").await["queued"].as_u64().unwrap() >= 500);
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
    let [first, last] = &pieces::split(aurora.ship.outgoing(&did).await.unwrap().join("\n"), [1; 8])[..] else {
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

#[tokio::test]
async fn a_link_that_stalls_without_closing_recovers_by_itself() {
    let (aurora, borealis) = two_served("").await;
    without_http(&aurora).await;
    let proxy = Proxy::to(&text(&borealis.node["peer_url"])).await;
    pair_at(&borealis, Some(&proxy.url), &aurora, "trusted").await;
    proxy.stall();
    let share = aurora.tell("aurora_agent", "borealis_agent", "Through a dead connection").await;
    let down = aurora.row("/v1/peers", |peer| peer["link"]["up"] == false).await;
    assert_eq!(down["link"]["problem"]["cause"], "address");
    proxy.resume();
    borealis.received(&share).await;
    aurora.drained().await;
    assert_eq!(borealis.list("/v1/federation/inbox").await.len(), 1);
}

#[tokio::test]
async fn a_bad_broker_url_is_refused_by_name() {
    let ship = Server::commission("aurora").await;
    qdctl("serve --nats http://broker.example").home(&ship.home()).fails("nats://").await;
}
