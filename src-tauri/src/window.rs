//! Closing, revealing and native notices.

use std::sync::atomic::{AtomicBool, Ordering};

use tauri::{
    AppHandle, Manager, Url, WebviewWindow, Wry,
    plugin::{self, TauriPlugin},
};
use tauri_plugin_dialog::{DialogExt, MessageDialogButtons, MessageDialogResult};
use tauri_plugin_notification::NotificationExt;

use crate::{api::Node, unsent};

const KEEP: &str = "Keep ships running";
const STOP: &str = "Stop ships and quit";

/// Refuses to leave the console's own page, as a dropped file or link would make the web view do.
pub fn stay_on_page() -> TauriPlugin<Wry> {
    let is_ours = |url: &Url| url.scheme() == "tauri" || (cfg!(windows) && url.host_str() == Some("tauri.localhost"));
    plugin::Builder::new("stay-on-page").on_navigation(move |_, url| is_ours(url)).build()
}

pub fn reveal(app: &AppHandle) {
    let Some(window) = app.get_webview_window("main") else {
        return;
    };
    let shown = window.show().and(window.unminimize());
    if let Err(error) = shown.and(window.set_focus()) {
        tracing::warn!(%error, "the window could not be shown");
    }
}

/// Asks whether closing the window should stop the ships too. With none running it just quits.
#[tauri::command]
pub async fn request_close(app: AppHandle) {
    static ASKING: AtomicBool = AtomicBool::new(false);

    let Some(window) = app.get_webview_window("main") else {
        return;
    };
    if !runs_ships(&app).await {
        return unsent::send_and_quit(&app);
    }
    if ASKING.swap(true, Ordering::SeqCst) {
        return;
    }
    let buttons = MessageDialogButtons::YesNoCancelCustom(KEEP.into(), STOP.into(), "Cancel".into());
    app.dialog()
        .message(
            "Your ships can keep receiving shares and answering agents with the window closed. \
             Start Quarterdeck again, or use its tray icon, to bring the window back.\n\n\
             While they are stopped, peers keep what they have for you and send it later.",
        )
        .title("Close Quarterdeck?")
        .parent(&window)
        .buttons(buttons)
        .show_with_result(move |answer| {
            ASKING.store(false, Ordering::SeqCst);
            match answer {
                MessageDialogResult::Custom(label) if label == STOP => unsent::send_and_quit(&app),
                MessageDialogResult::Custom(label) if label == KEEP => {
                    if let Err(error) = window.hide() {
                        tracing::warn!(%error, "the window could not be hidden");
                    }
                }
                _ => {}
            }
        });
}

async fn runs_ships(app: &AppHandle) -> bool {
    let node = app.state::<Node>();
    let Some(Ok(client)) = node.started().map(|console| console.client(None)) else {
        return false;
    };
    let list = client.json("GET", "/console/ships", None).await;
    let list = list.unwrap_or_default();
    let mut ships = list["ships"].as_array().into_iter().flatten();
    ships.any(|ship| ship["state"] == "open" && ship["kind"] != "remote")
}

/// Shows a native notice, unless the user is looking at the window anyway.
#[tauri::command]
pub async fn notify(window: WebviewWindow, title: String, body: String) {
    if window.is_focused().unwrap_or(false) {
        return;
    }
    let notice = window.notification().builder().title(title).body(body);
    if let Err(error) = notice.show() {
        tracing::warn!(%error, "a notice could not be shown");
    }
}

/// Logging out and Ctrl-C stop the ships as cleanly as Quit does.
#[cfg(unix)]
pub fn exit_on_signal(app: AppHandle) {
    use tokio::signal::unix::{SignalKind, signal};

    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let app = app.clone();
        tauri::async_runtime::spawn(async move {
            if let Ok(mut signals) = signal(kind) {
                while signals.recv().await.is_some() {
                    unsent::send_and_quit(&app);
                }
            }
        });
    }
}
