//! Erasure: an item's text leaves the folder, and its salted hash keeps the log verifiable.

use quarterdeck_protocol::{Hash, log::Salt};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    Error, Result,
    agents::feed,
    api::{Access, Call, Id, Reply, Routes},
    files,
    knowledge::{self, Row, routes::readable},
    shares::{self, received},
    store::{Sql, Tx},
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CAPTAIN, routes!(erase_item)).add(Access::CAPTAIN, routes!(erase_share))
}

#[derive(Serialize, ToSchema)]
struct Erased {
    /// Items erased, counting the copies that this ship's agents gave each other.
    erased: usize,
    notice: &'static str,
}

fn erase(call: &Call, tx: &mut Tx, mut rows: Vec<Row>, what: &str) -> Result<Erased> {
    let mut erased = 0;
    while let Some(row) = rows.pop() {
        if tx.exists("SELECT 1 FROM transfers WHERE status = 'pending' AND agent = ? AND state ->> '$.offer.approves' IS NOT NULL", &row.agent_did)? {
            return Err(Error::conflict("transfer_open", format!("{}'s memory may be packed for a transfer. Finish or cancel that first.", row.agent)));
        }
        let item = row.load(tx)?;
        let (row, Some((salt, _)), Some(content)) = (item.row, item.opening, item.content) else { continue };
        knowledge::withdraw(tx, &row, knowledge::Status::Erased)?;
        tx.run("UPDATE items SET status = 'erased' WHERE idx = ?", row.idx)?;
        knowledge::index::erase(tx, row.idx, &content);
        tx.run("UPDATE log SET salt = NULL, content = NULL WHERE idx = ?", row.idx)?;
        // The inbox holds it as it came, under its sender's salt, in every share that carried it.
        let salts: Vec<Salt> = tx.all("SELECT salt FROM inbox_items WHERE item = ? AND salt IS NOT NULL", row.idx)?;
        salts.into_iter().chain([salt]).try_for_each(|salt| clear_received(tx, salt))?;
        tx.run("DELETE FROM item_files WHERE item = ?", row.idx)?;
        content.attachments.iter().try_for_each(|file| drop_file(tx, file.hash))?;
        rows.extend(tx.all::<Row>(
            &format!("{} WHERE origin_hash = ? AND +origin_ship = ?", knowledge::SELECT),
            (item.hash, call.ship.did()),
        )?);
        feed::tell(
            tx,
            &row.agent_did,
            "erased",
            format!("A captain erased one of your {}s.", row.kind.name()),
            json!({"items": [row.id]}),
        )?;
        erased += 1;
    }
    call.act("knowledge.erase", format!("erased {what}")).record(tx)?;
    Ok(Erased {
        erased,
        notice: "Backups and peers keep their copies. Retract a belief first to tell the peers that got it.",
    })
}

fn clear_received(tx: &Tx, salt: Salt) -> Result<()> {
    tx.run("UPDATE inbox_items SET salt = NULL, content = NULL WHERE salt = ?", salt).map(drop)
}

/// A file goes with the last item that names it.
fn drop_file(tx: &Tx, hash: Hash) -> Result<()> {
    let unnamed = "SELECT id FROM blobs WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM item_files WHERE hash = ?1)";
    tx.all(unnamed, hash)?.into_iter().try_for_each(|blob| files::delete(tx, blob))
}

/// Removes an item's text and attachments from the ship's folder. It cannot be undone.
#[utoipa::path(post, path = "/v1/items/{id}/erase", params(("id" = String, Path)), responses((status = OK, body = Erased)))]
async fn erase_item(call: Call, Id(id): Id) -> Reply<Erased> {
    let erased = call.write(move |call, tx| {
        let row = readable(call, tx, &id)?;
        erase(call, tx, vec![row], &id)
    });
    let erased = erased.await?;
    call.ship.store.writer.empty_wal().await.map(|()| erased)
}

/// Erases all that a decided share brought, whether it was accepted or rejected.
#[utoipa::path(post, path = "/v1/federation/inbox/{id}/erase", params(("id" = String, Path)), responses((status = OK, body = Erased)))]
async fn erase_share(call: Call, Id(id): Id) -> Reply<Erased> {
    let erased = call.write(move |call, tx| {
        let share = received::get(tx, &id)?;
        if share.status == shares::Status::Pending {
            return Err(Error::conflict("undecided", "Accept or reject the share first."));
        }
        let rows = tx.all(
            &format!("{} WHERE idx IN (SELECT item FROM inbox_items WHERE share = ?)", knowledge::SELECT),
            share.idx,
        )?;
        let mut erased = erase(call, tx, rows, &format!("the content of {id}"))?;
        // What was never accepted became no item, and is held in the inbox alone.
        let clear = "UPDATE inbox_items SET salt = NULL, content = NULL WHERE share = ? AND content IS NOT NULL";
        erased.erased += tx.run(clear, share.idx)?;
        Ok(erased)
    });
    let erased = erased.await?;
    call.ship.store.writer.empty_wal().await.map(|()| erased)
}
