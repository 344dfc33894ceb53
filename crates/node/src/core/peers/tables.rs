//! This feature's tables, and what each operation does to them.

use super::pairings;
use crate::{
    base::{Result, store::Tx},
    core::{
        ship::Ship,
        tables::{
            Effect::{Execute, Nothing, Run},
            Table, Tables,
        },
    },
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table { name: "peers", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Run(forget_long_ended) },
    Table { name: "earlier_checkpoints", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table {
        name: "invites",
        reset: Nothing,
        compromise: Execute("DELETE FROM invites"),
        erasure: Nothing,
        sweep: Nothing,
    },
];

fn forget_long_ended(_: &Ship, tx: &mut Tx) -> Result<()> {
    pairings::long_ended(tx)?.iter().try_for_each(|did| pairings::forget(tx, did).map(drop))
}
