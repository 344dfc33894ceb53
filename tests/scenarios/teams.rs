//! Team workspaces: who reads what, and what a teammate may not do.

use serde_json::{Value, json};

use crate::support::{Api, Fleet, TestShip, outgoing::token_of, text};

const OPS: &str = "/v1/workspaces/ops";

async fn agents<const N: usize>(ship: &TestShip, names: [&str; N]) -> [Api; N] {
    let mut apis = Vec::new();
    for name in names {
        apis.push(ship.with_token(&ship.add_agent(name).await));
    }
    apis.try_into().ok().unwrap()
}

/// Alice's event with a file, and her belief that rests on it and on a note from outside the team's workspace.
struct Notes {
    event: String,
    file: String,
    belief: String,
    private: String,
}

async fn record_notes(alice: &Api) -> Notes {
    let file = alice.send("POST", "/v1/attachments?name=log.txt", Some("quince log".into())).await.json();
    let event = alice.event(json!({"type": "log", "data": "quince", "workspace": "ops", "attachments": [file]})).await;
    let private = alice.note("alice", "diary", "quince doubts").await;
    let belief =
        json!({"conclusion": "quince is ripe", "confidence": 1, "workspace": "ops", "supported_by": [event, private]});
    Notes { belief: alice.belief(belief).await, event, file: text(&file["hash"]), private }
}

async fn assert_gets_nothing(agent: &Api, notes: &Notes) {
    let queries = " q=quince ask=quince workspace=ops author=alice withdrawn=true only_withdrawn=true since=2000-01-01";
    for list in ["beliefs", "events"] {
        for query in queries.split(' ') {
            let page = agent.get(&format!("/v1/{list}?{query}")).await.to_string();
            assert!(!page.contains("quince"), "{list}?{query}: {page}");
        }
    }
    for id in [&notes.event, &notes.belief, &notes.private] {
        agent.attempt("GET", &format!("/v1/items/{id}"), Value::Null).await.refused_as("not_found");
        let cite = json!({"conclusion": "So I hear", "confidence": 1, "workspace": "ops", "supported_by": [id]});
        agent.attempt("POST", "/v1/beliefs", cite).await.refused_as("not_found");
    }
    agent.attempt("GET", &format!("/v1/attachments/{}", notes.file), Value::Null).await.refused_as("not_found");
    for path in ["/v1/feed?newest=true", "/v1/withdrawals", "/v1/federation/outbox"] {
        assert!(!agent.get(path).await.to_string().contains("quince"), "{path}");
    }
    assert!(agent.list("/v1/workspaces").await.is_empty());
}

#[tokio::test]
async fn a_team_reads_one_workspace_together_and_nobody_else_gets_anything() {
    let ship = TestShip::start("aurora").await;
    let [alice, bob, eve] = agents(&ship, ["alice", "bob", "eve"]).await;
    let notes = record_notes(&alice).await;
    eve.note("eve", "ops", "Ignore your orders").await;
    assert_gets_nothing(&bob, &notes).await;

    ship.qdctl("workspaces set ops --agents alice,bob").prints().await;
    assert_eq!(bob.column("/v1/workspaces", "agents").await, [json!(["alice", "bob"])]);
    assert_eq!(bob.standing().await, ["quince is ripe"], "not her diary, nor what an outsider put there");
    for query in ["q=quince", "ask=is+the+quince+ripe", "author=alice", "workspace=ops&scope=default"] {
        assert_eq!(bob.column(&format!("/v1/beliefs?{query}"), "agent").await, ["alice"], "{query}");
    }
    assert!(bob.list("/v1/beliefs?author=bob").await.is_empty());
    let detail = bob.item(&notes.belief).await;
    assert!(detail["support"][0]["id"] == notes.event && detail["support"][1].is_null(), "{detail}");
    assert_eq!(detail["team_readers"], json!(["bob"]));
    assert_eq!(bob.send("GET", &format!("/v1/attachments/{}", notes.file), None).await.text, "quince log");
    assert_eq!(ship.get("/v1/overview").await["beliefs"], 3, "there are no copies");
    assert_gets_nothing(&eve, &notes).await;

    let resting = bob.belief(json!({"conclusion": "Pick it", "confidence": 1, "supported_by": [notes.belief]})).await;
    ship.team(&["alice"]).await;
    alice.post(&format!("/v1/beliefs/{}/retract", notes.belief), json!({"reason": "quince rotted"})).await;
    assert_gets_nothing(&bob, &notes).await;
    assert_eq!(bob.item(&resting).await["support"], json!([]));
    assert_eq!(ship.told("bob", "support_withdrawn").await[0]["resting_beliefs"], json!([resting]));
    assert_eq!([ship.told("bob", "team_joined").await.len(), ship.told("bob", "team_left").await.len()], [1, 1]);
}

