//! A captain recalls all that came from one source, and may let an item of it back in. A reviewer recalls what they accepted.

use quarterdeck_protocol::{ItemId, ShareId, Time, counted, limits, withdrawal::Cause};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        api::{Access, Body, Call, Id, Reply, Role, Routes, checked_reason},
        peers,
    },
    features::{
        agents::feed,
        knowledge::{
            self, Row, Status,
            facts::{self, Key},
            routes::readable,
            view::{ItemView, views},
            withdrawals,
        },
        scan::doors,
        shares::{received, taking_back::wave::Wave},
    },
    ops::{backups, keys::exposure},
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW.anytime(), routes!(preview_recall))
        .add(Access::DECIDERS.while_paused(), routes!(recall))
        .add(Access::CAPTAIN, routes!(readmit_item))
}

/// Exactly one of the first three.
#[derive(Default, Serialize, Deserialize, ToSchema)]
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
    /// The items that it names, and its source in words. One that is erased here may still stand where we passed it.
    fn items(&self, db: &Connection) -> Result<(Vec<Row>, String)> {
        let named = |condition: &str| {
            format!(
                "{} WHERE items.status IN ('active', 'erased') AND ({condition}) ORDER BY idx DESC",
                knowledge::SELECT
            )
        };
        let of_shares = |shares: Vec<u64>| {
            db.all(
                &named("idx IN (SELECT item FROM inbox_items WHERE share IN (SELECT value FROM json_each(?)))"),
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
                    db.all(&named("origin_ship = ?1 OR brought_from = ?1"), &peer.did)?,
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

/// Holds for a row of `inbox` that the person `?1` accepted, alone or as one of two.
const ACCEPTED_BY: &str =
    "inbox.status = 'accepted' AND EXISTS (SELECT 1 FROM json_each(approved_by) WHERE value = ?1 COLLATE NOCASE)";

impl Recall {
    fn is_of_a_share_accepted_by(&self, db: &Connection, person: &str) -> Result<bool> {
        db.exists(&format!("SELECT 1 FROM inbox WHERE share_id = ?2 AND {ACCEPTED_BY}"), (person, &self.share_id))
    }

    fn require_theirs(&self, db: &Connection, reviewer: &str, theirs: &[Row]) -> Result<()> {
        if !self.is_of_a_share_accepted_by(db, reviewer)? {
            let message =
                "A reviewer can recall only a share that they accepted, and a restore loses who did. Ask a captain.";
            return Err(Error::forbidden(message));
        }
        if theirs.is_empty() && !self.items(db)?.0.is_empty() {
            let message = "This share's items had been let in before you accepted it, so they still stand. Ask a captain to recall them.";
            return Err(Error::forbidden(message));
        }
        Ok(())
    }

    /// The items that it takes in this caller's hands. A share may repeat an item that someone else had let in before,
    /// and that is not a reviewer's to recall.
    fn items_for(&self, call: &Call, db: &Connection) -> Result<(Vec<Row>, String)> {
        let (rows, source) = self.items(db)?;
        let person = &call.caller.name;
        if call.caller.role != Role::Reviewer || !self.is_of_a_share_accepted_by(db, person)? {
            return Ok((rows, source));
        }
        let select = format!(
            "SELECT 1 FROM items CROSS JOIN inbox ON share_id = origin_share WHERE items.idx = ?2 AND {ACCEPTED_BY}"
        );
        let mut theirs = Vec::new();
        for row in rows {
            theirs.extend(db.exists(&select, (person, row.idx))?.then_some(row));
        }
        Ok((theirs, source))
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
    /// Once it is done. It shows which of the ships that we passed them to have confirmed it.
    pub withdrawal_id: Option<String>,
}

fn effect(call: &Call, db: &Connection, request: &Recall, rows: &[Row]) -> Result<RecallEffect> {
    let rows = &Vec::from_iter(rows.iter().filter(|row| row.status == Status::Active).cloned());
    let resting = knowledge::resting_on(db, rows)?;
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
        withdrawal_id: None,
    })
}

impl Recall {
    pub fn preview(&self, call: &Call, db: &Connection) -> Result<RecallEffect> {
        effect(call, db, self, &self.items_for(call, db)?.0)
    }

    pub fn run(&self, call: &Call, tx: &mut Tx) -> Result<RecallEffect> {
        let reason = checked_reason(self.reason.clone())?;
        doors::require_clean_text(&call.ship, tx, "reason", reason.as_deref())?;
        let (rows, source) = self.items_for(call, tx)?;
        if call.caller.role == Role::Reviewer {
            self.require_theirs(tx, &call.caller.name, &rows)?;
        }
        let effect = effect(call, tx, self, &rows)?;
        let record = withdrawals::make(tx, Cause::Recalled, &call.caller.name, reason)?;
        let mut wave = Wave::new(&call.ship, &record);
        for row in rows {
            facts::ways_back(tx, &row)?.into_iter().try_for_each(|(agent, id)| wave.bar(tx, agent, id))?;
            wave.withdraw(tx, row, Status::Recalled)?;
        }
        wave.finish(tx)?;
        backups::make_due(tx)?;
        let deed = format!("recalled {} that came from {source}, as {}", counted(effect.item_count, "item"), record.id);
        call.act("knowledge.recall", deed).record(tx)?;
        Ok(RecallEffect { withdrawal_id: Some(record.id), ..effect })
    }
}

/// What a recall would withdraw, and what rests on it.
#[utoipa::path(post, path = "/v1/recalls/preview", request_body = Recall, responses((status = OK, body = RecallEffect)))]
async fn preview_recall(call: Call, Body(request): Body<Recall>) -> Reply<RecallEffect> {
    call.read(move |call, db| request.preview(call, db)).await
}

/// Withdraws all that came from one share, peer or key. A reviewer may name only a share that they accepted.
#[utoipa::path(post, path = "/v1/recalls", request_body = Recall, responses((status = OK, body = RecallEffect)))]
async fn recall(call: Call, Body(request): Body<Recall>) -> Reply<RecallEffect> {
    call.write(move |call, tx| request.run(call, tx)).await
}

/// Lets a recalled item stand again on this ship. Ships that were told of the recall keep their copies withdrawn.
#[utoipa::path(post, path = "/v1/items/{id}/readmit", params(("id" = String, Path)), responses((status = OK, body = ItemView)))]
async fn readmit_item(call: Call, Id(id): Id<ItemId>) -> Reply<ItemView> {
    call.write(move |call, tx| {
        let row = readable(call, tx, &id)?;
        if row.status != Status::Recalled {
            return Err(Error::conflict(
                "not_recalled",
                format!("{id} was not recalled on this ship, or has been erased."),
            ));
        }
        if facts::about(tx, &Key::Held(id.clone()))?.iter().any(|fact| fact.status() != Status::Recalled) {
            return Err(Error::conflict("withdrawn", format!("{id} has been withdrawn by whoever gave it, too.")));
        }
        facts::lift_recall(tx, &row)?;
        knowledge::reinstate(tx, &row)?;
        let message = format!("A captain let one of your recalled {}s stand again.", row.kind.name());
        feed::tell(tx, &row.agent_did, "readmitted", message, json!({"items": [id]}))?;
        call.act("knowledge.readmit", format!("let {id} stand again after its recall")).record(tx)?;
        knowledge::at(tx, row.idx)?.load(tx)?.view(&call.ship, tx)
    })
    .await
}
