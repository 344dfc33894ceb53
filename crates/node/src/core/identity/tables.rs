//! This feature's tables, and what each operation does to them.

use crate::core::tables::{Effect::Nothing, Table, Tables};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table { name: "ship", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "histories", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "key_events", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "ledger", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "compromises", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
];
