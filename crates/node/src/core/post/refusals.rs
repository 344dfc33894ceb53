//! Why envelopes were refused: a capped table, outside the log.

use governor::DefaultDirectRateLimiter;
use quarterdeck_protocol::{Code, Refusal, Time, limits};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{
        Result, http,
        store::{Sql, Tx},
    },
    core::{
        api::{Access, Call, Page, Reply, Routes},
        ship::Ship,
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(list_refusals))
}

/// Bounds how fast strangers can make the ship write.
pub struct RefusalRate(DefaultDirectRateLimiter);

impl Default for RefusalRate {
    fn default() -> Self {
        Self(http::rate_limiter(limits::REFUSALS_PER_SECOND))
    }
}

/// Whether refusals come slowly enough for one more to be recorded.
pub fn may_record(ship: &Ship) -> bool {
    ship.state::<RefusalRate>().0.check().is_ok()
}

pub fn record(tx: &mut Tx, source: Option<&str>, refusal: &Refusal) -> Result<()> {
    tracing::debug!(code = ?refusal.code, source, "refused");
    tx.run(
        "INSERT INTO refusals VALUES (?, ?, ?, 1, ?) ON CONFLICT DO UPDATE
         SET count = count + 1, message = excluded.message, last_at = excluded.last_at",
        (source.unwrap_or_default(), refusal.code, super::clipped(&refusal.message), tx.now),
    )?;
    // Strangers go first, so they cannot push out what concerns a peer.
    tx.run(
        "DELETE FROM refusals WHERE (SELECT count(*) FROM refusals) > ?1 AND rowid IN
         (SELECT rowid FROM refusals ORDER BY source IN (SELECT did FROM peers) DESC, last_at DESC LIMIT -1 OFFSET ?1)",
        limits::REFUSALS_KEPT,
    )?;
    tx.changed();
    Ok(())
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Refusal)]
pub struct RefusalView {
    /// The DID that the envelope claimed, which nothing proves. Empty if it could not be read.
    pub source: String,
    pub peer_name: Option<String>,
    pub code: Code,
    pub message: String,
    pub count: u64,
    pub last_at: Time,
}

#[derive(Serialize, ToSchema)]
pub struct Refusals {
    pub refusals: Vec<RefusalView>,
    pub next: Option<String>,
}

/// Refused envelopes, counted by source and reason, newest first.
#[utoipa::path(get, path = "/v1/refusals", params(Page), responses((status = OK, body = Refusals)))]
async fn list_refusals(call: Call, page: Page) -> Reply<Refusals> {
    call.read(move |_, db| {
        let select = "SELECT refusals.*, peers.name AS peer_name FROM refusals LEFT JOIN peers ON did = source ORDER BY last_at DESC";
        let (refusals, next) = page.slice(db.all(select, ())?)?;
        Ok(Refusals { refusals, next })
    })
    .await
}
