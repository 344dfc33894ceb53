//! Alerts reach the captain's URL through every kind of trouble, and say nothing that is not ours to say.

use std::{
    fs,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU16, Ordering},
    },
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use serde_json::{Value, json};

use crate::support::{
    Api, DAY, TestShip, moves::propose, secrets, settle, site, text, two_ships, two_ships_apart, until,
};

const ALERTS: &str = "/v1/settings/alerts";
const TEST: &str = "/v1/settings/alerts/test";
const PATH: &str = "/hooks/only-the-captain-knows";

#[derive(Clone, Debug)]
struct Post {
    path: String,
    id: String,
    body: String,
    status: u16,
}

/// A chat tool, which answers with whatever status the test sets and repeats the path in its reply.
#[derive(Clone, Default)]
struct Receiver {
    url: String,
    status: Arc<AtomicU16>,
    posts: Arc<Mutex<Vec<Post>>>,
}

impl Receiver {
    async fn of(ship: &Api) -> Self {
        let receiver = Self { status: Arc::new(200.into()), ..Self::default() };
        let Self { status, posts, .. } = receiver.clone();
        let take = async move |uri: Uri, headers: HeaderMap, body: String| {
            let (id, status) = (headers["webhook-id"].to_str().unwrap().into(), status.load(Ordering::SeqCst));
            posts.lock().unwrap().push(Post { path: uri.path().into(), id, body, status });
            (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")], uri.to_string())
        };
        let url = site(|_| Router::new().fallback(take)).await + PATH;
        ship.put(ALERTS, json!({"url": url, "quiet_minutes": 0})).await;
        Self { url, ..receiver }
    }

    fn answer(&self, status: u16) {
        self.status.store(status, Ordering::SeqCst);
    }

    fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }

    /// Each delivered alert's line about one kind of matter.
    fn lines(&self, kind: &str) -> Vec<Value> {
        let delivered = self.posts().into_iter().filter(|post| post.status == 200);
        let bodies = delivered.map(|post| serde_json::from_str::<Value>(&post.body).unwrap());
        let lines = bodies.flat_map(|body| body["data"]["matters"].as_array().unwrap().clone());
        lines.filter(|line| line["kind"] == kind).collect()
    }

    async fn hears(&self, kind: &str, count: u64) -> Value {
        until(kind, async || self.lines(kind).into_iter().find(|line| line["count"] == count)).await
    }
}

#[tokio::test]
async fn an_alert_arrives_after_its_receiver_was_down_and_the_ship_restarted_and_holds_nobodys_text() {
    let (aurora, mut borealis) = two_ships("trusted").await;
    let receiver = Receiver::of(&borealis).await;
    receiver.answer(503);
    aurora.tell("agent_alice", "agent_bob", "<!channel> The marmalade is poisoned").await;
    let failed =
        until("a failure", async || Some(borealis.get(ALERTS).await).filter(|now| now["next_try_at"].is_string()));
    let failed = failed.await["last_delivery"].take();
    assert!(failed["delivered"] == false && text(&failed["problem"]).contains("503"), "{failed}");
    assert_eq!(borealis.get("/v1/overview").await["alert_problem"], failed["problem"]);
    for number in 0..3 {
        borealis.received(&aurora.tell("agent_alice", "agent_bob", &format!("Marmalade {number}")).await).await;
    }

    borealis.reopen().await;
    receiver.answer(200);
    borealis.serve().await;
    let line = receiver.hears("pending_shares", 4).await;
    assert_eq!(borealis.list(&text(&line["link"])).await.len(), 4);

    let posts = receiver.posts();
    let (batch, tries) = posts.split_last().unwrap();
    assert!(tries.iter().all(|post| failed["id"] == post.id && post.body == tries[0].body), "{posts:?}");
    assert_eq!(tries.iter().filter(|post| post.status == 200).count(), 1);
    assert_ne!(failed["id"], batch.id);
    let body: Value = serde_json::from_str(&batch.body).unwrap();
    assert_eq!(body["text"], "Quarterdeck ship borealis:\n4 incoming shares to review. See Inbox.");
    for word in ["armalade", "channel", "alice", "aurora"] {
        assert!(posts.iter().all(|post| !post.body.contains(word)), "{word} in {posts:?}");
    }
    until("its state", async || (borealis.get(ALERTS).await["last_delivery"]["id"] == batch.id).then_some(())).await;
}

