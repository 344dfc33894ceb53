//! Samples that the scan takes for secrets. Each is built from parts, so that no file here looks as if it held one.

use base64::prelude::*;

fn filler(length: usize) -> String {
    "Sample0Only1".chars().cycle().take(length).collect()
}

pub fn aws_key() -> String {
    ["AK", "IA", &filler(16).to_uppercase()].concat()
}

pub fn github_token() -> String {
    ["gh", "p_", &filler(36)].concat()
}

pub fn private_key() -> String {
    let fence = |edge: &str| format!("-----{edge} {} KEY-----", "PRIVATE");
    [fence("BEGIN"), filler(64), filler(64), filler(20), fence("END")].join("\n")
}

pub fn card_number() -> String {
    ["4242"; 4].join(" ")
}

pub fn iban() -> String {
    let account = 123_456_780_000_000_042_u128;
    // The check digits are worked out with `DE00`, as 131400, moved to the end.
    format!("DE{:02}{account}", 98 - (account * 1_000_000 + 131_400) % 97)
}

pub fn jwt() -> String {
    let parts = [r#"{"alg":"HS256","typ":"JWT"}"#, r#"{"sub":"sample"}"#, &filler(32)];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".")
}

pub fn url_with_password() -> String {
    format!("postgres://deploy:{}@db.example.org/ledger", filler(14))
}
