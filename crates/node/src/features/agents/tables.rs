//! This feature's tables, and what each operation does to them.

use crate::core::tables::{
    Effect::{Execute, Nothing},
    Table, Tables,
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    Table { name: "agents", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "agent_blocks", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "agent_moves", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "peer_agents", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    Table { name: "peer_sight", reset: Nothing, compromise: Nothing, erasure: Nothing, sweep: Nothing },
    // Its entries hold ids, and never an item's text.
    Table { name: "feed", reset: Execute("DELETE FROM feed"), compromise: Nothing, erasure: Nothing, sweep: Nothing },
];
