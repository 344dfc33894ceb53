//! Peers cosign the log, so that its owner can neither rewrite it nor show each another.

use std::{fs, path::Path};

use quarterdeck_node::{Brought, Clock, SystemClock, join_evidence, verify_evidence};
use quarterdeck_protocol::limits;
use serde_json::{Value, json};

use crate::support::{
    DAY, TestShip, carry, pair_apart,
    people::{Auditor, raises_no_alarm, says},
    settle, text, two_ships, until,
};

/// aurora, whose evidence shows its two peers as witnesses. Those do not know each other.
async fn star() -> [TestShip; 3] {
    let (a, b, c) = tokio::join!(TestShip::apart("aurora"), TestShip::apart("borealis"), TestShip::apart("cygnus"));
    // A verdict depends on how old the witnesses' word is, so time passes only where a test says.
    let start = SystemClock.now();
    [&a, &b, &c].iter().for_each(|ship| ship.clock.freeze(start));
    a.add_agent("alice").await;
    a.add_agent("arne").await;
    for peer in [&b, &c] {
        pair_apart(&a, peer, "trusted").await;
        peer.show_witnesses(&[&a]).await;
    }
    a.show_witnesses(&[&b, &c]).await;
    witness(&a, &[&b, &c]).await;
    [a, b, c]
}

async fn witness(ship: &TestShip, peers: &[&TestShip]) {
    for peer in peers {
        settle(&[ship, peer]).await;
    }
    for peer in peers {
        carry(ship, peer).await;
    }
}

/// Returns the receipt's id.
async fn decide(ship: &TestShip, conclusion: &str, verdict: &str) -> String {
    text(&ship.decide(&ship.tell("alice", "arne", conclusion).await, verdict).await["receipt_id"])
}

fn forks(first: &Path, second: &Path) -> Vec<String> {
    let joined = join_evidence([first, second], &Brought::default()).unwrap();
    assert!(joined.forks.is_empty() || !joined.valid);
    joined.forks
}

#[tokio::test]
async fn an_export_shows_the_witnesses_that_the_captain_chose_and_no_peer_hears_of_another() {
    let [a, b, c] = star().await;
    decide(&a, "The tide is out", "accept").await;
    witness(&a, &[&b, &c]).await;
    assert_eq!(a.column("/v1/witnesses", "size").await, [a.log_size().await; 2]);
    let report = a.audited(&Auditor::of(&a, &[], &[&b, &c], "all").await).await;
    raises_no_alarm(&report);
    assert_eq!(report.witnessed, Some(a.log_size().await));
    assert!(!b.holds(c.ship.did()) && !c.holds(b.ship.did()));

    let reviewer = a.with_token(&a.add_crew("Ana", "reviewer").await);
    reviewer.attempt("PUT", "/v1/witnesses/cygnus", json!({"shown": false})).await.refused_as("forbidden");
    a.put("/v1/witnesses/cygnus", json!({"shown": false})).await;
    witness(&a, &[&b, &c]).await;
    let file = fs::read_to_string(a.evidence("some.jsonl").await).unwrap();
    let witnessing = file.lines().filter(|line| line.starts_with("{\"cosigned") || line.starts_with("{\"held"));
    assert_eq!(witnessing.map(|line| line.contains(b.ship.did().as_str())).collect::<Vec<_>>(), [true, true]);
    let by_one = a.audited(&Auditor::of(&a, &[], &[&b, &c], "any").await).await;
    raises_no_alarm(&by_one);
    says(&by_one.ships_word, &["That cygnus was not shown another log"]);
    says(&a.audited(&Auditor::of(&a, &[], &[&b, &c], "all").await).await.faults, &["Too few", "cygnus"]);
}

