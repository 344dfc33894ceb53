//! This feature's tables, and what each operation does to them.

use crate::core::tables::{
    Effect::{Execute, Nothing},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[Table {
    name: "alerts",
    reset: Nothing,
    // Neither secret is a way in, and the alert of the compromise needs both.
    compromise: Execute("UPDATE alerts SET exposed = 1"),
    erasure: Nothing,
    sweep: Nothing,
}];
