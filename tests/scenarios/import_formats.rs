//! Notes, other memories' files and foreign spreadsheets import, and the result says what was left out.
//!
//! `samples/mem0.json` was written by mem0ai 2.2.1, and `samples/memory.json` by the MCP memory server 2026.8.31.

use std::fs;

use serde_json::{Value, json};

use crate::support::{TestShip, imports::counts};

const MEM0: &str = include_str!("../samples/mem0.json");
const GRAPH: &str = include_str!("../samples/memory.json");
const NOTE: &str = "---
name: Harbour
description: What the night watch must know
type: project
date: 2026-03-04
tags: [pier, tide]
---
# Harbour

The gate closes at ten,
and opens at **five**.

## Cranes
- Crane 2 lifts 40 t
  - not in a storm
- See [the log][log]

Never:
1. moor at pier 4

Restart it with:
```sh
crane reset
```
<!-- ask Lena -->

| Pier | Depth |
|---|---|
| 3 | 9 m |

## Keep off the ice

[log]: https://example.org/log
";

async fn ship() -> TestShip {
    let ship = TestShip::apart("aurora").await;
    ship.add_agent("alice").await;
    ship
}

#[tokio::test]
async fn a_note_gives_a_belief_for_each_bullet_and_paragraph_under_its_headings() {
    let ship = ship().await;
    let outcome = ship.import("agent=alice", NOTE).await;
    assert_eq!(
        ship.said_by("alice").await,
        [
            "Harbour: What the night watch must know",
            "Harbour: The gate closes at ten,\nand opens at **five**.",
            "Harbour › Cranes: Crane 2 lifts 40 t",
            "Harbour › Cranes › Crane 2 lifts 40 t: not in a storm",
            "Harbour › Cranes: See [the log][log]",
            "Harbour › Cranes › Never: moor at pier 4",
            "Harbour › Cranes: Restart it with:\n```sh\ncrane reset\n```",
            "Harbour › Cranes: Pier: 3; Depth: 9 m",
            "Harbour: Keep off the ice",
            "[log]: https://example.org/log",
        ]
    );
    assert_eq!(outcome["format"], "markdown");
    assert_eq!(outcome["notes"], json!(["Left out: values of tags.", "Left out: 1 HTML comment."]));
    for belief in ship.list("/v1/beliefs").await {
        assert_eq!([&belief["type"], &belief["original_date"]], ["project", "2026-03-04T00:00:00.000Z"]);
        assert!(belief.get("confidence").is_none());
    }
    let from_windows = format!("\u{feff}{}", NOTE.replace('\n', " \r\n"));
    assert_eq!(counts(&ship.import("agent=alice&name=NOTE.MD", &from_windows).await), [0, 0, 10, 0]);
    let from_a_web_page = NOTE.replace(' ', "\u{a0}");
    assert_eq!(counts(&ship.import("agent=alice&name=NOTE.MD", &from_a_web_page).await), [0, 0, 10, 0]);

    let essay = "The tide turned, and the boats swung round at their moorings. ".repeat(10_000);
    let pieces = counts(&ship.import("agent=alice&name=essay.txt", &essay).await)[0];
    assert!(pieces > 500);
    assert_eq!(ship.said_by("alice").await[10..].join(" "), essay.trim());
}

