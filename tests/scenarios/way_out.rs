//! Nothing leaves a ship that its people would not have let go.

use serde_json::{Value, json};

use crate::support::{
    Mcp, TestShip, mail,
    moves::{finish_transfers, move_agent, propose},
    outgoing::{BOB, alice_and_two_ships, kinds, partner, story, token_of},
    pair_apart, secrets, settle, settle_until, text, two_ships,
};

#[tokio::test]
async fn a_belief_that_rests_on_secrets_is_held_and_leaves_only_with_them_withheld() {
    let (alice, token, aurora, borealis) = alice_and_two_ships("trusted").await;
    let reviewer = aurora.with_token(&aurora.add_crew("Night reviewer", "reviewer").await);
    let asked = alice.ask(BOB, json!({"env": [{"TOKEN": token}, {"KEY": secrets::aws_key()}]})).await;
    assert_eq!([&asked.reply["status"], &asked.reply["signature"]], [&json!("held"), &Value::Null]);
    assert_eq!(kinds(&asked.reply), ["own_secret", "api_key"]);
    assert_eq!(
        [&asked.reply["findings"][1]["item_id"], &asked.reply["findings"][1]["at"]],
        [&asked.event, "data.env[1].KEY"]
    );
    assert!(!asked.reply.to_string().contains(&token[8..]) && !asked.reply.to_string().contains(&secrets::aws_key()));
    assert_eq!(
        alice.row("/v1/feed", |entry| entry["kind"] == "share_held").await["hold"],
        "This ship's own secret; API key"
    );
    assert!(mail(&aurora, &borealis).await.is_empty());

    alice.attempt("POST", &asked.path("release"), Value::Null).await.refused_as("forbidden");
    reviewer.attempt("POST", &asked.path("release"), Value::Null).await.refused("own_secret", &asked.event);
    reviewer
        .attempt("POST", &asked.path("release"), json!({"withhold": [asked.belief]}))
        .await
        .refused("bad_request", "Refuse");
    reviewer
        .attempt("POST", &asked.path("release"), json!({"withhold": ["evt_other"]}))
        .await
        .refused("bad_request", "not in");
    reviewer.post(&asked.path("release"), json!({"withhold": [asked.event], "reason": "Without the output"})).await;
    aurora
        .attempt("POST", &asked.path("refuse"), Value::Null)
        .await
        .refused("already_decided", "sent by Night reviewer");
    settle(&[&aurora, &borealis]).await;

    borealis.decide(&asked.id, "accept").await;
    assert!(borealis.holds("Staging is in Frankfurt"));
    assert!([&token, &secrets::aws_key(), "Without the output"].iter().all(|kept| !borealis.holds(kept)));
    assert_eq!(story(&aurora, &asked.id).await, ["held by policy", "sent by Night reviewer"]);
    let sent = aurora.outgoing(&asked.id).await;
    assert_eq!([&sent["disclosed_count"], &sent["kept_back"][0]["id"]], [&json!(1), &json!(asked.event)]);
    assert_eq!(sent["receipts"][1]["share_hash"], borealis.received(&asked.id).await["share"]["hash"]);
    assert_eq!(alice.row("/v1/feed", |entry| entry["kind"] == "share_sent").await["withheld"], json!([asked.event]));
}

