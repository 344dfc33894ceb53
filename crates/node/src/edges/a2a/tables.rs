//! This feature's tables, and what each operation does to them.

use super::tasks;
use crate::core::tables::{
    Effect::{Execute, Nothing, Run},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table {
        name: "a2a_tasks",
        reset: Execute("DELETE FROM a2a_tasks"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Run(tasks::forget_unreadable),
    },
    Table {
        name: "a2a_agents",
        reset: Execute("DELETE FROM a2a_agents"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
    Table {
        name: "a2a_skills",
        reset: Execute("DELETE FROM a2a_skills"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
];
