//! An agent moves with exactly what the Standing Orders allow, and is told so.

use std::fs;

use quarterdeck_protocol::identity::credential;
use serde_json::{Value, json};

use crate::support::{
    Draft, TestShip, contains, deliver, mail,
    moves::{agent_did, approve_waiting, finish_transfers, homes, move_agent, propose, transfer},
    pair_apart, settle, settle_until, text, two_ships, two_ships_apart, until,
};

#[tokio::test]
async fn under_each_policy_exactly_what_may_travel_leaves_the_source() {
    const MARKS: [&str; 6] =
        ["Qualified-pilot", "Skilled-cook", "Episode-quince", "Belief-damson", "Attached-medlar", "Withheld-sloe"];
    for (policy, travelling) in [("clean_room", 0), ("selective", 2), ("full", 5)] {
        let (aurora, borealis) = two_ships_apart("trusted").await;
        borealis.put("/v1/standing-orders", json!({"exceptions": [{"peer": "aurora", "memory_policy": policy}]})).await;
        let born = aurora
            .post("/v1/agents", json!({"name": "scout", "qualifications": [MARKS[0]], "skills": [MARKS[1]]}))
            .await;
        let scout = aurora.with_token(&text(&born["token"]));
        let file = scout.send("POST", "/v1/attachments?name=notes.txt", Some(MARKS[4].into())).await.json();
        let event = scout.event(json!({"type": "note", "data": MARKS[2], "attachments": [file]})).await;
        let secret = scout.event(json!({"type": "note", "data": MARKS[5], "scope": "client"})).await;
        scout.belief(json!({"conclusion": MARKS[3], "confidence": 1, "supported_by": [event, secret]})).await;
        let proposal = json!({"agent": "scout", "peer": "borealis", "withhold_scopes": ["client"]});
        let id = text(&aurora.post("/v1/transfers", proposal).await["transfer_id"]);

        let mut decrypted = String::new();
        let mut read = |frames: &[String]| {
            decrypted.extend(frames.iter().map(|frame| Draft::open(frame, &aurora, &borealis).body.to_string()))
        };
        until("the transfer", async || {
            let frames = mail(&aurora, &borealis).await;
            read(&frames);
            deliver(frames, &aurora, &borealis).await;
            let replies = aurora.ship.deliver(mail(&borealis, &aurora).await).await.unwrap().replies;
            read(&replies);
            deliver(replies, &aurora, &borealis).await;
            tokio::join!(approve_waiting(&aurora), approve_waiting(&borealis));
            (transfer(&aurora, &id).await["status"] == "completed").then_some(())
        })
        .await;

        let expected: Vec<_> = (0..MARKS.len()).map(|at| at < travelling).collect();
        assert_eq!(MARKS.map(|mark| contains(decrypted.as_bytes(), mark))[..], expected, "{policy}, in the messages");
        assert_eq!(MARKS.map(|mark| borealis.holds(mark))[..], expected, "{policy}, in the folder");
        assert!(!borealis.holds(&secret));
        let stayed =
            if policy == "full" { json!({"beliefs": 0, "events": 1}) } else { json!({"beliefs": 1, "events": 2}) };
        for (ship, kind) in [(&aurora, "transfer_departed"), (&borealis, "transfer_arrived")] {
            let told = ship.row("/v1/feed?agent=scout", |entry| entry["kind"] == kind).await;
            assert_eq!([&told["memory_policy"], &told["stayed_behind"]], [&json!(policy), &stayed]);
        }
        assert_eq!(scout.attempt("GET", "/v1/ship", Value::Null).await.status, 401);
    }
}

#[tokio::test]
async fn an_agent_goes_round_three_ships_and_home_again_with_rotations_on_the_way() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let cygnus = TestShip::apart("cygnus").await;
    cygnus.add_agent("agent_carol").await;
    pair_apart(&cygnus, &borealis, "trusted").await;
    let did = agent_did(&aurora, "agent_alice").await;
    aurora.believe("agent_alice", "Left at home").await;

    move_agent(&aurora, "agent_alice", &borealis).await;
    borealis.believe("agent_alice", "Learnt abroad").await;
    for ship in [&aurora, &borealis] {
        ship.post("/v1/keys/rotate", Value::Null).await;
    }
    for ship in [&aurora, &cygnus] {
        ship.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    }
    // cygnus has never met aurora, which signed the birth and the first move.
    move_agent(&borealis, "agent_alice", &cygnus).await;
    pair_apart(&aurora, &cygnus, "trusted").await;
    move_agent(&cygnus, "agent_alice", &aurora).await;

    let fleet = [&aurora, &borealis, &cygnus];
    settle(&fleet).await;
    assert_eq!(homes(&did, &fleet).await, ["aurora"]);
    let record = aurora.get("/v1/agents/agent_alice").await;
    let posts: Vec<_> = record["assignments"].as_array().unwrap().iter().map(|post| text(&post["ship_name"])).collect();
    assert_eq!(posts, ["aurora", "borealis", "cygnus", "aurora"]);
    assert_eq!(aurora.column("/v1/beliefs?agent=agent_alice", "conclusion").await, ["Learnt abroad", "Left at home"]);
    for ship in fleet {
        assert_eq!(ship.post("/v1/ledger/verify", Value::Null).await["valid"], true);
        assert_eq!(ship.list("/v1/ledger?q=AgentTransferCertificate").await.len(), 2);
        for moved in ["departed", "arrived"] {
            assert_eq!(ship.list(&format!("/v1/ledger?q=agent_alice+{moved}")).await.len(), 1);
        }
    }
    let share = borealis.tell("agent_bob", "agent_alice", "Welcome home").await;
    settle(&fleet).await;
    aurora.received(&share).await;
}

