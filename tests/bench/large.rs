//! Queries on a ship with a million receipts, a million beliefs, 50 peers and 10,000 pending shares.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::StreamExt;
use quarterdeck_node::{Clock, OpenShip, Options, SystemClock};
use serde_json::{Value, json};

use crate::{
    Figure,
    costs::import_lines,
    figure,
    gauge::{in_flight, peak_memory, percentile, start_memory},
    partners::Partners,
    size,
    support::{Api, DAY, PASSPHRASE, Server, TestClock, text},
};

const SENDERS: [&str; 4] = ["agent_alice", "agent_carol", "agent_dave", "agent_erin"];
const SUBJECTS: [&str; 5] = ["invoice", "deploy", "supplier", "reactor", "customer"];

fn belief(number: usize) -> Value {
    let conclusion =
        format!("The {} numbered n{number} in batch b{} looks overdue", SUBJECTS[number % 5], number % 1_000);
    json!({"conclusion": conclusion, "confidence": 0.7, "workspace": format!("w{}", number % 3), "scope": format!("s{}", number % 6)})
}

/// Adds these days to the ship's past. Each brings 10,000 beliefs, 2,000 shares from peers that rules decide, and a
/// few that a person does. Four in five bring a policy version, under which every pending share gets another receipt.
async fn live_through(server: &Server, days: std::ops::Range<usize>, partners: Option<Partners>) -> Partners {
    let (clock, daily) = (Arc::new(TestClock::default()), size(10_000));
    let ship =
        OpenShip::open(&server.home(), Some(PASSPHRASE.into()), Options { clock: clock.clone(), ..Options::default() })
            .await
            .unwrap();
    let api = Api(ship.client().unwrap());
    let share =
        async |number: usize| api.tell(SENDERS[number % 4], "agent_bob", &format!("Claim {number} needs a look")).await;
    let seconds_ahead = (days.start as i64 - 100) * DAY;
    clock.shift(seconds_ahead);
    if days.start == 0 {
        for name in SENDERS.iter().chain(&["agent_bob"]) {
            api.add_agent(name).await;
        }
        let [noise, readings] = Partners::rules();
        let rules = [noise, readings, json!({"action": "review"})];
        api.post("/v1/federation/policies", json!({"policy_id": "pol_review", "rules": rules})).await;
        in_flight(0..daily, share).await;
    }
    let partners = match partners {
        Some(partners) => partners,
        None => Partners::join(&ship, seconds_ahead).await,
    };
    for day in days {
        partners.send(&ship, &clock, size(2_000)).await;
        import_lines(&api, SENDERS[day % 4], day * daily..(day + 1) * daily, belief).await;
        if day % 5 != 0 {
            api.put("/v1/federation/policies/pol_review", json!({"priority": day})).await;
            assert_eq!(api.post("/v1/federation/inbox/auto", Value::Null).await["pending"], daily);
        }
        in_flight(0..20, async |number| api.decide(&share(number).await, ["accept", "reject"][number % 2]).await).await;
        clock.shift(DAY);
    }
    ship.stop().await;
    partners
}

