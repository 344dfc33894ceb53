//! RFC 8785 output, and input that has only one reading.

use std::{borrow::Cow, collections::HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Code, Refusal, limits};

pub fn canonical(value: &impl Serialize) -> String {
    serde_json_canonicalizer::to_string(value).expect("our values have string keys and finite numbers")
}

pub fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("our values have string keys")
}

/// Parses JSON that [`screen`] lets through.
pub fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Refusal> {
    screen(bytes, limits::JSON_DEPTH)?;
    Ok(serde_json::from_slice(bytes)?)
}

/// Refuses deep nesting, duplicate members, and integers whose digits the canonical form would
/// change: the last two let different messages share one signature. Syntax is left to the parser.
pub fn screen(bytes: &[u8], max_depth: usize) -> Result<(), Refusal> {
    let mut open: Vec<HashSet<Cow<[u8]>>> = Vec::new();
    let mut last_string: &[u8] = &[];
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let mut end = at + 1;
        match byte {
            b'{' | b'[' if open.len() == max_depth => {
                return Err(Code::TooLarge.because(format!("The JSON nests deeper than {max_depth} levels.")));
            }
            b'{' | b'[' => open.push(HashSet::new()),
            b'}' | b']' => drop(open.pop()),
            b'"' => {
                end = string_end(bytes, end);
                last_string = &bytes[at..end];
            }
            b':' => {
                let name = member_name(std::mem::take(&mut last_string))?;
                // The parser reads such a member's string as more JSON, which nothing would have screened.
                Code::Malformed
                    .unless(!name.starts_with(b"\"$serde_json::private::"), "A member has a reserved name.")?;
                if let Some(name) = open.last_mut().and_then(|names| names.replace(name)) {
                    let name = String::from_utf8_lossy(&name);
                    return Err(Code::Malformed.because(format!("The member {name} appears twice.")));
                }
            }
            b'0'..=b'9' => {
                end += bytes[end..].iter().take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
                screen_number(&bytes[at..end])?;
            }
            _ => {}
        }
        at = end;
    }
    Ok(())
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
