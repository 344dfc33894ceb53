//! A bad envelope changes nothing, and the captain can see why it was refused.

use std::time::Duration;

use quarterdeck_node::CommitFault;
use quarterdeck_protocol::{Code, Hash, identity::keys::SigningKey, json::to_value, limits};
use serde_json::{Value, json};

use crate::support::{Draft, TestShip, deliver, mail, settle, two_ships_apart};

const ALL_SHARES: &str = "/v1/federation/inbox?status=all";

/// Two ships, and a share from aurora in an envelope that has not been delivered.
async fn share_on_its_way() -> (TestShip, TestShip, String, String) {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    let share = aurora.tell("agent_alice", "agent_bob", "The reactor is stable").await;
    let [frame] = mail(&aurora, &borealis).await.try_into().unwrap();
    (aurora, borealis, share, frame)
}

async fn assert_refused(ship: &TestShip, frame: String, code: Code) {
    let before = (ship.log_size().await, ship.list(ALL_SHARES).await);
    let refusals = ship.ship.deliver(vec![frame]).await.unwrap().refusals;
    assert_eq!(refusals.iter().map(|refusal| refusal.code).collect::<Vec<_>>(), [code]);
    assert_eq!((ship.log_size().await, ship.list(ALL_SHARES).await), before);
    let shown = ship.list("/v1/refusals").await;
    assert!(
        shown.iter().any(|row| row["code"] == to_value(&code) && row["message"] == refusals[0].message),
        "{shown:?}"
    );
}

