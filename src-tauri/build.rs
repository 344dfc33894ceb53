//! Builds the UI when it is missing or stale, so that a plain `cargo build` or `cargo install` works.

use std::{fs, path::Path, process::Command, time::SystemTime};

const UI: &str = "../ui";
const SOURCES: [&str; 5] = ["src", "index.html", "vite.config.js", "package-lock.json", "../icons/quarterdeck.svg"];
const COMMANDS: &[&str] = &[
    "api",
    "hang_up",
    "save_text",
    "pick_path",
    "pick_notes",
    "resume_unsent",
    "keep_unsent",
    "quit_now",
    "notify",
    "request_close",
];

fn main() {
    let ui = Path::new(UI);
    for source in SOURCES {
        println!("cargo::rerun-if-changed={UI}/{source}");
    }
    let changed = |path: &str| last_change(&ui.join(path));
    if SOURCES.map(changed).into_iter().max().flatten() > changed("dist/index.html") {
        if changed("package-lock.json") > changed("node_modules/.package-lock.json") {
            npm(&["ci", "--include=dev"]);
        }
        npm(&["run", "build"]);
    }

    // Naming the commands makes each one need a permission.
    let manifest = tauri_build::AppManifest::new().commands(COMMANDS);
    tauri_build::try_build(tauri_build::Attributes::new().app_manifest(manifest))
        .expect("tauri.conf.json and capabilities/ must be valid");
}

/// When a file, or anything in a folder, last changed. `None` when it is absent.
fn last_change(path: &Path) -> Option<SystemTime> {
    let own = fs::metadata(path).and_then(|meta| meta.modified()).ok();
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries.map(|entry| last_change(&entry.path())).fold(own, Ord::max)
}

fn npm(args: &[&str]) {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    let status = Command::new(program)
        .args(args)
        .current_dir(UI)
        .status()
        .expect("building the console needs Node.js 20.19 or later, with npm on the PATH");
    assert!(status.success(), "`npm {}` failed in ui/", args.join(" "));
}
