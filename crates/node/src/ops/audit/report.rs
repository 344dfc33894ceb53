//! Receipts as a page to print.

use std::fmt::Write;

use axum::response::Response;
use html_escape::encode_safe;
use quarterdeck_protocol::{limits, mark_hidden, receipt::Receipt};
use rusqlite::Connection;
use utoipa_axum::routes;

use crate::{
    base::{
        Result,
        zone::{InZone, Zone},
    },
    core::{
        api::{Access, Call, Directions, Page, Params, Routes, stream},
        log,
        ship::Ship,
    },
    features::{
        agents::addresses,
        receipts::{options, search::ReceiptQuery, wording},
    },
};

const HEAD: &str = "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">\
    <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\
    <style>body{font:10pt system-ui,sans-serif;margin:2em;color:#111}table{border-collapse:collapse;width:100%}\
    th,td{border-bottom:1px solid #ccc;padding:.4em .6em;text-align:left;vertical-align:top;max-width:24em;overflow-wrap:break-word;unicode-bidi:isolate}\
    td:first-child{white-space:nowrap}tr{break-inside:avoid}small{color:#555;font-family:monospace}@page{size:landscape}</style>";

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(print_report))
}

/// Escapes markup, and shows the characters that could reorder or hide a reader's text.
fn text(words: &str) -> String {
    let shown: String = mark_hidden(words)
        .map(|(c, hidden)| if hidden { format!("[U+{:04X}]", u32::from(c)) } else { c.into() })
        .collect();
    encode_safe(&shown).into()
}

/// The filters besides time, with names in place of ids.
fn filters(ship: &Ship, db: &Connection, query: &ReceiptQuery) -> Result<String> {
    let ReceiptQuery {
        direction,
        peer_id,
        decision,
        policy_id,
        person,
        share_id,
        workspace,
        scope,
        since: _,
        until: _,
    } = query;
    let way = direction.and_then(Directions::only).map(|only| if only.is_in() { "incoming" } else { "outgoing" });
    let named = [
        ("Direction", way.map(Into::into)),
        ("Other end", peer_id.as_ref().map(|source| addresses::source_name(ship, db, source.trim())).transpose()?),
        ("Decision", decision.map(|decision| wording::decision(decision).into())),
        ("Policy", policy_id.as_ref().map(|id| options::policy_name(db, id)).transpose()?),
        ("Decided by", person.clone()),
        ("Share", share_id.clone()),
        ("Workspace", workspace.clone()),
        ("Scope", scope.clone()),
    ];
    let set: Vec<_> = named.into_iter().filter_map(|(label, value)| Some(format!("{label}: {}.", value?))).collect();
    Ok(if set.is_empty() { "No other filter is set.".into() } else { set.join(" ") })
}

fn opening(ship: &Ship, db: &Connection, query: &ReceiptQuery, zone: &Zone) -> Result<String> {
    let name = text(&ship.name());
    let checkpoint = log::checkpoint(db)?;
    let now = ship.now();
    let since = query.since.map_or_else(|| "the start".into(), |since| zone.readable(since));
    let until = zone.readable(query.period().1.min(now));
    let printed = zone.readable(now);
    let filters = text(&filters(ship, db, query)?);
    let zone = text(&zone.to_string());
    Ok(format!(
        "{HEAD}<title>Receipts of {name}</title><h1>Receipts of {name}</h1>\
         <p>From {since} to {until}, newest first. {filters}<br>Exported at {printed}. Times are in {zone}.<br>\
         <small>{}<br>Log of {} entries, root {}</small></p><p>This page is for reading. The evidence file is what can be verified.</p>\
         <table><thead><tr><th>Time<th>Decision<th>From<th>To<th>Decided by<th>On whose word<th>Policy<th>Reason<th>Receipt and share</thead><tbody>\n",
        ship.did(),
        checkpoint.size,
        checkpoint.root
    ))
}

fn row(receipt: &Receipt, zone: &Zone) -> String {
    let rule = receipt.policy_name.as_ref().zip(receipt.policy_version).zip(wording::rule_number(receipt));
    let (from, to) = wording::ends(receipt);
    let cells = [
        wording::outcome(receipt).into(),
        from,
        to,
        wording::decider(receipt),
        wording::proof(receipt).join("; "),
        rule.map(|((name, version), rule)| format!("{name}, version {version}, rule {rule}")).unwrap_or_default(),
        Vec::from_iter(wording::remarks(receipt).into_iter().chain(receipt.reason.clone())).join(" "),
    ];
    let cells = cells.iter().fold(String::new(), |row, cell| row + "<td>" + &text(cell));
    let time = zone.readable(receipt.timestamp).replace(' ', "<br>");
    format!("<tr><td>{time}{cells}<td><small>{}<br>{}</small>\n", text(&receipt.receipt_id), text(&receipt.share_id))
}

/// Every receipt that the filters match, as one HTML page with no script.
#[utoipa::path(get, path = "/v1/audit/report", params(ReceiptQuery, InZone), responses((status = OK, body = String, content_type = "text/html")))]
async fn print_report(
    call: Call,
    Params(query): Params<ReceiptQuery>,
    Params(InZone { zone }): Params<InZone>,
) -> Response {
    let query = query.both_ways_by_default();
    let limit = Some(limits::PAGE_ROWS);
    let mut count = 0;
    let mut next = Some(Page { limit, cursor: None });
    stream::download(call, "text/html; charset=utf-8", move |ship, db| {
        let Some(page) = next.take() else { return Ok(None) };
        let (receipts, cursor) = query.page(ship, db, &page)?;
        let mut html = if page.cursor.is_none() { opening(ship, db, &query, &zone)? } else { String::new() };
        html.extend(receipts.iter().map(|signed| row(&signed.receipt, &zone)));
        count += receipts.len();
        next = cursor.map(|cursor| Page { limit, cursor: Some(cursor) });
        if next.is_none() {
            let noun = if count == 1 { "receipt" } else { "receipts" };
            write!(html, "</tbody></table><p>{count} {noun}.</p></html>").map_err(crate::base::Error::internal)?;
        }
        Ok(Some(html.into()))
    })
}