#[tokio::test]
async fn an_owner_who_drops_a_witnessed_receipt_and_signs_the_log_again_is_named() {
    let [mut a, b, c] = star().await;
    let auditor = Auditor::of(&a, &[], &[&b, &c], "any").await;
    let share = a.tell("alice", "arne", "Wire the money").await;
    let rewritten = a.copy().await;
    a.decide(&share, "accept").await;
    witness(&a, &[&b, &c]).await;
    let honest = a.evidence("honest.jsonl").await;
    rewritten.clock.catch_up_with(&a.clock);
    rewritten.decide(&share, "reject").await;
    for filler in ["One", "Two", "Three"] {
        rewritten.believe("alice", filler).await;
    }
    rewritten.clock.shift(120);

    // With the cosignatures from before the receipt, with those from after it, and with none.
    says(&rewritten.audited(&auditor).await.faults, &["Your witnesses vouch for", "before the period ends"]);
    let newest: Vec<(String, String)> = {
        let db = a.database();
        let mut rows = db.prepare("SELECT name, json_array(head, cosignature) FROM cosignatures").unwrap();
        rows.query_map((), |row| row.try_into()).unwrap().map(Result::unwrap).collect()
    };
    for row in newest {
        let update = "UPDATE cosignatures SET head = ?2 ->> 0, cosignature = ?2 ->> 1 WHERE name = ?1";
        rewritten.database().execute(update, row).unwrap();
    }
    says(&rewritten.audited(&auditor).await.faults, &["borealis cosigned", "it was rewritten"]);
    rewritten.database().execute("DELETE FROM cosignatures", ()).unwrap();
    says(&rewritten.audited(&auditor).await.faults, &["Too few of your witnesses"]);

    let doctored = rewritten.evidence("doctored.jsonl").await;
    assert!(verify_evidence(&doctored, &Brought::default()).unwrap().valid, "alone, it is a log like any other");
    says(&forks(&honest, &doctored), &["signed two logs that differ"]);
    says(&forks(&doctored, &b.evidence("peer.jsonl").await), &["aurora showed borealis a signed log"]);
    settle(&[&rewritten, &b]).await;
    assert!(text(&rewritten.get("/v1/ship").await["halt_reason"]).contains("borealis holds a checkpoint"));
}

#[tokio::test]
async fn an_owner_who_shows_two_peers_different_logs_is_named() {
    let [mut for_b, b, c] = star().await;
    let auditor = Auditor::of(&for_b, &[], &[&b, &c], "all").await;
    let for_c = for_b.copy().await;
    for_c.clock.catch_up_with(&for_b.clock);
    for (face, peer, verdict) in [(&for_b, &b, "accept"), (&for_c, &c, "reject")] {
        decide(face, "Wire the money", verdict).await;
        witness(face, &[peer]).await;
        assert_eq!(peer.column("/v1/peers", "status").await, ["admitted"], "each peer sees one sound log");
        says(&face.audited(&auditor).await.faults, &["Your witnesses vouch for"]);
    }
    let (shown_to_b, shown_to_c) = (for_b.evidence("ours.jsonl").await, for_c.evidence("ours.jsonl").await);
    says(&forks(&shown_to_b, &shown_to_c), &["signed two logs that differ"]);
    says(&forks(&c.evidence("theirs.jsonl").await, &shown_to_b), &["aurora showed cygnus a signed log"]);
    let agreeing = join_evidence([&shown_to_b, &b.evidence("theirs.jsonl").await], &Brought::default()).unwrap();
    assert!(agreeing.valid);
    says(&agreeing.agreed, &["borealis was shown the same"]);
}

