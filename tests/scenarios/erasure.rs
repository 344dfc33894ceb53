//! Erasure of an item, by subject and by age, and what it must not leave behind.

use std::fs;

use quarterdeck_node::{Brought, verify_evidence};
use serde_json::{Value, json};

use crate::support::{
    DAY, Fleet, TestShip, assert_log_is_whole, carry, http, mail, outgoing::token_of, secrets, text, two_ships, until,
};

const SUBJECT: &str = "Zyxwvut Qponmlk";

fn holds_subject(ship: &TestShip) -> bool {
    ["Zyxwvut", "zyxwvut", "ZYXWVUT"].iter().any(|spelling| ship.holds(spelling))
}

async fn attach(ship: &TestShip, agent: &str, content: Vec<u8>) -> Value {
    ship.send("POST", &format!("/v1/attachments?name=notes.txt&agent={agent}"), Some(content)).await.json()
}

fn rows(ship: &TestShip, table: &str) -> i64 {
    ship.database().query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn erasing_a_foreign_belief_keeps_its_origin_and_takes_every_agents_copy() {
    let fleet = Fleet::new().await;
    fleet.b.add_agent("bill").await;
    fleet.settle().await;
    let (belief, _) = fleet.alice_tells_bob("Zyxwvut has gout").await;
    fleet.give(&fleet.a, &belief, "bill").await;
    let copy = fleet.b.copy_of("gout").await;
    let origin = fleet.b.item(&copy).await["foreign_origin"].take();

    assert_eq!(fleet.b.erase(&copy).await["erased"], 2);
    assert_eq!(fleet.b.item(&copy).await["foreign_origin"], origin);
    assert!(!holds_subject(&fleet.b));
    assert_eq!([fleet.b.told("bob", "erased").await.len(), fleet.b.told("bill", "erased").await.len()], [1, 1]);
}

#[tokio::test]
async fn a_repeated_call_never_returns_text_that_has_been_erased_since() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.decide(&aurora.tell("agent_alice", "agent_bob", "Zyxwvut has gout").await, "accept").await;
    let token = borealis.add_crew("Relief", "captain").await;
    let recall = async || {
        let request =
            http().post(borealis.api_url() + "/v1/recalls").bearer_auth(&token).header("Idempotency-Key", "once");
        let reply = request.json(&json!({"peer": "aurora"})).send().await.unwrap();
        (reply.status().as_u16(), reply.text().await.unwrap().contains("Zyxwvut"))
    };
    assert_eq!([recall().await, recall().await], [(200, true); 2]);
    borealis.erase(&borealis.copy_of("gout").await).await;
    assert_eq!(recall().await, (410, false));
    assert_eq!(borealis.list("/v1/withdrawals").await.len(), 2, "and it is not done twice");
}

#[tokio::test]
async fn erasing_during_a_peers_fetch_leaves_no_pieces_and_the_file_can_be_shared_later() {
    let fleet = Fleet::new().await;
    let content = "Zyxwvut ".repeat(100_000).into_bytes();
    let share = async || {
        let file = attach(&fleet.a, "alice", content.clone()).await;
        let event = fleet.a.event(json!({"agent": "alice", "type": "scan", "data": 1, "attachments": [file]})).await;
        let belief = json!({"agent": "alice", "conclusion": "Scanned", "confidence": 1, "supported_by": [event]});
        fleet.a.share(json!({"recipient_id": "bob", "beliefs": [fleet.a.belief(belief).await]})).await;
        (event, format!("/v1/attachments/{}", text(&file["hash"])))
    };
    let (event, _) = share().await;
    carry(&fleet.a, &fleet.b).await;
    carry(&fleet.b, &fleet.a).await;
    assert_eq!(rows(&fleet.b, "blob_chunks"), 1, "the fetch is under way");
    fleet.a.erase(&event).await;
    fleet.settle().await;
    assert_eq!(rows(&fleet.b, "blob_chunks"), 0);

    let (_, path) = share().await;
    fleet.settle().await;
    assert_eq!(fleet.b.send("GET", &path, None).await.text.len(), content.len());
}

#[tokio::test]
async fn an_upload_that_no_event_names_is_swept_after_a_week() {
    let ship = TestShip::apart("aurora").await;
    ship.add_agent("alice").await;
    attach(&ship, "alice", "Forgotten".into()).await;
    let named = attach(&ship, "alice", "Named".into()).await;
    ship.event(json!({"agent": "alice", "type": "scan", "data": 1, "attachments": [named]})).await;
    for (days, left) in [(6, 2), (2, 1)] {
        ship.clock.shift(days * DAY);
        ship.ship.sweep().await.unwrap();
        assert_eq!(rows(&ship, "blobs"), left);
    }
}

