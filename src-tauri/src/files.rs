//! Native file dialogs. The page never names a file to write: the user does.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use axum::body::Body;
use futures_util::StreamExt;
use quarterdeck_node::Draft;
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
