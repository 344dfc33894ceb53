//! This feature's tables, and what each operation does to them.

use crate::core::tables::{Effect::Nothing, Table, Tables};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table { name: "peer_blocks", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "fetched_blocks", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "peer_ledgers", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
];
