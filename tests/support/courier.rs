//! Envelopes carried by hand between ships that have no listeners, and envelopes made up by the test.

use quarterdeck_protocol::{
    Code,
    envelope::{self, Cipher, Envelope, Header, Sealing},
    identity::{Signer, keys::SigningKey},
    share::Share,
    signed,
};
use serde_json::{Value, json};

use super::{TestShip, until};

/// aurora with `agent_alice` and borealis with `agent_bob`, paired, with nothing on its way.
pub async fn two_ships_apart(trust: &str) -> (TestShip, TestShip) {
    let (aurora, borealis) = tokio::join!(TestShip::apart("aurora"), TestShip::apart("borealis"));
    aurora.add_agent("agent_alice").await;
    borealis.add_agent("agent_bob").await;
    pair_apart(&borealis, &aurora, trust).await;
    (aurora, borealis)
}

pub async fn pair_apart(inviter: &TestShip, joiner: &TestShip, trust: &str) {
    agree_on_time(inviter, joiner);
    let invite = inviter.post("/v1/peers/invites", Value::Null).await["invite"].take();
    let join = joiner.post("/v1/peers/join", json!({"invite": invite, "name": inviter.ship.name(), "trust": trust}));
    let carry_join = async {
        let frames =
            until("the join", async || Some(mail(joiner, inviter).await).filter(|frames| !frames.is_empty())).await;
        deliver(frames, joiner, inviter).await
    };
    assert_eq!(tokio::join!(join, carry_join).1, []);
    let admission = json!({"name": joiner.ship.name(), "trust": trust});
    inviter.post(&format!("/v1/peers/{}/admit", joiner.ship.did()), admission).await;
    settle(&[inviter, joiner]).await;
}

fn agree_on_time(one: &TestShip, other: &TestShip) {
    one.clock.catch_up_with(&other.clock);
    other.clock.catch_up_with(&one.clock);
}

/// Hands frames to `to`, and replies back and forth until there are none. Returns why `to` refused any of the frames.
pub async fn deliver(frames: Vec<String>, from: &TestShip, to: &TestShip) -> Vec<Code> {
    let Ok(first) = to.ship.deliver(frames).await else { return Vec::new() };
    let mut replies = first.replies;
    // Two ships that cannot agree on a key would answer each other for ever.
    for ship in [from, to, from, to] {
        if !replies.is_empty() {
            replies = ship.ship.deliver(replies).await.map(|delivery| delivery.replies).unwrap_or_default();
        }
    }
    first.refusals.iter().map(|refusal| refusal.code).collect()
}

/// What `from` has due for `to`. A halted ship has nothing.
pub async fn mail(from: &TestShip, to: &TestShip) -> Vec<String> {
    from.ship.outgoing(to.ship.did()).await.unwrap_or_default()
}

/// Greets `to` and gives it its mail, as a link that comes up does. Tells whether there was any.
pub async fn carry(from: &TestShip, to: &TestShip) -> bool {
    agree_on_time(from, to);
    let Ok(hello) = from.ship.hello(to.ship.did()).await else { return false };
    deliver(vec![hello], from, to).await;
    let frames = mail(from, to).await;
    let any = !frames.is_empty();
    deliver(frames, from, to).await;
    any
}

/// Carries everything between these ships until nothing is due, moving their clocks past each retry.
/// Work that a peer keeps deferring stays queued.
pub async fn settle(ships: &[&TestShip]) {
    for _ in 0..12 {
        ships.iter().for_each(|ship| ship.clock.shift(61));
        let mut moved = false;
        for from in ships {
            for to in ships.iter().filter(|to| to.ship.did() != from.ship.did()) {
                moved |= carry(from, to).await;
            }
        }
        if !moved {
            return;
        }
    }
}

/// Settles again and again, for work that also goes on inside a ship, until the probe has an answer.
pub async fn settle_until<T>(what: &str, ships: &[&TestShip], mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    until(what, async || {
        settle(ships).await;
        probe().await
    })
    .await
}

/// A real envelope, opened with its sender's key so that the test can change it and seal it again.
#[derive(Clone)]
pub struct Draft {
    pub header: Header,
    pub body: Value,
    pub key: SigningKey,
    cipher: Cipher,
}

impl Draft {
    pub fn open(frame: &str, from: &TestShip, to: &TestShip) -> Self {
        let (key, header) = (from.signing_key(), Envelope::parse(frame.as_bytes()).unwrap().header);
        let cipher = Cipher::between(&key, &to.signing_key().verifying_key());
        let parts: Value = serde_json::from_str(frame).unwrap();
        let signed = quarterdeck_protocol::json::canonical(&parts["header"]);
        let plain = cipher.open(parts["body"].as_str().unwrap(), signed.as_bytes()).unwrap();
        Self { header, body: serde_json::from_slice(&plain[16..]).unwrap(), key, cipher }
    }

    pub fn signer(&self) -> Signer {
        Signer::new(&self.header.source, self.key.clone())
    }

    /// Seals it with its share changed and signed again, as a dishonest peer could.
    pub fn resigned(mut self, change: impl FnOnce(&mut Share)) -> String {
        let mut share = serde_json::from_value(self.body["share"].take()).unwrap();
        change(&mut share);
        self.body["share"] = signed::sign(&share, &self.signer()).0;
        self.seal()
    }

    /// Seals it under a fresh id, so that it is no replay.
    pub fn seal(&self) -> String {
        self.seal_for("made")
    }

    /// The same, so that its answer settles the work that it was opened from.
    pub fn seal_as_another_attempt(&self) -> String {
        self.seal_for(self.header.id.split('.').next().unwrap())
    }

    fn seal_for(&self, ticket: &str) -> String {
        let mut random = [0; 40];
        getrandom::fill(&mut random).unwrap();
        let header = Header { id: format!("{ticket}.{}", hex::encode(&random[..8])), ..self.header.clone() };
        let json = quarterdeck_protocol::json::canonical(&self.body);
        envelope::seal(header, Some(Sealing { json: json.as_bytes(), cipher: &self.cipher, random }), &self.signer())
    }
}
