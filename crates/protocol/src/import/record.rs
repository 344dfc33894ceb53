//! Making a line of one record's values, as people type them.

use serde_json::{Map, Value};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{
    Field, Line, Reader,
    columns::{Purpose, plain},
};
use crate::{item, item::Kind, limits};

/// The type of an event that is a whole record, with no type of its own.
const RECORD: &str = "record";

/// Text as it is kept, so that it is the same whichever system saved it.
pub(super) fn tidy(text: &str) -> String {
    let text = text.trim().replace("\r\n", "\n").replace('\r', "\n");
    if is_nfc(&text) { text } else { text.nfc().collect() }
}

/// One value of a record, with the place of its column.
pub(super) type Cell = (usize, Field, Value);

impl Reader {
    pub(super) fn object(&mut self, members: Map<String, Value>, purpose: Purpose) -> Result<Line, String> {
        let place =
            |(name, value): (&String, &Value)| Ok((self.columns.place(name)?, value.is_string() || value.is_null()));
        let places: Vec<_> = members.iter().map(place).collect::<Result<_, String>>()?;
        let plan = self.columns.plan(&places, purpose)?;
        let cells = places.iter().zip(&plan).zip(members).map(|((place, field), (_, value))| (place.0, *field, value));
        let line = self.line(cells.collect(), &plan)?;
        if purpose == Purpose::Item { self.complete(line, &plan) } else { Ok(line) }
    }

    pub(super) fn line(&mut self, mut cells: Vec<Cell>, plan: &[Field]) -> Result<Line, String> {
        let mut line = Line::default();
        let mut data = Vec::new();
        let mut details = Vec::new();
        // The column that is named for the text comes after any that say whom it is about.
        cells.sort_by_key(|(place, field, _)| {
            *field == Field::Conclusion && self.columns.list[*place].is_named_for(*field)
        });
        let has_text = cells.iter().any(|(_, field, value)| *field == Field::Conclusion && !value.is_null());
        for (place, field, value) in cells.into_iter().filter(|cell| !cell.2.is_null()) {
            self.columns.list[place].note_example(&value);
            let is_empty = value == "" || value.as_object().is_some_and(Map::is_empty);
            match field {
                Field::Data => data.push((place, value)),
                _ if is_empty && field != Field::Conclusion => {}
                Field::Details if has_text => details.push((place, value)),
                _ => {
                    let is_kept = self.set(&mut line, place, field, &value);
                    let column = &mut self.columns.list[place];
                    column.left_out += u64::from(!is_kept.map_err(|why| format!("`{:.80}` {why}", column.name))?);
                }
            }
        }
        line.data = self.gathered(data, plan, Field::Data).map(Into::into);
        line.details = self.gathered(details, plan, Field::Details).map(Into::into);
        Ok(line)
    }

    /// The values of a field that many columns may share, by name. A lone column that is named for it needs none.
    fn gathered(&self, mut values: Vec<(usize, Value)>, plan: &[Field], field: Field) -> Option<Value> {
        let column = &self.columns.list[values.first()?.0];
        let is_meant = column.is_named_for(field) || field == Field::Data && column.mapped.is_some();
        if is_meant && plan.iter().filter(|planned| **planned == field).count() == 1 {
            return values.pop().map(|(_, value)| value);
        }
        Some(values.into_iter().map(|(place, value)| (self.columns.list[place].name.clone(), value)).collect())
    }

