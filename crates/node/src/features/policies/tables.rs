//! This feature's tables, and what each operation does to them.

use crate::{
    base::{Result, store::Tx},
    core::{
        ship::Ship,
        tables::{
            Effect::{Nothing, Run},
            Table, Tables,
        },
    },
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table { name: "policies", reset: Run(delete_all), compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "policy_versions", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    // A deleted policy that is imported again means the ships that it did.
    Table { name: "policy_ships", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
];

fn delete_all(_: &Ship, tx: &mut Tx, captain: &str) -> Result<()> {
    super::in_force(tx, None)?.into_iter().try_for_each(|version| super::delete(captain, tx, version.policy).map(drop))
}
