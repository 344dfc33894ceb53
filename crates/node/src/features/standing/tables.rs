//! This feature's tables, and what each operation does to them.

use crate::core::tables::{
    Effect::{Execute, Nothing},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

/// A thief may have made one, and a backup does not know that one was stopped after it.
const PAUSE_ALL: &str = "UPDATE standing_shares SET status = 'paused',
    why = 'A restore or a recovery paused it. A captain should check that it is still wanted.' WHERE status != 'stopped'";

const ALL: &[Table] = &[
    Table {
        name: "standing_shares",
        reset: Execute("DELETE FROM standing_shares"),
        compromise: Execute(PAUSE_ALL),
        erasure: Nothing,
        sweep: Nothing,
    },
    Table {
        name: "standing_batches",
        reset: Execute("DELETE FROM standing_batches"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
];
