//! This feature's tables, and what each operation does to them.

use crate::core::tables::{Effect::Nothing, Table, Tables};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    // The ship never holds the private halves, so a thief of its keys gains none of these.
    Table { name: "person_keys", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
];
