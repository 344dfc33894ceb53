//! This feature's tables, and what each operation does to them.

use crate::core::tables::{
    Effect::{Execute, Nothing},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[Table {
    name: "ard_adoptions",
    reset: Execute("DELETE FROM ard_adoptions"),
    compromise: Nothing,
    erasure: Nothing,
    sweep: Nothing,
}];