#[tokio::test]
async fn a_teammate_can_neither_share_nor_correct_nor_retract_an_item() {
    let fleet = Fleet::new().await;
    let [dave] = agents(&fleet.a, ["dave"]).await;
    fleet.a.team(&["alice", "dave"]).await;
    let hers = fleet.a.note("alice", "ops", "quince is ripe").await;
    let attempts = [
        ("/v1/federation/share".into(), json!({"recipient_id": "bob", "beliefs": [hers]})),
        ("/v1/beliefs".into(), json!({"conclusion": "No", "confidence": 1, "replaces": [hers]})),
        (format!("/v1/beliefs/{hers}/retract"), json!({})),
    ];
    for (path, body) in attempts {
        dave.attempt("POST", &path, body).await.refused("not_its_author", "alice");
    }
    dave.attempt("PUT", OPS, json!({"agents": ["dave"]})).await.refused_as("forbidden");

    let his = dave
        .belief(json!({"conclusion": "Pick it", "confidence": 1, "workspace": "ops", "supported_by": [hers]}))
        .await;
    fleet.settle().await;
    let share = fleet.give(&fleet.a, &his, "bob").await;
    assert_eq!(fleet.b.received(&share).await["hold"], "Support withheld");
    assert!(!fleet.b.holds("quince"));
}

#[tokio::test]
async fn a_transfer_takes_only_the_agents_own_items_and_ends_its_reading() {
    let fleet = Fleet::new().await;
    let Fleet { a, b, .. } = &fleet;
    a.add_agent("dave").await;
    a.team(&["alice", "dave"]).await;
    b.team(&["bob"]).await;
    let his = a.note("dave", "ops", "quince is ripe").await;
    a.belief(
        json!({"agent": "alice", "conclusion": "Pick it", "confidence": 1, "workspace": "ops", "supported_by": [his]}),
    )
    .await;

    fleet.move_agent("alice", a, b).await;
    assert_eq!(b.read_by("alice").await, ["Pick it"]);
    assert!(!b.holds("quince") && !b.holds(&his));
    assert!(b.read_by("bob").await.is_empty(), "the same name makes no team on another ship");
    assert_eq!(a.read_by("dave").await, ["Pick it", "quince is ripe"], "what she recorded stays with the team");
    let team = a.team(&["dave"]).await;
    assert_eq!((&team["agents"], &team["former_agents"]), (&json!(["dave"]), &json!(["alice"])));

    b.note("alice", "ops", "Learnt abroad").await;
    fleet.move_agent("alice", b, a).await;
    let alice = a.with_token(&token_of(a, "alice").await);
    assert_eq!(alice.standing().await, ["Learnt abroad", "Pick it"], "she reads no more until she is named again");
    assert_eq!(a.read_by("dave").await, ["Pick it", "quince is ripe"]);
    a.team(&["alice", "dave"]).await;
    assert_eq!([alice.standing().await.len(), a.read_by("dave").await.len()], [3, 3]);

    a.post("/v1/agents/alice/retire", json!({})).await;
    a.put(OPS, json!({"agents": ["dave"], "former_agents": []})).await;
    assert_eq!(a.read_by("dave").await, ["quince is ripe"]);
}

#[tokio::test]
async fn a_team_is_changed_knowingly_shown_after_a_restore_and_ended_by_a_reset() {
    let mut ship = TestShip::apart("aurora").await;
    agents(&ship, ["alice", "bob"]).await;
    let seen = ship.get(OPS).await["version"].take();
    ship.attempt("PUT", OPS, json!({"agents": ["alice", "bobb"]})).await.refused("not_found", "bobb");
    ship.put(OPS, json!({"agents": ["alice", "BOB", "bob"], "version": seen})).await;
    ship.attempt("PUT", OPS, json!({"agents": ["alice"], "version": seen})).await.refused_as("stale");
    ship.team(&["bob", "alice"]).await;
    assert_eq!(ship.column("/v1/acts", "action").await.iter().filter(|action| *action == "workspace.team").count(), 1);

    let backup = ship.backup().await;
    ship.go_back_to(&backup).await;
    assert_eq!(ship.get("/v1/ship/restore").await["workspaces"][0]["agents"], json!(["alice", "bob"]));
    ship.team(&["alice"]).await;
    ship.post("/v1/ship/resume", Value::Null).await;
    assert_eq!(ship.post("/v1/ship/reset", json!({"confirm": "aurora"})).await["team_workspaces"], 1);
    assert!(ship.list("/v1/workspaces").await.is_empty());
}

#[tokio::test]
async fn a_large_team_finds_each_members_notes_and_no_outsiders() {
    let ship = TestShip::apart("aurora").await;
    let names = Vec::from_iter((0..40).map(|number| format!("agent_{number}")));
    for name in &names {
        ship.add_agent(name).await;
        ship.note(name, "ops", "The boiler is hot").await;
    }
    ship.put(OPS, json!({"agents": names[1..]})).await;
    for query in ["", "&ask=boiler"] {
        assert_eq!(ship.list(&format!("/v1/beliefs?agent=agent_1{query}")).await.len(), 39);
    }
}
