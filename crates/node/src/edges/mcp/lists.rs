//! Lists, a page at a time.

use quarterdeck_protocol::limits;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::{agent::Agent, fit};
use crate::base::Result;

pub const PAGE_CUT: &str = "No more fit here. Pass `next` as `cursor` for the rest.";

pub struct List<'a> {
    pub path: &'a str,
    /// The member that holds the rows.
    pub plural: &'a str,
    /// How many to show unless the query has a `limit`.
    pub limit: usize,
}

impl List<'_> {
    /// A page that is too large is asked for again with fewer rows, so that `next` skips none.
    pub async fn page(&self, agent: &Agent, mut query: JsonObject, brief: impl Fn(&Value) -> Value) -> Result<Value> {
        let wanted = query.get("limit").and_then(Value::as_u64).map_or(self.limit, |limit| limit as usize);
        let mut limit = wanted.min(limits::MCP_PAGE_ROWS);
        loop {
            query.insert("limit".into(), limit.into());
            let reply = agent.get(self.path, &query).await?;
            let rows = reply[self.plural].as_array().into_iter().flatten();
            let rows: Vec<_> = rows.map(|row| fit::shortened(brief(row), fit::BODY_BYTES, fit::SHORTENED)).collect();
            let fitting = fit::rows_within(&rows, fit::BODY_BYTES).max(1);
            if fitting < rows.len().min(limit) {
                limit = fitting;
                continue;
            }
            let mut page = json!({self.plural: rows, "next": reply["next"]});
            if limit < wanted && !reply["next"].is_null() {
                page["cut"] = PAGE_CUT.into();
            }
            return Ok(page);
        }
    }
}

pub async fn recipients(agent: &Agent, page: JsonObject) -> Result<Value> {
    let list = List { path: "recipients", plural: "recipients", limit: limits::MCP_PAGE_ROWS };
    list.page(agent, page, |recipient| fit::picked(recipient, &["address", "trust"])).await
}

pub async fn workspaces(agent: &Agent, page: JsonObject) -> Result<Value> {
    let list = List { path: "workspaces", plural: "workspaces", limit: limits::MCP_PAGE_ROWS };
    list.page(agent, page, |workspace| fit::picked(workspace, &["name", "agents"])).await
}
