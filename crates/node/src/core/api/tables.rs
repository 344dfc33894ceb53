//! This feature's tables, and what each operation does to them.

use super::idempotency;
use crate::core::tables::{
    Effect::{Execute, Nothing, Run},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table {
        name: "tokens",
        reset: Nothing,
        compromise: Execute("INSERT OR IGNORE INTO voided_tokens SELECT holder FROM tokens; DELETE FROM tokens"),
        erasure: Nothing,
        sweep: Nothing,
    },
    Table { name: "voided_tokens", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table {
        name: "idempotency",
        reset: Execute("DELETE FROM idempotency"),
        compromise: Execute("DELETE FROM idempotency"),
        // Each erasure empties the replies once, and not for every item.
        erasure: Nothing,
        sweep: Run(idempotency::forget_old),
    },
];
