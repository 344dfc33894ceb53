//! This feature's tables, and what each operation does to them.

use crate::core::tables::{
    Effect::{Execute, Nothing},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table {
        name: "objects",
        reset: Execute("DELETE FROM objects WHERE kind != 'builtin'"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
    Table {
        name: "capabilities",
        reset: Execute("UPDATE capabilities SET revoked = 1"),
        compromise: Execute("UPDATE capabilities SET revoked = 1"),
        erasure: Nothing,
        sweep: Nothing,
    },
    Table { name: "runs", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "gossip", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
];
