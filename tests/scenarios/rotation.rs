//! A captain can rotate on a whim, and no key store can cost a ship its key.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use quarterdeck_node::{CommitFault, Error, KeyStore, MemoryStore, OpenShip};
use quarterdeck_protocol::{Code, identity::keys, limits};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use crate::support::{TestShip, deliver, mail, pair_apart, settle, text, two_ships, two_ships_apart};

/// A keychain with Windows's cap on an entry, which counts its reads and can be locked or made to fail.
#[derive(Default)]
struct Keychain {
    entry: MemoryStore,
    locked: AtomicBool,
    reads: AtomicUsize,
    saves: AtomicUsize,
    /// The number of the save that fails, counted from 1, and whether it is stored all the same.
    failing_save: AtomicUsize,
    stores_anyway: AtomicBool,
}

impl KeyStore for Keychain {
    fn load(&self) -> Result<Option<Zeroizing<String>>, Error> {
        self.reads.fetch_add(1, Relaxed);
        if self.locked.load(Relaxed) { Err(Error::conflict("keychain_locked", "Locked.")) } else { self.entry.load() }
    }

    fn save(&self, entry: &str) -> Result<(), Error> {
        assert!(2 * entry.len() <= 2_560 && !entry.contains('\n'), "the entry must fit, even as UTF-16");
        let fails = self.saves.fetch_add(1, Relaxed) + 1 == self.failing_save.load(Relaxed);
        if !fails || self.stores_anyway.load(Relaxed) {
            self.entry.save(entry)?;
        }
        if fails { Err(Error::internal("The keychain failed.")) } else { Ok(()) }
    }
}

async fn with_keychain() -> (TestShip, TestShip, Arc<Keychain>) {
    let keychain = Arc::new(Keychain::default());
    let (aurora, borealis) =
        tokio::join!(TestShip::commission("aurora", keychain.clone()), TestShip::apart("borealis"));
    aurora.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    pair_apart(&borealis, &aurora, "trusted").await;
    (aurora, borealis, keychain)
}

async fn rotate(ship: &TestShip) -> Value {
    ship.post("/v1/keys/rotate", Value::Null).await["key_id"].take()
}

/// The key store, the ledger and a peer all agree on the key, and the peer takes a share under it.
async fn assert_in_step(aurora: &TestShip, borealis: &TestShip) {
    let key_id = keys::key_id(aurora.ship.did(), &aurora.signing_key().verifying_key());
    let blocks = aurora.list("/v1/ledger?q=probos.identity.key-event").await;
    assert_eq!(blocks.last().unwrap()["key_event"]["event"]["key"]["kid"], key_id);
    assert_eq!(aurora.post("/v1/ledger/verify", Value::Null).await["valid"], true);
    let share = aurora.tell("agent_alice", "agent_bob", "Still here").await;
    settle(&[aurora, borealis]).await;
    assert_eq!(aurora.get(&format!("/v1/federation/outbox/{share}")).await["status"], "accepted");
    assert_eq!(borealis.get("/v1/peers/aurora").await["key_id"], key_id);
}

#[tokio::test]
async fn a_peer_that_was_down_follows_three_rotations_and_old_shares_still_verify() {
    let (aurora, mut borealis) = two_ships("trusted").await;
    let old = aurora.tell("agent_alice", "agent_bob", "Under the first key").await;
    borealis.decide(&old, "accept").await;
    borealis.ship.stop().await;
    let queued = aurora.tell("agent_alice", "agent_bob", "Signed first, sent last").await;
    for _ in 0..2 {
        rotate(&aurora).await;
    }
    let key_id = aurora.qdctl("keys rotate").prints().await;
    assert_eq!(aurora.get("/v1/keys").await["peers"][0]["seen_number"], 1);

    borealis.restart().await;
    borealis.decide(&queued, "accept").await;
    aurora.sent(&queued, "accepted").await;
    assert_eq!(borealis.get("/v1/peers/aurora").await["key_id"], key_id);
    assert_eq!(aurora.qdctl("keys list").json().await["peers"][0]["up_to_date"], true);
    borealis.qdctl(&format!("federation verify --share-id {old}")).prints().await;
}

#[tokio::test]
async fn two_ships_that_both_rotated_while_apart_find_each_other() {
    let (mut aurora, mut borealis) = two_ships("trusted").await;
    tokio::join!(aurora.reopen(), borealis.reopen());
    let there = aurora.tell("agent_alice", "agent_bob", "There").await;
    tokio::join!(rotate(&aurora), rotate(&borealis));
    let back = borealis.tell("agent_bob", "agent_alice", "Back").await;
    tokio::join!(rotate(&aurora), rotate(&borealis));

    tokio::join!(aurora.serve(), borealis.serve());
    tokio::join!(borealis.decide(&there, "accept"), aurora.decide(&back, "reject"));
    tokio::join!(aurora.sent(&there, "accepted"), borealis.sent(&back, "rejected"));
}

