//! Results stay short whatever the items' size, and nothing is out of reach for it. `Mcp::result` checks the cap.

use serde_json::{Value, json};

use super::ship_and_tools;
use crate::support::{
    Mcp,
    outgoing::{BOB, token_of},
    secrets, text, two_ships,
};

/// Nearly as large as an item may be, in characters that JSON escapes or that take several bytes.
fn huge(mark: usize) -> String {
    format!("{mark} {}", "\"深\"\n😀 tide\\".repeat(12_000))
}

fn rows(pages: &[Value], plural: &str) -> Vec<Value> {
    pages.iter().flat_map(|page| page[plural].as_array().unwrap().clone()).collect()
}

fn ids(rows: &[Value]) -> Vec<String> {
    rows.iter().map(|row| text(&row["id"])).collect()
}

/// All parts of a long record, joined. `part` is a pointer to where each result has its own.
async fn joined(mcp: &mut Mcp, id: &Value, part: &str) -> Value {
    let pages = mcp.pages("read_item", json!({"id": id})).await;
    assert!(pages.len() > 1 && pages.iter().all(|page| page["cut"].is_string()));
    serde_json::from_str(&pages.iter().map(|page| text(page.pointer(part).unwrap())).collect::<String>()).unwrap()
}

#[tokio::test]
async fn a_search_gives_what_a_model_needs_and_no_hash_or_did() {
    let (ship, mut mcp) = ship_and_tools().await;
    let belief = ship.believe("agent_alice", "The tide turns at six").await;
    let found = mcp.result("search_beliefs", json!({"words": "tide"})).await;
    let row = json!({
        "id": belief, "belief_id": belief, "conclusion": "The tide turns at six", "confidence": 0.9,
        "created_at": ship.list("/v1/beliefs").await[0]["created_at"],
    });
    assert_eq!(found, json!({"beliefs": [row], "next": null}));
}

#[tokio::test]
async fn huge_items_are_cut_and_paging_and_reading_lose_nothing() {
    let (ship, mut mcp) = ship_and_tools().await;
    for mark in 0..30 {
        let conclusion = if mark % 10 == 0 { huge(mark) } else { format!("{mark} {}", "tide ".repeat(190)) };
        mcp.result("record_belief", json!({"conclusion": conclusion, "confidence": 1})).await;
    }
    let pages = mcp.pages("search_beliefs", json!({"limit": 1000})).await;
    assert!(pages.len() > 3 && pages[..pages.len() - 1].iter().all(|page| page["cut"].is_string()));
    let found = rows(&pages, "beliefs");
    assert_eq!(ids(&found), ids(&ship.list("/v1/beliefs").await));
    let first = &found[29];
    assert!(first["cut"].is_string() && first["conclusion"].is_null() && text(&first["excerpt"]).starts_with("0 \"深"));
    assert_eq!(joined(&mut mcp, &first["id"], "/part").await["conclusion"], huge(0));
    assert_eq!(mcp.result("read_item", json!({"id": found[0]["id"]})).await["conclusion"], found[0]["conclusion"]);
    mcp.fails("read_item", json!({"id": first["id"], "cursor": "99999999"}), "`cursor`").await;

    let wide: Value = (0..10_000).map(|number| (format!("member{number}"), json!(number))).collect();
    let event = mcp.result("record_event", json!({"type": "wide", "data": wide})).await["event_id"].take();
    assert!(mcp.result("search_events", json!({})).await["events"][0]["cut"].is_string());
    assert_eq!(joined(&mut mcp, &event, "/part").await["data"], wide);
}

#[tokio::test]
async fn a_large_share_fits_in_every_tool_and_stays_marked_as_someone_elses_when_cut() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    let mut alice = Mcp::start(&aurora.api_url(), &token_of(&aurora, "agent_alice").await).await;
    let mut bob = Mcp::start(&borealis.api_url(), &token_of(&borealis, "agent_bob").await).await;
    let mut beliefs = vec![aurora.believe("agent_alice", &huge(0)).await];
    for mark in 1..250 {
        beliefs.push(aurora.believe("agent_alice", &format!("Note {mark}")).await);
    }
    let share = json!({"recipient_id": BOB, "beliefs": beliefs});
    assert_eq!(ids(&rows(&alice.pages("preview_share", share.clone()).await, "items")), beliefs);
    let sent = alice.result("share", share).await["share_id"].take();
    aurora.sent(&text(&sent), "accepted").await;
    assert_eq!(alice.result("share_status", json!({"share_id": sent})).await["status"], "accepted");
    let entries = rows(&alice.pages("read_feed", json!({})).await, "entries");
    assert_eq!(entries.len(), aurora.list("/v1/feed?agent=agent_alice").await.len());

    let arrival = bob.result("read_feed", json!({})).await["entries"][0].take();
    assert!(arrival["cut"].is_string() && arrival["beliefs"].as_array().unwrap().len() < 250, "{arrival}");
    let whole = joined(&mut bob, &arrival["id"], "/untrusted_data/part").await;
    assert_eq!(whole["beliefs"].as_array().unwrap().len(), 250);
    let copy = bob.result("search_beliefs", json!({"words": "tide"})).await["beliefs"][0].take();
    assert!(copy["excerpt"].is_null() && text(&copy["untrusted_data"]["excerpt"]).contains("tide"), "{copy}");
    let whole = joined(&mut bob, &copy["id"], "/untrusted_data/part").await;
    assert_eq!(whole["untrusted_data"]["conclusion"], huge(0));

    let mut leaky = Vec::new();
    for _ in 0..50 {
        let data = [secrets::aws_key(), secrets::card_number(), secrets::url_with_password()];
        leaky.push(aurora.event(json!({"agent": "agent_alice", "type": "run", "data": data})).await);
    }
    let share = json!({"recipient_id": BOB, "events": leaky});
    let held = alice.result("share", share.clone()).await;
    let id = json!({"share_id": held["share_id"]});
    for result in [held, alice.result("preview_share", share).await, alice.result("share_status", id.clone()).await] {
        assert!(result["status"] == "held" && result["finding_count"] == 150, "{result}");
        assert!(text(&result["cut"]).contains("findings") && result["findings"][0]["kind"].is_string(), "{result}");
    }
    assert_eq!(alice.result("cancel_share", id).await["status"], "cancelled");
}

#[tokio::test]
async fn a_long_list_of_recipients_comes_in_pages() {
    let (ship, mut mcp) = ship_and_tools().await;
    for number in 0..60 {
        ship.add_agent(&format!("agent_{number}")).await;
    }
    let listed = rows(&mcp.pages("list_recipients", json!({})).await, "recipients");
    let addresses: Vec<_> = listed.iter().map(|row| row["address"].clone()).collect();
    assert!(addresses.len() >= 60 && addresses.contains(&json!("agent_59@aurora")), "{addresses:?}");
}
