//! Only a good time stamp from a trusted authority satisfies `require_anchored`.

use std::fs;

use base64::prelude::*;
use quarterdeck_protocol::{
    log::stamp::{Roots, Stamp},
    share::Share,
};
use serde_json::{Value, json};

use crate::support::{
    Draft, Proxy, TestShip,
    authority::{Authority, ECDSA, HONEST, RSA, signed_by},
    mail, settle, two_ships_apart, until,
};

/// aurora has its log stamped by the authority, and borealis accepts only what that authority's root vouches for.
async fn two_ships_using(authority: &Authority) -> (TestShip, TestShip) {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    aurora.put("/v1/settings/anchoring", json!({"url": authority.url})).await;
    borealis.put("/v1/settings/anchoring", json!({"trusted_roots": authority.root})).await;
    borealis.policy(json!([{"match": {"peer_pattern": "*"}, "action": "accept", "require_anchored": true}])).await;
    (aurora, borealis)
}

/// Records a belief and has it stamped. A share waits only briefly for a stamp, which a loaded machine could miss.
async fn stamped_share(aurora: &TestShip) -> String {
    let belief = aurora.believe("agent_alice", "It was so at the time").await;
    until("a stamp", async || (aurora.attempt("POST", "/v1/anchors", Value::Null).await.status == 200).then_some(()))
        .await;
    aurora.share(json!({"recipient_id": "agent_bob", "beliefs": [belief]})).await
}

async fn status(aurora: &TestShip, borealis: &TestShip, share: &str) -> Value {
    settle(&[aurora, borealis]).await;
    borealis.received(share).await["status"].take()
}

#[tokio::test]
async fn a_stamp_counts_under_a_trusted_root_with_rsa_or_ecdsa_and_under_no_other() {
    let (ecdsa, rsa) = tokio::join!(Authority::start(ECDSA), Authority::start(RSA));
    for (authority, other) in [(&ecdsa, &rsa), (&rsa, &ecdsa)] {
        let (aurora, borealis) = two_ships_using(authority).await;
        assert_eq!(status(&aurora, &borealis, &stamped_share(&aurora).await).await, "accepted");
        assert_eq!(borealis.list("/v1/federation/receipts").await[0]["verification"]["anchored"], true);

        fs::write(borealis.file("roots.pem"), &other.root).unwrap();
        borealis.serve().await;
        borealis.qdctl("anchors set --trusted-roots roots.pem").prints().await;
        assert_eq!(status(&aurora, &borealis, &stamped_share(&aurora).await).await, "pending");

        let evidence = aurora.send("GET", "/v1/audit/export", None).await.text;
        fs::write(aurora.file("evidence.jsonl"), evidence).unwrap();
        assert_eq!(aurora.qdctl("audit verify evidence.jsonl").json().await["stamps"][0]["authority"], "CN=stamper");
    }
}

#[tokio::test]
async fn a_token_with_fractional_seconds_verifies() {
    let authority = Authority::start(ECDSA).await;
    let roots = Roots::from_pem(&authority.root).unwrap();
    let fractional = async || {
        Some(Stamp::read(&authority.stamp(b"hello").await, b"hello", &roots).unwrap())
            .filter(|stamp| stamp.time.millis() % 1_000 != 0)
    };
    until("a fraction of a second", fractional).await.check_trust(&roots).unwrap();
}

#[tokio::test]
async fn a_sender_cannot_pass_off_a_wrong_digest_an_earlier_stamp_or_a_signer_without_the_usage() {
    let authority = Authority::start(ECDSA).await;
    let (aurora, borealis) = two_ships_using(&authority).await;
    let mut earlier = None;
    for (trick, expected) in
        [("stamper", "accepted"), ("server", "pending"), ("digest", "pending"), ("earlier", "pending")]
    {
        authority.behave(HONEST).await;
        let id = stamped_share(&aurora).await;
        let frames = mail(&aurora, &borealis).await;
        let draft = frames
            .iter()
            .map(|frame| Draft::open(frame, &aurora, &borealis))
            .find(|draft| draft.body["share"]["share_id"] == id)
            .unwrap();
        let mut anchor = serde_json::from_value::<Share>(draft.body["share"].clone()).unwrap().anchor.unwrap();
        match trick {
            "digest" => anchor.token = BASE64_STANDARD.encode(authority.stamp(b"something else").await),
            "earlier" => {
                anchor = earlier.take().unwrap();
                let (from, to) = (
                    anchor.checkpoint.lines().nth(1),
                    draft.body["share"]["checkpoint"].as_str().unwrap().lines().nth(1),
                );
                let proof = aurora.get(&format!("/v1/log/consistency?from={}&to={}", from.unwrap(), to.unwrap())).await
                    ["proof"]
                    .take();
                anchor.proof = serde_json::from_value(proof).unwrap();
            }
            signer => {
                earlier.get_or_insert(anchor.clone());
                authority.behave(&signed_by(signer)).await;
                anchor.token = BASE64_STANDARD.encode(authority.stamp(anchor.checkpoint.as_bytes()).await);
            }
        }
        borealis.ship.deliver(vec![draft.resigned(|share| share.anchor = Some(anchor))]).await.unwrap();
        assert_eq!(borealis.received(&id).await["status"], expected, "{trick}");
    }
}

#[tokio::test]
async fn sharing_asks_for_a_stamp_and_an_authority_that_is_down_loses_nothing() {
    let authority = Authority::start(ECDSA).await;
    let (aurora, borealis) = two_ships_using(&authority).await;
    aurora.put("/v1/settings/anchoring", json!({"url": Proxy::dead_end().await.url})).await;
    let share = aurora.tell("agent_alice", "agent_bob", "Unstamped").await;
    assert_eq!(status(&aurora, &borealis, &share).await, "pending");
    assert!(aurora.get("/v1/settings/anchoring").await["problem"].is_string());

    until("a share with a stamp of its own", async || {
        aurora.put("/v1/settings/anchoring", json!({"url": authority.url})).await;
        let share = aurora.tell("agent_alice", "agent_bob", "Stamped on the way out").await;
        (status(&aurora, &borealis, &share).await == "accepted").then_some(())
    })
    .await;
}
