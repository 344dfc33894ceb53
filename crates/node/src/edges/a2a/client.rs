//! Outside A2A agents, whose skills become objects of this ship.

use std::time::Duration;

use futures_util::future::BoxFuture;
use quarterdeck_protocol::limits;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{State, VERSION, VERSION_HEADER};
use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::{api::Call, feature::Part, ship::Ship},
    edges::outside::fetch::{self, Target},
    features::objects::{self, Kind, Object, Status, gossip},
};

const POLL_EVERY: Duration = Duration::from_millis(300);

pub const SELECT: &str = "SELECT name, title, endpoint ->> 'url' AS url, token IS NOT NULL AS has_token, adoption,
    (SELECT json_group_array(key) FROM a2a_skills JOIN objects USING (key) WHERE a2a_skills.agent = name AND kind = 'a2a') AS objects
    FROM a2a_agents";

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OutsideAgent {
    pub name: String,
    /// What its card calls it.
    pub title: String,
    pub url: String,
    pub has_token: bool,
    /// The ARD adoption that added it.
    pub adoption: Option<i64>,
    #[serde(deserialize_with = "Stored::column")]
    pub objects: Vec<String>,
}

pub struct Card {
    title: String,
    endpoint: Target,
    /// Ids and descriptions.
    skills: Vec<(String, String)>,
}

fn cut(text: &Value, most: usize) -> String {
    text.as_str().unwrap_or_default().chars().take(most).collect()
}

/// Another party's name, in the characters that a key may have.
fn keyed(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c), "-").trim_matches('-').into()
}

impl Card {
    /// `source` is where the card came from, which decides whether its endpoint may be a private address.
    pub fn read(card: &Value, source: &Target) -> Result<Self> {
        let speaks = |interface: &&Value| {
            interface["protocolBinding"] == "JSONRPC" && cut(&interface["protocolVersion"], 3) == VERSION
        };
        let url = card["supportedInterfaces"]
            .as_array()
            .into_iter()
            .flatten()
            .find(speaks)
            .and_then(|found| found["url"].as_str());
        let endpoint =
            source.link(url.ok_or_else(|| fetch::failed("The card offers no JSON-RPC interface of A2A 1.0."))?);
        endpoint.request(Method::POST).map(drop)?;
        let skill =
            |skill: &Value| Some((skill["id"].as_str()?.into(), cut(&skill["description"], limits::REASON_CHARS)));
        let skills: Vec<_> = card["skills"].as_array().into_iter().flatten().filter_map(skill).collect();
        if skills.is_empty() {
            return Err(fetch::failed("The card names no skill."));
        }
        Ok(Self { title: cut(&card["name"], limits::NAME_CHARS), endpoint, skills })
    }

    /// Makes each skill the object `NAME.SKILL`.
    pub fn add(
        self,
        call: &Call,
        tx: &mut Tx,
        name: Option<String>,
        token: Option<String>,
        adoption: Option<i64>,
    ) -> Result<OutsideAgent> {
        let name = name.unwrap_or_else(|| keyed(&self.title).to_lowercase());
        let name = objects::checked_key("name", &name)?;
        let taken = |what: &str| {
            Error::conflict("name_taken", format!("`name`: {what} is taken. Give the agent another name."))
        };
        if tx.run(
            "INSERT OR IGNORE INTO a2a_agents VALUES (?, ?, ?, ?, ?)",
            (&name, &self.title, Stored(&self.endpoint), token, adoption),
        )? == 0
        {
            return Err(taken(&name));
        }
        if tx.one::<usize>("SELECT count(*) FROM objects", ())? + self.skills.len() > limits::OBJECTS {
            return Err(Error::conflict("too_many", format!("A ship has at most {} objects.", limits::OBJECTS)));
        }
        for (skill, description) in &self.skills {
            let key = objects::checked_key("name", &format!("{name}.{}", keyed(skill)))?;
            let object = Object {
                key: key.clone(),
                kind: Kind::A2a,
                url: Some(self.endpoint.url.clone()),
                description: description.clone(),
                registered_by: call.caller.name.clone(),
                agent: None,
                status: Status::Approved,
            };
            if !objects::add(tx, &object)? {
                return Err(taken(&key));
            }
            tx.run("INSERT OR REPLACE INTO a2a_skills VALUES (?, ?, ?)", (key, &name, skill))?;
        }
        let agent: OutsideAgent = tx.one(&format!("{SELECT} WHERE name = ?"), &name)?;
        call.act("a2a.add", format!("added the outside agent {name}")).change((), &agent).record(tx)?;
        gossip::spread(&call.ship, tx).map(|()| agent)
    }
}

