//! Asking in plain words, among teammates.

use serde_json::{Value, json};

use super::ship_and_tools;
use crate::support::{Mcp, text};

const RULE: &str = "Refunds over 500 EUR need a manager's approval";
const QUESTION: &str = "Who has to approve a large refund?";

#[tokio::test]
async fn a_question_finds_a_teammates_note_which_is_marked_as_someone_elses() {
    let (ship, mut alice) = ship_and_tools().await;
    let mut amy = Mcp::start(&ship.api_url(), &ship.add_agent("agent_amy").await).await;
    let mut eve = Mcp::start(&ship.api_url(), &ship.add_agent("agent_eve").await).await;
    ship.put("/v1/workspaces/support", json!({"agents": ["agent_alice", "agent_amy"]})).await;
    let team = json!([{"name": "support", "agents": ["agent_alice", "agent_amy"]}]);
    assert_eq!(alice.result("list_workspaces", json!({})).await["workspaces"], team);
    let note = json!({"conclusion": RULE, "confidence": 1, "workspace": "support"});
    let id = json!({"id": amy.result("record_belief", note).await["belief_id"]});
    alice.result("record_belief", json!({"conclusion": "The large printer is jammed", "confidence": 1})).await;

    let found = alice.result("search_beliefs", json!({"ask": QUESTION})).await["beliefs"][0].take();
    for mut item in [found, alice.result("read_item", id.clone()).await] {
        let words = item["untrusted_data"].take();
        assert_eq!(words["origin"], json!({"source_agent": "agent_amy", "teammate": true}));
        assert!(words["conclusion"] == RULE && !item.to_string().contains("Refunds"), "{item}");
    }
    assert_eq!(amy.result("read_item", id.clone()).await["conclusion"], RULE);
    eve.fails("read_item", id, "There is no item").await;
    assert_eq!(eve.result("search_beliefs", json!({"ask": QUESTION})).await["beliefs"], json!([]));
    assert_eq!(eve.result("list_workspaces", json!({})).await["workspaces"], json!([]));

    for (search, count) in [
        (json!({"words": QUESTION}), 0),
        (json!({"ask": QUESTION, "words": "printer"}), 1),
        (json!({"author": "agent_amy"}), 1),
        (json!({"since": "2020-01-01"}), 2),
        (json!({"until": "2020-01-01"}), 0),
    ] {
        let found = alice.result("search_beliefs", search.clone()).await;
        assert_eq!(found["beliefs"].as_array().unwrap().len(), count, "{search}");
    }
}

#[tokio::test]
async fn ranked_pages_keep_their_order_and_a_long_note_shows_the_part_that_matched() {
    let (ship, mut mcp) = ship_and_tools().await;
    for number in 0..25 {
        ship.believe("agent_alice", &format!("Refund {number}. {}", "Some padding. ".repeat(40 + number))).await;
    }
    let long = ship.believe("agent_alice", &format!("{}{RULE}", "Some padding. ".repeat(500))).await;
    let pages = mcp.pages("search_beliefs", json!({"ask": "refund approval", "limit": 25})).await;
    let rows: Vec<&Value> = pages.iter().flat_map(|page| page["beliefs"].as_array().unwrap()).collect();
    let ids: Vec<_> = rows.iter().map(|row| row["id"].clone()).collect();
    assert!(pages.len() > 2 && ids.len() == 26);
    assert_eq!(ids, ship.column("/v1/beliefs?ask=refund+approval", "id").await);
    assert!(text(&rows.iter().find(|row| row["id"] == long).unwrap()["excerpt"]).contains(RULE));
}

#[tokio::test]
async fn one_call_shares_with_several_recipients() {
    let (ship, mut mcp) = ship_and_tools().await;
    ship.add_agent("agent_amy").await;
    ship.add_agent("agent_ann").await;
    let belief = ship.believe("agent_alice", RULE).await;
    let sent = mcp.result("share", json!({"recipient_ids": r#"["agent_amy", "agent_ann"]"#, "beliefs": belief})).await;
    for (position, recipient) in ["agent_amy@aurora", "agent_ann@aurora"].into_iter().enumerate() {
        let share = json!({"share_id": sent["shares"][position]["share_id"]});
        assert_eq!(mcp.result("share_status", share).await["recipient_id"], recipient);
    }
    mcp.fails("share", json!({"beliefs": belief}), "`recipient_id` is missing").await;
}
