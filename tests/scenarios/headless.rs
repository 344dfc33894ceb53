//! A captain with no window does by `qdctl` what the console does.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::{TestShip, text, two_ships, until};

#[tokio::test]
async fn status_names_waiting_work_and_a_link_that_is_down() {
    let (aurora, borealis) = two_ships("trusted").await;
    aurora.post("/v1/transfers", json!({"agent": "agent_alice", "peer": "borealis"})).await;
    borealis.row("/v1/transfers", |transfer| transfer["awaits_us"] == true).await;
    let status = borealis.qdctl("status").prints().await;
    assert!(status.contains("Transfers to approve  1") && status.contains("no backup"), "{status}");
    assert!(!status.contains("is down"), "{status}");

    borealis.ship.stop().await;
    aurora.backup().await;
    aurora.row("/v1/peers", |peer| peer["link"]["problem"].is_object() && peer["link"]["up"] == false).await;
    let status = aurora.qdctl("status").prints().await;
    assert!(status.contains("The link to borealis is down") && !status.contains("no backup"), "{status}");
}

#[tokio::test]
async fn status_follows_waiting_work_until_the_ship_stops() {
    let (aurora, borealis) = two_ships("trusted").await;
    let mut follower =
        borealis.qdctl("status --follow").0.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut next = async || until("a line", async || lines.next_line().await.ok()).await;
    assert!(next().await.unwrap().starts_with("Shares to review: 0"));
    let share = aurora.tell("agent_alice", "agent_bob", "Someone should look").await;
    assert!(next().await.unwrap().starts_with("Shares to review: 1"));
    borealis.decide(&share, "accept").await;
    assert!(next().await.unwrap().starts_with("Shares to review: 0"));
    borealis.ship.stop().await;
    assert_eq!(next().await, None);
    assert_eq!(follower.wait().await.unwrap().code(), Some(1));
}

#[tokio::test]
async fn several_shares_are_decided_at_once_and_one_that_fails_stops_no_other() {
    let ship = TestShip::start("aurora").await;
    tokio::join!(ship.add_agent("agent_alice"), ship.add_agent("agent_bob"));
    let (first, second) =
        (ship.tell("agent_alice", "agent_bob", "First").await, ship.tell("agent_alice", "agent_bob", "Second").await);
    let both = format!("federation receive --share-id {first},share_none,{second}");
    ship.qdctl(&both).exits(2).await;
    let (out, err) = ship.qdctl(&format!("{both} --reject --reason Stale --json")).exits(1).await;
    assert!(err.contains("share_none") && err.contains("1 of 3"), "{err}");
    assert_eq!(serde_json::from_str::<Value>(&out).unwrap()["receipts"][1]["share_id"], second);
    assert_eq!(ship.column("/v1/federation/receipts?decision=rejected", "reason").await, ["Stale", "Stale"]);

    ship.policy(json!([{"action": "review", "approvals": 2}])).await;
    let third = ship.tell("agent_alice", "agent_bob", "Third").await;
    let (_, err) = ship.qdctl(&format!("federation receive --share-id {third} --accept")).exits(0).await;
    assert!(err.contains("second person"), "{err}");
    let context = ship.qdctl(&format!("federation receive --share-id {third} --context")).json().await;
    assert_eq!(context, ship.get(&format!("/v1/federation/inbox/{third}/context")).await);
    assert!(ship.qdctl(&format!("federation outbox --share-id {third}")).prints().await.contains("CONFIDENCE"));

    let feed = ship.list("/v1/feed?agent=agent_alice").await;
    let newest = ship.qdctl("feed --agent agent_alice --newest 1").json().await;
    assert!(feed.len() > 1 && newest["entries"] == json!([feed.last()]), "{newest}");
}

