//! Reading and changing what the scan looks for.

use std::collections::BTreeSet;

use axum::Json;
use quarterdeck_protocol::scan::{Kind, Scanner, Watchlist};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Scanning;
use crate::{
    base::{Error, Result},
    core::{
        api::{Access, Body, Call, Edition, Reply, Routes},
        settings::Setting,
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(get_scan)).add(Access::CAPTAIN.anytime(), routes!(change_scan))
}

#[derive(Serialize, ToSchema)]
pub struct ScanSettings {
    #[serde(flatten)]
    pub settings: Scanning,
    pub version: Edition,
}

impl From<Scanning> for ScanSettings {
    fn from(settings: Scanning) -> Self {
        Self { version: Edition::of(&settings), settings }
    }
}

/// The captain's words and patterns, and what calls may carry.
#[utoipa::path(get, path = "/v1/settings/scan", responses((status = OK, body = ScanSettings)))]
async fn get_scan(call: Call) -> Reply<ScanSettings> {
    call.read(|_, db| Scanning::load(db).map(Into::into)).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScanChange {
    /// Whole words or phrases, in any case.
    pub words: Option<Vec<String>>,
    /// Regular expressions.
    pub patterns: Option<Vec<String>>,
    pub calls_may_carry: Option<BTreeSet<Kind>>,
    pub version: Option<Edition>,
}

impl ScanChange {
    fn over(self, before: Scanning) -> Result<Scanning> {
        let trimmed = |entries: Vec<String>| entries.iter().map(|entry| entry.trim().to_owned()).collect();
        let watchlist = Watchlist {
            words: self.words.map_or(before.watchlist.words, trimmed),
            patterns: self.patterns.unwrap_or(before.watchlist.patterns),
        };
        Scanner::new(&watchlist).map_err(Error::invalid)?;
        let calls_may_carry = self.calls_may_carry.unwrap_or(before.calls_may_carry);
        let is_barred = |kind: &&Kind| matches!(kind, Kind::OwnSecret | Kind::OtherShip) || kind.is_of_arrivals();
        if let Some(kind) = calls_may_carry.iter().find(is_barred) {
            return Err(Error::invalid(format!("`calls_may_carry` cannot hold `{}`.", kind.name())));
        }
        Ok(Scanning { watchlist, calls_may_carry })
    }
}

/// Acts go to outside auditors, so they count the words that must not leave, and say how many the other side lacks.
fn told(side: &Scanning, other: &Scanning) -> Value {
    let Watchlist { words, patterns } = &side.watchlist;
    let only_here = |ours: &[String], theirs: &[String]| ours.iter().filter(|entry| !theirs.contains(entry)).count();
    let differing = only_here(words, &other.watchlist.words) + only_here(patterns, &other.watchlist.patterns);
    json!({"words": words.len(), "patterns": patterns.len(), "of_which_differ": differing, "calls_may_carry": side.calls_may_carry})
}

/// Changes them. They apply to all that leaves from now on, held shares included.
#[utoipa::path(put, path = "/v1/settings/scan", request_body = ScanChange, responses((status = OK, body = ScanSettings)))]
async fn change_scan(call: Call, Body(change): Body<ScanChange>) -> Reply<ScanSettings> {
    // Patterns are compiled outside the writer.
    let Json((before, after)) = call
        .read(move |_, db| {
            let before = Scanning::load(db)?;
            Edition::of(&before).require(change.version.as_ref())?;
            Ok((before.clone(), change.over(before)?))
        })
        .await?;
    call.write(move |call, tx| {
        Edition::of(&Scanning::load(tx)?).require(Some(&Edition::of(&before)))?;
        after.save(tx)?;
        let act = call.act("settings.scan", "changed what the scan looks for");
        act.change(told(&before, &after), told(&after, &before)).record(tx)?;
        Ok(after.into())
    })
    .await
}
