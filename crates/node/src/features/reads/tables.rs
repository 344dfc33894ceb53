//! This feature's tables, and what each operation does to them.

use super::buffer::Reads;
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        log,
        ship::Ship,
        tables::{
            Effect::{Execute, Nothing, Run},
            Table, Tables,
        },
    },
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    // Who was served an item matters most once it has had to go, so an erasure leaves that.
    Table { name: "first_reads", reset: Run(forget), compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table {
        name: "read_gaps",
        reset: Execute("DELETE FROM read_gaps"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
];

fn forget(ship: &Ship, tx: &mut Tx, _: &str) -> Result<()> {
    let (ship, log_size) = (ship.clone(), log::size(tx)?);
    tx.after_commit(move || Reads::of(&ship).forget_before(log_size));
    tx.run("DELETE FROM first_reads", ()).map(drop)
}