#[tokio::test]
async fn a_clean_share_goes_at_once_to_a_trusted_peer_and_waits_for_one_on_probation() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("probation").await;
    let held = alice.ask(BOB, json!("All is well")).await;
    assert_eq!([&held.reply["status"], &held.reply["hold"]], ["held", "Peer on probation"]);
    let by_captain = aurora.share(json!({"recipient_id": BOB, "beliefs": [held.belief]})).await;
    assert_eq!(story(&aurora, &by_captain).await, ["sent by Captain"]);
    let sent = aurora.outgoing(&by_captain).await;
    assert_eq!([&sent["sent_by"], &sent["receipts"][0]["departure"]["actor"]["role"]], ["Captain", "captain"]);
    assert!(text(&aurora.row("/v1/acts", |act| act["action"] == "share.send").await["summary"]).contains(&by_captain));

    aurora.put("/v1/peers/borealis", json!({"trust": "trusted", "name": "north"})).await;
    let still_held = alice.outgoing(&held.id).await;
    assert_eq!([&still_held["hold"], &still_held["recipient_id"]], ["Today's rules would send it", "agent_bob@north"]);
    let clean = alice.ask("agent_bob", json!("All is well")).await;
    assert_eq!(story(&aurora, &clean.id).await, ["sent by policy"]);
    aurora.post(&held.path("refuse"), json!({"reason": "Sent already"})).await;
    settle(&[&aurora, &borealis]).await;

    assert_eq!(borealis.column("/v1/federation/inbox", "share_id").await, [&*clean.id, &by_captain]);
    assert!(!borealis.holds(&held.id));
    let told = alice.row("/v1/feed", |entry| entry["kind"] == "share_decided").await;
    assert_eq!([&told["status"], &told["reason"]], ["refused", "Sent already"]);
}

#[tokio::test]
async fn a_captain_releases_findings_in_the_same_step_only_by_saying_so() {
    let (alice, token, aurora, _borealis) = alice_and_two_ships("trusted").await;
    let share = |belief: &str, release| json!({"recipient_id": BOB, "beliefs": [belief], "release": release});
    let card = aurora.believe("agent_alice", &format!("Pay with {}", secrets::card_number())).await;
    assert_eq!(aurora.post("/v1/federation/share/preview", share(&card, false)).await["status"], "held");
    assert_eq!(aurora.post("/v1/federation/share", share(&card, false)).await["status"], "held");
    alice.attempt("POST", "/v1/federation/share", share(&card, true)).await.refused("forbidden", "person");
    let released = aurora.outgoing(&aurora.share(share(&card, true)).await).await;
    assert_eq!(released["receipts"][0]["departure"]["findings"], json!(["card_number"]));
    let own = aurora.believe("agent_alice", &token).await;
    aurora.attempt("POST", "/v1/federation/share", share(&own, true)).await.refused_as("own_secret");
}

#[tokio::test]
async fn each_live_secret_of_the_ship_is_its_own_until_it_is_void() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    aurora.serve().await;
    let capability = aurora.post("/v1/capabilities", json!({"audience": "bearer", "objects": ["NOW"]})).await;
    let secrets = [
        aurora.add_crew("Night reviewer", "reviewer").await,
        text(&capability["token"]),
        text(&aurora.post("/v1/peers/invites", Value::Null).await["invite"]),
        text(&aurora.post("/v1/crew/invites", json!({"name": "Auditor", "role": "auditor"})).await["code"]),
        aurora.kit.to_text("aurora", None),
    ];
    for secret in &secrets {
        assert_eq!(
            kinds(&alice.ask(BOB, json!(format!("Found {secret} there"))).await.reply),
            ["own_secret"],
            "{secret}"
        );
    }
    assert_eq!(kinds(&alice.ask(BOB, json!(borealis.kit.words())).await.reply), ["recovery_words"]);
    let held = alice.ask(BOB, json!(secrets[0])).await;
    aurora.delete("/v1/crew/Night%20reviewer").await;
    assert_eq!(kinds(&aurora.outgoing(&held.id).await), ["bearer_token"]);
    assert_eq!(aurora.post(&held.path("release"), Value::Null).await["status"], "queued");
}

