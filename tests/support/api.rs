//! A ship's API as one caller sees it, with the steps that most scenarios begin with.

use http_body_util::BodyExt;
use quarterdeck_node::client::Client;
use serde_json::{Value, json};

use super::until;

#[derive(Clone)]
pub struct Api(pub Client);

#[derive(Debug)]
#[must_use]
pub struct Reply {
    pub status: u16,
    pub text: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// Asserts that this is the caller's fault, with this stable code.
    #[track_caller]
    pub fn refused_as(&self, code: &str) -> &Self {
        assert!((400..500).contains(&self.status), "{self:?}");
        let error = self.json();
        assert!(error["error"] == code && error["message"].is_string(), "not {code}: {self:?}");
        self
    }

    /// The same, and that the message mentions `cause`.
    #[track_caller]
    pub fn refused(&self, code: &str, cause: &str) -> &Self {
        assert!(text(&self.refused_as(code).json()["message"]).contains(cause), "no '{cause}' in {self:?}");
        self
    }

    /// For ships that race or whose commits fail: the call was understood, whatever came of it.
    #[track_caller]
    pub fn understood(&self) {
        assert!([200, 404, 409, 500].contains(&self.status), "{self:?}");
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

impl Api {
    pub async fn send(&self, method: &str, path: &str, body: Option<Vec<u8>>) -> Reply {
        let (head, body) = self.0.send(method, path, body.map(Into::into)).await.unwrap().into_parts();
        let bytes = body.collect().await.unwrap().to_bytes();
        Reply { status: head.status.as_u16(), text: String::from_utf8(bytes.into()).unwrap() }
    }

    /// A null body is none at all.
    pub async fn attempt(&self, method: &str, path: &str, body: Value) -> Reply {
        self.send(method, path, (!body.is_null()).then(|| body.to_string().into_bytes())).await
    }

    async fn succeed(&self, method: &str, path: &str, body: Value) -> Value {
        let reply = self.attempt(method, path, body).await;
        assert_eq!(reply.status, 200, "{method} {path}: {}", reply.text);
        reply.json()
    }

    pub async fn get(&self, path: &str) -> Value {
        self.succeed("GET", path, Value::Null).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        self.succeed("POST", path, body).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Value {
        self.succeed("PUT", path, body).await
    }

    pub async fn delete(&self, path: &str) -> Value {
        self.succeed("DELETE", path, Value::Null).await
    }

    /// Every row of a list, through all its pages.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let (mut rows, mut target) = (Vec::new(), path.to_owned());
        loop {
            let page = self.get(&target).await;
            rows.extend_from_slice(page.as_object().unwrap().values().find_map(Value::as_array).unwrap());
            let Some(next) = page["next"].as_str() else { return rows };
            target = format!("{path}{joint}{}", serde_urlencoded::to_string([("cursor", next)]).unwrap());
        }
    }

    /// One member of every row of a list.
    pub async fn column(&self, path: &str, member: &str) -> Vec<Value> {
        self.list(path).await.iter().map(|row| row[member].clone()).collect()
    }

    /// Waits for a row of a list that satisfies `wanted`.
    pub async fn row(&self, path: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        until(&format!("a row of {path}"), async || self.list(path).await.into_iter().find(&wanted)).await
    }

    pub async fn did(&self) -> String {
        text(&self.get("/v1/ship").await["did"])
    }

    pub async fn log_size(&self) -> u64 {
        self.get("/v1/overview").await["log_size"].as_u64().unwrap()
    }

    /// Returns the new agent's token.
    pub async fn add_agent(&self, name: &str) -> String {
        text(&self.post("/v1/agents", json!({"name": name})).await["token"])
    }

    /// Returns the new crew member's token.
    pub async fn add_crew(&self, name: &str, role: &str) -> String {
        text(&self.post("/v1/crew", json!({"name": name, "role": role})).await["token"])
    }

    pub async fn believe(&self, agent: &str, conclusion: &str) -> String {
        self.belief(json!({"agent": agent, "conclusion": conclusion, "confidence": 0.9})).await
    }

    pub async fn belief(&self, body: Value) -> String {
        text(&self.post("/v1/beliefs", body).await["belief_id"])
    }

    pub async fn event(&self, body: Value) -> String {
        text(&self.post("/v1/events", body).await["event_id"])
    }

    pub async fn share(&self, body: Value) -> String {
        text(&self.post("/v1/federation/share", body).await["share_id"])
    }

    /// Records a belief and shares it; returns the share's id.
    pub async fn tell(&self, agent: &str, recipient: &str, conclusion: &str) -> String {
        self.share(json!({"recipient_id": recipient, "beliefs": [self.believe(agent, conclusion).await]})).await
    }

    /// Creates a policy of these rules and returns its id.
    pub async fn policy(&self, rules: Value) -> String {
        text(&self.post("/v1/federation/policies", json!({"rules": rules})).await["policy_id"])
    }

    /// Waits for a share to arrive, and returns all about it.
    pub async fn received(&self, share: &str) -> Value {
        let path = format!("/v1/federation/inbox/{share}");
        let arrived = async || Some(self.attempt("GET", &path, Value::Null).await).filter(|reply| reply.status == 200);
        until(&format!("{share} to arrive"), arrived).await.json()
    }

    /// Waits for a share to arrive, then accepts or rejects it; returns the receipt.
    pub async fn decide(&self, share: &str, decision: &str) -> Value {
        self.received(share).await;
        self.post(&format!("/v1/federation/inbox/{share}/{decision}"), json!({})).await
    }

    /// Waits until the sender knows a share to have this status.
    pub async fn sent(&self, share: &str, status: &str) -> Value {
        let path = format!("/v1/federation/outbox/{share}");
        until(&format!("{share} to be {status}"), async || {
            Some(self.get(&path).await).filter(|row| row["status"] == status)
        })
        .await
    }

    /// Waits until every peer has acknowledged all that this ship sent.
    pub async fn drained(&self) {
        until("the outbox to drain", async || (self.get("/v1/overview").await["queued"] == 0).then_some(())).await;
    }

    pub async fn peer(&self, did: &str) -> Value {
        self.row("/v1/peers", |peer| peer["did"] == did).await
    }

    /// Waits until this ship has the certificates of all of a peer's agents.
    pub async fn learn_agents_of(&self, peer: &Api) {
        for agent in peer.list("/v1/agents").await.iter().filter(|agent| agent["status"] == "active") {
            self.row("/v1/recipients", |recipient| recipient["did"] == agent["did"]).await;
        }
    }
}

/// Pairs two listening ships. Each calls the other by the other's own name.
pub async fn pair(inviter: &Api, joiner: &Api, trust: &str) {
    pair_at(inviter, None, joiner, trust).await;
}

/// As [`pair`], with an invite that names `url`.
pub async fn pair_at(inviter: &Api, url: Option<&str>, joiner: &Api, trust: &str) {
    let (host, guest) = (inviter.get("/v1/ship").await, joiner.get("/v1/ship").await);
    let invite = inviter.post("/v1/peers/invites", url.map_or(json!({}), |url| json!({"url": url}))).await;
    let join = json!({"invite": invite["invite"], "name": host["name"], "trust": trust});
    let joined = joiner.post("/v1/peers/join", join).await;
    let did = text(&guest["did"]);
    assert_eq!(inviter.peer(&did).await["check_words"], joined["check_words"]);
    inviter.post(&format!("/v1/peers/{did}/admit"), json!({"name": guest["name"], "trust": trust})).await;
    joiner.row("/v1/peers", |peer| peer["did"] == host["did"] && peer["status"] == "admitted").await;
    inviter.learn_agents_of(joiner).await;
    joiner.learn_agents_of(inviter).await;
}
