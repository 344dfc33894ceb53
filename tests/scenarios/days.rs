//! Days are the reader's own, rules are counted from 1, and lists and searches leave nothing out.

use std::{collections::BTreeMap, fs};

use quarterdeck_node::{Brought, Clock, verify_evidence};
use quarterdeck_protocol::Time;
use serde_json::{Value, json};

use crate::support::{DAY, TestShip, text, two_ships};

const HISTOGRAM: &str = "/v1/federation/receipts/histogram";
const LOS_ANGELES: &str = "America/Los_Angeles";

/// Los Angeles's clocks go back on 7 November 2100, which lasts from 07:00 UTC to 08:00 UTC on the 8th.
const AROUND_A_LONG_DAY: [&str; 8] = [
    "2100-11-07T06:59:59Z",
    "2100-11-07T07:00:00Z",
    "2100-11-07T18:14:59Z",
    "2100-11-07T18:15:00Z",
    "2100-11-07T18:29:59Z",
    "2100-11-07T18:30:00Z",
    "2100-11-08T07:59:59Z",
    "2100-11-08T08:00:00Z",
];

/// A ship whose policy's second rule rejected one share at each of these times.
async fn rejecting_at(times: &[&str]) -> TestShip {
    let ship = TestShip::apart("aurora").await;
    ship.clock.freeze(times[0].parse().unwrap());
    ship.add_agent("ada").await;
    ship.add_agent("bo").await;
    let rules = json!([{"match": {"peer_pattern": "nobody@*"}, "action": "accept"}, {"action": "reject"}]);
    ship.post("/v1/federation/policies", json!({"policy_id": "pol_gate", "name": "Gate", "rules": rules})).await;
    for time in times {
        ship.clock.shift((time.parse::<Time>().unwrap().millis() - ship.clock.now().millis()) / 1_000);
        ship.tell("ada", "bo", "News").await;
    }
    ship
}

/// As `07: 6, 08: 1`: the day of the month and its rejections.
fn rejections(reply: &Value) -> String {
    let day = |day: &Value| format!("{}: {}", &text(&day["day"])[8..], day["rejected"]);
    reply["days"].as_array().unwrap().iter().map(day).collect::<Vec<_>>().join(", ")
}

