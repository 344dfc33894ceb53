//! Alerts to a URL that the captain gives, for people who are away from the console.

mod matters;
mod message;
mod progress;
pub mod routes;
mod sending;
mod tables;
pub mod webhook;

use progress::Progress;
use quarterdeck_protocol::Time;
use rusqlite::Connection;
use serde::Deserialize;
use webhook::Attempt;

use crate::{
    base::{
        Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        feature::Feature,
        ship::{Task, While},
    },
};

pub fn feature() -> Feature {
    Feature::default()
        .with(tables::TABLES)
        .with(routes::routes())
        .with(Task::new(While::Listening, sending::keep_alerting))
}

#[derive(Clone, Deserialize)]
struct Target {
    /// A chat tool's is a secret from its path on, so only `origin` may be logged or shown.
    url: String,
    secret: String,
    set_at: Time,
    quiet_minutes: u32,
    exposed: bool,
    #[serde(deserialize_with = "Stored::column")]
    progress: Progress,
    #[serde(deserialize_with = "Stored::column")]
    last_delivery: Option<Attempt>,
}

impl Target {
    fn load(db: &Connection) -> Result<Option<Self>> {
        db.maybe("SELECT * FROM alerts", ())
    }

    fn origin(&self) -> String {
        url::Url::parse(&self.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }

    /// Like the next, it changes nothing if the captain has given another URL meanwhile.
    fn store_progress(&self, tx: &mut Tx) -> Result<()> {
        tx.changed();
        tx.run("UPDATE alerts SET progress = ? WHERE secret = ?", (Stored(&self.progress), &self.secret)).map(drop)
    }

    fn store_attempt(&self, tx: &mut Tx, attempt: &Attempt) -> Result<()> {
        tx.changed();
        tx.run("UPDATE alerts SET last_delivery = ? WHERE secret = ?", (Stored(attempt), &self.secret)).map(drop)
    }
}
