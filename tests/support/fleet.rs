//! Three ships that trust each other, accept every share and take in all of an agent's memory.

use std::path::Path;

use serde_json::{Value, json};

use super::{Api, TestShip, moves::move_agent, pair_apart, settle, text};

/// `alice` lives on aurora, `bob` on borealis and `carol` on cygnus. The test carries their envelopes.
pub struct Fleet {
    pub a: TestShip,
    pub b: TestShip,
    pub c: TestShip,
}

impl Fleet {
    pub async fn new() -> Self {
        let (a, b, c) = tokio::join!(TestShip::apart("aurora"), TestShip::apart("borealis"), TestShip::apart("cygnus"));
        for (ship, agent) in [(&a, "alice"), (&b, "bob"), (&c, "carol")] {
            ship.add_agent(agent).await;
            ship.policy(json!([{"action": "accept"}])).await;
            ship.put("/v1/standing-orders", json!({"memory_policy": "full"})).await;
        }
        for (inviter, joiner) in [(&a, &b), (&a, &c), (&b, &c)] {
            pair_apart(inviter, joiner, "trusted").await;
        }
        Self { a, b, c }
    }

    pub async fn settle(&self) {
        settle(&[&self.a, &self.b, &self.c]).await;
    }

    /// Shares a belief so that it may be passed on, and returns the share's id once all has settled.
    pub async fn give(&self, from: &TestShip, belief: &str, recipient: &str) -> String {
        let share = from.share(json!({"recipient_id": recipient, "beliefs": [belief], "onward": true})).await;
        self.settle().await;
        share
    }

    /// Records a belief of alice's and gives it to bob. Returns its id and the share's.
    pub async fn alice_tells_bob(&self, conclusion: &str) -> (String, String) {
        let belief = self.a.believe("alice", conclusion).await;
        let share = self.give(&self.a, &belief, "bob").await;
        (belief, share)
    }

    pub async fn move_agent(&self, agent: &str, from: &TestShip, to: &TestShip) {
        move_agent(from, agent, to).await;
        self.settle().await;
    }

    /// Restores one of the ships, lets it catch up, and resumes it.
    pub async fn restore(&mut self, which: fn(&mut Self) -> &mut TestShip, backup: &Path) {
        which(self).go_back_to(backup).await;
        self.settle().await;
        which(self).post("/v1/ship/resume", Value::Null).await;
        self.settle().await;
    }
}

impl Api {
    /// What the beliefs that stand say, newest first.
    pub async fn standing(&self) -> Vec<Value> {
        self.column("/v1/beliefs", "conclusion").await
    }

    pub async fn note(&self, agent: &str, workspace: &str, conclusion: &str) -> String {
        self.belief(json!({"agent": agent, "workspace": workspace, "conclusion": conclusion, "confidence": 0.9})).await
    }

    /// Names the team of the workspace `ops`.
    pub async fn team(&self, agents: &[&str]) -> Value {
        self.put("/v1/workspaces/ops", json!({"agents": agents})).await
    }

    /// What the beliefs that an agent reads say, newest first.
    pub async fn read_by(&self, agent: &str) -> Vec<Value> {
        self.column(&format!("/v1/beliefs?agent={agent}"), "conclusion").await
    }

    /// The id of the newest belief that has this word, standing or not.
    pub async fn copy_of(&self, word: &str) -> String {
        text(&self.list(&format!("/v1/beliefs?withdrawn=true&q={word}")).await[0]["id"])
    }

    pub async fn item(&self, id: &str) -> Value {
        self.get(&format!("/v1/items/{id}")).await
    }

    pub async fn trail(&self, id: &str) -> Value {
        self.get(&format!("/v1/items/{id}/trail")).await
    }

    /// Who was first served an item, as `agent way`, earliest first.
    pub async fn served(&self, id: &str) -> Vec<String> {
        let line = |read: &Value| format!("{} {}", text(&read["agent"]), text(&read["way"]));
        self.trail(id).await["readers"].as_array().unwrap().iter().map(line).collect()
    }

    pub async fn retract(&self, belief: &str) -> Value {
        self.post(&format!("/v1/beliefs/{belief}/retract"), json!({"reason": "It was wrong"})).await
    }

    pub async fn erase(&self, item: &str) -> Value {
        self.post(&format!("/v1/items/{item}/erase"), Value::Null).await
    }

    /// An agent's feed entries of one kind.
    pub async fn told(&self, agent: &str, kind: &str) -> Vec<Value> {
        let mut entries = self.list(&format!("/v1/feed?agent={agent}")).await;
        entries.retain(|entry| entry["kind"] == kind);
        entries
    }

    /// How far the withdrawal that a reply names has come, as `ship status`.
    pub async fn deliveries(&self, reply: &Value) -> Vec<String> {
        let withdrawal = self.get(&format!("/v1/withdrawals/{}", text(&reply["withdrawal_id"]))).await;
        let line = |delivery: &Value| format!("{} {}", text(&delivery["peer_name"]), text(&delivery["status"]));
        withdrawal["deliveries"].as_array().unwrap().iter().map(line).collect()
    }
}
