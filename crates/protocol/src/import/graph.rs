//! Entities and relations, as the MCP memory server and mem0's graph keep them. Each fact becomes a sentence.

use serde_json::{Map, Value};

use super::{
    Format, Line, Reader, Sink,
    columns::{Purpose, plain},
    record::tidy,
};

const ENTITY: [&str; 2] = ["name", "entityType"];
const RELATION: [&str; 3] = ["from", "relationType", "to"];
const MEM0_RELATION: [&str; 3] = ["source", "relationship", "target"];

fn has(members: &Map<String, Value>, names: &[&str]) -> bool {
    names.iter().all(|name| members.get(*name).is_some_and(Value::is_string))
}

fn names_a_part(r#type: &Value) -> bool {
    r#type.as_str().is_some_and(|name| matches!(plain(name).as_str(), "entity" | "relation"))
}

pub(super) fn is_part(members: &Map<String, Value>) -> bool {
    let has_any = |names: &[&str]| names.iter().any(|name| members.contains_key(*name));
    let is_whole = || has(members, &ENTITY) || has(members, &RELATION) || has(members, &MEM0_RELATION);
    let is_meant =
        || has_any(&["entityType", "relationType", "observations"]) && members.get("type").is_some_and(names_a_part);
    !has_any(&["conclusion", "data"]) && (is_whole() || is_meant())
}

fn take<const N: usize>(members: &mut Map<String, Value>, names: [&str; N]) -> Result<[String; N], String> {
    let words = names.map(|name| members.remove(name).and_then(|value| value.as_str().map(tidy)).unwrap_or_default());
    match words.iter().position(String::is_empty) {
        Some(at) => Err(format!("`{}` is missing, empty or not text.", names[at])),
        None => Ok(words),
    }
}

impl Reader {
    pub(super) fn graph_part(&mut self, mut members: Map<String, Value>, sink: &mut Sink) -> Result<(), String> {
        let is_mem0 = has(&members, &MEM0_RELATION);
        if !is_mem0 {
            self.format = Format::McpMemory;
        }
        members.retain(|name, value| name != "type" || !names_a_part(value));
        let is_entity = members.contains_key("entityType") || members.contains_key("observations");
        let (subject, r#type, observations) = if is_entity {
            let [name, sort] = take(&mut members, ENTITY)?;
            let observations =
                members.remove("observations").map(serde_json::from_value::<Option<Vec<String>>>).transpose();
            let observations = observations.map_err(|_| "`observations` is not a list of texts.")?;
            (format!("{name} ({sort})"), "entity", observations.flatten().unwrap_or_default())
        } else {
            (take(&mut members, if is_mem0 { MEM0_RELATION } else { RELATION })?.join(" "), "relation", Vec::new())
        };
        let labels = self.object(members, Purpose::Labels)?;
        let mut give = |conclusion: String, r#type: &str| {
            let r#type = labels.r#type.clone().or(Some(r#type.into()));
            sink.item(Line { conclusion: Some(conclusion), r#type, ..labels.clone() })
        };
        if observations.is_empty() {
            return give(subject, r#type);
        }
        observations
            .iter()
            .try_for_each(|observed| give(tidy(&format!("{subject}: {}", observed.trim())), "observation"))
    }
}
