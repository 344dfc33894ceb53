//! One ship with 200 peers: idle, then all sending while one floods it.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;

use crate::{
    Figure, figure,
    gauge::{cpu_during, in_flight, peak_memory, start_memory},
    size,
    support::{Server, TestShip, pair},
};

/// Two rounds of long polls.
const IDLE: Duration = Duration::from_secs(40);

pub async fn measure() -> Vec<Figure> {
    let hub = Server::start("hub").await;
    hub.add_agent("agent_bob").await;
    hub.policy(json!([{"action": "accept"}])).await;
    let mut peers = Vec::new();
    for number in 0..size(200).max(2) {
        let peer = TestShip::start(&format!("peer-{number}")).await;
        peer.add_agent("agent_alice").await;
        pair(&hub, &peer, "trusted").await;
        peers.push(peer);
    }
    hub.drained().await;
    start_memory(hub.pid());
    let idle = cpu_during(&[hub.pid()], tokio::time::sleep(IDLE)).await / IDLE.as_secs_f64();

    // Each queues its shares first, so that all start at once and the senders' own work is out of the way.
    for (number, peer) in peers.iter().enumerate() {
        peer.post("/v1/peers/hub/pause", json!({})).await;
        let count = if number == 0 { size(20_000) } else { 10 };
        in_flight(0..count, async |_| peer.tell("agent_alice", "agent_bob", "All is well").await).await;
    }
    let started = Instant::now();
    let finish = async |peer: &TestShip| {
        let mut changes = peer.0.send("GET", "/v1/changes", None).await.unwrap().into_body().into_data_stream();
        peer.post("/v1/peers/hub/resume", json!({})).await;
        while peer.get("/v1/peers/hub").await["queued"] != 0 {
            futures_util::StreamExt::next(&mut changes).await;
        }
        started.elapsed().as_secs_f64()
    };
    let finished = join_all(peers.iter().map(finish)).await;
    let slowest = finished[1..].iter().copied().fold(0.0, f64::max);
    let figures = vec![
        figure("crowd_idle_cpu_percent", 100.0 * idle, 2.0),
        figure("crowd_slowest_peer_seconds", slowest, None),
        // Under 1, nobody waited for the flood to end.
        figure("crowd_slowest_over_flooder", slowest / finished[0], 1.0),
        figure("crowd_resident_mb", peak_memory(hub.pid()), None),
    ];
    join_all(peers.iter().map(|peer| peer.ship.stop())).await;
    figures
}
