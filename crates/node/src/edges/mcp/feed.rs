//! An agent's feed, as its tools show it.

use rmcp::model::JsonObject;
use serde_json::Value;

use super::{
    agent::Agent,
    fit,
    items::{READ_ON, abridged},
    lists::List,
    untrusted::{THIS_SHIP, marked},
};
use crate::base::{Error, Result};

/// Before an entry's cursor, it makes an id that `read_item` takes.
const ID_PREFIX: &str = "feed_";
/// The members that can say where an entry's words came from, the most telling first.
const ORIGINS: [&str; 4] = ["share_id", "from", "transfer_id", "items"];

pub async fn read(agent: &Agent, page: JsonObject) -> Result<Value> {
    let brief = |entry: &Value| {
        let record = abridged(shown(entry), "");
        fit::shortened(marked(record, Some(origin(entry))), fit::ROW_BYTES, READ_ON)
    };
    List { path: "feed", plural: "entries", limit: 20 }.page(agent, page, brief).await
}

pub fn number_in(id: &str) -> Option<i64> {
    id.strip_prefix(ID_PREFIX)?.parse().ok().filter(|number| *number > 0)
}

/// One entry, and where its words came from.
pub async fn entry(agent: &Agent, number: i64) -> Result<(Value, Option<Value>)> {
    let query = JsonObject::from_iter([("cursor".into(), (number - 1).into()), ("limit".into(), 1.into())]);
    let entry = agent.get("feed", &query).await?["entries"][0].clone();
    if entry["cursor"].as_str() != Some(&number.to_string()) {
        return Err(Error::not_found(format!("There is no entry {ID_PREFIX}{number}.")));
    }
    Ok((shown(&entry), Some(origin(&entry))))
}

fn shown(entry: &Value) -> Value {
    let members: Vec<_> = entry.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    let mut record = fit::picked(entry, &members);
    record["id"] = format!("{ID_PREFIX}{}", entry["cursor"].as_str().unwrap_or_default()).into();
    record
}

fn origin(entry: &Value) -> Value {
    ORIGINS.iter().map(|name| &entry[name]).find(|origin| !origin.is_null()).cloned().unwrap_or(THIS_SHIP.into())
}
