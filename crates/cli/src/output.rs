//! Printing. Whatever a ship or its peers wrote reaches the terminal as text, never as a control sequence.

use std::{
    io::{self, Write},
    pin::pin,
    time::Duration,
};

use anyhow::Result;
use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};
use indicatif::{ProgressBar, ProgressFinish};
use quarterdeck_node::api;
use quarterdeck_protocol::mark_hidden;
use serde_json::Value;

use crate::{
    member::{Member, columns},
    times,
};

pub type Column = (&'static str, Member);

pub const CHECK: &[Column] = columns!(api::Check, [("Check", name), ("Outcome", outcome), ("Detail", detail)]);

/// The only columns that may wrap; ids and hashes stay whole so that they can be copied.
const PROSE: [&str; 10] =
    ["Example", "Text", "Conclusion", "Data", "Detail", "Message", "Preview", "Reason", "Summary", "Problem"];

const QUICK: Duration = Duration::from_millis(400);

#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct Closed;

/// Writes text that is already harmless. Unlike `print!`, this reports a closed pipe instead of panicking.
pub fn raw(text: impl AsRef<[u8]>) -> Result<()> {
    match io::stdout().write_all(text.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Closed.into()),
        written => Ok(written?),
    }
}

pub fn line(text: &str) -> Result<()> {
    raw(harmless(text) + "\n")
}

/// A remark for the person at the terminal, kept out of what a script reads.
pub fn note(text: &str) {
    // There is nowhere left to report a failure to write to standard error.
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

/// Shows a spinner on a terminal while the work lasts, unless it is quick.
pub async fn waiting<T>(what: &'static str, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    if let Ok(done) = tokio::time::timeout(QUICK, &mut work).await {
        return done;
    }
    let spinner = ProgressBar::new_spinner().with_message(what).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    work.await
}

pub fn json(value: &Value) -> Result<()> {
    raw(harmless_json(&format!("{value:#}\n")))
}

/// Escapes what JSON lets through but a terminal would act on. The text still parses to the same value.
pub fn harmless_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for (character, hidden) in mark_hidden(json) {
        if hidden {
            safe.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            safe.push(character);
        }
    }
    safe
}

/// One labelled line for each field that has a value.
pub fn record(value: &Value, fields: &[Column]) -> Result<()> {
    let width = fields.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    for field @ (label, _) in fields {
        let text = shown(value, field);
        if !text.is_empty() {
            line(&format!("{label:width$}  {text}"))?;
        }
    }
    Ok(())
}

/// A titled table of a member that is a list, or nothing if that is empty.
pub fn section(title: &str, value: &Value, rows: Member, columns: &[Column]) -> Result<()> {
    let Some(rows) = rows.of(value).as_array().filter(|rows| !rows.is_empty()) else {
        return Ok(());
    };
    line("")?;
    line(title)?;
    table(columns, rows.iter().map(|row| cells(row, columns)).collect())
}

/// A section that is all of a reply, and so says when it is empty.
pub fn section_or(none: &str, title: &str, value: &Value, rows: Member, columns: &[Column]) -> Result<()> {
    if rows.rows(value).next().is_none() { line(none) } else { section(title, value, rows, columns) }
}

pub fn table(columns: &[Column], rows: Vec<Vec<String>>) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(columns.iter().map(|(heading, _)| heading.to_uppercase())).add_rows(rows);
    for (column, (heading, _)) in table.column_iter_mut().zip(columns) {
        column.set_padding((0, 2));
        column.set_constraint(if PROSE.contains(heading) {
            ColumnConstraint::LowerBoundary(comfy_table::Width::Fixed(30))
        } else {
            ColumnConstraint::ContentWidth
        });
    }
    raw(table.trim_fmt() + "\n")
}

pub fn cells(row: &Value, columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| harmless(&shown(row, column))).collect()
}

/// Times are shown in the local zone, but what someone wrote is shown as written.
fn shown(row: &Value, (heading, member): &Column) -> String {
    let text = text(member.of(row));
    if PROSE.contains(heading) { text } else { times::localized(text) }
}

/// A JSON value as a person would write it.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for (character, hidden) in mark_hidden(text) {
        // A line end or tab could pass for a row or column of ours.
        if hidden || character.is_control() {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}
