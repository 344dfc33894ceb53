//! Retracting a belief, and following each withdrawal to the ships that must hear of it.

use std::collections::BTreeSet;

use quarterdeck_protocol::{AgentDid, ItemId, ShareId, counted, limits, withdrawal::Cause};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    answers,
    notices::{self, Delivery, ErasureStatus},
    passed,
    wave::Wave,
};
use crate::{
    base::{
        Error, Result,
        store::{Filter, Sql, Tx},
    },
    core::api::{Access, Body, Call, Id, Page, Params, Reply, Role, Routes, checked_reason},
    features::{
        agents,
        knowledge::{
            self, Row,
            routes::readable,
            view::{ItemView, note_served, views},
            withdrawals::{self, Record, Withdrawn},
        },
        reads::{self, Way},
        scan::doors,
        shares::{deciding::Reasoned, received},
    },
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::AGENTS, routes!(retract_belief))
        .add(Access::EVERYONE, routes!(list_withdrawals))
        .add(Access::EVERYONE, routes!(get_withdrawal))
}

#[derive(Serialize, ToSchema)]
pub struct Retracted {
    pub belief_id: ItemId,
    /// Peers that got it from this ship, and ships that its agent brought it from. Each tells the next.
    pub ships_told: usize,
    /// It shows which of them have confirmed it. A second retraction gives the first one's.
    pub withdrawal_id: String,
}

/// Withdraws an agent's own items in its name. Returns the withdrawal's id, and how many ships are told.
pub(super) fn retract(
    call: &Call,
    tx: &mut Tx,
    agent: &AgentDid,
    ids: &[ItemId],
    cause: Cause,
    reason: Option<String>,
) -> Result<(String, usize)> {
    doors::require_clean_text(&call.ship, tx, "reason", reason.as_deref())?;
    let record = withdrawals::make(tx, cause, &call.caller.name, reason)?;
    let mut wave = Wave::new(&call.ship, &record);
    ids.iter().try_for_each(|id| wave.hear_agent(tx, agent, id))?;
    let told = wave.finish(tx)?;
    if call.caller.role != Role::Agent {
        let (action, verb) = if cause == Cause::Replaced {
            ("knowledge.correct", "corrected")
        } else {
            ("knowledge.retract", "retracted")
        };
        let name = agents::find(tx, agent)?.map_or_else(|| agent.to_string(), |agent| agent.name);
        call.act(action, format!("{verb} {} of {name}, as {}", counted(ids.len(), "belief"), record.id)).record(tx)?;
    }
    Ok((record.id, told))
}

/// The agent in whose name the caller may retract an item. A reset or a restore may have left only the record of who got it.
fn retracting_agent(call: &Call, db: &Connection, id: &ItemId) -> Result<AgentDid> {
    let (agent, edges) = match readable(call, db, id) {
        Ok(row) if call.caller.role == Role::Agent && row.agent_did != call.caller.holder => {
            return Err(Error::conflict(
                "not_its_author",
                format!("{id} is {}'s, who alone can retract it.", row.agent),
            ));
        }
        Ok(row) => (row.agent_did.clone(), passed::of_item(db, &row)?),
        Err(missing) => {
            let mut edges = if knowledge::find(db, id)?.is_none() { passed::of_id(db, id)? } else { Vec::new() };
            edges.retain(|edge| {
                edge.item.id == id && (call.caller.role != Role::Agent || edge.agent == call.caller.holder)
            });
            (edges.first().ok_or(missing)?.agent.clone(), edges)
        }
    };
    // A captain can take back what a retired agent said, or what one that has moved left behind.
    match agents::status(db, &agent)? {
        None | Some(agents::Status::Retired) => Ok(agent),
        Some(agents::Status::Departed) if edges.iter().all(|edge| edge.item.hash.is_some()) => Ok(agent),
        _ => agents::require_active(&call.ship, db, &agent).map(|()| agent),
    }
}

