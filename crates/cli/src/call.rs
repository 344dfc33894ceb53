//! One request to the API, built so that the user's text stays text in its path and query.

use anyhow::{Result, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quarterdeck_node::api;
use serde::Serialize;
use serde_json::{Map, Value, json};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone)]
pub struct Call {
    pub method: &'static str,
    pub body: Option<Value>,
    segments: Vec<String>,
    query: Vec<(String, String)>,
}

impl Call {
    pub fn get(segments: &[&str]) -> Self {
        Self::new("GET", segments)
    }

    pub fn post(segments: &[&str]) -> Self {
        Self::new("POST", segments)
    }

    pub fn put(segments: &[&str]) -> Self {
        Self::new("PUT", segments)
    }

    pub fn delete(segments: &[&str]) -> Self {
        Self::new("DELETE", segments)
    }

    fn new(method: &'static str, segments: &[&str]) -> Self {
        let segments = segments.iter().map(ToString::to_string).collect();
        Self { method, body: None, segments, query: Vec::new() }
    }

    /// Adds the members of one of the API's query types that have a value.
    pub fn query(mut self, query: impl Serialize) -> Self {
        self.query.extend(given_members(query).into_iter().map(|(name, value)| match value {
            Value::String(text) => (name, text),
            other => (name, other.to_string()),
        }));
        self
    }

    /// Asks for no more than this many rows.
    pub fn limit(self, limit: Option<u32>) -> Self {
        self.query(api::Page { limit, cursor: None })
    }

    /// Takes one of the API's request types.
    pub fn body(mut self, body: impl Serialize) -> Self {
        self.body = Some(given_members(body).into());
        self
    }

    pub fn target(&self) -> Result<String> {
        let mut target = String::from("/v1");
        for segment in &self.segments {
            // URLs give these a meaning of their own, even when escaped.
            ensure!(!matches!(segment.as_str(), "" | "." | ".."), "'{segment}' is not a name or an id.");
            target.push('/');
            target.extend(utf8_percent_encode(segment, RESERVED));
        }
        for (position, (name, value)) in self.query.iter().enumerate() {
            let separator = if position == 0 { '?' } else { '&' };
            target += &format!("{separator}{name}={}", utf8_percent_encode(value, RESERVED));
        }
        Ok(target)
    }
}

/// Null members are flags that were not given, so they are left out.
pub fn given_members(request: impl Serialize) -> Map<String, Value> {
    let Value::Object(mut members) = json!(request) else { return Map::new() };
    members.retain(|_, value| !value.is_null());
    members
}
