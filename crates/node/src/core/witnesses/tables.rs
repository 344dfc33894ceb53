//! This feature's tables, and what each operation does to them.

use crate::core::tables::{Effect::Nothing, Table, Tables};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    // Every recovery begins another origin, and so another key.
    Table { name: "witness_key", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "cosignatures", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
];
