//! What someone has kept from a recipient. No share that the ship makes by itself undoes that.

use quarterdeck_protocol::{AgentDid, ItemId};
use rusqlite::Connection;
use serde::Serialize;

use super::compose::Composition;
use crate::{
    base::{
        Result,
        store::{Sql, Stored},
    },
    features::agents::addresses::Listed,
};

/// Holds for a row of `sent` that is for the agent called `?3` on the ship `?2`, whatever that ship is called now.
pub const IS_FOR: &str = "+peer = ?2 AND substr(recipient_id, 1, instr(recipient_id, '@') - 1) = ?3";

pub(super) fn note_withheld(db: &Connection, ids: impl Serialize, recipient: &AgentDid) -> Result<()> {
    let insert =
        "INSERT OR IGNORE INTO kept_items SELECT idx, ? FROM items WHERE id IN (SELECT value FROM json_each(?))";
    db.run(insert, (recipient, Stored(ids))).map(drop)
}

/// For a share that is not to leave. Any of its items may have been the reason.
pub(super) fn note_stopped(db: &Connection, share: u64, recipient: &AgentDid) -> Result<()> {
    let insert = "INSERT OR IGNORE INTO kept_items SELECT item, ? FROM unsent_items WHERE share = ? AND disclosed";
    db.run(insert, (recipient, share)).map(drop)
}

/// Whether the item was kept from the recipient, and no other share has disclosed it there.
pub fn is_kept(db: &Connection, item: u64, recipient: &Listed) -> Result<bool> {
    let select = format!(
        "SELECT 1 FROM kept_items WHERE item = ?1 AND recipient = ?4
         AND NOT EXISTS (SELECT 1 FROM sent_items CROSS JOIN sent ON idx = share WHERE item = ?1 AND {IS_FOR})"
    );
    db.exists(&select, (item, &recipient.ship, &recipient.name, &recipient.did))
}

/// The support in a share that has been kept from its recipient.
pub fn support_in(db: &Connection, composition: &Composition) -> Result<Vec<ItemId>> {
    let mut kept = Vec::new();
    for row in composition.disclosed().filter(|part| !part.chosen).map(|part| &part.item.row) {
        kept.extend(is_kept(db, row.idx, &composition.recipient)?.then(|| row.id.clone()));
    }
    Ok(kept)
}