fn csv_rows(csv: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[tokio::test]
async fn receipts_are_counted_by_the_days_of_the_zone_asked_for() {
    let ship = rejecting_at(&AROUND_A_LONG_DAY).await;
    for (zone, expected) in [
        ("", "07: 6, 08: 2"),
        (LOS_ANGELES, "06: 1, 07: 6, 08: 1"),
        ("Asia/Kolkata", "07: 5, 08: 3"),
        ("Asia/Calcutta", "07: 5, 08: 3"),
        ("Asia/Kathmandu", "07: 3, 08: 5"),
        // Its midnight falls inside a quarter of an hour.
        ("%2B05:40", "07: 4, 08: 4"),
    ] {
        for path in [HISTOGRAM, "/v1/overview"] {
            assert_eq!(rejections(&ship.get(&format!("{path}?zone={zone}")).await), expected, "{path} in {zone}");
        }
    }
    assert_eq!(ship.get(HISTOGRAM).await["zone"], "UTC");
    assert_eq!(ship.get(&format!("/v1/overview?zone={LOS_ANGELES}")).await["zone"], LOS_ANGELES);

    let ragged = "since=2100-11-07T18:15:00.001Z&until=2100-11-08T07:59:58Z";
    assert_eq!(rejections(&ship.get(&format!("{HISTOGRAM}?zone=Asia/Kolkata&{ragged}")).await), "07: 1, 08: 1");
    let first = text(ship.column("/v1/federation/receipts", "share_id").await.last().unwrap());
    assert_eq!(rejections(&ship.get(&format!("{HISTOGRAM}?zone={LOS_ANGELES}&share_id={first}")).await), "06: 1");
}

#[tokio::test]
async fn the_overview_holds_thirty_whole_days_of_the_zone() {
    let ship = rejecting_at(&AROUND_A_LONG_DAY).await;
    ship.clock.shift(28 * DAY);
    assert_eq!(rejections(&ship.get(&format!("/v1/overview?zone={LOS_ANGELES}")).await), "07: 6, 08: 1");
}

#[tokio::test]
async fn an_unknown_zone_is_refused_by_name() {
    let ship = TestShip::apart("aurora").await;
    for path in [HISTOGRAM, "/v1/overview", "/v1/federation/receipts.csv", "/v1/audit/report"] {
        for zone in ["Mars/Olympus", "../UTC", "%00", "%2B99:00"] {
            ship.attempt("GET", &format!("{path}?zone={zone}"), Value::Null).await.refused("bad_request", "zone");
        }
    }
}

#[tokio::test]
async fn the_csv_gives_offsets_names_its_zone_and_counts_rules_from_one() {
    let ship = rejecting_at(&["2100-11-07T08:30:00Z", "2100-11-07T09:30:00Z"]).await;
    let export = async |query: &str| {
        let csv = ship.send("GET", &format!("/v1/federation/receipts.csv?{query}"), None).await.text;
        let cells = |row: &BTreeMap<_, _>| format!("{} {} {}", row["timestamp"], row["zone"], row["rule_number"]);
        csv_rows(&csv).iter().map(cells).collect::<Vec<_>>()
    };
    assert_eq!(export("").await, ["2100-11-07T09:30:00.000Z UTC 2", "2100-11-07T08:30:00.000Z UTC 2"]);
    assert_eq!(
        export(&format!("zone={LOS_ANGELES}")).await,
        ["2100-11-07T01:30:00.000-08:00 America/Los_Angeles 2", "2100-11-07T01:30:00.000-07:00 America/Los_Angeles 2"]
    );
    assert_eq!(ship.column("/v1/federation/receipts", "rule_matched").await, [1, 1]);
}

#[tokio::test]
async fn qdctl_reads_and_shows_times_in_the_local_zone() {
    let ship = rejecting_at(&AROUND_A_LONG_DAY).await;
    ship.serve().await;
    let receipts = |zone: &str, flags: &str| ship.qdctl(&format!("federation receipts {flags}")).env("TZ", zone);
    for (zone, flags, expected) in [
        (LOS_ANGELES, "--since 2100-11-07 --until 2100-11-07", 6),
        (LOS_ANGELES, "--since '2100-11-07 10:15' --until '2100-11-07 10:30'", 3),
        (LOS_ANGELES, "--since 2100-11-08T07:59:59Z", 2),
        (LOS_ANGELES, "--until '2100-11-06 23:59:59-07:00'", 1),
        ("Asia/Kolkata", "--since 2100-11-08", 3),
        ("Asia/Kolkata", "--until 2100-11-07", 5),
    ] {
        assert_eq!(receipts(zone, flags).json().await["receipts"].as_array().unwrap().len(), expected, "{flags}");
    }
    assert!(receipts(LOS_ANGELES, "--limit 1").prints().await.contains("2100-11-08 00:00:00-08:00"));
    assert_eq!(receipts(LOS_ANGELES, "--limit 1").json().await["receipts"][0]["timestamp"], "2100-11-08T08:00:00.000Z");
    assert_eq!(rejections(&receipts(LOS_ANGELES, "--by-day").json().await), "06: 1, 07: 6, 08: 1");
    assert!(receipts(LOS_ANGELES, "--by-day").prints().await.contains(LOS_ANGELES));
    receipts("Asia/Kolkata", "--csv out.csv").prints().await;
    let rows = csv_rows(&fs::read_to_string(ship.file("out.csv")).unwrap());
    assert_eq!(rows[0]["timestamp"], "2100-11-08T13:30:00.000+05:30");

    for time in ["yesterday", "2100-02-30", "'2100-11-07 25:00'", "2100-11-07T09:00[Asia/Tokyo]", "9999-12-31"] {
        assert!(receipts(LOS_ANGELES, &format!("--until {time}")).exits(2).await.1.contains("2026-12-31"), "{time}");
    }
    let acts = ship.qdctl("acts --since 2100-11-06 --until 2100-11-06").env("TZ", LOS_ANGELES).json().await;
    assert_eq!(acts["acts"].as_array().unwrap().len(), 4);
    let key = text(&ship.get("/v1/ship").await["key_id"]);
    let exposure = async |after: &str| {
        ship.qdctl(&format!("keys exposure '{key}' --after {after}")).env("TZ", LOS_ANGELES).json().await
    };
    assert_eq!(exposure("2100-11-07").await, exposure("2100-11-07T07:00:00Z").await);
}

#[tokio::test]
async fn qdctl_counts_rules_from_one_and_says_what_the_flag_takes() {
    let ship = rejecting_at(&AROUND_A_LONG_DAY[..1]).await;
    ship.serve().await;
    let receipt = &ship.list("/v1/federation/receipts").await[0];
    let words = async |line: String| ship.qdctl(&line).prints().await.split_whitespace().collect::<Vec<_>>().join(" ");
    let shown = words(format!("federation receipts --receipt-id {}", text(&receipt["receipt_id"]))).await;
    assert!(shown.contains("By Gate") && shown.contains("Rule 2"), "{shown}");
    let story = words(format!("federation receive --share-id {}", text(&receipt["share_id"]))).await;
    assert!(story.contains("rule 2 (reject): decided"), "{story}");
    let policy = words("trust policy show --policy-id pol_gate".into()).await;
    assert!(policy.contains("RULE FOR --RULE") && policy.contains("2 1 reject"), "{policy}");
}

#[tokio::test]
async fn the_report_gives_names_its_zone_and_no_time_after_its_export() {
    let ship = rejecting_at(&AROUND_A_LONG_DAY[..1]).await;
    ship.delete("/v1/federation/policies/pol_gate").await;
    let agent = text(&ship.list("/v1/federation/receipts").await[0]["sender_did"]);
    for (source, name) in [(ship.ship.did().as_str(), "aurora"), (&agent, "ada@aurora")] {
        let query = format!("peer_id={source}&policy_id=pol_gate&until=2101-01-01T00:00:00Z&zone={LOS_ANGELES}");
        let report = ship.send("GET", &format!("/v1/audit/report?{query}"), None).await.text;
        let filters = format!("Other end: {name}. Policy: Gate.");
        for words in [&filters, "to 2100-11-06 23:59:59-07:00", "Los_Angeles", "version 1, rule 2", "<p>1 receipt."] {
            assert!(report.contains(words), "no '{words}' in {report}");
        }
    }
}

#[tokio::test]
async fn a_decision_that_no_rule_or_person_made_says_who_did() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("ada").await;
    ship.add_agent("bo").await;
    ship.tell("ada", "bo", "News").await;
    ship.post("/v1/ship/reset", json!({"confirm": "aurora"})).await;
    let report = ship.send("GET", "/v1/audit/report", None).await.text;
    for shown in [report, ship.qdctl("federation receipts").prints().await] {
        assert!(shown.contains("The ship itself") && shown.contains("Default, as no rule matched"), "{shown}");
    }
}

