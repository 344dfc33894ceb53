//! This feature's tables, and what each operation does to them.

use quarterdeck_protocol::ShareId;
use rusqlite::Connection;

use super::{SHARE, Status, decide, decisions, in_doubt, sent, taking_back::passed, way_out::stop};
use crate::{
    base::{
        Result,
        store::{Filter, Sql, Tx},
    },
    core::{
        post::outbox,
        ship::Ship,
        tables::{
            Effect::{Execute, Nothing, Run},
            Erased, Table, Tables,
        },
    },
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table { name: "inbox", reset: Run(reject_pending), compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table {
        name: "inbox_items",
        reset: Execute("UPDATE inbox_items SET salt = NULL, content = NULL, item = NULL"),
        compromise: Nothing,
        erasure: Run(erase_received),
        sweep: Nothing,
    },
    Table {
        name: "inbox_echoes",
        reset: Execute("DELETE FROM inbox_echoes"),
        compromise: Nothing,
        erasure: Run(erase_echoes),
        sweep: Nothing,
    },
    // Like a receipt, it has only kinds.
    Table { name: "inbox_findings", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    // These follow the inbox: its decisions, and the erasure of what waits in it.
    Table { name: "inbox_digests", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "inbox_terms", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "inbox_load", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table {
        name: "sent",
        reset: Run(cancel_unacknowledged),
        compromise: Run(doubt_unsent),
        erasure: Run(stop_held),
        sweep: Nothing,
    },
    Table {
        name: "unsent_items",
        reset: Execute("DELETE FROM unsent_items"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
    Table {
        name: "kept_items",
        reset: Execute("DELETE FROM kept_items"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
    Table { name: "sent_items", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "fates", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "earlier_decisions", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "decision_reasons", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "passed", reset: Run(passed::outlive_items), compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "notices", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
];

fn reject_pending(ship: &Ship, tx: &mut Tx, _: &str) -> Result<()> {
    in_doubt::require_none(tx)?;
    decide::reject_pending(ship, tx, Filter::default(), "The ship was reset.").map(drop)
}

/// After a backup, a held share may have been released, and a queued one that was never tried may have been cancelled.
fn doubt_unsent(db: &Connection) -> Result<()> {
    for share_id in db.all::<ShareId>("SELECT key FROM outbox WHERE untried AND topic = ?", SHARE.name)? {
        let mut row = sent::get(db, &share_id)?;
        row.take_back(db)?;
        row.status = Status::Held;
        row.save(db)?;
    }
    db.run("UPDATE sent SET in_doubt = 1 WHERE status = 'held'", ()).map(drop)
}

fn stop_held(ship: &Ship, tx: &mut Tx, item: &Erased) -> Result<()> {
    stop::with_item(ship, tx, item.index, &format!("{} was erased.", item.content.id))
}

fn cancel_unacknowledged(ship: &Ship, tx: &mut Tx, _: &str) -> Result<()> {
    stop::all(ship, tx, "The ship was reset.")?;
    for share_id in tx.all::<ShareId>("SELECT share_id FROM sent WHERE status = 'queued'", ())? {
        let reason = "This ship was reset before the share was acknowledged.";
        decisions::close(ship, tx, &share_id, Status::Cancelled, Some(reason.into()), None)?;
    }
    outbox::drop_all_of(tx, &SHARE)
}

fn erase_received(_: &Ship, tx: &mut Tx, item: &Erased) -> Result<()> {
    tx.run("UPDATE inbox_items SET salt = NULL, content = NULL WHERE item = ?", item.index).map(drop)
}

fn erase_echoes(_: &Ship, tx: &mut Tx, item: &Erased) -> Result<()> {
    let update = "UPDATE inbox_items SET salt = NULL, content = NULL
        WHERE (share, position) IN (SELECT share, position FROM inbox_echoes WHERE item = ?)";
    tx.run(update, item.index).map(drop)
}
