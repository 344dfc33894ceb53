//! `tests/formats/N` is a ship's folder in format N, with throw-away keys. Every later version must open each of them whole.

use std::{fs, path::Path};

use quarterdeck_node::{Brought, OpenShip, Options, verify_evidence};
use rusqlite::Connection;
use serde_json::{Map, Value, json};

use crate::support::{
    Api, Database, PASSPHRASE, Server, TestShip, assert_log_is_whole, pair,
    released::{self, FORMATS, copy_of},
    text,
};

const FILES: [&str; 4] = ["ship.db", "ship.json", "keys.age", "captain.token"];
const RECORDED: [&str; 14] = [
    "/v1/ship/did.json",
    "/v1/crew",
    "/v1/agents",
    "/v1/recipients",
    "/v1/beliefs?withdrawn=true",
    "/v1/beliefs?q=boiler",
    "/v1/events",
    "/v1/feed?agent=agent_alice",
    "/v1/federation/inbox?status=all",
    "/v1/federation/outbox",
    "/v1/federation/policies",
    "/v1/federation/receipts",
    "/v1/capabilities",
    "/v1/log/checkpoint",
];

fn format_and_schema(database: &Database) -> (u32, Vec<String>) {
    let db = database.connect();
    let mut objects = db
        .prepare("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite_stat%' ORDER BY name")
        .unwrap();
    // A column that a migration adds has no comment, and stands on the line of the one before.
    let bare = |sql: String| sql.lines().flat_map(|line| line.split("--").next().unwrap().split_whitespace()).collect();
    let schema = objects.query_map((), |row| row.get(0)).unwrap().map(|sql| bare(sql.unwrap())).collect();
    (db.query_row("PRAGMA user_version", (), |row| row.get(0)).unwrap(), schema)
}

/// A later version may add members to a reply, and must keep all that was there.
fn assert_holds(now: &Value, then: &Value, at: &str) {
    match (now, then) {
        (_, Value::Object(members)) => {
            members.iter().for_each(|(name, then)| assert_holds(&now[name], then, &format!("{at}/{name}")))
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, at));
        }
        _ => assert_eq!(now, then, "{at}"),
    }
}

#[tokio::test]
async fn a_folder_of_every_format_opens_whole_and_goes_on_working() {
    let fresh = TestShip::apart("fresh").await;
    let newest = format_and_schema(&fresh.stored());
    for format in 1..=newest.0 {
        let (fixture, home) = (Path::new(FORMATS).join(format.to_string()), copy_of(format));
        let ship = OpenShip::open(home.path(), Some(PASSPHRASE.into()), Options::default()).await.unwrap();
        let (api, stored) = (Api(ship.client().unwrap()), Database::with_key_file(home.path()));
        assert_eq!(
            format_and_schema(&stored),
            newest,
            "format {format}'s migrations do not lead to the features' schemas"
        );

        let replies: Map<String, Value> =
            serde_json::from_slice(&fs::read(fixture.join("replies.json")).unwrap()).unwrap();
        for (path, then) in &replies {
            assert_holds(&api.get(path).await, then, path);
        }
        assert!(api.column("/v1/audit/events", "kind").await.contains(&"receipt".into()), "format {format}");
        for belief in api.column("/v1/beliefs?withdrawn=true", "id").await {
            let gaps = api.trail(belief.as_str().unwrap()).await["read_gaps"].take();
            assert_eq!(gaps[0]["cause"] == "upgrade", format < 8, "format {format} recorded reads");
        }
        let times = api.column("/v1/federation/receipts", "timestamp").await;
        for since in [String::new(), text(times.last().unwrap())] {
            let days = api.list(&format!("/v1/federation/receipts/histogram?since={since}")).await;
            let counts = days.iter().flat_map(|day| ["accepted", "rejected", "review"].map(|decision| &day[decision]));
            assert_eq!(counts.filter_map(Value::as_u64).sum::<u64>(), times.len() as u64);
        }
        for share in api.list("/v1/federation/inbox?status=all").await {
            let path = format!("/v1/federation/inbox/{}", text(&share["share_id"]));
            assert_eq!(api.post(&format!("{path}/verify"), Value::Null).await["valid"], true);
            if share["status"] == "pending" {
                api.post(&format!("{path}/accept"), Value::Null).await;
            }
        }
        let [boiler] = &api.column("/v1/beliefs?q=boiler&agent=agent_alice&origin=local", "id").await[..] else {
            panic!()
        };
        api.post(&format!("/v1/items/{}/erase", text(boiler)), Value::Null).await;
        assert!(api.list("/v1/beliefs?q=boiler&withdrawn=true").await.is_empty());
        assert_eq!(api.list("/v1/beliefs?origin=borealis&workspace=default").await.len(), 2);
        assert_eq!(api.list("/v1/federation/receipts?decision=rejected").await.len(), 1);
        api.post(
            "/v1/keys/recover",
            json!({"words": fs::read_to_string(fixture.join("kit.txt")).unwrap(), "reason": "lost"}),
        )
        .await;
        assert_eq!(api.post("/v1/ledger/verify", Value::Null).await["valid"], true);
        assert_log_is_whole(&api, &stored).await;
        let evidence = fresh.file("evidence.jsonl");
        fs::write(&evidence, api.send("GET", "/v1/audit/export", None).await.text).unwrap();
        let report = verify_evidence(&evidence, &Brought::ship(ship.did())).unwrap();
        assert!(report.complete && report.acts > 0, "format {format}: {:?} {:?}", report.faults, report.warnings);
        ship.stop().await;
    }
}

