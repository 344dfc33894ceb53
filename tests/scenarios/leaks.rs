//! An agent plants secrets in every text member of every route and MCP tool that it can call. None leaves the ship.

use std::sync::{Arc, Mutex};

use axum::{Json, Router, extract::Request};
use quarterdeck_protocol::{envelope::Envelope, open::es256::PrivateKey};
use serde_json::{Value, json};

use crate::support::{
    Api, Draft, Mcp, TestShip, contains, mail,
    outgoing::{BOB, token_of},
    pair_apart, secrets, site, text, until,
};

/// Routes and tools that take no sample: every member gets the secret alone.
const READING: &[&str] = &[
    "GET /healthz",
    "GET /v1/agents",
    "GET /v1/agents/{name}",
    "GET /v1/attachments/{hash}",
    "GET /v1/beliefs",
    "GET /v1/events",
    "GET /v1/export",
    "GET /v1/federation/outbox",
    "GET /v1/federation/outbox/{id}",
    "GET /v1/federation/standing-shares",
    "GET /v1/federation/standing-shares/{id}",
    "GET /v1/feed",
    "GET /v1/items/{id}",
    "GET /v1/log/checkpoint",
    "GET /v1/objects",
    "GET /v1/openapi.json",
    "GET /v1/recipients",
    "GET /v1/ship",
    "GET /v1/ship/did.json",
    "GET /v1/standing-orders",
    "GET /v1/withdrawals",
    "GET /v1/withdrawals/{id}",
    "GET /v1/workspaces",
    "POST /v1/crew/redeem",
    "DELETE /v1/federation/standing-shares/{id}",
    "DELETE /v1/objects/{key}",
    // Its tools are walked one by one.
    "POST /mcp",
    "list_recipients",
    "list_workspaces",
    "read_feed",
    "read_item",
    "search_beliefs",
    "search_events",
    "share_status",
];

/// Harmless words of the samples below. Each must get out, or the test would not see a secret that took its way.
const CONTROLS: &[&str] = &[
    "event-data",
    "belief-text",
    "imported-text",
    "attached-text",
    "landing-scope",
    "retraction-reason",
    "peer-params",
    "a2a-params",
    "oip-body",
    "oip-capability",
];

/// All that other ships decrypted, and all that outside servers were asked.
type Overheard = Arc<Mutex<Vec<u8>>>;

struct Walk {
    alice: Api,
    secrets: [String; 2],
}

impl Walk {
    async fn belief(&self) -> String {
        self.alice.belief(json!({"conclusion": "The tide turns", "confidence": 1})).await
    }

    /// Calls that work, with the members of body, path and query side by side. `file` is a body that is no JSON.
    async fn samples(&self, call: &str) -> Vec<Value> {
        match call {
            "POST /v1/events" | "record_event" => {
                vec![json!({"type": "note", "data": {"deep": [{"down": "event-data"}]}})]
            }
            "POST /v1/beliefs" | "record_belief" => {
                let old = self.belief().await;
                self.alice.share(json!({"recipient_id": BOB, "beliefs": [old]})).await;
                let correction =
                    json!({"conclusion": "corrected", "confidence": 1, "replaces": [old], "reason": "Why"});
                vec![json!({"conclusion": "belief-text", "confidence": 1}), correction]
            }
            "POST /v1/attachments" => vec![json!({"name": "notes.txt", "file": "attached-text"})],
            "POST /v1/import" | "POST /v1/import/preview" => {
                let labels = json!({"id": "one", "type": "fact", "workspace": "work", "scope": "all"});
                let line = |mut members: Value| {
                    members.as_object_mut().unwrap().extend(labels.as_object().unwrap().clone());
                    json!({"file": members})
                };
                vec![line(json!({"conclusion": "imported-text", "confidence": 1})), line(json!({"data": {"a": "b"}}))]
            }
            "POST /v1/federation/share" | "POST /v1/federation/share/preview" => {
                vec![json!({"recipient_id": BOB, "beliefs": [self.belief().await], "scope": "landing-scope"})]
            }
            "share" | "preview_share" => vec![json!({"recipient_id": BOB, "beliefs": [self.belief().await]})],
            "POST /v1/federation/standing-shares" => {
                vec![json!({"recipient_id": BOB, "workspace": "work", "scope": "all", "from_start": true})]
            }
            "POST /v1/federation/outbox/{id}/cancel" => {
                vec![json!({"id": self.alice.ask(BOB, json!(self.secrets)).await.id, "reason": "A slip"})]
            }
            "cancel_share" => vec![json!({"share_id": self.alice.ask(BOB, json!(self.secrets)).await.id})],
            "POST /v1/beliefs/{id}/retract" | "retract_belief" => {
                let belief = self.belief().await;
                self.alice.share(json!({"recipient_id": BOB, "beliefs": [belief]})).await;
                let member = if call == "retract_belief" { "belief_id" } else { "id" };
                vec![json!({member: belief, "reason": "retraction-reason"})]
            }
            "POST /v1/objects" => {
                vec![
                    json!({"key": "TIDES", "url": "http://127.0.0.1:9/tides", "description": "Tides", "replace": true}),
                ]
            }
            "POST /v1/intents" => vec![
                json!({"intent": "UPPER", "peer": "borealis", "params": {"text": "peer-params"}}),
                json!({"intent": "oracle.ask", "params": {"text": "a2a-params"}}),
            ],
            "POST /v1/oip/messages" => {
                vec![
                    json!({"to": "envoy@peer.example", "kind": "query", "body": {"text": "oip-body"}, "capability": "oip-capability"}),
                ]
            }
            _ if READING.contains(&call) => vec![json!({})],
            _ => panic!("An agent can call {call}, which this test does not know. Give it a sample."),
        }
    }