/// Withdraws a belief, and tells every ship that got it. It may have been erased or lost here, or recorded before a move.
#[utoipa::path(post, path = "/v1/beliefs/{id}/retract", params(("id" = String, Path)), request_body = Reasoned, responses((status = OK, body = Retracted)))]
async fn retract_belief(call: Call, Id(id): Id<ItemId>, Body(request): Body<Reasoned>) -> Reply<Retracted> {
    let reason = checked_reason(request.reason)?;
    call.write(move |call, tx| {
        let agent = retracting_agent(call, tx, &id)?;
        let earlier = "SELECT id FROM withdrawn JOIN withdrawals ON idx = withdrawal
            WHERE subject = ? AND giver = ? AND withdrawn.cause IN ('retracted', 'replaced')";
        let (withdrawal_id, ships_told) = match tx.maybe(earlier, (&id, &agent))? {
            Some(earlier) => (earlier, 0),
            None => retract(call, tx, &agent, std::slice::from_ref(&id), Cause::Retracted, reason)?,
        };
        Ok(Retracted { belief_id: id, ships_told, withdrawal_id })
    })
    .await
}

#[derive(Serialize, ToSchema)]
#[schema(as = Withdrawal)]
pub struct WithdrawalView {
    #[serde(flatten)]
    pub withdrawn: Withdrawn,
    /// How many items it withdrew on this ship.
    pub item_count: u64,
    /// The start of the first of them, unless that is erased.
    pub preview: String,
    /// One for each ship that this ship tells. Each of those tells the next.
    pub deliveries: Vec<Delivery>,
    /// For another ship's request to erase: what our captain made of it.
    pub request: Option<ErasureStatus>,
}

#[derive(Serialize, ToSchema)]
pub struct WithdrawalDetail {
    #[serde(flatten)]
    pub summary: WithdrawalView,
    /// The first 100.
    pub items: Vec<ItemView>,
    /// For a request to erase: how many of the items that it names came in shares, accepted or not.
    pub in_shares: usize,
    /// The first 100 of those shares that still hold such an item's text.
    pub shares: Vec<ShareId>,
    /// For a request to erase: the copies that came another way. It did not withdraw them, and agreeing erases them too.
    pub other_copy_count: usize,
    /// The first 100 of those.
    pub other_copies: Vec<ItemView>,
}

/// An agent sees only its own.
fn rows(call: &Call, db: &Connection, record: &Record, most: usize) -> Result<Vec<Row>> {
    let select = knowledge::SELECT
        .replace("FROM items", "FROM withdrawn INDEXED BY withdrawn_by_withdrawal CROSS JOIN items ON id = subject");
    Filter::default()
        .and("withdrawal = ? AND giver = ''", Some([record.idx]))
        .and("agents.did = ?", agents::viewed(db, &call.caller, None)?.map(|agent| agent.did))
        .all(db, &select, &format!("LIMIT {most}"))
}

fn view(call: &Call, db: &Connection, record: &Record) -> Result<WithdrawalView> {
    let first = rows(call, db, record, 1)?.pop().map(|row| row.load(db)).transpose()?;
    reads::note(call, Way::Withdrawal, first.iter().filter(|item| item.content.is_some()).map(|item| item.row.idx));
    let is_request = record.cause == Cause::SubjectErased && record.source.is_some();
    // An agent follows what it has withdrawn itself. Whom else the ship deals with is the crew's to know.
    let may_follow = call.caller.role != Role::Agent || record.cause.is_an_agents() && record.source.is_none();
    Ok(WithdrawalView {
        withdrawn: record.view(&call.ship, db)?,
        item_count: record.item_count,
        preview: quarterdeck_protocol::item::preview(
            first.and_then(|item| item.opening).map(|(_, text)| text).as_deref(),
        ),
        deliveries: if may_follow { notices::deliveries(&call.ship, db, record)? } else { Vec::new() },
        request: is_request.then(|| ErasureStatus::of(record.answer.as_ref())),
    })
}

