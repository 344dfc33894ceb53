//! An agent's shares on their way out, sent with the agent's own token.

use serde_json::{Value, json};

use super::{Api, TestShip, pair_apart, text, two_ships_apart};

pub const BOB: &str = "agent_bob@borealis";

/// As [`two_ships_apart`], with `agent_alice`'s own view of aurora and her token.
pub async fn alice_and_two_ships(trust: &str) -> (Api, String, TestShip, TestShip) {
    let (aurora, borealis) = two_ships_apart(trust).await;
    let token = token_of(&aurora, "agent_alice").await;
    (aurora.with_token(&token), token, aurora, borealis)
}

pub async fn token_of(ship: &Api, agent: &str) -> String {
    text(&ship.post(&format!("/v1/agents/{agent}/token"), Value::Null).await["token"])
}

/// A third ship with one agent, which accepts all that comes from `with`.
pub async fn partner(name: &str, agent: &str, with: &TestShip) -> TestShip {
    let ship = TestShip::apart(name).await;
    ship.add_agent(agent).await;
    ship.policy(json!([{"action": "accept"}])).await;
    pair_apart(&ship, with, "trusted").await;
    ship
}

/// A share of a harmless belief that rests on an event.
pub struct Asked {
    pub event: String,
    pub belief: String,
    pub id: String,
    pub reply: Value,
}

impl Api {
    pub async fn ask(&self, recipient: &str, data: Value) -> Asked {
        let event = self.event(json!({"type": "tool_output", "data": data})).await;
        let belief = json!({"conclusion": "Staging is in Frankfurt", "confidence": 0.9, "supported_by": [event]});
        let belief = self.belief(belief).await;
        let reply = self.post("/v1/federation/share", json!({"recipient_id": recipient, "beliefs": [belief]})).await;
        Asked { event, belief, id: text(&reply["share_id"]), reply }
    }

    pub async fn outgoing(&self, share: &str) -> Value {
        self.get(&format!("/v1/federation/outbox/{share}")).await
    }

    pub async fn policy_out(&self, rules: Value) -> String {
        text(&self.post("/v1/federation/policies", json!({"direction": "out", "rules": rules})).await["policy_id"])
    }
}

impl Asked {
    pub fn path(&self, action: &str) -> String {
        format!("/v1/federation/outbox/{}/{action}", self.id)
    }
}

/// The kinds of a reply's findings, each once.
pub fn kinds(reply: &Value) -> Vec<String> {
    let mut kinds: Vec<_> =
        reply["findings"].as_array().unwrap().iter().map(|finding| text(&finding["kind"])).collect();
    kinds.dedup();
    kinds
}

/// The outcome and the decider of each of a share's receipts, oldest first.
pub async fn story(ship: &Api, share: &str) -> Vec<String> {
    let line = |receipt: &Value| {
        let by = receipt["decided_by"]["name"].as_str().or(receipt["decided_by"]["kind"].as_str()).unwrap();
        format!("{} by {by}", text(&receipt["departure"]["outcome"]))
    };
    ship.outgoing(share).await["receipts"].as_array().unwrap().iter().map(line).collect()
}
