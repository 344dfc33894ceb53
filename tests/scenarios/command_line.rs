//! What `qdctl` promises to people and scripts.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use quarterdeck_protocol::identity::kit::Kit;
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Server, TestShip, qdctl, text, two_ships};

#[tokio::test]
async fn commissioning_writes_a_private_kit_and_overwrites_nothing() {
    let ship = Server::commission("aurora").await;
    let kit = ship.folder.path().join("kit.txt");
    let words = fs::read_to_string(&kit).unwrap();
    assert!(words.parse::<Kit>().is_ok());
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(kit.clone()), mode(ship.home())], [0o600, 0o700]);

    ship.qdctl("commission --name other --kit kit.txt --keystore file --home other").fails("exists already").await;
    ship.qdctl("commission --name other --kit second.txt --keystore file").fails("already").await;
    assert_eq!(fs::read_to_string(&kit).unwrap(), words);
    assert_eq!(fs::read_dir(ship.folder.path()).unwrap().count(), 2, "only the ship and its kit");

    ship.qdctl("ship show").env("QUARTERDECK_PASSPHRASE", "a wrong guess").fails("passphrase").await;
    assert!(words.contains(&text(&ship.qdctl("ship show").json().await["did"])), "the ship opens with no node running");
}

#[tokio::test]
async fn commands_on_a_ship_that_is_not_running_take_turns() {
    let ship = Server::commission("aurora").await;
    tokio::join!(
        ship.qdctl("agents add --name agent_alice").prints(),
        ship.qdctl("agents add --name agent_bob").prints()
    );
    assert_eq!(ship.qdctl("status").json().await["agents"], 2);
}

#[tokio::test]
async fn with_no_keychain_commissioning_offers_the_key_file_and_leaves_nothing() {
    let folder = TempDir::new().unwrap();
    qdctl("commission --name aurora --kit kit.txt --home ship").within(folder.path()).fails("--keystore file").await;
    assert!(crate::support::files_under(folder.path()).is_empty());
}

#[tokio::test]
async fn the_exit_status_tells_bad_usage_from_refusal() {
    let ship = TestShip::start("aurora").await;
    for line in [
        "federation share --peer-id agent_bob",
        "federation receive --accept",
        "federation receive --share-id share_1 --accept --reject",
        "trust policy create --action accept --min-confidence NaN",
        "orders set --except borealis=nope",
        "crew add --name Cook --role cook",
        "checkpoints verify --local --root 0x12 --leaf 0x12 --path []",
        "status --url http://127.0.0.1:1",
    ] {
        ship.qdctl(line).exits(2).await;
    }
    ship.qdctl("agents show nobody").fails("nobody").await;
    ship.qdctl("agents show ../crew").fails("../crew").await;
    ship.qdctl("status --token wrong").fails("token").await;
    qdctl("status").home(TempDir::new().unwrap().path()).fails("No ship").await;
}

#[tokio::test]
async fn a_token_limits_qdctl_to_its_holders_role() {
    let ship = TestShip::start("aurora").await;
    let token = ship.qdctl("crew add --name 'Outside auditor' --role auditor").prints().await;
    let remote = |line: &str| qdctl(line).env("QUARTERDECK_URL", ship.api_url()).env("QUARTERDECK_TOKEN", &token);
    assert_eq!(remote("ship show").json().await["caller"], json!({"name": "Outside auditor", "role": "auditor"}));
    remote("agents add --name agent_eve").fails("auditor").await;
    ship.qdctl(&format!("agents add --name agent_eve --token {token}")).fails("auditor").await;
}

