//! Killed processes, a full disk, damaged folders, and callers that hold connections open.

use std::{cell::RefCell, collections::BTreeSet, env, fs};

use quarterdeck_node::OpenShip;
use quarterdeck_protocol::limits;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::support::{Api, Server, TestShip, assert_log_is_whole, pair, text, two_ships, until};

/// Shares a dozen beliefs, unless the ship stops answering, and notes each share that it acknowledged.
async fn keep_sharing(ship: &Api, acknowledged: &RefCell<BTreeSet<String>>) -> Option<()> {
    let post = async |path, body: Value| ship.0.json("POST", path, Some(&body)).await.ok();
    for _ in 0..12 {
        let belief =
            post("/v1/beliefs", json!({"agent": "agent_alice", "conclusion": "Under fire", "confidence": 1})).await?;
        let share =
            post("/v1/federation/share", json!({"recipient_id": "agent_bob", "beliefs": [belief["belief_id"]]}))
                .await?;
        acknowledged.borrow_mut().insert(text(&share["share_id"]));
    }
    Some(())
}

/// `QUARTERDECK_KILLS` sets how often.
#[tokio::test]
async fn ships_killed_under_load_lose_and_double_nothing() {
    let (aurora, borealis) = tokio::join!(Server::start("aurora"), Server::start("borealis"));
    aurora.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    pair(&borealis, &aurora, "trusted").await;
    let (mut ships, mut rng, acknowledged) = ([aurora, borealis], fastrand::Rng::with_seed(1), RefCell::default());

    for round in 0..env::var("QUARTERDECK_KILLS").map_or(4, |kills| kills.parse().unwrap()) {
        let (sender, enough) = (Api::clone(&ships[0]), ships[1].log_size().await + rng.u64(1..200));
        let load = futures_util::future::join_all((0..8).map(|_| keep_sharing(&sender, &acknowledged)));
        let kill = async {
            // Waiting on the recipient means that the kill finds work at every stage.
            until("work to arrive", async || (ships[1].log_size().await >= enough).then_some(())).await;
            ships[round % 2].kill().await;
        };
        tokio::join!(load, kill);
        ships[round % 2].serve("").await;
    }

    let [aurora, borealis] = &ships;
    aurora.drained().await;
    let sent: BTreeSet<_> =
        aurora.column("/v1/federation/outbox?status=accepted", "share_id").await.iter().map(text).collect();
    let mut decided: Vec<_> = borealis.column("/v1/federation/receipts", "share_id").await.iter().map(text).collect();
    decided.sort();
    assert!(acknowledged.borrow().is_subset(&sent) && sent.iter().eq(&decided));
    assert_eq!(borealis.get("/v1/overview").await["beliefs"], sent.len());
    for ship in &ships {
        assert_eq!(ship.column("/v1/peers", "status").await, ["admitted"]);
        assert_log_is_whole(ship, &ship.stored()).await;
    }
}

#[tokio::test]
async fn when_files_cannot_grow_writes_fail_cleanly_and_nothing_acknowledged_is_lost() {
    let mut ship = Server::commission("aurora").await;
    // 4,000 blocks of 512 bytes. With the signal ignored, a write past that fails as on a full disk.
    ship.serve_after("trap '' XFSZ; ulimit -f 4000", "").await;
    ship.add_agent("agent_alice").await;
    let (event, mut stored) = (json!({"agent": "agent_alice", "type": "bulk", "data": "x".repeat(50_000)}), 0);
    let refusal = loop {
        match ship.attempt("POST", "/v1/events", event.clone()).await {
            reply if reply.status == 200 && stored < 1_000 => stored += 1,
            reply => break reply,
        }
    };
    assert!(refusal.status >= 500 && text(&refusal.json()["message"]).contains("disk"), "{refusal:?}");
    assert_eq!(ship.get("/v1/overview").await["events"], stored, "reading goes on");

    ship.kill().await;
    ship.serve("").await;
    ship.event(event).await;
    assert_eq!(ship.list("/v1/events").await.len(), stored + 1);
    assert_log_is_whole(&ship, &ship.stored()).await;
}

