//! Replies too long to hold in memory.

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use rusqlite::Connection;

use super::Call;
use crate::{
    base::{Error, Result},
    core::ship::Ship,
};

/// Streams a file that `next` makes piece by piece, each from a short read of its own, so that a
/// slow client holds no snapshot. A failure breaks the stream, so a cut-off file is never taken for whole.
pub fn download<F>(call: Call, content_type: &'static str, next: F) -> Response
where
    F: FnMut(&Ship, &Connection) -> Result<Option<Vec<u8>>> + Send + 'static,
{
    let pieces = stream::try_unfold((call, next), |(call, mut next)| async move {
        if !call.still_allowed().await {
            return Err(Error::forbidden("The token was revoked."));
        }
        let (piece, next) = call.ship.read(move |ship, db| Ok((next(ship, db)?, next))).await?;
        Ok(piece.map(|piece| (piece, (call, next))))
    });
    ([(header::CONTENT_TYPE, content_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], Body::from_stream(pieces))
        .into_response()
}
