//! This feature's tables, and what each operation does to them.

use super::exchanges;
use crate::core::tables::{
    Effect::{Execute, Nothing, Run},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table {
        name: "oip_contacts",
        reset: Execute("DELETE FROM oip_contacts"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
    Table {
        name: "oip_seen",
        reset: Nothing,
        compromise: Nothing,
        erasure: Nothing,
        sweep: Run(exchanges::forget_old),
    },
    Table { name: "oip_exchanges", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
];
