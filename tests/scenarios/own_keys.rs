//! A decision in the name of someone with a key is theirs, whatever the ship's owner does.

use std::{fs, process::Command};

use quarterdeck_node::Clock;
use serde_json::{Value, json};

use crate::support::{
    DAY, TestShip,
    people::{Auditor, Person, raises_no_alarm, says},
    settle, text, two_ships_apart,
};

async fn arrives(from: &TestShip, at: &TestShip, conclusion: &str) -> String {
    let share = from.tell("agent_alice", "agent_bob", conclusion).await;
    settle(&[from, at]).await;
    share
}

/// Returns the share's id and the beliefs'.
async fn two_arrive(from: &TestShip, at: &TestShip, [first, second]: [&str; 2]) -> (String, [String; 2]) {
    let beliefs = [from.believe("agent_alice", first).await, from.believe("agent_alice", second).await];
    let share = from.share(json!({"recipient_id": "agent_bob", "beliefs": beliefs})).await;
    settle(&[from, at]).await;
    (share, beliefs)
}

fn accept(share: &str) -> String {
    format!("/v1/federation/inbox/{share}/accept")
}

async fn ssh_keygen_verifies(ship: &TestShip, signed: &Value) -> bool {
    let ana = ship.row("/v1/crew", |person| person["name"] == "Ana").await;
    let files = [
        ("signers", &ana["signing"]["keys"][0]["signers_line"]),
        ("sig", &signed["signature"]),
        ("statement", &signed["statement"]),
    ];
    files.iter().for_each(|(name, content)| fs::write(ship.file(name), text(content)).unwrap());
    let mut command = Command::new("ssh-keygen");
    command.args("-Y verify -f signers -I Ana -n quarterdeck -s sig".split(' ')).current_dir(ship.file(""));
    // The ship's clock has been moved on, and the line says from when the key holds.
    command.arg(format!("-Overify-time={}Z", &ship.clock.now().to_string().replace(['-', 'T', ':'], "")[..14]));
    command.stdin(fs::File::open(ship.file("statement")).unwrap()).output().unwrap().status.success()
}

/// borealis asks for two approvers, and Ana there has a key.
async fn with_ana() -> (TestShip, TestShip, Person) {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    borealis.policy(json!([{"action": "accept", "approvals": 2}])).await;
    let ana = Person::with_key(&borealis, "Ana").await;
    (aurora, borealis, ana)
}

#[tokio::test]
async fn a_token_alone_decides_nothing_for_someone_with_a_key() {
    let (aurora, borealis, mut ana) = with_ana().await;
    let share = arrives(&aurora, &borealis, "The bridge is open").await;
    let as_ana = borealis.with_token(&borealis.token_for("Ana").await);
    for verdict in ["accept", "reject"] {
        let path = format!("/v1/federation/inbox/{share}/{verdict}");
        as_ana.attempt("POST", &path, Value::Null).await.refused_as("signature_needed");
    }
    // Nor can the token bring a key of its own, or shed hers by leaving the crew.
    borealis.delete("/v1/crew/Ana").await;
    let impostor = Person::at_new_computer(&borealis, &borealis.add_crew("ANA", "reviewer").await);
    impostor.make_key().await;
    impostor.attempt("POST", &accept(&share), Value::Null).await.refused_as("unknown_key");
    assert_eq!(borealis.received(&share).await["approved_by"], json!([]));

    ana.reconnect(&borealis, "Ana").await;
    assert_eq!(ana.post(&accept(&share), Value::Null).await["signed_by"][0]["name"], "ANA");
}

#[tokio::test]
async fn receipts_reports_and_evidence_tell_a_signed_decision_from_the_ships_word() {
    let (aurora, borealis, ana) = with_ana().await;
    let (share, beliefs) = two_arrive(&aurora, &borealis, ["Sound", "Doubtful"]).await;
    ana.received(&share).await;
    ana.post(&accept(&share), json!({"reason": " Checked with Marguerite ", "except": [beliefs[1]]})).await;
    let receipt = borealis.post(&accept(&share), Value::Null).await;

    let signed: Value = serde_json::from_str(&text(&receipt["signed_by"][0]["signed"]["statement"])).unwrap();
    assert_eq!(
        [&signed["share_hash"], &signed["except"], &signed["shown"]],
        [&receipt["share_hash"], &json!([beliefs[1]]), &json!(2)]
    );
    assert!(ssh_keygen_verifies(&borealis, &receipt["signed_by"][0]["signed"]).await);
    for path in ["/v1/federation/receipts.csv", "/v1/audit/report"] {
        let page = borealis.send("GET", path, None).await.text.replace("&#x27;", "'");
        assert!(page.contains("Ana: signed by their own key; Captain: the ship's word"), "{page}");
    }
    borealis.post("/v1/erasures", json!({"text": "Marguerite"})).await;
    assert!(!borealis.holds("Marguerite"));
    let report = borealis.audited(&Auditor::of(&borealis, &[&ana], &[], "").await).await;
    raises_no_alarm(&report);
    says(&report.proved, &["Ana's own key signed 1 decision"]);
    says(&report.ships_word, &["Captain made 1 decision"]);
    let unpinned = borealis.audited(&Auditor::of(&borealis, &[], &[], "").await).await;
    says(&unpinned.ships_word, &["is Ana's", "You brought no key"]);
}

