//! Five ships on a frozen clock and a network that loses, repeats, delays and reorders, with partitions,
//! failed commits, restarts, rotations, transfers and held shares. `QUARTERDECK_SEEDS=7..8` replays one seed.

use std::{collections::BTreeMap, env};

use fastrand::Rng;
use quarterdeck_node::{Clock, CommitFault, SystemClock};
use quarterdeck_protocol::envelope::Envelope;
use serde_json::{Value, json};

use crate::support::{
    DAY, TestShip, assert_log_is_whole, mail,
    moves::{agent_did, approve_waiting, finish_transfers, homes},
    pair_apart, secrets, settle_until, text, until,
};

const SHIPS: usize = 5;
const STEPS: usize = 700;

struct Parcel {
    from: usize,
    to: usize,
    frame: String,
}

struct World {
    rng: Rng,
    ships: Vec<TestShip>,
    /// DIDs, in the order of birth.
    agents: Vec<String>,
    on_the_way: Vec<Parcel>,
    /// Which side of the partition each ship is on.
    sides: [bool; SHIPS],
    /// Each share whose sender was told its id, with the ship that sent it.
    acknowledged: Vec<(usize, String)>,
}

impl World {
    async fn new(seed: u64) -> Self {
        let (mut ships, mut agents, start) = (Vec::<TestShip>::new(), Vec::new(), SystemClock.now());
        for number in 0..SHIPS {
            let ship = TestShip::apart(&format!("ship-{number}")).await;
            ship.clock.freeze(start);
            for name in [format!("first_{number}"), format!("second_{number}")] {
                ship.add_agent(&name).await;
                agents.push(agent_did(&ship, &name).await);
            }
            ship.put(
                "/v1/standing-orders",
                json!({"memory_policy": (["full", "selective", "clean_room"][number % 3])}),
            )
            .await;
            ship.policy(json!([{"action": "accept", "min_confidence": 0.6}])).await;
            for earlier in &ships {
                pair_apart(earlier, &ship, "trusted").await;
            }
            ships.push(ship);
        }
        ships.iter().for_each(|ship| ship.clock.catch_up_with(&ships[SHIPS - 1].clock));
        Self {
            rng: Rng::with_seed(seed),
            ships,
            agents,
            on_the_way: Vec::new(),
            sides: [false; SHIPS],
            acknowledged: Vec::new(),
        }
    }

    fn all(&self) -> Vec<&TestShip> {
        self.ships.iter().collect()
    }

    async fn step(&mut self) {
        let here = self.rng.usize(..SHIPS);
        let there = (here + self.rng.usize(1..SHIPS)) % SHIPS;
        match self.rng.u8(..100) {
            0..25 => self.post_mail(here).await,
            25..65 => self.deliver_some().await,
            65..75 => self.share(here).await,
            75..84 => self.do_paperwork(here).await,
            84..87 => self.propose(here, there).await,
            87..89 => self.ships[here].attempt("POST", "/v1/keys/rotate", Value::Null).await.understood(),
            89..91 => self.ships[here].reopen().await,
            91..93 => self.fail_a_commit(here),
            93..95 => self.sides = [(); SHIPS].map(|()| self.rng.u8(..5) == 0),
            _ => {
                let seconds = self.rng.choice([5, 70, 70, 400, 8 * DAY]).unwrap();
                self.ships.iter().for_each(|ship| ship.clock.shift(seconds));
            }
        }
    }

    async fn post_mail(&mut self, from: usize) {
        for to in (0..SHIPS).filter(|to| *to != from) {
            let mut frames = mail(&self.ships[from], &self.ships[to]).await;
            if self.rng.u8(..10) == 0 {
                frames.push(self.ships[from].ship.hello(self.ships[to].ship.did()).await.unwrap());
            }
            self.on_the_way.extend(frames.into_iter().map(|frame| Parcel { from, to, frame }));
        }
    }

