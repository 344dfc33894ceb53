//! This feature's tables, and what each operation does to them.

use super::orders::{self, Orders};
use crate::{
    base::{
        Error, Result,
        store::{Sql, Tx},
    },
    core::{
        ship::Ship,
        tables::{
            Effect::{Nothing, Run},
            Erased, Table, Tables,
        },
    },
    features::agents,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table {
        name: "transfers",
        reset: Run(refuse_while_open),
        compromise: Nothing,
        erasure: Run(refuse_while_packed),
        sweep: Nothing,
    },
    Table {
        name: "standing_orders",
        reset: Run(restore_default),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
];

fn refuse_while_open(_: &Ship, tx: &mut Tx, _: &str) -> Result<()> {
    if tx.exists("SELECT 1 FROM transfers WHERE status = 'pending'", ())? {
        return Err(Error::conflict("transfer_open", "Finish or cancel the open transfers first."));
    }
    Ok(())
}

fn refuse_while_packed(_: &Ship, tx: &mut Tx, item: &Erased) -> Result<()> {
    let approved =
        "SELECT 1 FROM transfers WHERE status = 'pending' AND agent = ? AND state ->> '$.offer.approves' IS NOT NULL";
    if tx.exists(approved, &item.content.agent)? {
        let name = agents::get(tx, &item.content.agent)?.name;
        let message = format!("{name}'s memory may be packed for a transfer. Finish or cancel that first.");
        return Err(Error::conflict("transfer_open", message));
    }
    Ok(())
}

fn restore_default(ship: &Ship, tx: &mut Tx, captain: &str) -> Result<()> {
    orders::replace(ship, tx, captain, Orders::default()).map(drop)
}
