//! This feature's tables, and what each operation does to them.

use crate::core::tables::{
    Effect::{Execute, Nothing, Run},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[Table {
    name: "intents",
    reset: Execute("DELETE FROM intents"),
    compromise: Nothing,
    erasure: Nothing,
    sweep: Run(super::forget_old),
}];
