//! Agents at other machines, which check the crew listener's certificate. `tests/interop` has other people's clients.

use std::{fs, net::SocketAddr};

use quarterdeck_node::{client::Client, folder};
use serde_json::{Value, json};

use crate::support::{Api, Mcp, TestShip, folder_holds, qdctl, text, tls_files};

const NETWORK: &str = "/v1/settings/network";

async fn listening() -> TestShip {
    let ship = TestShip::start("aurora").await;
    ship.put(NETWORK, json!({"crew_reach": "loopback", "crew_names": ["Ship.Example."]})).await;
    ship
}

async fn ca_file(ship: &TestShip) -> String {
    ship.send("GET", "/v1/ship/ca.pem", None).await.text
}

/// Whether a client with this root takes the listener for `host`. Whatever the name, it dials loopback.
async fn is_trusted(ship: &TestShip, root: &str, host: &str) -> bool {
    let address: SocketAddr = text(&ship.get(NETWORK).await["crew_listen"]).parse().unwrap();
    let root = reqwest::Certificate::from_pem(root.as_bytes()).unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([root]).resolve(host, address).build().unwrap();
    match client.get(format!("https://{host}:{}/healthz", address.port())).send().await {
        Ok(_) => true,
        Err(error) if format!("{error:?}").contains("InvalidCertificate") => false,
        Err(error) => panic!("{error:?}"),
    }
}

async fn pinned_console(ship: &TestShip) -> Api {
    let invite = ship.post("/v1/crew/invites", json!({"name": "Relief captain", "role": "captain"})).await;
    let (url, aboard) = Client::redeem(&text(&invite["code"])).await.unwrap();
    Api(Client::http(&url, &aboard.token).unwrap())
}

#[tokio::test]
async fn the_ca_file_outlasts_a_restart_a_rotation_a_new_name_and_a_move() {
    let mut ship = listening().await;
    let file = ca_file(&ship).await;
    ship.post("/v1/keys/rotate", Value::Null).await;
    ship.put("/v1/ship", json!({"name": "polaris"})).await;
    ship.restart().await;
    assert!(!folder_holds(ship.ship.home(), "PRIVATE KEY"));
    let moved = ship.move_in(&ship.move_out().await).await.unwrap();
    moved.serve().await;
    assert_eq!(ca_file(&moved).await, file);
    for host in ["127.0.0.1", "localhost", "ship.example"] {
        assert!(is_trusted(&moved, &file, host).await, "{host}");
    }
}

#[tokio::test]
async fn a_compromise_and_a_restore_each_replace_the_ca_file() {
    let mut ship = listening().await;
    let first = ca_file(&ship).await;
    assert!(is_trusted(&ship, &first, "localhost").await);
    ship.recover(json!({"reason": "compromised"})).await;
    let second = ca_file(&ship).await;
    assert!(!is_trusted(&ship, &first, "localhost").await && is_trusted(&ship, &second, "localhost").await);

    let backup = ship.backup().await;
    ship.go_back_to(&backup).await;
    ship.serve().await;
    let third = ca_file(&ship).await;
    assert!(!is_trusted(&ship, &second, "localhost").await && is_trusted(&ship, &third, "localhost").await);
}

