//! Questions about long conversations, from the LoCoMo benchmark. Each names the turns that answer it.

use std::{collections::HashMap, fs};

use serde_json::{Value, json};

use crate::support::{TestShip, text};

/// The number of the sitting, then of the turn.
fn place(id: &str) -> Vec<u32> {
    id[1..].split(':').map(|number| number.parse().unwrap()).collect()
}

/// How many of the questions find evidence in the first ten results, and how many there are.
async fn answered(ship: &TestShip, agent: &str, conversation: &Value, is_in_order: bool) -> (usize, usize) {
    let agent = ship.with_token(&ship.add_agent(agent).await);
    let mut turns = Vec::from_iter(conversation["turns"].as_object().unwrap());
    turns.sort_by_key(|(id, _)| place(id));
    if !is_in_order {
        fastrand::Rng::with_seed(1).shuffle(&mut turns);
    }
    let lines = turns.iter().map(|(_, said)| format!("{}\n", json!({"conclusion": said, "confidence": 1})));
    assert_eq!(agent.send("POST", "/v1/import", Some(lines.collect::<String>().into())).await.status, 200);
    let ids = agent.column("/v1/beliefs", "id").await;
    assert_eq!(ids.len(), turns.len());
    let turn_of: HashMap<_, _> = ids.iter().rev().map(text).zip(turns.iter().map(|(id, _)| id.as_str())).collect();

    let questions = conversation["questions"].as_array().unwrap();
    let mut found = 0;
    for question in questions {
        let query = serde_urlencoded::to_string([("ask", &*text(&question["question"])), ("limit", "10")]).unwrap();
        let best = agent.get(&format!("/v1/beliefs?{query}")).await;
        let evidence = question["evidence"].as_array().unwrap();
        let is_evidence = |hit: &Value| evidence.iter().any(|id| id == turn_of[&text(&hit["id"])]);
        found += usize::from(best["beliefs"].as_array().unwrap().iter().any(is_evidence));
    }
    (found, questions.len())
}

#[tokio::test]
async fn two_questions_in_three_find_their_evidence_in_the_first_ten() {
    let Some(folder) = super::folder("locomo") else { return };
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "json"));
    for is_in_order in [true, false] {
        let ship = TestShip::apart("aurora").await;
        let (mut found, mut asked) = (0, 0);
        for (number, file) in files.iter().enumerate() {
            let counts = answered(&ship, &format!("agent_{number}"), &super::json(file), is_in_order).await;
            (found, asked) = (found + counts.0, asked + counts.1);
        }
        println!("in order: {is_in_order}; found: {found} of {asked}");
        assert!(asked > 0 && found * 100 >= asked * 66, "{found} of {asked}");
    }
}
