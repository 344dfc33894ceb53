//! Importing a file, and previewing that. The file is the request's body.

use axum::{Json, body::Body};
use quarterdeck_protocol::{
    import::{DateOrder, Fault, Format, Options, Reader},
    limits,
};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    Store,
    importer::Importer,
    outcome::{ImportPreview, Imported},
    parts::Parts,
};
use crate::{
    base::{Error, Result},
    core::api::{Access, Call, Params, Reply, Routes},
    features::agents,
};

pub fn routes() -> Routes {
    Routes::default().add(Access::AGENTS, routes!(import_items)).add(Access::AGENTS, routes!(preview_import))
}

#[derive(Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImportQuery {
    pub agent: Option<String>,
    /// The file's name. Its extension helps to tell the format, and a note that is named for a day gets that date.
    pub name: Option<String>,
    /// Default: told by `name` and by the file's shape.
    #[param(inline)]
    pub format: Option<Format>,
    /// For items that name none.
    pub workspace: Option<String>,
    pub scope: Option<String>,
    /// A JSON object that says what columns or members stand for, such as `{"Remark": "conclusion", "Date": "ignore"}`.
    pub map: Option<String>,
    /// For dates such as 03/04/2026.
    #[param(inline)]
    pub dates: Option<DateOrder>,
    /// Takes from an export only the items of the agent with this name.
    pub of: Option<String>,
    /// Also records what the agent has already, or has taken back.
    pub all: Option<bool>,
}

impl ImportQuery {
    fn options(&self) -> Result<Options> {
        let mapping = self.map.as_deref().map(serde_json::from_str).transpose();
        let mapping = mapping
            .map_err(|error| Error::invalid(format!("`map` is not an object of columns and fields: {error}.")))?;
        let options = Options {
            format: self.format,
            name: self.name.clone(),
            mapping: mapping.unwrap_or_default(),
            dates: self.dates,
        };
        if options.mapping.len() > limits::LIST_ENTRIES {
            return Err(Error::invalid(format!("`map` holds more than {} entries.", limits::LIST_ENTRIES)));
        }
        Ok(options)
    }
}

/// Looks the first part over before it can hold up the writer.
async fn begin(parts: &mut Parts, query: &ImportQuery) -> Result<(Reader, String, Result<(), Fault>)> {
    let options = query.options()?;
    let text = parts.next().await?;
    let survey = move || {
        let mut reader = Reader::new(&text, &options);
        let surveyed = reader.survey(&text, &options);
        (reader, text, surveyed)
    };
    Ok(tokio::task::spawn_blocking(survey).await?)
}

/// The importer of the parts so far, or a new one. The agent may have left since the last part.
fn resume(call: &Call, store: &Store, importer: Option<Importer>, query: ImportQuery) -> Result<Importer> {
    let Some(importer) = importer else { return Importer::new(call, store, query) };
    agents::require_active(&call.ship, store, &importer.agent).map(|()| importer)
}

/// Records the beliefs and events of a file that are new to the agent, or none if any line is at fault.
#[utoipa::path(
    post, path = "/v1/import", params(ImportQuery),
    request_body(content = String, content_type = "text/plain"), responses((status = OK, body = Imported))
)]
async fn import_items(call: Call, Params(query): Params<ImportQuery>, body: Body) -> Reply<Imported> {
    let mut lines_stored = 0;
    import(&call, &query, Parts::new(body), &mut lines_stored).await.map_err(|mut error| {
        match lines_stored {
            0 if error.code == "bad_import" => error.message += " Nothing was imported.",
            0 => {}
            lines => {
                error.message += &format!(" The first {lines} lines were imported, and importing again adds the rest.")
            }
        }
        error
    })
}

async fn import(call: &Call, query: &ImportQuery, mut parts: Parts, lines_stored: &mut u64) -> Reply<Imported> {
    let (mut reader, mut text, surveyed) = begin(&mut parts, query).await?;
    surveyed?;
    let mut importer = None;
    while !parts.are_all_read() {
        let (caller, query) = (call.clone(), query.clone());
        let stored = call.ship.write(move |_, tx| {
            let store = &mut Store::Writing(tx);
            let mut importer = resume(&caller, store, importer, query)?;
            importer.take_part(store, &mut reader, &text).map(|()| (Some(importer), reader))
        });
        (importer, reader) = stored.await?;
        *lines_stored = parts.lines;
        if !call.still_allowed().await {
            return Err(Error::forbidden("The token was revoked."));
        }
        text = parts.next().await?;
    }
    let query = query.clone();
    call.write(move |call, tx| {
        let store = &mut Store::Writing(tx);
        let mut importer = resume(call, store, importer, query)?;
        importer.take_part(store, &mut reader, &text)?;
        importer.finish(store)?;
        importer.outcome(&call.ship, store, &reader)
    })
    .await
}

/// What importing the file would do. It changes nothing, and tells of a fault in the file as `problem`.
#[utoipa::path(
    post, path = "/v1/import/preview", params(ImportQuery),
    request_body(content = String, content_type = "text/plain"), responses((status = OK, body = ImportPreview))
)]
async fn preview_import(call: Call, Params(query): Params<ImportQuery>, body: Body) -> Reply<ImportPreview> {
    let mut parts = Parts::new(body);
    // The reading itself meets the survey's fault again, after the items that come before it.
    let (mut reader, mut text, _) = begin(&mut parts, &query).await?;
    let mut earlier = None;
    loop {
        let (query, is_last) = (query.clone(), parts.are_all_read());
        let looked = call.read(move |call, db| {
            let store = &mut Store::Looking(db, call.ship.now());
            let mut importer = resume(call, store, earlier, query)?;
            let taken = importer.take_part(store, &mut reader, &text);
            match taken.and_then(|()| if is_last { importer.finish(store) } else { Ok(()) }) {
                Err(error) if error.status.is_server_error() => Err(error),
                taken => Ok((importer, reader, taken.err().map(|error| error.message))),
            }
        });
        let Json((importer, read, problem)) = looked.await?;
        if is_last || problem.is_some() {
            let preview = call.read(move |call, db| {
                let outcome = importer.outcome(&call.ship, db, &read)?;
                Ok(ImportPreview { outcome, items: importer.tally.first_items, problem })
            });
            return preview.await;
        }
        (earlier, reader, text) = (Some(importer), read, parts.next().await?);
    }
}
