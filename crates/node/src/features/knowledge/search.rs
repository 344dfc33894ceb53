//! Finding items by words, place and origin, newest first.

use quarterdeck_protocol::{item::Kind, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::{
    Row, SELECT,
    index::{origin_tag, place_tag},
};
use crate::{
    base::{Error, Result, store::Filter},
    core::{
        api::{Caller, Page},
        ship::Ship,
    },
    features::agents::{self, addresses},
};

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ItemQuery {
    /// Words that must all appear, in any inflection. Punctuation is never syntax.
    pub q: Option<String>,
    /// `local`, `foreign`, a peer, a sending agent (`agent` or `agent@peer`), a DID or a share's id.
    pub origin: Option<String>,
    pub agent: Option<String>,
    pub workspace: Option<String>,
    pub scope: Option<String>,
    /// Also list what has been retracted, recalled or erased.
    pub withdrawn: Option<bool>,
    /// List nothing else.
    pub only_withdrawn: Option<bool>,
}

/// Each word as a quoted FTS5 string, so that nothing in it is syntax.
pub fn phrases(text: &str) -> Vec<String> {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| word.contains(char::is_alphanumeric));
    words.map(|word| format!("\"{}\"", word.replace('"', "\"\""))).collect()
}

/// Narrows to an origin, and returns the tags of which each match has one.
fn with_origin(ship: &Ship, db: &Connection, filter: Filter, origin: &str) -> Result<(Filter, Vec<String>)> {
    Ok(match origin {
        "local" => (filter.when(true, "origin_ship IS NULL"), vec![origin_tag(origin)]),
        "foreign" => (filter.when(true, "origin_ship IS NOT NULL"), vec![origin_tag(origin)]),
        share if share.starts_with("share_") && share.len() > 30 => {
            (filter.and("origin_share = ?", Some(share)), vec![origin_tag(share)])
        }
        source => {
            let (did, agents) = addresses::sources(ship, db, source)?;
            let mut tags = vec![origin_tag(did.as_deref().unwrap_or_default())];
            tags.extend(agents.iter().map(|agent| origin_tag(agent)));
            let condition = "origin_ship = ? OR origin_agent IN (SELECT value FROM json_each(?))";
            (filter.and(condition, Some((did, serde_json::to_string(&agents)?))), tags)
        }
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
        let mut filter = Filter::default()
            .and("items.kind = ?", Some(kind))
            .and("agents.did = ?", agent.as_ref())
            .and("workspace = ?", self.workspace.as_ref())
            .and("scope = ?", self.scope.as_ref())
            .when(self.withdrawn != Some(true) && self.only_withdrawn != Some(true), "items.status = 'active'")
            .when(self.only_withdrawn == Some(true), "items.status != 'active'");
        let workspace = self.workspace.as_deref().unwrap_or("");
        let scope = self.scope.as_deref().unwrap_or("");
        let mut terms = vec![place_tag(kind, agent.as_deref().unwrap_or(""), workspace, scope)];
        if let Some(origin) = &self.origin {
            let any_of;
            (filter, any_of) = with_origin(ship, db, filter, origin.trim())?;
            terms.push(format!("({})", any_of.join(" OR ")));
        }
        if let Some(text) = self.q.as_deref().filter(|text| !text.trim().is_empty()) {
            let phrases = phrases(text);
            if phrases.len() > limits::SEARCH_WORDS || text.len() > limits::SEARCH_BYTES {
                return Err(Error::invalid(format!("`q` holds more than {} words.", limits::SEARCH_WORDS)));
            }
            if phrases.is_empty() {
                return Ok((Vec::new(), None));
            }
            terms.extend(phrases);
        } else if self.only_withdrawn == Some(true) {
            // They are few among many, and the search index does not know them.
            let select = SELECT.replace("FROM items", "FROM items INDEXED BY items_withdrawn");
            return page.fetch(db, &filter.and("idx < ?", page.position()?), &select, "idx DESC", |row: &Row| row.idx);
        }
        let filter =
            filter.and("item_search MATCH ?", Some(terms.join(" AND "))).and("item_search.rowid < ?", page.position()?);
        page.fetch(db, &filter, &matching(), "item_search.rowid DESC", |row: &Row| row.idx)
    }
}

/// `SELECT`, led by the search index.
pub fn matching() -> String {
    SELECT.replace("FROM items", "FROM item_search CROSS JOIN items ON idx = item_search.rowid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_search_is_syntax() {
        assert_eq!(phrases("tide* OR \"a\"b - \0x"), [r#""tide*""#, r#""OR""#, r#""""a""b""#, r#""x""#]);
    }
}
