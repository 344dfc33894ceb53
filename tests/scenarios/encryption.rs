//! What a copied folder tells, and what the kit alone brings back.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::JoinHandle,
};

use axum::{body::Body, http::Request};
use quarterdeck_node::{
    Keystore, MemoryStore, OpenShip, Options,
    client::{self, Client},
    new_kit,
};
use serde_json::{Value, json};

use crate::support::{Api, Server, TestShip, files_under, folder_holds, pair, qdctl, released, text, until};

const PHRASE: &str = "Marmalade corrodes the hull";

/// Searches every file under a folder, again and again, until it is asked what it found.
struct Watch(Arc<AtomicBool>, JoinHandle<Option<PathBuf>>);

impl Watch {
    fn over(folder: &Path, phrase: &'static str) -> Self {
        let (folder, stop) = (folder.to_owned(), Arc::new(AtomicBool::new(false)));
        let stopped = stop.clone();
        let holds = move |file: &PathBuf| {
            memchr::memmem::find(&fs::read(file).unwrap_or_default(), phrase.as_bytes()).is_some()
        };
        let search = move || {
            loop {
                let is_last = stopped.load(Ordering::Relaxed);
                let found = files_under(&folder).into_iter().find(holds);
                if found.is_some() || is_last {
                    return found;
                }
                std::thread::yield_now();
            }
        };
        Self(stop, std::thread::spawn(search))
    }

    fn found(self) -> Option<PathBuf> {
        self.0.store(true, Ordering::Relaxed);
        self.1.join().unwrap()
    }
}

/// Events of 20 KB each, so that copying the database takes long enough to be interrupted.
fn bulky_file(folder: &Path) -> PathBuf {
    let line = json!({"type": "note", "data": format!("{PHRASE}. ").repeat(700)});
    fs::write(folder.join("events.jsonl"), format!("{line}\n").repeat(400)).unwrap();
    folder.join("events.jsonl")
}

fn has_scratch(home: &Path) -> bool {
    files_under(&home.join("scratch")).iter().any(|file| file.metadata().is_ok_and(|file| file.len() > 100_000))
}

#[tokio::test]
async fn a_marked_phrase_is_in_no_file_while_sharing_importing_backing_up_and_restoring_nor_after_a_kill_in_each() {
    let (mut aurora, mut borealis) = tokio::join!(Server::start("aurora"), Server::start("borealis"));
    aurora.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    pair(&borealis, &aurora, "trusted").await;
    let (home, elsewhere) = (aurora.home(), tempfile::tempdir().unwrap());
    let watches = [aurora.folder.path(), borealis.folder.path()].map(|folder| Watch::over(folder, PHRASE));

    let share = aurora.tell("agent_alice", "agent_bob", PHRASE).await;
    borealis.received(&share).await;
    aurora.tell("agent_alice", "agent_bob", PHRASE).await;
    borealis.kill().await;
    assert!(borealis.stored().holds(PHRASE), "the phrase is there to be found");

    let import = format!("import {} --agent agent_alice", bulky_file(elsewhere.path()).display());
    aurora.qdctl(&import).prints().await;
    aurora.qdctl("backup whole.qdbackup").prints().await;
    assert!(aurora.terminate().await.success());
    let wal_grows = || home.join("ship.db-wal").metadata().is_ok_and(|wal| wal.len() > 1_000_000);
    assert!(aurora.qdctl(&format!("{import} --all")).killed_when(wal_grows).await);
    assert!(aurora.qdctl("backup broken.qdbackup").killed_when(|| has_scratch(&home)).await);

    let new_home = aurora.folder.path().join("restored");
    let restore = || aurora.qdctl("restore whole.qdbackup --kit kit.txt --keystore file").home(&new_home);
    assert!(restore().killed_when(|| has_scratch(&new_home)).await);
    assert!(restore().killed_when(|| new_home.join("ship.db").exists()).await);
    restore().prints().await;
    assert_eq!(aurora.qdctl("status").home(&new_home).json().await["events"], 400);
    assert_eq!(watches.map(Watch::found), [None, None]);
    assert!(!folder_holds(aurora.folder.path(), PHRASE) && !folder_holds(borealis.folder.path(), PHRASE));
}

#[tokio::test]
async fn restoring_an_earlier_versions_backup_puts_nothing_on_disk_in_the_clear() {
    let (old, place) = (released::copy_of(2), tempfile::tempdir().unwrap());
    assert!(Watch::over(old.path(), "The boiler runs hot").found().is_some(), "the watch finds text that is there");
    let backup = released::backup_of(old.path());
    let watch = Watch::over(place.path(), "The boiler runs hot");
    let with_kit = |line: &str| qdctl(&format!("{line} {} --kit kit.txt", backup.display())).within(old.path());
    with_kit("backups drill").env("TMPDIR", place.path()).prints().await;
    assert!(files_under(place.path()).is_empty());
    with_kit("restore --keystore file").home(place.path()).prints().await;
    assert_eq!(watch.found(), None);
}