#[tokio::test]
async fn a_file_that_someone_else_changed_is_no_fork_and_two_honest_periods_agree() {
    let [a, ..] = star().await;
    let earlier = a.evidence("earlier.jsonl").await;
    a.clock.shift(60);
    decide(&a, "The tide is out", "accept").await;
    let later = a.evidence("later.jsonl").await;
    says(&join_evidence([&later, &earlier], &Brought::default()).unwrap().agreed, &["agree on the first"]);

    fs::write(&later, fs::read_to_string(&later).unwrap().replacen(r#""kind":"ledger""#, r#""kind":"event""#, 1))
        .unwrap();
    let joined = join_evidence([&earlier, &later], &Brought::default()).unwrap();
    assert!(!joined.valid && joined.forks.is_empty(), "{:?}", joined.forks);
}

#[tokio::test]
async fn rotations_moves_and_a_lost_key_raise_no_alarm_on_either_side() {
    let [mut a, mut b, c] = star().await;
    let auditor = Auditor::of(&a, &[], &[&b, &c], "all").await;
    for ship in [&mut a, &mut b] {
        ship.post("/v1/keys/rotate", Value::Null).await;
        *ship = ship.move_in(&ship.move_out().await).await.unwrap();
    }
    witness(&a, &[&b, &c]).await;
    raises_no_alarm(&a.audited(&auditor).await);
    a.recover(json!({"reason": "lost"})).await;
    witness(&a, &[&b, &c]).await;
    raises_no_alarm(&a.audited(&auditor).await);
}

#[tokio::test]
async fn a_restore_is_a_gap_with_the_size_that_was_witnessed_and_the_owner_cannot_hide_it() {
    let [mut a, b, c] = star().await;
    let auditor = Auditor::of(&a, &[], &[&b, &c], "all").await;
    let before = b.evidence("before.jsonl").await;
    let (kept, backup) = (a.log_size().await, b.file("aurora.qdbackup"));
    fs::copy(a.backup().await, &backup).unwrap();
    decide(&a, "Wire the money", "accept").await;
    witness(&a, &[&b]).await;
    let witnessed = a.log_size().await;
    a.go_back_to(&backup).await;
    witness(&a, &[&b, &c]).await;
    a.post("/v1/ship/resume", Value::Null).await;
    witness(&a, &[&b, &c]).await;

    let report = a.audited(&auditor).await;
    assert!(report.valid && !report.complete, "{:?}", report.faults);
    let [gap] = &report.gaps[..] else { panic!("{:?}", report.warnings) };
    assert_eq!(
        (gap.kept, gap.witnessed_before, gap.witnessed_by.as_deref()),
        (Some(kept), Some(witnessed), Some("borealis"))
    );
    assert_eq!(forks(&a.evidence("after.jsonl").await, &before), [""; 0]);

    for edit in ["json_remove(cosignature, '$.earlier')", "json_set(cosignature, '$.earlier.heads', json('[]'))"] {
        let db = a.database();
        db.execute_batch(&format!(
            "CREATE TEMP TABLE whole AS SELECT * FROM cosignatures; UPDATE cosignatures SET cosignature = {edit}"
        ))
        .unwrap();
        says(&a.audited(&auditor).await.faults, &["borealis"]);
        db.execute_batch("INSERT OR REPLACE INTO cosignatures SELECT * FROM whole").unwrap();
    }
}

#[tokio::test]
async fn a_restored_witness_cosigns_under_a_new_key() {
    let [a, mut b, c] = star().await;
    let trusting_the_old_key = Auditor::of(&a, &[], &[&b], "all").await;
    let backup = c.file("borealis.qdbackup");
    fs::copy(b.backup().await, &backup).unwrap();
    b.go_back_to(&backup).await;
    decide(&a, "The tide is out", "accept").await;
    witness(&a, &[&b]).await;
    assert!(!a.audited(&trusting_the_old_key).await.valid);
    raises_no_alarm(&a.audited(&Auditor::of(&a, &[], &[&b], "all").await).await);
}

#[tokio::test]
async fn an_export_is_witnessed_to_its_last_entry_whichever_ship_dials() {
    let (aurora, borealis) = two_ships("trusted").await;
    for (ship, agent, peer) in [(&aurora, "agent_alice", &borealis), (&borealis, "agent_bob", &aurora)] {
        ship.show_witnesses(&[peer]).await;
        until("the witness's key", async || peer.get("/v1/witnesses").await["own_key"].as_str().map(drop)).await;
        let auditor = Auditor::of(ship, &[], &[peer], "all").await;
        // On a busy machine, an answer can take longer than an export waits.
        let mut tries = 0..5;
        let report = loop {
            ship.believe(agent, "News").await;
            let report = ship.audited(&auditor).await;
            if report.witnessed == Some(report.size) || tries.next().is_none() {
                break report;
            }
        };
        raises_no_alarm(&report);
        assert_eq!(report.witnessed, Some(report.size));
    }
}

#[tokio::test]
async fn an_idle_link_witnesses_both_logs_by_itself() {
    let (aurora, borealis) = two_ships("trusted").await;
    aurora.believe("agent_alice", "Nobody is told").await;
    borealis.believe("agent_bob", "Nobody is told").await;
    for ship in [&aurora, &borealis] {
        let size = ship.log_size().await;
        until("a cosignature", async || {
            (ship.column("/v1/witnesses", "size").await[0].as_u64() >= Some(size)).then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn evidence_holds_acts_and_runs_but_no_watched_word() {
    let [a, ..] = star().await;
    a.put("/v1/settings/scan", json!({"words": ["Project Heron"]})).await;
    a.add_crew("Ana", "reviewer").await;
    a.token_for("Ana").await;
    a.post("/v1/intents", json!({"agent": "alice", "intent": "NOW", "params": {}})).await;
    let file = a.evidence("evidence.jsonl").await;
    let (lines, report) = (fs::read_to_string(&file).unwrap(), verify_evidence(&file, &Brought::default()).unwrap());
    assert!(lines.contains("Captain replaced the token of Ana") && !lines.contains("Heron"));
    assert!(report.complete && report.runs == 1, "{:?}", report.faults);
    assert_eq!(report.acts, a.list("/v1/acts").await.len() as u64);

    let as_format_7_wrote_it =
        "UPDATE log SET content = json_set(content, '$.after.words', json_array('Project Heron'))
        WHERE content ->> 'action' = 'settings.scan'";
    a.database().execute(as_format_7_wrote_it, ()).unwrap();
    let file = a.evidence("older.jsonl").await;
    let report = verify_evidence(&file, &Brought::default()).unwrap();
    assert!(!fs::read_to_string(file).unwrap().contains("Heron") && report.valid && !report.complete);
    says(&report.warnings, &["withholds the text of 1"]);

    let key = text(&a.get("/v1/ship").await["key_id"]).replace('#', "%23");
    let exposed = a.row(&format!("/v1/keys/exposure?key_id={key}"), |entry| entry["kind"] == "run").await;
    assert_eq!(exposed["status"], "NOW");
}

/// aurora has had a decision witnessed, and its owner still has the folder from before it. Returns the decision's period too.
async fn with_an_old_copy() -> ([TestShip; 3], Auditor, String) {
    let [mut a, b, c] = star().await;
    let auditor = Auditor::of(&a, &[], &[&b], "all").await;
    let old = a.copy().await;
    a.clock.shift(DAY);
    let since = a.clock.now();
    decide(&a, "Wire the money", "reject").await;
    witness(&a, &[&b]).await;
    let period = format!("?since={since}&until={}", a.clock.now());
    old.clock.catch_up_with(&a.clock);
    old.clock.shift(DAY);
    ([old, b, c], auditor, period)
}

#[tokio::test]
async fn going_back_to_a_copy_of_the_folder_is_a_gap_in_every_period_that_it_may_touch() {
    let ([mut a, b, _], auditor, period) = with_an_old_copy().await;
    a.recover(json!({"reason": "lost"})).await;
    witness(&a, &[&b]).await;
    a.clock.shift(DAY);
    let afterwards = format!("?since={}", a.clock.now());
    witness(&a, &[&b]).await;
    for (query, complete) in [("", false), (&period, false), (&afterwards, true)] {
        let report = verify_evidence(&a.evidence_of(query, "part.jsonl").await, &auditor.brought).unwrap();
        assert!(report.valid && report.complete == complete, "{query}: {:?} {:?}", report.faults, report.warnings);
        says(&report.warnings, &["recovered from a copy of", "borealis had witnessed", "went missing"]);
    }
}

#[tokio::test]
async fn more_recoveries_than_a_witness_lists_do_not_bury_a_gap() {
    let ([mut a, b, _], auditor, _) = with_an_old_copy().await;
    for _ in 0..=limits::EARLIER_LOGS_WITNESSED {
        a.recover(json!({"reason": "lost"})).await;
        witness(&a, &[&b]).await;
    }
    let report = a.audited(&auditor).await;
    assert!(report.valid && !report.complete, "{:?}", report.faults);
    says(&report.warnings, &["recovered so often that borealis"]);
}

#[tokio::test]
async fn a_restore_after_the_period_shows_with_no_witness_and_without_its_act() {
    let [mut a, b, _] = star().await;
    let backup = b.file("aurora.qdbackup");
    fs::copy(a.backup().await, &backup).unwrap();
    a.clock.shift(DAY);
    let period = format!("?until={}", a.clock.now());
    a.clock.shift(DAY);
    a.go_back_to(&backup).await;
    let verify = async || verify_evidence(&a.evidence_of(&period, "part.jsonl").await, &Brought::default()).unwrap();
    let report = verify().await;
    assert!(report.valid && !report.complete && report.witnesses.is_empty());
    says(&report.warnings, &["restored from a backup", "No witness"]);

    a.database().execute("UPDATE log SET content = '{}' WHERE content ->> 'action' = 'keys.recover'", ()).unwrap();
    let report = verify().await;
    assert!(report.valid && !report.complete, "{:?}", report.faults);
    says(&report.warnings, &["does not say what the ship went on from"]);
}

#[tokio::test]
async fn records_under_a_compromised_key_are_something_to_ask_about() {
    let [mut a, ..] = star().await;
    decide(&a, "Wire the money", "accept").await;
    a.recover(json!({"reason": "compromised"})).await;
    says(&a.audited(&Auditor::of(&a, &[], &[], "").await).await.warnings, &["declared compromised signed 2 records"]);
}

#[tokio::test]
async fn an_export_from_an_old_copy_cannot_pass_for_a_period_that_goes_on_after_it() {
    let [mut a, b, _] = star().await;
    let auditor = Auditor::of(&a, &[], &[&b], "all").await;
    let old = a.copy().await;
    a.clock.shift(30);
    let since = a.clock.now();
    decide(&a, "Wire the money", "accept").await;
    a.clock.shift(30);
    let until = a.clock.now();
    a.clock.shift(30);
    old.clock.catch_up_with(&a.clock);
    let verify =
        async |query: String| verify_evidence(&old.evidence_of(&query, "old.jsonl").await, &auditor.brought).unwrap();

    for query in [format!("?until={until}"), String::new()] {
        let report = verify(query).await;
        assert!(report.valid && !report.complete, "{:?}", report.faults);
        says(&report.warnings, &["Nothing is proved of the time between"]);
    }
    says(&verify(format!("?since={since}&until={until}")).await.faults, &["before the period begins"]);
    let first = old.evidence("old.jsonl").await;
    a.clock.shift(DAY);
    a.believe("alice", "In the next period").await;
    let next = a.evidence_of(&format!("?since={until}"), "next.jsonl").await;
    let joined = join_evidence([&first, &next], &Brought::default()).unwrap();
    says(&joined.not_compared, &["are in neither file"]);
}
