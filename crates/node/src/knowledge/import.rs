//! Importing a file of beliefs and events, all or nothing.

use std::collections::HashMap;

use axum::body::to_bytes;
use quarterdeck_protocol::{item::Kind, limits};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    routes::{NewBelief, NewEvent},
    table,
};
use crate::{
    Error, Result,
    agents::{self, feed},
    api::{Access, Call, Params, Reply, Routes, parse_request},
    store::Tx,
};

pub fn routes() -> Routes {
    Routes::default().add(Access::AGENTS, routes!(import_items))
}

/// One item of a file. It is a belief if it has a conclusion or a confidence.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    pub kind: Option<Kind>,
    /// A name by which later lines can cite it.
    pub id: Option<String>,
    pub r#type: Option<String>,
    pub conclusion: Option<String>,
    pub confidence: Option<f64>,
    pub supported_by: Option<Vec<String>>,
    pub data: Option<Value>,
    pub workspace: Option<String>,
    pub scope: Option<String>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    Jsonl,
    Csv,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ImportQuery {
    agent: Option<String>,
    /// Default: JSON Lines if the file begins with a brace, and else CSV.
    #[param(inline)]
    format: Option<Format>,
    /// For lines that name none.
    workspace: Option<String>,
    scope: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
struct Imported {
    beliefs: u64,
    events: u64,
}

pub fn at_line(number: u64, why: impl std::fmt::Display) -> Error {
    Error::new(axum::http::StatusCode::BAD_REQUEST, "bad_import", format!("Line {number}: {why} Nothing was imported."))
}

fn parse(bytes: &[u8], format: Option<Format>) -> Result<Vec<(u64, Line)>> {
    let text = std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| {
        Error::invalid("The file is not UTF-8 text. Save it as \"CSV UTF-8\", or as JSON Lines in UTF-8.")
    })?;
    let text = text.trim_start_matches('\u{feff}');
    let lines =
        match format.unwrap_or(if text.trim_start().starts_with(['{', '[']) { Format::Jsonl } else { Format::Csv }) {
            Format::Csv => table::read(text)?,
            Format::Jsonl => {
                let filled =
                    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).take(limits::IMPORT_ITEMS + 1);
                let fault = |number, error: Error| {
                    at_line(number, format_args!("{error} Each line holds one whole JSON object."))
                };
                filled
                    .map(|(number, line)| {
                        Ok((number, parse_request(line.as_bytes()).map_err(|error| fault(number, error))?))
                    })
                    .collect::<Result<_>>()?
            }
        };
    match lines.len() {
        0 => Err(Error::invalid("The file holds no items.")),
        count if count > limits::IMPORT_ITEMS => {
            Err(Error::too_large(format!("A file holds at most {} items. Split it.", limits::IMPORT_ITEMS)))
        }
        _ => Ok(lines),
    }
}

/// `named` maps the file's own ids to the ids that their items were given.
fn store(
    tx: &mut Tx,
    agent: &str,
    query: &ImportQuery,
    line: Line,
    named: &mut HashMap<String, String>,
) -> Result<Kind> {
    let Line { kind, id, r#type, conclusion, confidence, supported_by, data, workspace, scope } = line;
    let (workspace, scope) = (workspace.or_else(|| query.workspace.clone()), scope.or_else(|| query.scope.clone()));
    let needed = |member: &str| Error::invalid(format!("`{member}` is missing."));
    let has_belief_members = conclusion.is_some() || confidence.is_some() || supported_by.is_some();
    let content = match (kind.unwrap_or(if has_belief_members { Kind::Belief } else { Kind::Event }), data) {
        (Kind::Belief, None) => {
            let (conclusion, confidence) =
                (conclusion.ok_or_else(|| needed("conclusion"))?, confidence.ok_or_else(|| needed("confidence"))?);
            let supported_by =
                supported_by.map(|ids| ids.into_iter().map(|id| named.get(&id).cloned().unwrap_or(id)).collect());
            NewBelief { conclusion, confidence, r#type, supported_by, agent: None, workspace, scope }
                .into_content(tx, agent)?
        }
        (Kind::Event, data) if !has_belief_members => {
            let (r#type, data) = (r#type.ok_or_else(|| needed("type"))?, data.ok_or_else(|| needed("data"))?);
            NewEvent { r#type, data, attachments: None, agent: None, workspace, scope }.into_content(tx, agent)?
        }
        _ => {
            return Err(Error::invalid(
                "An item has either `data`, as an event, or `conclusion` and `confidence`, as a belief.",
            ));
        }
    };
    super::insert(tx, &content, &super::checked(&content)?)?;
    match id {
        Some(id) if named.insert(id.clone(), content.id.clone()).is_some() => {
            Err(Error::invalid(format!("`id` {id} was used on an earlier line.")))
        }
        _ => Ok(content.kind()),
    }
}

/// Records every belief and event of a JSON Lines or CSV file, or none if any line is at fault.
#[utoipa::path(
    post, path = "/v1/import", params(ImportQuery),
    request_body(content = String, content_type = "text/plain"), responses((status = OK, body = Imported))
)]
async fn import_items(call: Call, Params(query): Params<ImportQuery>, body: axum::body::Body) -> Reply<Imported> {
    let too_large =
        |_| Error::too_large(format!("The file broke off, or is over {} bytes. Split it.", limits::IMPORT_BYTES));
    let (bytes, format) = (to_bytes(body, limits::IMPORT_BYTES).await.map_err(too_large)?, query.format);
    let lines = tokio::task::spawn_blocking(move || parse(&bytes, format)).await??;
    call.write(move |call, tx| {
        let agent = agents::acting(&call.ship, tx, &call.caller, query.agent.as_deref())?;
        let (mut imported, mut named) = (Imported::default(), HashMap::new());
        for (number, line) in lines {
            let kind = store(tx, &agent.did, &query, line, &mut named)
                .map_err(|error| if error.status.is_client_error() { at_line(number, error) } else { error })?;
            *if kind == Kind::Belief { &mut imported.beliefs } else { &mut imported.events } += 1;
        }
        let message = format!("{} beliefs and {} events were imported for you.", imported.beliefs, imported.events);
        feed::tell(
            tx,
            &agent.did,
            "imported",
            message,
            json!({"belief_count": imported.beliefs, "event_count": imported.events}),
        )?;
        Ok(imported)
    })
    .await
}
