//! Decisions that the page has not sent yet: a file that outlasts a kill, and time to send them before quitting.

use std::{io::ErrorKind, path::PathBuf, time::Duration};

use parking_lot::Mutex;
use quarterdeck_node::console;
use tauri::{AppHandle, Manager, ipc::Channel};

use crate::{api::Failure, files};

/// A page that hangs, or a ship that does not answer, delays quitting no longer than this.
const LAST_CALL: Duration = Duration::from_secs(10);

/// Tells the page that the console is about to quit.
#[derive(Default)]
pub struct QuitWarning(Mutex<Option<Channel<()>>>);

fn file() -> Result<PathBuf, Failure> {
    Ok(console::default_root()?.join("unsent-decisions.json"))
}

/// Returns what was last kept. When `warning` fires, the page sends what it holds and then calls `quit_now`.
#[tauri::command]
pub async fn resume_unsent(warning: Channel<()>, app: AppHandle) -> Result<Option<String>, Failure> {
    *app.state::<QuitWarning>().0.lock() = Some(warning);
    match tokio::fs::read_to_string(file()?).await {
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Failure::new("not_read", cause)),
    }
}

#[tauri::command]
pub async fn keep_unsent(text: String) -> Result<(), Failure> {
    files::write(&file()?, text.into()).await.map_err(|cause| Failure::new("not_saved", cause))
}

#[tauri::command]
pub fn quit_now(app: AppHandle) {
    app.exit(0);
}

/// Quits once the page has sent what it holds. A second request does not wait for that.
pub fn send_and_quit(app: &AppHandle) {
    let warning = app.state::<QuitWarning>().0.lock().take();
    if warning.is_none_or(|warning| warning.send(()).is_err()) {
        return app.exit(0);
    }
    let app = app.clone();
    tauri::async_runtime::spawn(async move {
        tokio::time::sleep(LAST_CALL).await;
        app.exit(0);
    });
}
