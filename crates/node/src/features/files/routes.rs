//! Uploading and reading attachments.

use axum::{Json, response::Response};
use bytes::BytesMut;
use futures_util::StreamExt;
use quarterdeck_protocol::{Hash, item::Attachment, limits};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{
    base::{Error, Result, store::Sql},
    core::api::{Access, Call, Id, Params, Reply, Routes, stream},
    features::{
        agents,
        reads::{self, Way},
        teams::Reader,
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::AGENTS, routes!(upload_attachment)).add(Access::EVERYONE, routes!(read_attachment))
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Upload {
    /// The file's name.
    pub name: String,
    pub agent: Option<String>,
}

/// Stores the body as a file. Put the reply in an event's `attachments`.
#[utoipa::path(
    post, path = "/v1/attachments", params(Upload),
    request_body(content = String, content_type = "application/octet-stream"), responses((status = OK, body = Attachment))
)]
async fn upload_attachment(call: Call, Params(upload): Params<Upload>, body: axum::body::Body) -> Reply<Attachment> {
    if upload.name.len() > limits::FILE_NAME_BYTES {
        return Err(Error::invalid(format!("`name` is longer than {} bytes.", limits::FILE_NAME_BYTES)));
    }
    let Json(agent) =
        call.read(move |call, db| agents::acting(&call.ship, db, &call.caller, upload.agent.as_deref())).await?;
    let did = agent.did.clone();
    let blob =
        call.ship.write(move |_, tx| super::begin(tx, &did, Hash::default(), 0, super::State::Uploading)).await?;
    let stored = store(&call, blob, body).await;
    let finished = call.ship.write(move |_, tx| {
        match stored {
            Ok((hash, size)) if super::held(tx, &agent.did, hash)?.is_none() => {
                tx.run("UPDATE blobs SET hash = ?, size = ?, state = 'whole' WHERE id = ?", (hash, size, blob))?;
                super::grant(tx, &agent.did, hash, blob)?;
            }
            Ok((hash, _)) => {
                // The copy that it has counts as new, or it might be swept before an event names it.
                tx.run("UPDATE blobs SET created_at = ? WHERE hash = ?", (tx.now, hash))?;
                super::delete(tx, blob)?;
            }
            Err(_) => super::delete(tx, blob)?,
        }
        Ok(stored)
    });
    let (hash, size) = finished.await??;
    Ok(Json(Attachment { name: upload.name, hash, size }))
}

async fn store(call: &Call, blob: i64, body: axum::body::Body) -> Result<(Hash, u64)> {
    let mut body = body.into_data_stream();
    let mut buffer = BytesMut::new();
    let mut hasher = Sha256::new();
    let mut size = 0;
    loop {
        let next = tokio::time::timeout(limits::READ_TIMEOUT, body.next())
            .await
            .map_err(|_| Error::invalid("The upload stalled."))?;
        let ended = next.is_none();
        let bytes = next.transpose().map_err(Error::invalid)?.unwrap_or_default();
        size += bytes.len() as u64;
        if size > limits::ATTACHMENT_BYTES {
            return Err(Error::too_large(format!("An attachment is at most {} bytes.", limits::ATTACHMENT_BYTES)));
        }
        hasher.update(&bytes);
        buffer.extend_from_slice(&bytes);
        while buffer.len() >= limits::CHUNK_BYTES || (ended && !buffer.is_empty()) {
            let chunk = buffer.split_to(buffer.len().min(limits::CHUNK_BYTES));
            call.ship.write(move |_, tx| super::append(tx, blob, &chunk)).await?;
        }
        if ended {
            return Ok((Hash(hasher.finalize().into()), size));
        }
    }
}

/// An attachment's bytes. An agent reads those of the items that it reads, and its own uploads.
#[utoipa::path(get, path = "/v1/attachments/{hash}", params(("hash" = String, Path)), responses((status = OK, body = String, content_type = "application/octet-stream")))]
async fn read_attachment(call: Call, Id(hash): Id) -> Result<Response> {
    let hash: Hash = hash.parse().map_err(|why| Error::invalid(format!("`hash`: {why}.")))?;
    let found = call.read(move |call, db| match agents::viewed(db, &call.caller, None)? {
        Some(agent) => {
            let reader = Reader::of(db, &agent.did)?;
            let file = match super::held(db, &agent.did, hash)? {
                None => reader.holder_of(db, hash)?.map_or(Ok(None), |mate| super::held(db, &mate, hash))?,
                own => own,
            };
            if file.is_some() {
                reads::note(call, Way::Attachment, reader.items_with(db, hash)?);
            }
            Ok(file)
        }
        None => db.maybe("SELECT id, size FROM blobs WHERE hash = ? AND state = 'whole'", hash),
    });
    let (blob, size) = found.await?.0.ok_or_else(|| Error::not_found(format!("There is no attachment {hash}.")))?;
    let mut start = 0;
    Ok(stream::download(call, "application/octet-stream", move |_, db| {
        if start >= size {
            return Ok(None);
        }
        let data = super::chunk(db, blob, start)?.ok_or_else(|| Error::not_found("The attachment was erased."))?;
        start += data.len() as u64;
        Ok(Some(data))
    }))
}
