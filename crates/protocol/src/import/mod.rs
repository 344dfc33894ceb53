//! Files of beliefs and events, as people bring them.

pub mod table;

use serde::Deserialize;
use serde_json::Value;

use crate::item::Kind;

/// One item of a file. It is a belief if it has a conclusion or a confidence.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    pub kind: Option<Kind>,
    /// A name by which later lines can cite it.
    pub id: Option<String>,
    pub r#type: Option<String>,
    pub conclusion: Option<String>,
    pub confidence: Option<f64>,
    pub supported_by: Option<Vec<String>>,
    pub data: Option<Value>,
    pub workspace: Option<String>,
    pub scope: Option<String>,
}

/// What is wrong with a file.
#[derive(Debug)]
pub struct Fault {
    /// Counted from 1. Absent when the file as a whole is at fault.
    pub line: Option<u64>,
    pub why: String,
}

impl Fault {
    pub fn at(line: u64, why: impl ToString) -> Self {
        Self { line: Some(line), why: why.to_string() }
    }
}
