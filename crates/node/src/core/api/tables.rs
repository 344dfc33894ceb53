//! This feature's tables, and what each operation does to them.

use super::{idempotency, tokens};
use crate::core::tables::{
    Effect::{Execute, Nothing, Run},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table { name: "tokens", reset: Nothing, compromise: Run(tokens::void_all), erasure: Nothing, sweep: Nothing },
    Table { name: "voided_tokens", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "former_tokens", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "refused_sign_ins", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table {
        name: "idempotency",
        reset: Execute("DELETE FROM idempotency"),
        compromise: Execute("DELETE FROM idempotency"),
        // Each erasure empties the replies once, and not for every item.
        erasure: Nothing,
        sweep: Run(idempotency::forget_old),
    },
];