#[tokio::test]
async fn the_source_no_longer_speaks_for_the_agent_and_a_late_share_learns_where_it_went() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let cygnus = TestShip::apart("cygnus").await;
    cygnus.add_agent("agent_carol").await;
    pair_apart(&cygnus, &aurora, "trusted").await;
    move_agent(&aurora, "agent_alice", &borealis).await;

    let late = cygnus.tell("agent_carol", "agent_alice@aurora", "To the old address").await;
    settle(&[&cygnus, &aurora]).await;
    assert!(text(&cygnus.sent(&late, "rejected").await["reason"]).contains("moved to borealis"));
    let as_alice = json!({"agent": "agent_alice", "conclusion": "Still here", "confidence": 1});
    aurora.attempt("POST", "/v1/beliefs", as_alice).await.refused("agent_moved", "moved");
    aurora.attempt("POST", "/v1/agents/agent_alice/token", Value::Null).await.refused("agent_moved", "moved");
}

#[tokio::test]
async fn an_approval_holds_only_for_the_standing_orders_that_its_captain_saw() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let id = propose(&aurora, "agent_alice", &borealis).await;
    settle(&[&aurora, &borealis]).await;
    let approve = format!("/v1/transfers/{id}/approve");
    let seen = json!({"terms": transfer(&borealis, &id).await["terms"]});
    borealis.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    borealis.attempt("POST", &approve, seen).await.refused_as("terms_changed");
    let seen = json!({"terms": transfer(&borealis, &id).await["terms"]});
    assert_eq!(borealis.post(&approve, seen).await["approved_by_us"], true);
}

#[tokio::test]
async fn a_change_of_terms_needs_a_new_approval() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    aurora.believe("agent_alice", "Marmalade corrodes the hull").await;
    let id = propose(&aurora, "agent_alice", &borealis).await;
    settle(&[&aurora, &borealis]).await;
    let (approve, seen) = (format!("/v1/transfers/{id}/approve"), transfer(&aurora, &id).await["terms"].take());
    aurora.post(&approve, Value::Null).await;
    borealis.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    borealis.post(&approve, Value::Null).await;
    settle(&[&aurora, &borealis]).await;

    let waiting = transfer(&aurora, &id).await;
    assert_eq!([&waiting["awaits_us"], &waiting["memory_policy"]], [&json!(true), &json!("full")]);
    aurora.attempt("POST", &approve, json!({"terms": seen})).await.refused("terms_changed", "terms");
    aurora.post(&format!("/v1/transfers/{id}/reject"), json!({"reason": "Not with her memory"})).await;
    settle(&[&aurora, &borealis]).await;
    assert_eq!(transfer(&borealis, &id).await["reason"], "Not with her memory");
    assert!(!borealis.holds("Marmalade"));
    assert_eq!(homes(&agent_did(&aurora, "agent_alice").await, &[&aurora, &borealis]).await, ["aurora"]);
}

#[tokio::test]
async fn a_forged_misaddressed_or_replayed_certificate_is_refused_with_its_cause() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    propose(&aurora, "agent_alice", &borealis).await;
    let offer = Draft::open(&mail(&aurora, &borealis).await[0], &aurora, &borealis);
    let refusal_of = async |id: &str, resign: bool, change: fn(&mut Value)| {
        let mut offer = offer.clone();
        let mut certificate = offer.body["stance"]["certificate"].take();
        change(&mut certificate["credentialSubject"]);
        if resign {
            certificate.as_object_mut().unwrap().remove("proof");
            certificate["credentialSubject"]["transferId"] = id.into();
            certificate = credential::add_proof(certificate, &offer.signer(), "2026-01-01T00:00:00.000Z");
            offer.body["transfer_id"] = id.into();
        }
        offer.body["stance"]["certificate"] = certificate;
        let before = borealis.list("/v1/transfers").await.len();
        borealis.clock.shift(1);
        borealis.ship.deliver(vec![offer.seal()]).await.unwrap();
        assert_eq!(borealis.list("/v1/transfers").await.len(), before);
        borealis.list("/v1/refusals").await[0]["code"].take()
    };
    assert_eq!(refusal_of("", false, |claims| claims["rank"] = "admiral".into()).await, "bad_certificate");
    assert_eq!(
        refusal_of("xfer_1", true, |claims| claims["destination"] = "did:probos:elsewhere".into()).await,
        "misaddressed"
    );
    assert_eq!(refusal_of("xfer_2", true, |claims| claims["number"] = 2.into()).await, "bad_certificate");

    finish_transfers(&[&aurora, &borealis]).await;
    move_agent(&borealis, "agent_alice", &aurora).await;
    assert_eq!(refusal_of("xfer_3", true, |_| ()).await, "replayed");
}