#[tokio::test]
async fn with_the_key_store_emptied_the_kit_alone_brings_back_all_the_data() {
    let mut ship = TestShip::apart("aurora").await;
    ship.add_agent("agent_alice").await;
    let (first_kit, kit) = (ship.kit.clone(), new_kit());
    ship.recover(json!({"reason": "compromised", "new_words": kit.words().join(" ")})).await;
    ship.believe("agent_alice", PHRASE).await;
    ship.ship.stop().await;

    let (home, emptied) = (ship.ship.home(), Keystore::Custom(Arc::new(MemoryStore::default())));
    let options = Options { keystore: Some(emptied), ..ship.options() };
    assert_eq!(OpenShip::open(home, None, options.clone()).await.err().unwrap().code, "keys_missing");
    let recover = async |words: Vec<&str>| {
        let request = serde_json::from_value(json!({"words": words.join(" "), "reason": "lost"})).unwrap();
        OpenShip::recover(home, None, None, request, options.clone()).await
    };
    assert_eq!(recover(first_kit.words()).await.err().unwrap().code, "wrong_kit");
    recover(kit.words()).await.unwrap().0.stop().await;
    let opened = OpenShip::open(home, None, options).await.unwrap();
    assert_eq!(Api(opened.client().unwrap()).standing().await, [PHRASE]);
}

#[tokio::test]
async fn a_kit_whose_replacement_fails_to_commit_or_seems_to_still_unseals_the_database() {
    use quarterdeck_node::CommitFault::{Lost, StoredAnyway};
    for (fault, is_replaced) in [(Lost, false), (StoredAnyway, true)] {
        let (ship, kit) = (TestShip::apart("aurora").await, new_kit());
        let [old, new] = [&ship.kit, &kit].map(|kit| kit.words().join(" "));
        ship.faults.fail_after(0, fault);
        let replace = json!({"words": old, "new_words": new, "reason": "lost"});
        assert_eq!(ship.attempt("POST", "/v1/keys/recover", replace).await.status, 500);
        ship.ship.stop().await;
        let request = json!({"words": if is_replaced { new } else { old }, "reason": "lost"});
        let store = Some(Keystore::Custom(Arc::new(MemoryStore::default())));
        let request = serde_json::from_value(request).unwrap();
        OpenShip::recover(ship.ship.home(), None, store, request, ship.options()).await.unwrap();
    }
}

#[tokio::test]
async fn the_folders_token_is_new_at_each_start_and_works_only_on_the_loopback_api() {
    let mut ship = TestShip::start("aurora").await;
    let token_file = ship.ship.home().join("captain.token");
    let copied = fs::read_to_string(&token_file).unwrap();
    let code = ship.post("/v1/crew/invites", json!({"name": "Captain", "role": "captain"})).await["code"].take();
    let (crew_url, aboard) = Client::redeem(&text(&code)).await.unwrap();
    let status = async |url: &str, token: &str| {
        Api(Client::http(url, token).unwrap()).attempt("GET", "/v1/ship", Value::Null).await.status
    };
    assert_eq!([status(&ship.api_url(), &copied).await, status(&crew_url, &copied).await], [200, 401]);

    // Whoever copied the folder may also have taken the file away.
    fs::remove_file(&token_file).unwrap();
    ship.restart().await;
    let fresh = fs::read_to_string(&token_file).unwrap();
    assert_eq!([status(&ship.api_url(), &copied).await, status(&ship.api_url(), &fresh).await], [401, 200]);
    assert_eq!(status(&crew_url, &aboard.token).await, 200, "the same captain's other tokens stay");
}

#[tokio::test]
async fn a_call_with_the_folders_token_can_be_repeated_after_a_restart() {
    let mut ship = TestShip::start("aurora").await;
    let enlist = async |ship: &TestShip| {
        let request =
            Request::post("/v1/agents").header("idempotency-key", "once").header("content-type", "application/json");
        let request = request.body(Body::from(r#"{"name": "agent_alice"}"#)).unwrap();
        client::read_json(ship.0.request(request).await.unwrap()).await.unwrap()
    };
    let first = enlist(&ship).await;
    ship.restart().await;
    assert_eq!(enlist(&ship).await, first);
}

#[tokio::test]
async fn a_kill_during_a_backup_leaves_nothing_where_backups_go_and_its_scratch_ends_with_the_next_start() {
    let mut ship = Server::start("aurora").await;
    ship.add_agent("agent_alice").await;
    let (home, backups) = (ship.home(), ship.folder.path().join("backups"));
    ship.qdctl(&format!("import {} --agent agent_alice", bulky_file(ship.folder.path()).display())).prints().await;
    ship.put("/v1/settings/backups", json!({"folder": backups})).await;
    let open_files = format!("/proc/{}/fd", ship.pid());
    let is_writing = |fd: &PathBuf| {
        fd.read_link().is_ok_and(|file| file.parent() == Some(&backups))
            && fd.metadata().is_ok_and(|file| file.len() > 0)
    };
    until("the backup to begin", async || {
        fs::read_dir(&open_files).unwrap().flatten().any(|fd| is_writing(&fd.path())).then_some(())
    })
    .await;
    ship.kill().await;
    assert_eq!(files_under(&backups), [""; 0].map(PathBuf::from));
    assert!(has_scratch(&home));
    assert_eq!(ship.qdctl("status").json().await["last_backup_at"], Value::Null);
    assert!(!has_scratch(&home));
}