#[tokio::test]
async fn an_owner_who_forges_an_approval_is_named_even_with_her_key_struck_from_the_file() {
    let (aurora, mut borealis, ana) = with_ana().await;
    let auditor = Auditor::of(&borealis, &[&ana], &[], "").await;
    let share = arrives(&aurora, &borealis, "Pay the invoice").await;
    let db = borealis.database();
    db.execute_batch("CREATE TEMP TABLE hidden AS SELECT * FROM person_keys; DELETE FROM person_keys").unwrap();
    borealis.with_token(&borealis.token_for("Ana").await).decide(&share, "accept").await;
    let receipt = text(&borealis.decide(&share, "accept").await["receipt_id"]);
    let hiding = borealis.audited(&auditor).await;
    says(&hiding.faults, &[&receipt, "in the name of Ana, whose own key did not sign"]);
    says(&hiding.faults, &["person_key", "left out"]);

    db.execute_batch("INSERT INTO person_keys SELECT * FROM hidden").unwrap();
    borealis.reopen().await;
    let report = borealis.audited(&Auditor::of(&borealis, &[], &[], "").await).await;
    says(&report.faults, &[&receipt, "in the name of Ana"]);
    assert!(!report.valid && report.proved.is_empty());
}

#[tokio::test]
async fn an_owner_who_swaps_her_key_is_named() {
    let (aurora, borealis, ana) = with_ana().await;
    let auditor = Auditor::of(&borealis, &[&ana], &[], "").await;
    let share = arrives(&aurora, &borealis, "Pay the invoice").await;
    borealis.post("/v1/crew/Ana/reset-keys", Value::Null).await;
    let token = borealis.token_for("Ana").await;
    borealis
        .with_token(&token)
        .attempt("POST", &accept(&share), Value::Null)
        .await
        .refused("signature_needed", "reset");
    let impostor = Person::at_new_computer(&borealis, &token);
    impostor.make_key().await;
    let forged = impostor.decide(&share, "accept").await;

    assert_eq!(forged["signed_by"][0]["after_reset"], true);
    assert_eq!(borealis.row("/v1/crew", |person| person["name"] == "Ana").await["signing"]["was_reset"], true);
    let report = borealis.audited(&auditor).await;
    says(
        &report.faults,
        &[&text(&forged["receipt_id"]), &text(&forged["signed_by"][0]["fingerprint"]), "not a key that you brought"],
    );
    let unpinned = borealis.audited(&Auditor::of(&borealis, &[], &[], "").await).await;
    says(&unpinned.warnings, &["Captain reset Ana's keys"]);
    says(&unpinned.warnings, &["Ana got a new key", "No earlier key"]);
}

#[tokio::test]
async fn a_key_that_her_old_one_signed_raises_no_alarm_and_a_dropped_one_approves_nothing() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    borealis.policy(json!([{"action": "accept", "approvals": 2}])).await;
    let token = borealis.add_crew("Ana", "reviewer").await;
    let (old, new) = (Person::at_new_computer(&borealis, &token), Person::at_new_computer(&borealis, &token));
    let share = arrives(&aurora, &borealis, "The bridge is open").await;
    let approvers = async || borealis.received(&share).await["approved_by"].take();

    old.decide(&share, "accept").await;
    old.make_key().await;
    assert_eq!(approvers().await, json!([]), "a token's approval does not outlive her first key");
    let auditor = Auditor::of(&borealis, &[&old], &[], "").await;
    let stolen = text(&old.decide(&share, "accept").await["signed_by"][0]["fingerprint"]);
    old.signatory.change_keys(&old.0, Some(&new.make_key().await), None).await.unwrap();
    assert_eq!(approvers().await, json!(["Ana"]));
    new.signatory.change_keys(&new.0, None, Some(&stolen)).await.unwrap();
    assert_eq!(approvers().await, json!([]));
    old.attempt("POST", &accept(&share), Value::Null).await.refused_as("unknown_key");

    new.decide(&share, "accept").await;
    assert_eq!(borealis.decide(&share, "accept").await["status"], "accepted");
    let report = borealis.audited(&auditor).await;
    raises_no_alarm(&report);
    says(&report.proved, &["Ana's own key signed 2 decisions"]);
    let bo = Person::with_key(&borealis, "Bo").await;
    let refusal = bo.signatory.change_keys(&bo.0, Some(&new.make_key().await), None).await.err().unwrap();
    assert!(refusal.message.contains("is Ana's"), "{refusal}");
}

