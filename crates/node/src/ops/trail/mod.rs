//! One item's whole trail: how it came, who was served it, what rests on it, where it went and how it ended.

pub mod hand_overs;
pub mod readers;

use hand_overs::{Arrival, Moved, Onward};
use quarterdeck_protocol::{ItemId, ShipDid, limits};
use readers::FirstRead;
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{Result, store::Sql},
    core::{
        api::{Access, Call, Id, Reply, Routes},
        feature::Feature,
        peers,
        ship::Ship,
    },
    features::{
        knowledge::{
            self, Row,
            facts::{self, Key},
            routes::readable,
            view::{ItemView, views},
            withdrawals::{self, Withdrawn},
        },
        reads::{self, Gap},
        shares::taking_back::notices::{self, Delivery},
    },
};

pub fn feature() -> Feature {
    Feature::default().with(Routes::default().add(Access::CREW, routes!(get_trail)))
}

#[derive(Serialize, ToSchema)]
#[schema(as = TrailEnding)]
pub struct Ending {
    #[serde(flatten)]
    pub withdrawn: Withdrawn,
    /// One for each ship that this ship tells of it.
    pub deliveries: Vec<Delivery>,
}

/// A list that has a count beside it holds the first 100.
#[derive(Serialize, ToSchema)]
pub struct Trail {
    pub item: ItemView,
    /// Our name for the ship from which its agent brought it in a transfer.
    pub brought_from: Option<String>,
    /// The accepted shares that brought it, oldest first.
    pub arrivals: Vec<Arrival>,
    pub arrival_count: usize,
    /// The copies that other shares made of it on this ship, and its original if that is here.
    pub copies: Vec<ItemView>,
    pub copy_count: usize,
    /// Each agent that was served it or one of its copies, earliest first.
    pub readers: Vec<FirstRead>,
    /// Times in which it could have been read without a record.
    pub read_gaps: Vec<Gap>,
    /// The standing beliefs that rest on it or on one of its copies, at any depth.
    pub resting: Vec<ItemView>,
    pub resting_count: usize,
    /// Our shares that disclose it, or would have, oldest first.
    pub shares: Vec<Onward>,
    pub share_count: usize,
    /// Ships that say they got it in a share which a restore has lost.
    pub also_held_by: Vec<String>,
    /// The transfers that took it along with its agent.
    pub transfers: Vec<Moved>,
    /// Its withdrawals, oldest first.
    pub endings: Vec<Ending>,
}

fn endings(ship: &Ship, db: &Connection, id: &ItemId) -> Result<Vec<Ending>> {
    let ending = |fact: &facts::Fact| {
        let record = fact.withdrawal.map(|index| withdrawals::at(db, index)).transpose()?;
        let deliveries = record.map(|record| notices::deliveries(ship, db, &record)).transpose()?;
        Ok(Ending { withdrawn: fact.view(ship, db)?, deliveries: deliveries.unwrap_or_default() })
    };
    facts::about(db, &Key::Held(id.clone()))?.iter().map(ending).collect()
}

fn trail(ship: &Ship, db: &Connection, row: Row) -> Result<Trail> {
    let listed = |rows: &[Row]| views(ship, db, rows.iter().take(limits::RECORDS_LISTED).cloned().collect());
    let copies = readers::copies(db, &row)?;
    let all = [std::slice::from_ref(&row), &copies].concat();
    let resting = knowledge::resting_on(db, &all)?;
    let brought_from: Option<ShipDid> = db.one("SELECT brought_from FROM items WHERE idx = ?", row.idx)?;
    let (arrivals, arrival_count) = hand_overs::arrivals(ship, db, &row)?;
    let (shares, share_count) = hand_overs::shares(ship, db, &row)?;
    let places = all.iter().map(|copy| hand_overs::earliest_place(db, copy)).collect::<Result<Vec<_>>>()?;
    Ok(Trail {
        brought_from: brought_from.map(|did| peers::name_of(ship, db, &did)).transpose()?,
        arrivals,
        arrival_count,
        copies: listed(&copies)?,
        copy_count: copies.len(),
        readers: readers::first_reads(db, &all)?,
        read_gaps: reads::gaps(db, places.into_iter().fold(row.idx, u64::min))?,
        resting: listed(&resting)?,
        resting_count: resting.len(),
        shares,
        share_count,
        also_held_by: hand_overs::lost_shares(ship, db, &row)?,
        transfers: hand_overs::transfers(ship, db, &row)?,
        endings: endings(ship, db, &row.id)?,
        item: row.load(db)?.view(ship, db)?,
    })
}

/// Who sent an event or belief, who let it in, which agents were first served it, what rests on it, where it went on
/// to, and how it ended.
#[utoipa::path(get, path = "/v1/items/{id}/trail", params(("id" = String, Path)), responses((status = OK, body = Trail)))]
async fn get_trail(call: Call, Id(id): Id<ItemId>) -> Reply<Trail> {
    reads::save(&call.ship).await?;
    call.read(move |call, db| {
        // A reviewer knows an item by its sender's id.
        let copy =
            "SELECT items.id FROM inbox_items CROSS JOIN items ON idx = item WHERE inbox_items.id = ? ORDER BY idx";
        let here = if knowledge::find(db, &id)?.is_some() { None } else { db.maybe(copy, &id)? };
        trail(&call.ship, db, readable(call, db, &here.unwrap_or(id))?)
    })
    .await
}
