//! What a reviewer should know beside a share: what we already hold, and what is only our own echo.

use std::collections::BTreeSet;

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
    base::{Result, store::Sql},
    core::{
        api::{Access, Call, Id, Reply, Routes},
        log,
        ship::Ship,
    },
    features::knowledge::{
        self, Item, Row,
        facts::{self, Key},
        index, search,
        view::{ItemView, views},
    },
};

const KEYWORDS: usize = 6;
const CANDIDATES: usize = 60;
const FILLERS: [&str; 24] = [
    "the", "and", "for", "are", "was", "were", "has", "have", "not", "that", "this", "with", "from", "its", "will",
    "than", "now", "most", "should", "must", "our", "their", "each", "all",
];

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

fn keywords(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).take(200).map(str::to_lowercase);
    words.filter(|word| word.len() > 2 && !FILLERS.contains(&word.as_str())).collect()
}

/// Standing beliefs that have at least two of the text's longest words, most alike first.
fn related(db: &Connection, text: &str, share_id: &ShareId) -> Result<Vec<Item>> {
    let words = keywords(text);
    let mut longest: Vec<_> = words.iter().collect();
    longest.sort_by_key(|word| std::cmp::Reverse(word.len()));
    let quoted: Vec<_> = longest.into_iter().take(KEYWORDS).flat_map(|word| search::phrases(word)).collect();
    let pairs: Vec<_> = (0..quoted.len())
        .flat_map(|a| (0..a).map(move |b| (a, b)))
        .map(|(a, b)| format!("({} {})", quoted[a], quoted[b]))
        .collect();
    let Some(alike) = Some(pairs.join(" OR ")).filter(|pairs| !pairs.is_empty()).or(quoted.first().cloned()) else {
        return Ok(Vec::new());
    };
    let select = format!(
        "{} WHERE item_search MATCH ? AND items.kind = 'belief' AND items.status = 'active' AND origin_share IS NOT ?
         ORDER BY item_search.rowid DESC LIMIT {CANDIDATES}",
        search::matching()
    );
    let terms = format!("{} AND ({alike})", index::place_tag(Kind::Belief, "", "", ""));
    let rows: Vec<Row> = db.all(&select, (terms, share_id))?;
    let mut items = rows.into_iter().map(|row| row.load(db)).collect::<Result<Vec<_>>>()?;
    items.sort_by_cached_key(|item| {
        std::cmp::Reverse(item.content.as_ref().map(|held| keywords(&held.text()).intersection(&words).count()))
    });
    Ok(items)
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