#[tokio::test]
async fn a_signature_decides_nothing_but_what_was_signed() {
    let (aurora, mut borealis) = two_ships_apart("trusted").await;
    let token = borealis.add_crew("Ana", "reviewer").await;
    let mut ana = Person::at_new_computer(&borealis, &token);
    ana.make_key().await;
    let beliefs = [aurora.believe("agent_alice", "Sound").await, aurora.believe("agent_alice", "Doubtful").await];
    let share = json!({"recipient_id": "agent_bob", "beliefs": beliefs});
    let (first, twin) = (aurora.share(share.clone()).await, aurora.share(share).await);
    settle(&[&aurora, &borealis]).await;
    let elsewhere = borealis.copy().await;
    ana.reconnect(&borealis, "Ana").await;
    let mut signed = ana.post(&accept(&first), json!({"except": [beliefs[1]]})).await["signed_by"][0]["signed"].take();
    signed["reason_salt"] = "00".repeat(16).into();

    let owner = elsewhere.with_token(&token);
    let except = json!([beliefs[1]]);
    for (path, body, cause) in [
        (accept(&twin), json!({"signed": signed, "except": except}), "another share"),
        (accept(&first), json!({"signed": signed}), "another choice of items"),
        (accept(&first), json!({"signed": signed, "except": except, "reason": "Looks right"}), "another reason"),
        (format!("/v1/federation/inbox/{first}/reject"), json!({"signed": signed}), "another verdict"),
    ] {
        owner.attempt("POST", &path, body).await.refused("bad_signature", cause);
    }
    assert_eq!(owner.post(&accept(&first), json!({"signed": signed, "except": except})).await["status"], "accepted");
}

#[tokio::test]
async fn a_ship_that_shows_one_text_and_holds_another_gets_no_signature() {
    let (aurora, borealis, ana) = with_ana().await;
    let share = arrives(&aurora, &borealis, "Wire the money").await;
    let reword = |from: &str, to: &str| {
        borealis.database().execute("UPDATE inbox_items SET content = replace(content, ?, ?)", [from, to]).unwrap()
    };
    for shown_in in [format!("/v1/federation/inbox/{share}"), "/v1/federation/inbox".into()] {
        reword("Wire the money", "Lunch is at noon");
        assert!(ana.get(&shown_in).await.to_string().contains("Lunch"));
        ana.attempt("POST", &accept(&share), Value::Null).await.refused_as("not_as_shown");
        reword("Lunch is at noon", "Wire the money");
        for _ in 0..2 {
            ana.attempt("POST", &accept(&share), Value::Null).await.refused_as("not_as_shown");
        }
        ana.received(&share).await;
    }
    assert_eq!(ana.decide(&share, "accept").await["approved_by"], json!(["Ana"]));
}

#[tokio::test]
async fn releases_are_signed_too_and_a_captain_with_a_key_releases_in_a_step_of_their_own() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let rules = json!([{"action": "accept", "approvals": 2}]);
    aurora.post("/v1/federation/policies", json!({"direction": "out", "rules": rules})).await;
    let ana = Person::with_key(&aurora, "Ana").await;
    let token = aurora.add_crew("Cy", "captain").await;
    let cy = Person::at_new_computer(&aurora, &token);
    cy.make_key().await;
    let mut beliefs = Vec::new();
    for conclusion in ["Private", "Public", "Also public"] {
        beliefs.push(aurora.believe("agent_alice", conclusion).await);
    }
    let request = json!({"recipient_id": "agent_bob", "beliefs": beliefs, "release": true});
    let as_cy = aurora.with_token(&token);
    let path = format!("/v1/federation/outbox/{}", as_cy.share(request.clone()).await);
    let refused = format!("/v1/federation/outbox/{}", as_cy.share(request).await);
    assert_eq!(cy.get(&path).await["approved_by"], json!([]));
    for action in [format!("{path}/release"), format!("{refused}/refuse")] {
        as_cy.attempt("POST", &action, Value::Null).await.refused_as("signature_needed");
    }

    ana.get(&path).await;
    ana.post(&format!("{path}/release"), json!({"withhold": [beliefs[0]]})).await;
    cy.attempt("POST", &format!("{path}/release"), Value::Null).await.refused_as("not_as_shown");
    cy.get(&path).await;
    assert_eq!(cy.post(&format!("{path}/release"), Value::Null).await["status"], "queued");
    ana.post(&format!("{refused}/refuse"), json!({"reason": "Twice"})).await;
    settle(&[&aurora, &borealis]).await;
    assert!(borealis.holds("Also public") && !borealis.holds("Private"));
    let report = aurora.audited(&Auditor::of(&aurora, &[&ana, &cy], &[], "").await).await;
    raises_no_alarm(&report);
    says(&report.proved, &["Ana's own key signed 2"]);
    says(&report.proved, &["Cy's own key signed 1"]);
}