#[tokio::test]
async fn memory_that_was_cut_off_by_a_cancel_travels_whole_the_next_time() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    borealis.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
    aurora.believe("agent_alice", "Second time lucky").await;
    let id = propose(&aurora, "agent_alice", &borealis).await;
    settle(&[&aurora, &borealis]).await;
    approve_waiting(&borealis).await;
    settle(&[&aurora, &borealis]).await;
    approve_waiting(&aurora).await;
    aurora.row("/v1/transfers", |row| row["stage"] == "sending").await;
    deliver(mail(&aurora, &borealis).await, &aurora, &borealis).await;
    aurora.post(&format!("/v1/transfers/{id}/cancel"), Value::Null).await;
    deliver(mail(&borealis, &aurora).await, &borealis, &aurora).await;
    let ended = async || (transfer(&borealis, &id).await["status"] != "pending").then_some(());
    settle_until("the cancel", &[&aurora, &borealis], ended).await;

    move_agent(&aurora, "agent_alice", &borealis).await;
    assert_eq!(borealis.column("/v1/beliefs", "conclusion").await, ["Second time lucky"]);
}

#[tokio::test]
async fn two_captains_move_an_agent_from_the_command_line_and_settle_a_clash_of_names() {
    let (aurora, borealis) = two_ships("trusted").await;
    aurora.qdctl("agents add --name agent_bob --rank commander").prints().await;
    assert_eq!(aurora.qdctl("agents outcome agent_bob good").json().await["trust"], 0.6667);
    borealis.qdctl("orders set --except aurora=selective").prints().await;
    let id = aurora.qdctl("transfer propose --agent agent_bob --peer borealis").prints().await;
    borealis.row("/v1/transfers", |row| row["name_clash"] == true).await;
    aurora.row("/v1/transfers", |row| row["awaits_us"] == true).await;
    assert!(borealis.qdctl(&format!("transfer show {id}")).prints().await.contains("commander"));

    borealis.qdctl(&format!("transfer approve {id}")).fails("name").await;
    borealis.qdctl(&format!("transfer approve {id} --name agent_rob --rank lieutenant --trust 0.25")).prints().await;
    aurora.qdctl(&format!("transfer approve {id}")).prints().await;
    borealis.qdctl(&format!("transfer wait {id}")).prints().await;
    let arrived = borealis.qdctl("agents show agent_rob").json().await;
    assert_eq!([&arrived["rank"], &arrived["trust"]], [&json!("lieutenant"), &json!(0.25)]);
    assert_eq!(arrived["did"], agent_did(&aurora, "agent_bob").await);
}

#[tokio::test]
async fn an_attachment_travels_with_its_share_and_opens_only_once_accepted() {
    let (aurora, borealis) = two_ships("trusted").await;
    let bob = borealis.with_token(&text(&borealis.post("/v1/agents/agent_bob/token", Value::Null).await["token"]));
    let chart: Vec<u8> = (0..700_000_u32).map(|at| (at % 251) as u8).collect();
    fs::write(aurora.file("chart.bin"), &chart).unwrap();
    let event = aurora.qdctl("events add --agent agent_alice --type chart --data 1 --attach chart.bin").prints().await;
    let hash = text(&aurora.get(&format!("/v1/items/{event}")).await["attachments"][0]["hash"]);
    let share = aurora.share(json!({"recipient_id": "agent_bob", "events": [event]})).await;

    borealis.received(&share).await;
    bob.attempt("GET", &format!("/v1/attachments/{hash}"), Value::Null).await.refused("not_found", &hash);
    borealis.decide(&share, "accept").await;
    assert_eq!(bob.0.send("GET", &format!("/v1/attachments/{hash}"), None).await.unwrap().status(), 200);
    borealis.qdctl(&format!("events attachment {hash} copy.bin")).prints().await;
    assert!(fs::read(borealis.file("copy.bin")).unwrap() == chart);
}
