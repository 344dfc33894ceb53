//! Telling one peer of a withdrawal, and following whether it has heard.

use std::collections::{BTreeMap, BTreeSet};

use quarterdeck_protocol::{
    AgentDid, Refusal, ShipDid, Time, limits,
    reason::Reason,
    signed,
    withdrawal::{Cause, Handed, Notice},
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::heard;
use crate::{
    base::{
        Result, random,
        store::{Sql, Stored, Tx},
    },
    core::{
        identity::Identity,
        log::{self, reasons},
        peers::{self, Peer},
        post::{
            Class, Topic,
            link::{Delay, Links},
            outbox::{self, Work},
            send::Sending,
        },
        ship::Ship,
    },
    features::{knowledge::withdrawals::Record, scan::doors},
};

pub const WITHDRAWAL: Topic = Topic::new("withdrawal", Class::Withdrawal, heard::check).loaded(load).answered(answered);

/// A notice on the wire.
#[derive(Serialize, Deserialize)]
pub(super) struct Message {
    pub notice: Value,
    /// Unless it has been erased.
    pub reason: Option<Reason>,
}

/// Signs and queues as many notices as the items need. Returns whether the ship is a peer that can be told.
pub fn send(
    ship: &Ship,
    tx: &mut Tx,
    record: &Record,
    peer: &ShipDid,
    agent: Option<AgentDid>,
    items: BTreeSet<Handed>,
) -> Result<bool> {
    if peers::find(tx, peer)?.is_none() {
        return Ok(false);
    }
    let reason = reason_of(tx, record.reason)?;
    let is_clean = doors::if_clean(ship, tx, reason.as_ref().map(|reason| &*reason.text))?.is_some();
    for items in Vec::from_iter(items).chunks(limits::SHARE_ITEMS) {
        let notice = Notice {
            notice_id: random::id("ntc_", tx.now),
            source: ship.did().clone(),
            target: peer.clone(),
            cause: record.cause,
            items: items.into(),
            agent: agent.clone(),
            reason_hash: reason.as_ref().filter(|_| is_clean).map(Reason::hash),
            timestamp: tx.now,
            log_index: log::size(tx)?,
        };
        let (document, _) = signed::sign(&notice, &Identity::of(ship).signer(tx)?);
        let (index, _) = log::append(tx, log::Kind::Withdrawal, &document)?;
        let row = (index, &notice.notice_id, record.idx, peer);
        tx.run("INSERT INTO notices (idx, id, withdrawal, peer) VALUES (?, ?, ?, ?)", row)?;
        outbox::post(ship, tx, peer, &WITHDRAWAL, &notice.notice_id, &())?;
    }
    Ok(true)
}

pub(super) fn reason_of(db: &Connection, index: Option<u64>) -> Result<Option<Reason>> {
    index.map_or(Ok(None), |index| reasons::at(db, index))
}

fn load(sending: &mut Sending, work: &Work) -> Result<String> {
    let select =
        "SELECT notices.idx, reason FROM notices JOIN withdrawals ON withdrawals.idx = withdrawal WHERE notices.id = ?";
    let (index, reason) = sending.db.one(select, &work.key)?;
    let notice: Value = log::content(sending.db, index)?;
    let reason = reason_of(sending.db, reason)?.filter(|_| notice.get("reason_hash").is_some());
    Ok(serde_json::to_string(&Message { notice, reason })?)
}

fn answered(_: &Ship, tx: &mut Tx, _: &Peer, work: &Work, answer: Result<Value, Refusal>) -> Result<()> {
    let refusal = answer.err().map(|refusal| refusal.message);
    tx.run("UPDATE notices SET answered_at = ?, refusal = ? WHERE id = ?", (tx.now, refusal, &work.key)).map(drop)
}

/// Sends again what a restored peer confirmed or answered from this time on. It may have lost that, and have the text back.
pub fn send_again(ship: &Ship, tx: &mut Tx, peer: &ShipDid, since: Time) -> Result<()> {
    let update = "UPDATE notices SET answered_at = NULL, refusal = NULL, answer = NULL
        WHERE peer = ?1 AND (answered_at >= ?2 OR answered_at IS NULL OR answer ->> 'timestamp' >= ?2) RETURNING id";
    let ids: Vec<String> = tx.all(update, (peer, since))?;
    ids.iter().try_for_each(|id| outbox::post(ship, tx, peer, &WITHDRAWAL, id, &()))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    /// The ship refused the notice, as one does that no longer takes this ship's word for an agent.
    Refused,
    Confirmed,
    Waiting,
    /// Its version does not know withdrawals. The notice waits until it is upgraded.
    NeedsUpgrade,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErasureStatus {
    Erased,
    /// Its captain chose to keep the text, withdrawn.
    Kept,
    /// Its captain has yet to answer.
    Asked,
}

impl ErasureStatus {
    pub fn of(answer: Option<&Value>) -> Self {
        answer.map_or(Self::Asked, |answer| if answer["erased"] == true { Self::Erased } else { Self::Kept })
    }
}

/// How far a withdrawal has come with one ship.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    pub peer_did: ShipDid,
    pub peer_name: String,
    pub status: DeliveryStatus,
    /// Why it waits or was refused.
    pub why: Option<String>,
    pub answered_at: Option<Time>,
    /// For a request to erase.
    pub erasure: Option<ErasureStatus>,
    /// The ship's signed answers to that request.
    pub answers: Vec<Value>,
}

#[derive(Deserialize)]
struct Row {
    id: String,
    peer: ShipDid,
    answered_at: Option<Time>,
    refusal: Option<String>,
    #[serde(deserialize_with = "Stored::column")]
    answer: Option<Value>,
}

fn progress(ship: &Ship, db: &Connection, row: &Row) -> Result<(DeliveryStatus, Option<String>)> {
    let link = Links::of(ship).to(&row.peer);
    let delay = || {
        Ok::<_, crate::base::Error>(
            outbox::ticket(db, &row.peer, &WITHDRAWAL, &row.id)?.and_then(|ticket| link.delay(&ticket)),
        )
    };
    Ok(match (row.answered_at, &row.refusal) {
        (_, Some(refusal)) => (DeliveryStatus::Refused, Some(refusal.clone())),
        (Some(_), None) => (DeliveryStatus::Confirmed, None),
        (None, None) => match (delay()?, link.view()) {
            (Some(Delay::NeedsUpgrade), _) => (
                DeliveryStatus::NeedsUpgrade,
                Some("Its version does not know withdrawals. Ask its captain to upgrade.".into()),
            ),
            (Some(Delay::Deferred(why)), view) if view.up => (DeliveryStatus::Waiting, Some(why)),
            (_, view) if view.up => (DeliveryStatus::Waiting, Some("It is on its way.".into())),
            (_, view) => {
                let why = view.problem.map_or("It has not been heard from yet.".into(), |problem| problem.message);
                (DeliveryStatus::Waiting, Some(why))
            }
        },
    })
}

/// One for each ship, by name. Where a ship got several notices, the one that has come least far counts.
pub fn deliveries(ship: &Ship, db: &Connection, record: &Record) -> Result<Vec<Delivery>> {
    let mut by_name = BTreeMap::<String, Delivery>::new();
    for row in db.all::<Row>("SELECT * FROM notices WHERE withdrawal = ? ORDER BY idx", record.idx)? {
        let (status, why) = progress(ship, db, &row)?;
        let erasure = (record.cause == Cause::SubjectErased).then(|| ErasureStatus::of(row.answer.as_ref()));
        let peer_name = peers::name_of(ship, db, &row.peer)?;
        let Row { peer: peer_did, answered_at, answer, .. } = row;
        let mut delivery =
            Delivery { peer_did, peer_name, status, why, answered_at, erasure, answers: answer.into_iter().collect() };
        if let Some(mut other) = by_name.remove(&delivery.peer_name) {
            if other.status > delivery.status {
                std::mem::swap(&mut other, &mut delivery);
            }
            delivery.erasure = delivery.erasure.max(other.erasure);
            delivery.answers.extend(other.answers);
        }
        by_name.insert(delivery.peer_name.clone(), delivery);
    }
    Ok(by_name.into_values().collect())
}