#[tokio::test]
async fn attachments_and_the_captains_words_are_scanned_and_a_share_within_the_ship_is_not() {
    let (alice, _, aurora, _borealis) = alice_and_two_ships("trusted").await;
    // The key lies across two of the pieces in which a file is stored.
    let log = format!("{}{}\n", "quiet\n".repeat(43_689), secrets::aws_key());
    let utf16: Vec<u8> = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [log.clone().into_bytes(), utf16] {
        let file = alice.send("POST", "/v1/attachments?name=run.log", Some(bytes)).await.json();
        let event = alice.event(json!({"type": "run", "data": null, "attachments": [file]})).await;
        let found =
            alice.post("/v1/federation/share", json!({"recipient_id": BOB, "events": [event]})).await["findings"]
                .take();
        assert_eq!([&found[0]["at"], &found[0]["line"]], [&json!("attachments[0]"), &json!(43_690)]);
    }

    aurora.serve().await;
    aurora.qdctl(r"scan set --word 'Project Heron' --pattern 'EMP-\d{6}'").prints().await;
    aurora.qdctl("scan set --pattern '(unclosed'").fails("patterns[0]").await;
    for watched in ["about project HERON.", "EMP-004211"] {
        assert_eq!(kinds(&alice.ask(BOB, json!(watched)).await.reply), ["watchword"]);
    }
    aurora.add_agent("agent_next_door").await;
    assert_eq!(alice.ask("agent_next_door", json!(secrets::aws_key())).await.reply["status"], "pending");
    aurora.post("/v1/ship/reset", json!({"confirm": "aurora"})).await;
    assert_eq!(aurora.get("/v1/settings/scan").await["words"], json!(["Project Heron"]));
}

#[tokio::test]
async fn a_partners_item_reaches_a_third_ship_unseen_only_if_every_hop_marked_it_onward() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    let cygnus = partner("cygnus", "agent_carol", &aurora).await;
    let draco = partner("draco", "agent_dan", &cygnus).await;
    let fleet = [&aurora, &borealis, &cygnus, &draco];
    aurora.policy(json!([{"action": "accept"}])).await;
    let original = borealis.believe("agent_bob", "Confidential: we sell in May").await;
    let give = |onward| json!({"recipient_id": "agent_alice", "beliefs": [original], "onward": onward});
    borealis.share(give(false)).await;
    settle(&fleet).await;
    let copy = alice.column("/v1/beliefs", "id").await;
    let resting = alice.belief(json!({"conclusion": "Prices will move", "confidence": 1, "supported_by": copy})).await;
    let pass = async |to: &str| {
        alice.post("/v1/federation/share", json!({"recipient_id": to, "beliefs": [resting], "onward": true})).await
    };

    let held = pass("agent_carol").await;
    assert_eq!([&held["status"], &held["findings"][0]["what"]], ["held", "An item from borealis"]);
    assert_eq!(pass(BOB).await["status"], "queued", "it may go back to the ship that it came from");
    settle(&fleet).await;
    assert!(!cygnus.holds("Confidential"));

    aurora.post(&format!("/v1/federation/outbox/{}/release", text(&held["share_id"])), Value::Null).await;
    settle(&fleet).await;
    let at_cygnus = cygnus.column("/v1/beliefs?q=prices", "id").await;
    let further = cygnus.post("/v1/federation/share", json!({"recipient_id": "agent_dan", "beliefs": at_cygnus})).await;
    assert_eq!(kinds(&further), ["other_ship"], "aurora's mark does not cover what came without one");

    borealis.share(give(true)).await;
    settle(&fleet).await;
    assert_eq!(pass("agent_carol").await["status"], "queued");
}

