//! Receipts as rows for a spreadsheet.

use serde_json::Value;

use crate::{Error, Result};

/// Each column's heading, and where a receipt holds it.
const COLUMNS: [(&str, &str); 25] = [
    ("receipt_id", "/receipt_id"),
    ("timestamp", "/timestamp"),
    ("share_id", "/share_id"),
    ("decision", "/decision"),
    ("peer_id", "/peer_id"),
    ("peer_name", "/peer_name"),
    ("recipient_id", "/recipient_id"),
    ("decided_by", "/decided_by/name"),
    ("decided_by_kind", "/decided_by/kind"),
    ("reason", "/reason"),
    ("policy_id", "/policy_id"),
    ("policy_version", "/policy_version"),
    ("rule_matched", "/rule_matched"),
    ("workspace", "/workspace"),
    ("scope", "/scope"),
    ("signature_valid", "/verification/signature_valid"),
    ("proofs_valid", "/verification/proofs_valid"),
    ("continuity_valid", "/verification/continuity_valid"),
    ("reasoning_complete", "/verification/reasoning_complete"),
    ("anchored", "/verification/anchored"),
    ("peer_did", "/peer_did"),
    ("sender_did", "/sender_did"),
    ("share_hash", "/share_hash"),
    ("key_id", "/key_id"),
    ("signature", "/signature"),
];

/// A spreadsheet would run text that begins like a formula, so such text gets a leading apostrophe.
fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text)
            if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) =>
        {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn rows(receipts: &[Value], with_heading: bool) -> Result<Vec<u8>> {
    // The byte-order mark is what makes Excel read UTF-8.
    let start = if with_heading { "\u{feff}".into() } else { Vec::new() };
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(start);
    if with_heading {
        writer.write_record(COLUMNS.map(|(heading, _)| heading)).map_err(Error::internal)?;
    }
    for receipt in receipts {
        let cells =
            COLUMNS.map(|(_, path)| cell(path.split('/').skip(1).fold(receipt, |value, member| &value[member])));
        writer.write_record(cells).map_err(Error::internal)?;
    }
    writer.into_inner().map_err(Error::internal)
}
