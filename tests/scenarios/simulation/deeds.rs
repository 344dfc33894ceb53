//! What people do in the simulation to take things back, and what a restore does to that.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    model::{Deed, Reach},
    world::{SHIPS, World},
};
use crate::support::text;

#[derive(Clone)]
enum Act {
    Retract(String),
    Correct(String, String),
    RecallShare(String),
    RecallPeer(usize),
    Erase(String),
    EraseSubject(String),
}

/// An act, its place among the model's deeds, and the withdrawal that it made.
type Done = (Act, usize, Option<String>);

pub struct Backup {
    folder: TempDir,
    /// What has been done on the ship since.
    gap: Vec<Done>,
    acknowledged: usize,
}

impl Backup {
    fn file(&self) -> PathBuf {
        self.folder.path().join("ship.qdbackup")
    }
}

fn word(belief: &Value) -> Option<&str> {
    belief["conclusion"].as_str()?.split(' ').next()
}

impl World {
    /// A standing belief of an agent that lives there. Copies and old beliefs are likelier to have travelled.
    async fn some_belief(&mut self, at: usize) -> Option<Value> {
        let agent = self.some_resident(at).await?;
        self.rng.choice(self.ships[at].list(&format!("/v1/beliefs?agent={}", text(&agent))).await)
    }

    pub async fn pass_on(&mut self, at: usize) {
        let Some(belief) = self.some_belief(at).await else { return };
        let mut id = belief["id"].clone();
        if self.rng.u8(..3) == 0 {
            let resting = json!({"agent": belief["agent_did"], "conclusion": self.new_word(), "confidence": 1, "supported_by": [id]});
            id = self.ships[at].attempt("POST", "/v1/beliefs", resting).await.json()["belief_id"].take();
        }
        let share =
            json!({"recipient_id": self.rng.choice(&self.agents), "beliefs": [id], "onward": true, "release": true});
        self.send(at, share).await;
    }

    pub async fn take_back(&mut self, at: usize) {
        let Some(belief) = self.some_belief(at).await else { return };
        let id = text(&belief["id"]);
        let act = match (self.rng.u8(..12), belief["foreign_origin"]["share_id"].as_str()) {
            (0..2, None) => Act::Correct(id, self.new_word()),
            (2..5, Some(share)) => Act::RecallShare(share.into()),
            (5, _) => Act::RecallPeer((at + self.rng.usize(1..SHIPS)) % SHIPS),
            (6..8, _) => Act::Erase(id),
            (8, _) => Act::EraseSubject(word(&belief).unwrap().into()),
            _ => Act::Retract(id),
        };
        let erases_first = matches!(act, Act::Erase(_)) && self.rng.u8(..3) == 0;
        self.act(at, act).await;
        if erases_first {
            self.act(at, Act::Retract(text(&belief["id"]))).await;
        }
    }

    /// Every belief of a ship, with the ships that it came from.
    pub async fn holdings(&self, at: usize) -> Vec<Value> {
        let mut details = Vec::new();
        for id in self.ships[at].column("/v1/beliefs?withdrawn=true", "id").await {
            details.push(self.ships[at].get(&format!("/v1/items/{}", text(&id))).await);
        }
        details
    }

    /// The ids that an act is about, found with no help from its own preview.
    async fn named_by(&self, at: usize, act: &Act) -> Vec<String> {
        let can_be_recalled = |item: &Value| ["active", "erased"].iter().any(|status| item["status"] == *status);
        let is_named: Box<dyn Fn(&Value) -> bool> = match act {
            Act::Retract(id) | Act::Correct(id, _) | Act::Erase(id) => return vec![id.clone()],
            Act::EraseSubject(subject) => Box::new(|item| word(item) == Some(subject)),
            Act::RecallPeer(peer) => {
                let name = self.ships[*peer].ship.name();
                Box::new(move |item| {
                    can_be_recalled(item) && (item["received_from"] == name || item["brought_from"] == name)
                })
            }
            Act::RecallShare(share) => {
                let share =
                    self.ships[at].attempt("GET", &format!("/v1/federation/inbox/{share}"), Value::Null).await.json();
                let ids: Vec<_> =
                    share["items"].as_array().into_iter().flatten().map(|item| item["local_id"].clone()).collect();
                Box::new(move |item| can_be_recalled(item) && ids.contains(&item["id"]))
            }
        };
        self.holdings(at).await.iter().filter(|item| is_named(item)).map(|item| text(&item["id"])).collect()
    }

