//! The log's entries as events.

use quarterdeck_protocol::{
    ShareId, ShipDid, Time, counted,
    identity::ledger::Kind as BlockKind,
    json,
    receipt::Receipt,
    run::{Part, RunReceipt},
    withdrawal::Cause,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::{AuditEvent, Happening, Kind};
use crate::{
    base::{Result, store::Sql},
    core::{
        identity::ledger,
        log::{
            self,
            acts::{Act, THE_SHIP},
        },
        peers,
        ship::Ship,
    },
    features::{agents, knowledge::withdrawals, objects::runs, policies::Version, receipts::wording},
};

/// The kinds of entry that are events. Any other is passed over, be it known to this version or not.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Logged {
    Receipt,
    Departure,
    ShareDecided,
    Act,
    Policy,
    Run,
    Withdrawal,
    Ledger,
}

/// The first condition is the index's own. Notices and answers share the kind of a withdrawal, and only repeat one.
const SELECT: &str = "SELECT idx, kind, time FROM log INDEXED BY log_audited
    WHERE kind NOT IN ('belief', 'event', 'reason', 'share_sent', 'share_received') AND idx >= ?
    AND (kind IN ('receipt', 'departure', 'share_decided', 'act', 'policy', 'run', 'ledger')
        OR kind = 'withdrawal' AND idx IN (SELECT idx FROM withdrawals))
    ORDER BY idx LIMIT ?";

#[derive(Deserialize)]
pub struct Entry {
    pub idx: u64,
    kind: Logged,
    time: Time,
}

pub fn from(db: &Connection, first: u64, most: usize) -> Result<Vec<Entry>> {
    db.all(SELECT, (first, most))
}

impl Entry {
    pub fn into_event(self, ship: &Ship, db: &Connection, cursor: String) -> Result<AuditEvent> {
        let index = self.idx;
        let happening = match self.kind {
            Logged::Receipt | Logged::Departure => receipt(&log::content(db, index)?),
            Logged::ShareDecided => answer(ship, db, log::content(db, index)?)?,
            Logged::Act => {
                let Act { action, actor, summary, .. } = log::content(db, index)?;
                Happening { kind: Kind::Act, action, actor, summary, subject: None }
            }
            Logged::Policy => policy(log::content(db, index)?),
            Logged::Run => run(ship, db, log::content(db, index)?)?,
            Logged::Withdrawal => withdrawal(ship, db, index)?,
            Logged::Ledger => block(db, log::content(db, index)?)?,
        };
        let id = format!("log_{:.32}", log::entry(db, index)?.hash.hex());
        Ok(AuditEvent { id, cursor, time: self.time, happening, log_index: Some(index) })
    }
}

/// The word by which the API names an enum's value.
pub fn word(value: impl Serialize) -> String {
    json::to_value(&value).as_str().unwrap_or_default().into()
}

fn receipt(receipt: &Receipt) -> Happening {
    let (kind, action) = match &receipt.departure {
        Some(departure) => (Kind::Departure, word(departure.outcome)),
        None => (Kind::Receipt, word(receipt.decision)),
    };
    let ((sender, recipient), actor) = (wording::ends(receipt), wording::decider(receipt));
    let summary = format!("{}: a share from {sender} to {recipient}. Decided by: {actor}.", wording::outcome(receipt));
    Happening { kind, action, actor, summary, subject: Some(receipt.share_id.to_string()) }
}

/// The other ship's signed decision, or else the status that this ship gave the share.
#[derive(Deserialize)]
struct Answer {
    share_id: ShareId,
    accepted: Option<bool>,
    status: Option<String>,
}

fn answer(ship: &Ship, db: &Connection, answer: Answer) -> Result<Happening> {
    let sent: Option<(ShipDid, String)> =
        db.maybe("SELECT peer, recipient_id FROM sent WHERE share_id = ?", &answer.share_id)?;
    let (peer, recipient) = sent.unzip();
    let decider = peer.filter(|_| answer.accepted.is_some()).map(|peer| peers::name_of(ship, db, &peer)).transpose()?;
    let decided = answer.accepted.map(|accepted| if accepted { "accepted" } else { "rejected" }.into());
    let action: String = decided.or(answer.status).unwrap_or_default();
    Ok(Happening {
        kind: Kind::Answer,
        actor: decider.unwrap_or_else(|| THE_SHIP.into()),
        summary: format!("A share to {} was {action}.", recipient.as_deref().unwrap_or("another ship")),
        action,
        subject: Some(answer.share_id.to_string()),
    })
}

fn policy(Version { policy, deleted, updated_by: actor, .. }: Version) -> Happening {
    let (action, state) = if deleted { ("deleted", "ends it") } else { ("saved", "is in force") };
    let summary = format!("Version {} of the policy {}, by {actor}, {state}.", policy.version, policy.name);
    Happening { kind: Kind::Policy, action: action.into(), actor, summary, subject: Some(policy.policy_id) }
}

fn run(ship: &Ship, db: &Connection, run: RunReceipt) -> Result<Happening> {
    let actor = runs::caller_name(ship, db, &run.caller)?;
    let deed = match run.part {
        Part::Ran => "ran",
        Part::Asked => "asked another ship to run",
        Part::Relayed => "relayed a call of",
    };
    let outcome = if run.ok { "It worked" } else { "It failed" };
    let summary = format!("The ship {deed} {} for {actor}. {outcome}.", run.object);
    Ok(Happening { kind: Kind::Run, action: word(run.part), actor, summary, subject: Some(run.object) })
}

fn withdrawal(ship: &Ship, db: &Connection, index: u64) -> Result<Happening> {
    let record = withdrawals::at(db, index)?;
    let source = record.source.map(|source| peers::name_of(ship, db, &source)).transpose()?;
    let cause = match record.cause {
        Cause::Retracted => "a retraction",
        Cause::Replaced => "a correction",
        Cause::Recalled => "a recall",
        Cause::Offboarded => "an offboarding",
        Cause::SubjectErased => "the erasure of a subject",
        Cause::Erased => "an erasure",
        Cause::Expired => "a retention rule",
    };
    let actor = record.actor.or(source).unwrap_or_else(|| THE_SHIP.into());
    let summary = format!("{actor} withdrew {} here, by {cause}.", counted(record.item_count, "item"));
    Ok(Happening { kind: Kind::Withdrawal, action: word(record.cause), actor, summary, subject: Some(record.id) })
}

#[derive(Deserialize)]
struct BlockPlace {
    index: u64,
}

fn block(db: &Connection, place: BlockPlace) -> Result<Happening> {
    let block = ledger::block(db, place.index)?;
    let agent = agents::find(db, &block.subject)?.map_or_else(|| block.subject.clone(), |agent| agent.name);
    let (kind, action, subject) = match block.key_event {
        Some(key) => (Kind::Key, word(key.event.event), key.event.key.kid),
        None => (Kind::Ledger, word(block.kind), block.subject),
    };
    let what = match block.kind {
        BlockKind::Commissioning => "the ship's commissioning".into(),
        BlockKind::KeyEvent => format!("a new signing key, by {action}"),
        BlockKind::Birth => format!("the birth of {agent}"),
        BlockKind::Departure => format!("the departure of {agent}"),
        BlockKind::Arrival => format!("the arrival of {agent}"),
        BlockKind::Reset => "a reset".into(),
    };
    let summary = format!("Block {} of the ledger records {what}.", block.index);
    Ok(Happening { kind, action, actor: THE_SHIP.into(), summary, subject: Some(subject) })
}