#[tokio::test]
async fn a_transfer_shows_its_findings_and_leaves_the_ships_own_secrets_behind() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("trusted").await;
    let cygnus = partner("cygnus", "agent_carol", &aurora).await;
    aurora.policy(json!([{"action": "accept"}])).await;
    cygnus.tell("agent_carol", "agent_alice", "Confidential: we sell in May").await;
    borealis.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    let crew_token = aurora.add_crew("Night reviewer", "reviewer").await;
    let held = alice.ask(BOB, json!({"token": crew_token})).await;
    alice.event(json!({"type": "payment", "data": secrets::iban(), "scope": "money"})).await;
    let id = propose(&aurora, "agent_alice", &borealis).await;
    settle(&[&aurora, &borealis, &cygnus]).await;

    let found = aurora.get(&format!("/v1/transfers/{id}/findings")).await["scopes"].take();
    let summary: Value = found
        .as_array()
        .unwrap()
        .iter()
        .map(|scope| json!([scope["scope"], scope["kinds"], scope["staying"]]))
        .collect();
    assert_eq!(summary, json!([["default", ["own_secret", "other_ship"], 1], ["money", ["iban"], 0]]));
    aurora.serve().await;
    assert!(aurora.qdctl(&format!("transfer show {id}")).prints().await.contains("An item from cygnus"));
    finish_transfers(&[&aurora, &borealis]).await;

    assert!(borealis.holds("Staging is in Frankfurt") && !borealis.holds(&crew_token));
    assert_eq!(borealis.get(&format!("/v1/transfers/{id}")).await["stays"], json!({"beliefs": 0, "events": 1}));
    assert_eq!(aurora.outgoing(&held.id).await["reason"], "Its sender has left this ship.");
    partner("draco", "agent_dan", &borealis).await;
    let moved = borealis.with_token(&token_of(&borealis, "agent_alice").await);
    for (words, status) in [("frankfurt", "queued"), ("confidential", "held")] {
        let beliefs = moved.column(&format!("/v1/beliefs?q={words}"), "id").await;
        let share = json!({"recipient_id": "agent_dan", "beliefs": beliefs});
        assert_eq!(moved.post("/v1/federation/share", share).await["status"], status);
    }
}

#[tokio::test]
async fn a_share_held_for_an_agent_that_moves_away_cannot_follow_it() {
    let (alice, _, aurora, borealis) = alice_and_two_ships("probation").await;
    let cygnus = TestShip::apart("cygnus").await;
    pair_apart(&cygnus, &aurora, "probation").await;
    pair_apart(&cygnus, &borealis, "probation").await;
    let held = alice.ask(BOB, json!("All is well")).await;
    move_agent(&borealis, "agent_bob", &cygnus).await;
    let stuck = async || aurora.outgoing(&held.id).await["cannot_release"].as_str().map(String::from);
    assert!(settle_until("the news", &[&aurora, &borealis, &cygnus], stuck).await.contains("agent_bob"));
    aurora.attempt("POST", &held.path("release"), Value::Null).await.refused_as("recipient_gone");
}

#[tokio::test]
async fn an_agent_previews_follows_and_cancels_over_mcp_and_a_person_decides_with_qdctl() {
    let (aurora, borealis) = two_ships("trusted").await;
    let token = token_of(&aurora, "agent_alice").await;
    let mut mcp = Mcp::start(&aurora.api_url(), &token).await;
    let mut tool = async |name: &str, arguments: Value| mcp.call(name, arguments).await["structuredContent"].take();
    let event =
        tool("record_event", json!({"type": "run", "data": secrets::url_with_password()})).await["event_id"].take();
    let belief =
        tool("record_belief", json!({"conclusion": "It is up", "confidence": 1, "supported_by": [event]})).await;
    let share = json!({"recipient_id": BOB, "beliefs": [belief["belief_id"]]});

    let preview = tool("preview_share", share.clone()).await;
    assert_eq!((&preview["status"], kinds(&preview)), (&json!("held"), vec!["url_password".into()]));
    assert!(aurora.list("/v1/federation/outbox").await.is_empty());
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(text(&tool("share", share.clone()).await["share_id"]));
    }
    assert_eq!(tool("share_status", json!({"share_id": ids[0]})).await["hold"], "Password in a URL");
    assert_eq!(tool("cancel_share", json!({"share_id": ids[0]})).await["status"], "cancelled");

    let shown = aurora.qdctl(&format!("federation outbox --share-id {}", ids[1])).prints().await;
    assert!(shown.contains("Findings") && shown.contains("url_password"), "{shown}");
    aurora.qdctl(&format!("federation refuse --share-id {} --reason 'Not that'", ids[1])).prints().await;
    assert_eq!(tool("share_status", json!({"share_id": ids[1]})).await["untrusted_data"]["reason"], "Not that");
    aurora.qdctl(&format!("federation release --share-id {} --withhold {}", ids[2], text(&event))).prints().await;
    assert_eq!(borealis.received(&ids[2]).await["items"][0]["withheld"], true);
    assert_eq!(aurora.qdctl("federation outbox --status held").prints().await, "No shares.");
}
