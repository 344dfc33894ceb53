//! Reading JSON by its shape: a record on each line, a list of them, or an object that wraps such lists.
//!
//! Only one record at a time is parsed, since parsed JSON takes many times the memory of its text.

use std::fmt;

use serde::{
    Deserialize, Deserializer as _,
    de::{self, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Deserializer, Map, Value, value::RawValue};

use super::{
    Chunk, EXPORT_VERSION, Entry, Fault, Field, Format, Line, LineCounter, Reader, Sink,
    columns::{Purpose, guess},
    graph,
    record::tidy,
};
use crate::{json, limits};

/// Members under which programs list their records.
const LISTS: [&str; 10] =
    ["results", "memories", "entities", "relations", "items", "records", "beliefs", "events", "facts", "notes"];

type Take<'a, 't> = &'t mut dyn FnMut(&str, &'a RawValue) -> Result<(), Fault>;

struct Parts<'a, 't> {
    take: Take<'a, 't>,
    fault: &'t mut Option<Fault>,
}

impl<'a> Parts<'a, '_> {
    fn give<E: de::Error>(&mut self, name: &str, part: &'a RawValue) -> Result<(), E> {
        *self.fault = (self.take)(name, part).err();
        if self.fault.is_some() { Err(E::custom("stopped")) } else { Ok(()) }
    }
}

impl<'a> Visitor<'a> for Parts<'a, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut list: A) -> Result<(), A::Error> {
        while let Some(part) = list.next_element()? {
            self.give("", part)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> Result<(), A::Error> {
        while let Some((name, part)) = object.next_entry::<String, _>()? {
            self.give(&name, part)?;
        }
        Ok(())
    }
}

/// Hands over each element of a list, or each member of an object with its name, still as text.
pub(super) fn each_part<'a>(json: &'a str, take: Take<'a, '_>) -> Result<(), Fault> {
    let mut fault = None;
    let read = Deserializer::from_str(json).deserialize_any(Parts { take, fault: &mut fault });
    read.map_err(|error| fault.unwrap_or_else(|| malformed(json, &error)))
}

fn malformed(json: &str, error: &serde_json::Error) -> Fault {
    let said = error.to_string();
    let cause = said.split(" at line ").next().unwrap_or_default();
    let number = error.line().max(1);
    let line = json.lines().nth(number - 1).unwrap_or_default();
    let near = line[line.floor_char_boundary(error.column().saturating_sub(20))..].trim();
    Fault::at(number as u64, format!("This is not JSON: {cause}, near `{near:.40}`."))
}

fn is_list_of_records(name: &str, part: &RawValue) -> bool {
    LISTS.contains(&name) && part.get().starts_with('[')
}

fn is_wrapper(object: &str) -> Result<bool, Fault> {
    let mut has_list = false;
    let mut is_record = false;
    each_part(object, &mut |name, part| {
        has_list |= is_list_of_records(name, part);
        is_record |= matches!(guess(name), Some((Field::Conclusion | Field::Data, 0 | 1)));
        Ok(())
    })?;
    Ok(has_list && !is_record)
}

impl Reader {
    pub(super) fn json(&mut self, text: &str, sink: &mut Sink) -> Result<(), Fault> {
        let mut lines = LineCounter::new(text);
        let length = text.trim().len();
        let mut line_of = |part: &RawValue| lines.at(part.get().as_ptr().addr() - text.as_ptr().addr());
        let mut list = |reader: &mut Self, list: &RawValue, sink: &mut Sink| {
            if !list.get().starts_with('[') {
                return reader.record(list.get(), sink).map_err(|why| Fault::at(line_of(list), why));
            }
            let mut count = 0;
            each_part(list.get(), &mut |_, part| {
                count += 1;
                reader.record(part.get(), sink).map_err(|why| Fault::at(line_of(part), format!("Entry {count}: {why}")))
            })
        };
        for value in Deserializer::from_str(text).into_iter::<&RawValue>() {
            let value = value.map_err(|error| malformed(text, &error))?;
            let is_alone = value.get().len() == length;
            if !(is_alone && value.get().starts_with('{') && is_wrapper(value.get())?) {
                list(self, value, sink)?;
                continue;
            }
            self.format = Format::Json;
            each_part(value.get(), &mut |name, part| {
                if is_list_of_records(name, part) {
                    return list(self, part, sink);
                }
                let place = self.columns.place(name).map_err(Fault::whole)?;
                self.columns.list[place].left_out += u64::from(part.get() != "null");
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Parses JSON in which an integer that is too large to sign is text.
    pub(super) fn value(&mut self, text: &str) -> Result<Value, String> {
        json::parse(text.as_bytes()).or_else(|_| {
            let (text, count) = json::quote_large_integers(text);
            self.remarks.large_integers += count;
            json::parse(text.as_bytes()).map_err(|refusal| refusal.message)
        })
    }

    fn record(&mut self, text: &str, sink: &mut Sink) -> Result<(), String> {
        if text.len() > limits::REQUEST_BYTES {
            return Err(format!("It is over {} bytes long.", limits::REQUEST_BYTES));
        }
        let members = match self.value(text)? {
            Value::Object(members) => members,
            Value::String(words) => return sink.item(Line { conclusion: Some(tidy(&words)), ..Line::default() }),
            _ => return Err("An item is an object, or a sentence in quotes.".into()),
        };
        if members.get("export").is_some_and(Value::is_u64) {
            self.format = Format::Export;
            return sink.give(exported(members)?);
        }
        if graph::is_part(&members) {
            return self.graph_part(members, sink);
        }
        if members.contains_key("memory") && members.contains_key("hash") {
            self.format = Format::Mem0;
        }
        sink.item(self.object(with_value_unfolded(members), Purpose::Item)?)
    }
}

/// A line of our own export is taken exactly as it stands.
fn exported(members: Map<String, Value>) -> Result<Entry, String> {
    if members["export"] != EXPORT_VERSION {
        return Err("A later version wrote this export. Upgrade this ship.".into());
    }
    let entry = if members.contains_key("base64") {
        Chunk::deserialize(Value::Object(members)).map(Entry::Chunk)
    } else {
        Box::deserialize(Value::Object(members)).map(Entry::Item)
    };
    entry.map_err(|error| format!("This is not as an export writes it: {error}."))
}

/// An item of a LangGraph store has what it says under `value`.
fn with_value_unfolded(mut members: Map<String, Value>) -> Map<String, Value> {
    if members.contains_key("namespace")
        && members.get("value").is_some_and(Value::is_object)
        && let Some(Value::Object(value)) = members.remove("value")
    {
        members.extend(value.into_iter().map(|(name, value)| (format!("value.{name}"), value)));
    }
    members
}
