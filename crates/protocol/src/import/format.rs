//! Telling a file's format by its name and its shape.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::header;

/// All but CSV, Markdown and a folder are JSON, which is read by its shape whichever of them is named.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ImportFormat)]
pub enum Format {
    Csv,
    Markdown,
    /// `{"files": [{"name", "text"}]}`. A file without `text` is only listed as left out.
    Folder,
    Json,
    Jsonl,
    Mem0,
    McpMemory,
    Export,
}

fn extension(name: &str) -> String {
    name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
}

pub fn is_markdown(name: &str) -> bool {
    ["md", "markdown", "mdc"].contains(&extension(name).as_str())
}

/// Whether a file begins as an export does.
pub fn is_export(start: &[u8]) -> bool {
    start.starts_with(br#"{"export":"#)
}

fn is_marked_up(line: &str) -> bool {
    line.trim_start_matches('#').starts_with(' ') && line.starts_with('#')
        || ["- ", "* ", "---"].iter().any(|mark| line.starts_with(mark))
}

impl Format {
    pub(super) fn of(text: &str, name: &str) -> Self {
        let text = text.trim_start();
        let first_line = text.split(['\r', '\n']).next().unwrap_or_default().trim_end();
        let opens_list = text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', '"', ']']));
        match extension(name).as_str() {
            _ if is_markdown(name) => Self::Markdown,
            _ if is_export(text.as_bytes()) => Self::Export,
            _ if first_line.starts_with('{') && first_line.ends_with('}') => Self::Jsonl,
            _ if text.starts_with('{') || opens_list => Self::Json,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "csv" | "tsv" => Self::Csv,
            _ if header::is_plain_in(text) => Self::Csv,
            "txt" => Self::Markdown,
            _ if text.lines().any(is_marked_up) => Self::Markdown,
            _ => Self::Csv,
        }
    }
}
