//! Reading items from CSV as spreadsheets save it.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord, Trim};
use serde_json::Value;

use super::{Fault, Line};
use crate::{item::Kind, json, limits};

const COLUMNS: [&str; 9] =
    ["kind", "id", "type", "conclusion", "confidence", "supported_by", "data", "workspace", "scope"];

fn column(heading: &str) -> String {
    heading
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

fn is_header(record: &StringRecord) -> bool {
    let has = |name: &str| record.iter().any(|cell| cell.len() < 32 && column(cell) == name);
    (has("conclusion") && has("confidence")) || (has("type") && has("data"))
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        // The reader lets an unclosed quote swallow the rest of the file, and then swallows this last row too.
        .from_reader(text.as_bytes().chain(&b"\n\0"[..]))
        .into_records()
}

/// Hands over each item with its line's number. The header's own row says which delimiter the file uses.
pub fn read<E: From<Fault>>(text: &str, mut take: impl FnMut(u64, Line) -> Result<(), E>) -> Result<(), E> {
    let has_header = |delimiter: &u8| {
        records(text, *delimiter).take(limits::IMPORT_TITLE_ROWS + 1).flatten().any(|record| is_header(&record))
    };
    let no_header = "The file has no header row with `conclusion` and `confidence`, or with `type` and `data`. As JSON Lines, it must begin with `{`.";
    let delimiter = b",;\t|".iter().copied().find(has_header).ok_or(Fault { line: None, why: no_header.into() })?;
    let mut columns = None;
    let mut number = 1;
    let mut counted = 0;
    for record in records(text, delimiter) {
        let record = record.map_err(|error| Fault::at(number, error))?;
        // The reader's own line count is off after CRLF and empty lines.
        let before = record.position().map_or(0, |position| position.byte() as usize).min(text.len());
        let start = before + text.as_bytes()[before..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        number += text[counted..start].replace("\r\n", "\n").matches(['\r', '\n']).count() as u64;
        counted = start;
        let at_fault = |why| Fault::at(number, why);
        match &columns {
            _ if record.as_slice() == "\0" => break,
            _ if record.as_slice().contains('\0') => return Err(Fault::at(number, "A quote is never closed.").into()),
            _ if is_header(&record) => columns = Some(header(&record).map_err(at_fault)?),
            Some(columns) if record.iter().any(|cell| !cell.is_empty()) => {
                take(number, row(columns, &record).map_err(at_fault)?)?
            }
            _ => {}
        }
    }
    Ok(())
}

fn header(record: &StringRecord) -> Result<Vec<String>, String> {
    let columns: Vec<_> = record.iter().map(column).collect();
    for (at, name) in columns.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        if !COLUMNS.contains(&name.as_str()) {
            return Err(format!("The column \"{}\" is unknown. The columns are {}.", &record[at], COLUMNS.join(", ")));
        }
        if columns[..at].contains(name) {
            return Err(format!("The column `{name}` appears twice."));
        }
    }
    Ok(columns)
}

fn row(columns: &[String], record: &StringRecord) -> Result<Line, String> {
    let mut line = Line::default();
    for (at, cell) in record.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let text = Some(cell.to_owned());
        match columns.get(at).map_or("", String::as_str) {
            "kind" => line.kind = Some(kind(cell)?),
            "id" => line.id = text,
            "type" => line.r#type = text,
            "conclusion" => line.conclusion = Some(cell.replace("\r\n", "\n")),
            "confidence" => line.confidence = Some(confidence(cell)?),
            "supported_by" => {
                line.supported_by = Some(
                    cell.split([' ', ',', ';', '|', '\r', '\n']).filter(|id| !id.is_empty()).map(Into::into).collect(),
                )
            }
            "data" => line.data = Some(data(cell)?),
            "workspace" => line.workspace = text,
            "scope" => line.scope = text,
            _ => {
                return Err(format!(
                    "Cell {} (\"{cell:.40}\") has no column. Put quotes around any cell that holds the delimiter.",
                    at + 1
                ));
            }
        }
    }
    Ok(line)
}

fn kind(cell: &str) -> Result<Kind, String> {
    [Kind::Belief, Kind::Event]
        .into_iter()
        .find(|kind| kind.name().eq_ignore_ascii_case(cell))
        .ok_or_else(|| format!("`kind` is \"{cell:.40}\", not belief or event."))
}

/// A number from 0 to 1 has no thousands, so its comma can only be a decimal one.
fn confidence(cell: &str) -> Result<f64, String> {
    let digits = cell.trim_start_matches('\'').replace(',', ".");
    // Scaling the text, not the number, gives exactly what the plain spelling would.
    let plain = digits.strip_suffix('%').map_or(digits.clone(), |percent| format!("{}e-2", percent.trim()));
    plain
        .parse()
        .ok()
        .filter(|number| (0.0..=1.0).contains(number))
        .ok_or_else(|| format!("`confidence` is \"{cell:.40}\", not a number from 0 to 1 or a percentage."))
}

/// JSON if it opens like an object, and otherwise text.
fn data(cell: &str) -> Result<Value, String> {
    if !cell.starts_with('{') {
        return Ok(cell.replace("\r\n", "\n").into());
    }
    json::parse(cell.as_bytes()).map_err(|refusal| format!("`data`: {refusal}"))
}
