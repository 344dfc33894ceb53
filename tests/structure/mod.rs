//! The node's layers and its tables' owners, held against its source.

mod imports;
mod tables;

use std::{fs, path::Path};

use proc_macro2::TokenStream;

use crate::support::files_under;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../node/src");

/// A file of the node, without its comments.
struct Source {
    /// The modules that it lies in, the layer first.
    path: Vec<String>,
    tokens: TokenStream,
}

impl Source {
    fn new(file: &str, text: &str) -> Self {
        let path = file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(String::from).collect();
        let code: String =
            text.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]).collect();
        Self { path, tokens: code.parse().unwrap() }
    }

    /// `layer::module`, or the layer alone for the layer's own file.
    fn module(&self) -> String {
        self.path[..self.path.len().min(2)].join("::")
    }
}

/// Every file but `lib.rs`, which only names the layers and what is public.
fn sources() -> Vec<Source> {
    let files = files_under(Path::new(SOURCE));
    let named = files.iter().map(|file| (file.strip_prefix(SOURCE).unwrap().to_str().unwrap(), file));
    let code = named.filter(|(name, _)| name.ends_with(".rs") && *name != "lib.rs");
    code.map(|(name, file)| Source::new(name, &fs::read_to_string(file).unwrap())).collect()
}
