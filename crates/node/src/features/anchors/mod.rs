//! Anchoring: having an RFC 3161 authority stamp our checkpoints, and judging peers' stamps.

pub mod routes;
mod tables;

use std::time::Duration;

use axum::body::{Body, to_bytes};
use base64::prelude::*;
use quarterdeck_protocol::{
    Time,
    check::{Check, Outcome},
    identity::History,
    limits,
    log::{
        anchor::Anchor,
        stamp::{self, Roots, Stamp},
    },
    share::Examined,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::{
    base::{Error, Result, http::root_cause, random, store::Sql},
    core::{
        feature::Feature,
        log,
        settings::Setting,
        ship::{Ship, Task, While},
    },
};

/// The most that an authority can delay a share.
const PATIENCE: Duration = Duration::from_secs(3);
/// After a failure, shares go unanchored for this long without asking.
const REST: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_secs(30);

pub fn feature() -> Feature {
    Feature::default()
        .with(tables::TABLES)
        .with(routes::routes())
        .with(Task::new(While::Listening, keep_schedule))
        .with_state::<LastFailure>()
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Anchoring {
    /// Nothing is stamped without one.
    url: Option<String>,
    every_minutes: u32,
    /// PEM. Peers' stamps count only if they chain to one of these.
    pub trusted_roots: String,
}

impl Default for Anchoring {
    fn default() -> Self {
        Self { url: None, every_minutes: 60, trusted_roots: String::new() }
    }
}

impl Setting for Anchoring {
    const NAME: &'static str = "anchoring";
}

/// Why the authority has failed every try since some time.
#[derive(Default, Serialize, Deserialize)]
struct Trouble {
    since: Option<Time>,
    why: Option<String>,
}

impl Setting for Trouble {
    const NAME: &'static str = "anchoring_trouble";
}

/// When the last try failed, if it did. Its lock is held while asking, so that shares sent together use one stamp.
type LastFailure = tokio::sync::Mutex<Option<Instant>>;

fn covered(db: &Connection) -> Result<u64> {
    db.one("SELECT coalesce(max(size), 0) FROM anchors", ())
}

async fn ask(ship: &Ship, url: &str, note: &str) -> Result<(String, Time, String), String> {
    let nonce = u64::from_be_bytes(random::bytes());
    let request = ship
        .http()
        .await
        .map_err(|error| error.message)?
        .post(url)
        .header("content-type", "application/timestamp-query");
    let response = request.body(stamp::request(note.as_bytes(), nonce)).timeout(PATIENCE).send().await;
    let response = response
        .and_then(reqwest::Response::error_for_status)
        .map_err(|error| format!("The authority did not answer: {}.", root_cause(&error)))?;
    let token = to_bytes(Body::from_stream(response.bytes_stream()), limits::STAMP_BYTES)
        .await
        .map_err(|_| "The authority's answer broke off or is too large.")?;
    let stamp = Stamp::read(&token, note.as_bytes(), &Roots::default()).map_err(|refusal| refusal.message)?;
    if stamp.nonce != Some(nonce) {
        return Err("The authority's answer is not to our request: its nonce differs.".into());
    }
    Ok((BASE64_STANDARD.encode(&token), stamp.time, stamp.authority.clone()))
}

/// What to do while the authority is left to rest after a failure.
#[derive(PartialEq)]
enum WhileResting {
    Skip,
    AskAnyway,
}

/// Has the newest checkpoint stamped, unless a stamp covers `size` entries already.
async fn cover(ship: &Ship, size: u64, while_resting: WhileResting) -> Result<()> {
    let mut failure = ship.state::<LastFailure>().lock().await;
    let (settings, covered, checkpoint) =
        ship.read(|_, db| Ok((Anchoring::load(db)?, covered(db)?, log::checkpoint(db)?))).await?;
    let url =
        settings.url.ok_or_else(|| Error::conflict("no_authority", "No time-stamp authority has been chosen."))?;
    let is_resting = while_resting == WhileResting::Skip && failure.is_some_and(|at| at.elapsed() < REST);
    if covered >= size.min(checkpoint.size) || is_resting {
        return Ok(());
    }
    let asked = ask(ship, &url, &checkpoint.note).await;
    *failure = asked.is_err().then(Instant::now);
    let (token, time, authority) = match asked {
        Ok(stamp) => stamp,
        Err(why) => {
            let error = Error::new(axum::http::StatusCode::FAILED_DEPENDENCY, "authority_failed", &why);
            let noted = ship.write(|_, tx| {
                tx.changed();
                Trouble { since: Trouble::load(tx)?.since.or(Some(tx.now)), why: Some(why) }.save(tx)
            });
            return noted.await.and(Err(error));
        }
    };
    ship.write(move |_, tx| {
        Trouble::default().save(tx)?;
        tx.changed();
        tx.run(
            "INSERT OR IGNORE INTO anchors VALUES (?, ?, ?, ?, ?)",
            (checkpoint.size, checkpoint.note, token, time, authority),
        )
        .map(drop)
    })
    .await
}

/// Whether sharing the entry at this index should wait for a stamp.
pub fn is_wanted(db: &Connection, index: u64) -> Result<bool> {
    Ok(Anchoring::load(db)?.url.is_some() && covered(db)? <= index)
}

/// A share goes out unanchored rather than not at all.
pub async fn before_sharing(ship: &Ship, index: u64) {
    if let Err(error) = cover(ship, index + 1, WhileResting::Skip).await {
        tracing::warn!(%error, "a share goes without a time stamp");
    }
}

pub async fn keep_schedule(ship: Ship) {
    loop {
        let due = ship.read(|ship, db| {
            let settings = Anchoring::load(db)?;
            let last = db.maybe::<Time>("SELECT time FROM anchors ORDER BY size DESC LIMIT 1", ())?;
            Ok(settings.url.is_some()
                && last.is_none_or(|last| {
                    last + Duration::from_secs(u64::from(settings.every_minutes) * 60) <= ship.now()
                }))
        });
        if due.await.is_ok_and(|due| due) {
            cover(&ship, u64::MAX, WhileResting::Skip).await.ok();
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// The earliest stamp that covers an entry, proved to be a prefix of the tree of this size.
pub fn covering(db: &Connection, index: u64, size: u64) -> Result<Option<(u64, Anchor)>> {
    let select = "SELECT size, checkpoint, token FROM anchors WHERE size > ? AND size <= ? ORDER BY size LIMIT 1";
    let Some((stamped, checkpoint, token)) = db.maybe(select, (index, size))? else { return Ok(None) };
    Ok(Some((stamped, Anchor { checkpoint, token, proof: log::tree::consistency(db, stamped, size)? })))
}

/// Passes only if a token covers every item, and chains to a root that this ship trusts.
pub fn check(db: &Connection, examined: &Examined, sender: &History) -> Result<Check> {
    let share = &examined.signed.statement;
    let Some(anchor) = &share.anchor else { return Ok(Check::new("anchor", Outcome::Absent, "no time stamp")) };
    let roots = Roots::from_pem(&Anchoring::load(db)?.trusted_roots).map_err(Error::damaged)?;
    Ok(match anchor.verify(sender, examined.checkpoint.tree(), &roots) {
        Err(refusal) => Check::of("anchor", Err(refusal)),
        Ok((size, _)) if share.items.iter().any(|entry| entry.index >= size) => {
            Check::new("anchor", Outcome::Failed, "The time stamp does not cover every item.")
        }
        Ok((_, stamp)) => match stamp.check_trust(&roots) {
            Ok(()) => Check::new("anchor", Outcome::Passed, format!("stamped at {}", stamp.time)),
            Err(refusal) => Check::new("anchor", Outcome::Absent, refusal.message),
        },
    })
}
