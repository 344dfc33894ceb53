//! `qdctl scan`, and how findings are shown.

use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};
use quarterdeck_node::api;
use serde_json::Value;

use super::{given, one_of, replacing};
use crate::{
    call::Call,
    member::{Member, columns, member},
    output::{self, Column},
    session::Session,
};

/// The first is found only on the way out. The last four are never let out.
const ALL_KINDS: &[&str] = &[
    "other_ship",
    "private_key",
    "api_key",
    "url_password",
    "bearer_token",
    "recovery_words",
    "card_number",
    "iban",
    "watchword",
    "own_secret",
    "hidden_text",
    "addresses_model",
    "invisible_characters",
];
/// The kinds of finding that a rule can let out.
pub const KINDS: &[&str] = ALL_KINDS.split_at(ALL_KINDS.len() - 4).0;
/// The kinds of finding that an arriving share can have.
pub const ARRIVAL_KINDS: &[&str] = ALL_KINDS.split_at(1).1;

const FINDING: &[Column] = columns!(
    api::Finding,
    [
        ("Item", item_id),
        ("Kind", flat(hit).kind),
        ("Found", flat(hit).what),
        ("Masked", flat(hit).masked),
        ("In", flat(hit).at),
        ("Line", flat(hit).line)
    ]
);

const SETTINGS: &[Column] = columns!(
    api::ScanSettings,
    [
        ("Words", flat(settings).flat(watchlist).words),
        ("Patterns", flat(settings).flat(watchlist).patterns),
        ("Calls may carry", flat(settings).calls_may_carry),
        ("Version", version)
    ]
);

#[derive(Subcommand)]
pub enum Scan {
    /// Show the words and patterns that are looked for besides the built-in ones
    Show,
    /// Replace the words, the patterns, or the kinds that calls may carry
    Set(Change),
}

#[derive(Args)]
#[command(group(ArgGroup::new("change").required(true).multiple(true)))]
pub struct Change {
    /// A whole word or phrase, in any case. May be repeated
    #[arg(long, group = "change")]
    word: Vec<String>,
    #[arg(long, group = "change", conflicts_with = "word")]
    no_words: bool,
    /// A regular expression. May be repeated
    #[arg(long, group = "change")]
    pattern: Vec<String>,
    #[arg(long, group = "change", conflicts_with = "pattern")]
    no_patterns: bool,
    /// Kinds of finding that intents, results and OIP and A2A calls may carry
    #[arg(long, group = "change", value_delimiter = ',', value_name = "KINDS", value_parser = one_of::<api::FindingKind>(&KINDS[..8]))]
    calls_may_carry: Vec<api::FindingKind>,
    #[arg(long, group = "change", conflicts_with = "calls_may_carry")]
    calls_carry_none: bool,
}

impl Scan {
    pub async fn run(self, session: &Session) -> Result<()> {
        let call = match self {
            Self::Show => Call::get(&["settings", "scan"]),
            Self::Set(change) => Call::put(&["settings", "scan"]).body(api::ScanChange {
                words: replacing(change.word, change.no_words),
                patterns: replacing(change.pattern, change.no_patterns),
                calls_may_carry: given(change.calls_may_carry)
                    .or(change.calls_carry_none.then(Vec::new))
                    .map(|kinds| kinds.into_iter().collect()),
                version: None,
            }),
        };
        session.show(call, SETTINGS).await
    }
}

/// For any reply that has `findings` and `finding_count`.
pub fn print_findings(title: &str, reply: &Value) -> Result<()> {
    const LISTED: Member = member!(api::Findings, findings);
    let shown = LISTED.rows(reply).count();
    let all = member!(api::Findings, finding_count).of(reply);
    let part = if *all == shown { String::new() } else { format!(" ({shown} of {all})") };
    output::section(&format!("{title}{part}"), reply, LISTED, FINDING)
}
