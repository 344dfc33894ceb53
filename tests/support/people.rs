//! Crew with a console of their own that signs for them, and an auditor with the keys that they were given.

use std::{
    fs,
    ops::Deref,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use quarterdeck_node::{
    Brought, Keystore, MemoryStore,
    signing::{KeyPlace, Keychain, Signatory},
    verify_evidence,
};
use quarterdeck_protocol::evidence::Report;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Api, TestShip, text};

pub struct Person {
    pub signatory: Arc<Signatory>,
    api: Api,
    signers_line: OnceLock<String>,
    _folder: TempDir,
}

impl Person {
    /// A console with no key yet.
    pub fn at_new_computer(ship: &TestShip, token: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Keystore::Custom(Arc::new(MemoryStore::default()));
        let place = KeyPlace::Keychain(Keychain { folder: folder.path().join("people"), store });
        let signatory = Arc::new(Signatory::with_clock(place, ship.clock.clone()));
        Self {
            api: Api(ship.with_token(token).0.signed_by(signatory.clone())),
            signatory,
            signers_line: OnceLock::new(),
            _folder: folder,
        }
    }

    pub async fn with_key(ship: &TestShip, name: &str) -> Self {
        let person = Self::at_new_computer(ship, &ship.add_crew(name, "reviewer").await);
        person.make_key().await;
        person
    }

    /// Returns the public key.
    pub async fn make_key(&self) -> String {
        let here = self.signatory.make_key(&self.0).await.unwrap().here.unwrap();
        self.signers_line.get_or_init(|| here.signers_line);
        here.key.to_string()
    }

    /// Their console on the ship as it now runs. Only the captain is left where no token can be had.
    pub async fn aboard(&self, ship: &TestShip, name: &str) -> Api {
        let mut client = ship.0.clone();
        if let Some(token) =
            ship.attempt("POST", &format!("/v1/crew/{name}/token"), Value::Null).await.json()["token"].as_str()
        {
            client = ship.with_token(token).0.signed_by(self.signatory.clone());
        }
        Api(client)
    }

    /// The same console, on the ship as it now runs, with a new token.
    pub async fn reconnect(&mut self, ship: &TestShip, name: &str) {
        self.api = self.aboard(ship, name).await;
    }
}

impl Deref for Person {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl TestShip {
    pub async fn token_for(&self, name: &str) -> String {
        text(&self.post(&format!("/v1/crew/{name}/token"), Value::Null).await["token"])
    }

    pub async fn show_witnesses(&self, peers: &[&TestShip]) {
        for peer in peers {
            self.put(&format!("/v1/witnesses/{}", peer.ship.did()), json!({"shown": true})).await;
        }
    }

    pub async fn evidence(&self, name: &str) -> PathBuf {
        self.evidence_of("", name).await
    }

    pub async fn evidence_of(&self, query: &str, name: &str) -> PathBuf {
        let reply = self.send("GET", &format!("/v1/audit/export{query}"), None).await;
        assert_eq!(reply.status, 200, "{reply:?}");
        fs::write(self.file(name), reply.text).unwrap();
        self.file(name)
    }

    pub async fn audited(&self, auditor: &Auditor) -> Report {
        verify_evidence(&self.evidence("audited.jsonl").await, &auditor.brought).unwrap()
    }
}

pub struct Auditor {
    pub brought: Brought,
    _folder: TempDir,
}

impl Auditor {
    /// Has each person's key from them, and each witness's from its own ship. `needed` is `all`, `any` or a number.
    pub async fn of(ship: &TestShip, people: &[&Person], witnesses: &[&TestShip], needed: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let saved = |name: &str, lines: Vec<String>| {
            fs::write(folder.path().join(name), lines.join("\n")).unwrap();
            folder.path().join(name)
        };
        let signers = people.iter().map(|person| person.signers_line.get().unwrap().clone()).collect();
        let mut policy = Vec::new();
        for witness in witnesses {
            policy.push(format!(
                "witness {} {}",
                witness.ship.name(),
                text(&witness.get("/v1/witnesses").await["own_key"])
            ));
        }
        let names: Vec<_> = witnesses.iter().map(|witness| witness.ship.name()).collect();
        policy.push(format!("group peers {needed} {}\nquorum peers", names.join(" ")));
        let brought = Brought {
            signers: (!people.is_empty()).then(|| saved("signers", signers)),
            witnesses: (!witnesses.is_empty()).then(|| saved("witnesses", policy)),
            ..Brought::ship(ship.ship.did())
        };
        Self { brought, _folder: folder }
    }
}

/// Fails unless one of the sentences has all of these words.
#[track_caller]
pub fn says(sentences: &[String], words: &[&str]) {
    assert!(
        sentences.iter().any(|sentence| words.iter().all(|word| sentence.contains(word))),
        "{words:?} in {sentences:#?}"
    );
}

#[track_caller]
pub fn raises_no_alarm(report: &Report) {
    assert!(report.complete && report.warnings.is_empty(), "{:#?} {:#?}", report.faults, report.warnings);
}