pub fn detail(call: &Call, db: &Connection, record: &Record) -> Result<WithdrawalDetail> {
    let mut items = rows(call, db, record, limits::RECORDS_LISTED)?;
    let mut in_shares = 0;
    let mut shares = BTreeSet::new();
    let mut other_copies = Vec::new();
    if call.caller.role == Role::Agent && items.is_empty() {
        return Err(Error::not_found(format!("There is no withdrawal {}.", record.id)));
    }
    if record.cause == Cause::SubjectErased && record.source.is_some() && call.caller.role != Role::Agent {
        let named = answers::named(&call.ship, db, record)?;
        in_shares = named.in_shares.len();
        other_copies = named.other_copies(db, record)?;
        for (sender, id) in &named.in_shares {
            shares.extend(received::holding(db, sender, id)?);
        }
        // A second request for the same items withdraws none, and its captain must still see them.
        if items.is_empty() {
            items = named.rows.into_iter().take(limits::RECORDS_LISTED).collect();
        }
    }
    let items = views(&call.ship, db, items)?;
    note_served(call, Way::Withdrawal, &items);
    Ok(WithdrawalDetail {
        summary: view(call, db, record)?,
        items,
        in_shares,
        shares: shares.into_iter().take(limits::RECORDS_LISTED).collect(),
        other_copy_count: other_copies.len(),
        other_copies: views(&call.ship, db, other_copies.into_iter().take(limits::RECORDS_LISTED).collect())?,
    })
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outstanding {
    /// A ship has yet to confirm it.
    Waiting,
    /// It asks our captain to erase, who has yet to answer.
    AwaitsUs,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WithdrawalQuery {
    #[param(inline)]
    pub status: Option<Outstanding>,
    /// Only those of this item.
    pub item: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Withdrawals {
    pub withdrawals: Vec<WithdrawalView>,
    pub next: Option<String>,
}

/// Withdrawals made here and heard from other ships, newest first. An agent sees those of its own items.
#[utoipa::path(get, path = "/v1/withdrawals", params(WithdrawalQuery, Page), responses((status = OK, body = Withdrawals)))]
async fn list_withdrawals(call: Call, Params(query): Params<WithdrawalQuery>, page: Page) -> Reply<Withdrawals> {
    call.read(move |call, db| {
        let own =
            "EXISTS (SELECT 1 FROM withdrawn INDEXED BY withdrawn_by_withdrawal CROSS JOIN items ON items.id = subject
            WHERE withdrawal = withdrawals.idx AND giver = '' AND agent = (SELECT number FROM agents WHERE did = ?))";
        let filter = Filter::default()
            .and(own, agents::viewed(db, &call.caller, None)?.map(|agent| agent.did))
            .and("idx IN (SELECT withdrawal FROM withdrawn WHERE subject = ? AND giver = '')", query.item)
            .when(query.status == Some(Outstanding::AwaitsUs), "awaits_us")
            .when(
                query.status == Some(Outstanding::Waiting),
                "idx IN (SELECT withdrawal FROM notices WHERE answered_at IS NULL)",
            )
            .and("idx < ?", page.position()?);
        let (records, next) = page.fetch(db, &filter, withdrawals::SELECT, "idx DESC", |record: &Record| record.idx)?;
        Ok(Withdrawals {
            withdrawals: records.iter().map(|record| view(call, db, record)).collect::<Result<_>>()?,
            next,
        })
    })
    .await
}

/// One withdrawal: its items here, which ships have confirmed it, which still wait, and why.
#[utoipa::path(get, path = "/v1/withdrawals/{id}", params(("id" = String, Path)), responses((status = OK, body = WithdrawalDetail)))]
async fn get_withdrawal(call: Call, Id(id): Id) -> Reply<WithdrawalDetail> {
    call.read(move |call, db| detail(call, db, &withdrawals::get(db, &id)?)).await
}
