//! Every way in which an agent is served an item's text is on record, once, and costs the read no commit.

use quarterdeck_node::CommitFault;
use serde_json::{Value, json};

use crate::support::{Api, Mcp, Server, TestShip, outgoing::token_of, text, until};

/// A ship with alice, bob and carol, and alice's view of it.
async fn ship_and_alice() -> (TestShip, Api) {
    let ship = TestShip::apart("aurora").await;
    tokio::join!(ship.add_agent("bob"), ship.add_agent("carol"));
    let alice = ship.with_token(&ship.add_agent("alice").await);
    (ship, alice)
}

#[tokio::test]
async fn each_route_that_shows_an_agent_an_item_records_that_item_and_a_captains_look_does_not() {
    let (ship, alice) = ship_and_alice().await;
    let ways = [
        ("/v1/beliefs?limit=1", "search"),
        ("/v1/beliefs?q=WORD", "search"),
        ("/v1/beliefs?ask=what+of+WORD", "search"),
        ("/v1/items/ID", "item"),
        ("/v1/feed?newest=true&limit=1", "feed"),
        ("/v1/federation/outbox?limit=1", "share"),
        ("/v1/federation/outbox/SHARE", "share"),
        ("/v1/withdrawals?limit=1", "withdrawal"),
        ("/v1/withdrawals/WITHDRAWAL", "withdrawal"),
        ("/v1/export", "export"),
    ];
    let bystander = ship.believe("alice", "Unrelated").await;
    for (number, (path, way)) in ways.into_iter().enumerate() {
        assert_eq!(ship.served(&bystander).await, [""; 0], "before {path}");
        let word = format!("quince{number}");
        let id = ship.believe("alice", &word).await;
        let path = match way {
            "share" => path.replace("SHARE", &ship.share(json!({"recipient_id": "bob", "beliefs": [id]})).await),
            "withdrawal" => path.replace("WITHDRAWAL", &text(&ship.retract(&id).await["withdrawal_id"])),
            _ => path.replace("WORD", &word).replace("ID", &id),
        };
        ship.get("/v1/beliefs?agent=alice").await;
        alice.get("/v1/feed").await;
        assert_eq!(ship.served(&id).await, [""; 0], "{path}");
        assert!(alice.send("GET", &path, None).await.text.contains(&word), "{path}");
        assert_eq!(ship.served(&id).await, [format!("alice {way}")], "{path}");
    }
}

#[tokio::test]
async fn support_attachments_previews_and_teammates_count_and_only_the_first_time() {
    let (ship, alice) = ship_and_alice().await;
    let [bob, carol] =
        [token_of(&ship, "bob").await, token_of(&ship, "carol").await].map(|token| ship.with_token(&token));
    ship.team(&["alice", "bob"]).await;
    let file = alice.send("POST", "/v1/attachments?name=log.txt", Some("Readings".into())).await.json();
    let event = alice.event(json!({"type": "reading", "data": 1, "workspace": "ops", "attachments": [file]})).await;
    let belief = json!({"conclusion": "Sound", "confidence": 1, "workspace": "ops", "supported_by": [event]});
    let belief = alice.belief(belief).await;

    let attachment = format!("/v1/attachments/{}", text(&file["hash"]));
    assert_eq!(carol.send("GET", &attachment, None).await.status, 404);
    carol.attempt("GET", &format!("/v1/items/{belief}"), Value::Null).await.refused_as("not_found");
    assert_eq!(bob.send("GET", &attachment, None).await.text, "Readings");
    ship.clock.shift(1);
    alice.post("/v1/federation/share/preview", json!({"recipient_id": "carol", "beliefs": [belief]})).await;
    ship.clock.shift(1);
    bob.item(&belief).await;
    assert_eq!(ship.served(&event).await, ["bob attachment", "alice share"]);
    assert_eq!(ship.served(&belief).await, ["alice share", "bob item"]);

    let first = ship.trail(&event).await["readers"].take();
    ship.clock.shift(1);
    tokio::join!(alice.list("/v1/events"), bob.list("/v1/events"));
    assert_eq!(ship.trail(&event).await["readers"], first);
}

#[tokio::test]
async fn a_tool_records_what_it_shows_and_not_all_that_it_fetched() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("bob").await;
    let mut tools = Mcp::start(&ship.api_url(), &ship.add_agent("alice").await).await;
    let event = ship.event(json!({"agent": "alice", "type": "reading", "data": 1})).await;
    let belief = json!({"agent": "alice", "conclusion": "Sound", "confidence": 1, "supported_by": [event]});
    let belief = ship.belief(belief).await;
    let share = ship.share(json!({"recipient_id": "bob", "beliefs": [belief]})).await;
    tools.result("share_status", json!({"share_id": share})).await;
    assert_eq!(ship.served(&belief).await, [""; 0]);
    tools.result("read_item", json!({"id": belief})).await;
    assert_eq!((ship.served(&belief).await, ship.served(&event).await.len()), (vec!["alice mcp".into()], 0));
    tools.result("preview_share", json!({"recipient_id": "bob", "beliefs": [belief]})).await;
    assert_eq!(ship.served(&event).await, ["alice mcp"]);

    let mut long = Vec::new();
    for _ in 0..12 {
        long.push(ship.believe("alice", &"quince ".repeat(130)).await);
    }
    let page = tools.result("search_beliefs", json!({"words": "quince", "limit": 12})).await;
    assert!(page["cut"].is_string());
    for id in long {
        assert_eq!(ship.served(&id).await.len(), usize::from(page.to_string().contains(&id)));
    }
}

#[tokio::test]
async fn a_read_commits_nothing_and_outlasts_a_failed_commit_a_stop_and_a_move() {
    let (mut ship, _) = ship_and_alice().await;
    let token = token_of(&ship, "alice").await;
    let read = async |ship: &TestShip| {
        let id = ship.believe("alice", "Sound").await;
        ship.faults.fail_after(0, CommitFault::Lost);
        ship.with_token(&token).item(&id).await;
        assert!(ship.faults.clear());
        id
    };
    let failed = read(&ship).await;
    ship.faults.fail_after(0, CommitFault::Lost);
    assert_eq!(ship.attempt("GET", &format!("/v1/items/{failed}/trail"), Value::Null).await.status, 500);
    let stopped = read(&ship).await;
    ship.reopen().await;
    let moved = read(&ship).await;
    let ship = ship.move_in(&ship.move_out().await).await.unwrap();
    for id in [failed, stopped, moved] {
        assert_eq!(ship.served(&id).await, ["alice item"]);
    }
}

#[tokio::test]
async fn a_running_ship_stores_reads_by_itself_so_that_a_kill_loses_only_the_last() {
    let mut ship = Server::start("aurora").await;
    let alice = ship.with_token(&ship.add_agent("alice").await);
    let id = ship.believe("alice", "Sound").await;
    alice.item(&id).await;
    let db = ship.stored().connect();
    until("the read", async || db.query_row("SELECT 1 FROM first_reads", (), |_| Ok(())).ok()).await;
    drop(db);
    ship.kill().await;
    ship.serve("").await;
    assert_eq!(ship.served(&id).await, ["alice item"]);
}
