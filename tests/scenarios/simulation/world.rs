//! The ships, the network between them, and their everyday work.

use fastrand::Rng;
use quarterdeck_node::{Clock, CommitFault, SystemClock};
use serde_json::{Value, json};

use super::{deeds::Backup, model::Model};
use crate::support::{
    Api, DAY, TestShip, carry, mail,
    moves::{agent_did, approve_waiting},
    pair_apart,
    people::Person,
    secrets, text, until,
};

pub const SHIPS: usize = 5;
const REVIEWER: &str = "Ana";

pub struct Parcel {
    pub from: usize,
    pub to: usize,
    pub frame: String,
}

pub struct World {
    pub rng: Rng,
    pub ships: Vec<TestShip>,
    /// DIDs, in the order of birth.
    pub agents: Vec<String>,
    /// Each ship's reviewer, at a console with a key.
    pub reviewers: Vec<Person>,
    pub on_the_way: Vec<Parcel>,
    /// Which side of the partition each ship is on.
    sides: [bool; SHIPS],
    /// Each share whose sender was told its id, with the ship that sent it.
    pub acknowledged: Vec<(usize, String)>,
    pub model: Model,
    pub backups: [Option<Backup>; SHIPS],
    pub restored: [bool; SHIPS],
}

impl World {
    pub async fn new(seed: u64) -> Self {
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
                json!({"memory_policy": (["full", "full", "selective", "full", "clean_room"][number])}),
            )
            .await;
            ship.policy(json!([{"action": "accept", "min_confidence": 0.6}])).await;
            for earlier in &ships {
                pair_apart(earlier, &ship, "trusted").await;
            }
            ships.push(ship);
        }
        ships.iter().for_each(|ship| ship.clock.catch_up_with(&ships[SHIPS - 1].clock));
        let mut reviewers = Vec::new();
        for ship in &ships {
            reviewers.push(Person::with_key(ship, REVIEWER).await);
        }
        Self {
            reviewers,
            rng: Rng::with_seed(seed),
            ships,
            agents,
            on_the_way: Vec::new(),
            sides: [false; SHIPS],
            acknowledged: Vec::new(),
            model: Model::default(),
            backups: Default::default(),
            restored: [false; SHIPS],
        }
    }

    pub fn all(&self) -> Vec<&TestShip> {
        self.ships.iter().collect()
    }

    pub async fn step(&mut self) {
        let here = self.rng.usize(..SHIPS);
        let there = (here + self.rng.usize(1..SHIPS)) % SHIPS;
        match self.rng.u8(..125) {
            0..25 => self.post_mail(here).await,
            25..65 => self.deliver_some().await,
            65..75 => self.share(here).await,
            75..84 => self.do_paperwork(here).await,
            84..87 => self.propose(here, there).await,
            87..89 => self.ships[here].attempt("POST", "/v1/keys/rotate", Value::Null).await.understood(),
            89..91 => self.ships[here].reopen().await,
            91..93 => self.fail_a_commit(here),
            93..95 => self.sides = [(); SHIPS].map(|()| self.rng.u8(..5) == 0),
            95 => self.change_computer(here).await,
            100..110 => self.pass_on(here).await,
            110..119 => self.take_back(here).await,
            119..121 => self.block_or_resume(here, there).await,
            121..124 => self.back_up(here).await,
            124 => self.restore().await,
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

    pub async fn some_resident(&mut self, at: usize) -> Option<Value> {
        let mut residents = self.ships[at].list("/v1/agents").await;
        residents.retain(|agent| agent["status"] == "active");
        self.rng.choice(residents).map(|agent| agent["did"].clone())
    }

    async fn share(&mut self, at: usize) {
        let Some(agent) = self.some_resident(at).await else { return };
        let slip = if self.rng.u8(..3) == 0 { secrets::aws_key() } else { String::new() };
        let conclusion = format!("{} {slip}", self.new_word());
        let belief = json!({"agent": agent, "conclusion": conclusion, "confidence": self.rng.f64()});
        let belief = self.ships[at].attempt("POST", "/v1/beliefs", belief).await.json()["belief_id"].take();
        let share =
            json!({"recipient_id": self.rng.choice(&self.agents), "beliefs": [belief], "onward": self.rng.bool()});
        self.send(at, share).await;
    }

    /// What a belief says first, which no other belief says.
    pub fn new_word(&mut self) -> String {
        format!("News{:010}", self.rng.u32(..))
    }

    pub async fn send(&mut self, at: usize, share: Value) {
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
        let reviewer = self.reviewers[at].aboard(ship, REVIEWER).await;
        for share in ship.column("/v1/federation/inbox", "share_id").await {
            let decision = if self.rng.bool() { "accept" } else { "reject" };
            reviewer
                .attempt("POST", &format!("/v1/federation/inbox/{}/{decision}", text(&share)), Value::Null)
                .await
                .understood();
        }
        for share in ship.list("/v1/federation/outbox").await.iter().filter(|share| share["can_cancel"] == true) {
            let action = self.rng.choice(["release", "release", "release", "refuse", "cancel"]).unwrap();
            let person: &Api = if action == "cancel" { ship } else { &reviewer };
            person
                .attempt("POST", &format!("/v1/federation/outbox/{}/{action}", text(&share["share_id"])), Value::Null)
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

    async fn change_computer(&mut self, at: usize) {
        let old = &self.ships[at];
        if !old.faults.is_pending() {
            self.ships[at] = old.move_in(&old.move_out().await).await.unwrap();
        }
    }

    fn fail_a_commit(&mut self, at: usize) {
        let fault = if self.rng.bool() { CommitFault::Lost } else { CommitFault::StoredAnyway };
        self.ships[at].faults.fail_after(self.rng.usize(..3), fault);
    }

    /// Mends every fault and lifts every block, then works until nothing is left to do.
    pub async fn settle(&mut self) {
        for ship in &mut self.ships {
            ship.faults.clear();
            ship.reopen().await;
            for peer in ship.list("/v1/peers").await.iter().filter(|peer| peer["status"] == "blocked") {
                ship.post(&format!("/v1/peers/{}/resume", text(&peer["did"])), Value::Null).await;
            }
        }
        for _ in 0..40 {
            if !self.work_a_round().await {
                return;
            }
        }
        let stuck = "SELECT group_concat(topic || ' ' || key || ' to ' || name) FROM outbox JOIN peers ON did = peer";
        for ship in &self.ships {
            let waits: Option<String> = ship.database().query_row(stuck, (), |row| row.get(0)).unwrap();
            let why: Vec<_> = ship.list("/v1/peers").await.iter().map(|peer| peer["link"]["waiting"].clone()).collect();
            println!("{}: {waits:?} {why:?}", ship.ship.name());
            for (open, member) in [("/v1/transfers?status=pending", "history"), ("/v1/federation/inbox", "hold")] {
                println!("  {}", Value::from(ship.column(open, member).await));
            }
        }
        panic!("the ships do not settle");
    }

    /// Returns whether any work is left. A ship that has been restored resumes once every peer has answered.
    async fn work_a_round(&self) -> bool {
        self.ships.iter().for_each(|ship| ship.clock.shift(61));
        for (from, to) in
            (0..SHIPS).flat_map(|from| (0..SHIPS).map(move |to| (from, to))).filter(|(from, to)| from != to)
        {
            carry(&self.ships[from], &self.ships[to]).await;
            self.let_cargo_rest(from).await;
            self.let_cargo_rest(to).await;
        }
        let mut is_busy = false;
        for (at, ship) in self.ships.iter().enumerate() {
            let report = ship.get("/v1/ship/restore").await;
            if report["state"] == "paused" && ship.column("/v1/peers", "did").await.len() == answered(&report) {
                ship.post("/v1/ship/resume", Value::Null).await;
            }
            approve_waiting(ship).await;
            self.let_cargo_rest(at).await;
            let pending = ship.column("/v1/federation/inbox", "share_id").await;
            for share in &pending {
                ship.attempt("POST", &format!("/v1/federation/inbox/{}/accept", text(share)), Value::Null)
                    .await
                    .understood();
            }
            let has_transfers = !ship.list("/v1/transfers?status=pending").await.is_empty();
            is_busy |= report["state"] != "active" || !pending.is_empty() || has_transfers;
            is_busy |= ship.get("/v1/overview").await["queued"] != 0;
        }
        is_busy
    }
}

fn answered(restore: &Value) -> usize {
    restore["peers"].as_array().unwrap().iter().filter(|peer| !peer["answered_at"].is_null()).count()
}