    /// Makes each sample's call as it is, and then once for each way to plant a secret in each member.
    async fn through(&self, call: &str, members: &[String], mut make: impl AsyncFnMut(Value)) {
        for (number, sample) in self.samples(call).await.into_iter().enumerate() {
            make(sample.clone()).await;
            for (member, secret) in
                members.iter().flat_map(|member| self.secrets.iter().map(move |secret| (member, secret)))
            {
                for way in 0..planted(&sample[member], secret).len() {
                    // A call may use up what its sample names.
                    let mut fresh = self.samples(call).await.swap_remove(number);
                    fresh[member] = planted(&fresh[member], secret).swap_remove(way);
                    make(fresh).await;
                }
            }
        }
    }

    async fn routes(&self) {
        let description = self.alice.get("/v1/openapi.json").await;
        for (path, operations) in description["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                let method = method.to_uppercase();
                let probe = format!("{}?unknown=1", path.replace(['{', '}'], ""));
                if self.alice.send(&method, &probe, None).await.status == 403 {
                    continue;
                }
                let route = Route::new(&description, &method, path, operation);
                self.through(&format!("{method} {path}"), &route.members(), async |members| {
                    route.call(&self.alice, members).await
                })
                .await;
            }
        }
    }

    async fn tools(&self, mut mcp: Mcp) {
        for tool in mcp.ask("tools/list", json!({})).await["tools"].as_array().unwrap() {
            let name = text(&tool["name"]);
            self.through(&name, &names(&tool["inputSchema"]), async |members| drop(mcp.call(&name, members).await))
                .await;
        }
    }

    /// Whatever was recorded is then shared, item by item.
    async fn share_everything(&self) {
        for kind in ["beliefs", "events"] {
            for id in self.alice.column(&format!("/v1/{kind}"), "id").await {
                self.alice.share(json!({"recipient_id": BOB, kind: [id]})).await;
            }
        }
    }
}

/// Each way to put the secret into a value: as or beside any text in it, and as the name of any member.
fn planted(value: &Value, secret: &str) -> Vec<Value> {
    let with = |key: &dyn Fn(&mut Value) -> &mut Value, inner: Value| {
        let mut whole = value.clone();
        *key(&mut whole) = inner;
        whole
    };
    match value {
        Value::Null => vec![json!(secret), json!([secret])],
        Value::String(words) => vec![json!(secret), json!(format!("{secret}.{words}"))],
        Value::Array(values) => planted(&values[0], secret).into_iter().map(|inner| json!([inner])).collect(),
        Value::Object(members) => {
            let within = members
                .iter()
                .flat_map(|(name, inner)| planted(inner, secret).into_iter().map(move |inner| (name, inner)));
            let within = within.map(|(name, inner)| with(&|whole| &mut whole[name], inner));
            within.chain([with(&|whole| &mut whole[secret], json!("named"))]).collect()
        }
        _ => Vec::new(),
    }
}

fn names(schema: &Value) -> Vec<String> {
    schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect()
}

/// An operation's members, as the ship's own description gives them.
struct Route {
    method: String,
    path: String,
    parameters: Vec<String>,
    body: Vec<String>,
}

impl Route {
    fn new(description: &Value, method: &str, path: &str, operation: &Value) -> Self {
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let parameters =
            parameters.filter(|parameter| parameter["in"] != "header").map(|parameter| text(&parameter["name"]));
        let content = &operation["requestBody"]["content"];
        let body = match content["application/json"]["schema"]["$ref"].as_str() {
            Some(reference) => names(description.pointer(&reference[1..]).unwrap()),
            None => content.as_object().map(|_| "file".into()).into_iter().collect(),
        };
        Self { method: method.into(), path: path.into(), parameters: parameters.collect(), body }
    }

    fn members(&self) -> Vec<String> {
        [&self.parameters[..], &self.body].concat()
    }

