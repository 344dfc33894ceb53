//! What the practice ships do before a newcomer takes over. All of its content is made up.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fleet, pair, post, until};
use crate::{
    app::OpenShip,
    base::{Error, Result, random},
};

/// Minutes ago.
pub const BEGINS: u64 = 12 * 24 * 60;

#[derive(Deserialize)]
struct Story {
    ships: Vec<Member>,
    policies: Vec<Value>,
    /// The first ship's own beliefs.
    beliefs: Vec<Value>,
    shares: Vec<Scene>,
    /// The agent that is offered to the first ship.
    transfer: String,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    /// How far the first ship trusts it.
    trust: Option<String>,
    agents: Vec<Value>,
}

#[derive(Deserialize)]
struct Scene {
    minutes_ago: u64,
    /// `agent@ship`, like `to`.
    from: String,
    to: String,
    #[serde(default)]
    events: Vec<Value>,
    /// Each rests on all of the scene's events.
    #[serde(default)]
    beliefs: Vec<Value>,
    /// The agent sends it with its own token, and the way out holds it for the newcomer.
    #[serde(default)]
    held: bool,
    /// What a reviewer did, and why, if the policies left it to one.
    review: Option<(String, String)>,
}

pub async fn play(fleet: &mut Fleet, tell: &mut (dyn FnMut(&str) + Send)) -> Result<()> {
    let story: Story = serde_json::from_str(include_str!("story.json"))?;
    for member in &story.ships {
        let ship = fleet.commission(&member.name).await?;
        tell(&format!("Commissioned {} as {}.", member.name, ship.did()));
        for agent in &member.agents {
            let born = post(&ship, "/v1/agents", agent.clone()).await?;
            tell(&format!("{} signed a birth certificate for {}.", member.name, text(&born["name"])));
        }
    }
    let home = fleet.ships[0].clone();
    for (ship, trust) in
        fleet.ships.iter().zip(&story.ships).filter_map(|(ship, member)| Some((ship, member.trust.as_ref()?)))
    {
        let words = pair(&home, ship, trust).await?;
        tell(&format!("{} admitted {} ({trust}). Both saw the check words: {words}.", home.name(), ship.name()));
    }
    for policy in story.policies {
        let policy = post(&home, "/v1/federation/policies", policy).await?;
        tell(&format!("{} adopted the policy \"{}\".", home.name(), text(&policy["name"])));
    }
    for belief in story.beliefs {
        post(&home, "/v1/beliefs", belief).await?;
    }
    let reviewer = post(&home, "/v1/crew", json!({"name": "Day reviewer", "role": "reviewer"})).await?;
    for scene in story.shares {
        fleet.minutes_ago(scene.minutes_ago).await?;
        scene.play(fleet, text(&reviewer["token"]), tell).await?;
    }
    fleet.minutes_ago(0).await?;
    let (agent, source) = agent_on(fleet, &story.transfer)?;
    home.client()?.json("PUT", "/v1/standing-orders", Some(&json!({"memory_policy": "full"}))).await?;
    let offered = post(source, "/v1/transfers", json!({"agent": agent, "peer": home.did()})).await?;
    let path = format!("/v1/transfers/{}", text(&offered["transfer_id"]));
    until(source, &path, |transfer| transfer["awaits_us"] == true).await?;
    post(source, &format!("{path}/approve"), json!({})).await?;
    until(&home, &path, |transfer| transfer["approved_by_them"] == true).await?;
    tell(&format!(
        "{} offered {agent} to {}, with its memory. The transfer waits for approval.",
        source.name(),
        home.name()
    ));
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn agent_on<'a>(fleet: &'a Fleet, address: &'a str) -> Result<(&'a str, &'a OpenShip)> {
    let found = address.split_once('@').and_then(|(agent, name)| {
        Some((agent, fleet.ships.iter().find(|ship| ship.name().eq_ignore_ascii_case(name))?))
    });
    found.ok_or_else(|| Error::internal(format!("The story names {address}, which is not in the fleet.")))
}

impl Scene {
    async fn play(self, fleet: &Fleet, reviewer: &str, tell: &mut (dyn FnMut(&str) + Send)) -> Result<()> {
        let (agent, source) = agent_on(fleet, &self.from)?;
        let (_, target) = agent_on(fleet, &self.to)?;
        let mut events = Vec::new();
        let mut beliefs = Vec::new();
        for event in self.events {
            // Made now, so that the source holds nothing that looks like a key.
            let key = format!("AKIA{}", random::hex::<8>().to_uppercase().replace(['0', '1', '8', '9'], "Q"));
            let event = serde_json::from_str(&event.to_string().replace("{cloud key}", &key))?;
            events.push(post(source, &format!("/v1/events?agent={agent}"), event).await?["event_id"].take());
        }
        for mut belief in self.beliefs {
            belief["supported_by"] = events.clone().into();
            beliefs.push(post(source, &format!("/v1/beliefs?agent={agent}"), belief).await?["belief_id"].take());
        }
        let chosen = if beliefs.is_empty() {
            json!({"recipient_id": self.to, "events": events})
        } else {
            json!({"recipient_id": self.to, "beliefs": beliefs})
        };
        if self.held {
            let token = post(source, &format!("/v1/agents/{agent}/token"), json!({})).await?;
            let held =
                source.client_with(text(&token["token"]))?.json("POST", "/v1/federation/share", Some(&chosen)).await?;
            tell(&format!("{} tried to share a belief with {}, and all that it rests on.", self.from, self.to));
            tell(&format!("  It is {} before leaving: {}.", text(&held["status"]), text(&held["hold"])));
            return Ok(());
        }
        let sent = post(source, "/v1/federation/share", chosen).await?;
        let id = text(&sent["share_id"]);
        let sent = until(source, &format!("/v1/federation/outbox/{id}"), |sent| sent["status"] != "queued").await?;
        tell(&format!("{} shared \"{}\" with {}.", self.from, text(&sent["preview"]), self.to));
        if let Some((verb, reason)) = self.review {
            target
                .client_with(reviewer)?
                .json("POST", &format!("/v1/federation/inbox/{id}/{verb}"), Some(&json!({"reason": reason})))
                .await?;
        }
        let share = target.client()?.json("GET", &format!("/v1/federation/inbox/{id}"), None).await?;
        let receipt = share["receipts"].as_array().and_then(|receipts| receipts.last()).unwrap_or(&Value::Null);
        let outcome = match share["hold"].as_str() {
            Some(hold) => format!("It waits for review: {}", hold.to_lowercase()),
            None => format!("It was {} by {}", text(&share["status"]), text(&receipt["decided_by"]["name"])),
        };
        tell(&format!("  {outcome}. Signed receipt {}.", text(&receipt["receipt_id"])));
        Ok(())
    }
}