#[tokio::test]
async fn qdctl_previews_and_imports_a_folder_of_notes_and_names_what_it_left_out() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("alice").await;
    for (name, text) in [
        ("MEMORY.md", "- [Deploys](deploys.md) — when we ship"),
        ("deploys.md", "---\nname: Deploys\ndescription: Rule: never on Fridays\n---\nShip before noon."),
        ("daily/2026-03-04.md", "- The pilot was late"),
        ("system/human.md", "---\ndescription: Who I work for\nlimit: 2000\n---\nLena runs the harbour."),
        ("chart.png", "not text"),
        (".git/notes.md", "- Not a note"),
    ] {
        let path = ship.file("notes").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let shown = ship.qdctl("import notes --agent alice --preview").prints().await;
    for words in ["The pilot was late", "not Markdown: .git, chart.png", "kept as text. deploys.md", "values of limit"]
    {
        assert!(shown.contains(words), "{shown}");
    }
    assert!(ship.said_by("alice").await.is_empty());

    assert_eq!(counts(&ship.qdctl("import notes --agent alice").json().await), [6, 0, 0, 0]);
    assert_eq!(
        ship.said_by("alice").await,
        [
            "[Deploys](deploys.md) — when we ship",
            "The pilot was late",
            "deploys: name: Deploys\ndescription: Rule: never on Fridays",
            "deploys: Ship before noon.",
            "human: Who I work for",
            "human: Lena runs the harbour.",
        ]
    );
    let late = ship.copy_of("pilot").await;
    let shown = ship.qdctl(&format!("beliefs show {late}")).env("TZ", "UTC").prints().await;
    assert!(shown.contains("Claims to date from  2026-03-04") && !shown.contains("Confidence"), "{shown}");

    fs::write(ship.file("notes/new.md"), "---\ndate: 03/04/2026\n---\nSoon").unwrap();
    ship.qdctl("import notes --agent alice").fails("new.md, line 1").await;
    ship.qdctl("import notes --agent alice --preview").fails("day_first").await;
    assert_eq!(counts(&ship.qdctl("import notes --agent alice --dates day_first").json().await), [1, 0, 6, 0]);
}

#[tokio::test]
async fn mem0s_memories_keep_their_dates_and_metadata_and_get_no_confidence() {
    let ship = ship().await;
    let outcome = ship.import("agent=alice&name=mem0.json", MEM0).await;
    assert_eq!((&outcome["format"], counts(&outcome)), (&json!("mem0"), [3, 1, 0, 0]));
    assert_eq!(outcome["integers_as_text"], 1);
    assert_eq!(
        outcome["notes"],
        json!([
            "Left out: values of agent_id, hash, id, role, updated_at, user_id.",
            "Kept as text: 1 integer too large to sign exactly."
        ])
    );
    let refunds = ship.item(&ship.copy_of("refunds").await).await;
    assert_eq!(refunds["conclusion"], "Refunds over 500 EUR need a manager's approval");
    assert_eq!(refunds["original_date"], "2027-01-02T05:45:39.416Z");
    assert_eq!(refunds["support"][0]["data"], json!({"category": "billing", "ticket": "9007199254740993"}));
    assert!(refunds.get("confidence").is_none());

    let mut bare = serde_json::from_str::<Value>(MEM0).unwrap()["results"].take();
    bare.as_array_mut().unwrap().reverse();
    assert_eq!(counts(&ship.import("agent=alice", &bare.to_string()).await), [0, 0, 3, 0]);
    ship.import(r#"agent=alice&map=%7B%22user_id%22:%22scope%22%7D"#, MEM0).await;
    assert_eq!(ship.list("/v1/beliefs?scope=harbour_office").await.len(), 3);
}

#[tokio::test]
async fn the_mcp_memory_servers_graph_becomes_sentences() {
    let ship = ship().await;
    let outcome = ship.import("agent=alice&name=memory.json", GRAPH).await;
    assert_eq!((&outcome["format"], &outcome["notes"]), (&json!("mcp_memory"), &json!([])));
    assert_eq!(
        ship.said_by("alice").await,
        [
            "Pier_3 (berth): Takes ships up to 120 m",
            "Pier_3 (berth): Closed for dredging in März",
            "Harbour Office (organization)",
            "Crane 2 (machine): Lifts 40 t",
            "Crane 2 stands_on Pier_3",
        ]
    );
    let as_read = json!({
        "entities": [{"name": "Crane 2", "entityType": "machine", "observations": ["Lifts 40 t", "Is red"]}],
        "relations": [{"from": "Crane 2", "to": "Pier_3", "relationType": "stands_on"}],
    });
    assert_eq!(counts(&ship.import("agent=alice", &as_read.to_string()).await), [1, 0, 2, 0]);
}

#[tokio::test]
async fn a_json_array_may_hold_sentences_our_lines_and_other_programs_records() {
    let ship = ship().await;
    let list = r#"[
        "The gate closes at ten",
        {"conclusion": "The tide turns at six", "confidence": 0.5},
        {"type": "order", "data": {"number": -12345678901234567890123, "small": 7}},
        {"Fact": "Pier 3 is deep", "createdAt": 1772582400, "author": "Lena"},
        {"namespace": ["u"], "key": "k", "value": {"content": "Likes tea"}, "created_at": "2026-03-04T05:30:00+05:30"},
        {"id": 7, "probe": "aft", "celsius": 41}
    ]"#;
    let outcome = ship.import("agent=alice", list).await;
    assert_eq!((counts(&outcome), &outcome["integers_as_text"]), ([4, 2, 0, 0], &json!(1)));
    assert_eq!(outcome["notes"][0], "Kept as events: 1 record with no conclusion and no type.");
    assert_eq!(outcome["notes"][1], "Left out: values of author, key, namespace.");
    let day = "2026-03-04T00:00:00.000Z";
    assert_eq!(ship.said_by("alice").await[2..], ["Pier 3 is deep", "Likes tea"]);
    assert_eq!(json!(ship.column("/v1/beliefs", "original_date").await), json!([day, day, null, null]));
    assert_eq!(
        ship.column("/v1/events", "data").await,
        [json!({"id": 7, "probe": "aft", "celsius": 41}), json!({"number": "-12345678901234567890123", "small": 7})]
    );
}

