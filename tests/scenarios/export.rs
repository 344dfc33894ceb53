//! An export imports again and gives the same items. It carries no erased text, and proves no origin.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Api, Fleet, TestShip,
    imports::counts,
    outgoing::{kinds, token_of},
    text,
};

/// An export's lines, with each id replaced by the number of its line, and without the agent's name.
fn without_names(export: &str) -> Vec<Value> {
    let parse = |line: &str| serde_json::from_str::<Value>(line).unwrap();
    let mut numbered = export.to_owned();
    for (number, line) in export.lines().map(parse).enumerate().filter(|(_, line)| line["id"].is_string()) {
        numbered = numbered.replace(&text(&line["id"]), &number.to_string());
    }
    let mut lines: Vec<_> = numbered.lines().map(parse).collect();
    lines.iter_mut().for_each(|line| drop(line.as_object_mut().unwrap().remove("agent")));
    lines
}

/// Records an event with a file of this text. Returns the event's id and the file's hash.
async fn attach(ship: &Api, file: &str) -> (String, String) {
    let file = ship.send("POST", "/v1/attachments?agent=alice&name=log.txt", Some(file.into())).await.json();
    let event = json!({"agent": "alice", "type": "log", "data": null, "attachments": [file]});
    (ship.event(event).await, text(&file["hash"]))
}

#[tokio::test]
async fn export_import_and_export_give_the_same_items() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, c } = &fleet;
    let file = "tide ".repeat(120_000);
    let (logged, hash) = attach(a, &file).await;
    attach(a, "").await;
    let (secret, _) = attach(a, "zanzibar").await;
    let reading =
        json!({"agent": "alice", "type": "reading", "scope": "deck", "data": {"é": [1.5, 1e21, null], "n": "007"}});
    let reading = a.event(reading).await;
    let old = json!({"agent": "alice", "conclusion": " Cafe\u{301}\r\nat six ", "confidence": 0.25, "workspace": "port", "type": "fact", "supported_by": [logged, secret, reading]});
    let old = a.belief(old).await;
    a.belief(json!({"agent": "alice", "conclusion": "So we sail", "confidence": 1, "supported_by": [old]})).await;
    a.belief(json!({"conclusion": "At seven", "confidence": 0.5, "replaces": [old]})).await;
    a.import("agent=alice", "Note,Date\nNo confidence,2020-02-29\nTwice,\nTwice,").await;
    a.belief(json!({"agent": "alice", "conclusion": "x".repeat(256 * 1024 - 290), "confidence": 1})).await;
    fleet.give(b, &b.believe("bob", "A partner's word").await, "alice").await;
    let before_the_erasure = a.export("agent=alice").await;
    a.erase(&secret).await;

    let first = a.export("agent=alice").await;
    assert!(before_the_erasure.contains("emFuemliYXI=") && !first.contains("emFuemliYXI=") && !first.contains(&secret));
    assert_eq!(counts(&c.import("agent=carol", &first).await), [8, 3, 0, 0]);
    let second = c.export("agent=carol").await;
    assert_eq!(without_names(&second), without_names(&first));
    assert_eq!(c.said_by("carol").await, a.said_by("alice").await);
    assert_eq!(c.send("GET", &format!("/v1/attachments/{hash}"), None).await.text, file);
    let corrected = c.item(&c.copy_of("seven").await).await;
    assert_eq!(
        json!([corrected["replaced"][0]["status"], corrected["replaced"][0]["support_withheld"]]),
        json!(["retracted", 1])
    );

    for (ship, agent, export) in [(a, "alice", &first), (a, "alice", &second), (c, "carol", &first)] {
        assert_eq!(counts(&ship.import(&format!("agent={agent}"), export).await), [0, 0, 11, 0], "{agent}");
    }
    assert_eq!(counts(&a.import("agent=alice", &before_the_erasure).await), [0, 0, 11, 1]);
    assert!(!a.holds("zanzibar"));
    a.add_agent("heir").await;
    a.import("agent=heir", &first).await;
    assert_eq!(without_names(&a.export("agent=heir").await), without_names(&first));
}

