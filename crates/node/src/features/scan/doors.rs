//! The ways out that cannot wait for a person. Each refuses where a share would be held for a finding.

use quarterdeck_protocol::scan::{Hit, Kind};
use rusqlite::Connection;
use serde_json::Value;

use super::Inspector;
use crate::{
    base::{Error, Result},
    core::ship::Ship,
};

pub const REFUSED: &str = "scan_finding";

/// What was found and where, with the secret masked.
pub fn described(hit: &Hit) -> String {
    format!("{} ({}) in {}", hit.what, hit.masked, hit.at)
}

fn refuse(member: &str, hit: Option<Hit>) -> Result<()> {
    let refusal = |hit| format!("`{member}` may not leave the ship. The scan found: {}.", described(&hit));
    hit.map_or(Ok(()), |hit| Err(Error::conflict(REFUSED, refusal(hit))))
}

impl Inspector<'_> {
    fn in_text(&self, member: &str, text: &str) -> Result<Vec<Hit>> {
        self.hits(|scan| {
            scan.text(member, text);
            Ok(())
        })
    }

    /// The gravest finding that a call or a result may not carry.
    pub fn in_call(&self, member: &str, value: &Value) -> Result<Option<Hit>> {
        let hits = self.hits(|scan| {
            scan.json(member, &value.to_string());
            Ok(())
        })?;
        Ok(gravest(hits.into_iter().filter(|hit| !self.calls_may_carry.contains(&hit.kind))))
    }

    pub fn require_clean_call(&self, member: &str, value: &Value) -> Result<()> {
        refuse(member, self.in_call(member, value)?)
    }

    /// For a member whose whole purpose is to carry a token that the other side issued.
    pub fn require_only_a_token(&self, member: &str, text: &str) -> Result<()> {
        refuse(member, gravest(self.in_text(member, text)?.into_iter().filter(|hit| hit.kind != Kind::BearerToken)))
    }
}

fn gravest(hits: impl IntoIterator<Item = Hit>) -> Option<Hit> {
    hits.into_iter().min_by_key(|hit| hit.kind)
}

fn in_text(ship: &Ship, db: &Connection, member: &str, text: Option<&str>) -> Result<Option<Hit>> {
    text.map_or(Ok(None), |text| Inspector::new(ship, db)?.in_text(member, text).map(gravest))
}

/// For a reason or a name that other ships will read.
pub fn require_clean_text(ship: &Ship, db: &Connection, member: &str, text: Option<&str>) -> Result<()> {
    refuse(member, in_text(ship, db, member, text)?)
}

/// For words that are passed on with nobody here to refuse: the text, unless the scan finds something in it.
pub fn if_clean<'a>(ship: &Ship, db: &Connection, text: Option<&'a str>) -> Result<Option<&'a str>> {
    Ok(if in_text(ship, db, "reason", text)?.is_none() { text } else { None })
}
