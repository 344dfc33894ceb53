//! Setting, seeing and testing where alerts go.

use quarterdeck_protocol::{Time, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Target, message,
    webhook::{self, Attempt},
};
use crate::{
    base::{Error, Result, store::Sql},
    core::api::{Access, Body, Call, Reply, Role, Routes, given},
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(get_alerts))
        .add(Access::CAPTAIN.while_paused(), routes!(set_alerts))
        .add(Access::CAPTAIN.anytime(), routes!(test_alerts))
}

#[derive(Serialize, ToSchema)]
pub struct Alerts {
    /// Only a captain is shown it, since a chat tool's URL lets anyone post.
    pub url: Option<String>,
    /// The URL's scheme, host and port. Null while alerts are off.
    pub origin: Option<String>,
    /// Signs each alert. It is shown once, in the reply to a change that gives a `url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    pub quiet_minutes: u32,
    /// Whether the URL and the secret are from before a restore or a compromise, so that others may know them.
    pub exposed: bool,
    /// The last try, of an alert or of a test.
    pub last_delivery: Option<Attempt>,
    /// When an alert that has not arrived is tried again.
    pub next_try_at: Option<Time>,
}

fn view(call: &Call, db: &Connection) -> Result<Alerts> {
    let target = Target::load(db)?;
    let target = target.as_ref();
    let pending = target.and_then(|target| target.progress.pending.as_ref());
    Ok(Alerts {
        url: target.filter(|_| call.caller.role == Role::Captain).map(|target| target.url.clone()),
        origin: target.map(Target::origin),
        secret: None,
        quiet_minutes: target.map_or(limits::ALERT_QUIET_MINUTES, |target| target.quiet_minutes),
        exposed: target.is_some_and(|target| target.exposed),
        last_delivery: target.and_then(|target| target.last_delivery.clone()),
        next_try_at: pending.filter(|pending| pending.failures > 0).map(|pending| pending.next_try_at),
    })
}

/// Where alerts go, and how the last one fared.
#[utoipa::path(get, path = "/v1/settings/alerts", responses((status = OK, body = Alerts)))]
async fn get_alerts(call: Call) -> Reply<Alerts> {
    call.read(view).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AlertsChange {
    /// Each URL that is given, even the same again, gets a new secret. Null or empty text turns alerts off.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The least time between two alerts, unless one is about a compromise.
    #[schema(maximum = 1440)]
    pub quiet_minutes: Option<u32>,
}

fn checked_url(text: &str) -> Result<String> {
    let is_sound = |url: &url::Url| {
        let has_login = !url.username().is_empty() || url.password().is_some();
        matches!(url.scheme(), "http" | "https") && !has_login && text.len() <= limits::URL_BYTES
    };
    url::Url::parse(text).ok().filter(is_sound).map(String::from).ok_or_else(|| {
        let most = limits::URL_BYTES;
        Error::invalid(format!("`url` must be an http or https URL of at most {most} bytes, with no user or password."))
    })
}

fn are_off() -> Error {
    Error::conflict("alerts_off", "Alerts are off. Give a `url` first.")
}

/// Sends alerts to a URL, or to none.
#[utoipa::path(put, path = "/v1/settings/alerts", request_body = AlertsChange, responses((status = OK, body = Alerts)))]
async fn set_alerts(call: Call, Body(change): Body<AlertsChange>) -> Reply<Alerts> {
    if change.quiet_minutes > Some(limits::ALERT_QUIET_MINUTES_MAX) {
        return Err(Error::invalid(format!("`quiet_minutes` must be at most {}.", limits::ALERT_QUIET_MINUTES_MAX)));
    }
    call.write(move |call, tx| {
        let before = view(call, tx)?;
        let quiet_minutes = change.quiet_minutes.unwrap_or(before.quiet_minutes);
        let mut secret = None;
        let deed = match change.url.as_deref().map(str::trim) {
            Some("") => tx.run("DELETE FROM alerts", ()).map(|_| "turned alerts off")?,
            Some(url) => {
                let row = (checked_url(url)?, &*secret.insert(webhook::new_secret()), tx.now, quiet_minutes);
                tx.run(
                    "INSERT OR REPLACE INTO alerts (one, url, secret, set_at, quiet_minutes) VALUES (1, ?, ?, ?, ?)",
                    row,
                )?;
                "set where alerts go, with a new secret"
            }
            None if before.origin.is_none() => return Err(are_off()),
            None => tx
                .run("UPDATE alerts SET quiet_minutes = ?", quiet_minutes)
                .map(|_| "changed the time between alerts")?,
        };
        let after = view(call, tx)?;
        let told = |alerts: &Alerts| json!({"origin": alerts.origin, "quiet_minutes": alerts.quiet_minutes});
        if secret.is_some() || told(&before) != told(&after) {
            call.act("settings.alerts", deed).change(told(&before), told(&after)).record(tx)?;
        }
        Ok(Alerts { secret, ..after })
    })
    .await
}

/// Sends a test alert now, once. `last_delivery` in the reply says how it fared.
#[utoipa::path(post, path = "/v1/settings/alerts/test", responses((status = OK, body = Alerts)))]
async fn test_alerts(call: Call) -> Reply<Alerts> {
    let target = call.ship.read(|_, db| Target::load(db)).await?.ok_or_else(are_off)?;
    let attempt = webhook::deliver(&call.ship, &target, &message::test(&call.ship)).await?;
    call.write(move |call, tx| target.store_attempt(tx, &attempt).and_then(|()| view(call, tx))).await
}
