//! A tool's members. Each is described with one plain type, and taken also in the forms that hosts and models send.

use quarterdeck_protocol::{json::screen, limits};
use rmcp::model::JsonObject;
use serde::de::IgnoredAny;
use serde_json::{Number, Value, json};

use crate::base::{Error, Result};

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Number,
    Count,
    Flag,
    List,
    /// Described as an object, though any JSON is taken.
    Data,
}

#[derive(Clone, Copy)]
pub struct Member {
    name: &'static str,
    kind: Kind,
    about: &'static str,
    is_required: bool,
}

pub const fn optional(name: &'static str, kind: Kind, about: &'static str) -> Member {
    Member { name, kind, about, is_required: false }
}

pub const fn required(name: &'static str, kind: Kind, about: &'static str) -> Member {
    Member { name, kind, about, is_required: true }
}

pub fn schema(members: &[Member]) -> JsonObject {
    let properties: JsonObject = members.iter().map(|member| (member.name.into(), member.schema())).collect();
    let required: Vec<_> = members.iter().filter(|member| member.is_required).map(|member| member.name).collect();
    let mut schema =
        JsonObject::from_iter([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    schema.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
    schema
}

/// The arguments in the types that the API takes, without those that say nothing.
pub fn read(members: &[Member], mut given: JsonObject) -> Result<JsonObject> {
    let mut read = JsonObject::new();
    given.retain(|_, value| !value.is_null());
    if let Some(unknown) = given.keys().find(|name| members.iter().all(|member| member.name != *name)) {
        let known: Vec<_> = members.iter().map(|member| member.name).collect();
        return Err(Error::invalid(format!("This tool takes {}, and no `{unknown}`.", known.join(", "))));
    }
    for member in members {
        match given.remove(member.name).filter(|value| !member.is_blank(value)) {
            Some(value) => drop(read.insert(member.name.into(), member.read(value)?)),
            None if member.is_required => return Err(Error::invalid(format!("`{}` is missing.", member.name))),
            None => {}
        }
    }
    Ok(read)
}

impl Member {
    fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Kind::Text => json!({"type": "string"}),
            Kind::Number => json!({"type": "number"}),
            Kind::Count => json!({"type": "integer"}),
            Kind::Flag => json!({"type": "boolean"}),
            Kind::List => json!({"type": "array", "items": {"type": "string"}}),
            Kind::Data => json!({"type": "object", "additionalProperties": true}),
        };
        schema["description"] = self.about.into();
        schema
    }

    /// Models fill a member that they do not need with empty text, and a host that sends all as text writes `null`.
    fn is_blank(&self, value: &Value) -> bool {
        match (self.kind, value.as_str().map(str::trim)) {
            (Kind::Data, _) | (_, None) => false,
            (Kind::Text, Some(text)) => text.is_empty(),
            (_, Some(text)) => text.is_empty() || text == "null",
        }
    }

    fn read(&self, value: Value) -> Result<Value> {
        let (read, wanted) = match self.kind {
            Kind::Text => (text(&value).map(Value::from), "text"),
            Kind::Number => (number(&value).and_then(Number::from_f64).map(Value::from), "a number"),
            Kind::Count => (count(&value), "a whole number, 1 or more"),
            Kind::Flag => (flag(&value), "true or false"),
            Kind::List => (list(value), "a list of text, such as [\"one\", \"two\"]"),
            Kind::Data => return data(value),
        };
        read.ok_or_else(|| Error::invalid(format!("`{}` must be {wanted}.", self.name)))
    }
}

/// Some hosts turn text that looks like a number, such as a cursor, into one.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn number(value: &Value) -> Option<f64> {
    text(value)?.trim().parse().ok()
}

fn count(value: &Value) -> Option<Value> {
    number(value).filter(|number| *number >= 1.0 && number.fract() == 0.0).map(|number| (number as u64).into())
}

fn flag(value: &Value) -> Option<Value> {
    text(value)?.trim().to_lowercase().parse::<bool>().ok().map(Value::from)
}

fn list(value: Value) -> Option<Value> {
    let entries: Vec<String> = match value.as_str().map(str::trim) {
        Some(text) if text.starts_with('[') => serde_json::from_str(text).ok()?,
        Some(single) => vec![single.into()],
        None => serde_json::from_value(value).ok()?,
    };
    Some(entries.into())
}

/// Text that spells an object or a list is that. Any other text is the data itself.
fn data(value: Value) -> Result<Value> {
    let is_spelled = |text: &&str| text.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let Some(spelled) = value.as_str().map(str::trim).filter(is_spelled) else { return Ok(value) };
    screen(spelled.as_bytes(), limits::JSON_DEPTH)?;
    serde_json::from_str(spelled).map_err(|error| Error::invalid(format!("`data`: {error}.")))
}
