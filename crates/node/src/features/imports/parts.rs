//! Reading an import's body. An export may be larger than any other file, and is then cut into parts between its lines.

use axum::{
    body::{Body, BodyDataStream},
    http::StatusCode,
};
use futures_util::StreamExt;
use quarterdeck_protocol::{import::is_export, limits};
use tokio::time::{Instant, timeout_at};

use crate::base::{Error, Result, http::read_deadline};

pub struct Parts {
    chunks: BodyDataStream,
    unread: Vec<u8>,
    has_ended: bool,
    /// In the parts so far.
    pub lines: u64,
}

impl Parts {
    pub fn new(body: Body) -> Self {
        Self { chunks: body.into_data_stream(), unread: Vec::new(), has_ended: false, lines: 0 }
    }

    pub fn are_all_read(&self) -> bool {
        self.has_ended && self.unread.is_empty()
    }

    pub async fn next(&mut self) -> Result<String> {
        self.fill().await?;
        let searched = if self.lines > 0 || is_export(&self.unread) { limits::IMPORT_BYTES } else { 0 };
        let ends = (1..).zip(&self.unread).take(searched).filter(|(_, byte)| **byte == b'\n');
        let (lines, end) =
            (1..).zip(ends).take(limits::IMPORT_ITEMS).last().map_or((0, 0), |(lines, end)| (lines, end.0));
        let is_whole = self.unread.len() <= limits::IMPORT_BYTES && lines < limits::IMPORT_ITEMS as u64;
        if !is_whole && lines == 0 {
            return Err(Error::too_large(format!("The request's body is over {} bytes.", limits::IMPORT_BYTES)));
        }
        self.lines += lines;
        if self.lines > limits::IMPORT_EXPORT_LINES {
            let most = limits::IMPORT_EXPORT_LINES;
            return Err(Error::too_large(format!(
                "An export holds at most {most} lines. Export each agent by itself."
            )));
        }
        let rest = if is_whole { Vec::new() } else { self.unread.split_off(end) };
        as_text(std::mem::replace(&mut self.unread, rest))
    }

    async fn fill(&mut self) -> Result<()> {
        let started = Instant::now();
        let silent = |_| Error::new(StatusCode::REQUEST_TIMEOUT, "timeout", "The request's body did not arrive.");
        while !self.has_ended && self.unread.len() <= limits::IMPORT_BYTES {
            match timeout_at(read_deadline(started, self.unread.len()), self.chunks.next()).await.map_err(silent)? {
                Some(chunk) => {
                    self.unread.extend_from_slice(&chunk.map_err(|_| Error::invalid("The request's body broke off."))?)
                }
                None => self.has_ended = true,
            }
        }
        Ok(())
    }
}

fn as_text(bytes: Vec<u8>) -> Result<String> {
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let mut text = text.ok_or_else(|| {
        Error::invalid("The file is not UTF-8 text. Save it as UTF-8, and a spreadsheet as \"CSV UTF-8\".")
    })?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}