#[tokio::test]
async fn each_kind_of_waiting_work_and_a_failed_backup_raise_one_and_a_day_later_a_reminder() {
    let (aurora, borealis) = two_ships("trusted").await;
    let receiver = Receiver::of(&borealis).await;
    aurora.decide(&borealis.tell("agent_bob", "agent_alice", "Sound").await, "accept").await;
    borealis.decide(&aurora.tell("agent_alice", "agent_bob", "Jane Doe has gout").await, "accept").await;
    aurora.post("/v1/erasures", json!({"text": "Jane Doe"})).await;
    borealis.tell("agent_bob", "agent_alice", &secrets::aws_key()).await;
    propose(&aurora, "agent_alice", &borealis).await;
    let joiner = TestShip::start("@everyone").await;
    let invite = borealis.post("/v1/peers/invites", Value::Null).await["invite"].take();
    joiner.post("/v1/peers/join", json!({"invite": invite, "name": "borealis"})).await;
    let folder = borealis.file("backups");
    borealis.put("/v1/settings/backups", json!({"folder": folder, "every_hours": 1})).await;
    borealis.row("/v1/acts", |act| act["action"] == "backup.make").await;
    fs::remove_dir_all(&folder).unwrap();
    fs::write(&folder, "no folder").unwrap();

    for kind in ["erasure_requests", "held_shares", "pending_transfers", "pending_peers"] {
        borealis.get(&text(&receiver.hears(kind, 1).await["link"])).await;
    }
    borealis.clock.shift(DAY);
    borealis.add_agent("agent_late").await;
    receiver.hears("backup_failed", 1).await;
    let news = receiver.lines("held_shares").into_iter().map(|line| line["new"] == true).collect::<Vec<_>>();
    assert!(news[0] && news.len() > 1 && !news[1..].contains(&true), "{news:?}");
    let folder = folder.to_str().unwrap();
    assert!(receiver.posts().iter().all(|post| !post.body.contains("everyone") && !post.body.contains(folder)));
}

#[tokio::test]
async fn a_link_that_stays_down_is_news_once_even_through_a_restart() {
    let (aurora, mut borealis) = two_ships("trusted").await;
    let receiver = Receiver::of(&borealis).await;
    aurora.ship.stop().await;
    borealis.restart().await;
    let later = async || {
        borealis.clock.shift(5);
        receiver.lines("links_down").pop()
    };
    assert_eq!(until("the link's alert", later).await["new"], true);
    until("its record", async || borealis.get(ALERTS).await["last_delivery"]["delivered"].as_bool()).await;

    borealis.restart().await;
    borealis.add_agent("agent_ben").await;
    borealis.tell("agent_bob", "agent_ben", "Something else").await;
    receiver.hears("pending_shares", 1).await;
    let news: Vec<_> = receiver.lines("links_down").into_iter().map(|line| line["new"] == true).collect();
    assert_eq!(news, [true, false]);
}

#[tokio::test]
async fn a_compromise_is_told_by_both_ships_in_the_quiet_time_and_marks_the_secrets_as_exposed() {
    let (mut aurora, borealis) = two_ships("trusted").await;
    let (ours, theirs) = (Receiver::of(&aurora).await, Receiver::of(&borealis).await);
    assert!(aurora.put(ALERTS, json!({"quiet_minutes": 1_440})).await["secret"].is_null());
    borealis.tell("agent_bob", "agent_alice", "Begins the quiet time").await;
    ours.hears("pending_shares", 1).await;

    aurora.recover(json!({"reason": "compromised"})).await;
    tokio::join!(ours.hears("compromise", 1), theirs.hears("peer_compromises", 1));
    assert_eq!(aurora.get(ALERTS).await["exposed"], true);
    let fresh = Receiver::of(&aurora).await;
    assert_eq!(aurora.get(ALERTS).await["exposed"], false);
    fresh.hears("compromise", 1).await;
}

