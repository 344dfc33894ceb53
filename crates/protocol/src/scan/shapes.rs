//! Secrets that are known by their shape: private keys, API keys, passwords in URLs and bearer tokens.
//!
//! Each shape is searched for alone, and none reads on past the start of its own next match. That keeps the time linear.

use std::sync::{LazyLock, OnceLock};

use base64::prelude::*;
use regex::bytes::{Regex, RegexSet};

use super::{
    Kind,
    found::{Found, Shown},
};
use crate::limits;

/// Where a word begins, in a log or a query string too.
const EDGE: &str = r"(?:\b|_|\\[nrt]|%[0-9A-F]{2})";
/// Between a name and its value, in a shell, a header, a config file or quoted JSON.
const IS: &str = r#"[\s"'\\:=>|]+"#;
/// Between the lines of a key, which may be quoted, commented out or escaped.
const BREAK: &str = r#"(?:[\s"',>#]|\\+[nrt"])"#;
const BASE64: &str = r"[A-Za-z0-9+/=]";
const PEM_BEGIN: &str = r"---- ?BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-----?";

/// What each is called, how many characters its mask leaves, and its pattern.
const API_KEYS: [(&str, usize, &str); 25] = [
    ("AWS access key", 4, r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b"),
    ("GitHub token", 4, r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}"),
    ("GitLab token", 4, r"gl(?:pat|dt|rt|ptt|cbt|oas|agent)-[\w-]{20,}"),
    ("Slack token", 4, r"(?:xox[abeprs]|xapp)-\d+-[A-Za-z0-9-]{16,}"),
    ("Slack webhook", 15, r"hooks\.slack\.com/(?:services|workflows|triggers)/[A-Z0-9/]{12,}/[A-Za-z0-9]{20,}"),
    ("Discord webhook", 7, r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{40,}"),
    ("Stripe secret key", 8, r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}"),
    ("Webhook signing secret", 6, r"whsec_[A-Za-z0-9+/]{24,}"),
    ("Google API key", 4, r"AIza[\w-]{35}"),
    ("Google OAuth secret", 4, r"GOCSPX-[\w-]{24,}|ya29\.[\w.-]{40,}"),
    ("Anthropic API key", 7, r"sk-ant-[a-z]+\d\d-[\w-]{32,}"),
    ("OpenRouter API key", 6, r"sk-or-v1-[0-9a-f]{64}"),
    ("OpenAI API key", 3, r"sk-(?:(?:proj|svcacct|admin)-[\w-]{32,}|[A-Za-z0-9]{32,})"),
    ("Groq API key", 4, r"gsk_[A-Za-z0-9]{48,}"),
    ("xAI API key", 4, r"xai-[A-Za-z0-9]{60,}"),
    ("Hugging Face token", 3, r"hf_[A-Za-z0-9]{34,}"),
    ("npm token", 4, r"npm_[A-Za-z0-9]{36,}"),
    ("PyPI token", 5, r"pypi-AgE[\w-]{50,}"),
    ("SendGrid API key", 3, r"SG\.[\w-]{22}\.[\w-]{43}"),
    ("Docker Hub token", 9, r"dckr_[po]at_[\w-]{24,}"),
    ("DigitalOcean token", 4, r"do[opr]_v1_[0-9a-f]{64}"),
    ("Shopify token", 6, r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}"),
    ("Vault token", 4, r"hv[sbr]\.[A-Za-z0-9]{6}[\w-]{18,}"),
    ("Tailscale key", 6, r"tskey-[a-z]+-[A-Za-z0-9]+-[A-Za-z0-9]{20,}"),
    ("Databricks token", 4, r"dapi[0-9a-f]{32}\b"),
];

static SHAPES: LazyLock<Shapes> = LazyLock::new(Shapes::new);

struct Shapes {
    list: Vec<Shape>,
    /// Tells in one pass which of them are worth a search.
    any: RegexSet,
    /// Matches a text that ends in the name of one.
    labels: RegexSet,
}

struct Shape {
    kind: Kind,
    what: &'static str,
    shown: usize,
    /// The name that must stand before it, if its own look is not enough.
    label: Option<&'static str>,
    /// The secret is the first group, or else the whole match.
    pattern: String,
    regex: OnceLock<Regex>,
    is_real: fn(&str) -> bool,
}

/// In JSON a value's name is another string, which `label` gives.
pub fn find(text: &str, label: &str, found: &mut Vec<Found>) {
    let shapes = &*SHAPES;
    if label.len() <= limits::NAME_CHARS && shapes.labels.is_match(label.as_bytes()) {
        shapes.search(&format!("{label} {text}"), label.len() + 1, found);
    }
    shapes.search(text, 0, found);
}

impl Shapes {
    fn new() -> Self {
        let list: Vec<Shape> = private_keys().into_iter().chain(api_keys()).chain(passwords_and_tokens()).collect();
        let any = RegexSet::new(list.iter().map(|shape| &shape.pattern));
        let labels = RegexSet::new(list.iter().filter_map(|shape| shape.label).map(|label| format!("(?-u){label}$")));
        Self { any: any.expect("our patterns compile"), labels: labels.expect("our labels compile"), list }
    }

    /// Reports what lies after `from`, counting from there.
    fn search(&self, text: &str, from: usize, found: &mut Vec<Found>) {
        if !self.any.is_match(text.as_bytes()) {
            return;
        }
        for shape in self.any.matches(text.as_bytes()).into_iter().map(|index| &self.list[index]) {
            let regex = shape.regex.get_or_init(|| Regex::new(&shape.pattern).expect("our patterns compile"));
            let matches = regex.captures_iter(text.as_bytes());
            let ranges = matches.map(|groups| groups.get(1).unwrap_or(groups.get_match()).range());
            let real = ranges.filter(|range| range.start >= from && text.get(range.clone()).is_some_and(shape.is_real));
            found.extend(real.map(|range| Found {
                kind: shape.kind,
                what: shape.what,
                range: range.start - from..range.end - from,
                shown: Shown::First(shape.shown),
            }));
        }
    }
}

impl Shape {
    fn new(kind: Kind, what: &'static str, shown: usize, pattern: &str) -> Self {
        let is_real = |secret: &str| !is_crossed_out(secret);
        Self { kind, what, shown, label: None, pattern: format!("(?-u){pattern}"), regex: OnceLock::new(), is_real }
    }

    fn labelled(kind: Kind, what: &'static str, label: &'static str, value: &str) -> Self {
        Self { label: Some(label), ..Self::new(kind, what, 0, &format!("{label}{IS}{value}")) }
    }
}

fn private_keys() -> [Shape; 4] {
    let header = format!(r"(?:Proc-Type|DEK-Info|Version|Comment):(?:-?[^\n\\-])*{BREAK}+");
    let material = format!("{BASE64}{{32,}}(?:{BREAK}+{BASE64}{{32,}})*");
    let end = format!("(?:{BREAK}|{BASE64})*-----? ?END [A-Z0-9 ]*-----?");
    let pem = format!("-?{PEM_BEGIN}{BREAK}*(?:{header})*{material}(?:{end})?");
    let putty = format!(r"Private-Lines: \d+{BREAK}+({material})");
    let age = "(?i:AGE-SECRET-KEY-(?:PQ-)?1[A-Z0-9]{58,})";
    let shapes = [
        Shape::new(Kind::PrivateKey, "Private key", 10, &pem),
        // A key that JSON holds as a list of lines.
        Shape::labelled(Kind::PrivateKey, "Private key", PEM_BEGIN, &format!("({BASE64}{{32,}})")),
        Shape::new(Kind::PrivateKey, "PuTTY private key", 0, &putty),
        Shape::new(Kind::PrivateKey, "age secret key", 14, age),
    ];
    shapes.map(|shape| Shape { is_real: |key| key.split_whitespace().any(|line| !is_crossed_out(line)), ..shape })
}

fn api_keys() -> impl Iterator<Item = Shape> {
    let prefixed =
        API_KEYS.map(|(what, shown, pattern)| Shape::new(Kind::ApiKey, what, shown, &format!("{EDGE}({pattern})")));
    let aws = "(?i:secret[_ .-]?access[_ .-]?key|aws[_ .-]?secret(?:[_ .-]?key)?)";
    let azure = "(?i:account_?key|shared_?access_?key|storage_(?:access_)?key)";
    prefixed.into_iter().chain([
        Shape::labelled(Kind::ApiKey, "AWS secret key", aws, "([A-Za-z0-9+/]{40,})"),
        Shape::labelled(Kind::ApiKey, "Azure access key", azure, "([A-Za-z0-9+/]{43,}==?)"),
    ])
}

fn passwords_and_tokens() -> [Shape; 4] {
    let url = r#":\\?/\\?/[^\s/:?#"\[]*:([^\s/"]+)@[\w\[$<{]"#;
    let jwt = format!(r"{EDGE}(eyJ[\w-]{{10,}}\.eyJ[\w-]{{4,}}\.[\w-]{{16,}})");
    let bearer = format!(r"{EDGE}(?i:bearer)(?:\s+|%20)([\w.~+/-]{{15,}}[\w~+/-]=*)");
    let basic = format!(r"(?i:basic)\s+({BASE64}{{4,}})");
    [
        Shape { is_real: is_password, ..Shape::new(Kind::UrlPassword, "Password in a URL", 0, url) },
        Shape::new(Kind::BearerToken, "JSON Web Token", 3, &jwt),
        Shape { is_real: is_token, ..Shape::new(Kind::BearerToken, "Bearer token", 0, &bearer) },
        Shape { is_real: is_login, ..Shape::labelled(Kind::BearerToken, "Basic login", "(?i:authorization)", &basic) },
    ]
}

fn is_crossed_out(secret: &str) -> bool {
    secret.contains("xxxxxxxx") || secret.contains("XXXXXXXX")
}

fn is_password(text: &str) -> bool {
    const STAND_INS: [&str; 8] = ["password", "passwd", "pass", "pwd", "pw", "token", "redacted", "yourpassword"];
    let is_between = |open, close| text.starts_with(open) && text.ends_with(close);
    let is_bracketed =
        [("<", ">"), ("{", "}"), ("[", "]"), ("${", "}"), ("$(", ")"), ("#{", "}"), ("%", "%"), ("%(", ")s")]
            .into_iter()
            .any(|(open, close)| is_between(open, close));
    let is_name = |name: &str| {
        name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
            || name.chars().all(|c| c.is_ascii_lowercase() || c == '_')
    };
    let is_variable = text == "%s" || text.strip_prefix('$').is_some_and(is_name);
    let is_masked = text.chars().all(|c| "*xX.•…".contains(c));
    let is_stand_in = STAND_INS.contains(&text.replace(['_', '-', '*'], "").to_ascii_lowercase().as_str());
    // As in `http://host:8080,ann@example.org`.
    let after_digits = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = after_digits.len() < text.len() && after_digits.starts_with([',', ';', '|', '?', '\\', '\'']);
    !(is_bracketed || is_variable || is_masked || is_stand_in || is_port)
}

/// Prose and placeholders are words of one case, or capitalised. A token mixes in digits, or changes case often.
fn is_token(text: &str) -> bool {
    let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
    let humps =
        text.as_bytes().array_windows().filter(|[one, next]| one.is_ascii_lowercase() && next.is_ascii_uppercase());
    (has_digit || humps.count() >= 4) && !is_crossed_out(text)
}

fn is_login(encoded: &str) -> bool {
    let decoded = BASE64_STANDARD_NO_PAD.decode(encoded.trim_end_matches('='));
    decoded.is_ok_and(|login| login.contains(&b':'))
}
