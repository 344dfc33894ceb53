//! OpenSSH's allowed-signers file: the keys that an auditor knows to be people's own.

use std::{str::FromStr, sync::LazyLock};

use jiff::Timestamp;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use wildmatch::WildMatch;

use super::{NAMESPACE, PersonKey};
use crate::Time;

const EXPECTED: &str = "Expected a name, in double quotes if it has spaces; then any options, joined by commas with no spaces; \
    then a key such as ssh-ed25519 AAAA\u{2026}";

/// Names, options if any, and the key. A comment may follow.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let line = r#"^(?:"([^"]*)"|(\S+))\s+(?:((?:[^\s"]|"[^"]*")+)\s+)??((?:ssh|ecdsa|sk)-\S+)\s+(\S+)"#;
    Regex::new(line).expect("the pattern is valid")
});
static OPTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([^,=]+)(?:=(?:"([^"]*)"|([^,]*)))?"#).expect("the pattern is valid"));

/// One line: a key, and whose it is.
#[derive(Debug)]
pub struct Allowed {
    names: String,
    pub key: PersonKey,
    pub valid_after: Option<Time>,
    valid_before: Option<Time>,
}

#[derive(Debug)]
pub struct Signers(Vec<Allowed>);

/// Whether a list of patterns, of which `!` marks exceptions, holds the name. Case counts no more than it does in the crew.
fn lists(patterns: &str, name: &str) -> bool {
    let (whole, name): (String, String) = (patterns.nfc().collect(), name.nfc().collect());
    let matches = |pattern: &str| WildMatch::new_case_insensitive(pattern).matches(&name);
    let patterns = || whole.split(',');
    // A name may itself hold a comma.
    (whole.eq_ignore_ascii_case(&name) || patterns().any(matches))
        && !patterns().filter_map(|pattern| pattern.strip_prefix('!')).any(matches)
}

/// `YYYYMMDD`, perhaps with `HHMM` or `HHMMSS`, always in UTC.
fn time(text: &str) -> Result<Time, String> {
    let digits = text.trim_end_matches(['Z', 'z']);
    let whole = [8, 12, 14].contains(&digits.len()).then(|| format!("{digits:0<14}"));
    let time = whole.and_then(|whole| Timestamp::strptime("%Y%m%d%H%M%S%z", whole + "+0000").ok());
    time.map(Time::from).ok_or_else(|| format!("{text} is not a time such as 20261231."))
}

impl Allowed {
    /// Nothing for a key that is allowed only in other namespaces.
    fn parse(line: &str) -> Result<Option<Self>, String> {
        let parts = LINE.captures(line).ok_or(EXPECTED)?;
        let part = |number| parts.get(number).map_or("", |part| part.as_str());
        let (mut valid_after, mut valid_before) = (None, None);
        for option in OPTION.captures_iter(part(3)) {
            let value = option.get(2).or(option.get(3)).map_or("", |value| value.as_str());
            match option[1].to_ascii_lowercase().as_str() {
                "namespaces" if lists(value, NAMESPACE) => {}
                "namespaces" => return Ok(None),
                "valid-after" => valid_after = Some(time(value)?),
                "valid-before" => valid_before = Some(time(value)?),
                "cert-authority" => return Err("Certificates are not supported. List each person's key.".into()),
                _ => return Err(format!("{} is not an option. Put a name with spaces in double quotes.", &option[1])),
            }
        }
        let key = format!("{} {}", part(4), part(5)).parse().map_err(|refusal: crate::Refusal| refusal.message)?;
        Ok(Some(Self { names: [part(1), part(2)].concat(), key, valid_after, valid_before }))
    }

    pub fn holds_at(&self, time: Time) -> bool {
        self.valid_after.is_none_or(|after| after <= time) && self.valid_before.is_none_or(|before| time <= before)
    }
}

impl FromStr for Signers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut allowed = Vec::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if !line.is_empty() && !line.starts_with('#') {
                allowed.extend(Allowed::parse(line).map_err(|fault| format!("Line {number}: {fault}"))?);
            }
        }
        if allowed.is_empty() {
            return Err(format!("It allows no key in the namespace {NAMESPACE}."));
        }
        Ok(Self(allowed))
    }
}

impl Signers {
    pub fn of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Allowed> {
        self.0.iter().filter(move |allowed| lists(&allowed.names, name))
    }

    /// As they are written.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|allowed| allowed.names.as_str())
    }

    /// The names on lines that match none of these people.
    pub fn strangers_to(&self, people: &[&str]) -> Vec<&str> {
        let mut strangers: Vec<_> =
            self.names().filter(|names| !people.iter().any(|person| lists(names, person))).collect();
        strangers.dedup();
        strangers
    }

    /// A person's line. The characters that a pattern would read otherwise stand as `?`.
    pub fn line(name: &str, key: &PersonKey, since: Option<Time>) -> String {
        let since = since.map(|since| Timestamp::from(since).strftime(",valid-after=\"%Y%m%d%H%M%SZ\"").to_string());
        let name = name.replace(['"', ',', '*', '!'], "?");
        format!("\"{name}\" namespaces=\"{NAMESPACE}\"{} {key}", since.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::identity::keys::SigningKey;

    fn key() -> PersonKey {
        PersonKey::of(&SigningKey::from_bytes(&[3; 32]))
    }

    #[test]
    fn a_line_is_read_with_its_quotes_options_and_comment() {
        let text = format!(
            "# Reviewers\r\n{}\r\nbo,r*,!rex\tvalid-after=\"20260701\",namespaces=\"git,quarterdeck\" {} Bo's ssh-key laptop\ncy namespaces=\"git\" {}",
            Signers::line("Lima, Ana", &key(), Some(Time::default())),
            key(),
            key()
        );
        let signers: Signers = text.parse().unwrap();
        let count = |name| signers.of(name).count();
        assert_eq!(["lima, ana", "Bo", "Ria", "Rex", "cy"].map(count), [1, 1, 1, 0, 0]);
        let as_typed: Signers = format!("\"Nu\u{301}n\u{303}ez, Jo\" {}", key()).parse().unwrap();
        assert_eq!(as_typed.of("N\u{fa}\u{f1}ez, Jo").count(), 1);
        let bo = signers.of("bo").next().unwrap();
        assert!(bo.holds_at("2026-07-01T00:00:00Z".parse().unwrap()));
        assert!(!bo.holds_at("2026-06-30T23:59:59Z".parse().unwrap()));
    }

    #[test]
    fn a_line_that_could_be_misread_is_refused() {
        for (line, cause) in [
            (format!("Ana Lima {}", key()), "double quotes"),
            (key().to_string(), "Expected a name"),
            (format!("ana {}", &key().to_string()[..40]), "whole public key"),
            (format!("ana valid-after=2026 {}", key()), "not a time"),
            ("# nobody".into(), "no key"),
        ] {
            let fault = line.parse::<Signers>().unwrap_err();
            assert!(fault.contains(cause), "{line}: {fault}");
        }
    }
}