#[tokio::test]
async fn new_traffic_under_a_retired_key_is_refused() {
    let (mut aurora, borealis) = two_ships_apart("trusted").await;
    let thief = aurora.copy().await;
    rotate(&aurora).await;
    settle(&[&aurora, &borealis]).await;
    thief.tell("agent_alice", "agent_bob", "With yesterday's key").await;
    assert_eq!(deliver(mail(&thief, &borealis).await, &thief, &borealis).await, [Code::RetiredKey]);
    assert!(borealis.list("/v1/federation/inbox?status=all").await.is_empty());
}

#[tokio::test]
async fn after_a_failure_at_any_write_of_a_rotation_key_and_ledger_agree() {
    let (mut aurora, borealis, keychain) = with_keychain().await;
    for stored in [false, true] {
        // The writes are: both keys to the store, the ledger block, and the new key alone to the store.
        for write in 1..=3 {
            let before = aurora.get("/v1/ship").await["key_id"].take();
            keychain.stores_anyway.store(stored, Relaxed);
            let next_save = keychain.saves.load(Relaxed) + 1;
            keychain.failing_save.store(if write == 1 { next_save } else { next_save + 1 }, Relaxed);
            if write == 2 {
                aurora.faults.fail_after(0, if stored { CommitFault::StoredAnyway } else { CommitFault::Lost });
            }
            let reply = aurora.attempt("POST", "/v1/keys/rotate", Value::Null).await;
            assert_eq!(reply.status == 200, write == 3, "{reply:?}");
            keychain.failing_save.store(0, Relaxed);

            aurora.reopen().await;
            let has_rotated = aurora.get("/v1/ship").await["key_id"] != before;
            assert_eq!(has_rotated, write == 3 || (write == 2 && stored), "write {write}, stored: {stored}");
            assert_in_step(&aurora, &borealis).await;
        }
    }
}

#[tokio::test]
async fn two_hundred_rotations_fit_a_small_entry_that_is_read_once() {
    let (mut aurora, borealis, keychain) = with_keychain().await;
    aurora.reopen().await;
    let reads = keychain.reads.load(Relaxed);
    for _ in 0..200 {
        rotate(&aurora).await;
    }
    assert_eq!((reads, keychain.reads.load(Relaxed)), (1, 1));
    assert_in_step(&aurora, &borealis).await;
}

#[tokio::test]
#[ignore = "long; `make soak` runs it"]
async fn a_ship_that_has_rotated_all_it_may_can_still_recover() {
    let (mut aurora, borealis, _) = with_keychain().await;
    for _ in 1..limits::KEY_EVENTS - limits::KEPT_FOR_RECOVERIES {
        rotate(&aurora).await;
    }
    aurora.attempt("POST", "/v1/keys/rotate", Value::Null).await.refused("too_many", "kept for recoveries");
    for _ in 0..limits::KEPT_FOR_RECOVERIES {
        aurora.recover(json!({"reason": "lost"})).await;
    }
    let once_more = json!({"reason": "lost", "words": aurora.kit.words().join(" ")});
    aurora.attempt("POST", "/v1/keys/recover", once_more).await.refused("too_large", "at its limit");
    assert_in_step(&aurora, &borealis).await;
}

#[tokio::test]
async fn a_locked_or_empty_keychain_makes_no_key_and_the_kit_brings_the_ship_back() {
    let (mut aurora, borealis, keychain) = with_keychain().await;
    aurora.ship.stop().await;
    let (home, saves) = (aurora.ship.home(), keychain.saves.load(Relaxed));
    let open = async || OpenShip::open(home, None, aurora.options()).await.err().unwrap().code;
    keychain.locked.store(true, Relaxed);
    assert_eq!(open().await, "keychain_locked");
    keychain.locked.store(false, Relaxed);
    keychain.entry.save("").unwrap();
    assert_eq!(open().await, "keys_missing");
    assert_eq!(keychain.saves.load(Relaxed), saves);

    let request = serde_json::from_value(json!({"words": aurora.kit.words().join(" "), "reason": "lost"})).unwrap();
    let (recovered, outcome) = OpenShip::recover(home, None, None, request, aurora.options()).await.unwrap();
    recovered.stop().await;
    aurora.reopen().await;
    assert_eq!(text(&aurora.get("/v1/ship").await["key_id"]), outcome.key_id);
    assert_in_step(&aurora, &borealis).await;
}
