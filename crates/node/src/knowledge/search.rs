//! Finding items by words, place and origin, newest first.

use quarterdeck_protocol::{
    Hash,
    item::{Content, Kind},
};
use rusqlite::Connection;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Row, SELECT};
use crate::{
    Error, Result, Ship,
    agents::{self, addresses},
    api::{Caller, Page},
    store::Filter,
};

const MOST_WORDS: usize = 32;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ItemQuery {
    /// Words that must all appear, in any inflection. Punctuation is never syntax.
    q: Option<String>,
    /// `local`, `foreign`, a peer, a sending agent (`agent` or `agent@peer`), a DID or a share's id.
    origin: Option<String>,
    agent: Option<String>,
    workspace: Option<String>,
    scope: Option<String>,
    /// Also list what has been retracted, recalled or erased.
    withdrawn: Option<bool>,
}

/// One word for a column's value, so that the index can combine filters with a search.
fn tag(column: &str, value: &str) -> String {
    format!("t{}0", &Hash::of_parts(&[column.as_bytes(), value.as_bytes()]).hex()[..10])
}

pub fn tags(content: &Content) -> String {
    let origin = content.origin.first().map_or("", |hop| &hop.source_ship);
    let values = [("kind", content.kind().name()), ("agent", &content.agent), ("origin", origin)];
    values.map(|(column, value)| tag(column, value)).join(" ")
}

/// Each word as a quoted FTS5 string, so that nothing in it is syntax.
pub fn phrases(text: &str) -> Vec<String> {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| word.contains(char::is_alphanumeric));
    words.map(|word| format!("\"{}\"", word.replace('"', "\"\""))).collect()
}

pub fn agent_tag(did: &str) -> String {
    tag("agent", did)
}

/// Narrows to an origin. Also returns the origin's ship (empty for local), where it names just that.
fn with_origin(ship: &Ship, db: &Connection, filter: Filter, origin: &str) -> Result<(Filter, Option<String>)> {
    let from_ship = |filter: Filter, did: String| (filter.and("origin_ship = ?", Some(&did)), Some(did));
    Ok(match origin {
        "local" => (filter.when(true, "origin_ship IS NULL"), Some(String::new())),
        "foreign" => (filter.when(true, "origin_ship IS NOT NULL"), None),
        share if share.starts_with("share_") && share.len() > 30 => (filter.and("origin_share = ?", Some(share)), None),
        source => match addresses::sources(ship, db, source)? {
            (Some(did), agents) if agents.is_empty() => from_ship(filter, did),
            (None, agents) if agents.len() == 1 => (filter.and("origin_agent = ?", agents.first()), None),
            (did, agents) => {
                let condition = "origin_ship = ? OR origin_agent IN (SELECT value FROM json_each(?))";
                (filter.and(condition, Some((did, serde_json::to_string(&agents)?))), None)
            }
        },
    })
}

impl ItemQuery {
    pub fn run(
        &self,
        ship: &Ship,
        db: &Connection,
        caller: &Caller,
        kind: Kind,
        page: &Page,
    ) -> Result<(Vec<Row>, Option<String>)> {
        let agent = agents::viewed(db, caller, self.agent.as_deref())?.map(|agent| agent.did);
        let filter = Filter::default()
            .and("items.kind = ?", Some(kind))
            .and("items.agent = (SELECT rowid FROM agents WHERE did = ?)", agent.as_ref())
            .and("workspace = ?", self.workspace.as_ref())
            .and("scope = ?", self.scope.as_ref())
            .when(self.withdrawn != Some(true), "items.status = 'active'");
        let (filter, origin) = match &self.origin {
            Some(origin) => with_origin(ship, db, filter, origin.trim())?,
            None => (filter, None),
        };
        let Some(text) = self.q.as_deref().filter(|text| !text.trim().is_empty()) else {
            return page.fetch(db, &filter.and("idx < ?", page.position()?), SELECT, "idx DESC", |row: &Row| row.idx);
        };
        let phrases = phrases(text);
        if phrases.len() > MOST_WORDS || text.len() > 64 * MOST_WORDS {
            return Err(Error::invalid(format!("`q` holds more than {MOST_WORDS} words.")));
        }
        if phrases.is_empty() {
            return Ok((Vec::new(), None));
        }
        let tags = [
            Some(tag("kind", kind.name())),
            agent.as_deref().map(agent_tag),
            origin.map(|origin| tag("origin", &origin)),
        ];
        let words = format!(
            "text : ({}) AND tags : ({})",
            phrases.join(" "),
            tags.into_iter().flatten().collect::<Vec<_>>().join(" ")
        );
        let filter = filter.and("item_search MATCH ?", Some(words)).and("item_search.rowid < ?", page.position()?);
        page.fetch(db, &filter, &matching(), "item_search.rowid DESC", |row: &Row| row.idx)
    }
}

/// `SELECT`, led by the search index.
pub fn matching() -> String {
    SELECT.replace("FROM items", "FROM item_search CROSS JOIN items ON idx = item_search.rowid")
}
