//! A restored ship's own withdrawals, which its peers show back to it.

use quarterdeck_protocol::{
    AgentDid, ShipDid,
    reason::Reason,
    withdrawal::{Cause, Handed, Notice},
};
use serde::{Deserialize, Serialize};

use super::{ShownBack, shown_back};
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::post::{Answer, Apply, Arrival, Class, Topic, outbox::Work, send::Sending},
    features::{
        knowledge::{
            self, Status,
            facts::{self, Key},
            withdrawals::{self, Author},
        },
        shares::taking_back::{notices, passed, wave::Wave},
    },
};

pub const RETURNED: Topic = Topic::new("withdrawal.returned", Class::Withdrawal, check_returned).loaded(load_returned);

#[derive(Serialize, Deserialize)]
struct Returned {
    notice: ShownBack,
    reason: Option<Reason>,
}

fn load_returned(sending: &mut Sending, work: &Work) -> Result<String> {
    let record = withdrawals::get(sending.db, &work.key)?;
    let notice = shown_back(sending, record.signed_notice(sending.db)?.unwrap_or_default())?;
    let reason = notices::reason_of(sending.db, record.reason)?;
    Ok(serde_json::to_string(&Returned { notice, reason })?)
}

/// Makes again a withdrawal of our own that the restore lost.
fn check_returned(arrival: &Arrival) -> Result<Apply> {
    let Returned { notice: shown, reason } = arrival.body()?;
    let notice = shown.verify(arrival, |notice: &Notice| notice.log_index + 1)?;
    notice.check(arrival.ship.did(), arrival.history.did())?;
    let reason = reason.and_then(|reason| reason.signed_as(notice.reason_hash));
    Ok(Box::new(move |ship, tx, peer| {
        let known =
            "SELECT 1 FROM notices WHERE id = ?1 UNION ALL SELECT 1 FROM withdrawals WHERE source = ?2 AND notice = ?1";
        if tx.exists(known, (&notice.notice_id, ship.did()))? {
            return Ok(Answer::DONE);
        }
        let record = withdrawals::open(tx, notice.cause, Author::Notice(&shown.document, &notice), reason)?;
        let mut wave = Wave::new(ship, &record);
        for item in &notice.items {
            repeat(tx, &mut wave, &record, &peer.did, notice.agent.as_ref(), item)?;
        }
        wave.finish(tx).map(|_| Answer::DONE)
    }))
}

fn repeat(
    tx: &mut Tx,
    wave: &mut Wave,
    record: &withdrawals::Record,
    peer: &ShipDid,
    agent: Option<&AgentDid>,
    item: &Handed,
) -> Result<()> {
    let note = |tx: &Tx, key| facts::note(tx, &key, record.cause, Some(record.idx)).map(drop);
    let row = knowledge::find(tx, &item.id)?;
    let is_own_work = tx.exists("SELECT 1 FROM items WHERE id = ? AND origin_ship IS NULL", &item.id)?;
    let author = row.as_ref().filter(|_| is_own_work && record.cause.is_an_agents()).map(|row| row.agent_did.clone());
    match (agent.cloned().or(author), row) {
        _ if record.cause == Cause::Offboarded => note(tx, Key::TakenFrom(peer.clone(), item.id.clone())),
        (Some(agent), _) => wave.hear_agent(tx, &agent, &item.id),
        (None, Some(row)) if record.cause == Cause::Recalled => wave.withdraw(tx, row, Status::Recalled),
        (None, Some(row)) => wave.withdraw(tx, row, Status::Retracted),
        (None, None) => {
            wave.follow(passed::of_id(tx, &item.id)?);
            note(tx, Key::Held(item.id.clone()))
        }
    }
}