/// Puts the subject in every kind of place on aurora. Returns the id of the share that is held.
async fn scatter_subject(fleet: &Fleet) -> String {
    let (a, b) = (&fleet.a, &fleet.b);
    fleet.alice_tells_bob(&format!("{SUBJECT} has gout")).await;
    a.event(json!({"agent": "alice", "type": "mail", "data": {"to": {"zyxwvut.qponmlk@example.org": true}}})).await;
    let wide: Vec<u8> = format!("\u{feff}Dear {SUBJECT},").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [wide, format!("Dear {}", SUBJECT.to_uppercase()).into_bytes()] {
        let file = attach(a, "alice", content).await;
        a.event(json!({"agent": "alice", "type": "scan", "data": 1, "attachments": [file]})).await;
    }
    attach(a, "alice", format!("{SUBJECT}, and no event").into_bytes()).await;
    a.policy(json!([{"action": "review"}])).await;
    let [_pending, rejected, plain] = [
        b.tell("bob", "alice", &format!("Call {SUBJECT}")).await,
        b.tell("bob", "alice", &format!("Bill {SUBJECT}")).await,
        b.tell("bob", "alice", "Nothing personal").await,
    ];
    let (retracted, _) = fleet.alice_tells_bob("Unrelated").await;
    a.decide(&rejected, "reject").await;
    a.post(&format!("/v1/federation/inbox/{plain}/accept"), json!({"reason": format!("{SUBJECT} agrees")})).await;
    a.post(&format!("/v1/beliefs/{retracted}/retract"), json!({"reason": format!("{SUBJECT} objects")})).await;
    fleet.settle().await;
    let alice = a.with_token(&token_of(a, "alice").await);
    alice.ask("bob", json!(format!("{SUBJECT} {}", secrets::aws_key()))).await.id
}

#[tokio::test]
async fn an_erasure_by_subject_takes_every_place_that_its_preview_lists_and_the_evidence_still_verifies() {
    let fleet = Fleet::new().await;
    let held = scatter_subject(&fleet).await;
    let aurora = &fleet.a;
    aurora.believe("alice", "Zyxwvuts Qponmlk and Qponmlk are others").await;
    let size = aurora.log_size().await;
    let preview = aurora.post("/v1/erasures/preview", json!({"text": "zyxwvut  qponmlk"})).await;
    let counts = ["item_count", "share_count", "attachment_count", "feed_entry_count"].map(|count| &preview[count]);
    assert_eq!(counts, [5, 4, 3, 1], "{preview}");
    assert_eq!([&preview["peers"], &preview["kept"]], [&json!(["borealis"]), &json!([])]);
    assert_eq!(aurora.log_size().await, size);

    let erased = aurora.post("/v1/erasures", json!({"text": SUBJECT, "reason": "Case 17"})).await;
    assert!(erased["reason_count"] == preview["reason_count"] && !erased.to_string().contains("Zyxwvut"));
    assert_eq!(aurora.outgoing(&held).await["status"], "cancelled");
    assert_eq!(aurora.standing().await.len(), 3, "the others stand");
    aurora.erase(&aurora.copy_of("others").await).await;
    assert!(!holds_subject(aurora) && rows(aurora, "blobs") == 0);
    assert_log_is_whole(aurora, &aurora.stored()).await;
    fs::write(aurora.file("evidence.jsonl"), aurora.send("GET", "/v1/audit/export", None).await.text).unwrap();
    assert!(verify_evidence(&aurora.file("evidence.jsonl"), &Brought::default()).unwrap().complete);

    // The other ship keeps the reasons that it was told, until it erases the subject itself.
    fleet.b.post("/v1/erasures", json!({"text": SUBJECT})).await;
    fleet.settle().await;
    assert!(!holds_subject(&fleet.b) && !holds_subject(aurora));
}

#[tokio::test]
async fn a_reason_is_in_the_evidence_until_it_is_erased_and_a_rules_reason_is_said_to_stay() {
    let fleet = Fleet::new().await;
    fleet.b.policy(json!([{"action": "review"}])).await;
    let (_, share) = fleet.alice_tells_bob("First").await;
    fleet
        .b
        .post(&format!("/v1/federation/inbox/{share}/reject"), json!({"reason": format!("Not for {SUBJECT}")}))
        .await;
    let evidence = fleet.b.send("GET", "/v1/audit/export", None).await.text;
    assert!(evidence.contains(SUBJECT));
    fs::write(fleet.b.file("changed.jsonl"), evidence.replace(SUBJECT, "Someone Else")).unwrap();
    assert!(
        verify_evidence(&fleet.b.file("changed.jsonl"), &Brought::default()).unwrap().faults[0]
            .contains("(reason) was changed")
    );

    fleet.b.policy(json!([{"action": "reject", "reason": format!("Ask {SUBJECT}")}])).await;
    fleet.alice_tells_bob("Second").await;
    let kept = fleet.b.post("/v1/erasures", json!({"text": SUBJECT})).await["kept"].take();
    assert_eq!([&kept[0]["place"], &kept[0]["count"]], [&json!("Signed receipts and decisions"), &json!(1)]);
    assert_eq!(fleet.b.received(&share).await["receipts"][1]["reason"], Value::Null);
}

