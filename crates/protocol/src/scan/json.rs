//! Walks JSON text with no tree and no recursion, so any depth is read.

use std::borrow::Cow;

use super::{
    Hit, Kind, Scan,
    found::{self, Found},
    kits, numbers, secrets,
};
use crate::limits;

/// Stands in a path for what must not or need not be shown.
const HIDDEN: &str = "…";

/// One level of the path to a value.
enum Step<'a> {
    Index(usize),
    /// `None` while its name is still to come.
    Member(Option<Cow<'a, str>>),
}

pub fn scan(scan: &mut Scan, at: &str, json: &str) {
    let bytes = json.as_bytes();
    let mut kits = kits_in(scan, json).into_iter().peekable();
    let mut steps = Vec::new();
    // The string before this one, which may say what it is.
    let mut label = Cow::Borrowed("");
    let mut start = 0;
    while let Some(byte) = bytes.get(start) {
        let mut end = start + 1;
        match byte {
            b'{' => steps.push(Step::Member(None)),
            b'[' => steps.push(Step::Index(0)),
            b'}' | b']' => drop(steps.pop()),
            b',' => match steps.last_mut() {
                Some(Step::Index(index)) => *index += 1,
                Some(Step::Member(name)) => *name = None,
                None => {}
            },
            b'"' => {
                let text;
                (text, end) = string(json, start);
                let is_name = matches!(steps.last(), Some(Step::Member(None)));
                if let Some(Step::Member(name @ None)) = steps.last_mut() {
                    *name = Some(text.clone());
                }
                for found in scan.find(&text, if is_name { "" } else { &label }, 0) {
                    scan.keep(found.kind, |scan| {
                        let span = if is_name { None } else { found.span(&text) };
                        Hit { span, ..found.hit(&text, path(scan, at, &steps)) }
                    });
                }
                while let Some(kit) = kits.next_if(|kit| kit.range.start < end) {
                    if kit.range.end > end {
                        let around = &steps[..steps.len().saturating_sub(1)];
                        scan.keep(kit.kind, |scan| kit.hit(json, path(scan, at, around)));
                    }
                }
                // In `{"name": "Authorization", "value": …}` the label is the member before.
                if !(is_name && text.eq_ignore_ascii_case("value")) {
                    label = text;
                }
            }
            b'-' | b'0'..=b'9' => {
                end += bytes[end..].iter().take_while(|byte| is_in_number(**byte)).count();
                let number = &json[start..end];
                for found in cards_in(number) {
                    scan.keep(found.kind, |scan| found.hit(number, path(scan, at, &steps)));
                }
            }
            _ => {}
        }
        start = end;
    }
}

/// A kit may be a list of words, which no one string holds.
fn kits_in(scan: &Scan, json: &str) -> Vec<Found> {
    let mut found = Vec::new();
    kits::find(json, scan.is_ours, &mut found);
    found::drop_overlaps(&mut found);
    // A name and most of the phrase in its value can pass the checksum too. That value gives its own hit.
    found.retain(|found| found.kind == Kind::OwnSecret || json[found.range.clone()].matches('"').count() > 2);
    found.sort_by_key(|found| found.range.start);
    found
}

fn cards_in(number: &str) -> Vec<Found> {
    let mut found = Vec::new();
    if number.bytes().all(|byte| byte.is_ascii_digit()) {
        numbers::find(number, &mut found);
    }
    found
}

fn is_in_number(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')
}

/// The text of the string that opens at `start`, and where it ends.
fn string(json: &str, start: usize) -> (Cow<'_, str>, usize) {
    let bytes = json.as_bytes();
    let mut at = start + 1;
    let mut has_escapes = false;
    while let Some(offset) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += offset;
        if bytes[at] == b'"' {
            // Half of a surrogate pair cannot be unescaped. Such a string is scanned as it is written.
            let unescaped = has_escapes.then(|| serde_json::from_str(&json[start..=at]).ok()).flatten();
            return (unescaped.map_or(Cow::Borrowed(&json[start + 1..at]), Cow::Owned), at + 1);
        }
        has_escapes = true;
        at += 2;
    }
    (Cow::Borrowed(&json[start + 1..]), json.len())
}

fn path(scan: &Scan, at: &str, steps: &[Step]) -> String {
    let mut path = at.to_owned();
    for step in steps {
        if path.len() > limits::HIT_PATH_BYTES {
            return path + HIDDEN;
        }
        match step {
            Step::Index(index) => path += &format!("[{index}]"),
            Step::Member(name) => {
                if !path.is_empty() {
                    path.push('.');
                }
                path += name.as_deref().filter(|name| can_show(scan, name)).unwrap_or(HIDDEN);
            }
        }
    }
    path
}

/// Looks afresh, since a name's own hit may have come after the last that is kept.
fn can_show(scan: &Scan, name: &str) -> bool {
    if name.chars().nth(limits::NAME_CHARS).is_some() {
        return false;
    }
    let mut found = secrets(name, "", &|_| false);
    scan.watcher.find(name, 0, &mut found);
    found.is_empty()
}