#[tokio::test]
async fn a_ca_file_vouches_only_for_the_names_that_it_was_saved_with() {
    let ship = listening().await;
    let file = ca_file(&ship).await;
    assert!(!is_trusted(&ship, &file, "bank.example").await);

    // Now the same key does sign for these, as a thief of it could.
    ship.put(NETWORK, json!({"crew_names": ["ship.example", "bank.example", "below.ship.example"]})).await;
    let newer = ca_file(&ship).await;
    for host in ["bank.example", "below.ship.example"] {
        assert!(!is_trusted(&ship, &file, host).await && is_trusted(&ship, &newer, host).await, "{host}");
    }
    for host in ["ship.example", "127.0.0.1"] {
        assert!(is_trusted(&ship, &file, host).await && is_trusted(&ship, &newer, host).await, "{host}");
    }
    // An address that is only written into the certificate. Nothing dials it.
    for (address, is_covered) in [("192.168.7.7", true), ("203.0.113.7", false)] {
        ship.put(NETWORK, json!({"crew_names": [address]})).await;
        assert_eq!(is_trusted(&ship, &file, "127.0.0.1").await, is_covered, "{address}");
        assert!(is_trusted(&ship, &ca_file(&ship).await, "127.0.0.1").await);
    }
    for name in ["*.example", "ship.example:7421", "https://ship.example", "", "a b"] {
        ship.attempt("PUT", NETWORK, json!({"crew_names": [name]})).await.refused("bad_request", "not a host name");
    }
}

#[tokio::test]
async fn the_captains_own_certificate_is_served_beside_the_pinned_key_and_its_loss_stops_nothing() {
    let mut ship = listening().await;
    let (console, ships_root) = (pinned_console(&ship).await, ca_file(&ship).await);
    let (certificate, key) = tls_files(&ship.file("")).await;
    ship.attempt("PUT", NETWORK, json!({"crew_certificate_file": certificate}))
        .await
        .refused("bad_request", "crew_key_file");
    let swapped = json!({"crew_certificate_file": key, "crew_key_file": certificate});
    ship.attempt("PUT", NETWORK, swapped).await.refused("bad_request", "cannot be used");
    let network = ship
        .qdctl(&format!("ship network --crew-certificate-file {certificate:?} --crew-key-file {key:?}"))
        .json()
        .await;
    assert_eq!(network["agent_addresses"], network["crew_addresses"], "it does not name ship.example");
    assert_eq!(console.get(NETWORK).await["needs_ca_file"], false);
    assert!(is_trusted(&ship, &fs::read_to_string(&certificate).unwrap(), "127.0.0.1").await);

    fs::remove_file(&key).unwrap();
    ship.restart().await;
    let off = console.get("/v1/overview").await["parts_off"][0].take();
    assert!(off["part"] == "crew_certificate" && text(&off["problem"]).contains("key.pem"), "{off}");
    assert!(is_trusted(&ship, &ships_root, "127.0.0.1").await);

    for _renewal in 0..2 {
        tls_files(&ship.file("")).await;
        assert_eq!(console.post("/v1/settings/network/retry", Value::Null).await["off"], json!([]));
        assert!(is_trusted(&ship, &fs::read_to_string(&certificate).unwrap(), "127.0.0.1").await);
    }
}

#[tokio::test]
async fn qdctl_and_its_mcp_take_the_ca_file_and_the_folders_token_stays_at_home() {
    let ship = listening().await;
    let token = ship.add_agent("agent_alice").await;
    ship.qdctl("ship ca-file ca.pem").prints().await;
    let url = text(&ship.get(NETWORK).await["crew_addresses"][0]);
    let afar =
        |line: &str| qdctl(&format!("{line} --url {url}")).env("QUARTERDECK_TOKEN", &token).within(&ship.file(""));
    afar("ship show").fails("CA file").await;
    afar("ship show --ca-file ship/node.json").fails("no PEM certificate").await;
    assert_eq!(afar("ship show --ca-file ca.pem").json().await["caller"]["name"], "agent_alice");
    let mut mcp = Mcp::run(afar("mcp").env("QUARTERDECK_CA_FILE", "ca.pem")).await;
    mcp.result("record_belief", json!({"conclusion": "From afar", "confidence": 1})).await;

    let at_home = fs::read_to_string(ship.ship.home().join(folder::TOKEN_FILE)).unwrap();
    let mut mcp = Mcp::run(afar("mcp --ca-file ca.pem").env("QUARTERDECK_TOKEN", at_home)).await;
    mcp.fails("search_beliefs", json!({}), "captain.token works only").await;
}
