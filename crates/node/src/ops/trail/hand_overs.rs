//! The shares and transfers by which an item came and went. Ships have the names that they have today.

use quarterdeck_protocol::{
    ShareId, ShipDid, Time, limits,
    policy::Direction,
    receipt::{DeciderKind, Decision, Receipt},
};
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    base::{Result, store::Sql},
    core::{peers, ship::Ship},
    features::{
        knowledge::{
            Row,
            facts::Key,
            withdrawals::{self, Withdrawn},
        },
        reads,
        receipts::{self, wording},
        shares, transfers,
    },
};

/// The decision that let a share in or out.
#[derive(Serialize, ToSchema)]
#[schema(as = TrailApproval)]
pub struct Approval {
    pub receipt_id: String,
    pub time: Time,
    /// The people who decided, or the policy.
    pub by: String,
    pub kind: DeciderKind,
    /// For each person, whether their own key signed it.
    pub on_whose_word: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = TrailArrival)]
pub struct Arrival {
    pub share_id: ShareId,
    pub sender: String,
    pub peer_name: String,
    pub received_at: Time,
    pub let_in: Option<Approval>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = TrailShare)]
pub struct Onward {
    pub share_id: ShareId,
    pub sender: String,
    pub recipient: String,
    pub peer_name: String,
    pub status: shares::Status,
    /// The share was accepted without this item.
    pub left_out: bool,
    pub sent_at: Time,
    /// A share within this ship needs none.
    pub let_out: Option<Approval>,
    /// Set where the item was taken back from this ship alone.
    pub taken_back: Option<Withdrawn>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = TrailTransfer)]
pub struct Moved {
    pub transfer_id: String,
    pub peer_name: String,
    pub status: transfers::Status,
    /// Of the transfer's last step.
    pub time: Option<Time>,
}

fn acceptance(db: &Connection, share: &ShareId, direction: Direction) -> Result<Option<Receipt>> {
    let mut all = receipts::of_share(db, share)?.into_iter().map(|signed| signed.receipt);
    Ok(all.find(|receipt| receipt.direction == direction && receipt.decision == Decision::Accepted))
}

impl From<Receipt> for Approval {
    fn from(receipt: Receipt) -> Self {
        let by = wording::decider(&receipt);
        let on_whose_word = wording::proof(&receipt);
        Self {
            receipt_id: receipt.receipt_id,
            time: receipt.timestamp,
            by,
            kind: receipt.decided_by.kind,
            on_whose_word,
        }
    }
}

fn agent_in(address: &str) -> String {
    address.split('@').next().unwrap_or_default().into()
}

/// The first of these rows as they are shown, and how many there are.
fn listed<R, T>(rows: Vec<R>, show: impl Fn(R) -> Result<T>) -> Result<(Vec<T>, usize)> {
    let count = rows.len();
    Ok((rows.into_iter().take(limits::RECORDS_LISTED).map(show).collect::<Result<_>>()?, count))
}

pub fn arrivals(ship: &Ship, db: &Connection, item: &Row) -> Result<(Vec<Arrival>, usize)> {
    let select = "SELECT share_id, peer, sender, received_at FROM inbox
        WHERE idx IN (SELECT share FROM inbox_items WHERE item = ?) ORDER BY idx";
    listed(db.all(select, item.idx)?, |(share_id, peer, sender, received_at): (ShareId, ShipDid, String, Time)| {
        let accepted = acceptance(db, &share_id, Direction::In)?;
        Ok(Arrival {
            sender: accepted.as_ref().map_or(sender, |receipt| agent_in(&receipt.peer_id)),
            peer_name: peers::name_of(ship, db, &peer)?,
            let_in: accepted.map(Approval::from),
            share_id,
            received_at,
        })
    })
}

/// The earliest place in the log at which an agent could have had the item. A restore may have lost an earlier copy,
/// made by a share whose decision has come back since.
pub fn earliest_place(db: &Connection, item: &Row) -> Result<u64> {
    let select = "SELECT share_id FROM inbox WHERE idx IN (SELECT share FROM inbox_items WHERE item = ?) ORDER BY idx";
    let Some(share_id) = db.maybe::<ShareId>(select, item.idx)? else { return Ok(item.idx) };
    let accepted = acceptance(db, &share_id, Direction::In)?;
    if accepted.is_some_and(|receipt| receipt.decided_by.kind == DeciderKind::Restore) {
        return reads::end_of_last_backup(db, item.idx);
    }
    Ok(item.idx)
}

pub fn shares(ship: &Ship, db: &Connection, item: &Row) -> Result<(Vec<Onward>, usize)> {
    let select = "SELECT share_id, peer, name, recipient_id, sent.status, sent_at FROM sent CROSS JOIN agents ON did = sender
        WHERE idx IN (SELECT share FROM sent_items WHERE item = ?1 UNION SELECT share FROM unsent_items WHERE item = ?1 AND disclosed)
        ORDER BY idx";
    type Sent = (ShareId, ShipDid, String, String, shares::Status, Time);
    listed(db.all(select, item.idx)?, |(share_id, peer, sender, recipient, status, sent_at): Sent| {
        Ok(Onward {
            recipient: agent_in(&recipient),
            left_out: shares::part::was_left_out(db, &share_id, &item.id)?,
            peer_name: peers::name_of(ship, db, &peer)?,
            let_out: acceptance(db, &share_id, Direction::Out)?.map(Approval::from),
            taken_back: withdrawals::shown(ship, db, &Key::TakenFrom(peer, item.id.clone()))?,
            share_id,
            sender,
            status,
            sent_at,
        })
    })
}

pub fn lost_shares(ship: &Ship, db: &Connection, item: &Row) -> Result<Vec<String>> {
    let select = "SELECT DISTINCT peer FROM passed WHERE hash != '' AND (subject = ?1 AND giver = ?2
            OR (subject, giver) = (SELECT origin_hash, origin_ship FROM items WHERE idx = ?3) AND agent = ?2)
        EXCEPT SELECT peer FROM sent_items CROSS JOIN sent ON sent.idx = share WHERE item = ?3";
    let holders: Vec<ShipDid> = db.all(select, (&item.id, &item.agent_did, item.idx))?;
    holders.iter().map(|peer| peers::name_of(ship, db, peer)).collect()
}

pub fn transfers(ship: &Ship, db: &Connection, item: &Row) -> Result<Vec<Moved>> {
    let select = "SELECT id, peer, status, state ->> '$.steps[#-1].time' FROM transfers
        WHERE id IN (SELECT transfer FROM passed WHERE subject = ? AND giver = ?) ORDER BY number";
    let moved = |(transfer_id, peer, status, time): (_, ShipDid, _, _)| {
        Ok(Moved { transfer_id, peer_name: peers::name_of(ship, db, &peer)?, status, time })
    };
    db.all(select, (&item.id, &item.agent_did))?.into_iter().map(moved).collect()
}
