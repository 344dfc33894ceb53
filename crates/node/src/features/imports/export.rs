//! Writing items out as JSON Lines that import again, oldest first.

use std::collections::{HashSet, VecDeque};

use axum::response::Response;
use quarterdeck_protocol::{
    Hash, ItemId,
    import::{Chunk, EXPORT_VERSION, Line},
    item::Content,
    limits,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::links;
use crate::{
    base::{Error, Result, store::Sql},
    core::{
        api::{Access, Call, Params, Routes, stream},
        log,
    },
    features::{
        agents, files,
        knowledge::{self, Row, Status},
        reads::{self, Way},
    },
};

const ROWS_AT_ONCE: usize = 500;

pub fn routes() -> Routes {
    Routes::default().add(Access::EVERYONE, routes!(export_items))
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExportQuery {
    /// Default: every agent, or the one whose token it is.
    pub agent: Option<String>,
}

/// An attachment that is being written.
struct Sending {
    hash: Hash,
    blob: i64,
    size: u64,
    sent: u64,
}

struct Export {
    call: Call,
    agent: Option<agents::Named>,
    /// The log indexes that are still to be looked at.
    next: u64,
    end: u64,
    /// Items to write. Each is read when its turn comes, so that one which is erased meanwhile stays out.
    waiting: VecDeque<u64>,
    files_sent: HashSet<Hash>,
    sending: Option<Sending>,
}

impl Export {
    fn next_piece(&mut self, db: &Connection) -> Result<Option<Vec<u8>>> {
        let mut piece = Vec::new();
        while piece.len() < limits::PIECE_BYTES {
            if let Some(sending) = self.sending.take() {
                self.write_chunk(db, sending, &mut piece)?;
            } else if let Some(index) = self.next_item(db)? {
                self.write_item(db, index, &mut piece)?;
            } else {
                break;
            }
        }
        Ok(Some(piece).filter(|piece| !piece.is_empty()))
    }

    fn next_item(&mut self, db: &Connection) -> Result<Option<u64>> {
        if self.waiting.is_empty() {
            // A bare `agent` would pick an index that needs a sort for each batch.
            let select = "SELECT idx FROM items WHERE idx >= ?1 AND idx < ?2
                AND (?3 IS NULL OR +agent = (SELECT rowid FROM agents WHERE did = ?3)) ORDER BY idx LIMIT ?4";
            let agent = self.agent.as_ref().map(|agent| &agent.did);
            self.waiting = db.all(select, (self.next, self.end, agent, ROWS_AT_ONCE))?.into();
            self.next = self.waiting.back().map_or(self.end, |last| last + 1);
        }
        Ok(self.waiting.pop_front())
    }

    fn write_chunk(&mut self, db: &Connection, mut file: Sending, piece: &mut Vec<u8>) -> Result<()> {
        let bytes = files::chunk(db, file.blob, file.sent)?.or((file.size == 0).then(Vec::new));
        let bytes = bytes.ok_or_else(|| Error::not_found("An attachment was erased during the export."))?;
        file.sent += bytes.len() as u64;
        write_line(piece, &Chunk::new(file.hash, file.size, &bytes))?;
        self.sending = Some(file).filter(|file| file.sent < file.size);
        Ok(())
    }

    /// Writes the item, unless one of its attachments has to go first.
    fn write_item(&mut self, db: &Connection, index: u64, piece: &mut Vec<u8>) -> Result<()> {
        let item = knowledge::at(db, index)?.load(db)?;
        let Some(mut content) = item.content else { return Ok(()) };
        for file in std::mem::take(&mut content.attachments) {
            let Some((blob, size)) = files::held(db, &content.agent, file.hash)? else { continue };
            if self.files_sent.insert(file.hash) {
                self.sending = Some(Sending { hash: file.hash, blob, size, sent: 0 });
                self.waiting.push_front(index);
                return Ok(());
            }
            content.attachments.push(file);
        }
        reads::note(&self.call, Way::Export, [index]);
        write_line(piece, &line(db, item.row, content, self.agent.is_none())?)
    }
}

fn write_line(piece: &mut Vec<u8>, line: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *piece, line)?;
    piece.push(b'\n');
    Ok(())
}

fn line(db: &Connection, row: Row, mut content: Content, is_of_all: bool) -> Result<Line> {
    let is_exported = |id: &ItemId| {
        let is_with_it = |cited: Row| (is_of_all || cited.agent_did == row.agent_did) && cited.status != Status::Erased;
        knowledge::find(db, id).map(|cited| cited.is_some_and(is_with_it))
    };
    content.map_support(|support| is_exported(&support.id).map(|is_exported| is_exported.then_some(support)))?;
    let mut replaces = Vec::new();
    for id in content.replaces {
        replaces.extend(is_exported(&id)?.then(|| id.into()));
    }
    Ok(Line {
        export: Some(EXPORT_VERSION),
        kind: Some(row.kind),
        id: Some(row.id.into()),
        agent: Some(row.agent),
        workspace: Some(content.workspace),
        scope: Some(content.scope),
        r#type: Some(content.r#type),
        original_date: content.original_date.or(Some(content.created_at)),
        conclusion: content.conclusion,
        confidence: content.confidence,
        data: content.data,
        supported_by: content.supported_by.into_iter().map(|support| support.id.into()).collect(),
        support_withheld: content.support_withheld,
        replaces,
        attachments: content.attachments,
        origin: links::as_claims(&content.origin),
        withdrawn: row.status != Status::Active,
        ..Line::default()
    })
}

/// Every event and belief that is not erased, with attachments, as JSON Lines that `POST /v1/import` takes.
/// An agent gets its own.
#[utoipa::path(get, path = "/v1/export", params(ExportQuery), responses((status = OK, body = String, content_type = "application/x-ndjson")))]
async fn export_items(call: Call, Params(query): Params<ExportQuery>) -> Result<Response> {
    let begin = move |call: &Call, db: &Connection| {
        Ok(Export {
            call: call.clone(),
            agent: agents::viewed(db, &call.caller, query.agent.as_deref())?,
            next: 0,
            end: log::size(db)?,
            waiting: VecDeque::new(),
            files_sent: HashSet::new(),
            sending: None,
        })
    };
    let mut export = call.read(begin).await?.0;
    Ok(stream::download(call, "application/x-ndjson", move |_, db| export.next_piece(db)))
}
