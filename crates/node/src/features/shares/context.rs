//! What a reviewer should know beside a share: what we already hold, and what is only our own echo.

use quarterdeck_protocol::{
    ItemId, ShareId, ShipDid,
    item::{Content, Kind},
    limits,
    share::Share,
};
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{accept, received};
use crate::{
    base::{
        Result,
        store::{Filter, Sql},
    },
    core::{
        api::{Access, Call, Id, Reply, Routes},
        log,
        ship::Ship,
    },
    features::knowledge::{
        self, Item,
        ask::{self, Effort},
        facts::{self, Key},
        search::Selection,
        tags,
        view::{ItemView, views},
    },
};

/// A reviewer waits for this once for each item shown.
const EFFORT: Effort = Effort { postings: 30_000, items: 30 };

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(get_share_context))
}

#[derive(Serialize, ToSchema)]
pub struct ItemContext {
    pub id: ItemId,
    /// Our own item that it came from. An echo is no corroboration.
    pub echo_of: Option<ItemView>,
    /// Whether its sender has retracted it since.
    pub retracted: bool,
    /// The recipient's copies of the beliefs that it corrects.
    pub replaces: Vec<ItemView>,
    /// Beliefs that we hold and that share most words with it. They may agree or disagree.
    pub related: Vec<ItemView>,
}

#[derive(Serialize, ToSchema)]
pub struct ShareContext {
    /// For the first 20 chosen items.
    pub items: Vec<ItemContext>,
}

/// Standing beliefs that have at least two of the text's telling words, most alike first.
fn related(db: &Connection, text: &str, share_id: &ShareId) -> Result<Vec<Item>> {
    let filter = Filter::default()
        .when(true, "+items.kind = 'belief' AND items.status = 'active'")
        .and("origin_share IS NOT ?", Some(share_id));
    let selection = Selection::new(filter, &[tags::place(Kind::Belief, "", "", "")]);
    let answer = ask::ask(db, &selection, &text[..text.floor_char_boundary(limits::SEARCH_BYTES)], EFFORT)?;
    let least = answer.terms.len().min(2);
    answer.hits.into_iter().filter(|hit| hit.term_count >= least).map(|hit| hit.row.load(db)).collect()
}

/// Our item that the sender's own trail leads back to, or one with the very same words that we sent that ship.
fn echo(ship: &Ship, db: &Connection, peer: &ShipDid, content: &Content, related: &[Item]) -> Result<Option<Item>> {
    for hop in content.origin.iter().filter(|hop| hop.source_ship == ship.did()) {
        if let Some(item) = knowledge::find(db, &hop.original_id)?
            .map(|row| row.load(db))
            .transpose()?
            .filter(|item| item.hash == hop.original_hash)
        {
            return Ok(Some(item));
        }
    }
    for item in related.iter().filter(|item| {
        peer != ship.did() && item.content.as_ref().is_some_and(|held| held.conclusion == content.conclusion)
    }) {
        if db.exists(
            "SELECT 1 FROM sent_items JOIN sent ON idx = share WHERE item = ? AND peer = ?",
            (item.row.idx, peer),
        )? {
            return item.row.clone().load(db).map(Some);
        }
    }
    Ok(None)
}

/// What this ship already holds on a received share's subject.
#[utoipa::path(get, path = "/v1/federation/inbox/{id}/context", params(("id" = String, Path)), responses((status = OK, body = ShareContext)))]
async fn get_share_context(call: Call, Id(id): Id<ShareId>) -> Reply<ShareContext> {
    call.read(move |call, db| {
        let ship = &call.ship;
        let row = received::get(db, &id)?;
        let share: Share = log::content(db, row.idx)?;
        let chosen: Vec<_> =
            share.items.iter().enumerate().filter(|(_, entry)| entry.chosen).take(limits::CONTEXT_ITEMS).collect();
        let disclosures = row.disclosures(db, chosen.last().map_or(0, |(position, _)| position + 1))?;
        let mut items = Vec::new();
        for (entry, disclosure) in
            chosen.into_iter().filter_map(|(position, entry)| Some((entry, disclosures[position].as_ref()?)))
        {
            let content: Content = serde_json::from_str(disclosure.content.get())?;
            let mut related = if entry.kind == Kind::Belief { related(db, &content.text(), &id)? } else { Vec::new() };
            related.retain(|item| item.hash != entry.hash);
            let echo_of = echo(ship, db, &row.peer, &content, &related)?;
            related.retain(|item| echo_of.as_ref().is_none_or(|echo| echo.hash != item.hash));
            items.push(ItemContext {
                id: entry.id.clone(),
                retracted: !facts::about(db, &Key::Gift(row.peer.clone(), entry.hash))?.is_empty(),
                replaces: views(ship, db, accept::copies_of(db, &share, &content.replaces)?)?,
                echo_of: echo_of.map(|item| item.view(ship, db)).transpose()?,
                related: related
                    .into_iter()
                    .take(limits::CONTEXT_BELIEFS)
                    .map(|item| item.view(ship, db))
                    .collect::<Result<_>>()?,
            });
        }
        Ok(ShareContext { items })
    })
    .await
}
