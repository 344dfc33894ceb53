//! Anyone can be shown that a ledger is whole, or where it is not.

use std::fs;

use quarterdeck_protocol::{Time, identity::ledger::Block, json::canonical};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{TestShip, settle, two_ships, two_ships_apart, until};

fn blocks(db: &Connection) -> Vec<Block> {
    let mut rows = db.prepare("SELECT block FROM ledger ORDER BY idx").unwrap();
    rows.query_map((), |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?).unwrap()))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

/// Rewrites the stored ledger. With `mend`, indexes, links and hashes are made to fit again.
fn rewrite(db: &Connection, mut blocks: Vec<Block>, mend: bool) {
    for at in 1..if mend { blocks.len() } else { 0 } {
        (blocks[at].index, blocks[at].previous_hash) = (at as u64, blocks[at - 1].hash);
        blocks[at].hash = blocks[at].computed_hash();
    }
    db.execute("DELETE FROM ledger WHERE idx >= ?", [blocks.len() as i64]).unwrap();
    for (at, block) in (0_i64..).zip(&blocks) {
        db.execute(
            "UPDATE ledger SET block = ?, hash = ? WHERE idx = ?",
            (canonical(block), block.hash.to_string(), at),
        )
        .unwrap();
    }
}

#[tokio::test]
async fn an_edited_removed_reordered_or_cut_off_block_is_found_by_the_ship_and_by_its_peer() {
    type Tamper = fn(&mut Vec<Block>);
    let tamperings: [(&str, Tamper); 5] = [
        ("renamed", |blocks| blocks[4].credential.as_mut().unwrap()["credentialSubject"]["name"] = "agent_eve".into()),
        ("backdated", |blocks| blocks[4].time = Time::default()),
        ("removed", |blocks| drop(blocks.remove(4))),
        ("reordered", |blocks| blocks.swap(4, 5)),
        ("cut off", |blocks| blocks.truncate(4)),
    ];
    for (name, tamper) in tamperings {
        for mend in [false, true] {
            let (aurora, borealis) = two_ships_apart("trusted").await;
            for number in 3..8 {
                aurora.add_agent(&format!("agent_{number}")).await;
            }
            settle(&[&aurora, &borealis]).await;
            let mut ledger = blocks(&aurora.database());
            tamper(&mut ledger);
            rewrite(&aurora.database(), ledger, mend);

            borealis.post("/v1/ledger/fetch", json!({"peer": "aurora"})).await;
            settle(&[&aurora, &borealis]).await;
            for (ship, whose) in [(&aurora, json!({})), (&borealis, json!({"peer": "aurora"}))] {
                let verdict = ship.post("/v1/ledger/verify", whose).await;
                assert_eq!(
                    [&verdict["valid"], &verdict["first_bad_index"]],
                    [&json!(false), &json!(4)],
                    "{name}, {mend}: {verdict}"
                );
            }
        }
    }
}

#[tokio::test]
async fn a_ship_never_signs_over_a_ledger_that_was_tampered_with() {
    let mut ship = TestShip::apart("aurora").await;
    for name in ["agent_alice", "agent_bob"] {
        ship.add_agent(name).await;
    }
    rewrite(&ship.database(), blocks(&ship.database())[..3].to_vec(), true);
    ship.reopen().await;
    ship.post("/v1/beliefs", json!({"agent": "agent_alice", "conclusion": "Life goes on", "confidence": 1})).await;
    assert_eq!(ship.post("/v1/ledger/verify", Value::Null).await["first_bad_index"], 3);
    ship.post("/v1/agents", json!({"name": "agent_carol"})).await;
    assert_eq!(ship.post("/v1/ledger/verify", Value::Null).await["first_bad_index"], 3);
}

#[tokio::test]
async fn a_peers_ledger_is_fetched_in_pages_past_probos_cap_and_its_certificates_are_checked() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.post("/v1/peers/aurora/pause", Value::Null).await;
    let birth = async |number| aurora.add_agent(&format!("agent_{number}")).await;
    futures_util::future::join_all((0..1_030).map(birth)).await;
    assert_eq!(borealis.qdctl("ledger fetch aurora").json().await["held"], 1_033);
    assert!(borealis.qdctl("ledger verify --peer aurora").prints().await.starts_with("Valid: 1033 blocks"));
    assert_eq!(borealis.qdctl("ledger list agent_alice --peer aurora").json().await["blocks"][0]["index"], 2);

    let certificate = aurora.qdctl("ledger export 2").prints().await;
    fs::write(borealis.file("birth.json"), format!("\u{feff}{}", certificate.replace('\n', "\r\n"))).unwrap();
    assert_eq!(borealis.qdctl("ledger check birth.json").json().await["ledger_index"], 2);
    fs::write(borealis.file("birth.json"), certificate.replace("ensign", "admiral")).unwrap();
    borealis.qdctl("ledger check birth.json").fails("does not verify").await;

    aurora.database().execute("UPDATE ledger SET block = 'scribble' WHERE idx = 700", ()).unwrap();
    aurora.qdctl("ledger verify").fails("Block 700").await;
}

#[tokio::test]
async fn fetching_a_ledger_from_a_peer_that_is_off_keeps_the_verified_copy_and_says_why_it_waits() {
    let (mut aurora, borealis) = two_ships("trusted").await;
    let held = borealis.qdctl("ledger fetch aurora").json().await["held"].as_u64().unwrap();
    aurora.reopen().await;
    aurora.add_agent("agent_late").await;
    borealis.qdctl("ledger fetch aurora").fails("waits for the link").await;
    let status = borealis.get("/v1/ledger/status?peer=aurora").await;
    assert_eq!(json!([status["held"], status["fetching"], status["waiting"]]), json!([held, false, true]));
    assert_eq!(borealis.post("/v1/ledger/verify", json!({"peer": "aurora"})).await["valid"], true);

    aurora.serve().await;
    until("the fetch", async || {
        (borealis.get("/v1/ledger/status?peer=aurora").await["held"] == held + 1).then_some(())
    })
    .await;
    assert_eq!(borealis.post("/v1/ledger/verify", json!({"peer": "aurora"})).await["length"], held + 1);
}
