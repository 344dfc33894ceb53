//! The tray icon, on desktops that have a tray.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tauri::{AppHandle, menu::MenuBuilder, tray::TrayIconBuilder};

use crate::{unsent, window};

pub fn install(app: &AppHandle) {
    // On Linux the indicator library is loaded at run time, and its absence is a panic.
    match catch_unwind(AssertUnwindSafe(|| build(app))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => tracing::warn!(%error, "running without a tray icon"),
        Err(_) => tracing::warn!("running without a tray icon: no indicator library"),
    }
}

fn build(app: &AppHandle) -> tauri::Result<()> {
    let menu = MenuBuilder::new(app)
        .text("open", "Open Quarterdeck")
        .separator()
        .text("quit", "Stop ships and quit")
        .build()?;
    let mut tray = TrayIconBuilder::new().tooltip("Quarterdeck").menu(&menu).on_menu_event(|app, event| {
        match event.id().as_ref() {
            "open" => window::reveal(app),
            "quit" => unsent::send_and_quit(app),
            _ => {}
        }
    });
    if let Some(icon) = app.default_window_icon() {
        tray = tray.icon(icon.clone());
    }
    tray.build(app).map(drop)
}
