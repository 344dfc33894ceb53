//! The console's own operations, without its window.

use std::fs;

use quarterdeck_node::{console::Console, new_kit};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Api, PASSPHRASE, TestShip, files_under, released, text, tls_files, until};

struct Desk {
    console: Console,
    api: Api,
    root: TempDir,
}

impl Desk {
    async fn new() -> Self {
        Self::at(TempDir::new().unwrap()).await
    }

    async fn at(root: TempDir) -> Self {
        let console = Console::start(Some(root.path().into()), None).await.unwrap();
        Self { api: Api(console.client(None).unwrap()), console, root }
    }

    async fn restarted(self) -> Self {
        self.console.stop().await;
        Self::at(self.root).await
    }

    fn ship(&self, entry: &Value) -> Api {
        Api(self.console.client(entry["id"].as_str()).unwrap())
    }

    async fn act(&self, entry: &Value, action: &str, body: Value) -> Value {
        self.api.post(&format!("/console/ships/{}/{action}", text(&entry["id"])), body).await
    }

    async fn ships(&self) -> Value {
        self.api.get("/console/ships").await
    }
}

fn with_key_file(mut request: Value) -> Value {
    request["keystore"] = "file".into();
    request["passphrase"] = PASSPHRASE.into();
    request
}

#[tokio::test]
async fn a_failed_restore_leaves_nothing_and_one_without_its_tls_files_opens() {
    let (desk, old) = tokio::join!(Desk::new(), TestShip::start("aurora"));
    let (certificate, key) = tls_files(&old.file("")).await;
    old.put("/v1/settings/network", json!({"tls_certificate_file": certificate, "tls_key_file": key})).await;
    let (backup, words) = (old.backup().await, old.kit.words().join(" "));
    old.ship.stop().await;
    fs::remove_file(key).unwrap();
    let bytes = fs::read(&backup).unwrap();
    fs::write(old.file("cut"), &bytes[..bytes.len() - 1]).unwrap();
    for request in [
        with_key_file(json!({"file": backup, "words": new_kit().words().join(" ")})),
        with_key_file(json!({"file": old.file("cut"), "words": words})),
        json!({"file": backup, "words": words, "keystore": "file", "passphrase": ""}),
    ] {
        assert_eq!(desk.api.attempt("POST", "/console/restore", request).await.status, 400);
    }
    assert_eq!(desk.ships().await["ships"], json!([]));
    assert!(!desk.root.path().join("ships").exists());

    let entry = desk.api.post("/console/restore", with_key_file(json!({"file": backup, "words": words}))).await;
    assert_eq!(desk.ships().await["ships"][0]["ship_state"], "paused");
    assert_eq!(desk.ship(&entry).get("/v1/overview").await["parts_off"][0]["part"], "peers");
    desk.console.stop().await;
}

#[tokio::test]
async fn a_folder_is_opened_removed_put_back_moved_out_and_kept_after_all() {
    let (desk, home, elsewhere) = (Desk::new().await, released::copy_of(2), TempDir::new().unwrap());
    desk.api
        .attempt("POST", "/console/open", json!({"folder": elsewhere.path()}))
        .await
        .refused("not_found", "no ship");
    let entry = desk.api.post("/console/open", json!({"folder": home.path()})).await;
    assert_eq!([&entry["name"], &entry["state"]], ["aurora", "locked"]);
    let test_kit = async |desk: &Desk| {
        for (kit, is_valid) in [(released::kit_in(home.path()), true), (new_kit(), false)] {
            assert_eq!(desk.act(&entry, "kit", json!({"words": kit.words().join(" ")})).await["valid"], is_valid);
        }
    };
    test_kit(&desk).await;
    let passphrase = json!({"passphrase": PASSPHRASE});
    desk.act(&entry, "unlock", passphrase.clone()).await;
    assert_eq!(desk.api.post("/console/open", json!({"folder": home.path().join(".")})).await["id"], entry["id"]);

    desk.api.delete(&format!("/console/ships/{}", text(&entry["id"]))).await;
    let desk = desk.restarted().await;
    let listed = desk.ships().await;
    assert_eq!([&listed["ships"], &listed["removed"][0]["name"]], [&json!([]), &json!("aurora")]);
    assert_eq!(desk.act(&entry, "return", Value::Null).await["state"], "locked");
    test_kit(&desk).await;
    desk.act(&entry, "unlock", passphrase.clone()).await;

    desk.ship(&entry).post("/v1/ship/move-out", json!({"file": elsewhere.path()})).await;
    until("the ship to close", async || (desk.ships().await["ships"][0]["state"] == "moved").then_some(())).await;
    let words = released::kit_in(home.path()).words().join(" ");
    let move_in = with_key_file(json!({"file": files_under(elsewhere.path())[0], "words": words}));
    let moved_in = desk.api.post("/console/move-in", move_in).await;
    let stay = format!("/console/ships/{}/stay", text(&entry["id"]));
    desk.api.attempt("POST", &stay, passphrase.clone()).await.refused_as("moved_in");
    desk.api.delete(&format!("/console/ships/{}", text(&moved_in["id"]))).await;
    assert_eq!(desk.act(&entry, "stay", passphrase).await["state"], "open");
    desk.console.stop().await;
}

#[tokio::test]
async fn a_remote_captain_stays_connected_through_a_compromise_a_rename_and_a_new_address() {
    let (desk, ship) = tokio::join!(Desk::new(), TestShip::start("aurora"));
    let code = ship.post("/v1/crew/invites", json!({"name": "Far captain", "role": "captain"})).await["code"].take();
    let entry = desk.api.post("/console/remotes", with_key_file(json!({"code": code}))).await;
    let recovery = json!({"words": ship.kit.words().join(" "), "reason": "compromised"});
    assert_eq!(desk.act(&entry, "keys/recover", recovery).await["token"], Value::Null);
    desk.ship(&entry).put("/v1/ship", json!({"name": "nova"})).await;
    let moved = desk.ship(&entry).put("/v1/settings/network", json!({"crew_listen": "127.0.0.1:0"})).await;

    let desk = desk.restarted().await;
    desk.act(&entry, "unlock", json!({"passphrase": PASSPHRASE})).await;
    desk.api
        .put(&format!("/console/ships/{}/address", text(&entry["id"])), json!({"url": moved["crew_addresses"][0]}))
        .await;
    assert_eq!(desk.ship(&entry).get("/v1/ship").await["caller"]["name"], "Far captain");
    until("the new name", async || (desk.ships().await["ships"][0]["name"] == "nova").then_some(())).await;
}
