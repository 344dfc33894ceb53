//! Recording a belief, which may correct others: they are withdrawn wherever they went, and it is offered in their place.

use std::collections::{BTreeSet, HashSet};

use quarterdeck_protocol::{AgentDid, Hash, ItemId, ShareId, item::Kind, limits, withdrawal::Cause};
use rusqlite::Connection;
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    passed::{self, Holder},
    routes::retract,
};
use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        api::{Access, Body, Call, Caller, Params, Reply, Role, Routes, checked_reason},
        ship::Ship,
    },
    features::{
        agents::{self, addresses, feed},
        knowledge::{
            self, Row,
            routes::{ForAgent, NewBelief, record},
        },
        shares::{Status, compose::ShareRequest, send},
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::AGENTS, routes!(record_belief))
}

/// A correction on its way to one who held the old belief.
#[derive(Serialize, ToSchema)]
#[schema(as = CorrectionOffer)]
pub struct Offer {
    pub recipient_id: String,
    /// Null, like `status`, where no share could be made.
    pub share_id: Option<ShareId>,
    pub status: Option<Status>,
    /// Why it is held, was refused or could not be made.
    pub why: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Correction {
    pub withdrawal_id: String,
    pub ships_told: usize,
    /// To those who got the old beliefs from this ship. The feed tells of offers to those who got them before a move.
    pub offers: Vec<Offer>,
}

#[derive(Serialize, ToSchema)]
pub struct RecordedBelief {
    pub belief_id: ItemId,
    pub hash: Hash,
    /// With `replaces`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correction: Option<Correction>,
}

/// Records a conclusion, and what it rests on. With `replaces` it is a correction.
#[utoipa::path(post, path = "/v1/beliefs", params(ForAgent), request_body = NewBelief, responses((status = OK, body = RecordedBelief)))]
async fn record_belief(
    call: Call,
    Params(query): Params<ForAgent>,
    Body(mut belief): Body<NewBelief>,
) -> Reply<RecordedBelief> {
    let reason = checked_reason(belief.reason.take())?;
    let replaces = belief.replaces.take().unwrap_or_default();
    if replaces.is_empty() && reason.is_some() {
        return Err(Error::invalid("`reason` goes with `replaces`."));
    }
    call.write(move |call, tx| {
        let owner = || replaces.first().filter(|_| call.caller.role != Role::Agent).map(|id| knowledge::find(tx, id));
        let owner = owner().transpose()?.flatten().map(|row| row.agent_did.into());
        let named = belief.agent.take().or(query.agent).or(owner);
        let agent = agents::acting(&call.ship, tx, &call.caller, named.as_deref())?;
        let old = replaceable(tx, &agent.did, &replaces, &belief)?;
        if belief.confidence.is_none() && (old.is_empty() || has_confidence(tx, &old)?) {
            return Err(Error::invalid("`confidence` is missing."));
        }
        if let Some(first) = old.first() {
            belief.r#type = belief.r#type.or(first.clone().load(tx)?.content.map(|content| content.r#type));
            belief.workspace.get_or_insert_with(|| first.workspace.clone());
            belief.scope.get_or_insert_with(|| first.scope.clone());
        }
        let mut content = belief.into_content(tx, &agent.did)?;
        content.replaces = old.iter().map(|row| row.id.clone()).collect();
        let (belief_id, hash) = record(tx, content)?;
        let correction =
            (!old.is_empty()).then(|| correct(call, tx, &agent.did, old, &belief_id, reason)).transpose()?;
        Ok(RecordedBelief { belief_id, hash, correction })
    })
    .await
}

/// The standing beliefs that the ids name, each once. Only its author corrects a belief.
fn replaceable(db: &Connection, agent: &AgentDid, ids: &[ItemId], belief: &NewBelief) -> Result<Vec<Row>> {
    if ids.len() > limits::ITEM_REPLACES {
        return Err(Error::invalid(format!("`replaces` holds more than {} ids.", limits::ITEM_REPLACES)));
    }
    let mut seen = HashSet::new();
    let checked = |id: &ItemId| {
        let row = knowledge::own(db, agent, "replaces", id)?;
        if row.kind != Kind::Belief {
            return Err(Error::invalid(format!("`replaces`: {id} is an event, and only a belief can be corrected.")));
        }
        if belief.supported_by.iter().flatten().any(|support| support == id) {
            return Err(Error::invalid(format!("`replaces`: a belief cannot rest on {id} and replace it too.")));
        }
        if !is_own_work(db, &row)? {
            let message = format!(
                "`replaces`: {id} came from another agent, who alone can correct it. Retract this copy instead."
            );
            return Err(Error::conflict("not_its_author", message));
        }
        Ok(row)
    };
    ids.iter().filter(|id| seen.insert(*id)).map(checked).collect()
}

fn has_confidence(db: &Connection, beliefs: &[Row]) -> Result<bool> {
    let select =
        "SELECT 1 FROM log WHERE idx IN (SELECT value FROM json_each(?)) AND content ->> 'confidence' IS NOT NULL";
    db.exists(select, Stored(Vec::from_iter(beliefs.iter().map(|row| row.idx))))
}

fn is_own_work(db: &Connection, row: &Row) -> Result<bool> {
    db.exists("SELECT 1 FROM items WHERE idx = ? AND origin_ship IS NULL", row.idx)
}

fn correct(
    call: &Call,
    tx: &mut Tx,
    agent: &AgentDid,
    old: Vec<Row>,
    new: &ItemId,
    reason: Option<String>,
) -> Result<Correction> {
    // Read first, since the withdrawal cancels a share of the old belief that has not left yet.
    let mut holders = BTreeSet::new();
    for row in &old {
        holders.extend(passed::with_holders(tx, row)?.into_iter().filter_map(|edge| edge.holder));
    }
    let ids: Vec<_> = old.into_iter().map(|row| row.id).collect();
    let (withdrawal_id, ships_told) = retract(call, tx, agent, &ids, Cause::Replaced, reason)?;
    // The order puts the narrower terms first, and each recipient gets one offer for each place.
    let mut holders = Vec::from_iter(holders);
    holders.dedup_by(|a, b| (&a.recipient, &a.workspace, &a.scope) == (&b.recipient, &b.workspace, &b.scope));
    holders.sort_by_cached_key(|holder| addresses::source_name(&call.ship, tx, &holder.recipient).ok());
    let offers = holders.iter().map(|holder| offer(call, tx, new, holder)).collect::<Result<_>>()?;
    Ok(Correction { withdrawal_id, ships_told, offers })
}

/// Shares the correction like any belief, so the rules of both ships see it.
fn offer(call: &Call, tx: &mut Tx, belief: &ItemId, holder: &Holder) -> Result<Offer> {
    let request = ShareRequest {
        recipient_id: holder.recipient.to_string(),
        beliefs: Some(vec![belief.clone()]),
        workspace: Some(holder.workspace.clone()),
        scope: Some(holder.scope.clone()),
        onward: Some(holder.onward),
        ..ShareRequest::default()
    };
    let recipient_id = addresses::source_name(&call.ship, tx, &holder.recipient)?;
    Ok(match tx.attempt(|tx| send::at_once(call, tx, &request)) {
        Ok(sent) => Offer {
            recipient_id,
            share_id: Some(sent.share_id),
            status: Some(sent.status),
            why: sent.hold.or(sent.reason),
        },
        Err(error) if error.status.is_client_error() => {
            let why = error.message.trim_start_matches("`recipient_id`: ").to_owned();
            Offer { recipient_id, share_id: None, status: None, why: Some(why) }
        }
        Err(error) => return Err(error),
    })
}

/// Offers the standing correction of a belief to one whom this ship has only now learnt to hold it.
pub fn offer_late(ship: &Ship, tx: &mut Tx, agent: &AgentDid, mut old: ItemId, holder: &Holder) -> Result<()> {
    // A correction may have been corrected in turn. An agent's memory could name a ring, so each step must be newer.
    let mut newest: Option<Row> = None;
    while let Some(next) =
        knowledge::replacement(tx, agent, &old)?.filter(|next| newest.as_ref().is_none_or(|row| next.idx > row.idx))
    {
        old = next.id.clone();
        newest = Some(next);
    }
    let Some(row) = newest.filter(|row| row.status == knowledge::Status::Active) else { return Ok(()) };
    let offered = "SELECT 1 FROM sent CROSS JOIN log ON log.idx = sent.idx
        WHERE sent.idx IN (SELECT share FROM sent_items WHERE item = ?1 UNION SELECT share FROM unsent_items WHERE item = ?1)
        AND ?2 IN (content ->> 'recipient', passage ->> '$.facts.recipient.agent_did')";
    if !is_own_work(tx, &row)? || tx.exists(offered, (row.idx, &holder.recipient))? {
        return Ok(());
    }
    let call = Call::on_behalf(ship, Caller { name: row.agent.clone(), role: Role::Agent, holder: agent.to_string() });
    let offer = offer(&call, tx, &row.id, holder)?;
    let Some(why) = offer.why.filter(|_| offer.share_id.is_none()) else { return Ok(()) };
    let message = format!("Your correction could not be offered to {}. {why}", offer.recipient_id);
    feed::tell(
        tx,
        agent,
        "correction_not_offered",
        message,
        json!({"belief_id": row.id, "recipient_id": offer.recipient_id}),
    )
}