#[tokio::test]
async fn a_backup_of_each_released_format_restores_whole() {
    for format in [1, 2] {
        let old = copy_of(format);
        let (backup, kit) = (released::backup_of(old.path()), released::kit_in(old.path()));
        assert_eq!(quarterdeck_node::drill(&backup, std::slice::from_ref(&kit)).await.unwrap().format, format as usize);
        let restored = TestShip::restore(&backup, &kit).await.unwrap();
        let replies: Value = serde_json::from_slice(&fs::read(old.path().join("replies.json")).unwrap()).unwrap();
        for path in ["/v1/beliefs?withdrawn=true", "/v1/beliefs?q=boiler", "/v1/events", "/v1/federation/receipts"] {
            assert_holds(&restored.get(path).await, &replies[path], path);
        }
        assert_log_is_whole(&restored, &restored.stored()).await;

        let bytes = fs::read(&backup).unwrap();
        fs::write(&backup, &bytes[..bytes.len() - 100_000]).unwrap();
        assert!(TestShip::restore(&backup, &kit).await.err().unwrap().message.contains("damaged or cut short"));
    }
}

#[tokio::test]
async fn format_2_keeps_its_broker_and_loses_the_grants_of_removed_objects() {
    let home = copy_of(2);
    let as_left_by_that_release = r#"
        UPDATE settings SET value = json_set(value, '$.nats', json('{"url": "tls://broker.invalid", "credentials_file": "/ship.creds"}'))
            WHERE name = 'network';
        UPDATE sent SET status = 'rejected', fate = NULL, reason = 'This ship was reset before the share was acknowledged.';
        UPDATE capabilities SET objects = '["NOW", "TIDES", "oracle.ask", "PLANNED"]';
        INSERT INTO capabilities (fingerprint, token_hash, kind, audience, objects, relay, created_at, expires_at)
            SELECT 'f', 'h', kind, audience, '["TIDES"]', relay, created_at, expires_at FROM capabilities;
        UPDATE log SET content = json_set(content, '$.action', 'object.remove', '$.before', json('{"key": "TIDES"}'))
            WHERE idx = (SELECT max(idx) FROM log WHERE kind = 'act');
        UPDATE log SET content = json_set(content, '$.action', 'a2a.remove', '$.summary', 'Captain removed the outside agent oracle.')
            WHERE idx = (SELECT idx FROM log WHERE kind = 'act' ORDER BY idx DESC LIMIT 1 OFFSET 1);"#;
    Connection::open(home.path().join("ship.db")).unwrap().execute_batch(as_left_by_that_release).unwrap();

    let ship = OpenShip::open(home.path(), Some(PASSPHRASE.into()), Options::default()).await.unwrap();
    let api = Api(ship.client().unwrap());
    let network = api.get("/v1/settings/network").await;
    assert_eq!([&network["nats_url"], &network["nats_credentials_file"]], ["tls://broker.invalid", "/ship.creds"]);
    assert_eq!(api.column("/v1/federation/outbox", "status").await, ["cancelled"]);
    let grants: Value =
        api.list("/v1/capabilities").await.iter().map(|grant| json!([grant["objects"], grant["revoked"]])).collect();
    assert_eq!(grants, json!([[["TIDES"], true], [["NOW", "PLANNED"], false]]));
    ship.stop().await;
}