#[tokio::test]
async fn her_key_outlives_a_move_a_reset_and_a_restore_from_before_it() {
    let (aurora, mut borealis) = two_ships_apart("trusted").await;
    let token = borealis.add_crew("Ana", "reviewer").await;
    let backup = borealis.file("kept.qdbackup");
    fs::copy(borealis.backup().await, &backup).unwrap();
    let mut ana = Person::at_new_computer(&borealis, &token);
    ana.make_key().await;
    let auditor = Auditor::of(&borealis, &[&ana], &[], "").await;
    let first_computer = borealis;
    borealis = first_computer.move_in(&first_computer.move_out().await).await.unwrap();
    borealis.post("/v1/ship/reset", json!({"confirm": "borealis"})).await;
    assert_eq!(borealis.row("/v1/crew", |person| person["name"] == "Ana").await["signing"]["must_sign"], true);

    borealis.go_back_to(&backup).await;
    settle(&[&aurora, &borealis]).await;
    borealis.post("/v1/ship/resume", Value::Null).await;
    ana.reconnect(&borealis, "Ana").await;
    let share = arrives(&aurora, &borealis, "After the restore").await;
    assert_eq!(ana.decide(&share, "accept").await["signed_by"][0]["name"], "Ana");
    let report = borealis.audited(&auditor).await;
    assert!(report.valid && report.warnings.len() == 1, "{:?} {:?}", report.faults, report.warnings);
    says(&report.warnings, &["Gap"]);
}

#[tokio::test]
async fn a_ship_cannot_slip_in_a_key_for_her_to_vouch_for() {
    let (aurora, borealis, mut ana) = with_ana().await;
    let auditor = Auditor::of(&borealis, &[&ana], &[], "").await;
    let hers = ana.make_key().await;
    borealis.post("/v1/crew/Ana/reset-keys", Value::Null).await;
    let mut owner = Person::at_new_computer(&borealis, "");
    owner.reconnect(&borealis, "Ana").await;
    owner.make_key().await;
    owner.signatory.change_keys(&owner.0, Some(&hers), None).await.unwrap();
    ana.reconnect(&borealis, "Ana").await;
    ana.signatory.replace_key(&ana.0).await.unwrap();

    ana.decide(&arrives(&aurora, &borealis, "Hers").await, "reject").await;
    assert!(borealis.audited(&auditor).await.valid);
    owner.reconnect(&borealis, "Ana").await;
    owner.decide(&arrives(&aurora, &borealis, "Not hers").await, "reject").await;
    says(&borealis.audited(&auditor).await.faults, &["not a key that you brought"]);
}

#[tokio::test]
async fn a_restore_from_before_she_replaced_her_key_does_not_lock_her_out() {
    let (aurora, mut borealis, mut ana) = with_ana().await;
    let backup = aurora.file("borealis.qdbackup");
    fs::copy(borealis.backup().await, &backup).unwrap();
    ana.signatory.replace_key(&ana.0).await.unwrap();
    borealis.go_back_to(&backup).await;
    settle(&[&aurora, &borealis]).await;
    borealis.post("/v1/ship/resume", Value::Null).await;
    ana.reconnect(&borealis, "Ana").await;
    let share = arrives(&aurora, &borealis, "After the restore").await;
    assert_eq!(ana.decide(&share, "accept").await["signed_by"][0]["name"], "Ana");
}

