//! This feature's tables, and what each operation does to them.

use super::marks;
use crate::core::tables::{
    Effect::{Execute, Nothing, Run},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table {
        name: "import_keys",
        reset: Execute("DELETE FROM import_keys"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
    Table {
        name: "import_marks",
        reset: Execute("DELETE FROM import_marks"),
        compromise: Nothing,
        erasure: Run(marks::turn_into_bar),
        sweep: Nothing,
    },
    Table {
        name: "import_bars",
        reset: Execute("DELETE FROM import_bars"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
];