async fn queries(ship: &Api) -> Vec<String> {
    let ago = |days: u64| SystemClock.now() - Duration::from_secs(days * DAY as u64);
    let period = format!("since={}&until={}", ago(98), ago(93));
    let filters = [
        "",
        "decision=rejected",
        "peer_id=agent_carol",
        "peer_id=aurora&decision=accepted",
        "peer_id=partner7",
        "peer_id=agent_far@partner9&decision=rejected",
        "person=Captain",
        "policy_id=pol_review",
    ];
    let filters = filters.into_iter().chain(["peer_id=agent_dave&decision=rejected", "workspace=none", &period]);
    let mut queries: Vec<_> = filters
        .flat_map(|filter| ["receipts", "receipts/histogram"].map(|list| format!("/v1/federation/{list}?{filter}")))
        .collect();
    let searches = [
        "",
        "q=overdue",
        "q=invoice+b995",
        "q=n4242",
        "q=absent",
        "q=reactor&scope=s3",
        "origin=foreign",
        "q=claim&origin=agent_alice",
    ];
    queries.extend(
        searches
            .into_iter()
            .chain(["agent=agent_bob", "agent=agent_carol&workspace=w1&scope=s4", "q=overdue&workspace=none"])
            // Each half matches a great many, and the two together nothing.
            .chain(["workspace=w1&scope=s2", "q=invoice+reactor", "q=overdue&workspace=w0&scope=s1"])
            .map(|search| format!("/v1/beliefs?{search}")),
    );
    let lists = [
        "federation/inbox",
        "federation/inbox?status=rejected",
        "federation/inbox?peer_id=agent_erin",
        "federation/inbox?status=accepted&peer_id=partner7",
        "federation/inbox?status=all&workspace=none",
        "federation/inbox?status=all&scope=none",
        "federation/inbox?status=all&until=2000-01-01T00:00:00Z",
        "federation/inbox?workspace=none",
        "peers",
        "federation/inbox?status=all&agent=agent_erin",
        "federation/outbox",
        "federation/outbox?agent=agent_dave&status=accepted",
        "audit/anomalies",
        "feed?agent=agent_alice&newest=true",
        "events",
        "overview",
        "acts",
        "beliefs?only_withdrawn=true",
    ];
    queries.extend(lists.map(|list| format!("/v1/{list}")));
    let deep = ship.get(&format!("/v1/federation/receipts?{period}")).await;
    queries.push(format!("/v1/federation/receipts?cursor={}", text(&deep["next"])));
    queries
}

/// The 95th percentile of the slowest query, in milliseconds.
async fn worst_query(ship: &Api) -> f64 {
    let mut worst = (0.0, String::new());
    for query in queries(ship).await {
        let mut times = Vec::new();
        for _ in 0..20 {
            let started = Instant::now();
            assert_eq!(ship.send("GET", &query, None).await.status, 200, "{query}");
            times.push(started.elapsed().as_secs_f64() * 1e3);
        }
        let p95 = percentile(times, 95);
        if p95 > 8.0 {
            eprintln!("  {p95:.0} ms: {query}");
        }
        if p95 > worst.0 {
            worst = (p95, query);
        }
    }
    eprintln!("  slowest: {}", worst.1);
    worst.0
}

async fn lines_of(ship: &Api, export: &str) -> usize {
    let chunks = ship.0.send("GET", export, None).await.unwrap().into_body().into_data_stream();
    chunks.fold(0, async |lines, chunk| lines + memchr::memchr_iter(b'\n', &chunk.unwrap()).count()).await
}

pub async fn measure() -> Vec<Figure> {
    let mut server = Server::commission("aurora").await;
    let partners = live_through(&server, 0..10, None).await;
    server.serve("").await;
    let at_a_tenth = worst_query(&server).await;
    server.terminate().await;

    live_through(&server, 10..100, Some(partners)).await.stop().await;
    server.serve("").await;
    start_memory(server.pid());
    let worst = worst_query(&server).await;
    let started = Instant::now();
    let rows = lines_of(&server, "/v1/federation/receipts.csv").await;
    assert!(rows > 100 * size(10_000));
    let csv_seconds = started.elapsed().as_secs_f64();
    assert!(lines_of(&server, "/v1/audit/export").await > rows);
    let evidence_seconds = started.elapsed().as_secs_f64() - csv_seconds;
    let finals = ["accepted", "rejected"].map(|decision| format!("/v1/federation/receipts.csv?decision={decision}"));
    assert!(lines_of(&server, &finals[0]).await + lines_of(&server, &finals[1]).await > 100 * size(2_000));
    vec![
        figure("query_p95_ms", worst, 50.0),
        figure("query_p95_over_a_tenth", worst / at_a_tenth, 2.0),
        figure("export_csv_seconds", csv_seconds, 10.0),
        figure("export_evidence_seconds", evidence_seconds, None),
        figure("large_resident_mb", peak_memory(server.pid()), 100.0),
    ]
}
