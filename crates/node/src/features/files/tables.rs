//! This feature's tables, and what each operation does to them.

use crate::{
    base::{Result, store::Tx},
    core::{
        ship::Ship,
        tables::{
            Effect::{Execute, Nothing, Run},
            Erased, Table, Tables,
        },
    },
};

pub const TABLES: Tables = Tables { schema: include_str!("schema.sql"), tables: ALL };

const ALL: &[Table] = &[
    // A file's rows in the other two tables are erased and swept with it.
    Table {
        name: "blobs",
        reset: Execute("DELETE FROM blobs"),
        compromise: Nothing,
        erasure: Run(delete_unnamed),
        sweep: Run(super::forget_unclaimed),
    },
    Table {
        name: "blob_chunks",
        reset: Execute("DELETE FROM blob_chunks"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
    Table {
        name: "blob_access",
        reset: Execute("DELETE FROM blob_access"),
        compromise: Nothing,
        erasure: Nothing,
        sweep: Nothing,
    },
];

fn delete_unnamed(_: &Ship, tx: &mut Tx, item: &Erased) -> Result<()> {
    item.content.attachments.iter().try_for_each(|file| super::delete_if_unnamed(tx, file.hash))
}