#[tokio::test]
async fn a_peers_text_cannot_drive_the_terminal() {
    let (aurora, borealis) = two_ships("trusted").await;
    let hostile = "a\u{1b}[2Jb\u{9b}31mc\u{202e}d\re\nf\u{e0041}";
    let share = aurora.tell("agent_alice", "agent_bob", hostile).await;
    borealis.decide(&share, "accept").await;
    for line in [
        "beliefs list",
        "beliefs list --json",
        "federation receive --status all",
        &format!("federation receive --share-id {share}"),
    ] {
        let shown = borealis.qdctl(line).prints().await;
        assert!(shown.contains("[2Jb") && shown.chars().all(|c| c == '\n' || !c.is_control()), "{shown:?}");
        assert!(!shown.contains(['\u{202e}', '\u{e0041}']), "{shown:?}");
    }
    assert_eq!(borealis.qdctl("beliefs list").json().await["beliefs"][0]["conclusion"], hostile);
}

#[tokio::test]
async fn a_list_is_followed_to_its_end_and_a_closed_pipe_is_no_failure() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("agent_alice").await;
    let event = |number| ship.event(json!({"agent": "agent_alice", "type": "tick", "data": number}));
    futures_util::future::join_all((0..1_100).map(event)).await;
    let rows = |reply: &serde_json::Value| reply["events"].as_array().unwrap().len();

    let all = ship.qdctl("events list").json().await;
    assert!(rows(&all) == 1_100 && all["next"].is_null());
    let first = ship.qdctl("events list --limit 1050").json().await;
    let rest = ship.qdctl(&format!("events list --cursor {}", text(&first["next"]))).json().await;
    assert_eq!([rows(&first), rows(&rest)], [1_050, 50]);

    let mut listing = ship.qdctl("events list --json").0.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(listing.stdout.take());
    let ended = listing.wait_with_output().await.unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
}

#[tokio::test]
async fn two_captains_pair_from_the_command_line() {
    let (aurora, borealis) = tokio::join!(TestShip::start("aurora"), TestShip::start("borealis"));
    let invite = aurora.qdctl("peers invite").prints().await;
    let joined = borealis.qdctl(&format!("peers join {invite} --name north")).json().await;
    let did = borealis.did().await;
    assert!(aurora.qdctl("peers list").prints().await.contains(&text(&joined["check_words"])));
    aurora.qdctl(&format!("peers admit {did} --name south --trust trusted")).prints().await;
    borealis.row("/v1/peers", |peer| peer["status"] == "admitted").await;
    aurora.qdctl("peers pause south").prints().await;
    assert_eq!(aurora.qdctl("peers show south").json().await["status"], "paused");
}

#[tokio::test]
async fn the_demo_runs_from_commissioning_to_receipt_and_leaves_no_files() {
    let scratch = TempDir::new().unwrap();
    let steps = qdctl("demo").env("TMPDIR", scratch.path()).env("HOME", scratch.path()).prints().await.to_lowercase();
    let order = ["commission", "check words", "share", "receipt"]
        .map(|word| steps.find(word).unwrap_or_else(|| panic!("no {word} in {steps}")));
    assert!(order.is_sorted(), "{steps}");
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn completions_know_the_commands() {
    assert!(qdctl("completions bash").prints().await.contains("--require-anchored"));
}

#[tokio::test]
async fn an_argument_that_does_not_fit_the_apis_type_is_refused_in_the_ships_words() {
    let ship = TestShip::start("aurora").await;
    ship.qdctl("ship network --listen localhost").fails("`listen` must be an address and a port").await;
    ship.qdctl("ard browse --peer borealis --issuer-key {}").fails("`issuer_key.kty` is missing").await;
}

#[tokio::test]
async fn a_change_whose_reply_is_lost_may_have_been_made() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let doubts = async |line: &str| {
        let (_, error) = qdctl(&format!("{line} --url {url} --token any")).exits(1).await;
        assert!(error.contains("cannot be reached"), "{error}");
        error.contains("may have done this")
    };
    let hanging_up = tokio::spawn(async move {
        while let Ok((caller, _)) = listener.accept().await {
            caller.readable().await.unwrap();
        }
    });
    assert!(doubts("erase --subject Jane --confirm").await);
    assert!(!doubts("status").await);
    hanging_up.abort();
    hanging_up.await.unwrap_err();
    assert!(!doubts("erase --subject Jane --confirm").await, "a call that reached nobody did nothing");
}
