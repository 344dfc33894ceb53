//! The tools that record, find and read events and beliefs.

use quarterdeck_protocol::limits;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::{
    agent::{Agent, take_id},
    feed,
    fit::{self, picked},
    lists::List,
    untrusted::marked,
};
use crate::base::Result;

pub const READ_ON: &str = "read_item gives all of it.";
const EXCERPT_BYTES: usize = 500;

const LISTED: &[&str] = &[
    "id",
    "belief_id",
    "event_id",
    "type",
    "conclusion",
    "data",
    "confidence",
    "created_at",
    "original_date",
    "workspace",
    "scope",
];
/// What `read_item` adds.
const DETAILS: &[&str] = &["status", "supported_by", "replaces", "replaced_by"];
/// Values that most items have, and that are left out.
const USUAL: [(&str, &str); 3] = [("type", "belief"), ("workspace", "default"), ("scope", "default")];

pub async fn record_event(agent: &Agent, mut event: JsonObject) -> Result<Value> {
    event.entry("data").or_insert(Value::Null);
    Ok(picked(&agent.post("events", event).await?, &["event_id"]))
}

pub async fn record_belief(agent: &Agent, belief: JsonObject) -> Result<Value> {
    Ok(picked(&agent.post("beliefs", belief).await?, &["belief_id", "correction"]))
}

pub async fn retract(agent: &Agent, mut retraction: JsonObject) -> Result<Value> {
    let path = format!("beliefs/{}/retract", take_id(&mut retraction, "belief_id"));
    Ok(picked(&agent.post(&path, retraction).await?, &["belief_id", "ships_told", "withdrawal_id"]))
}

pub async fn search(agent: &Agent, plural: &str, mut search: JsonObject) -> Result<Value> {
    if let Some(words) = search.remove("words") {
        search.insert("q".into(), words);
    }
    let brief = |item: &Value| marked(listed(item, &[]), origin(agent, item));
    let page = List { path: plural, plural, limit: 10 }.page(agent, search, brief).await?;
    agent.note_served(page[plural].as_array().map_or(&[], Vec::as_slice)).await?;
    Ok(page)
}

pub async fn read(agent: &Agent, mut arguments: JsonObject) -> Result<Value> {
    let (record, origin) = match arguments["id"].as_str().and_then(feed::number_in) {
        Some(number) => feed::entry(agent, number).await?,
        None => {
            let item = agent.get(&format!("items/{}", take_id(&mut arguments, "id")), &JsonObject::new()).await?;
            agent.note_served(std::slice::from_ref(&item)).await?;
            (with_members(&item, DETAILS), origin(agent, &item))
        }
    };
    let part = |part: &str| {
        // An origin can be a long list of ids, which the parts hold too.
        let origin = origin.clone().map(|origin| if origin.is_array() { origin[0].clone() } else { origin });
        marked(json!({"id": record["id"], "part": part}), origin)
    };
    fit::in_parts(marked(record.clone(), origin.clone()), arguments.get("cursor"), part)
}

fn with_members(item: &Value, more: &[&str]) -> Value {
    let is_usual = |name: &&str| USUAL.iter().any(|(member, value)| member == name && item[name] == *value);
    let members: Vec<_> = LISTED.iter().chain(more).copied().filter(|name| !is_usual(name)).collect();
    let mut record = picked(item, &members);
    if let Some(files) = item["attachments"].as_array().filter(|files| !files.is_empty()) {
        record["attachments"] = files.iter().map(|file| picked(file, &["name", "size"])).collect();
    }
    record
}

/// An item as one row of many.
pub fn listed(item: &Value, more: &[&str]) -> Value {
    let pieces = item["excerpt"].as_array().into_iter().flatten();
    let matching: String = pieces.filter_map(|piece| piece["text"].as_str()).collect();
    fit::shortened(abridged(with_members(item, more), &matching), fit::ROW_BYTES, READ_ON)
}

/// Puts an `excerpt` in place of a long conclusion or data: the words that matched a search, or else its start.
pub fn abridged(mut record: Value, matching: &str) -> Value {
    for name in ["conclusion", "data"] {
        if fit::size(&record[name]) <= limits::MCP_LISTED_BYTES {
            continue;
        }
        let long = record.as_object_mut().and_then(|members| members.remove(name)).unwrap_or_default();
        let whole = long.as_str().map_or_else(|| long.to_string(), str::to_owned);
        record["excerpt"] = fit::opening(if matching.is_empty() { &whole } else { matching }, EXCERPT_BYTES).into();
        record["cut"] = READ_ON.into();
    }
    record
}

/// Who wrote an item, unless this agent did.
fn origin(agent: &Agent, item: &Value) -> Option<Value> {
    let teammate = (item["agent_did"] != agent.call.caller.holder).then(|| item["agent"].clone());
    let Some(foreign) = item.get("foreign_origin") else {
        return teammate.map(|name| json!({"source_agent": name, "teammate": true}));
    };
    let mut origin = picked(foreign, &["source_agent", "source_ship_name", "share_id"]);
    if let Some(name) = teammate {
        origin["shared_with"] = name;
    }
    Some(origin)
}
