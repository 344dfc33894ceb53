//! What must hold once the ships have settled.

use std::collections::{BTreeMap, BTreeSet};

use quarterdeck_node::{Brought, join_evidence};
use serde_json::{Value, json};

use super::world::{SHIPS, World};
use crate::support::{assert_log_is_whole, carry, moves::homes, people::Auditor, text};

/// Why a ship may turn a share away by itself.
fn is_excused(reason: &Value) -> bool {
    ["moved", "no longer lives", "does not live", "content is missing", "nothing rests on it", "on its way"]
        .iter()
        .any(|why| reason.to_string().contains(why))
}

impl World {
    pub async fn check(&mut self) {
        for ship in &self.ships {
            assert_eq!(ship.get("/v1/ship").await["state"], "active");
            assert_eq!(ship.column("/v1/peers", "status").await, ["admitted"; SHIPS - 1]);
            assert_eq!(ship.post("/v1/ledger/verify", Value::Null).await["valid"], true);
            assert_log_is_whole(ship, &ship.stored()).await;
        }
        for agent in &self.agents {
            assert_eq!(homes(agent, &self.all()).await.len(), 1, "{agent}");
        }
        self.check_shares().await;
        self.check_copies().await;
        self.check_evidence().await;
    }

    /// Moves and rotations raise no alarm, and a restore only its gap.
    async fn check_evidence(&self) {
        for (at, ship) in self.ships.iter().enumerate() {
            let mut peers = self.all();
            peers.remove(at);
            ship.show_witnesses(&peers).await;
            for peer in &peers {
                carry(ship, peer).await;
            }
            let report = ship.audited(&Auditor::of(ship, &[&self.reviewers[at]], &peers, "all").await).await;
            let acts = ship.column("/v1/acts", "summary").await;
            let restores = acts.iter().filter(|act| text(act).contains("restored the ship from")).count();
            assert!(report.valid && report.witnessed == Some(report.size), "{:#?}", report.faults);
            assert_eq!([report.gaps.len(), report.warnings.len()], [restores; 2], "{:#?}", report.warnings);
            assert_eq!(report.complete, !self.restored[at]);
        }
        let [first, second] = [self.ships[0].evidence("join.jsonl").await, self.ships[1].evidence("join.jsonl").await];
        let joined = join_evidence([&first, &second], &Brought::default()).unwrap();
        assert!(joined.valid && joined.agreed.len() == 2, "{:?} {:?}", joined.forks, joined.not_compared);
    }

    /// Each share's final decisions, on whatever ship.
    async fn decisions(&self) -> BTreeMap<String, Vec<Value>> {
        let mut decisions = BTreeMap::<String, Vec<Value>>::new();
        for ship in &self.ships {
            for receipt in
                ship.list("/v1/federation/receipts").await.iter().filter(|receipt| receipt["decision"] != "review")
            {
                assert!(receipt["decided_by"]["kind"] != "checks" || is_excused(&receipt["reason"]), "{receipt}");
                decisions.entry(text(&receipt["share_id"])).or_default().push(receipt["decision"].clone());
            }
        }
        decisions
    }

    async fn check_shares(&self) {
        let decisions = self.decisions().await;
        assert!(decisions.len() > 10, "the run did real work");
        for (at, ship) in self.ships.iter().enumerate() {
            let listed = ship.column("/v1/federation/outbox", "share_id").await;
            assert!(self.acknowledged.iter().all(|(sender, share)| *sender != at || listed.contains(&json!(share))));
            for share in listed.iter().map(text) {
                self.check_share(at, &share, decisions.get(&share)).await;
            }
        }
    }

