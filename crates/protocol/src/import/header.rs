//! Finding a table's header, which also says what its delimiter is.

use std::{cmp::Reverse, io::Read};

use csv::{ReaderBuilder, StringRecord, Trim};

use super::{
    Field,
    columns::{Columns, guess},
};
use crate::limits;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is looked for in this much of a file.
const START_BYTES: u64 = 2 * limits::REQUEST_BYTES as u64;
const HEADING_CHARS: usize = 100;

pub(super) struct Header {
    pub delimiter: u8,
    /// How many records stand above it.
    pub position: usize,
}

pub(super) fn records(bytes: impl Read, delimiter: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All).from_reader(bytes).into_records()
}

fn top(text: &str, delimiter: u8) -> Vec<StringRecord> {
    let start = text.as_bytes().take(START_BYTES);
    records(start, delimiter).take(limits::IMPORT_TITLE_ROWS + 1).map_while(Result::ok).collect()
}

pub(super) fn filled(record: &StringRecord) -> impl Iterator<Item = &str> {
    record.iter().filter(|cell| !cell.is_empty())
}

/// Whether a row names a belief's or an event's columns in our own words.
pub(super) fn is_plain(record: &StringRecord) -> bool {
    let has = |name: &str| record.iter().any(|cell| cell.len() < 32 && super::columns::plain(cell) == name);
    (has("conclusion") && has("confidence")) || (has("type") && has("data"))
}

pub(super) fn is_plain_in(text: &str) -> bool {
    DELIMITERS.iter().any(|delimiter| top(text, *delimiter).iter().any(is_plain))
}

/// How sure it is that a row is the header.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// It is as wide as any row, and holds only names.
    Wide,
    /// It names the text's column, and another that we know.
    Named,
    Plain,
}

fn likeness(record: &StringRecord, widest: usize, columns: &Columns) -> Option<(Likeness, usize)> {
    let width = filled(record).count();
    if is_plain(record) {
        return Some((Likeness::Plain, width));
    }
    let is_name = |cell: &str| cell.chars().count() <= HEADING_CHARS && !cell.contains('\n');
    if width > limits::IMPORT_COLUMNS || !filled(record).all(is_name) {
        return None;
    }
    let known: Vec<_> =
        filled(record).filter_map(|cell| columns.mapped(cell).or(guess(cell).map(|guess| guess.0))).collect();
    if known.len() > 1 && known.contains(&Field::Conclusion) {
        return Some((Likeness::Named, width));
    }
    // A column of row numbers often has no name.
    let is_wide = width + usize::from(width > 1 && record.get(0) == Some("")) >= widest;
    let is_label = |cell: &str| !cell.starts_with(|first: char| first.is_ascii_digit()) && cell.split(' ').count() <= 4;
    (is_wide && (!known.is_empty() || width > 1 && filled(record).all(is_label))).then_some((Likeness::Wide, width))
}

pub(super) fn find(text: &str, columns: &Columns) -> Option<Header> {
    let best_with = |delimiter: u8| {
        let rows = top(text, delimiter);
        // The usual width, which one row with a stray delimiter does not change.
        let mut widths: Vec<_> = rows.iter().map(|row| filled(row).count()).filter(|width| *width > 0).collect();
        widths.sort_unstable();
        let usual = *widths.get(widths.len() / 2)?;
        let ranked = rows.iter().enumerate().filter_map(|(position, row)| {
            let (likeness, width) = likeness(row, usual, columns)?;
            // Only a title stands above a header that nothing else marks out.
            let is_first = rows[..position].iter().all(|above| filled(above).count() < width);
            (is_first || likeness > Likeness::Wide).then_some((likeness, Reverse(position), width))
        });
        let (likeness, position, width) = ranked.max()?;
        Some(((likeness, position.0 == 0 && width > 1, width), Header { delimiter, position: position.0 }))
    };
    DELIMITERS.into_iter().rev().filter_map(best_with).max_by(|one, other| one.0.cmp(&other.0)).map(|best| best.1)
}
