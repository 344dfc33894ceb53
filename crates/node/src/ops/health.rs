//! Endpoints for a supervisor and for Prometheus.

use std::fmt::Write;

use axum::{Extension, Json, http::header, response::IntoResponse};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{Error, Result, store::Sql},
    core::{
        api::{Access, Call, Reply, Routes},
        feature::Feature,
        identity::{self, State},
        peers,
        post::link::Links,
        ship::Ship,
    },
};

pub fn feature() -> Feature {
    Feature::default().with(routes())
}

/// Each metric's name, type, help, label, and the query for its label values and numbers.
/// Labels are our own words or codes, never a user's or a peer's text.
const METRICS: [(&str, &str, &str, &str, &str); 10] = [
    ("log_entries_total", "counter", "Entries in the log.", "", "SELECT '', coalesce(max(idx) + 1, 0) FROM tree"),
    (
        "receipts_total",
        "counter",
        "Receipts of shares.",
        "decision",
        "SELECT decision, sum(count) FROM receipt_days GROUP BY 1",
    ),
    (
        "pending_shares",
        "gauge",
        "Shares that wait for a decision.",
        "",
        "SELECT '', coalesce(sum(shares), 0) FROM inbox_load",
    ),
    (
        "held_shares",
        "gauge",
        "Our shares that wait to be released.",
        "",
        "SELECT '', count(*) FROM sent WHERE status = 'held'",
    ),
    (
        "pending_transfers",
        "gauge",
        "Transfers that have not ended.",
        "",
        "SELECT '', count(*) FROM transfers WHERE status = 'pending'",
    ),
    ("outbox_messages", "gauge", "Messages that no peer has acknowledged yet.", "", "SELECT '', count(*) FROM outbox"),
    ("items", "gauge", "Events and beliefs that stand.", "kind", "SELECT kind, count FROM item_counts"),
    ("agents", "gauge", "Agents on the roster.", "status", "SELECT status, count(*) FROM agents GROUP BY 1"),
    (
        "peers",
        "gauge",
        "Peers.",
        "status",
        "SELECT iif(conflict IS NULL, status, 'conflict'), count(*) FROM peers WHERE ended_by IS NULL GROUP BY 1",
    ),
    ("refusals", "gauge", "Refused envelopes on record.", "code", "SELECT code, sum(count) FROM refusals GROUP BY 1"),
];

fn routes() -> Routes {
    Routes::default().add(Access::PUBLIC, routes!(get_health)).add(Access::CREW, routes!(get_metrics))
}

#[derive(Serialize, ToSchema)]
struct Health {
    state: State,
}

/// 200 while the database answers and the ship can sign, and else 503.
#[utoipa::path(get, path = "/healthz", responses((status = OK, body = Health)))]
async fn get_health(Extension(ship): Extension<Ship>) -> Reply<Health> {
    match ship.read(|_, db| identity::state(db)).await {
        Ok(State::Halted) => Err(Error::unavailable("halted", "The ship has stopped signing, and needs recovery.")),
        Ok(State::Moved) => Err(Error::unavailable("moved", "The ship has moved to another computer.")),
        Ok(state) => Ok(Json(Health { state })),
        Err(error) => Err(Error::unavailable(&error.code, "The ship's database does not answer.")),
    }
}

/// Metrics in Prometheus's text format.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String, content_type = "text/plain")))]
async fn get_metrics(call: Call) -> Result<impl IntoResponse> {
    let text = call.ship.read(|ship, db| {
        let mut text = String::new();
        let mut add = |name: &str, kind: &str, help: &str, label: &str, samples: Vec<(String, u64)>| {
            writeln!(text, "# HELP quarterdeck_{name} {help}\n# TYPE quarterdeck_{name} {kind}")?;
            samples.into_iter().try_for_each(|(value, number)| match label {
                "" => writeln!(text, "quarterdeck_{name} {number}"),
                _ => writeln!(text, "quarterdeck_{name}{{{label}=\"{value}\"}} {number}"),
            })
        };
        for (name, kind, help, label, query) in METRICS {
            add(name, kind, help, label, db.all(query, ())?).map_err(Error::internal)?;
        }
        let up = peers::admitted(db)?.iter().filter(|peer| Links::of(ship).to(peer).view().up).count();
        add("links_up", "gauge", "Peers that we are in touch with.", "", vec![(String::new(), up as u64)])
            .map_err(Error::internal)?;
        Ok(text)
    });
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text.await?))
}