    async fn call(&self, agent: &Api, mut members: Value) {
        let mut path = self.path.clone();
        let mut query = Vec::new();
        for name in self.parameters.iter().filter(|name| !self.body.contains(name)) {
            let value = members.as_object_mut().unwrap().remove(name);
            let value = value.as_ref().and_then(Value::as_str);
            match path.contains(&format!("{{{name}}}")) {
                true => path = path.replace(&format!("{{{name}}}"), value.unwrap_or("none")),
                false => query.extend(value.map(|value| (name, value.to_owned()))),
            }
        }
        let body = match &members["file"] {
            Value::Null => members.to_string(),
            Value::String(bytes) => bytes.clone(),
            line => line.to_string(),
        };
        let target = format!("{path}?{}", serde_urlencoded::to_string(query).unwrap());
        let reply = agent.send(&self.method, &target, (!self.body.is_empty()).then(|| body.into())).await;
        assert!(reply.status < 500, "{target}: {reply:?}");
        if self.path == "/v1/attachments" && reply.status == 200 {
            agent.event(json!({"type": "upload", "data": null, "attachments": [reply.json()]})).await;
        }
    }
}

/// Stands for an A2A agent and an OIP inbox, and notes each request whole.
async fn outside_server(overheard: Overheard) -> String {
    site(|url| {
        let interface = json!({"url": format!("{url}/a2a"), "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
        let card = json!({"name": "Oracle", "supportedInterfaces": [interface], "skills": [{"id": "ask"}]});
        Router::new().fallback(async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            overheard.lock().unwrap().extend([format!("{head:?}").as_bytes(), &body].concat());
            Json(card)
        })
    })
    .await
}

/// Carries all envelopes between the two ships for ever, and notes each of ours as the peer decrypts it.
async fn carry_and_overhear(ours: &TestShip, theirs: &TestShip, overheard: &Overheard) {
    until("ever", async || {
        for (mut from, mut to) in [(ours, theirs), (theirs, ours)] {
            let mut frames = mail(from, to).await;
            frames.push(from.ship.hello(to.ship.did()).await.unwrap());
            while !frames.is_empty() {
                for frame in frames.iter().filter(|_| from.ship.did() == ours.ship.did()) {
                    let header = json!(Envelope::parse(frame.as_bytes()).unwrap().header);
                    overheard.lock().unwrap().extend(format!("{header}{}", Draft::open(frame, from, to).body).bytes());
                }
                frames = to.ship.deliver(frames).await.unwrap().replies;
                (from, to) = (to, from);
            }
        }
        None::<()>
    })
    .await
}

#[tokio::test]
async fn no_secret_that_an_agent_plants_in_any_member_reaches_a_peer_or_an_outside_server() {
    let overheard = Overheard::default();
    let (aurora, borealis, outside) =
        tokio::join!(TestShip::start("aurora"), TestShip::apart("borealis"), outside_server(overheard.clone()));
    aurora.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    pair_apart(&aurora, &borealis, "trusted").await;
    borealis.policy(json!([{"action": "accept"}])).await;
    borealis.post("/v1/capabilities", json!({"audience": "aurora", "objects": ["UPPER"]})).await;
    aurora.policy_out(json!([{"action": "accept"}])).await;
    aurora.post("/v1/a2a/agents", json!({"url": outside})).await;
    let listed = json!([{"domain": "peer.example", "url": outside}]);
    aurora.put("/v1/oip", json!({"domain": "home.example", "agents": ["agent_alice"], "listed_domains": listed})).await;
    let key = PrivateKey::derive(&[7; 32], "envoy").public();
    aurora.post("/v1/oip/contacts", json!({"id": "envoy@peer.example", "public_key_jwk": key, "inbox": outside})).await;
    let token = token_of(&aurora, "agent_alice").await;
    let walk = Walk { alice: aurora.with_token(&token), secrets: [secrets::aws_key(), token.clone()] };

    let walking = async {
        aurora.row("/v1/peers", |peer| peer["gossip"]["granted"] == json!(["UPPER"])).await;
        walk.routes().await;
        walk.tools(Mcp::start(&aurora.api_url(), &token).await).await;
        walk.share_everything().await;
        // What an agent registers is told to peers once a captain has approved it.
        for key in aurora.column("/v1/objects", "key").await {
            aurora.post(&format!("/v1/objects/{}/approve", text(&key)), Value::Null).await;
        }
        let has_drained = async || {
            // A share waits for its attachments, and is then sent again.
            [&aurora, &borealis].iter().for_each(|ship| ship.clock.shift(1));
            (aurora.get("/v1/overview").await["queued"] == 0).then_some(())
        };
        until("the outbox to drain", has_drained).await;
    };
    tokio::select! {
        () = walking => {}
        () = carry_and_overhear(&aurora, &borealis, &overheard) => {}
    }

    let overheard = overheard.lock().unwrap();
    for control in CONTROLS {
        assert!(contains(&overheard, control), "{control} never left, so its door was not tried");
    }
    for secret in &walk.secrets {
        assert!(!contains(&overheard, secret) && !borealis.holds(secret), "{secret} has left");
    }
}
