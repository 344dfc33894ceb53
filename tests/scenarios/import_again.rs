//! Importing again adds only what is new, and brings back nothing that was taken back.

use serde_json::{Value, json};

use crate::support::{Fleet, TestShip, imports::counts};

const NOTES: &str =
    "# Pier\n- The gate closes at ten\n- The crane is slow\n- The code is zanzibar\n- The tide turns at six\n";

/// Retracts one belief of the notes, corrects another, and erases a third.
async fn take_back(ship: &TestShip) {
    ship.retract(&ship.copy_of("gate").await).await;
    let slow = ship.copy_of("crane").await;
    ship.belief(json!({"conclusion": "The crane is fast", "confidence": 1, "replaces": [slow]})).await;
    ship.erase(&ship.copy_of("zanzibar").await).await;
}

#[tokio::test]
async fn only_an_exact_likeness_is_already_there_and_repeated_rows_count() {
    let ship = TestShip::apart("aurora").await;
    ship.add_agent("alice").await;
    ship.add_agent("bob").await;
    ship.believe("alice", "Recorded by hand").await;
    let rows = "id,type,data,conclusion,confidence,supported_by\ne1,ping,1,,,\n,ping,1,,,\n,,,It answers,0.5,e1\n,,,Recorded by hand,0.9,\n";
    assert_eq!(counts(&ship.import("agent=alice", rows).await), [1, 2, 1, 0]);
    assert_eq!(counts(&ship.import("agent=alice", rows).await), [0, 0, 4, 0]);
    assert_eq!(ship.told("alice", "imported").await.len(), 1);

    let longer = format!("{rows},ping,1,,,\n,,,It answers.,0.5,e1\n,,,it answers,0.5,\n,,,It answers,0.6,\n");
    assert_eq!(counts(&ship.import("agent=alice", &longer).await), [3, 1, 4, 0]);
    let first_event = ship.column("/v1/events", "id").await.pop().unwrap();
    assert_eq!(ship.list("/v1/beliefs").await[2]["supported_by"], json!([first_event]));

    let other_evidence = rows.replace("e1,ping,1", "e1,ping,2");
    assert_eq!(counts(&ship.import("agent=alice", &other_evidence).await), [1, 1, 2, 0]);
    for query in ["agent=bob", "agent=alice&workspace=team", "agent=alice&all=true"] {
        assert_eq!(counts(&ship.import(query, rows).await), [2, 2, 0, 0], "{query}");
    }
    for (day, expected) in [("04", [1, 0, 0, 0]), ("05", [1, 0, 0, 0]), ("04", [0, 0, 1, 0])] {
        assert_eq!(counts(&ship.import(&format!("agent=bob&name=2026-03-{day}.md"), "The backup ran").await), expected);
    }
    let edited = |day: &str, more: &str| format!("---\nupdated: 2026-03-{day}\n---\n- One\n{more}");
    ship.import("agent=bob", &edited("04", "")).await;
    assert_eq!(counts(&ship.import("agent=bob", &edited("05", "- Two")).await), [1, 0, 1, 0]);
}

#[tokio::test]
async fn what_was_retracted_corrected_or_erased_stays_out_until_a_reset() {
    let mut ship = TestShip::apart("aurora").await;
    ship.add_agent("alice").await;
    ship.import("agent=alice", NOTES).await;
    take_back(&ship).await;
    ship.reopen().await;
    assert_eq!(counts(&ship.import("agent=alice", NOTES).await), [0, 0, 1, 3]);
    assert_eq!(counts(&ship.import("agent=alice&scope=other", &NOTES.repeat(2)).await), [2, 0, 0, 6]);
    assert!(!ship.holds("zanzibar"));

    let reading = |day: &str| format!("type,data,date\ndoor,opened,2026-03-{day}");
    ship.import("agent=alice", &reading("04")).await;
    ship.erase(ship.column("/v1/events", "id").await[0].as_str().unwrap()).await;
    assert_eq!(counts(&ship.import("agent=alice", &reading("04")).await), [0, 0, 0, 1]);
    assert_eq!(counts(&ship.import("agent=alice", &reading("05")).await), [0, 1, 0, 0]);

    ship.post("/v1/ship/reset", json!({"confirm": "aurora"})).await;
    assert_eq!(counts(&ship.import("agent=alice", NOTES).await), [4, 0, 0, 0]);
}