#[tokio::test]
async fn evidence_is_complete_only_up_to_its_export() {
    let ship = rejecting_at(&AROUND_A_LONG_DAY).await;
    let (past, now) = (AROUND_A_LONG_DAY[3], ship.clock.now());
    for (until, expected) in [("2101-01-01T00:00:00Z", now), ("", now), (past, past.parse().unwrap())] {
        let file = ship.file("evidence.jsonl");
        fs::write(&file, ship.send("GET", &format!("/v1/audit/export?until={until}"), None).await.text).unwrap();
        let report = verify_evidence(&file, &Brought::default()).unwrap();
        assert_eq!((report.complete, report.until, report.exported_at), (true, Some(expected), Some(now)));
    }
}

#[test]
fn an_evidence_file_from_an_earlier_version_still_verifies() {
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fuzz/seeds/evidence");
    let report = verify_evidence(stored.as_ref(), &Brought::default()).unwrap();
    assert!(report.complete && report.receipts == 1, "{:?}", report.faults);
}

#[tokio::test]
async fn a_join_checks_whose_the_first_file_is() {
    let (aurora, borealis) = two_ships("trusted").await;
    for (ship, name) in [(&aurora, "ours"), (&borealis, "theirs")] {
        fs::write(aurora.file(name), ship.send("GET", "/v1/audit/export", None).await.text).unwrap();
    }
    let join = |ship: &TestShip| aurora.qdctl(&format!("audit join ours theirs --ship {}", ship.ship.did()));
    assert_eq!(join(&aurora).json().await["valid"], true);
    assert!(join(&borealis).exits(1).await.0.contains("another ship's"));
}

