//! The practice fleet: three real ships with throw-away keys, in a temporary folder.
//! Everything in it happens through the API and over loopback HTTP, as it would between real ships.

mod story;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use quarterdeck_protocol::Time;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    app::{OpenShip, Options},
    base::{
        Error, Result,
        clock::{Clock, SystemClock},
        random,
    },
    core::identity::{Keystore, MemoryStore},
    edges::network::Listen,
};

const PATIENCE: Duration = Duration::from_secs(60);

/// The fleet's clock starts some days back, so that its story has a past.
struct StoryClock {
    minutes_behind: AtomicU64,
}

impl Clock for StoryClock {
    fn now(&self) -> Time {
        SystemClock.now() - Duration::from_secs(60 * self.minutes_behind.load(Ordering::Relaxed))
    }
}

pub struct Fleet {
    /// The first is the one whose inbox a newcomer reviews.
    pub ships: Vec<OpenShip>,
    clock: Arc<StoryClock>,
    folder: TempDir,
}

impl Fleet {
    /// Starts the fleet and plays its story, telling each step.
    pub async fn start(mut tell: impl FnMut(&str) + Send) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("quarterdeck-practice-").tempdir()?;
        let clock = Arc::new(StoryClock { minutes_behind: story::BEGINS.into() });
        let mut fleet = Self { ships: Vec::new(), clock, folder };
        match story::play(&mut fleet, &mut tell).await {
            Ok(()) => Ok(fleet),
            Err(error) => {
                fleet.stop().await;
                Err(error)
            }
        }
    }

    /// Stops the ships and deletes their folders.
    pub async fn stop(self) {
        futures_util::future::join_all(self.ships.iter().map(OpenShip::stop)).await;
    }

    async fn commission(&mut self, name: &str) -> Result<OpenShip> {
        let keys = Keystore::Custom(Arc::new(MemoryStore::default()));
        let options = Options { clock: self.clock.clone(), ..Options::default() };
        let ship =
            OpenShip::commission(&self.folder.path().join(name), name, &random::new_kit(), keys, options).await?;
        self.ships.push(ship.clone());
        ship.serve(Listen::default()).await?;
        Ok(ship)
    }

    /// Moves the story on, once nothing is on its way that the jump would make stale.
    async fn minutes_ago(&self, minutes: u64) -> Result<()> {
        for ship in &self.ships {
            until(ship, "/v1/overview", |overview| overview["queued"] == 0).await?;
        }
        self.clock.minutes_behind.store(minutes, Ordering::Relaxed);
        Ok(())
    }
}

async fn post(ship: &OpenShip, path: &str, body: Value) -> Result<Value> {
    ship.client()?.json("POST", path, Some(&body)).await
}

/// Reads a path again after each change, until its reply is as wanted.
async fn until(ship: &OpenShip, path: &str, wanted: impl Fn(&Value) -> bool) -> Result<Value> {
    let client = ship.client()?;
    let mut changes = ship.changes();
    loop {
        let reply = client.json("GET", path, None).await?;
        if wanted(&reply) {
            return Ok(reply);
        }
        if tokio::time::timeout(PATIENCE, changes.changed()).await.is_err() {
            return Err(Error::internal(format!("The practice fleet stalled while waiting on {path}.")));
        }
    }
}

/// Pairs two ships as two captains would, and returns the check words that both saw.
async fn pair(inviter: &OpenShip, joiner: &OpenShip, trust: &str) -> Result<String> {
    let invite = post(inviter, "/v1/peers/invites", json!({})).await?;
    let joining = post(
        joiner,
        "/v1/peers/join",
        json!({"invite": invite["invite"], "name": inviter.name().to_lowercase(), "trust": "trusted"}),
    )
    .await?;
    let shows_words = |list: &Value| {
        list["peers"]
            .as_array()
            .is_some_and(|peers| peers.iter().any(|peer| peer["check_words"] == joining["check_words"]))
    };
    until(inviter, "/v1/peers", shows_words).await?;
    post(
        inviter,
        &format!("/v1/peers/{}/admit", joiner.did()),
        json!({"name": joiner.name().to_lowercase(), "trust": trust}),
    )
    .await?;
    for (ship, other) in [(joiner, inviter), (inviter, joiner)] {
        until(ship, &format!("/v1/peers/{}", other.did()), |peer| peer["status"] == "admitted" && peer["agents"] != 0)
            .await?;
    }
    Ok(joining["check_words"].as_str().unwrap_or_default().into())
}