#[tokio::test]
async fn a_request_to_erase_shows_the_copies_that_came_another_way_before_they_go_too() {
    let fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob(&format!("{SUBJECT} has gout")).await;
    let first_copy = fleet.b.copy_of("gout").await;
    fleet.b.add_agent("dave").await;
    fleet.move_agent("alice", &fleet.a, &fleet.c).await;
    fleet.give(&fleet.c, &belief, "dave").await;
    fleet.b.add_agent("erin").await;
    fleet.give(&fleet.b, &text(&fleet.b.column("/v1/beliefs?agent=dave", "id").await[0]), "erin").await;
    fleet.c.post("/v1/erasures", json!({"text": SUBJECT})).await;
    fleet.settle().await;
    assert_eq!(fleet.b.column("/v1/beliefs", "id").await, [first_copy.as_str()], "cygnus did not give it");

    let id = fleet.b.column("/v1/withdrawals?status=awaits_us", "withdrawal_id").await.remove(0);
    let path = format!("/v1/withdrawals/{}", text(&id));
    let request = fleet.b.get(&path).await;
    assert_eq!(request["item_count"], 2, "dave's copy, and the one that he gave to erin");
    assert_eq!([&request["other_copy_count"], &request["other_copies"][0]["id"]], [&json!(1), &json!(first_copy)]);
    assert_eq!(fleet.b.post(&format!("{path}/erase"), Value::Null).await["other_copy_count"], 0);
    assert!(!holds_subject(&fleet.b));
}

#[tokio::test]
async fn peers_withdraw_at_once_and_their_captains_signed_answers_are_kept() {
    let fleet = Fleet::new().await;
    fleet.alice_tells_bob(&format!("{SUBJECT} has gout")).await;
    fleet.give(&fleet.b, &fleet.b.copy_of("gout").await, "carol").await;
    let erased = fleet.a.post("/v1/erasures", json!({"text": SUBJECT, "reason": "Case 17"})).await;
    fleet.settle().await;
    assert!(fleet.b.standing().await.is_empty() && fleet.c.standing().await.is_empty());
    assert!(holds_subject(&fleet.b) && fleet.b.get("/v1/overview").await["erasure_requests"] == 1);

    let path = format!("/v1/withdrawals/{}", text(&erased["withdrawal_id"]));
    let request = fleet.b.list("/v1/withdrawals?status=awaits_us").await.remove(0);
    assert_eq!([&request["from"], &request["reason"]], ["aurora", "Case 17"]);
    let answer = |verb| format!("/v1/withdrawals/{}/{verb}", text(&request["withdrawal_id"]));
    let reviewer = fleet.b.with_token(&fleet.b.add_crew("Night", "reviewer").await);
    reviewer.attempt("POST", &answer("erase"), Value::Null).await.refused("forbidden", "role");
    assert_eq!(fleet.a.get(&path).await["deliveries"][0]["erasure"], "asked");
    for (verb, outcome) in [("keep", "kept"), ("erase", "erased")] {
        fleet.b.post(&answer(verb), Value::Null).await;
        fleet.b.attempt("POST", &answer("keep"), Value::Null).await.refused("already_decided", "already");
        fleet.settle().await;
        let delivery = fleet.a.get(&path).await["deliveries"][0].take();
        assert!(delivery["erasure"] == outcome && delivery["answers"][0]["signature"].is_string(), "{delivery}");
        assert_eq!(holds_subject(&fleet.b), verb == "keep");
    }
    assert!(holds_subject(&fleet.c), "each captain decides");
}

#[tokio::test]
async fn an_answer_follows_the_text_through_another_erasure_and_a_restore() {
    let mut fleet = Fleet::new().await;
    fleet.b.policy(json!([{"action": "reject"}])).await;
    let (_, share) = fleet.alice_tells_bob(&format!("{SUBJECT} has gout")).await;
    let before = fleet.b.backup().await;
    fs::copy(before, fleet.a.file("before")).unwrap();
    let erased = fleet.a.post("/v1/erasures", json!({"text": SUBJECT})).await;
    fleet.settle().await;
    let path = format!("/v1/withdrawals/{}", text(&erased["withdrawal_id"]));
    let request = text(&fleet.b.list("/v1/withdrawals").await[0]["withdrawal_id"]);
    assert_eq!(fleet.b.get(&format!("/v1/withdrawals/{request}")).await["shares"], json!([share]));

    fleet.b.post("/v1/erasures", json!({"text": SUBJECT})).await;
    fleet.settle().await;
    assert_eq!(fleet.a.get(&path).await["deliveries"][0]["erasure"], "erased");
    fs::copy(fleet.b.backup().await, fleet.a.file("after")).unwrap();
    for (backup, answer) in [("after", "erased"), ("before", "asked")] {
        fleet.b.go_back_to(&fleet.a.file(backup)).await;
        fleet.settle().await;
        // The older backup knows nothing of the first restore, and must outrank it.
        if fleet.b.get("/v1/ship").await["state"] == "halted" {
            fleet.b.recover(json!({"reason": "lost"})).await;
            fleet.settle().await;
        }
        assert_eq!(fleet.a.get(&path).await["deliveries"][0]["erasure"], answer);
        assert_eq!(holds_subject(&fleet.b), answer == "asked");
    }
}

