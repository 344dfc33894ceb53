//! Whatever the indexes do, a filtered list is the whole list without the rows that fail the filter.

use std::collections::BTreeMap;

use fastrand::Rng;
use quarterdeck_node::Clock;
use quarterdeck_protocol::Time;
use serde_json::{Value, json};

use crate::support::{TestShip, text};

const AGENTS: [&str; 3] = ["ada", "bo", "cy"];
const PLACES: [&str; 2] = ["deck", "hold"];
const WORDS: [&str; 3] = ["tide", "wind", "ice"];
const HOUR: i64 = 60 * 60;

/// Shares in all kinds over several days, many at the same instant and some at midnight.
async fn busy_ship(rng: &mut Rng) -> TestShip {
    let ship = TestShip::apart("aurora").await;
    let tomorrow = (ship.clock.now().millis() / 1_000 / (24 * HOUR) + 1) * 24 * HOUR;
    ship.clock.freeze(Time::from_millis(1_000 * tomorrow));
    for name in AGENTS {
        ship.add_agent(name).await;
    }
    ship.policy(json!([{"action": "accept", "min_confidence": 0.5}])).await;
    for _ in 0..80 {
        let (from, [workspace, scope]) = (rng.usize(..3), [(); 2].map(|()| rng.choice(PLACES)));
        let conclusion = [(); 2].map(|()| WORDS[rng.usize(..3)]).join(" and ");
        let belief = json!({"agent": AGENTS[from], "conclusion": conclusion, "confidence": rng.f64(), "workspace": workspace, "scope": scope});
        let belief = ship.belief(belief).await;
        let share = ship.share(json!({"recipient_id": AGENTS[(from + 1) % 3], "beliefs": [belief]})).await;
        if ship.received(&share).await["status"] == "pending" {
            ship.decide(&share, rng.choice(["accept", "reject"]).unwrap()).await;
        }
        if let Some(step) =
            [&format!("beliefs/{belief}/retract"), &format!("items/{belief}/erase")].get(rng.usize(..12))
        {
            ship.post(&format!("/v1/{step}"), Value::Null).await;
        }
        ship.clock.shift(rng.choice([0, 0, 0, 0, 6 * HOUR, 48 * HOUR]).unwrap() * i64::from(rng.bool()));
    }
    ship
}

/// A query's member, the values to try, and whether a row passes for one of them.
type Member = (&'static str, Vec<String>, fn(&Value, &str) -> bool);

/// A query with some of the members, and the rows that pass it.
fn narrow(rng: &mut Rng, members: &[Member], all: &[Value]) -> (String, Vec<Value>) {
    let (mut query, mut rows) = (Vec::new(), all.to_vec());
    for (name, values, passes) in members {
        if let Some(value) = rng.choice(values).filter(|_| rng.u8(..3) == 0) {
            query.push((name, value));
            rows.retain(|row| passes(row, value));
        }
    }
    (serde_urlencoded::to_string(query).unwrap(), rows)
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

#[tokio::test]
async fn receipts_pages_and_histograms_agree_with_the_whole_list() {
    let mut rng = Rng::with_seed(1);
    let ship = busy_ship(&mut rng).await;
    let all = ship.list("/v1/federation/receipts").await;
    let column = |member: &str| all.iter().map(|receipt| text(&receipt[member])).collect::<Vec<_>>();
    let members: [Member; 7] = [
        ("peer_id", owned(&AGENTS), |row, value| row["peer_id"] == value),
        ("decision", column("decision"), |row, value| row["decision"] == value),
        ("person", owned(&["CAPTAIN"]), |row, _| row["decided_by"]["kind"] == "person"),
        ("workspace", owned(&PLACES), |row, value| row["workspace"] == value),
        ("scope", owned(&PLACES), |row, value| row["scope"] == value),
        ("since", column("timestamp"), |row, value| *text(&row["timestamp"]) >= *value),
        ("until", column("timestamp"), |row, value| *text(&row["timestamp"]) <= *value),
    ];
    let mut found = 0;
    for _ in 0..120 {
        let (query, expected) = narrow(&mut rng, &members, &all);
        assert_eq!(ship.list(&format!("/v1/federation/receipts?limit=7&{query}")).await, expected, "{query}");
        let mut days = BTreeMap::new();
        for receipt in &expected {
            let day = text(&receipt["timestamp"])[..10].to_owned();
            let counts =
                days.entry(day.clone()).or_insert(json!({"day": day, "accepted": 0, "rejected": 0, "review": 0}));
            let count = &mut counts[text(&receipt["decision"])];
            *count = (count.as_u64().unwrap() + 1).into();
        }
        let histogram = ship.list(&format!("/v1/federation/receipts/histogram?{query}")).await;
        assert_eq!(histogram, Vec::from_iter(days.into_values()), "{query}");
        found += expected.len();
    }
    assert!(found > 1_000);
}

#[tokio::test]
async fn searches_agree_with_the_whole_list() {
    let mut rng = Rng::with_seed(2);
    let ship = busy_ship(&mut rng).await;
    let all = ship.list("/v1/beliefs?withdrawn=true").await;
    let stored: u32 = ship.database().query_row("SELECT count(*) FROM items", (), |row| row.get(0)).unwrap();
    assert!(all.len() == stored as usize && all.iter().any(|row| row["status"] == "erased"));
    let dates = || all.iter().map(|row| text(&row["created_at"])).collect();
    let members: [Member; 8] = [
        ("agent", owned(&AGENTS), |row, value| row["agent"] == value),
        ("author", owned(&AGENTS), |row, value| row["agent"] == value),
        ("since", dates(), |row, value| *text(&row["created_at"]) >= *value),
        ("until", dates(), |row, value| *text(&row["created_at"]) <= *value),
        ("workspace", owned(&PLACES), |row, value| row["workspace"] == value),
        ("scope", owned(&PLACES), |row, value| row["scope"] == value),
        ("q", owned(&["tide", "wind ice"]), |row, words| {
            words.split(' ').all(|word| row["conclusion"].as_str().is_some_and(|said| said.contains(word)))
        }),
        ("origin", owned(&["local", "foreign", "aurora", "ada", "bo@aurora"]), |row, value| {
            match (value, &row["foreign_origin"]["source_agent"]) {
                ("local", from) => from.is_null(),
                ("foreign" | "aurora", from) => !from.is_null(),
                (agent, from) => from == agent.trim_end_matches("@aurora"),
            }
        }),
    ];
    let listed = async |query: String| {
        let mut rows = ship.list(&format!("/v1/beliefs?{query}")).await;
        rows.iter_mut().for_each(|row| drop(row.as_object_mut().unwrap().remove("excerpt")));
        rows
    };
    let standing: Vec<_> = all.iter().filter(|row| row["status"] == "active").cloned().collect();
    for _ in 0..120 {
        let (query, expected) = narrow(&mut rng, &members, &standing);
        assert_eq!(listed(format!("limit=9&{query}")).await, expected, "{query}");
        let (query, expected) = narrow(&mut rng, &members[..7], &all);
        assert_eq!(listed(format!("withdrawn=true&{query}")).await, expected, "{query}");
    }
}
