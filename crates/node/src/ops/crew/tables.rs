//! This feature's tables, and what each operation does to them.

use crate::core::tables::{
    Effect::{Execute, Nothing},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table { name: "crew", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table {
        name: "crew_invites",
        reset: Nothing,
        compromise: Execute("DELETE FROM crew_invites"),
        erasure: Nothing,
        sweep: Nothing,
    },
];
