//! This feature's tables, and what each operation does to them.

use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        ship::Ship,
        tables::{
            Effect::{Execute, Nothing, Run},
            Erased, Table, Tables,
        },
    },
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table {
        name: "log",
        reset: Execute(
            "UPDATE log SET salt = NULL, content = NULL WHERE kind IN ('belief', 'event') AND salt IS NOT NULL",
        ),
        compromise: Nothing,
        erasure: Run(erase),
        sweep: Nothing,
    },
    Table { name: "tree", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "checkpoint", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
];

fn erase(_: &Ship, tx: &mut Tx, item: &Erased) -> Result<()> {
    tx.run("UPDATE log SET salt = NULL, content = NULL WHERE idx = ?", item.index).map(drop)
}
