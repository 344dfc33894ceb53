//! `qdctl audit`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Subcommand;
use quarterdeck_node::{api, join_evidence, verify_evidence};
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
        ("Policy versions", policy_versions)
    ]
);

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
        /// The ship that it must be from
        #[arg(long, value_name = "DID")]
        ship: Option<String>,
    },
    /// Check two ships' evidence files, and that both saw the same bytes of each share
    Join {
        first: PathBuf,
        second: PathBuf,
        /// The ship that the first must be from
        #[arg(long, value_name = "DID")]
        ship: Option<String>,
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
            Self::Verify { file, ship } => {
                let report =
                    output::waiting("Verifying", spawn_blocking(move || verify_evidence(&file, ship.as_deref())))
                        .await??;
                conclude(&json!(report), report.valid, target, print_report)
            }
            Self::Join { first, second, ship } => {
                let join = move || join_evidence([&first, &second], ship.as_deref());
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
    output::section("Faults", report, member!(api::EvidenceReport, faults), &[("Problem", Member::WHOLE)])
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
    output::record(joined, fields)
}
