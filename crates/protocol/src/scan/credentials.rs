//! The tokens, capabilities, invites and crew codes that a ship issues. None needs a word boundary.

use base64::prelude::*;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    Credential, IsOurs, Kind,
    found::{Found, Shown, is_escape},
};
use crate::{invite::Invite, limits};

const TOKEN: &str = "qd_";
const CAPABILITY: &str = "cap_";
const INVITE: &str = "qd1_";
const CREW_CODE: &str = "qdc1_";
const HEX_DIGITS: usize = 64;
/// `{"` and a letter, in base64.
const OBJECT_OPENING: [u8; 3] = *b"eyJ";

#[derive(Deserialize)]
struct CrewCode {
    secret: String,
}

pub fn find(text: &str, is_ours: IsOurs, found: &mut Vec<Found>) {
    let bytes = text.as_bytes();
    // A prefix and an opening never occur within the base64 of UTF-8, so each code ends before the next.
    // Going backwards tells where that is, and no text is decoded twice.
    let mut next_code = bytes.len();
    for body in memchr::memrchr_iter(b'_', bytes).map(|underscore| underscore + 1) {
        let precedes = |prefix: &&str| {
            body.checked_sub(prefix.len())
                .is_some_and(|start| bytes[start..body].eq_ignore_ascii_case(prefix.as_bytes()))
        };
        let Some(prefix) = [TOKEN, CAPABILITY, INVITE, CREW_CODE].into_iter().find(precedes) else { continue };
        let start = body - prefix.len();
        let read = match prefix {
            TOKEN | CAPABILITY => token(prefix, &text[body..]),
            _ if digits(&bytes[body..]).map(|(_, digit)| digit).take(3).eq(OBJECT_OPENING) => {
                let end = std::mem::replace(&mut next_code, start);
                bytes.get(body..end).and_then(|rest| code(prefix, rest))
            }
            _ => None,
        };
        if let Some((credential, length)) = read {
            let (kind, what) = judge(&credential, is_ours);
            found.push(Found { kind, what, range: start..body + length, shown: Shown::First(prefix.len()) });
        }
    }
}

pub fn judge(credential: &Credential, is_ours: IsOurs) -> (Kind, &'static str) {
    let (ours, kind, theirs) = match credential {
        Credential::Token(_) => ("This ship's token", Kind::BearerToken, "Quarterdeck token"),
        Credential::Capability(_) => ("This ship's capability", Kind::BearerToken, "Quarterdeck capability"),
        Credential::Invite(_) => ("This ship's invite", Kind::BearerToken, "Quarterdeck invite"),
        Credential::CrewCode(_) => ("This ship's crew code", Kind::BearerToken, "Quarterdeck crew code"),
        Credential::Kit(_) => ("This ship's recovery kit", Kind::RecoveryWords, "Recovery kit or seed phrase"),
    };
    if is_ours(credential) { (Kind::OwnSecret, ours) } else { (kind, theirs) }
}

/// The token that `rest` begins with, and its length there.
fn token(prefix: &str, rest: &str) -> Option<(Credential, usize)> {
    let hex = rest.get(..HEX_DIGITS).filter(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    let token = format!("{prefix}{}", hex.to_ascii_lowercase());
    let credential = if prefix == TOKEN { Credential::Token(token) } else { Credential::Capability(token) };
    Some((credential, HEX_DIGITS))
}

/// The same for a code. Other text may follow it with no gap, so only its JSON tells where it ends.
fn code(prefix: &str, rest: &[u8]) -> Option<(Credential, usize)> {
    let mut encoded: Vec<u8> = digits(rest).map(|(_, digit)| digit).collect();
    encoded.resize(encoded.len().next_multiple_of(4), b'A');
    let decoded = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?;
    let mut values = serde_json::Deserializer::from_slice(&decoded).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let json = &decoded[..values.byte_offset()];
    let line = BASE64_URL_SAFE_NO_PAD.encode(json);
    let (last, _) = digits(rest).take(line.len()).last()?;
    let credential = match prefix {
        INVITE => Credential::Invite(Box::new(Invite::from_line(&format!("{INVITE}{line}")).ok()?)),
        _ => Credential::CrewCode(serde_json::from_slice::<CrewCode>(json).ok()?.secret),
    };
    Some((credential, last + 1))
}

/// The base64url digits and their places, without what mail puts between them.
fn digits(bytes: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    let near = bytes.iter().copied().enumerate().take(limits::SECRET_BYTES);
    near.filter(move |(at, byte)| is_digit(*byte) && !is_escape(bytes, *at))
}
