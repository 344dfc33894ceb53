//! This feature's tables, and what each operation does to them.

use crate::core::tables::{
    Effect::{Execute, Nothing},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    // A restore voids every token, so the captain sees the teams before any agent reads again.
    Table {
        name: "team_members",
        reset: Execute("DELETE FROM team_members"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
    Table {
        name: "team_items",
        reset: Execute("DELETE FROM team_items"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
];
