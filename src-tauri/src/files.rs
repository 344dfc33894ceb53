//! Native file dialogs. The page never names a file to write: the user does.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use axum::body::Body;
use futures_util::StreamExt;
use quarterdeck_node::{Draft, notes};
use serde::Serialize;
use tauri::{Window, Wry};
use tauri_plugin_dialog::{DialogExt, FileDialogBuilder, FilePath};
use tokio::sync::oneshot;

use crate::api::Failure;

type Answer = Box<dyn FnOnce(Option<FilePath>) + Send>;

#[tauri::command]
pub async fn save_text(window: Window, name: String, text: String) -> Result<Option<String>, Failure> {
    save(&window, &name, text.into()).await
}

/// Lets the user pick a file or a folder whose path the page then hands to the node.
#[tauri::command]
pub async fn pick_path(window: Window, title: String, folder: bool) -> Option<PathBuf> {
    ask(&window, &title, |dialog, answer| if folder { dialog.pick_folder(answer) } else { dialog.pick_file(answer) })
        .await
}

/// A folder of notes, as the body of an import.
#[derive(Serialize)]
pub struct Notes {
    name: String,
    text: String,
}

/// Lets the user pick a folder, and reads its notes. The web view's own dialog cannot pick one on every system.
#[tauri::command]
pub async fn pick_notes(window: Window) -> Result<Option<Notes>, Failure> {
    let Some(folder) = ask(&window, "Folder of notes", |dialog, answer| dialog.pick_folder(answer)).await else {
        return Ok(None);
    };
    let name = folder.file_name().unwrap_or_default().display().to_string();
    let gathered = tokio::task::spawn_blocking(move || notes::gather(&folder)).await;
    Ok(Some(Notes { name, text: gathered.map_err(|error| Failure::new("internal", error))?? }))
}

/// Asks where to save, and returns that path once the whole body is on disk.
pub async fn save(window: &Window, name: &str, body: Body) -> Result<Option<String>, Failure> {
    let picked = ask(window, "Save as", |dialog, answer| dialog.set_file_name(name).save_file(answer));
    let Some(path) = picked.await else {
        return Ok(None);
    };
    let shown = path.display().to_string();
    match write(&path, body).await {
        Ok(()) => Ok(Some(shown)),
        Err(cause) => Err(Failure::new("not_saved", format!("{shown} could not be written: {cause}."))),
    }
}

async fn ask(window: &Window, title: &str, show: impl FnOnce(FileDialogBuilder<Wry>, Answer)) -> Option<PathBuf> {
    let (sender, answer) = oneshot::channel();
    let dialog = window.dialog().file().set_parent(window).set_title(title);
    show(dialog, Box::new(|path| drop(sender.send(path))));
    answer.await.ok()??.into_path().ok()
}

/// A failure leaves no half file and spares an older one. Only the owner may read the result, which can be a recovery kit.
pub async fn write(path: &Path, body: Body) -> io::Result<()> {
    let mut draft = Draft::create(path)?;
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        draft.write_all(&chunk.map_err(io::Error::other)?)?;
    }
    tokio::task::spawn_blocking(|| draft.finish()).await?
}
