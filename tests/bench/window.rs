//! The real window on a large ship. `tests/window/speed.check.js` drives it.

use std::fs;

use serde_json::Value;
use tokio::process::Command;

use crate::{Figure, figure, size};

pub async fn measure() -> Vec<Figure> {
    let figures = tempfile::NamedTempFile::new().unwrap();
    let mut run = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/window/run"));
    run.arg("speed.check.js").env("QUARTERDECK_BUILD", "release").stdout(std::io::stderr());
    run.env("BENCH_PENDING", size(10_000).to_string()).env("BENCH_FIGURES", figures.path());
    assert!(run.status().await.unwrap().success());
    let figures: Value = serde_json::from_slice(&fs::read(&figures).unwrap()).unwrap();
    [("window_launch_ms", 1_500.0), ("window_screen_ms", 100.0), ("window_first_visit_ms", 100.0)]
        .map(|(name, target)| figure(name, figures[name].as_f64().unwrap(), target))
        .into()
}
