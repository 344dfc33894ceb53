//! Settings that no longer fit the machine. None may keep a ship from opening.

use std::{fs, net::TcpListener};

use serde_json::{Value, json};

use crate::support::{
    Server, TestShip,
    authority::{Authority, ECDSA, HONEST},
    pair, text, tls_files,
};

async fn parts_off(ship: &TestShip) -> Vec<(String, String)> {
    let off = ship.get("/v1/overview").await["parts_off"].take();
    assert_eq!(off, ship.get("/v1/settings/network").await["off"]);
    off.as_array().unwrap().iter().map(|off| (text(&off["part"]), text(&off["problem"]))).collect()
}

#[tokio::test]
async fn a_ship_restored_without_its_tls_files_opens_with_the_peer_listener_off_and_names_the_path() {
    let old = TestShip::start("aurora").await;
    let (certificate, key) = tls_files(&old.file("")).await;
    old.put("/v1/settings/network", json!({"tls_certificate_file": certificate, "tls_key_file": key})).await;
    let (backup, address) = (old.backup().await, text(&old.get("/v1/settings/network").await["listen"]));
    old.ship.stop().await;
    fs::rename(&key, old.file("moved.pem")).unwrap();

    let ship = TestShip::restore(&backup, &old.kit).await.unwrap();
    ship.serve().await;
    let [(part, problem)] = &parts_off(&ship).await[..] else { panic!() };
    assert!(part == "peers" && problem.contains(key.to_str().unwrap()), "{problem}");
    assert!(ship.qdctl("status").prints().await.contains(problem));
    assert_eq!(ship.peer_url(), "", "it does not serve in the clear instead");

    let changed = ship.put("/v1/settings/network", json!({"zmq_reach": "loopback"})).await;
    assert!(
        changed["tls_key_file"] == json!(key) && changed["listen"] == address && changed["off"][0]["part"] == "peers"
    );
    let still_missing = json!({"tls_key_file": old.file("nowhere.pem")});
    ship.attempt("PUT", "/v1/settings/network", still_missing).await.refused("bad_request", "nowhere.pem");
    assert_eq!(parts_off(&ship).await.len(), 1);
    fs::rename(old.file("moved.pem"), &key).unwrap();
    ship.qdctl("ship network --retry").prints().await;
    assert_eq!(parts_off(&ship).await, []);
    assert_eq!(ship.peer_url(), format!("https://{address}"));
}

#[tokio::test]
async fn a_ship_whose_peer_listener_is_off_still_dials_and_can_give_up_tls() {
    let (mut aurora, borealis) = tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"));
    aurora.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    pair(&borealis, &aurora, "trusted").await;
    let (certificate, key) = tls_files(&aurora.file("")).await;
    aurora.put("/v1/settings/network", json!({"tls_certificate_file": certificate, "tls_key_file": key})).await;
    fs::remove_file(certificate).unwrap();
    aurora.restart().await;
    aurora.received(&borealis.tell("agent_bob", "agent_alice", "Still here").await).await;
    aurora.put("/v1/settings/network", json!({"tls_certificate_file": "", "tls_key_file": ""})).await;
    assert!(parts_off(&aurora).await.is_empty() && aurora.peer_url().starts_with("http://"));
}

#[tokio::test]
async fn a_file_that_is_named_by_a_relative_path_is_found_from_any_folder() {
    let mut ship = Server::commission("aurora").await;
    tls_files(ship.folder.path()).await;
    ship.qdctl("ship network --tls-certificate-file cert.pem --tls-key-file key.pem").prints().await;
    ship.serve("").await;
    assert!(text(&ship.node["peer_url"]).starts_with("https://"));
}

#[tokio::test]
async fn a_taken_zeromq_port_turns_zeromq_off_for_that_run_and_keeps_the_setting() {
    let mut ship = TestShip::start("aurora").await;
    let address = text(&ship.put("/v1/settings/network", json!({"zmq_reach": "loopback"})).await["zmq_listen"]);
    ship.reopen().await;
    let squatter = TcpListener::bind(&address).unwrap();
    ship.serve().await;
    let [(part, problem)] = &parts_off(&ship).await[..] else { panic!() };
    assert!(part == "zeromq" && problem.contains(&address), "{problem}");
    assert_eq!(ship.get("/v1/settings/network").await["zmq_addresses"], json!([]));

    drop(squatter);
    ship.restart().await;
    assert_eq!(parts_off(&ship).await, []);
    assert_eq!(ship.get("/v1/settings/network").await["zmq_addresses"], json!([format!("tcp://{address}")]));
}

#[tokio::test]
async fn a_brokers_missing_credentials_are_named_on_the_overview() {
    let mut ship = TestShip::start("aurora").await;
    let broker = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("nats://{}", broker.local_addr().unwrap());
    ship.put("/v1/settings/network", json!({"nats_url": url, "nats_credentials_file": ship.file("gone.creds")})).await;
    ship.restart().await;
    let [(part, problem)] = &parts_off(&ship).await[..] else { panic!() };
    assert!(part == "nats" && problem.contains("gone.creds"), "{problem}");
    ship.put("/v1/settings/network", json!({"nats_url": ""})).await;
    assert_eq!(parts_off(&ship).await, []);
}

#[tokio::test]
async fn an_authority_that_keeps_failing_is_on_the_overview_until_it_stamps_again() {
    let (mut ship, authority) = tokio::join!(TestShip::apart("aurora"), Authority::start(ECDSA));
    ship.put("/v1/settings/anchoring", json!({"url": authority.url})).await;
    authority.behave("echo nonsense >reply").await;
    let mut since = Vec::new();
    for _ in 0..2 {
        ship.attempt("POST", "/v1/anchors", Value::Null).await.refused_as("authority_failed");
        ship.reopen().await;
        since.push(text(&ship.get("/v1/overview").await["anchor_failing_since"]));
    }
    assert_eq!(since[0], since[1]);
    ship.serve().await;
    assert!(ship.qdctl("status").prints().await.contains("Time stamps keep failing"));
    authority.behave(HONEST).await;
    ship.post("/v1/anchors", Value::Null).await;
    assert_eq!(ship.get("/v1/overview").await["anchor_problem"], Value::Null);
}
