//! `qdctl audit`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use quarterdeck_node::{Brought, api, join_evidence, verify_evidence};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::receipts::Filter;
use crate::{
    call::Call,
    files,
    member::{Member, columns, member},
    output::{self, Column},
    target::Target,
};

const REPORT: &[Column] = columns!(
    api::EvidenceReport,
    [
        ("Valid", valid),
        ("Complete for its period", complete),
        ("Filtered, so partial", partial),
        ("Ship", ship_name),
        ("DID", ship),
        ("Since", since),
        ("Until", until),
        ("Exported", exported_at),
        ("Receipts", receipts),
        ("Departure receipts", departures),
        ("Under compromised keys", under_compromised_keys),
        ("Shares sent", shares_sent),
        ("Acts", acts),
        ("Runs", runs),
        ("Policy versions", policy_versions),
        ("Entries in the log", size),
        ("Witnessed by your quorum", witnessed)
    ]
);

/// What you know from sources other than the ship.
#[derive(Args)]
pub struct Known {
    /// The ship that it must be from
    #[arg(long, value_name = "DID")]
    ship: Option<String>,
    /// An OpenSSH allowed-signers file, with the keys that people gave you as their own
    #[arg(long, value_name = "FILE")]
    signers: Option<PathBuf>,
    /// A C2SP witness policy, with the keys that the ship's peers gave you
    #[arg(long, value_name = "FILE")]
    witnesses: Option<PathBuf>,
}

impl From<Known> for Brought {
    fn from(Known { ship, signers, witnesses }: Known) -> Self {
        Self { ship, signers, witnesses }
    }
}

#[derive(Subcommand)]
pub enum Audit {
    /// Write the evidence for a period to a new file; any other filter makes it partial
    Export {
        file: PathBuf,
        #[command(flatten)]
        filter: Filter,
    },
    /// Check an evidence file, with no ship, key or network; exit status 1 if it fails
    Verify {
        file: PathBuf,
        #[command(flatten)]
        known: Known,
    },
    /// Check two evidence files against each other, for a forked log and for shares that differ; the flags are for the first
    Join {
        first: PathBuf,
        second: PathBuf,
        #[command(flatten)]
        known: Known,
    },
    /// Write a report of the receipts, as HTML to print, to a new file
    Report {
        file: PathBuf,
        #[command(flatten)]
        filter: Filter,
    },
    /// List peers whose volume or rejection rate departs from their own past
    Anomalies,
    /// Print audit events as JSON Lines, oldest first
    Events(super::audit_events::Events),
}

impl Audit {
    pub async fn run(self, target: &Target) -> Result<()> {
        let save = async |call, file: &Path| {
            target.with_session(async |session| files::download(session, call, file).await).await
        };
        match self {
            Self::Export { file, filter } => save(filter.on(&["audit", "export"]), &file).await,
            Self::Report { file, filter } => save(filter.zoned(&["audit", "report"]), &file).await,
            Self::Verify { file, known } => {
                let report =
                    output::waiting("Verifying", spawn_blocking(move || verify_evidence(&file, &known.into())))
                        .await??;
                conclude(&json!(report), report.valid, target, print_report)
            }
            Self::Join { first, second, known } => {
                let join = move || join_evidence([&first, &second], &known.into());
                let joined = output::waiting("Verifying", spawn_blocking(join)).await??;
                conclude(&json!(joined), joined.valid, target, print_joined)
            }
            Self::Events(command) => command.run(target).await,
            Self::Anomalies => {
                let call = Call::get(&["audit", "anomalies"]);
                let columns = columns!(api::Anomaly, [("Peer", peer_name), ("Message", message)]);
                let print = |reply: &Value| {
                    output::section_or("No anomalies.", "Anomalies", reply, member!(api::Anomalies, anomalies), columns)
                };
                target.with_session(async |session| session.present(call, print).await.map(drop)).await
            }
        }
    }
}

fn conclude(verdict: &Value, is_valid: bool, target: &Target, print: fn(&Value) -> Result<()>) -> Result<()> {
    if target.json { output::json(verdict) } else { print(verdict) }?;
    ensure!(is_valid, "The evidence does not verify.");
    Ok(())
}

fn print_report(report: &Value) -> Result<()> {
    output::record(report, REPORT)?;
    let stamp = columns!(api::EvidenceStamp, [("Entries covered", size), ("Time", time), ("Authority", authority)]);
    output::section(
        "Time stamps (whether to trust each authority is your call)",
        report,
        member!(api::EvidenceReport, stamps),
        stamp,
    )?;
    let person = columns!(
        api::EvidencePerson,
        [
            ("Name", name),
            ("Signed", signed),
            ("On the ship's word", on_ships_word),
            ("You brought their key", known),
            ("Keys", fingerprints)
        ]
    );
    output::section("People's decisions", report, member!(api::EvidenceReport, people), person)?;
    let witness = columns!(
        api::EvidenceWitness,
        [("Name", name), ("Entries cosigned", size), ("Time", time), ("You brought its key", known)]
    );
    output::section("Witnesses", report, member!(api::EvidenceReport, witnesses), witness)?;
    print_sentences("Proved", report, member!(api::EvidenceReport, proved))?;
    print_sentences("On the ship's word alone", report, member!(api::EvidenceReport, ships_word))?;
    print_sentences("To ask about", report, member!(api::EvidenceReport, warnings))?;
    print_sentences("Faults", report, member!(api::EvidenceReport, faults))
}

/// One to a line, so that none is broken where a script looks for it.
fn print_sentences(title: &str, verdict: &Value, member: Member) -> Result<()> {
    let mut sentences = member.rows(verdict).peekable();
    if sentences.peek().is_some() {
        output::line("")?;
        output::line(title)?;
    }
    sentences.try_for_each(|sentence| output::line(&format!("- {}", output::text(sentence))))
}

fn print_joined(joined: &Value) -> Result<()> {
    for report in member!(api::EvidenceJoin, reports).rows(joined) {
        print_report(report)?;
        output::line("")?;
    }
    let fields = columns!(
        api::EvidenceJoin,
        [
            ("Same in both", matched),
            ("Different", mismatched),
            ("In one file alone", unmatched_count),
            ("Such as", unmatched)
        ]
    );
    if *member!(api::EvidenceJoin, same_ship).of(joined) == false {
        output::record(joined, fields)?;
    }
    print_sentences("The logs agree", joined, member!(api::EvidenceJoin, agreed))?;
    print_sentences("Not compared", joined, member!(api::EvidenceJoin, not_compared))?;
    print_sentences("Forks", joined, member!(api::EvidenceJoin, forks))
}
