//! RFC 8785 output, and input that has only one reading.

mod canonical;

use std::borrow::Cow;

pub use canonical::canonical;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Code, Refusal, limits};

pub fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("our values have string keys")
}

/// An object with one member left out, without copying it.
pub(crate) struct Without<'a>(pub Option<&'a Map<String, Value>>, pub &'a str);

impl Serialize for Without<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.into_iter().flatten().filter(|(name, _)| *name != self.1))
    }
}

/// Parses JSON that [`screen`] lets through.
pub fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Refusal> {
    screen(bytes, limits::JSON_DEPTH)?;
    Ok(serde_json::from_slice(bytes)?)
}

/// Refuses deep nesting, duplicate members, and integers whose digits the canonical form would
/// change: the last two let different messages share one signature. Syntax is left to the parser.
pub fn screen(bytes: &[u8], max_depth: usize) -> Result<(), Refusal> {
    // The members of all open objects, and where each one's begin.
    let mut names = Vec::new();
    let mut open = Vec::new();
    let mut last_string: &[u8] = &[];
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let mut end = at + 1;
        match byte {
            b'{' | b'[' if open.len() == max_depth => {
                return Err(Code::TooLarge.because(format!("The JSON nests deeper than {max_depth} levels.")));
            }
            b'{' | b'[' => open.push(names.len()),
            b'}' | b']' => {
                let first = open.pop().unwrap_or_default();
                refuse_repeats(&mut names[first..])?;
                names.truncate(first);
            }
            b'"' => {
                end = string_end(bytes, end);
                last_string = &bytes[at..end];
            }
            b':' if !last_string.is_empty() => {
                let name = member_name(std::mem::take(&mut last_string))?;
                // The parser reads such a member's string as more JSON, which nothing would have screened.
                Code::Malformed
                    .unless(!name.starts_with(b"\"$serde_json::private::"), "A member has a reserved name.")?;
                names.push(name);
            }
            b'0'..=b'9' => {
                end = number_end(bytes, end);
                screen_number(&bytes[at..end])?;
            }
            _ => {}
        }
        at = end;
    }
    Ok(())
}

/// Puts quotes around each integer that [`screen`] would refuse, and counts them.
pub fn quote_large_integers(json: &str) -> (String, u64) {
    let bytes = json.as_bytes();
    let mut quoted = String::new();
    let mut count = 0;
    let mut copied = 0;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let mut end = at + 1;
        match byte {
            b'"' => end = string_end(bytes, end),
            b'-' | b'0'..=b'9' => {
                end = number_end(bytes, end);
                if screen_number(json[at..end].trim_start_matches('-').as_bytes()).is_err() {
                    quoted.extend([&json[copied..at], "\"", &json[at..end], "\""]);
                    copied = end;
                    count += 1;
                }
            }
            _ => {}
        }
        at = end;
    }
    (quoted + &json[copied..], count)
}

fn number_end(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..].iter().take_while(|byte| b"0123456789.eE+-".contains(byte)).count()
}

fn refuse_repeats(names: &mut [Cow<[u8]>]) -> Result<(), Refusal> {
    names.sort_unstable();
    match names.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => {
            Err(Code::Malformed.because(format!("The member {} appears twice.", String::from_utf8_lossy(&pair[0]))))
        }
        None => Ok(()),
    }
}

fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    bytes.len()
}

/// A quoted name with its escapes resolved, since `"a"` and `"\u0061"` are one member.
fn member_name(quoted: &[u8]) -> Result<Cow<'_, [u8]>, Refusal> {
    if !quoted.contains(&b'\\') {
        return Ok(Cow::Borrowed(quoted));
    }
    let name: String = serde_json::from_slice(quoted)?;
    Ok(Cow::Owned(format!("\"{name}\"").into_bytes()))
}

fn screen_number(token: &[u8]) -> Result<(), Refusal> {
    // A double holds every integer of up to 15 digits.
    if token.len() <= 15 || !token.iter().all(u8::is_ascii_digit) {
        return Ok(());
    }
    let number: f64 = serde_json::from_slice(token)?;
    if canonical(&number).as_bytes() == token {
        return Ok(());
    }
    let digits = String::from_utf8_lossy(token);
    Err(Code::Malformed.because(format!("The integer {digits} is too large to sign exactly; send it as a string.")))
}
