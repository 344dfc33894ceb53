//! This feature's tables, and what each operation does to them.

use super::KeptByReset;
use crate::{
    base::{
        Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        ship::Ship,
        tables::{
            Effect::{Nothing, Run},
            Table, Tables,
        },
    },
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] =
    &[Table { name: "settings", reset: Run(clear), compromise: Nothing, erasure: Nothing, sweep: Nothing }];

fn clear(ship: &Ship, tx: &mut Tx, _: &str) -> Result<()> {
    let kept: Vec<_> = ship.features.all::<KeptByReset>().map(|kept| kept.0).collect();
    tx.run("DELETE FROM settings WHERE name NOT IN (SELECT value FROM json_each(?))", Stored(kept)).map(drop)
}
