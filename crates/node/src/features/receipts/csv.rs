//! Receipts as rows for a spreadsheet.

use quarterdeck_protocol::{Time, receipt::Receipt};
use serde::Deserialize;
use serde_json::Value;

use super::wording;
use crate::base::{Error, Result, zone::Zone};

/// Each column's heading, and where a receipt holds it once it is made for people.
const COLUMNS: [(&str, &str); 39] = [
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
    ("rule_number", "/rule_number"),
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
    ("zone", "/zone"),
    ("direction", "/direction"),
    ("outcome", "/departure/outcome"),
    ("sent_by_agent", "/departure/sender_id"),
    ("actor", "/departure/actor/name"),
    ("actor_role", "/departure/actor/role"),
    ("items", "/departure/items"),
    ("findings", "/departure/findings"),
    ("withheld", "/departure/withheld"),
    ("approved_by", "/approved_by"),
    ("accepted_items", "/part/accepted"),
    ("left_out_items", "/part/left_out"),
    ("on_whose_word", "/on_whose_word"),
    ("peoples_keys", "/peoples_keys"),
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
        Value::Array(values) => values.iter().map(cell).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

fn for_people(mut receipt: Value, zone: &Zone) -> Result<Value> {
    // Most receipts are a rule's, and need not be read a second time.
    if receipt["decided_by"]["kind"] == "person" || receipt["approved_by"][0].is_string() {
        let statement = Receipt::deserialize(&receipt)?;
        receipt["on_whose_word"] = wording::proof(&statement).join("; ").into();
        receipt["peoples_keys"] = statement.signed_by.into_iter().map(|signed| signed.fingerprint).collect();
    }
    receipt["timestamp"] = zone.exact(Time::deserialize(&receipt["timestamp"])?).into();
    receipt["rule_number"] = receipt["rule_matched"].as_u64().map(|index| index + 1).into();
    receipt["direction"] = receipt["direction"].as_str().unwrap_or("in").into();
    receipt["approved_by"] = Vec::<String>::deserialize(&receipt["approved_by"])?.join(", ").into();
    receipt["zone"] = zone.to_string().into();
    Ok(receipt)
}

pub fn rows(receipts: Vec<Value>, zone: &Zone, with_heading: bool) -> Result<Vec<u8>> {
    // The byte-order mark is what makes Excel read UTF-8.
    let start = if with_heading { "\u{feff}".into() } else { Vec::new() };
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(start);
    if with_heading {
        writer.write_record(COLUMNS.map(|(heading, _)| heading)).map_err(Error::internal)?;
    }
    for receipt in receipts {
        let receipt = &for_people(receipt, zone)?;
        let cells =
            COLUMNS.map(|(_, path)| cell(path.split('/').skip(1).fold(receipt, |value, member| &value[member])));
        writer.write_record(cells).map_err(Error::internal)?;
    }
    writer.into_inner().map_err(Error::internal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_a_formula() {
        for text in ["=1+1", " +1", "-1", "@SUM(A1)", "\tx"] {
            assert_eq!(cell(&text.into()), format!("'{text}"));
        }
        assert_eq!(cell(&"a=b".into()), "a=b");
        assert_eq!(cell(&(-1).into()), "-1");
    }
}
