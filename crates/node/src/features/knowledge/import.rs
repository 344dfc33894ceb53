//! Importing a file of beliefs and events, all or nothing.

use std::collections::HashMap;

use quarterdeck_protocol::{
    AgentDid, ItemId, counted,
    import::{Fault, Line, table},
    item::Kind,
    limits,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::routes::{NewBelief, NewEvent};
use crate::{
    base::{Error, Result, store::Tx},
    core::api::{Access, Call, Params, Reply, Routes, parse_request, read_body},
    features::agents::{self, feed},
};

pub fn routes() -> Routes {
    Routes::default().add(Access::AGENTS, routes!(import_items))
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Jsonl,
    Csv,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImportQuery {
    pub agent: Option<String>,
    /// Default: JSON Lines if the file begins with a brace, and else CSV.
    #[param(inline)]
    pub format: Option<Format>,
    /// For lines that name none.
    pub workspace: Option<String>,
    pub scope: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Imported {
    pub beliefs: u64,
    pub events: u64,
}

impl From<Fault> for Error {
    fn from(Fault { line, why }: Fault) -> Self {
        let Some(line) = line else { return Self::invalid(why) };
        Self::new(
            axum::http::StatusCode::BAD_REQUEST,
            "bad_import",
            format!("Line {line}: {why} Nothing was imported."),
        )
    }
}

/// A file whose every line can be read. It stays text, which is many times smaller than what it parses into.
struct File {
    text: String,
    format: Format,
}

impl File {
    fn check(bytes: Vec<u8>, format: Option<Format>) -> Result<Self> {
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let mut text = text.ok_or_else(|| {
            Error::invalid("The file is not UTF-8 text. Save it as \"CSV UTF-8\", or as JSON Lines in UTF-8.")
        })?;
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        let is_long = |line: &str| line.len() > limits::REQUEST_BYTES;
        if let Some(at) = text.lines().position(|line| is_long(line) && line.split('\r').any(is_long)) {
            return Err(Fault::at(at as u64 + 1, format!("It is over {} bytes long.", limits::REQUEST_BYTES)).into());
        }
        let seems = if text.trim_start().starts_with(['{', '[']) { Format::Jsonl } else { Format::Csv };
        let file = Self { text, format: format.unwrap_or(seems) };
        let mut count = 0;
        file.each(|_, _| {
            count += 1;
            let too_many =
                || Error::too_large(format!("A file holds at most {} items. Split it.", limits::IMPORT_ITEMS));
            (count <= limits::IMPORT_ITEMS).then_some(()).ok_or_else(too_many)
        })?;
        if count == 0 { Err(Error::invalid("The file holds no items.")) } else { Ok(file) }
    }

    fn each(&self, mut take: impl FnMut(u64, Line) -> Result<()>) -> Result<()> {
        let Format::Jsonl = self.format else { return table::read(&self.text, take) };
        for (number, line) in (1..).zip(self.text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let fault = |error| Fault::at(number, format!("{error} Each line holds one whole JSON object."));
            take(number, parse_request(line.as_bytes()).map_err(fault)?)?;
        }
        Ok(())
    }
}

/// `named` maps the file's own ids to the ids that their items were given.
fn store(
    tx: &mut Tx,
    agent: &AgentDid,
    query: &ImportQuery,
    line: Line,
    named: &mut HashMap<String, ItemId>,
) -> Result<Kind> {
    let Line { kind, id, r#type, conclusion, confidence, supported_by, data, workspace, scope } = line;
    let workspace = workspace.or_else(|| query.workspace.clone());
    let scope = scope.or_else(|| query.scope.clone());
    let needed = |member: &str| Error::invalid(format!("`{member}` is missing."));
    let has_belief_members = conclusion.is_some() || confidence.is_some() || supported_by.is_some();
    let content = match (kind.unwrap_or(if has_belief_members { Kind::Belief } else { Kind::Event }), data) {
        (Kind::Belief, None) => {
            let conclusion = conclusion.ok_or_else(|| needed("conclusion"))?;
            let confidence = confidence.ok_or_else(|| needed("confidence"))?;
            let supported_by = supported_by
                .map(|ids| ids.into_iter().map(|id| named.get(&id).cloned().unwrap_or_else(|| id.into())).collect());
            NewBelief { conclusion, confidence, r#type, supported_by, workspace, scope, ..NewBelief::default() }
                .into_content(tx, agent)?
        }
        (Kind::Event, data) if !has_belief_members => {
            let r#type = r#type.ok_or_else(|| needed("type"))?;
            let data = data.ok_or_else(|| needed("data"))?;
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
    let bytes = read_body(body, limits::IMPORT_BYTES).await?;
    let format = query.format;
    let file = tokio::task::spawn_blocking(move || File::check(bytes, format)).await??;
    call.write(move |call, tx| {
        let agent = agents::acting(&call.ship, tx, &call.caller, query.agent.as_deref())?;
        let mut imported = Imported::default();
        let mut named = HashMap::new();
        file.each(|number, line| {
            let kind = store(tx, &agent.did, &query, line, &mut named).map_err(|error| {
                if error.status.is_client_error() { Fault::at(number, error).into() } else { error }
            })?;
            *if kind == Kind::Belief { &mut imported.beliefs } else { &mut imported.events } += 1;
            Ok(())
        })?;
        let message = format!(
            "{} and {} were imported for you.",
            counted(imported.beliefs, "belief"),
            counted(imported.events, "event")
        );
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
