use base64::prelude::*;
use fastrand::Rng;
use proptest::{collection::vec, prelude::*, sample};
use quarterdeck_protocol::{
    Hash,
    identity::kit::Kit,
    limits,
    scan::{Credential, Hit, Kind, Scan, Scanner, Watchlist},
};
use serde_json::{Value, json};

use super::check;
use crate::support::secrets;

/// One template to a line, model-written. Those that begin with a brace are JSON, and `fill` knows the `<slots>`.
pub(super) const NOTES: &str = include_str!("scan_notes.txt");

fn scanner() -> Scanner {
    Scanner::new(&Watchlist { words: vec!["Projekt Möwe".into()], patterns: vec![r"\bPRJ-\d{4}\b".into()] }).unwrap()
}

fn hits(scanner: &Scanner, work: impl FnOnce(&mut Scan)) -> Vec<Hit> {
    let mut scan = scanner.begin(&|credential| matches!(credential, Credential::Token(_)));
    work(&mut scan);
    scan.finish()
}

fn file_hits(scanner: &Scanner, bytes: &[u8], piece_sizes: &[usize]) -> Vec<Hit> {
    let mut rest = bytes;
    let mut sizes = piece_sizes.iter().cycle();
    let next = || {
        let piece = rest.split_off(..rest.len().min(*sizes.next().unwrap()));
        Ok::<_, ()>(piece.filter(|piece| !piece.is_empty()).map(<[u8]>::to_vec))
    };
    hits(scanner, |scan| scan.file("file", next).unwrap())
}

fn kinds(hits: &[Hit]) -> Vec<Kind> {
    hits.iter().map(|hit| hit.kind).collect()
}

fn samples() -> impl Strategy<Value = (Kind, String)> {
    sample::select(vec![
        (Kind::OwnSecret, format!("qd_{}", hex::encode(Hash::of("token").0))),
        (Kind::PrivateKey, secrets::private_key()),
        (Kind::ApiKey, secrets::aws_key()),
        (Kind::ApiKey, secrets::github_token()),
        (Kind::UrlPassword, secrets::url_with_password()),
        (Kind::BearerToken, secrets::jwt()),
        (Kind::RecoveryWords, Kit::from_entropy(Hash::of("kit").0).words().join(" ")),
        (Kind::CardNumber, secrets::card_number()),
        (Kind::Iban, secrets::iban()),
        (Kind::Watchword, "PROJEKT MÖWE".into()),
        (Kind::Watchword, "PRJ-1234".into()),
    ])
}

/// A text with one secret in it.
fn planted() -> impl Strategy<Value = (Kind, String)> {
    let prose = "[a-zé語😀 ,.\n\"\\\\]{0,60}";
    (samples(), prose, "[ \n\t(\"=]", "[ \n\t)\",]", prose)
        .prop_map(|((kind, secret), before, open, close, after)| (kind, [before, open, secret, close, after].concat()))
}

