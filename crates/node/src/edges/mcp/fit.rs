//! Keeping results short. Whatever is cut says so in a member `cut`.

use quarterdeck_protocol::limits;
use serde_json::{Value, json};

use crate::base::{Error, Result};

/// What a result's rows or part may take, which leaves room for the members around them.
pub const BODY_BYTES: usize = limits::MCP_RESULT_BYTES - 1_000;
/// One of many rows, or an error.
pub const ROW_BYTES: usize = 2_000;
pub const SHORTENED: &str = "The longest lists and texts here were shortened to fit.";

pub fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// The named members, without those that are null or an empty list.
pub fn picked(record: &Value, members: &[&str]) -> Value {
    let says_something = |value: &Value| !value.is_null() && *value != json!([]);
    members.iter().map(|name| (*name, record[name].clone())).filter(|(_, value)| says_something(value)).collect()
}

/// The longest start of the text that takes no more than `room` bytes as a JSON string.
fn start(text: &str, room: usize) -> &str {
    let mut end = text.floor_char_boundary(room);
    while let over @ 1.. = size(&text[..end].into()).saturating_sub(room) {
        // No byte takes more than six when it is escaped.
        end = text.floor_char_boundary(end - over.div_ceil(6));
    }
    &text[..end]
}

/// The text, or its start and an ellipsis.
pub fn opening(text: &str, room: usize) -> String {
    let start = start(text, room);
    if start.len() == text.len() { text.into() } else { format!("{start}…") }
}

/// How many of the first rows fit together.
pub fn rows_within(rows: &[Value], room: usize) -> usize {
    let mut used = 0;
    let fits = |row: &&Value| {
        used += size(row) + 1;
        used <= room
    };
    rows.iter().take_while(fits).count()
}

/// Halves the largest list or text in a record until that fits. `how` tells the reader so.
pub fn shortened(mut record: Value, room: usize, how: &str) -> Value {
    if size(&record) > room {
        record["cut"] = how.into();
        while size(&record) > room && halve_largest(&mut record) {}
    }
    record
}

fn halve_largest(value: &mut Value) -> bool {
    match value {
        Value::String(text) if text.len() > 16 => {
            text.truncate(text.floor_char_boundary(text.len() / 2));
            text.push('…');
            true
        }
        Value::Array(entries) if entries.len() > 1 => {
            entries.truncate(entries.len() / 2);
            true
        }
        Value::Array(entries) => entries.iter_mut().any(halve_largest),
        Value::Object(members) => {
            let mut members: Vec<_> = members.values_mut().collect();
            members.sort_by_cached_key(|member| size(member));
            members.into_iter().rev().any(halve_largest)
        }
        _ => false,
    }
}

/// The cursor of a list or text that these tools page by themselves.
pub fn position(cursor: Option<&Value>, is_within: impl Fn(usize) -> bool) -> Result<usize> {
    let Some(cursor) = cursor.and_then(Value::as_str) else { return Ok(0) };
    let position = cursor.parse().ok().filter(|position| is_within(*position));
    position.ok_or_else(|| Error::invalid("`cursor` is not one that this tool gave."))
}

/// A record that fits, whole. Of any other, `part` gives the piece of its JSON that begins at the cursor.
pub fn in_parts(record: Value, cursor: Option<&Value>, part: impl FnOnce(&str) -> Value) -> Result<Value> {
    let text = record.to_string();
    if text.len() <= limits::MCP_RESULT_BYTES && cursor.is_none() {
        return Ok(record);
    }
    let from = position(cursor, |position| text.is_char_boundary(position))?;
    let piece = start(&text[from..], BODY_BYTES - 1_000);
    let end = from + piece.len();
    let mut result = part(piece);
    result["next"] = (end < text.len()).then(|| end.to_string()).into();
    result["cut"] = format!("Bytes {from} to {end} of {}. Pass `next` as `cursor` for the rest.", text.len()).into();
    Ok(result)
}
