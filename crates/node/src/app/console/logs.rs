//! The end of the console's own log, for a bug report.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
};

use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

use super::Console;
use crate::core::api::Reply;

const TAIL_BYTES: u64 = 32 * 1024;

#[derive(Serialize, ToSchema)]
pub struct LogTail {
    folder: String,
    /// The last lines of the newest file.
    text: String,
}

/// Where the console logs, and what it logged last.
#[utoipa::path(get, path = "/console/logs", responses((status = OK, body = LogTail)))]
pub async fn read_logs(Extension(console): Extension<Console>) -> Reply<LogTail> {
    let folder = console.0.root.join("logs");
    let mut text = String::new();
    // The files' names hold their dates.
    if let Some(newest) = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()).max() {
        let mut file = File::open(newest)?;
        let mut bytes = Vec::new();
        let start = file.metadata()?.len().saturating_sub(TAIL_BYTES);
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut bytes)?;
        text = String::from_utf8_lossy(&bytes).split_inclusive('\n').skip(usize::from(start > 0)).collect();
    }
    Ok(Json(LogTail { folder: folder.display().to_string(), text }))
}
