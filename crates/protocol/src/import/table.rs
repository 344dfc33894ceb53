//! Reading items from CSV as spreadsheets save it.

use std::io::Read;

use csv::StringRecord;
use serde_json::Value;

use super::{
    Fault, Field, Line, LineCounter, Reader, Sink,
    columns::{Purpose, guess, plain},
    header::{self, filled},
    record::tidy,
};
use crate::limits;

const NO_HEADER: &str =
    "The file has no header row that names its columns, such as `conclusion`, and is neither JSON nor Markdown.";
/// Rows by which the text's column is told, where no name tells it.
const SAMPLE_ROWS: usize = 50;

/// The header in force, with the place and the field of each column.
struct Layout {
    headings: StringRecord,
    places: Vec<usize>,
    plan: Vec<Field>,
}

impl Reader {
    pub(super) fn table(&mut self, text: &str, sink: &mut Sink) -> Result<(), Fault> {
        let is_long = |line: &str| line.len() > limits::REQUEST_BYTES;
        if let Some(at) = text.lines().position(|line| is_long(line) && line.split('\r').any(is_long)) {
            return Err(Fault::at(at as u64 + 1, format!("It is over {} bytes long.", limits::REQUEST_BYTES)));
        }
        let found = header::find(text, &self.columns).ok_or_else(|| Fault::whole(NO_HEADER))?;
        let mut layout: Option<Layout> = None;
        let mut lines = LineCounter::new(text);
        // The reader lets an unclosed quote swallow the rest of the file, and then swallows this last row too.
        let records = header::records(text.as_bytes().chain(&b"\n\0"[..]), found.delimiter);
        for (position, record) in records.enumerate() {
            let record = record.map_err(|error| Fault::at(lines.number, error))?;
            // The reader's own line count is off after CRLF and empty lines.
            let before = record.position().map_or(0, |position| position.byte() as usize).min(text.len());
            let breaks = text.as_bytes()[before..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            let number = lines.at(before + breaks);
            let at_fault = |why| Fault::at(number, why);
            match &layout {
                _ if record.as_slice() == "\0" => break,
                _ if record.as_slice().contains('\0') => return Err(Fault::at(number, "A quote is never closed.")),
                // A table that was copied from a chat has a fence of backticks around it.
                _ if filled(&record).next().is_none() || record.len() == 1 && record[0].starts_with("```") => {}
                Some(layout) if layout.headings == record => {}
                _ if position == found.position || header::is_plain(&record) => {
                    let below = header::records(&text.as_bytes()[before..], found.delimiter).skip(1);
                    layout = Some(self.layout(record, below.take(SAMPLE_ROWS).flatten()).map_err(at_fault)?);
                }
                Some(layout) => self.row(layout, &record).and_then(|line| sink.item(line)).map_err(at_fault)?,
                None => self.remarks.title_rows += 1,
            }
        }
        Ok(())
    }

    fn layout(&mut self, headings: StringRecord, sample: impl Iterator<Item = StringRecord>) -> Result<Layout, String> {
        // Cells past the last heading have no column, which is how a stray delimiter shows.
        let width =
            headings.iter().enumerate().filter(|(_, cell)| !cell.is_empty()).last().map_or(0, |last| last.0 + 1);
        let mut places = Vec::new();
        let mut known = Vec::new();
        for (at, heading) in headings.iter().take(width).enumerate() {
            let mut place =
                self.columns.place(&if heading.is_empty() { format!("column {}", at + 1) } else { tidy(heading) })?;
            if guess(heading).is_some() && known.contains(&plain(heading)) {
                return Err(format!("The column `{heading}` appears twice."));
            }
            if places.contains(&place) {
                place = self.columns.place(&format!("{heading} {}", at + 1))?;
            }
            known.push(plain(heading));
            places.push(place);
        }
        let names_text = |heading: &str| {
            let field = self.columns.mapped(heading).or(guess(heading).map(|guess| guess.0));
            matches!(field, Some(Field::Conclusion | Field::Data))
        };
        if !headings.iter().any(names_text) {
            self.take_wordiest(&places, sample);
        }
        let record: Vec<_> = places.iter().map(|place| (*place, true)).collect();
        Ok(Layout { plan: self.columns.plan(&record, Purpose::Item)?, places, headings })
    }

    /// Takes the column that holds sentences for the conclusion, if one does.
    fn take_wordiest(&mut self, places: &[usize], sample: impl Iterator<Item = StringRecord>) {
        let is_sentence =
            |cell: &&str| cell.split(' ').count() > 2 || cell.chars().filter(|c| *c > '\u{e00}').count() > 5;
        let mut lengths = vec![0; places.len()];
        for row in sample {
            for (length, cell) in lengths.iter_mut().zip(&row).filter(|(_, cell)| is_sentence(cell)) {
                *length += cell.len();
            }
        }
        let free = lengths
            .into_iter()
            .zip(places)
            .filter(|(length, place)| *length > 0 && self.columns.list[**place].is_unknown());
        if let Some((_, place)) = free.max() {
            self.columns.list[*place].take_for_conclusion();
            self.remarks.wordiest = Some(self.columns.list[*place].name.clone());
        }
    }

    fn row(&mut self, layout: &Layout, record: &StringRecord) -> Result<Line, String> {
        let mut cells = Vec::new();
        for (at, cell) in record.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let Some((place, field)) = layout.places.get(at).zip(layout.plan.get(at)) else {
                let fix = "Put quotes around any cell that holds the delimiter.";
                return Err(format!("Cell {} (\"{cell:.40}\") has no column. {fix}", at + 1));
            };
            let value = match field {
                Field::Data if cell.starts_with('{') => self.value(cell).map_err(|why| format!("`data`: {why}"))?,
                _ => Value::from(tidy(cell)),
            };
            cells.push((*place, *field, value));
        }
        let line = self.line(cells, &layout.plan)?;
        self.complete(line, &layout.plan)
    }
}