    async fn check_share(&self, at: usize, share: &str, decisions: Option<&Vec<Value>>) {
        let sent = self.ships[at].get(&format!("/v1/federation/outbox/{share}")).await;
        let to = self.ships.iter().position(|ship| sent["peer_did"] == ship.ship.did().as_str()).unwrap();
        if ["held", "refused", "cancelled"].iter().any(|status| sent["status"] == *status) {
            assert!(self.ships.iter().filter(|ship| ship.holds(share)).count() == 1, "{sent}");
            return;
        }
        let passage: Vec<_> =
            sent["receipts"].as_array().unwrap().iter().map(|receipt| &receipt["departure"]).collect();
        let departures = passage.iter().filter(|step| step["outcome"] == "sent").count();
        // A restore holds an untried share again, so that it is sent a second time on paper.
        assert!(departures == usize::from(to != at) || self.restored[at] && departures > 1, "{sent}");
        let has_finding = passage.last().is_some_and(|step| step["findings"] != json!([]));
        assert!(!has_finding || passage[0]["outcome"] == "held" || sent["approved_by"] != json!([]), "{sent}");
        match decisions {
            Some(made) => assert_eq!(*made, [sent["status"].clone()], "{sent}"),
            None if sent["status"] == "rejected" && is_excused(&sent["reason"]) => {}
            // A restored ship cannot take a share again for an agent whose whole stay it has lost.
            None => {
                let recipient = format!("/v1/agents/{}", text(&sent["recipient_id"]).split('@').next().unwrap());
                let is_unknown = self.ships[to].attempt("GET", &recipient, Value::Null).await.status == 404;
                assert!(self.restored[to] && is_unknown, "{sent}");
            }
        }
    }

    async fn check_copies(&mut self) {
        let mut holdings = Vec::new();
        for at in 0..SHIPS {
            holdings.push(self.observe(at).await);
            self.observe_offers(at).await;
        }
        let model = &self.model;
        let (must_fall, may_fall, must_be_erased) = (model.must_fall(), model.may_fall(), model.must_be_erased());
        for (at, items) in holdings.iter().enumerate() {
            let told = self.told(at).await;
            for item in items {
                let place = (at, text(&item["id"]));
                let story = || format!("on ship {at}: {item}\n{}", model.story(&place));
                let stands = item["status"] == "active";
                assert!(!stands || !must_fall.contains(&place), "a withdrawn item stands {}", story());
                assert!(stands || may_fall.contains(&place), "an item fell that nobody withdrew {}", story());
                assert!(
                    item["status"] == "erased" || !must_be_erased.contains(&place),
                    "erased text is back {}",
                    story()
                );
                assert!(stands || told.contains(&place.1), "an agent was not told {}", story());
            }
            self.check_erased(at, items, |id| must_be_erased.contains(&(at, id.into()))).await;
        }
        assert!(must_fall.len() > 5, "the run took things back");
    }

    async fn inbox(&self, at: usize) -> Vec<Value> {
        let mut shares = Vec::new();
        for id in self.ships[at].column("/v1/federation/inbox?status=all", "share_id").await {
            shares.push(self.ships[at].get(&format!("/v1/federation/inbox/{}", text(&id))).await);
        }
        shares
    }

    async fn observe_offers(&mut self, at: usize) {
        for share in self.inbox(at).await {
            let giver = self.ships.iter().position(|ship| share["peer_did"] == ship.ship.did().as_str()).unwrap();
            let items = share["items"].as_array().unwrap();
            self.model.offers.extend(items.iter().map(|item| (at, (giver, text(&item["id"])))));
        }
    }

    /// The items whose fall a ship's feeds tell of.
    async fn told(&self, at: usize) -> BTreeSet<String> {
        let mut told = BTreeSet::new();
        for agent in self.ships[at].column("/v1/agents", "name").await {
            let entries = self.ships[at].list(&format!("/v1/feed?agent={}", text(&agent))).await;
            told.extend(entries.iter().filter_map(|entry| entry["items"].as_array()).flatten().map(text));
        }
        told
    }

    /// No share in the inbox still shows the text of an item that has been erased.
    async fn check_erased(&self, at: usize, items: &[Value], is_erased: impl Fn(&str) -> bool) {
        let mut ids = Vec::new();
        for item in items.iter().filter(|item| is_erased(&text(&item["id"]))) {
            assert!(item["conclusion"].is_null(), "{item}");
            ids.push(item["id"].clone());
            ids.extend(item["brought_from"].is_null().then(|| item["foreign_origin"]["original_id"].clone()));
        }
        for share in self.inbox(at).await {
            for item in share["items"].as_array().unwrap().iter().filter(|item| ids.contains(&item["id"])) {
                assert!(item["conclusion"].is_null(), "erased text is in a share on ship {at}: {share}");
            }
        }
    }
}
