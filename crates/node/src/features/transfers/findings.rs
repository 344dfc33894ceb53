//! What the scan finds in the memory that a transfer would take along.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use quarterdeck_protocol::{scan::Kind, transfer::MemoryPolicy};
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Status, Transfer, packing};
use crate::{
    base::{Error, Result},
    core::{
        api::{Access, Call, Id, Reply, Routes},
        ship::Ship,
    },
    features::{
        knowledge,
        scan::items::{Findings, Search},
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(list_transfer_findings))
}

#[derive(Serialize, ToSchema)]
#[schema(as = TransferScopeFindings)]
pub struct InScope {
    pub scope: String,
    /// False for a scope that a captain holds back.
    pub travels: bool,
    /// Items with any finding.
    pub items: usize,
    /// Those of them that stay behind: they hold one of this ship's own secrets, or came after our captain's approval.
    pub staying: usize,
    pub kinds: BTreeSet<Kind>,
    #[serde(flatten)]
    pub found: Findings,
}

#[derive(Serialize, ToSchema)]
pub struct TransferFindings {
    /// The scopes that have findings. There are none under a memory policy that takes no items.
    pub scopes: Vec<InScope>,
}

fn search(ship: &Ship, db: &Connection, transfer: &Transfer) -> Result<Vec<InScope>> {
    let mut scopes = BTreeMap::<String, (Search, usize)>::new();
    let mut after = 0;
    loop {
        let rows = packing::rows_after(db, &transfer.agent, after)?;
        let Some(last) = rows.last() else { break };
        after = last.idx;
        for row in rows.into_iter().filter(|row| row.status == knowledge::Status::Active) {
            let knowledge::Item { row, content: Some(content), .. } = row.load(db)? else { continue };
            let (search, staying) = match scopes.entry(row.scope) {
                Entry::Occupied(begun) => begun.into_mut(),
                Entry::Vacant(first) => first.insert((Search::new(ship, db, &transfer.peer)?, 0)),
            };
            *staying += usize::from(transfer.keeps_back(row.idx, &search.item(row.idx, &content)?));
        }
    }
    let in_scope = |(scope, (search, staying)): (String, (Search, usize))| InScope {
        travels: transfer.takes(&scope),
        items: search.flagged.len(),
        kinds: search.kinds(),
        found: search.finish(),
        scope,
        staying,
    };
    Ok(scopes.into_iter().map(in_scope).filter(|scope| scope.items > 0).collect())
}

/// Scans the memory of an agent that is on offer, for secrets and for other ships' items.
#[utoipa::path(get, path = "/v1/transfers/{id}/findings", params(("id" = String, Path)), responses((status = OK, body = TransferFindings)))]
async fn list_transfer_findings(call: Call, Id(id): Id) -> Reply<TransferFindings> {
    call.read(move |call, db| {
        let transfer = super::get(db, &id)?;
        if !transfer.outgoing || transfer.status != Status::Pending || transfer.offer.departed {
            return Err(Error::conflict(
                "not_on_offer",
                "Only the ship that an agent is about to leave scans its memory.",
            ));
        }
        let takes_items = transfer.policy() == Some(MemoryPolicy::Full);
        Ok(TransferFindings { scopes: if takes_items { search(&call.ship, db, &transfer)? } else { Vec::new() } })
    })
    .await
}