#[tokio::test]
async fn format_2_keeps_what_was_retracted_or_recalled_and_where_agents_have_been() {
    let home = copy_of(2);
    let as_left_by_that_release = "
        INSERT INTO retractions SELECT peer, content ->> '$.items[0].hash' FROM inbox JOIN log USING (idx) WHERE status = 'pending';
        UPDATE items SET status = iif(origin_ship IS NULL, 'retracted', 'recalled') WHERE kind = 'belief' AND status = 'active';";
    Connection::open(home.path().join("ship.db")).unwrap().execute_batch(as_left_by_that_release).unwrap();

    let ship = OpenShip::open(home.path(), Some(PASSPHRASE.into()), Options::default()).await.unwrap();
    let api = Api(ship.client().unwrap());
    let waiting = api.list("/v1/federation/inbox").await.remove(0);
    assert_eq!(waiting["withdrawal"]["cause"], "retracted");
    api.decide(&text(&waiting["share_id"]), "accept").await;
    let foreign = api.list("/v1/beliefs?origin=borealis&withdrawn=true").await;
    assert_eq!([&foreign[0]["status"], &foreign[1]["withdrawal"]["cause"]], ["retracted", "recalled"]);
    assert_eq!(
        api.post(&format!("/v1/items/{}/readmit", text(&foreign[1]["id"])), Value::Null).await["status"],
        "active"
    );
    let boiler = api.item(&api.copy_of("boiler").await).await;
    assert_eq!(boiler["withdrawal"]["cause"], "retracted");
    assert_eq!(api.retract(&text(&boiler["id"])).await["ships_told"], 1, "in case it reached nobody");
    let came = "SELECT count(*) FROM agent_moves, ship, peers WHERE (source, destination) = (peers.did, ship.did)";
    assert_eq!(Database::with_key_file(home.path()).connect().query_row(came, (), |row| row.get(0)), Ok(1));
    ship.stop().await;
}

#[tokio::test]
#[ignore = "writes the fixture of the newest format; run it once after adding a migration"]
async fn record_the_newest_format() {
    let (mut aurora, borealis) = tokio::join!(Server::start("aurora"), TestShip::start("borealis"));
    aurora.add_agent("agent_alice").await;
    aurora.add_crew("Night reviewer", "reviewer").await;
    borealis.add_agent("agent_bob").await;
    borealis.add_agent("scout").await;
    pair(&borealis, &aurora, "trusted").await;
    aurora.policy(json!([{"action": "accept", "min_confidence": 0.95}])).await;
    aurora.post("/v1/capabilities", json!({"audience": "borealis", "objects": ["NOW"]})).await;
    let event = aurora.event(json!({"agent": "agent_alice", "type": "reading", "data": {"celsius": 41.5}})).await;
    let belief = aurora.belief(json!({"agent": "agent_alice", "conclusion": "The boiler runs hot", "confidence": 0.75, "supported_by": [event]})).await;
    let sent = aurora.share(json!({"recipient_id": "agent_bob", "beliefs": [belief]})).await;
    borealis.decide(&sent, "accept").await;
    aurora.sent(&sent, "accepted").await;
    for decision in ["accept", "reject"] {
        aurora
            .decide(&borealis.tell("agent_bob", "agent_alice", &format!("Please {decision} this")).await, decision)
            .await;
        tokio::join!(aurora.post("/v1/keys/rotate", Value::Null), borealis.post("/v1/keys/rotate", Value::Null));
    }
    aurora.received(&borealis.tell("agent_bob", "agent_alice", "This one waits").await).await;
    aurora.post(&format!("/v1/items/{}/erase", aurora.believe("agent_alice", "To be erased").await), Value::Null).await;
    let id = text(&borealis.post("/v1/transfers", json!({"agent": "scout", "peer": "aurora"})).await["transfer_id"]);
    for ship in [&*aurora, &*borealis] {
        ship.row("/v1/transfers", |transfer| transfer["awaits_us"] == true).await;
        ship.post(&format!("/v1/transfers/{id}/approve"), Value::Null).await;
    }
    borealis.row("/v1/transfers", |transfer| transfer["status"] == "completed").await;
    tokio::join!(aurora.drained(), borealis.drained());
    borealis.ship.stop().await;

    let mut replies = Map::new();
    for path in RECORDED {
        replies.insert(path.into(), aurora.get(path).await);
    }
    assert!(aurora.terminate().await.success());
    let fixture = Path::new(FORMATS).join(format_and_schema(&aurora.stored()).0.to_string());
    fs::create_dir_all(&fixture).unwrap();
    for file in FILES.map(|name| aurora.home().join(name)).into_iter().chain([aurora.folder.path().join("kit.txt")]) {
        fs::copy(&file, fixture.join(file.file_name().unwrap())).unwrap();
    }
    fs::write(fixture.join("replies.json"), format!("{:#}\n", Value::from(replies))).unwrap();
}