    async fn deliver_some(&mut self) {
        for _ in 0..self.on_the_way.len().min(4) {
            let Parcel { from, to, frame } = self.on_the_way.swap_remove(self.rng.usize(..self.on_the_way.len()));
            match self.rng.u8(..10) {
                0 => continue,
                1 => self.on_the_way.push(Parcel { from, to, frame: frame.clone() }),
                _ => {}
            }
            if self.sides[from] == self.sides[to] {
                let replies =
                    self.ships[to].ship.deliver(vec![frame]).await.map(|delivery| delivery.replies).unwrap_or_default();
                self.on_the_way.extend(replies.into_iter().map(|frame| Parcel { from: to, to: from, frame }));
                self.let_cargo_rest(to).await;
            }
        }
    }

    /// Memory is packed and unpacked in the background. Waiting for that keeps a seed's story the same.
    async fn let_cargo_rest(&self, at: usize) {
        let busy = "SELECT count(*) FROM transfers WHERE status = 'pending' AND state ->> 'cargo' != 'none'
            AND (outgoing OR NOT EXISTS (SELECT 1 FROM blobs WHERE source = peer AND blobs.state = 'wanted'))";
        let db = self.ships[at].database();
        until("the cargo to rest", async || {
            (db.query_row(busy, (), |row| row.get::<_, u32>(0)).unwrap() == 0).then_some(())
        })
        .await;
    }

    async fn some_resident(&mut self, at: usize) -> Option<Value> {
        let mut residents = self.ships[at].list("/v1/agents").await;
        residents.retain(|agent| agent["status"] == "active");
        self.rng.choice(residents).map(|agent| agent["did"].clone())
    }

    async fn share(&mut self, at: usize) {
        let Some(agent) = self.some_resident(at).await else { return };
        let slip = if self.rng.u8(..3) == 0 { secrets::aws_key() } else { String::new() };
        let conclusion = format!("News {} {slip}", self.rng.u32(..));
        let belief = json!({"agent": agent, "conclusion": conclusion, "confidence": self.rng.f64()});
        let belief = self.ships[at].attempt("POST", "/v1/beliefs", belief).await.json()["belief_id"].take();
        let share = json!({"recipient_id": self.rng.choice(&self.agents), "beliefs": [belief]});
        let reply = self.ships[at].attempt("POST", "/v1/federation/share", share).await.json();
        self.acknowledged.extend(reply["share_id"].as_str().map(|id| (at, id.to_owned())));
    }

    async fn propose(&mut self, from: usize, to: usize) {
        let Some(agent) = self.some_resident(from).await else { return };
        let proposal = json!({"agent": agent, "peer": self.ships[to].ship.did()});
        self.ships[from].attempt("POST", "/v1/transfers", proposal).await.understood();
    }

    async fn do_paperwork(&mut self, at: usize) {
        let ship = &self.ships[at];
        for share in ship.column("/v1/federation/inbox", "share_id").await {
            let decision = if self.rng.bool() { "accept" } else { "reject" };
            ship.attempt("POST", &format!("/v1/federation/inbox/{}/{decision}", text(&share)), Value::Null)
                .await
                .understood();
        }
        for share in ship.list("/v1/federation/outbox").await.iter().filter(|share| share["can_cancel"] == true) {
            let action = self.rng.choice(["release", "release", "release", "refuse", "cancel"]).unwrap();
            ship.attempt("POST", &format!("/v1/federation/outbox/{}/{action}", text(&share["share_id"])), Value::Null)
                .await
                .understood();
        }
        for transfer in ship.column("/v1/transfers?status=pending", "transfer_id").await {
            if self.rng.u8(..20) == 0 {
                ship.attempt("POST", &format!("/v1/transfers/{}/cancel", text(&transfer)), Value::Null)
                    .await
                    .understood();
            }
        }
        approve_waiting(ship).await;
        self.let_cargo_rest(at).await;
    }

    fn fail_a_commit(&mut self, at: usize) {
        let fault = if self.rng.bool() { CommitFault::Lost } else { CommitFault::StoredAnyway };
        self.ships[at].faults.fail_after(self.rng.usize(..3), fault);
    }

    async fn settle(&mut self) {
        for ship in &mut self.ships {
            ship.faults.clear();
            ship.reopen().await;
        }
        finish_transfers(&self.all()).await;
        let quiet = async || {
            let mut waiting = 0;
            for ship in &self.ships {
                for share in ship.column("/v1/federation/inbox", "share_id").await {
                    ship.decide(&text(&share), "accept").await;
                }
                waiting += ship.get("/v1/overview").await["queued"].as_u64().unwrap();
            }
            (waiting == 0).then_some(())
        };
        settle_until("every outbox to drain", &self.all(), quiet).await;
    }

