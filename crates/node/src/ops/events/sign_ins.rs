//! Refused sign-ins, as events and as a list of their own.

use quarterdeck_protocol::{Time, counted};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{AuditEvent, Happening, Kind, cursor::Position, logged::word};
use crate::{
    base::{
        Result,
        store::{Filter, Sql, Stored},
    },
    core::api::{
        Access, Call, Page, Params, Reply, Routes,
        sign_ins::{Attempts, Why, save_due},
    },
};

const SELECT: &str = "SELECT number, id, time, log_size, attempts FROM refused_sign_ins";
const SOMEONE: &str = "Someone unknown";

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(list_refused_sign_ins))
}

#[derive(Deserialize)]
pub struct Row {
    pub number: u64,
    id: String,
    time: Time,
    pub log_size: u64,
    #[serde(deserialize_with = "Stored::column")]
    attempts: Attempts,
}

pub(super) fn after(db: &Connection, position: Position, most: usize) -> Result<Vec<Row>> {
    let select = format!("{SELECT} WHERE (log_size, number) > (?, ?) ORDER BY log_size, number LIMIT ?");
    db.all(&select, (position.log_size, position.sign_in, most))
}

impl Row {
    fn summary(&self) -> String {
        let Attempts { why, name, role, count, .. } = &self.attempts;
        let name = name.as_deref().unwrap_or(SOMEONE);
        let calls = counted(*count, "call");
        match why {
            Why::NoToken => format!("Refused {calls} without a token."),
            Why::UnknownToken => format!("Refused {calls} with an unknown token."),
            Why::RevokedToken => format!("Refused {calls} with a revoked token of {name}."),
            Why::FolderToken => format!("Refused {calls} at the crew listener with the folder's token of {name}."),
            Why::Role => format!("Refused {calls} by {name} that the {} role may not make.", word(role)),
            Why::CrewCode => format!("Refused {calls} with a crew code that does not work."),
        }
    }

    pub fn into_event(self, cursor: String) -> AuditEvent {
        let routes = Vec::from_iter(self.attempts.routes.iter().map(String::as_str)).join(", ");
        let happening = Happening {
            kind: Kind::RefusedSignIn,
            action: word(self.attempts.why),
            summary: format!("{} First at {}. Called: {routes}.", self.summary(), self.attempts.first_at),
            actor: self.attempts.name.unwrap_or_else(|| SOMEONE.into()),
            subject: None,
        };
        AuditEvent { id: self.id, cursor, time: self.time, happening, log_index: None }
    }
}

#[derive(Serialize, ToSchema)]
pub struct RefusedSignIn {
    /// The same as in the stream of audit events.
    pub id: String,
    pub summary: String,
    #[serde(flatten)]
    pub attempts: Attempts,
}

#[derive(Serialize, ToSchema)]
pub struct RefusedSignIns {
    pub sign_ins: Vec<RefusedSignIn>,
    pub next: Option<String>,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SignInQuery {
    /// Only those with a token whose holder is known.
    pub named: Option<bool>,
}

/// Calls that were refused for their token or its role, newest first. Repeats within a minute are counted together.
#[utoipa::path(get, path = "/v1/audit/sign-ins", params(SignInQuery, Page), responses((status = OK, body = RefusedSignIns)))]
async fn list_refused_sign_ins(call: Call, Params(query): Params<SignInQuery>, page: Page) -> Reply<RefusedSignIns> {
    // A ship that cannot write still shows what it has.
    save_due(&call.ship).await.ok();
    call.read(move |_, db| {
        let filter =
            Filter::default().when(query.named == Some(true), "holder != ''").and("number < ?", page.position()?);
        let (rows, next) = page.fetch(db, &filter, SELECT, "number DESC", |row: &Row| row.number)?;
        let shown = |row: Row| RefusedSignIn { summary: row.summary(), id: row.id, attempts: row.attempts };
        Ok(RefusedSignIns { sign_ins: rows.into_iter().map(shown).collect(), next })
    })
    .await
}
