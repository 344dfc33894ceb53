//! Other people's test data, which lives in `../shared/vectors` beside the repository.

mod credentials;
mod jcs;
mod key_history;
mod locomo;
mod merkle;
mod oip;
mod probos;
mod signed_note;
mod time_stamps;

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde_json::Value;

/// One folder of vectors, or `None` after saying that the test is skipped. Under CI its absence is a failure.
pub fn folder(name: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/vectors").join(name);
    if folder.is_dir() {
        return Some(folder);
    }
    assert!(env::var_os("CI").is_none(), "../shared/vectors/{name} is missing");
    // The harness would swallow `eprintln!` from a test that passes.
    io::stderr().write_all(format!("SKIPPED: ../shared/vectors/{name} is absent\n").as_bytes()).unwrap();
    None
}

pub fn text(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn json(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&text(path)).unwrap()
}
