//! The federation self-test: F0 to F10 over HTTP, between two ships with their own keys and storage.

mod clauses;

use std::sync::Arc;

use axum::Json;
use quarterdeck_protocol::{Time, open::oip::AgentId};
use serde::Serialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    app::{OpenShip, Options},
    base::{Error, Result, random},
    core::{
        api::{Access, Reply, Routes},
        feature::Feature,
        identity::{Keystore, MemoryStore},
    },
    edges::{
        network::Listen,
        oip::{self, Published},
        outside,
    },
};

const HOME: &str = "home.selftest.invalid";
const PEER: &str = "peer.selftest.invalid";

#[derive(Serialize, ToSchema)]
#[schema(as = SelftestClause)]
pub struct Clause {
    pub id: String,
    pub title: &'static str,
    pub pass: bool,
    pub evidence: Value,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Selftest)]
pub struct Report {
    pub pass: bool,
    pub verdict: String,
    pub home: String,
    pub peer: String,
    pub ran_at: Time,
    pub clauses: Vec<Clause>,
}

pub(super) fn feature() -> Feature {
    Feature::default().with(Routes::default().add(Access::CREW, routes!(run_selftest)))
}

/// Runs F0 to F10 between two throw-away ships on loopback. This ship takes no part.
#[utoipa::path(post, path = "/v1/oip/selftest", responses((status = OK, body = Report)))]
async fn run_selftest() -> Reply<Report> {
    run().await.map(Json)
}

pub async fn run() -> Result<Report> {
    Trial::start().await?.run().await
}

/// The two ships. Home mints the capabilities; the peer's agents present them.
pub struct Trial {
    home: OpenShip,
    peer: OpenShip,
    _folder: TempDir,
}

impl Trial {
    pub async fn start() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("quarterdeck-selftest-").tempdir()?;
        let commission = async |name: &str| {
            let keys = Keystore::Custom(Arc::new(MemoryStore::default()));
            OpenShip::commission(&folder.path().join(name), name, &random::new_kit(), keys, Options::default()).await
        };
        let trial = Self { home: commission("Home").await?, peer: commission("Peer").await?, _folder: folder };
        trial.home.serve(Listen::default()).await?;
        trial.peer.serve(Listen::default()).await?;
        Ok(trial)
    }

    /// A test can put a proxy in front of it, by giving it a public URL.
    pub fn home(&self) -> &OpenShip {
        &self.home
    }

    pub async fn run(self) -> Result<Report> {
        let home = outside::base_url(&self.home)?;
        let peer = outside::base_url(&self.peer)?;
        publish(&self.home, HOME, &["desk"], PEER, &peer).await?;
        publish(&self.peer, PEER, &["envoy", "bystander"], HOME, &home).await?;
        let clauses = clauses::check_all(&self).await;
        let held = clauses.iter().filter(|clause| clause.pass).count();
        let verdict = format!(
            "{held} of {} clauses hold between two nodes with their own keys and storage. One program started both, on one \
             machine and under one operator, so this does not show independent custody.",
            clauses.len()
        );
        let home = format!("{HOME} at {home}");
        let peer = format!("{PEER} at {peer}");
        let report = Report { pass: held == clauses.len(), verdict, home, peer, ran_at: self.home.now(), clauses };
        tokio::join!(self.home.stop(), self.peer.stop());
        Ok(report)
    }

    async fn agent(&self, name: &str) -> Result<Published> {
        let found = oip::published(&self.peer).await?.into_iter().find(|agent| agent.name == name);
        found.ok_or_else(|| Error::internal(format!("{name} is not published.")))
    }
}

/// However a trial ends, its ships stop listening.
impl Drop for Trial {
    fn drop(&mut self) {
        self.home.stopping.cancel();
        self.peer.stopping.cancel();
    }
}

fn id(name: &str, domain: &str) -> Result<AgentId> {
    format!("{name}@{domain}").parse().map_err(Error::internal)
}

/// Each ship is told only where the other's domain is served, as DNS would. Keys come from the well-known documents.
async fn publish(ship: &OpenShip, domain: &str, agents: &[&str], other: &str, other_url: &str) -> Result<()> {
    let client = ship.client()?;
    for name in agents {
        client.json("POST", "/v1/agents", Some(&json!({"name": name}))).await?;
    }
    let settings = json!({"domain": domain, "agents": agents, "listed_domains": [{"domain": other, "url": other_url}]});
    client.json("PUT", "/v1/oip", Some(&settings)).await.map(drop)
}

impl Report {
    pub fn markdown(&self) -> String {
        let Self { verdict, home, peer, ran_at, .. } = self;
        let mut text = format!(
            "# OIP federation self-test\n\n**Verdict:** {verdict}\n\n**Home:** {home} · **Peer:** {peer} · **Ran:** {ran_at}\n\n\
             | clause | title | pass | evidence |\n|---|---|---|---|\n"
        );
        for Clause { id, title, pass, evidence } in &self.clauses {
            let pass = if *pass { "PASS" } else { "FAIL" };
            let evidence = evidence.to_string().replace('|', "\\|");
            text += &format!("| {id} | {title} | {pass} | {evidence} |\n");
        }
        text
    }
}
