//! Crew at other machines, and what watches a headless ship.

use quarterdeck_node::client::Client;
use quarterdeck_protocol::identity::keys::{SigningKey, to_multikey};
use serde_json::{Value, json};

use crate::support::{Api, DAY, TestShip, http, qdctl, text, two_ships};

#[tokio::test]
async fn a_reviewer_connects_once_with_a_code_over_pinned_tls_and_is_named_in_the_receipt() {
    let (aurora, mut borealis) = two_ships("trusted").await;
    let code = borealis.qdctl("crew invite --name 'Night reviewer' --role reviewer").prints().await;
    let aboard = qdctl(&format!("connect {code}")).json().await;
    qdctl(&format!("connect {code}")).fails("has been used").await;
    let (url, token) = (text(&aboard["url"]), text(&aboard["token"]));

    borealis.restart().await;
    let share = aurora.tell("agent_alice", "agent_bob", "From afar").await;
    borealis.received(&share).await;
    let remote = |url: &str, line: &str| qdctl(line).env("QUARTERDECK_URL", url).env("QUARTERDECK_TOKEN", &token);
    let receipt = remote(&url, &format!("federation receive --share-id {share} --accept")).json().await;
    assert_eq!(receipt["decided_by"], json!({"kind": "person", "name": "Night reviewer", "role": "reviewer"}));

    let address = url.split_once('#').unwrap().0;
    let other_pin = format!("{address}#{}", to_multikey(&SigningKey::from_bytes(&[1; 32]).verifying_key()));
    for wrong in [&other_pin, address, &address.replace("https", "http")] {
        remote(wrong, "status").exits(1).await;
    }
}

#[tokio::test]
async fn a_code_dies_with_its_member_or_its_time() {
    let ship = TestShip::start("aurora").await;
    let invite =
        async |name: &str| text(&ship.post("/v1/crew/invites", json!({"name": name, "role": "auditor"})).await["code"]);
    let (removed, late, good) =
        (invite("First auditor").await, invite("Second auditor").await, invite("Third auditor").await);
    ship.delete("/v1/crew/First%20auditor").await;
    ship.add_crew("First auditor", "captain").await;
    assert_eq!(Client::redeem(&removed).await.err().unwrap().code, "bad_code");

    let (url, aboard) = Client::redeem(&good).await.unwrap();
    let auditor = Api(Client::http(&url, &aboard.token).unwrap());
    auditor.attempt("POST", "/v1/keys/rotate", Value::Null).await.refused("forbidden", "auditor");
    ship.clock.shift(DAY);
    assert_eq!(Client::redeem(&late).await.err().unwrap().code, "bad_code");
}

#[tokio::test]
async fn a_port_that_is_taken_for_one_start_is_named_and_had_again_at_the_next() {
    let mut ship = TestShip::start("aurora").await;
    let address = text(&ship.put("/v1/settings/network", json!({"crew_reach": "loopback"})).await["crew_listen"]);
    ship.reopen().await;
    let squatter = std::net::TcpListener::bind(&address).unwrap();
    ship.serve().await;
    let network = ship.get("/v1/settings/network").await;
    assert!(network["unavailable"] == json!([address]) && network["crew_listen"] != address, "{network}");

    drop(squatter);
    ship.restart().await;
    let network = ship.get("/v1/settings/network").await;
    assert!(network["unavailable"] == json!([]) && network["crew_listen"] == address, "{network}");
}

#[tokio::test]
async fn qdctl_does_not_take_a_local_ship_for_the_consoles_remote_one() {
    let (ship, user) = (TestShip::start("aurora").await, tempfile::tempdir().unwrap());
    let root = user.path().join("quarterdeck");
    let status = async |current: &str| {
        let remote = json!({"id": "far", "name": "borealis", "did": "", "url": "", "keystore": "keychain"});
        let list =
            json!({"current": current, "ships": [{"id": "near", "home": ship.ship.home()}], "remotes": [remote]});
        std::fs::create_dir_all(&root).unwrap();
        std::fs::write(root.join("console.json"), list.to_string()).unwrap();
        qdctl("status").env("XDG_DATA_HOME", user.path())
    };
    status("near").await.prints().await;
    status("far").await.fails("borealis, is on another machine").await;
}

#[test]
fn no_token_is_sent_in_the_clear_off_loopback() {
    // Making a client connects to nothing.
    assert!(Client::http("http://ship.example:7421", "qd_1").is_err());
    assert!(Client::http("http://127.0.0.1:7421", "qd_1").is_ok());
}

#[tokio::test]
async fn health_needs_no_token_and_metrics_count_what_happened() {
    let (aurora, borealis) = two_ships("trusted").await;
    borealis.received(&aurora.tell("agent_alice", "agent_bob", "Marmalade").await).await;
    assert_eq!(http().get(format!("{}/healthz", borealis.api_url())).send().await.unwrap().status(), 200);
    let metrics = borealis.send("GET", "/metrics", None).await.text;
    for sample in [
        "quarterdeck_pending_shares 1",
        r#"quarterdeck_receipts_total{decision="review"} 1"#,
        r#"quarterdeck_peers{status="admitted"} 1"#,
    ] {
        assert!(metrics.lines().any(|line| line == sample), "no {sample} in {metrics}");
    }
}
