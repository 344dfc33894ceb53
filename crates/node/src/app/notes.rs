//! Gathering a folder of notes for an import. Clients call this; a ship reads no path that a caller names.

use std::{fs, path::Path};

use quarterdeck_protocol::{
    import::{NoteFile, is_markdown},
    limits,
};
use serde_json::json;
use walkdir::WalkDir;

use crate::base::{Error, Result};

/// Folders that tools keep for themselves.
const NOT_NOTES: [&str; 4] = [".git", ".obsidian", ".trash", "node_modules"];

/// The body of an import whose format is `folder`. Links are listed, and not followed.
pub fn gather(folder: &Path) -> Result<String> {
    let mut files = Vec::new();
    let mut bytes = 0;
    let mut entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = entry.map_err(|error| Error::invalid(format!("The folder cannot be read: {error}.")))?;
        if entry.file_type().is_dir() {
            if !NOT_NOTES.iter().any(|name| entry.file_name() == *name) {
                continue;
            }
            entries.skip_current_dir();
        }
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy().into_owned();
        let is_note = entry.file_type().is_file() && is_markdown(&name);
        bytes += entry.metadata().ok().filter(|_| is_note).map_or(0, |metadata| metadata.len());
        if bytes > limits::IMPORT_BYTES as u64 || files.len() == limits::IMPORT_FILES {
            let (files, bytes) = (limits::IMPORT_FILES, limits::IMPORT_BYTES);
            return Err(Error::too_large(format!("A folder holds at most {files} files, and {bytes} bytes of notes.")));
        }
        let text = is_note.then(|| fs::read_to_string(entry.path())).transpose();
        let text =
            text.map_err(|error| Error::invalid(format!("{name} cannot be read. It must be UTF-8 text: {error}.")))?;
        files.push(NoteFile { name, text });
    }
    Ok(json!({"files": files}).to_string())
}
