//! Receipts as a page to print.

use std::fmt::Write;

use axum::response::Response;
use html_escape::encode_safe;
use quarterdeck_protocol::{json, limits, receipt::Receipt};
use rusqlite::Connection;
use utoipa_axum::routes;

use crate::{
    Result, Ship,
    api::{Access, Call, Page, Params, Routes, stream},
    log,
    receipts::search::ReceiptQuery,
};

const HEAD: &str = "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">\
    <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\
    <style>body{font:10pt system-ui,sans-serif;margin:2em;color:#111}table{border-collapse:collapse;width:100%}\
    th,td{border-bottom:1px solid #ccc;padding:.4em .6em;text-align:left;vertical-align:top;overflow-wrap:anywhere;unicode-bidi:isolate}\
    tr{break-inside:avoid}small{color:#555;font-family:monospace}@page{size:landscape}</style>";

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(print_report))
}

/// Escapes markup, and shows the characters that could reorder or hide a reader's text.
fn text(words: &str) -> String {
    let is_hidden = |c: char| {
        (c.is_control() && !c.is_whitespace())
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
    };
    let shown: String =
        words.chars().map(|c| if is_hidden(c) { format!("[U+{:04X}]", u32::from(c)) } else { c.into() }).collect();
    encode_safe(&shown).into()
}

fn opening(ship: &Ship, db: &Connection, query: &ReceiptQuery) -> Result<String> {
    let filters = json::to_value(query);
    let set = filters
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| Some(format!("{name}: {}", value.as_str()?)));
    let filters =
        Some(set.collect::<Vec<_>>().join("; ")).filter(|filters| !filters.is_empty()).unwrap_or_else(|| "none".into());
    let (name, checkpoint) = (text(ship.name()), log::checkpoint(db)?);
    Ok(format!(
        "{HEAD}<title>Receipts of {name}</title><h1>Receipts of {name}</h1><p>Printed at {}, newest first. Filters: {}.<br>\
         <small>{}<br>Log of {} entries, root {}</small></p><p>This page is for reading. The evidence file is what can be verified.</p>\
         <table><thead><tr><th>Time (UTC)<th>Decision<th>From<th>To<th>Decided by<th>Policy<th>Reason<th>Receipt and share</thead><tbody>\n",
        ship.now(),
        text(&filters),
        ship.did(),
        checkpoint.size,
        checkpoint.root
    ))
}

fn row(receipt: &Receipt) -> String {
    let word = |value: serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    let rule = receipt.policy_name.as_ref().zip(receipt.policy_version).zip(receipt.rule_matched);
    let cells = [
        receipt.timestamp.to_string(),
        word(json::to_value(&receipt.decision)),
        format!("{}@{}", receipt.peer_id.split('@').next().unwrap_or_default(), receipt.peer_name),
        receipt.recipient_id.clone(),
        receipt.decided_by.name.clone().unwrap_or_else(|| word(json::to_value(&receipt.decided_by.kind))),
        rule.map(|((name, version), rule)| format!("{name}, version {version}, rule {}", rule + 1)).unwrap_or_default(),
        receipt.reason.clone().unwrap_or_default(),
    ];
    let cells = cells.iter().fold(String::new(), |row, cell| row + "<td>" + &text(cell));
    format!("<tr>{cells}<td><small>{}<br>{}</small>\n", text(&receipt.receipt_id), text(&receipt.share_id))
}

/// Every receipt that the filters match, as one HTML page with no script.
#[utoipa::path(get, path = "/v1/audit/report", params(ReceiptQuery), responses((status = OK, body = String, content_type = "text/html")))]
async fn print_report(call: Call, Params(query): Params<ReceiptQuery>) -> Response {
    let (limit, mut count) = (Some(limits::PAGE_ROWS), 0);
    let mut next = Some(Page { limit, cursor: None });
    stream::download(call, "text/html; charset=utf-8", move |ship, db| {
        let Some(page) = next.take() else { return Ok(None) };
        let (receipts, cursor) = query.page::<Receipt>(ship, db, &page)?;
        let mut html = if page.cursor.is_none() { opening(ship, db, &query)? } else { String::new() };
        html.extend(receipts.iter().map(row));
        count += receipts.len();
        next = cursor.map(|cursor| Page { limit, cursor: Some(cursor) });
        if next.is_none() {
            write!(html, "</tbody></table><p>{count} receipts.</p></html>").map_err(crate::Error::internal)?;
        }
        Ok(Some(html.into()))
    })
}