/// Removes an outside agent and its objects, whose keys it returns if there is one of that name.
pub fn remove(call: &Call, tx: &mut Tx, name: &str) -> Result<Option<Vec<String>>> {
    let skills: Vec<String> = tx.all("DELETE FROM a2a_skills WHERE agent = ? RETURNING key", name)?;
    let keys = objects::remove(tx, Kind::A2a, &skills)?;
    if tx.run("DELETE FROM a2a_agents WHERE name = ?", name)? == 0 {
        return Ok(None);
    }
    call.act("a2a.remove", format!("removed the outside agent {name}")).record(tx)?;
    gossip::spread(&call.ship, tx).map(|()| Some(keys))
}

#[derive(Deserialize)]
struct Skill {
    skill: String,
    endpoint: Stored<Target>,
    token: Option<String>,
    adoption: Option<i64>,
}

/// Says, for whoever called a skill, why the adoption that it came with no longer holds.
pub struct AdoptionCheck(pub fn(&Ship, i64) -> BoxFuture<Result<(), String>>);

impl Part for AdoptionCheck {}

/// Runs an adopted skill. The error is for the caller, so it never names the agent's address.
pub async fn run(ship: &Ship, key: &str, params: &Value, message_id: &str) -> Result<Value, String> {
    let key = key.to_owned();
    let skill = ship.read(move |_, db| {
        db.one::<Skill>("SELECT * FROM a2a_skills JOIN a2a_agents ON name = agent WHERE key = ?", key)
    });
    let skill = skill.await.map_err(|_| "The outside agent was removed.")?;
    if let Some(adoption) = skill.adoption {
        for check in ship.features.all::<AdoptionCheck>() {
            check.0(ship, adoption).await?;
        }
    }
    skill
        .send(params, message_id)
        .await
        .map_err(|error| error.message.replace(&skill.endpoint.0.url, "The outside agent"))
}

impl Skill {
    async fn call(&self, method: &str, params: Value) -> Result<Value> {
        let endpoint = &self.endpoint.0;
        let request =
            endpoint.request(Method::POST)?.timeout(limits::OUTSIDE_RUN_TIMEOUT).header(VERSION_HEADER, VERSION);
        let request = self.token.iter().fold(request, |request, token| request.bearer_auth(token));
        let (status, mut answer) = endpoint
            .exchange(request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})))
            .await?;
        let why = cut(answer["error"].get("message").unwrap_or(&answer["message"]), limits::REASON_CHARS);
        let result = answer.get_mut("result").map(Value::take);
        result.ok_or_else(|| {
            fetch::failed(format!("{} refused the call (HTTP {}): {why}", endpoint.url, status.as_u16()))
        })
    }

    async fn send(&self, params: &Value, message_id: &str) -> Result<Value> {
        let only_text = params.as_object().filter(|members| members.len() == 1).and_then(|members| members.get("text"));
        let part =
            only_text.unwrap_or(params).as_str().map_or_else(|| json!({"data": params}), |text| json!({"text": text}));
        let message =
            json!({"messageId": message_id, "role": "ROLE_USER", "parts": [part], "metadata": {"skillId": self.skill}});
        let answer = self.call("SendMessage", json!({"message": message})).await?;
        if answer["message"].is_object() {
            return Ok(content([&answer["message"]]));
        }
        let mut task = answer["task"].clone();
        loop {
            let status = &task["status"];
            let artifacts = task["artifacts"].as_array().filter(|all| !all.is_empty());
            match State::deserialize(&status["state"]) {
                Ok(State::Submitted | State::Working) => tokio::time::sleep(POLL_EVERY).await,
                Ok(State::Completed) => return Ok(artifacts.map_or_else(|| content([&status["message"]]), content)),
                _ => {
                    let note = cut(&content([&status["message"]]), limits::REASON_CHARS);
                    return Err(fetch::failed(format!(
                        "The outside agent's task ended as {}. {note}",
                        cut(&status["state"], 40)
                    )));
                }
            }
            task = self.call("GetTask", json!({"id": task["id"]})).await?;
        }
    }
}

/// What messages or artifacts hold: one part's text or data, or a list of several.
fn content<'a>(holders: impl IntoIterator<Item = &'a Value>) -> Value {
    let parts = holders.into_iter().filter_map(|holder| holder["parts"].as_array()).flatten();
    let mut values: Vec<_> = parts.map(|part| part.get("text").or(part.get("data")).unwrap_or(part).clone()).collect();
    if values.len() == 1 { values.remove(0) } else { values.into() }
}