#[tokio::test]
async fn a_damaged_or_newer_database_gets_a_clear_message_and_is_left_untouched() {
    let ship = TestShip::apart("aurora").await;
    ship.add_agent("agent_alice").await;
    ship.ship.stop().await;
    let (home, kit) = (ship.ship.home(), quarterdeck_node::new_kit());
    let (file, sound) = (home.join("ship.db"), fs::read(home.join("ship.db")).unwrap());
    ship.database().pragma_update(None, "user_version", 2_304).unwrap();
    let damaged = |damage: fn(&mut Vec<u8>)| {
        let mut bytes = sound.clone();
        damage(&mut bytes);
        ("damaged", bytes)
    };
    let damages = [
        damaged(|bytes| bytes[..16].fill(b'?')),
        damaged(|bytes| bytes.truncate(bytes.len() / 2)),
        damaged(|bytes| bytes[8_192..].fill(0xaa)),
        damaged(Vec::clear),
        ("newer Quarterdeck", fs::read(&file).unwrap()),
    ];
    for (number, (cause, bytes)) in damages.into_iter().enumerate() {
        fs::write(&file, &bytes).unwrap();
        let error = OpenShip::open(home, None, ship.options()).await.err().unwrap();
        assert!(error.message.contains(cause), "{number}: {error}");
        let over_it = OpenShip::commission(home, "other", &kit, ship.options().keystore.unwrap(), ship.options()).await;
        assert!(over_it.is_err() && fs::read(&file).unwrap() == bytes, "{number}");
    }
    fs::write(&file, &sound).unwrap();
    let description = fs::read(home.join("ship.json")).unwrap();
    fs::remove_file(home.join("ship.json")).unwrap();
    assert!(OpenShip::open(home, None, ship.options()).await.err().unwrap().message.contains("ship.json"));
    let over_it = OpenShip::commission(home, "other", &kit, ship.options().keystore.unwrap(), ship.options()).await;
    assert!(over_it.is_err() && fs::read(&file).unwrap() == sound);
    fs::write(home.join("ship.json"), description).unwrap();
    assert_eq!(OpenShip::open(home, None, ship.options()).await.unwrap().did(), ship.ship.did());
}

#[tokio::test]
async fn idle_and_slow_connections_keep_nobody_else_out() {
    let (aurora, borealis) = two_ships("trusted").await;
    let token = borealis.add_crew("Night reviewer", "reviewer").await;
    let half_sent = [
        String::new(),
        "POST /federation/v1/envelopes HTTP/1.1\r\nHost: ship\r\nContent-Le".into(),
        format!(
            "POST /federation/v1/envelopes HTTP/1.1\r\nHost: ship\r\nContent-Length: {}\r\n\r\n{}",
            limits::BATCH_BYTES,
            "x".repeat(70_000)
        ),
    ];
    let mut held = Vec::new();
    for url in [borealis.api_url(), borealis.peer_url()] {
        for opening in half_sent.iter().cycle().take(60) {
            let mut stream = TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
            stream.write_all(opening.as_bytes()).await.ok();
            held.push(stream);
        }
    }
    let reviewer = Api(quarterdeck_node::client::Client::http(&borealis.api_url(), &token).unwrap());
    let share = aurora.tell("agent_alice", "agent_bob", &"A long story. ".repeat(15_000)).await;
    reviewer.decide(&share, "accept").await;
    aurora.sent(&share, "accepted").await;
    let still_open = |stream: &TcpStream| {
        stream.try_read(&mut [0]).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
    };
    assert!(held.iter().any(still_open), "the share did not have to wait for them to be dropped");
}

#[tokio::test]
async fn a_peer_that_floods_the_inbox_is_made_to_wait_while_others_get_in() {
    let (aurora, borealis) = two_ships("trusted").await;
    let cygnus = TestShip::start("cygnus").await;
    cygnus.add_agent("agent_carol").await;
    pair(&borealis, &cygnus, "trusted").await;
    borealis.received(&aurora.tell("agent_alice", "agent_bob", "First of many").await).await;
    // Stands for a flood that has come to one share short of the limit.
    borealis
        .database()
        .execute("UPDATE inbox_load SET shares = ?", [limits::PENDING_SHARES_PER_PEER as i64 - 1])
        .unwrap();

    let last = aurora.tell("agent_alice", "agent_bob", "The last that fits").await;
    borealis.received(&last).await;
    let over = aurora.tell("agent_alice", "agent_bob", "One too many").await;
    aurora.row("/v1/peers", |peer| peer["link"]["waiting"].as_str().is_some_and(|why| why.contains("Too many"))).await;
    borealis.received(&cygnus.tell("agent_carol", "agent_bob", "From a quiet peer").await).await;
    aurora.sent(&over, "queued").await;
    borealis.decide(&last, "reject").await;
    borealis.received(&over).await;
}
