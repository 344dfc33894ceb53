//! The one command through which the page reaches the node's API.

use std::{collections::HashMap, path::PathBuf};

use axum::body::{Body, to_bytes};
use futures_util::StreamExt;
use parking_lot::Mutex;
use quarterdeck_node::{Error, console::Console};
use serde::{Deserialize, Serialize};
use tauri::{
    Manager, State, Webview,
    async_runtime::{JoinHandle, spawn},
    ipc::{Channel, JavaScriptChannelId},
};
use tokio::sync::OnceCell;

use crate::files;

/// The console starts on the page's first call, so the window opens at once and can show why a start failed.
pub struct Node {
    home: Option<PathBuf>,
    console: OnceCell<Console>,
}

impl Node {
    pub fn new(home: Option<PathBuf>) -> Self {
        let console = OnceCell::new();
        Self { home, console }
    }

    pub fn started(&self) -> Option<&Console> {
        self.console.get()
    }

    async fn console(&self) -> Result<&Console, Error> {
        let start = || Console::start(None, self.home.clone());
        self.console.get_or_try_init(start).await
    }
}

/// The replies that are being streamed to the page, by channel.
#[derive(Default)]
pub struct Streams(Mutex<HashMap<u32, JoinHandle<()>>>);

impl Streams {
    pub fn close_all(&self) {
        self.0.lock().drain().for_each(|(_, task)| task.abort());
    }
}

#[derive(Deserialize)]
pub struct Call {
    /// Absent for the console's own routes.
    ship: Option<String>,
    method: String,
    path: String,
    body: Option<String>,
    /// Send a successful reply through this channel as it comes.
    channel: Option<JavaScriptChannelId>,
    /// Write a successful reply to a file that the user picks, with this name proposed.
    save_as: Option<String>,
}

#[derive(Serialize)]
pub struct Reply {
    status: u16,
    body: String,
}

/// A call that got no reply, in the shape of the API's errors.
#[derive(Serialize)]
pub struct Failure {
    error: String,
    message: String,
}

impl Failure {
    pub fn new(code: &str, message: impl ToString) -> Self {
        Self { error: code.to_owned(), message: message.to_string() }
    }

    pub fn broken_reply(cause: impl std::fmt::Display) -> Self {
        Self::new("broken_reply", format!("The reply broke off: {cause}."))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(&error.code, &error.message)
    }
}

/// With `save_as`, a successful reply's body is the file's path as JSON, or `null` if the user cancelled.
#[tauri::command]
pub async fn api(call: Call, webview: Webview) -> Result<Reply, Failure> {
    let node = webview.state::<Node>();
    let client = node.console().await?.client(call.ship.as_deref())?;
    let request_body = call.body.map(Into::into);
    let response = client.send(&call.method, &call.path, request_body).await?;
    let status = response.status();
    let body = response.into_body();

    let body = match (call.channel, call.save_as) {
        (Some(id), _) if status.is_success() => {
            let channel = id.channel_on(webview.clone());
            let streams = webview.state::<Streams>();
            let mut streams = streams.0.lock();
            streams.insert(channel.id(), spawn(forward(body, channel)));
            String::new()
        }
        (_, Some(name)) if status.is_success() => {
            let path = files::save(&webview.window(), &name, body).await?;
            serde_json::json!(path).to_string()
        }
        _ => {
            let bytes = to_bytes(body, usize::MAX).await;
            let bytes = bytes.map_err(Failure::broken_reply)?;
            String::from_utf8(bytes.into()).map_err(Failure::broken_reply)?
        }
    };
    let status = status.as_u16();
    Ok(Reply { status, body })
}

/// Ends a streamed reply. The page calls it for every stream, also one that ended by itself.
#[tauri::command]
pub fn hang_up(channel: u32, streams: State<Streams>) {
    if let Some(task) = streams.0.lock().remove(&channel) {
        task.abort();
    }
}

/// Sends each chunk, then `null` for the end.
async fn forward(body: Body, channel: Channel<Option<Vec<u8>>>) {
    let mut chunks = body.into_data_stream();
    while let Some(Ok(chunk)) = chunks.next().await {
        if channel.send(Some(chunk.into())).is_err() {
            return;
        }
    }
    // This fails only when the page is gone.
    let _ = channel.send(None);
}