#[tokio::test]
async fn the_url_outlasts_a_reset_a_move_and_a_restore() {
    let ship = TestShip::start("aurora").await;
    let receiver = Receiver::of(&ship).await;
    ship.post("/v1/ship/reset", json!({"confirm": "aurora"})).await;
    let mut moved = ship.move_in(&ship.move_out().await).await.unwrap();
    let alerts = moved.post(TEST, Value::Null).await;
    assert!(alerts["last_delivery"]["delivered"] == true && alerts["exposed"] == false, "{alerts}");

    moved.go_back_to(&moved.backup().await).await;
    let alerts = moved.post(TEST, Value::Null).await;
    assert!(alerts["last_delivery"]["delivered"] == true && alerts["exposed"] == true, "{alerts}");
    assert_eq!(receiver.posts().len(), 2);
}

#[tokio::test]
async fn only_a_captain_sees_the_path_the_secret_is_shown_once_and_no_redirect_is_followed() {
    let ship = TestShip::start("<!here> *aurora*").await;
    ship.attempt("POST", TEST, Value::Null).await.refused_as("alerts_off");
    ship.attempt("PUT", ALERTS, json!({"quiet_minutes": 5})).await.refused_as("alerts_off");
    ship.attempt("PUT", ALERTS, json!({"quiet_minutes": 1_441})).await.refused("bad_request", "quiet_minutes");
    for url in [format!("ftp://127.0.0.1{PATH}"), format!("http://me:word@127.0.0.1{PATH}"), PATH.into()] {
        assert!(
            !ship.attempt("PUT", ALERTS, json!({"url": url})).await.refused("bad_request", "url").text.contains(PATH)
        );
    }
    let receiver = Receiver::of(&ship).await;
    fs::write(ship.file("url.txt"), format!("{}\r\n", receiver.url)).unwrap();
    let secret = text(&ship.qdctl("alerts set --to-file url.txt").json().await["secret"]);
    assert!(secret.starts_with("whsec_"));
    let again = ship.get(ALERTS).await;
    assert!(again["url"] == receiver.url && !again.to_string().contains(&secret));

    receiver.answer(307);
    ship.qdctl("alerts test").fails("Redirects are not followed").await;
    let [post] = receiver.posts().try_into().unwrap();
    assert!(post.path == PATH && post.body.contains("Quarterdeck ship here aurora:"), "{post:?}");
    assert!(!ship.qdctl("alerts show").prints().await.contains(PATH));
    let auditor = ship.with_token(&ship.add_crew("Auditor", "auditor").await);
    for path in [ALERTS, "/v1/acts", "/v1/audit/events"] {
        let seen = auditor.get(path).await.to_string();
        assert!(!seen.contains(PATH) && !seen.contains(&secret), "{seen}");
    }
    assert_eq!(auditor.get(ALERTS).await["origin"], receiver.url.replace(PATH, ""));

    // `--url` names a ship, and would get the token.
    let (_, usage) = ship.qdctl(&format!("alerts set --url {} --token any", ship.api_url())).exits(2).await;
    assert!(usage.contains("--to <URL>"), "{usage}");
    ship.qdctl("alerts set --to ''").fails("alerts off").await;
    assert_eq!(ship.qdctl("alerts off").prints().await, "Alerts are off.");
    assert_eq!(ship.list("/v1/acts").await[0]["summary"], "Captain turned alerts off.");
}

#[tokio::test]
async fn a_second_log_is_told_by_the_peer_that_saw_it_and_by_the_copy_that_halts() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let fork = aurora.copy().await;
    aurora.believe("agent_alice", "One history").await;
    fork.believe("agent_alice", "Another history").await;
    let (of_fork, of_peer) = (Receiver::of(&fork).await, Receiver::of(&borealis).await);
    fork.clock.catch_up_with(&aurora.clock);
    while aurora.log_size().await < fork.log_size().await {
        aurora.believe("agent_alice", "As long as the other").await;
    }
    settle(&[&aurora, &borealis]).await;
    settle(&[&fork, &borealis]).await;
    tokio::join!(fork.serve(), borealis.serve());
    of_peer.hears("peers_in_conflict", 1).await;
    of_fork.hears("halted", 1).await;
}
