//! An agent retracts a belief; a captain recalls all that came from one source.

use quarterdeck_protocol::{ItemId, ShareId, Time, counted, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored},
    },
    core::{
        api::{Access, Body, Call, Id, Reply, Routes, checked_reason},
        peers,
    },
    features::{
        agents,
        knowledge::{
            self, Row, Status,
            routes::readable,
            view::{ItemView, views},
        },
        scan::doors,
        shares::{inbox::Reasoned, received, retraction},
    },
    ops::keys::exposure,
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::AGENTS, routes!(retract_belief))
        .add(Access::CREW.anytime(), routes!(preview_recall))
        .add(Access::CAPTAIN, routes!(recall))
}

#[derive(Serialize, ToSchema)]
pub struct Retracted {
    pub belief_id: ItemId,
    /// Peers that got it from this ship. Each tells those that it passed it on to.
    pub ships_told: usize,
}

/// Withdraws a belief, and tells every ship that got it.
#[utoipa::path(post, path = "/v1/beliefs/{id}/retract", params(("id" = String, Path)), request_body = Reasoned, responses((status = OK, body = Retracted)))]
async fn retract_belief(call: Call, Id(id): Id<ItemId>, Body(request): Body<Reasoned>) -> Reply<Retracted> {
    let reason = checked_reason(request.reason)?;
    call.write(move |call, tx| {
        let row = readable(call, tx, &id)?;
        agents::require_active(&call.ship, tx, &row.agent_did)?;
        doors::require_clean_text(&call.ship, tx, "reason", reason.as_deref())?;
        Ok(Retracted {
            ships_told: retraction::withdraw(&call.ship, tx, vec![row], Status::Retracted, reason.as_deref())?,
            belief_id: id,
        })
    })
    .await
}

/// Exactly one of the first three.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Recall {
    pub share_id: Option<ShareId>,
    /// A peer's name or DID. It includes memory that agents brought from there.
    pub peer: Option<String>,
    /// A peer's key.
    pub key_id: Option<String>,
    /// With `key_id`. Default: its point of compromise, or else its whole life.
    pub after: Option<Time>,
    /// Agents see it, as do ships that we passed the items on to.
    pub reason: Option<String>,
}

impl Recall {
    /// The standing items that it names, and its source in words.
    fn items(&self, db: &Connection) -> Result<(Vec<Row>, String)> {
        let standing = |condition: &str| {
            format!("{} WHERE items.status = 'active' AND ({condition}) ORDER BY idx DESC", knowledge::SELECT)
        };
        let of_shares = |shares: Vec<u64>| {
            db.all(
                &standing("idx IN (SELECT item FROM inbox_items WHERE share IN (SELECT value FROM json_each(?)))"),
                Stored(shares),
            )
        };
        match (&self.share_id, &self.peer, &self.key_id) {
            (Some(id), None, None) if self.after.is_none() => {
                Ok((of_shares(vec![received::get(db, id)?.idx])?, format!("the share {id}")))
            }
            (None, Some(peer), None) if self.after.is_none() => {
                let peer = peers::named(db, peer)?;
                Ok((
                    db.all(&standing("origin_ship = ?1 OR brought_from = ?1"), &peer.did)?,
                    format!("the peer {}", peer.name),
                ))
            }
            (None, None, Some(key)) => {
                let peer = peers::named(db, key.split('#').next().unwrap_or_default())?;
                let shares = exposure::shares_under(db, key, self.after)?.all(db, "SELECT idx FROM inbox", "")?;
                Ok((of_shares(shares)?, format!("a key of {}", peer.name)))
            }
            _ => {
                Err(Error::invalid("Give exactly one of `share_id`, `peer` and `key_id`; `after` goes with the last."))
            }
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct RecallEffect {
    pub item_count: usize,
    /// The newest 100.
    pub items: Vec<ItemView>,
    /// Beliefs that rest on them. They stay, and their agents are told.
    pub resting_count: usize,
    pub resting: Vec<ItemView>,
    pub agents: std::collections::BTreeSet<String>,
    /// Shares of a recalled peer that still wait in the inbox. A recall leaves them there.
    pub pending_shares: u64,
}

fn effect(call: &Call, db: &Connection, request: &Recall, rows: &[Row]) -> Result<RecallEffect> {
    let resting = retraction::resting_on(db, rows)?;
    let shown = |rows: &[Row]| views(&call.ship, db, rows.iter().take(limits::RECORDS_LISTED).cloned().collect());
    let agents = rows.iter().map(|row| row.agent.clone()).collect();
    let peer = request.peer.as_ref().map(|peer| peers::named(db, peer)).transpose()?.map(|peer| peer.did);
    Ok(RecallEffect {
        pending_shares: db.maybe("SELECT shares FROM inbox_load WHERE peer = ?", [peer])?.unwrap_or(0),
        item_count: rows.len(),
        items: shown(rows)?,
        resting_count: resting.len(),
        resting: shown(&resting)?,
        agents,
    })
}

/// What a recall would withdraw, and what rests on it.
#[utoipa::path(post, path = "/v1/recalls/preview", request_body = Recall, responses((status = OK, body = RecallEffect)))]
async fn preview_recall(call: Call, Body(request): Body<Recall>) -> Reply<RecallEffect> {
    call.read(move |call, db| effect(call, db, &request, &request.items(db)?.0)).await
}

/// Withdraws all that came from one share, peer or key.
#[utoipa::path(post, path = "/v1/recalls", request_body = Recall, responses((status = OK, body = RecallEffect)))]
async fn recall(call: Call, Body(request): Body<Recall>) -> Reply<RecallEffect> {
    let reason = checked_reason(request.reason.clone())?;
    call.write(move |call, tx| {
        doors::require_clean_text(&call.ship, tx, "reason", reason.as_deref())?;
        let (rows, source) = request.items(tx)?;
        let effect = effect(call, tx, &request, &rows)?;
        retraction::withdraw(&call.ship, tx, rows, Status::Recalled, reason.as_deref())?;
        call.act(
            "knowledge.recall",
            format!("recalled {} that came from {source}", counted(effect.item_count, "item")),
        )
        .change((), &reason)
        .record(tx)?;
        Ok(effect)
    })
    .await
}
