//! Peers whose last two days depart from their own four weeks before.

use std::time::Duration;

use quarterdeck_protocol::ShipDid;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::store::Sql,
    core::api::{Access, Call, Reply, Routes},
};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const RECENT_DAYS: f64 = 2.0;
/// A peer needs this many days of past, and this many shares in a figure, before it is judged.
const LEAST_DAYS: f64 = 5.0;
const LEAST_SHARES: f64 = 10.0;
/// Standard deviations.
const FAR: f64 = 3.0;

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(list_anomalies))
}

/// A share's first receipt is never a person's, so those without one count arrivals.
const FIGURES: &str = "WITH days AS (
        SELECT peer, day, day >= ?2 AS is_recent, total(count * (person = '')) AS arrived,
               total(count * (decision = 'rejected')) AS rejected, total(count * (decision != 'review')) AS decided
        FROM receipt_days WHERE day >= ?1 GROUP BY peer, day
    )
    SELECT peer, name, julianday(?2) - julianday(min(day)) AS past_days,
           total(arrived * is_recent) AS arrived, total(rejected * is_recent) AS rejected, total(decided * is_recent) AS decided,
           total(arrived * NOT is_recent) AS past_arrived, total(arrived * arrived * NOT is_recent) AS past_squares,
           total(rejected * NOT is_recent) AS past_rejected, total(decided * NOT is_recent) AS past_decided
    FROM days JOIN peers ON did = peer GROUP BY peer";

#[derive(Deserialize)]
struct Figures {
    peer: ShipDid,
    name: String,
    past_days: f64,
    arrived: f64,
    rejected: f64,
    decided: f64,
    past_arrived: f64,
    past_squares: f64,
    past_rejected: f64,
    past_decided: f64,
}

#[derive(Serialize, ToSchema)]
pub struct Anomaly {
    pub peer_did: ShipDid,
    pub peer_name: String,
    /// `volume` (shares a day) or `rejection_rate` (0 to 1).
    pub measure: &'static str,
    pub recent: f64,
    pub usual: f64,
    pub message: String,
}

impl Figures {
    fn flag(&self, measure: &'static str, recent: f64, usual: f64, message: String) -> Anomaly {
        Anomaly { peer_did: self.peer.clone(), peer_name: self.name.clone(), measure, recent, usual, message }
    }

    fn volume(&self) -> Option<Anomaly> {
        let recent = self.arrived / RECENT_DAYS;
        let usual = self.past_arrived / self.past_days;
        // Even a steady peer varies as chance arrivals do.
        let spread = (self.past_squares / self.past_days - usual * usual).max(usual).sqrt();
        // Today is not over, so a fall is judged as if all that came had come in one day.
        let departs = (recent > usual + FAR * spread && self.arrived >= LEAST_SHARES)
            || (self.arrived < usual - FAR * spread && usual >= LEAST_SHARES);
        let message =
            format!("{} sent {recent:.0} shares a day in the last two days, against its usual {usual:.1}.", self.name);
        departs.then(|| self.flag("volume", recent, usual, message))
    }

    fn rejection_rate(&self) -> Option<Anomaly> {
        let recent = self.rejected / self.decided;
        let usual = self.past_rejected / self.past_decided;
        let pooled = (self.rejected + self.past_rejected) / (self.decided + self.past_decided);
        let spread = (pooled * (1.0 - pooled) * (1.0 / self.decided + 1.0 / self.past_decided)).sqrt();
        let departs = self.decided.min(self.past_decided) >= LEAST_SHARES && (recent - usual).abs() > FAR * spread;
        let message = format!(
            "{:.0}% of {}'s shares were rejected in the last two days, against its usual {:.0}%.",
            100.0 * recent,
            self.name,
            100.0 * usual
        );
        departs.then(|| self.flag("rejection_rate", recent, usual, message))
    }
}

#[derive(Serialize, ToSchema)]
pub struct Anomalies {
    pub anomalies: Vec<Anomaly>,
}

/// Peers whose volume or rejection rate, today and yesterday (UTC), is three standard deviations from their own past.
#[utoipa::path(get, path = "/v1/audit/anomalies", responses((status = OK, body = Anomalies)))]
async fn list_anomalies(call: Call) -> Reply<Anomalies> {
    call.read(|call, db| {
        let now = call.ship.now();
        let peers: Vec<Figures> = db.all(FIGURES, ((now - 29 * DAY).day(), (now - DAY).day()))?;
        let judged = peers.iter().filter(|peer| peer.past_days >= LEAST_DAYS);
        Ok(Anomalies { anomalies: judged.flat_map(|peer| [peer.volume(), peer.rejection_rate()]).flatten().collect() })
    })
    .await
}
