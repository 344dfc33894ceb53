//! A share that is accepted in part, on both of its ships.

use quarterdeck_protocol::{
    ItemId, ShareId, counted, json, limits,
    part::{self, Fault, Positions},
    share::Share,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    accept,
    received::Received,
    sent::{self, Sent},
};
use crate::{
    base::{Error, Result},
    core::log,
};

/// All that stays out of a pending share if these items do, with what an earlier approver has left out.
pub(super) fn left_out_with(db: &Connection, row: &Received, except: &[ItemId]) -> Result<Positions> {
    if except.is_empty() {
        return Ok(row.left_out.clone());
    }
    let (share, contents) = accept::open(db, row)?;
    part::leave_out(&share.items, &contents, &row.left_out, except).map_err(|fault| match fault {
        Fault::Unknown(id) => {
            let id: String = id.chars().take(limits::NAME_CHARS).collect();
            Error::invalid(format!("`except`: this share has no item {id}. Use the ids that its `items` show."))
        }
        Fault::NothingLeft => {
            let earlier = if row.left_out.is_empty() { "" } else { ", and what the first approver left out" };
            let message = format!(
                "`except` leaves nothing to accept, counting what rests on those items{earlier}. Reject the share instead."
            );
            Error::conflict("nothing_left", message)
        }
    })
}

/// What a sending agent is told that the other ship left out.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LeftOut {
    /// The first 1,000. None where a restore has lost the signed share.
    pub left_out: Vec<ItemId>,
    pub left_out_count: usize,
}

impl LeftOut {
    pub(super) fn of_sent(db: &Connection, share_id: &ShareId) -> Result<Self> {
        let row = sent::get(db, share_id)?;
        let mut left_out = left_out_of_sent(db, &row)?;
        left_out.truncate(limits::IDS_IN_FEED_ENTRY);
        Ok(Self { left_out, left_out_count: row.left_out.len() })
    }

    /// Adds it to a feed entry's details, if there is any.
    pub(super) fn add_to(&self, details: &mut Value) {
        if self.left_out_count > 0 {
            details["left_out"] = json::to_value(&self.left_out);
            details["left_out_count"] = self.left_out_count.into();
        }
    }

    /// Ends a sentence that says that the share was accepted.
    pub(super) fn clause(&self) -> String {
        if self.left_out_count == 0 {
            String::new()
        } else {
            format!(", but for {}", counted(self.left_out_count, "item"))
        }
    }
}

/// Whether the other ship accepted a share of ours without this item.
pub fn was_left_out(db: &Connection, share_id: &ShareId, item: &ItemId) -> Result<bool> {
    let row = sent::get(db, share_id)?;
    Ok(!row.left_out.is_empty() && left_out_of_sent(db, &row)?.contains(item))
}

pub(super) fn left_out_of_sent(db: &Connection, row: &Sent) -> Result<Vec<ItemId>> {
    match row.signed {
        Some(signed) => Ok(row.left_out.ids(&log::content::<Share>(db, signed)?.items)),
        None => Ok(Vec::new()),
    }
}