    async fn check(&self) {
        let mut decisions = BTreeMap::<String, Vec<Value>>::new();
        for ship in &self.ships {
            assert_eq!(ship.get("/v1/ship").await["state"], "active");
            assert_eq!(ship.column("/v1/peers", "status").await, ["admitted"; SHIPS - 1]);
            assert_eq!(ship.post("/v1/ledger/verify", Value::Null).await["valid"], true);
            assert_log_is_whole(ship, ship.ship.home()).await;
            for receipt in
                ship.list("/v1/federation/receipts").await.iter().filter(|receipt| receipt["decision"] != "review")
            {
                assert!(
                    receipt["decided_by"]["kind"] != "checks" || text(&receipt["reason"]).contains("moved"),
                    "{receipt}"
                );
                decisions.entry(text(&receipt["share_id"])).or_default().push(receipt["decision"].clone());
            }
        }
        for (sender, share) in &self.acknowledged {
            let sent = self.ships[*sender].get(&format!("/v1/federation/outbox/{share}")).await;
            let passage: Vec<_> =
                sent["receipts"].as_array().unwrap().iter().map(|receipt| &receipt["departure"]).collect();
            let departures = passage.iter().filter(|step| step["outcome"] == "sent").count();
            if ["held", "refused", "cancelled"].iter().any(|status| sent["status"] == *status) {
                assert!(self.ships.iter().filter(|ship| ship.holds(share)).count() == 1, "{sent}");
                continue;
            }
            assert_eq!(departures, usize::from(sent["peer_did"] != self.ships[*sender].ship.did().as_str()), "{sent}");
            let has_key = passage.last().is_some_and(|step| step["findings"] != json!([]));
            assert!(!has_key || passage[0]["outcome"] == "held", "{sent}");
            match decisions.get(share) {
                Some(made) => assert_eq!(*made, [sent["status"].clone()], "{share}"),
                // The recipient's ship turned it away, because one of the two agents had moved on.
                None => assert!(
                    sent["status"] == "rejected"
                        && ["moved", "no longer lives"].iter().any(|why| text(&sent["reason"]).contains(why)),
                    "{sent}"
                ),
            }
        }
        for agent in &self.agents {
            assert_eq!(homes(agent, &self.all()).await.len(), 1, "{agent}");
        }
        assert!(decisions.len() > 10, "the run did real work");
    }
}

/// Plays a seed. Returns what happened, without the ids and keys, which are random.
async fn play(seed: u64) -> Vec<String> {
    println!("seed {seed}");
    let (mut world, mut story) = (World::new(seed).await, Vec::new());
    for step in 0..STEPS {
        world.step().await;
        let agent = &world.agents[step % world.agents.len()];
        let homes = homes(agent, &world.all()).await;
        assert!(homes.len() <= 1, "{agent} is on duty twice at step {step}");
        let topic = |parcel: &Parcel| Envelope::parse(parcel.frame.as_bytes()).unwrap().header.topic;
        let newest = world.on_the_way.last().map(|parcel| (parcel.from, parcel.to, topic(parcel)));
        story.push(format!("{homes:?} {newest:?} {} {}", world.on_the_way.len(), world.acknowledged.len()));
    }
    world.settle().await;
    world.check().await;
    futures_util::future::join_all(world.ships.iter().map(|ship| ship.ship.stop())).await;
    story
}

#[tokio::test]
async fn five_ships_settle_with_each_share_decided_once_and_each_agent_in_one_home() {
    let seeds = env::var("QUARTERDECK_SEEDS").unwrap_or_else(|_| "0..1".into());
    let (first, end) = seeds.split_once("..").expect("QUARTERDECK_SEEDS is a range such as 0..100");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        play(seed).await;
    }
}

#[tokio::test]
async fn a_seed_tells_the_same_story_again() {
    let (first, again) = tokio::join!(play(1), play(1));
    let parting = first.iter().zip(&again).enumerate().find(|(_, (first, again))| first != again);
    assert_eq!(parting, None);
}