#[tokio::test]
async fn a_share_that_an_erasure_breaks_on_its_way_does_not_count_against_its_agent() {
    let fleet = Fleet::new().await;
    let share = fleet.a.tell("alice", "bob", "Soon gone").await;
    assert_eq!(mail(&fleet.a, &fleet.b).await.len(), 1, "it is tried, and the envelope is lost");
    fleet.a.erase(&fleet.a.copy_of("gone").await).await;
    fleet.settle().await;
    assert!(text(&fleet.a.outgoing(&share).await["reason"]).contains("erased on this ship"));
    assert_eq!(fleet.a.column("/v1/agents", "trust").await, [0.5]);
}

#[tokio::test]
async fn a_subject_that_is_too_short_or_in_its_own_reason_is_refused() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("alice").await;
    ship.believe("alice", &format!("{SUBJECT} has gout")).await;
    for (body, cause) in [
        (json!({"text": " x "}), "2 to 200"),
        (json!({"text": ".*"}), "a letter or a digit"),
        (json!({"text": SUBJECT, "reason": format!("For {SUBJECT}")}), "case number"),
    ] {
        ship.attempt("POST", "/v1/erasures", body).await.refused("bad_request", cause);
    }
    assert!(
        ship.qdctl(&format!("erase --subject '{SUBJECT}'")).prints().await.contains("gout") && holds_subject(&ship)
    );
    ship.qdctl(&format!("erase --subject '{SUBJECT}' --confirm")).prints().await;
    assert!(!holds_subject(&ship));
}

#[tokio::test]
async fn a_recall_or_an_erasure_makes_a_scheduled_backup_due_at_once() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("alice").await;
    let belief = ship.believe("alice", "Soon gone").await;
    ship.put("/v1/settings/backups", json!({"folder": ship.file("backups")})).await;
    let made = async |count| {
        until("a backup", async || {
            (ship.column("/v1/acts", "action").await.iter().filter(|action| *action == "backup.make").count() == count)
                .then_some(())
        })
        .await
    };
    made(1).await;
    ship.erase(&belief).await;
    made(2).await;
}

#[tokio::test]
async fn retention_erases_one_place_on_one_ship_after_its_days_and_is_off_by_default() {
    let mut fleet = Fleet::new().await;
    let note = async |fleet: &Fleet, conclusion, scope| {
        let belief =
            fleet.a.belief(json!({"agent": "alice", "conclusion": conclusion, "confidence": 1, "scope": scope})).await;
        fleet.give(&fleet.a, &belief, "bob").await;
    };
    note(&fleet, "Zyxwvut rang", "calls").await;
    note(&fleet, "Old and elsewhere", "notes").await;
    fleet.a.clock.shift(20 * DAY);
    note(&fleet, "Younger", "calls").await;
    fleet.a.clock.shift(11 * DAY);
    fleet.a.serve().await;
    assert_eq!(fleet.a.get("/v1/settings/retention").await["rules"], json!([]));
    fleet
        .a
        .attempt("PUT", "/v1/settings/retention", json!({"rules": [{"days": 30}]}))
        .await
        .refused("bad_request", "or a scope");

    let preview = fleet.a.qdctl("retention set --scope calls --days 30").json().await;
    assert!(preview["item_count"] == 1 && holds_subject(&fleet.a));
    fleet.a.qdctl("retention set --scope calls --days 30 --confirm").prints().await;
    assert!(!holds_subject(&fleet.a));
    assert_eq!(fleet.a.standing().await, ["Younger", "Old and elsewhere"]);

    fleet.a.clock.shift(20 * DAY);
    fleet.a.restart().await;
    until("the next to expire", async || (fleet.a.standing().await == ["Old and elsewhere"]).then_some(())).await;
    fleet.settle().await;
    assert_eq!(fleet.b.standing().await.len(), 3);
    fleet.a.qdctl("retention remove --scope calls").prints().await;
    assert_eq!(fleet.a.get("/v1/settings/retention").await["rules"], json!([]));
}