#[tokio::test]
async fn rules_are_moved_loosened_and_removed_and_old_versions_stay_readable() {
    let ship = TestShip::start("aurora").await;
    let strict =
        json!({"match": {"scopes": ["a"], "peer_pattern": "scout"}, "action": "accept", "min_confidence": 0.8});
    let id = ship.policy(json!([{"action": "review"}, {"action": "reject"}, strict])).await;
    let policy = |command: &str| ship.qdctl(&format!("trust policy {command} --policy-id {id}"));
    let actions = |policy: Value| {
        policy["rules"].as_array().unwrap().iter().map(|rule| text(&rule["action"])).collect::<Vec<_>>()
    };

    assert_eq!(actions(policy("update --rule 2 --move-to 0").json().await), ["accept", "review", "reject"]);
    let loose = policy("update --rule 0 --clear scopes,min-confidence --set-scope audit").json().await;
    assert_eq!(loose["rules"][0], json!({"match": {"peer_pattern": "scout"}, "action": "accept"}));
    assert_eq!(loose["scope"], "audit");
    assert_eq!(policy("update --clear scope").json().await["scope"], Value::Null);
    assert_eq!(actions(policy("update --rule 1 --remove-rule").json().await), ["accept", "reject"]);
    let added = policy("update --add-rule --action review --move-to 1").json().await;
    assert_eq!(actions(added), ["accept", "review", "reject"]);

    policy("update --rule 0 --move-to 3").fails("from 0 to 2").await;
    policy("update --rule 3 --remove-rule").fails("no rule 3").await;
    policy("update --rule 9 --priority 3").exits(2).await;
    for flags in ["", "--clear scopes", "--remove-rule", "--rule 0 --remove-rule --action reject", "--set-scope ''"] {
        policy(&format!("update {flags}")).exits(2).await;
    }
    assert_eq!(policy("delete").json().await["version"], 7, "no refused change made a version");
    assert_eq!(policy("show --at-version 1").json().await["rules"][2], strict);
    assert!(policy("show --at-version 7").exits(0).await.1.contains("deletion"));
    policy("show --at-version 8").fails("no version 8").await;
}

#[tokio::test]
async fn a_list_is_emptied_only_by_its_own_flag() {
    let (aurora, _borealis) = two_ships("trusted").await;
    aurora.qdctl("agents update agent_alice --skill tides --qualification pilot").prints().await;
    aurora.qdctl("agents update agent_alice --skill ''").exits(1).await;
    let agent = aurora.qdctl("agents update agent_alice --no-skills").json().await;
    assert_eq!((&agent["skills"], &agent["qualifications"]), (&json!([]), &json!(["pilot"])));

    let publish = async |flags: &str| {
        let line = format!("oip publish --domain aurora.example --agent agent_alice {flags}");
        aurora.qdctl(&line).json().await["listed_domains"].as_array().unwrap().len()
    };
    assert_eq!([publish("--list borealis.example").await, publish("").await, publish("--no-list").await], [1, 1, 0]);

    let id =
        aurora.qdctl("transfer propose --agent agent_alice --peer borealis --withhold-scopes private").prints().await;
    let offered = aurora.row("/v1/transfers", |transfer| transfer["awaits_us"] == true).await;
    assert_eq!(offered["withheld_scopes"], json!(["private"]));
    aurora.qdctl(&format!("transfer approve {id} --withhold-nothing")).prints().await;
    assert_eq!(aurora.get(&format!("/v1/transfers/{id}")).await["withheld_scopes"], json!([]));
}

#[tokio::test]
async fn a_peers_ledger_says_whether_it_has_been_fetched() {
    let (aurora, _borealis) = two_ships("trusted").await;
    let note = async || aurora.qdctl("ledger list --peer borealis").exits(0).await.1;
    assert!(note().await.contains("ledger fetch"));
    aurora.qdctl("ledger fetch borealis").prints().await;
    assert_eq!(note().await, "");
    assert!(aurora.qdctl("ledger status --peer borealis").prints().await.contains("Fetched"));
}