#[tokio::test]
async fn a_spreadsheets_columns_are_guessed_or_mapped_and_its_dates_read_as_typed() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("alice").await;
    let sheet = "Notes;;\n\nWer;Aussage;Sicher;Tag\nLena;Das Tor schließt um zehn;75%;04.03.2026\n";
    fs::write(ship.file("sheet.csv"), sheet).unwrap();
    let guessed = ship.qdctl("import sheet.csv --agent alice --preview").json().await;
    assert_eq!(guessed["items"][0]["text"], "Das Tor schließt um zehn");
    assert_eq!(guessed["columns"][2], json!({"name": "Sicher", "field": "ignore", "example": "75%", "left_out": 1}));
    assert_eq!(guessed["notes"][1], "Left out: values of Wer, Sicher, Tag.");
    assert_eq!(guessed["notes"][2], "Left out: 1 row above the header.");

    ship.qdctl("import sheet.csv --agent alice --map Wo=scope").fails("no column or member \"Wo\"").await;
    ship.qdctl("import sheet.csv --agent alice --map sicher=confidence --map Tag=original_date --map Wer=details")
        .prints()
        .await;
    let gate = ship.item(&ship.copy_of("Tor").await).await;
    assert_eq!(json!([gate["confidence"], gate["original_date"]]), json!([0.75, "2026-03-04T00:00:00.000Z"]));
    assert_eq!(gate["support"][0]["data"], json!({"Wer": "Lena"}));

    let dated = |dates: [&str; 2]| format!("Note,Date\nFirst,\"{}\"\nSecond,\"{}\"", dates[0], dates[1]);
    assert_eq!(counts(&ship.import("agent=alice", &dated(["2026-03-04", "2026-03-21 14:30"])).await), [2, 0, 0, 0]);
    for dates in [
        ["04/03/2026", "21/03/2026 14:30:00"],
        ["3/4/2026", "3/21/2026 2:30 PM"],
        ["4 Mar 2026", "March 21, 2026, 14:30"],
        ["2026/03/04", "2026-03-21T09:30:00-05:00"],
        ["20260304", "Sat, 21 Mar 2026 14:30:00 +0000"],
    ] {
        assert_eq!(counts(&ship.import("agent=alice", &dated(dates)).await), [0, 0, 2, 0], "{dates:?}");
    }
}