#[tokio::test]
async fn a_partners_item_stays_a_partners_and_its_origin_becomes_a_claim() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, .. } = &fleet;
    let (original, _) = fleet.alice_tells_bob("The berth is free").await;
    let export = b.export("agent=bob").await;
    let forged = export.replace("is free", "is taken").replace("\"share_id\"", "\"onward\":true,\"share_id\"");
    let heir = b.with_token(&b.add_agent("heir").await);
    assert_eq!(heir.try_import("", &forged).await.status, 200);

    let item = heir.item(&heir.copy_of("berth").await).await;
    let origin = &item["foreign_origin"];
    assert_eq!([&origin["source_ship_name"], &origin["share_id"]], ["borealis", "import"]);
    assert_eq!(origin["claimed_earlier"][0]["original_id"], original);
    assert!(heir.list("/v1/beliefs?origin=aurora").await.is_empty());
    let passed_on = heir.post("/v1/federation/share", json!({"recipient_id": "carol", "beliefs": [item["id"]]})).await;
    assert_eq!((&passed_on["status"], kinds(&passed_on)), (&json!("held"), vec!["other_ship".into()]));

    fleet.settle().await;
    fleet.give(a, &original, "heir@borealis").await;
    assert_eq!(b.said_by("heir").await, ["The berth is taken", "The berth is free"]);
    a.retract(&original).await;
    fleet.settle().await;
    b.add_agent("latecomer").await;
    assert_eq!(counts(&b.import("agent=latecomer", &export).await), [0, 0, 0, 1]);
}

#[tokio::test]
async fn an_agent_exports_only_its_own_and_gets_no_file_by_naming_its_hash() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("alice").await;
    ship.add_agent("bob").await;
    ship.put("/v1/workspaces/default", json!({"agents": ["alice", "bob"]})).await;
    let (alices, _) = attach(&ship, "Alice's file").await;
    ship.belief(json!({"agent": "bob", "conclusion": "Bob's belief", "confidence": 1, "supported_by": [alices]})).await;
    let bob = ship.with_token(&token_of(&ship, "bob").await);
    let own: Value = serde_json::from_str(&bob.export("").await).unwrap();
    assert_eq!(
        json!([own["conclusion"], own["supported_by"], own["support_withheld"]]),
        json!(["Bob's belief", null, 1])
    );
    bob.send("GET", "/v1/export?agent=alice", None).await.refused_as("forbidden");

    ship.qdctl("export all.jsonl").prints().await;
    ship.qdctl("export all.jsonl").fails("exists already").await;
    let all = fs::read_to_string(ship.file("all.jsonl")).unwrap();
    let (chunk, items) = all.split_once('\n').unwrap();
    bob.try_import("", items).await.refused("bad_import", "has no file");
    bob.try_import("", &all.replace("QWxp", "QWxq")).await.refused("bad_import", "not what its hash says");
    bob.try_import("", &chunk.replace("\"size\":12", "\"size\":13")).await.refused("bad_request", "in the middle");
    bob.try_import("", &all.replace("{\"export\":1", "{\"export\":2")).await.refused("bad_import", "later version");

    ship.add_agent("heir").await;
    assert_eq!(counts(&ship.qdctl("import all.jsonl --agent heir --of bob").json().await), [1, 0, 0, 0]);
    let outcome = ship.qdctl("import all.jsonl --agent heir").json().await;
    assert_eq!(counts(&outcome), [1, 1, 0, 0], "the belief now rests on something new");
    assert_eq!(outcome["notes"], json!(["The items of alice, bob all go to one agent."]));
}

#[tokio::test]
async fn an_export_past_the_limit_of_one_file_is_imported_in_parts() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("alice").await;
    ship.add_agent("heir").await;
    let early = ship.believe("alice", "Before the cut").await;
    attach(&ship, &"0123456789".repeat(5_100_000)).await;
    ship.belief(json!({"agent": "alice", "conclusion": "After it", "confidence": 1, "supported_by": [early]})).await;
    let export = ship.export("agent=alice").await;
    assert!(export.len() > 64 << 20);

    let broken = ship.try_import("agent=heir", &format!("{export}Not JSON")).await;
    broken
        .refused("bad_import", &format!("Line {}: ", export.lines().count() + 1))
        .refused("bad_import", "importing again adds the rest");
    fs::write(ship.file("large.jsonl"), export).unwrap();
    assert_eq!(counts(&ship.qdctl("import large.jsonl --agent heir").json().await), [1, 1, 1, 0]);
    assert_eq!(ship.item(&ship.copy_of("after").await).await["support"][0]["conclusion"], "Before the cut");
}