#[tokio::test]
async fn erasure_leaves_a_keyed_mark_of_what_a_file_held_and_none_of_anything_else() {
    let ship = TestShip::apart("aurora").await;
    let marks = |table: &str| -> Vec<i64> {
        let db = ship.database();
        let mut select = db.prepare(&format!("SELECT mark FROM {table}")).unwrap();
        select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    for agent in ["alice", "bob"] {
        ship.add_agent(agent).await;
        let typed = ship.believe(agent, "Never in a file").await;
        ship.import(&format!("agent={agent}"), "- The code is zanzibar").await;
        ship.erase(&typed).await;
        ship.erase(&ship.copy_of("zanzibar").await).await;
    }
    assert_eq!(marks("import_marks"), [0; 0]);
    assert!(matches!(marks("import_bars")[..], [one, other] if one != other));
}

#[tokio::test]
async fn an_agent_that_moves_takes_along_what_it_has_and_what_it_withdrew() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, c } = &fleet;
    a.import("agent=alice", NOTES).await;
    take_back(a).await;
    let without_the_erased = NOTES.replace("- The code is zanzibar\n", "");
    fleet.move_agent("alice", a, b).await;
    assert_eq!(counts(&b.import("agent=alice", &without_the_erased).await), [0, 0, 1, 2]);

    fleet.move_agent("alice", b, c).await;
    c.erase(&c.copy_of("tide").await).await;
    assert_eq!(counts(&c.import("agent=alice", &without_the_erased).await), [0, 0, 0, 3]);
    let preview = c.send("POST", "/v1/import/preview?agent=alice", Some(NOTES.into())).await.json();
    assert_eq!(preview["items"][2]["fate"], Value::from("new"), "no other ship can test a guess at erased text");

    fleet.move_agent("alice", c, a).await;
    assert_eq!(counts(&a.import("agent=alice", NOTES).await), [0, 0, 1, 3]);
}

#[tokio::test]
async fn rows_that_differ_only_in_whom_they_are_about_are_all_kept() {
    let ship = TestShip::apart("aurora").await;
    ship.add_agent("alice").await;
    let query =
        |map: Value| format!("agent=alice&{}", serde_urlencoded::to_string([("map", map.to_string())]).unwrap());
    let rows = |customer: &str| format!("Note,Customer\nWants a refund,{customer}\n");
    let as_details = query(json!({"Customer": "details"}));
    for (customer, expected) in [("Acme", [1, 1, 0, 0]), ("Zanzibar", [1, 1, 0, 0]), ("Acme", [0, 0, 1, 0])] {
        assert_eq!(counts(&ship.import(&as_details, &rows(customer)).await), expected, "{customer}");
    }
    ship.erase(ship.column("/v1/events?q=zanzibar", "id").await[0].as_str().unwrap()).await;
    assert_eq!(counts(&ship.import(&as_details, &rows("Zanzibar")).await), [0, 0, 1, 0]);
    assert!(!ship.holds("Zanzibar"));

    ship.import(&query(json!({"Customer": "conclusion", "Note": "conclusion"})), &rows("Initech")).await;
    assert_eq!(ship.standing().await[0], "Initech: Wants a refund");
}

#[tokio::test]
async fn an_imported_note_is_found_on_its_own_day_in_any_zone_and_corrected_without_a_confidence() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("alice").await;
    ship.import("agent=alice&name=2026-03-04.md", "The pilot was late").await;
    for zone in ["America/Los_Angeles", "UTC", "Asia/Tokyo"] {
        for (day, count) in [("03", 0), ("04", 1), ("05", 0)] {
            let list = ship.qdctl(&format!("beliefs list --since 2026-03-{day} --until 2026-03-{day}")).env("TZ", zone);
            assert_eq!(list.json().await["beliefs"].as_array().unwrap().len(), count, "{zone} {day}");
        }
    }
    assert_eq!(ship.list("/v1/beliefs?until=2026-03-04T00:00:00Z").await.len(), 1);

    let correction = |old: &str| json!({"conclusion": "The pilot was early", "replaces": [old]});
    let corrected = ship.belief(correction(&ship.copy_of("pilot").await)).await;
    assert!(ship.item(&corrected).await["confidence"].is_null());
    let sure = ship.believe("alice", "The pilot was on time").await;
    for body in [correction(&sure), json!({"agent": "alice", "conclusion": "Unsure"})] {
        ship.attempt("POST", "/v1/beliefs", body).await.refused("bad_request", "`confidence`");
    }
}
