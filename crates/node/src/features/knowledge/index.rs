//! The search index. It holds each item's words, and a tag for each thing that a list can filter by.
//!
//! It is written at the end of a commit, since each savepoint would otherwise make it flush a segment.

use quarterdeck_protocol::{
    AgentDid, Hash, ShareId, ShipDid,
    item::{Content, Kind},
};
use rusqlite::Connection;
use serde::Deserialize;

use crate::base::{
    Result,
    store::{Sql, Stored, Tx},
};

const ADD: &str = "INSERT INTO item_search (rowid, text, tags) VALUES (?, ?, ?)";
const CLEAR: &str = "INSERT INTO item_search (item_search) VALUES ('delete-all')";
const SELECT: &str =
    "SELECT items.idx, items.kind, did AS agent, workspace, scope, origin_ship, origin_agent, origin_share, content
    FROM items CROSS JOIN agents ON agents.rowid = items.agent CROSS JOIN log ON log.idx = items.idx";

/// Stands for some values as one word. Others may share it, so a query also compares the columns.
fn tag(values: &[&str]) -> String {
    // The last digit keeps the stemmer away.
    format!("t{}0", hex::encode(&Hash::of(values.join("\n")).0[..6]))
}

/// One tag for the whole combination, since two that are each common take long to intersect.
/// Empty text stands for any agent, workspace or scope.
pub fn place_tag(kind: Kind, agent: &str, workspace: &str, scope: &str) -> String {
    tag(&[kind.name(), agent, workspace, scope])
}

/// For `local`, `foreign`, or the ship, agent or share that an item came from.
pub fn origin_tag(origin: &str) -> String {
    tag(&[origin])
}

fn tags(kind: Kind, agent: &str, workspace: &str, scope: &str, origin: Option<[&str; 3]>) -> String {
    let mut tags = vec![origin_tag(if origin.is_some() { "foreign" } else { "local" })];
    tags.extend(origin.into_iter().flatten().map(origin_tag));
    for agent in ["", agent] {
        for workspace in ["", workspace] {
            tags.extend(["", scope].map(|scope| place_tag(kind, agent, workspace, scope)));
        }
    }
    tags.join(" ")
}

fn words_and_tags(content: &Content) -> (String, String) {
    let origin = content.origin.first().map(|hop| [&*hop.source_ship, &hop.source_agent_did, &hop.share_id]);
    (content.text(), tags(content.kind(), &content.agent, &content.workspace, &content.scope, origin))
}

pub fn add(tx: &mut Tx, index: u64, content: &Content) {
    let (words, tags) = words_and_tags(content);
    tx.before_commit(move |db| db.run(ADD, (index, words, tags)).map(drop));
}

/// Takes out an item's words. Its tags stay, so that it is still listed among the withdrawn.
pub fn erase(tx: &mut Tx, index: u64, content: &Content) {
    let (words, tags) = words_and_tags(content);
    tx.before_commit(move |db| {
        let delete = "INSERT INTO item_search (item_search, rowid, text, tags) VALUES ('delete', ?, ?, ?)";
        db.run(delete, (index, words, &tags))?;
        db.run(ADD, (index, "", tags)).map(drop)
    });
}

pub fn clear(tx: &mut Tx) {
    tx.before_commit(|db| db.run(CLEAR, ()).map(drop));
}

#[derive(Deserialize)]
struct Indexed {
    idx: u64,
    kind: Kind,
    agent: AgentDid,
    workspace: String,
    scope: String,
    origin_ship: Option<ShipDid>,
    origin_agent: Option<AgentDid>,
    origin_share: Option<ShareId>,
    #[serde(deserialize_with = "Stored::column")]
    content: Option<Content>,
}

pub fn rebuild(db: &Connection) -> Result<()> {
    db.run(CLEAR, ())?;
    for item in serde_rusqlite::from_rows::<Indexed>(db.prepare(SELECT)?.query([])?) {
        let Indexed { idx, kind, agent, workspace, scope, origin_ship, origin_agent, origin_share, content } = item?;
        let origin = || Some([origin_ship.as_deref()?, origin_agent.as_deref()?, origin_share.as_deref()?]);
        let words = content.as_ref().map(Content::text).unwrap_or_default();
        db.run(ADD, (idx, words, tags(kind, &agent, &workspace, &scope, origin())))?;
    }
    Ok(())
}