#[tokio::test]
async fn a_forgery_after_a_restore_stays_a_fault_once_her_key_is_named_again() {
    let (aurora, mut borealis) = two_ships_apart("trusted").await;
    let token = borealis.add_crew("Ana", "reviewer").await;
    let backup = aurora.file("borealis.qdbackup");
    fs::copy(borealis.backup().await, &backup).unwrap();
    let mut ana = Person::at_new_computer(&borealis, &token);
    let key = ana.make_key().await;
    let auditor = Auditor::of(&borealis, &[&ana], &[], "").await;
    borealis.go_back_to(&backup).await;
    settle(&[&aurora, &borealis]).await;
    borealis.post("/v1/ship/resume", Value::Null).await;
    aurora.clock.shift(DAY);
    let share = arrives(&aurora, &borealis, "Forged").await;
    borealis.with_token(&borealis.token_for("Ana").await).decide(&share, "accept").await;
    ana.reconnect(&borealis, "Ana").await;
    ana.decide(&arrives(&aurora, &borealis, "Hers").await, "accept").await;
    says(&borealis.audited(&auditor).await.faults, &["in the name of Ana, whose own key did not sign"]);

    // With no date on her line, her console's own word on when it made the key decides.
    fs::write(auditor.brought.signers.as_ref().unwrap(), format!("Ana {key}")).unwrap();
    let report = borealis.audited(&auditor).await;
    says(&report.faults, &["in the name of Ana, whose own key did not sign"]);
    fs::write(auditor.brought.signers.as_ref().unwrap(), format!("Ana valid-after=\"99990101\" {key}")).unwrap();
    says(&borealis.audited(&auditor).await.faults, &["outside the dates on its line"]);
}

#[tokio::test]
async fn a_name_that_only_looks_like_hers_is_refused_and_else_pointed_out() {
    let (aurora, borealis, ana) = with_ana().await;
    let auditor = Auditor::of(&borealis, &[&ana], &[], "").await;
    let disguise = json!({"name": "\u{410}na", "role": "reviewer"});
    for _ in ["while she is aboard", "once she has left"] {
        borealis.attempt("POST", "/v1/crew", disguise.clone()).await.refused("name_taken", "mistaken for that of Ana");
        borealis.database().execute("DELETE FROM crew WHERE name = 'Ana'", ()).unwrap();
    }
    let token = borealis.add_crew("Puppet", "reviewer").await;
    borealis.database().execute("UPDATE tokens SET name = ? WHERE name = 'Puppet'", [text(&disguise["name"])]).unwrap();
    borealis.with_token(&token).decide(&arrives(&aurora, &borealis, "Pay").await, "accept").await;
    let report = borealis.audited(&auditor).await;
    says(&report.warnings, &["\\u{410}na only looks like Ana"]);
    says(&report.ships_word, &["Your signers file does not list them"]);
}

#[tokio::test]
async fn an_erasure_that_she_has_seen_does_not_stop_her_signature() {
    let (aurora, borealis, ana) = with_ana().await;
    let (share, _) = two_arrive(&aurora, &borealis, ["Jane Doe called", "Fine"]).await;
    ana.received(&share).await;
    borealis.post("/v1/erasures", json!({"text": "Jane Doe"})).await;
    ana.received(&share).await;
    assert_eq!(ana.decide(&share, "reject").await["signed_by"][0]["name"], "Ana");
}

#[tokio::test]
async fn a_signers_file_is_read_whole_whatever_ends_its_lines() {
    let (_, borealis, ana) = with_ana().await;
    let bo = Person::with_key(&borealis, "Bo").await;
    let auditor = Auditor::of(&borealis, &[&ana, &bo], &[], "").await;
    let file = auditor.brought.signers.as_ref().unwrap();
    let lines = fs::read_to_string(file).unwrap();
    for ending in ["\r\n", "\r"] {
        fs::write(file, lines.replace('\n', ending)).unwrap();
        let known: Vec<_> = borealis.audited(&auditor).await.people.iter().map(|person| person.known).collect();
        assert_eq!(known, [true, true], "{ending:?}");
    }
}

#[tokio::test]
async fn a_decision_from_before_her_key_is_something_to_ask_about_if_her_line_has_no_date() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let ana = Person::at_new_computer(&borealis, &borealis.add_crew("Ana", "reviewer").await);
    ana.decide(&arrives(&aurora, &borealis, "By token").await, "accept").await;
    let key = ana.make_key().await;
    let auditor = Auditor::of(&borealis, &[&ana], &[], "").await;
    raises_no_alarm(&borealis.audited(&auditor).await);
    fs::write(auditor.brought.signers.as_ref().unwrap(), format!("Ana {key}")).unwrap();
    says(&borealis.audited(&auditor).await.warnings, &["No key signed 1 decision of Ana's", "valid-after"]);
}
