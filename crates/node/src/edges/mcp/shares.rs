//! The tools that preview, send and follow shares.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::{
    agent::{Agent, take_id},
    fit::{self, picked},
    items,
    lists::PAGE_CUT,
    untrusted::{THIS_SHIP, marked},
};
use crate::base::Result;

const SENT: &[&str] = &["share_id", "recipient_id", "status", "hold", "reason"];
/// The share's items stay out: they may be large, and others' words that were passed on.
const FOLLOWED: &[&str] = &["can_cancel", "withheld_count", "sent_at", "decided_at"];
const PREVIEWED: &[&str] = &["status", "hold", "reason", "cannot_release", "workspace", "scope", "item_count"];
const FINDINGS_BYTES: usize = 2_500;
const LEFT_OUT_BYTES: usize = 1_500;

/// These members of a reply, and the gravest of its findings.
fn with_findings(reply: &Value, members: &[&str]) -> Value {
    let mut record = picked(reply, members);
    let found = reply["findings"].as_array().into_iter().flatten();
    let mut found: Vec<_> =
        found.map(|finding| picked(finding, &["item_id", "kind", "what", "masked", "at"])).collect();
    let fitting = fit::rows_within(&found, FINDINGS_BYTES);
    if fitting < found.len() {
        found.truncate(fitting);
        record["cut"] = "Only the gravest findings fit here.".into();
    }
    record["findings"] = found.into();
    record["finding_count"] = reply["finding_count"].as_u64().unwrap_or_default().into();
    record
}

pub async fn send(agent: &Agent, mut share: JsonObject) -> Result<Value> {
    share.retain(|_, value| *value != json!([]));
    let reply = agent.post("federation/share", share).await?;
    let mut sent = with_findings(&reply, SENT);
    if let Some(shares) = reply["shares"].as_array() {
        sent["shares"] = shares.iter().map(|share| picked(share, SENT)).collect();
    }
    Ok(sent)
}

pub async fn status(agent: &Agent, mut share: JsonObject) -> Result<Value> {
    let path = format!("federation/outbox/{}", take_id(&mut share, "share_id"));
    let one_item = JsonObject::from_iter([("limit".into(), 1.into())]);
    Ok(followed(&agent.get(&path, &one_item).await?))
}

pub async fn cancel(agent: &Agent, mut share: JsonObject) -> Result<Value> {
    let path = format!("federation/outbox/{}/cancel", take_id(&mut share, "share_id"));
    Ok(followed(&agent.post(&path, share).await?))
}

fn followed(sent: &Value) -> Value {
    let is_ours = sent["status"] == "refused" || sent["status"] == "cancelled";
    let origin = if is_ours { THIS_SHIP.into() } else { sent["recipient_id"].clone() };
    let mut record = with_findings(sent, &[SENT, FOLLOWED].concat());
    if let Some(ids) = sent["left_out"].as_array().filter(|_| sent["left_out_count"] != 0) {
        record["left_out"] = ids[..fit::rows_within(ids, LEFT_OUT_BYTES)].into();
        record["left_out_count"] = sent["left_out_count"].clone();
    }
    marked(record, Some(origin))
}

/// The items come a page at a time, the chosen ones first.
pub async fn preview(agent: &Agent, mut share: JsonObject) -> Result<Value> {
    let cursor = share.remove("cursor");
    let reply = agent.post("federation/share/preview", share).await?;
    let mut all: Vec<_> = reply["items"].as_array().into_iter().flatten().collect();
    all.sort_by_key(|item| item["chosen"] != true);
    let from = fit::position(cursor.as_ref(), |position| position <= all.len())?;
    let mut rows: Vec<_> = all[from..].iter().take(20).map(|item| previewed(item)).collect();

    let mut preview = with_findings(&reply, PREVIEWED);
    preview["recipient"] = picked(&reply["recipient"], &["address"]);
    rows.truncate(fit::rows_within(&rows, fit::BODY_BYTES.saturating_sub(fit::size(&preview))).max(1));
    let end = from + rows.len();
    agent.note_served(&rows).await?;
    preview["items"] = rows.into();
    preview["next"] = (end < all.len()).then(|| end.to_string()).into();
    if end < all.len() {
        let findings_cut = preview["cut"].as_str().map(|cut| format!(" {cut}")).unwrap_or_default();
        preview["cut"] = format!("{PAGE_CUT}{findings_cut}").into();
    }
    Ok(preview)
}

fn previewed(item: &Value) -> Value {
    let origin = item["claimed_origin"].get(0).map(|hop| picked(hop, &["source_agent", "share_id"]));
    marked(items::listed(item, &["chosen", "withheld"]), origin)
}
