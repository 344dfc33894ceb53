//! What is saved is what the editor sent, and never undoes a change that its editor had not seen.

use serde_json::{Value, json};

use crate::support::{TestShip, text, two_ships};

const NETWORK: &str = "/v1/settings/network";

#[tokio::test]
async fn every_editor_is_refused_a_change_to_what_it_has_not_read() {
    let (_aurora, ship) = two_ships("trusted").await;
    let policy = format!("/v1/federation/policies/{}", ship.policy(json!([{"action": "review"}])).await);
    for (path, theirs, ours) in [
        (policy.as_str(), json!({"priority": 1}), json!({"priority": 2})),
        ("/v1/standing-orders", json!({"memory_policy": "full"}), json!({"memory_policy": "selective"})),
        (NETWORK, json!({"public_url": "https://one.example"}), json!({"public_url": "https://two.example"})),
        ("/v1/settings/anchoring", json!({"every_minutes": 7}), json!({"every_minutes": 8})),
        ("/v1/settings/backups", json!({"keep": 3}), json!({"keep": 4})),
        ("/v1/oip", json!({"domain": "one.example"}), json!({"domain": "two.example"})),
        ("/v1/a2a", json!({"enabled": true, "objects": ["NOW"]}), json!({"enabled": true, "objects": ["UPPER"]})),
        ("/v1/ard", json!({"enabled": true}), json!({"enabled": false})),
        ("/v1/peers/aurora", json!({"trust": "probation"}), json!({"trust": "trusted"})),
        ("/v1/agents/agent_bob", json!({"rank": "commander"}), json!({"rank": "cadet"})),
    ] {
        let holds = async |change: &Value| {
            let now = ship.get(path).await;
            change.as_object().unwrap().iter().all(|(member, value)| member == "version" || now[member] == *value)
        };
        let mut change = ours;
        change["version"] = ship.get(path).await["version"].clone();
        ship.put(path, theirs.clone()).await;
        ship.attempt("PUT", path, change.clone()).await.refused_as("stale");
        assert!(holds(&theirs).await, "{path}");
        change["version"] = ship.get(path).await["version"].clone();
        ship.put(path, change.clone()).await;
        assert!(holds(&change).await, "{path}");
    }
}

#[tokio::test]
async fn an_emptied_limit_of_a_policy_is_lifted_in_its_replay_and_its_next_version() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.received(&aurora.tell("agent_alice", "agent_bob", "Hello").await).await;
    for empty in [Value::Null, json!(""), json!("  ")] {
        let limited = json!({"workspace": "prod", "scope": "billing", "rules": [{"action": "reject"}]});
        let id = text(&borealis.post("/v1/federation/policies", limited).await["policy_id"]);
        let (path, draft) =
            (format!("/v1/federation/policies/{id}"), json!({"policy_id": id, "workspace": empty, "scope": empty}));
        assert_eq!(borealis.put(&path, json!({"priority": 5})).await["scope"], "billing");
        assert_eq!(borealis.post("/v1/federation/policies/replay", json!({"policy": draft})).await["changed_count"], 1);
        let saved = borealis.put(&path, draft).await;
        assert!(saved["workspace"].is_null() && saved["scope"].is_null());
        borealis.delete(&path).await;
    }
}

#[tokio::test]
async fn network_settings_that_change_together_are_all_kept() {
    // A ship that does not listen takes any address, so nothing is opened beyond loopback.
    let mut ship = TestShip::apart("aurora").await;
    let start = json!({"listen": "127.0.0.1:7001", "crew_listen": "127.0.0.1:7002", "zmq_listen": "127.0.0.1:7003"});
    ship.put(NETWORK, start).await;
    let together = json!({
        "reach": "network", "listen": "127.0.0.1:7011", "crew_reach": "network", "crew_listen": "127.0.0.1:7012",
        "zmq_reach": "loopback", "zmq_listen": "0.0.0.0:7013",
        "nats_credentials_file": "/etc/ship.creds", "nats_ca_file": "/etc/roots.pem",
    });
    ship.put(NETWORK, together).await;
    ship.reopen().await;
    let saved = ship.get(NETWORK).await;
    let shown = ["listen", "crew_listen", "zmq_listen", "nats_credentials_file", "nats_ca_file"]
        .map(|member| text(&saved[member]));
    assert_eq!(shown, ["0.0.0.0:7011", "0.0.0.0:7012", "0.0.0.0:7013", "/etc/ship.creds", "/etc/roots.pem"]);
    ship.attempt("PUT", NETWORK, json!({"reach": "loopback", "listen": "192.0.2.1:7011"}))
        .await
        .refused("bad_request", "`listen`");
}

#[tokio::test]
async fn a_peers_address_and_the_oip_domain_can_be_cleared() {
    let (aurora, _borealis) = two_ships("trusted").await;
    aurora.post("/v1/peers/borealis/block", Value::Null).await;
    assert!(aurora.put("/v1/peers/borealis", json!({"url": ""})).await["url"].is_null());
    aurora.put("/v1/oip", json!({"domain": "aurora.example", "agents": ["agent_alice"]})).await;
    aurora.attempt("PUT", "/v1/oip", json!({"domain": ""})).await.refused("bad_request", "`domain`");
    assert_eq!(aurora.put("/v1/oip", json!({"domain": "", "agents": []})).await["domain"], "");
}