#[tokio::test]
async fn a_forged_or_altered_envelope_is_refused_and_the_real_one_still_arrives() {
    let (aurora, borealis, share, frame) = share_on_its_way().await;
    let mut forged = Draft::open(&frame, &aurora, &borealis);
    let other_body = serde_json::from_str::<Value>(&forged.seal()).unwrap()["body"].to_string();
    forged.key = SigningKey::from_bytes(&[9; 32]);

    assert_refused(&borealis, forged.seal(), Code::BadSignature).await;
    assert_refused(&borealis, frame.replace(r#""topic":"share""#, r#""topic":"agent""#), Code::BadSignature).await;
    assert_refused(
        &borealis,
        format!(r#"{}"body":{other_body}}}"#, frame.split_once(r#""body":"#).unwrap().0),
        Code::Undecryptable,
    )
    .await;
    assert_refused(&borealis, frame.replace(r#""topic":"#, r#""topic":"hello","topic":"#), Code::Malformed).await;
    assert_refused(&borealis, frame[..frame.len() / 2].into(), Code::Malformed).await;

    assert_eq!(deliver(vec![frame], &aurora, &borealis).await, []);
    aurora.sent(&share, "accepted").await;
}

#[tokio::test]
async fn replayed_envelope_runs_once() {
    let (_aurora, mut borealis, share, frame) = share_on_its_way().await;
    let at_once = futures_util::future::join_all((0..20).map(|_| borealis.ship.deliver(vec![frame.clone()]))).await;
    assert_eq!(at_once.iter().filter(|delivery| delivery.as_ref().unwrap().refusals.is_empty()).count(), 1);
    borealis.reopen().await;
    assert_refused(&borealis, frame, Code::Replayed).await;
    assert_eq!(borealis.column("/v1/federation/receipts", "share_id").await, [share]);
    assert_eq!(borealis.list("/v1/beliefs").await.len(), 1);
}

#[tokio::test]
async fn an_expired_envelope_is_refused_and_its_work_goes_in_a_fresh_one() {
    let (aurora, borealis, share, frame) = share_on_its_way().await;
    for ship in [&aurora, &borealis] {
        ship.clock.shift(limits::WORK_LIFETIME.as_secs() as i64 + 1);
    }
    assert_refused(&borealis, frame, Code::Expired).await;
    settle(&[&aurora, &borealis]).await;
    aurora.sent(&share, "accepted").await;
}

#[tokio::test]
async fn an_envelope_from_the_future_or_with_too_long_a_life_is_refused() {
    let (aurora, borealis, _, frame) = share_on_its_way().await;
    let (mut early, hour) = (Draft::open(&frame, &aurora, &borealis), Duration::from_secs(3_600));
    let mut lasting = early.clone();
    early.header.created_at = early.header.created_at + hour;
    lasting.header.expires_at = lasting.header.expires_at + hour;
    assert_refused(&borealis, early.seal(), Code::NotYetValid).await;
    assert_refused(&borealis, lasting.seal(), Code::Malformed).await;
}

#[tokio::test]
async fn a_misaddressed_reflected_unadmitted_or_blocked_envelope_is_refused() {
    let (aurora, borealis, share, frame) = share_on_its_way().await;
    let cygnus = TestShip::apart("cygnus").await;
    assert_refused(&cygnus, frame.clone(), Code::Misaddressed).await;
    assert_refused(&aurora, frame.clone(), Code::Misaddressed).await;
    let mut uninvited = Draft::open(&frame, &aurora, &borealis);
    uninvited.header.target = cygnus.ship.did().clone();
    assert_refused(&cygnus, uninvited.seal(), Code::Unadmitted).await;
    assert!(cygnus.list("/v1/peers").await.is_empty());

    borealis.post("/v1/peers/aurora/block", Value::Null).await;
    assert_refused(&borealis, frame, Code::Unadmitted).await;
    borealis.post("/v1/peers/aurora/resume", Value::Null).await;
    settle(&[&aurora, &borealis]).await;
    aurora.sent(&share, "accepted").await;
}

#[tokio::test]
async fn work_whose_answer_or_commit_was_lost_is_sent_again_and_applied_once() {
    for fault in [None, Some(CommitFault::Lost), Some(CommitFault::StoredAnyway)] {
        let (aurora, borealis, share, frame) = share_on_its_way().await;
        fault.inspect(|fault| borealis.faults.fail_after(0, *fault));
        assert_eq!(
            borealis.ship.deliver(vec![frame]).await.is_ok(),
            fault.is_none(),
            "nothing is acknowledged before its commit"
        );
        aurora.sent(&share, "queued").await;
        settle(&[&aurora, &borealis]).await;
        aurora.sent(&share, "accepted").await;
        assert_eq!(borealis.column("/v1/federation/receipts", "decision").await, ["accepted"]);
    }
}

#[tokio::test]
async fn a_late_answer_never_takes_a_decision_back() {
    let (aurora, borealis) = two_ships_apart("trusted").await;
    let share = aurora.tell("agent_alice", "agent_bob", "Slow news").await;
    let late = borealis.ship.deliver(mail(&aurora, &borealis).await).await.unwrap().replies;
    borealis.decide(&share, "reject").await;
    deliver(mail(&borealis, &aurora).await, &borealis, &aurora).await;
    assert_eq!(deliver(late, &borealis, &aurora).await, []);
    assert_eq!(aurora.column("/v1/federation/outbox", "status").await, ["rejected"]);
}

#[tokio::test]
async fn a_share_that_fails_a_check_is_rejected_and_nobody_can_accept_it() {
    type Spoil = fn(Draft) -> String;
    let spoilers: [(&str, Spoil); 4] = [
        ("signature_valid", |mut draft| {
            draft.body["share"]["scope"] = "other".into();
            draft.seal()
        }),
        ("proofs_valid", |mut draft| {
            draft.body["contents"][0]["content"]["conclusion"] = "The reactor is failing".into();
            draft.seal()
        }),
        ("proofs_valid", |draft| draft.resigned(|share| share.proof[0] = Hash::of("another log"))),
        ("reasoning_complete", |mut draft| {
            draft.body["contents"][0] = Value::Null;
            draft.seal()
        }),
    ];
    for (check, spoil) in spoilers {
        let (aurora, borealis, share, frame) = share_on_its_way().await;
        borealis.ship.deliver(vec![spoil(Draft::open(&frame, &aurora, &borealis))]).await.unwrap();
        let held = borealis.received(&share).await;
        assert_eq!([&held["status"], &held["receipts"][0]["decided_by"]["kind"]], ["rejected", "checks"], "{check}");
        assert_eq!(held["verification"][check], false);
        borealis
            .attempt("POST", &format!("/v1/federation/inbox/{share}/accept"), Value::Null)
            .await
            .refused("already_decided", "rejected");
        assert_eq!(borealis.post(&format!("/v1/federation/inbox/{share}/verify"), Value::Null).await["valid"], false);
        assert!(borealis.list("/v1/beliefs").await.is_empty() && !borealis.holds("is failing"));
    }
}

#[tokio::test]
async fn a_peer_cannot_reuse_a_shares_id_or_speak_for_another_ships_agent() {
    let (aurora, borealis, share, frame) = share_on_its_way().await;
    let draft = Draft::open(&frame, &aurora, &borealis);
    deliver(vec![frame], &aurora, &borealis).await;
    let before = borealis.log_size().await;

    deliver(vec![draft.clone().resigned(|share| share.scope = "other".into())], &aurora, &borealis).await;
    assert_eq!(borealis.column("/v1/refusals", "code").await, ["id_taken"]);
    let as_bob = draft.resigned(|share| (share.share_id, share.sender) = ("share_2".into(), share.recipient.clone()));
    deliver(vec![as_bob], &aurora, &borealis).await;
    assert_eq!(borealis.column(ALL_SHARES, "share_id").await, [share]);
    assert_eq!(borealis.log_size().await, before);
}

#[tokio::test]
async fn the_peer_listener_refuses_what_is_past_its_limits_and_keeps_few_refusals() {
    let ship = TestShip::start("aurora").await;
    let http = crate::support::http();
    let post = async |body: String| {
        let reply = http.post(format!("{}/federation/v1/envelopes", ship.peer_url())).body(body).send().await;
        reply.map(|reply| reply.status().as_u16())
    };
    assert_eq!(post(String::new()).await.unwrap(), 400);
    assert_eq!(post("[".repeat(60_000)).await.unwrap(), 400);
    assert_eq!(post("{}\n".repeat(limits::BATCH_ENVELOPES + 1)).await.unwrap(), 413);
    // The ship may hang up before the sender has finished.
    assert!(post("x".repeat(2 * limits::UNPROVEN_BYTES)).await.ok().is_none_or(|status| status == 413));
    crate::support::until("refusals to be throttled", async || {
        let burst = futures_util::future::join_all((0..200).map(|_| post("{}".into()))).await;
        burst.iter().any(|status| matches!(status, Ok(429))).then_some(())
    })
    .await;
    assert_eq!(ship.column("/v1/refusals", "code").await, ["malformed"]);
    let api = http.get(format!("{}/v1/ship", ship.peer_url())).send().await.unwrap();
    assert_eq!(api.status(), 404, "the API is not on the peer listener");
}
