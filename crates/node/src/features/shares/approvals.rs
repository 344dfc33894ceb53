//! The first of two approvals, while a share waits for the second.

use quarterdeck_protocol::ShareId;

use crate::{
    base::{
        Result,
        store::{Sql, Stored, Tx},
    },
    features::{people, receipts},
};

/// For each direction: the waiting shares with their approvers, and how to store those who are left.
const WAITING: [(&str, &str); 2] = [
    (
        "SELECT share_id, approved_by FROM inbox WHERE status = 'pending' AND approved_by != '[]'",
        "UPDATE inbox SET approved_by = ? WHERE share_id = ?",
    ),
    (
        "SELECT share_id, passage -> 'approved_by' FROM sent WHERE status = 'held' AND passage IS NOT NULL",
        "UPDATE sent SET passage = json_set(passage, '$.approved_by', json(?)) WHERE share_id = ?",
    ),
];

/// Drops a person's approvals that none of their present keys signed, so that they must approve again. Returns how many.
pub fn drop_unsigned(tx: &Tx, person: &str) -> Result<usize> {
    let mut dropped = 0;
    for (select, update) in WAITING {
        for (share_id, Stored(mut names)) in tx.all::<(ShareId, Stored<Vec<String>>)>(select, ())? {
            let Some(at) = names.iter().position(|name| name.eq_ignore_ascii_case(person)) else { continue };
            let receipts = receipts::of_share(tx, &share_id)?;
            let signed = receipts.iter().rev().find_map(|signed| signed.receipt.signature_of(person));
            if signed.map(|signed| people::still_holds(tx, signed)).transpose()? != Some(true) {
                names.remove(at);
                dropped += tx.run(update, (Stored(names), share_id))?;
            }
        }
    }
    Ok(dropped)
}
