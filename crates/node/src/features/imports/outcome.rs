//! What an import did, or would do.

use axum::http::StatusCode;
use quarterdeck_protocol::{
    Time,
    import::{Column, Fault, Format},
    item::{Content, Kind},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::base::Error;

/// Of each item in a preview.
const TEXT_CHARS: usize = 500;

#[derive(Clone, Default, Serialize, ToSchema)]
#[schema(as = ImportCounts)]
pub struct Counts {
    /// New ones, like `events`.
    pub beliefs: u64,
    pub events: u64,
    /// Items that the agent has, and that were not added again.
    pub already_there: u64,
    /// Items that were retracted, corrected, recalled or erased, and that stay out.
    pub kept_out: u64,
}

#[derive(Serialize, ToSchema)]
pub struct Imported {
    pub format: Format,
    #[serde(flatten)]
    pub counts: Counts,
    /// Integers too large to sign exactly, which were read as text.
    pub integers_as_text: u64,
    /// The columns of a table, or the members of its records, and what each was taken for.
    pub columns: Vec<Column>,
    /// What was left out, changed or assumed, in sentences.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ImportFate)]
pub enum Fate {
    New,
    AlreadyThere,
    KeptOut,
}

#[derive(Serialize, ToSchema)]
#[schema(as = ImportPreviewItem)]
pub struct PreviewItem {
    pub fate: Fate,
    pub kind: Kind,
    pub r#type: String,
    /// The start of its conclusion, or of its data as JSON.
    pub text: String,
    pub confidence: Option<f64>,
    pub original_date: Option<Time>,
    pub workspace: String,
    pub scope: String,
}

impl PreviewItem {
    pub fn new(content: &Content, fate: Fate) -> Self {
        let text = content.conclusion.as_deref().or(content.data.as_ref().map(|data| data.json())).unwrap_or_default();
        Self {
            fate,
            kind: content.kind(),
            r#type: content.r#type.clone(),
            text: format!("{text:.TEXT_CHARS$}"),
            confidence: content.confidence,
            original_date: content.original_date,
            workspace: content.workspace.clone(),
            scope: content.scope.clone(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct ImportPreview {
    #[serde(flatten)]
    pub outcome: Imported,
    /// The file's first items.
    pub items: Vec<PreviewItem>,
    /// Why the import would be refused. The rest then tells of what comes before the fault.
    pub problem: Option<String>,
}

impl From<Fault> for Error {
    fn from(Fault { file, line, why, is_too_large }: Fault) -> Self {
        let place = match (file, line) {
            (Some(file), Some(line)) => format!("{file:.200}, line {line}: "),
            (Some(file), None) => format!("{file:.200}: "),
            (None, Some(line)) => format!("Line {line}: "),
            (None, None) => String::new(),
        };
        match line {
            _ if is_too_large => Self::too_large(place + &why),
            Some(_) => Self::new(StatusCode::BAD_REQUEST, "bad_import", place + &why),
            None => Self::invalid(place + &why),
        }
    }
}
