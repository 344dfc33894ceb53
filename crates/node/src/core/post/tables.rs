//! This feature's tables, and what each operation does to them.

use super::replay;
use crate::{
    base::{Result, store::Tx},
    core::{
        peers::pairings,
        post::link::Links,
        ship::Ship,
        tables::{
            Effect::{Nothing, Run},
            Table, Tables,
        },
    },
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    // Each feature takes back its own work in a reset. No body holds an item's text: a share is loaded when it is sent.
    Table { name: "outbox", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Run(forget_long_ended) },
    Table {
        name: "replay_marks",
        reset: Nothing,
        compromise: Nothing,
        erasure: Nothing,
        sweep: Run(replay::forget_old),
    },
    Table { name: "refusals", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
];

fn forget_long_ended(ship: &Ship, tx: &mut Tx) -> Result<()> {
    for did in pairings::long_ended(tx)? {
        super::forget_peer(ship, tx, &did)?;
        Links::of(ship).peers_changed(tx);
    }
    Ok(())
}