    /// Returns whether the value was kept.
    fn set(&mut self, line: &mut Line, place: usize, field: Field, value: &Value) -> Result<bool, String> {
        match field {
            Field::Conclusion => {
                let parts: Vec<_> = line.conclusion.take().into_iter().chain([words(value)?]).collect();
                line.conclusion = Some(parts.join(": "));
            }
            Field::Confidence => line.confidence = Some(confidence(&words(value)?)?),
            Field::Type => line.r#type = Some(label(value)?),
            Field::Workspace => line.workspace = Some(label(value)?),
            Field::Scope => line.scope = Some(label(value)?),
            Field::SupportedBy => line.supported_by = ids(value)?,
            Field::Id => {
                line.id = words(value).ok();
                return Ok(line.id.is_some());
            }
            Field::Kind => {
                let named = words(value).unwrap_or_default();
                line.kind =
                    [Kind::Belief, Kind::Event].into_iter().find(|kind| kind.name().eq_ignore_ascii_case(&named));
                return Ok(line.kind.is_some());
            }
            Field::OriginalDate => {
                let column = &self.columns.list[place];
                let text = words(value).unwrap_or_default();
                line.original_date = self.dates.read(&text).map_err(|why| format!("is \"{text:.40}\", {why}"))?;
                line.date_may_change = ["updated", "modified"].iter().any(|word| plain(&column.name).contains(word));
                if line.original_date.is_none() && (column.is_certain() || has_year(&text)) {
                    let fix = "Write it as 2026-12-31, or map the column to ignore.";
                    return Err(format!("is \"{text:.40}\", not a date since 1970. {fix}"));
                }
                return Ok(line.original_date.is_some());
            }
            Field::Data | Field::Details | Field::Ignore => return Ok(false),
        }
        Ok(true)
    }

    /// Refuses a line that is neither a belief nor an event.
    pub(super) fn complete(&mut self, mut line: Line, plan: &[Field]) -> Result<Line, String> {
        let is_reasoned = line.conclusion.is_some() || line.confidence.is_some() || !line.supported_by.is_empty();
        let expects_belief = line.data.is_none() && plan.contains(&Field::Conclusion) && !plan.contains(&Field::Data);
        let kind = line.kind.unwrap_or(if is_reasoned || expects_belief { Kind::Belief } else { Kind::Event });
        if kind == Kind::Event && !plan.contains(&Field::Type) {
            line.r#type = Some(RECORD.into());
            self.remarks.whole_records += 1;
        }
        match kind {
            _ if line.data.is_some() && (is_reasoned || kind == Kind::Belief) => {
                Err("An item has either `data`, as an event, or a `conclusion`, as a belief.".into())
            }
            Kind::Belief if !plan.contains(&Field::Conclusion) => {
                Err("`conclusion` is missing. Map the column that holds the text to it.".into())
            }
            Kind::Belief if line.conclusion.is_none() => {
                let column = self.columns.list.iter().find(|column| column.field == Field::Conclusion);
                let name = column.map_or("", |column| &column.name);
                Err(format!("`conclusion` is missing: \"{name:.80}\" is empty. Fill it in, or delete the record."))
            }
            Kind::Event if line.data.is_none() => Err("`data` is missing.".into()),
            Kind::Event if line.r#type.is_none() => Err("`type` is missing.".into()),
            _ => Ok(line),
        }
    }
}

fn has_year(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4 && digits.starts_with(['1', '2']))
}

fn words(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(tidy(text)),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err("is neither text nor a number. To leave it out, map it to ignore.".into()),
    }
}

fn label(value: &Value) -> Result<String, String> {
    let too_long =
        || format!("must be 1 to {} characters on one line. To leave it out, map it to ignore.", limits::NAME_CHARS);
    Some(words(value)?).filter(|text| item::is_label(text)).ok_or_else(too_long)
}

fn ids(value: &Value) -> Result<Vec<String>, String> {
    if let Value::Array(ids) = value {
        return ids.iter().map(words).collect();
    }
    Ok(words(value)?.split([' ', ',', ';', '|', '\n']).filter(|id| !id.is_empty()).map(Into::into).collect())
}

/// A number from 0 to 1 has no thousands, so its comma can only be a decimal one.
fn confidence(cell: &str) -> Result<f64, String> {
    let digits = cell.trim_start_matches('\'').replace(',', ".");
    // Scaling the text, not the number, gives exactly what the plain spelling would.
    let plain = digits.strip_suffix('%').map_or(digits.clone(), |percent| format!("{}e-2", percent.trim()));
    plain.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or_else(|| {
        format!("is \"{cell:.40}\". A confidence is a number from 0 to 1 or a percentage, or is left empty.")
    })
}