    async fn act(&mut self, at: usize, act: Act) {
        let items = self.named_by(at, &act).await;
        let (path, body, reach) = match &act {
            Act::Retract(id) => (format!("beliefs/{id}/retract"), json!({"reason": "Wrong"}), Reach::Everywhere),
            Act::Correct(id, new) => {
                ("beliefs".into(), json!({"conclusion": new, "confidence": 1, "replaces": [id]}), Reach::Everywhere)
            }
            Act::RecallShare(share) => ("recalls".into(), json!({"share_id": share}), Reach::Onward),
            Act::RecallPeer(peer) => ("recalls".into(), json!({"peer": self.ships[*peer].ship.did()}), Reach::Onward),
            Act::Erase(id) => (format!("items/{id}/erase"), Value::Null, Reach::Here),
            Act::EraseSubject(subject) => ("erasures".into(), json!({"text": subject}), Reach::OnwardErased),
        };
        let reply = self.ships[at].attempt("POST", &format!("/v1/{path}"), body).await;
        reply.understood();
        if (400..500).contains(&reply.status) {
            return;
        }
        let (reply, is_sure) = (reply.json(), reply.status == 200);
        let withdrawal = reply["withdrawal_id"].as_str().or(reply["correction"]["withdrawal_id"].as_str());
        if let Some(backup) = &mut self.backups[at] {
            backup.gap.push((act, self.model.deeds.len(), withdrawal.map(Into::into)));
        }
        self.model.deeds.push(Deed { ship: at, items, reach, is_sure });
    }

    pub async fn block_or_resume(&mut self, here: usize, there: usize) {
        let path = format!("/v1/peers/{}", self.ships[there].ship.did());
        let verb = if self.ships[here].get(&path).await["status"] == "blocked" { "resume" } else { "block" };
        self.ships[here].attempt("POST", &format!("{path}/{verb}"), Value::Null).await.understood();
    }

    /// An older backup is kept, since a long gap is the harder one.
    pub async fn back_up(&mut self, at: usize) {
        if self.backups[at].is_none() && !self.ships[at].faults.is_pending() {
            let backup =
                Backup { folder: TempDir::new().unwrap(), gap: Vec::new(), acknowledged: self.acknowledged.len() };
            fs::copy(self.ships[at].backup().await, backup.file()).unwrap();
            self.backups[at] = Some(backup);
        }
    }

    /// Tells the model where each of a ship's copies came from.
    pub async fn observe(&mut self, at: usize) -> Vec<Value> {
        let holdings = self.holdings(at).await;
        let ship = |name: &Value| self.ships.iter().position(|ship| name == &ship.ship.name());
        for item in &holdings {
            let copy = self.model.copies.entry((at, text(&item["id"]))).or_default();
            copy.agent = text(&item["agent_did"]);
            copy.was_brought = ship(&item["brought_from"]).is_some();
            copy.made_from.extend(match ship(&item["brought_from"]) {
                Some(source) => Some((source, text(&item["id"]))),
                None => ship(&item["received_from"]).map(|giver| (giver, text(&item["foreign_origin"]["original_id"]))),
            });
        }
        holdings
    }

    /// Whether peers will return a retraction: they hold a gift of that very item, and all have confirmed.
    async fn is_safe_with_peers(&self, at: usize, (act, _, withdrawal): &Done) -> bool {
        let (Act::Retract(id) | Act::Correct(id, _), Some(withdrawal)) = (act, withdrawal) else { return false };
        let deliveries = self.ships[at].get(&format!("/v1/withdrawals/{withdrawal}")).await["deliveries"].take();
        let all_confirmed = deliveries.as_array().unwrap().iter().all(|delivery| delivery["status"] == "confirmed");
        all_confirmed && self.model.was_shared_abroad(&(at, id.clone()))
    }

    /// Restores one ship, lets it catch up, and repeats what no peer could tell it.
    pub async fn restore(&mut self) {
        let candidates: Vec<_> = (0..SHIPS).filter(|at| self.backups[*at].is_some()).collect();
        let Some(at) = self.rng.choice(candidates) else { return };
        // What two ships both lose is lost for good, so their gaps never overlap.
        let backup = std::mem::take(&mut self.backups)[at].take().unwrap();
        for ship in 0..SHIPS {
            self.observe(ship).await;
        }
        let mut to_repeat = Vec::new();
        for done in backup.gap.iter() {
            if !self.is_safe_with_peers(at, done).await {
                self.model.deeds[done.1].is_sure = false;
                to_repeat.push(if let Act::Correct(id, _) = &done.0 {
                    Act::Retract(id.clone())
                } else {
                    done.0.clone()
                });
            }
        }
        let in_gap = self.acknowledged.split_off(backup.acknowledged);
        self.acknowledged.extend(in_gap.into_iter().filter(|(sender, _)| *sender != at));
        self.ships[at].go_back_to(&backup.file()).await;
        self.restored[at] = true;
        self.settle().await;
        for act in to_repeat {
            self.act(at, act).await;
        }
    }

    pub async fn agree_to_erase(&mut self) {
        for ship in &self.ships {
            // One erasure may answer several requests.
            while let Some(id) = ship.column("/v1/withdrawals?status=awaits_us", "withdrawal_id").await.pop() {
                ship.post(&format!("/v1/withdrawals/{}/erase", text(&id)), Value::Null).await;
            }
        }
        self.settle().await;
    }
}
