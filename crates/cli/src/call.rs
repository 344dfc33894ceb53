//! One request to the API, built so that the user's text stays text in its path and query.

use anyhow::{Result, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone)]
pub struct Call {
    pub method: &'static str,
    pub body: Option<Value>,
    segments: Vec<String>,
    query: Vec<(&'static str, String)>,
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

    pub fn query(mut self, name: &'static str, value: Option<impl ToString>) -> Self {
        self.query.extend(value.map(|value| (name, value.to_string())));
        self
    }

    /// Null members are flags that were not given, so they are left out.
    pub fn body(mut self, mut body: Value) -> Self {
        if let Some(members) = body.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        self.body = Some(body);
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
