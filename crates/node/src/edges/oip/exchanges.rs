//! The exchange ledger, which holds hashes and verdicts but no body or token, and the marks against replay.

use std::time::Duration;

use quarterdeck_protocol::{
    Time, limits,
    open::oip::{AgentId, Envelope, Header, Kind},
};
use reqwest::Method;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::directory;
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::ship::Ship,
    edges::outside::fetch,
};

/// Marks outlive their envelopes by this, in case the clock is set back. It is short, since strangers add marks.
const MARK_MARGIN: Duration = Duration::from_secs(3_600);

pub const SELECT: &str = "SELECT *, sender AS \"from\", recipient AS \"to\" FROM oip_exchanges";

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = OipExchange)]
pub struct Exchange {
    pub number: i64,
    pub time: Time,
    pub outgoing: bool,
    pub msg_id: String,
    pub kind: Kind,
    pub from: AgentId,
    pub to: AgentId,
    pub body_sha256: String,
    /// Whether the other side's signature was checked and held.
    pub verified: bool,
    /// `answered`, `invoked`, `received`, `started`, `unanswered`, or the reason for a refusal.
    pub verdict: String,
    pub invocation_id: Option<String>,
}

#[derive(PartialEq)]
pub enum Way {
    Sent,
    Received { verified: bool },
}

pub fn record(tx: &mut Tx, envelope: &Envelope, way: Way, verdict: &str) -> Result<i64> {
    let outgoing = way == Way::Sent;
    let verified = way == Way::Received { verified: true };
    let Header { id, kind, from, to, .. } = &envelope.header;
    tx.run(
        "INSERT INTO oip_exchanges VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        (tx.now, outgoing, id, kind, from, to, envelope.body_sha256(), verified, verdict),
    )?;
    let number = tx.last_insert_rowid();
    tx.run(
        "DELETE FROM oip_exchanges WHERE NOT outgoing AND invocation_id IS NULL AND number <= ?",
        number - limits::OIP_EXCHANGES,
    )?;
    tx.changed();
    Ok(number)
}

pub async fn conclude(ship: &Ship, number: i64, verdict: String, invocation: Option<String>) -> Result<()> {
    ship.write(move |_, tx| {
        let change = "UPDATE oip_exchanges SET verified = 1, verdict = ?, invocation_id = ? WHERE number = ?";
        tx.changed();
        tx.run(change, (verdict, invocation, number)).map(drop)
    })
    .await
}

pub fn is_marked(db: &Connection, header: &Header) -> Result<bool> {
    let message = (&header.from, &header.id);
    // A clock that jumps ahead sweeps marks too early. The record of a run is kept for good.
    let ran = "SELECT 1 FROM oip_exchanges WHERE sender = ? AND msg_id = ? AND NOT outgoing AND invocation_id NOTNULL";
    Ok(db.exists("SELECT 1 FROM oip_seen WHERE sender = ? AND msg_id = ?", message)?
        || (header.kind == Kind::Invoke && db.exists(ran, message)?))
}

/// Claims a message's id for its sender, in one step. False if it was claimed before.
pub fn mark(tx: &mut Tx, sender: &str, header: &Header) -> Result<bool> {
    Ok(tx.run("INSERT OR IGNORE INTO oip_seen VALUES (?, ?, ?)", (sender, &header.id, header.expires_at))? == 1)
}

pub fn forget_old(_: &Ship, tx: &mut Tx) -> Result<()> {
    tx.run("DELETE FROM oip_seen WHERE expires_at < ?", tx.now - MARK_MARGIN).map(drop)
}

/// A message's records. Anyone can add refusals under its id, so those that did something come first.
pub fn of_message(db: &Connection, id: &str) -> Result<Vec<Exchange>> {
    db.all(&format!("{SELECT} WHERE msg_id = ? ORDER BY verified DESC, number LIMIT 20"), id)
}

#[derive(Serialize, ToSchema)]
#[schema(as = OipComparison)]
pub struct Comparison {
    /// Whether the other ledger holds this message with the same hash.
    pub matches: bool,
    pub our_body_sha256: String,
    pub their_body_sha256: Option<String>,
    pub their_verdict: Option<String>,
    pub their_invocation_id: Option<String>,
}

/// Joins an exchange with the other side's ledger, by message id and body hash.
pub async fn compare(ship: &Ship, ours: Exchange) -> Result<Comparison> {
    let mut ledger = directory::find(ship, if ours.outgoing { &ours.to } else { &ours.from }).await?.ledger;
    ledger.url.truncate(ledger.url.find('?').unwrap_or(usize::MAX));
    let (status, answer) = ledger.exchange(ledger.request(Method::GET)?.query(&[("msg", &ours.msg_id)])).await?;
    let records = answer["records"].as_array();
    let records = records.ok_or_else(|| fetch::failed(format!("{} answered {status} with no records.", ledger.url)))?;
    let same = records.iter().find(|record| record["body_sha256"] == ours.body_sha256);
    let theirs = |member: &str| same.or(records.first()).and_then(|record| record[member].as_str()).map(String::from);
    Ok(Comparison {
        matches: same.is_some(),
        their_body_sha256: theirs("body_sha256"),
        their_verdict: theirs("verdict"),
        their_invocation_id: theirs("invocation_id"),
        our_body_sha256: ours.body_sha256,
    })
}