#[test]
fn a_secret_is_found_once_at_any_depth() {
    let scanner = scanner();
    check((planted(), any::<bool>(), vec(any::<bool>(), 0..200)), |((kind, text), is_name, levels)| {
        let in_text = hits(&scanner, |scan| scan.text("data", &text));
        assert_eq!(kinds(&in_text), [kind]);
        let innermost = if is_name { json!({&text: 1}) } else { json!(text) };
        let nest =
            |inner, is_list| if is_list { format!("[null, {inner}]") } else { format!(r#"{{"a":{inner},"b":2}}"#) };
        let data = levels.into_iter().fold(innermost.to_string(), nest);
        let in_json = hits(&scanner, |scan| scan.json("data", &data));
        assert_eq!(kinds(&in_json), [kind]);
        assert_eq!(in_json[0].span, in_text[0].span.filter(|_| !is_name));
        assert!(in_json[0].at["data".len()..].chars().all(|c| ".a[1]…".contains(c)), "{}", in_json[0].at);
    });
}

#[test]
fn a_secret_is_found_once_however_its_file_is_split() {
    let scanner = scanner();
    let seam = limits::SCAN_WINDOW_BYTES - limits::SECRET_BYTES;
    let offsets = prop_oneof![4 => 0..300_usize, 1 => seam - 200..seam];
    let piece_sizes = vec(prop_oneof![1..40_usize, 1..limits::CHUNK_BYTES], 1..4);
    check((planted(), offsets, piece_sizes, any::<bool>()), |((kind, text), offset, piece_sizes, is_utf16)| {
        let (start, _) = hits(&scanner, |scan| scan.text("text", &text))[0].span.unwrap();
        let line = 1 + offset + text.chars().take(start as usize).filter(|c| *c == '\n').count();
        let file = format!("\u{feff}{}{text}{}", "\n".repeat(offset), " ".repeat(limits::SECRET_BYTES));
        let bytes = if is_utf16 { file.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { file.into_bytes() };
        let found = file_hits(&scanner, &bytes, &piece_sizes);
        assert_eq!(kinds(&found), [kind]);
        assert_eq!(found[0].line, Some(line as u64));
    });
}

#[test]
fn no_input_makes_the_scan_panic() {
    let scanner = scanner();
    let cut = (samples(), any::<sample::Index>())
        .prop_map(|((_, secret), at)| secret.chars().take(at.index(secret.len() + 1)).collect::<String>());
    let marks = r#"(qd1_|qdc1_|cap_|eyJ|Bearer |AccountKey|[\\"{}\[\],:_ n4é-]){1,8}"#;
    check((vec(prop_oneof![cut, marks, any::<String>()], 0..30), vec(any::<u8>(), 0..9)), |(parts, noise)| {
        let text = parts.concat();
        for hit in hits(&scanner, |scan| scan.text("text", &text)) {
            assert!(hit.span.is_some_and(|(start, end)| start < end && end as usize <= text.chars().count()));
        }
        hits(&scanner, |scan| scan.json("data", &text));
        hits(&scanner, |scan| scan.json("data", &json!({&text: parts}).to_string()));
        file_hits(&scanner, &[&noise, text.as_bytes(), &noise].concat(), &[7]);
    });
}

#[test]
fn under_one_in_a_hundred_ordinary_notes_gets_a_hit() {
    let scanner = Scanner::new(&Watchlist::default()).unwrap();
    let mut rng = Rng::with_seed(1);
    let mut held = Vec::new();
    for template in NOTES.lines().cycle().take(2_000) {
        let note = fill(template, &mut rng);
        let found = hits(&scanner, |scan| match note.starts_with('{') {
            true => scan.json("data", &note.parse::<Value>().expect(&note).to_string()),
            false => scan.text("conclusion", &note),
        });
        held.extend(found.first().map(|hit| format!("{}: {note}", hit.what)));
    }
    println!("{} of 2,000 notes got a hit: {held:#?}", held.len());
    assert!(held.len() < 20);
}

/// Leaves what is not a slot, such as `<password>`, as it is.
pub(super) fn fill(template: &str, rng: &mut Rng) -> String {
    let mut parts = template.split('<');
    let mut note = parts.next().unwrap().to_owned();
    for (name, rest) in parts.map(|part| part.split_once('>').unwrap()) {
        note += &slot(name, rng).unwrap_or_else(|| format!("<{name}>"));
        note += rest;
    }
    note
}

fn slot(name: &str, rng: &mut Rng) -> Option<String> {
    const DIGITS: &str = "0123456789";
    const BASE58: &str = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
    if let Some(length) = name.strip_prefix('d').and_then(|length| length.parse::<usize>().ok()) {
        return Some(drawn(&DIGITS[1..], 1, rng) + &drawn(DIGITS, length - 1, rng));
    }
    let one_of = |templates: &[&str], rng: &mut Rng| fill(templates[rng.usize(..templates.len())], rng);
    let bytes = |length: usize, rng: &mut Rng| (0..length).map(|_| rng.u8(..)).collect::<Vec<_>>();
    Some(match name {
        "n" => rng.u32(2..60).to_string(),
        "name" => one_of(&["Ann", "Bogdan", "Chidi", "Renée", "Yuki", "Farah"], rng),
        "city" => one_of(&["Frankfurt", "Lagos", "São Paulo", "Osaka", "Leeds"], rng),
        "service" => one_of(&["billing", "auth-proxy", "search", "risk-engine", "keyserver"], rng),
        "mail" => one_of(&["ann@example.org", "ops+<n>@example.com"], rng),
        "order" => one_of(&["#<d6>", "ORD-<d10>", "<d12>", "SO<d8>", "2026-<d7>"], rng),
        "phone" => one_of(&["+49 30 <d8>", "(<d3>) <d3>-<d4>", "+44 20 <d4> <d4>", "+86<d11>", "0049<d11>"], rng),
        "amount" => one_of(&["$<d3>.<d2>", "€<d2>,<d3>.<d2>", "<d1> <d3> <d3> kr", "GBP <d5>"], rng),
        "ups" => fill("1Z<code><d10>", rng),
        "usps" => fill("9400 <d4> <d4> <d4> <d4> <d2>", rng),
        "date" => format!("2026-{:02}-{:02}", rng.u8(1..13), rng.u8(1..29)),
        "time" => format!("{:02}:{:02}", rng.u8(..24), rng.u8(..60)),
        "iso" => fill("<date>T<time>:<n>.<d3>Z", rng),
        "seconds" => rng.u64(1_600_000_000..1_900_000_000).to_string(),
        "ms" => fill("<seconds><d3>", rng),
        "us" => fill("<seconds><d6>", rng),
        "ns" => fill("<seconds><d9>", rng),
        "float" => (rng.f64() * 10_f64.powi(rng.i32(0..3))).to_string(),
        "ip" => format!("10.{}.{}.{}", rng.u8(..), rng.u8(..), rng.u8(..)),
        "mac" => bytes(6, rng).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"),
        "hex4" => hex::encode(bytes(2, rng)),
        "short" => hex::encode(bytes(4, rng)),
        "hex16" => hex::encode(bytes(8, rng)),
        "md5" => hex::encode(bytes(16, rng)),
        "git" => hex::encode(bytes(20, rng)),
        "sha" => hex::encode(bytes(32, rng)),
        "uuid" => fill("<short>-<hex4>-<hex4>-<hex4>-<hex4><short>", rng),
        "did" => one_of(&["did:probos:<md5>", "did:key:<multikey>", "did:web:example.org:<service>"], rng),
        "multikey" => format!("z6Mk{}", drawn(BASE58, 44, rng)),
        "alnum" => drawn(BASE58, 24, rng),
        "code" => drawn("ABCDEFGHJKLMNPQRSTUVWXYZ0123456789", 6, rng),
        "bech" => drawn("023456789acdefghjklmnpqrstuvwxyz", 58, rng),
        "b64" => BASE64_STANDARD_NO_PAD.encode(bytes(32, rng)),
        "b64url" => BASE64_URL_SAFE_NO_PAD.encode(bytes(32, rng)),
        "blob" => BASE64_STANDARD.encode(bytes(rng.usize(60..900), rng)),
        _ => return None,
    })
}

fn drawn(alphabet: &str, length: usize, rng: &mut Rng) -> String {
    (0..length).map(|_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())])).collect()
}
