//! Erasure: an item's text leaves the folder, and its salted hash keeps the log verifiable.

use quarterdeck_protocol::{ItemId, ShareId};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{
        Error, Result,
        store::{Sql, Tx},
    },
    core::{
        api::{Access, Call, Id, Reply, Routes},
        feature::Feature,
        tables,
    },
    features::{
        agents::feed,
        knowledge::{self, Row, routes::readable},
        shares::{self, received},
    },
};

pub fn feature() -> Feature {
    Feature::default().with(routes())
}

fn routes() -> Routes {
    Routes::default().add(Access::CAPTAIN, routes!(erase_item)).add(Access::CAPTAIN, routes!(erase_share))
}

#[derive(Serialize, ToSchema)]
pub struct Erased {
    /// Items erased, counting the copies that this ship's agents gave each other.
    pub erased: usize,
    pub notice: &'static str,
}

fn erase(call: &Call, tx: &mut Tx, mut rows: Vec<Row>, what: &str) -> Result<Erased> {
    let mut erased = 0;
    while let Some(row) = rows.pop() {
        let item = row.load(tx)?;
        let (row, Some((salt, _)), Some(content)) = (item.row, item.opening, item.content) else { continue };
        tables::erase(&call.ship, tx, &tables::Erased { index: row.idx, salt, content })?;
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

/// Removes an item's text and attachments from the ship's folder. It cannot be undone.
#[utoipa::path(post, path = "/v1/items/{id}/erase", params(("id" = String, Path)), responses((status = OK, body = Erased)))]
async fn erase_item(call: Call, Id(id): Id<ItemId>) -> Reply<Erased> {
    let erased = call.write(move |call, tx| {
        let row = readable(call, tx, &id)?;
        erase(call, tx, vec![row], &id)
    });
    let erased = erased.await?;
    call.ship.store.writer.empty_wal().await.map(|()| erased)
}

/// Erases all that a decided share brought, whether it was accepted or rejected.
#[utoipa::path(post, path = "/v1/federation/inbox/{id}/erase", params(("id" = String, Path)), responses((status = OK, body = Erased)))]
async fn erase_share(call: Call, Id(id): Id<ShareId>) -> Reply<Erased> {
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
        erased.erased += share.erase_content(tx)?;
        Ok(erased)
    });
    let erased = erased.await?;
    call.ship.store.writer.empty_wal().await.map(|()| erased)
}