#[tokio::test]
async fn the_filters_keep_removed_people_and_deleted_policies_that_have_receipts() {
    let ship = rejecting_at(&AROUND_A_LONG_DAY[..1]).await;
    ship.delete("/v1/federation/policies/pol_gate").await;
    ship.delete(&format!("/v1/federation/policies/{}", ship.policy(json!([{"action": "accept"}])).await)).await;
    let reviewer = ship.with_token(&ship.add_crew("Night", "reviewer").await);
    reviewer.decide(&ship.tell("ada", "bo", "More").await, "accept").await;
    ship.delete("/v1/crew/Night").await;
    let watch = json!({"policy_id": "pol_watch", "name": "Watch", "rules": [{"action": "review"}]});
    ship.post("/v1/federation/policies", watch).await;

    let expected = json!({
        "policies": [
            {"policy_id": "pol_watch", "name": "Watch", "deleted": false},
            {"policy_id": "pol_gate", "name": "Gate", "deleted": true},
        ],
        "people": [{"name": "Captain", "removed": false}, {"name": "Night", "removed": true}],
    });
    assert_eq!(ship.get("/v1/federation/receipts/filters").await, expected);
}

#[tokio::test]
async fn a_peers_recipients_are_listed_however_many_come_before_them() {
    let (aurora, borealis) = two_ships("trusted").await;
    futures_util::future::join_all((0..100).map(async |number| aurora.add_agent(&format!("hand_{number}")).await))
        .await;
    for peer in ["borealis", borealis.ship.did()] {
        assert_eq!(aurora.column(&format!("/v1/recipients?peer={peer}"), "address").await, ["agent_bob@borealis"]);
    }
    assert_eq!(aurora.list("/v1/recipients").await.len(), 102);
    let listed = aurora.qdctl("peers recipients --peer borealis").json().await;
    assert_eq!(listed["recipients"].as_array().unwrap().len(), 1);
    aurora.attempt("GET", "/v1/recipients?peer=nobody", Value::Null).await.refused("not_found", "nobody");
}

#[tokio::test]
async fn acts_are_found_by_their_words_and_by_what_they_changed() {
    let ship = rejecting_at(&AROUND_A_LONG_DAY[..1]).await;
    ship.serve().await;
    ship.add_crew("Élodie", "auditor").await;
    let found = async |words: &str| ship.column(&format!("/v1/acts?limit=1&q={words}"), "summary").await;
    assert_eq!(found("AGENT+created").await, ["Captain created the agent bo.", "Captain created the agent ada."]);
    assert_eq!(found("%C3%A9lodie").await, ["Captain added Élodie to the crew as auditor."]);
    assert_eq!(found("nobody@*").await, ["Captain created the policy Gate."]);
    assert!(found("%25").await.is_empty());
    assert_eq!(ship.qdctl("acts gate").json().await["acts"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_ledger_search_finds_each_block_by_its_title() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("ada").await;
    ship.add_agent("bo").await;
    ship.post("/v1/keys/rotate", Value::Null).await;
    ship.post("/v1/ship/reset", json!({"confirm": "aurora"})).await;
    let titles = ship.column("/v1/ledger", "title").await;
    assert_eq!(
        titles,
        [
            "aurora was commissioned",
            "Key inception",
            "ada was born",
            "bo was born",
            "Key rotation",
            "The ship was reset"
        ]
    );
    let found =
        async |words: &str| ship.column(&format!("/v1/ledger?limit=1&q={}", words.replace(' ', "+")), "title").await;
    for title in titles.iter().map(text) {
        assert_eq!(found(&title.to_uppercase()).await, [title]);
    }
    assert_eq!(found("was born").await, ["ada was born", "bo was born"]);
}
