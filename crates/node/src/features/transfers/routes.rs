//! Proposing, approving, rejecting and cancelling transfers.

use std::time::Duration;

use quarterdeck_protocol::ShipDid;
use quarterdeck_protocol::transfer::stages::{Event, Step, TooLate};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Status, Transfer, destination, source, view::TransferView};
use crate::{
    base::{
        Error, Result,
        store::{Filter, Stored, Tx},
    },
    core::{
        api::{Access, Body, Call, Id, Page, Params, Reply, Routes, checked_labels, checked_reason},
        peers,
        post::link::Links,
    },
    features::{scan::doors, shares::deciding::Reasoned},
};

/// How long an approval waits for terms that a linked peer is about to state.
const TERMS_WAIT: Duration = Duration::from_secs(3);

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(list_transfers))
        .add(Access::CREW, routes!(get_transfer))
        .add(Access::CAPTAIN, routes!(propose_transfer))
        .add(Access::CAPTAIN, routes!(approve_transfer))
        .add(Access::CAPTAIN, routes!(reject_transfer))
        .add(Access::CAPTAIN, routes!(cancel_transfer))
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TransferQuery {
    pub status: Option<Status>,
}

#[derive(Serialize, ToSchema)]
pub struct Transfers {
    pub transfers: Vec<TransferView>,
    pub next: Option<String>,
}

/// Transfers in both directions, newest first.
#[utoipa::path(get, path = "/v1/transfers", params(TransferQuery, Page), responses((status = OK, body = Transfers)))]
async fn list_transfers(call: Call, Params(query): Params<TransferQuery>, page: Page) -> Reply<Transfers> {
    call.read(move |call, db| {
        let filter = Filter::default().and("status = ?", query.status).and("number < ?", page.position()?);
        let (rows, next) = page.fetch(
            db,
            &filter,
            "SELECT number, state FROM transfers",
            "number DESC",
            |row: &(u64, Stored<Transfer>)| row.0,
        )?;
        Ok(Transfers {
            transfers: rows.into_iter().map(|(_, stored)| stored.0.view(&call.ship, db)).collect::<Result<_>>()?,
            next,
        })
    })
    .await
}

/// One transfer.
#[utoipa::path(get, path = "/v1/transfers/{id}", params(("id" = String, Path)), responses((status = OK, body = TransferView)))]
async fn get_transfer(call: Call, Id(id): Id) -> Reply<TransferView> {
    call.read(move |call, db| super::get(db, &id)?.view(&call.ship, db)).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    pub agent: String,
    pub peer: String,
    /// Scopes that stay behind whatever the policy.
    pub withhold_scopes: Option<Vec<String>>,
}

fn checked_scopes(scopes: Option<Vec<String>>) -> Result<Option<Vec<String>>> {
    let sorted =
        |scopes: Vec<String>| checked_labels("withhold_scopes", &scopes).map(std::collections::BTreeSet::from_iter);
    Ok(scopes.map(sorted).transpose()?.map(Vec::from_iter))
}

/// Offers an agent to a peer. Its captain and ours must then each approve.
#[utoipa::path(post, path = "/v1/transfers", request_body = Proposal, responses((status = OK, body = TransferView)))]
async fn propose_transfer(call: Call, Body(proposal): Body<Proposal>) -> Reply<TransferView> {
    let scopes = checked_scopes(proposal.withhold_scopes)?.unwrap_or_default();
    call.write(move |call, tx| source::propose(call, tx, &proposal.agent, &proposal.peer, scopes)?.view(&call.ship, tx))
        .await
}

/// A transfer on which a captain may still act in this way. `verb` is the act, as in "cancelled".
fn open_to(tx: &Tx, id: &str, event: Event, verb: &str) -> Result<Transfer> {
    let transfer = super::get(tx, id)?;
    let why = match transfer.on(event) {
        Step::Refuse(TooLate::Ended) => return Err(Error::conflict("transfer_ended", "This transfer has ended.")),
        Step::Refuse(TooLate::Departed) => "The agent has departed",
        Step::Refuse(TooLate::Promised) => "This ship has promised to take the agent",
        _ => return Ok(transfer),
    };
    let message = format!("{why}, so the transfer cannot be {verb} here. The agent can be sent back afterwards.");
    Err(Error::conflict("too_late", message))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = TransferApproval)]
pub struct Approval {
    pub reason: Option<String>,
    /// The `terms` that the captain saw. The approval is refused if they have changed since.
    pub terms: Option<u32>,
    /// At the source. Changing them asks the destination's captain to approve again.
    pub withhold_scopes: Option<Vec<String>>,
    /// At the destination, like the next two. Default: the name that it has, or had here.
    pub name: Option<String>,
    /// Default: ensign, or the rank that it had here.
    pub rank: Option<String>,
    /// Default: 0.5, or the trust that it had here.
    pub trust: Option<f64>,
}

/// Approves the present terms for this ship.
#[utoipa::path(post, path = "/v1/transfers/{id}/approve", params(("id" = String, Path)), request_body = Approval, responses((status = OK, body = TransferView)))]
async fn approve_transfer(call: Call, Id(id): Id, Body(approval): Body<Approval>) -> Reply<TransferView> {
    let Approval { reason, terms, withhold_scopes, name, rank, trust } = approval;
    let reason = checked_reason(reason)?;
    let scopes = checked_scopes(withhold_scopes)?;
    let awaited = id.clone();
    let stated = call.ship.wait_for(TERMS_WAIT, move |ship, db| {
        let transfer = super::get(db, &awaited)?;
        Ok((transfer.response.is_some()
            || transfer.status != Status::Pending
            || !Links::of(ship).to(&transfer.peer).view().up)
            .then_some(()))
    });
    stated.await?;
    call.write(move |call, tx| {
        let mut transfer = open_to(tx, &id, Event::CaptainApproves, "approved")?;
        peers::named(tx, &transfer.peer)?.require_open()?;
        if terms.is_some() && terms != transfer.terms_to_approve() {
            return Err(Error::conflict(
                "terms_changed",
                "`terms`: the terms of this transfer have changed. Read them again.",
            ));
        }
        if let Some(reason) = reason {
            transfer.note(tx, &call.caller.name, "remark", format!("remarked on the transfer: {reason}"))?;
        }
        match (transfer.outgoing, name.is_some() || rank.is_some() || trust.is_some(), scopes) {
            (true, false, scopes) => source::approve(call, tx, &mut transfer, scopes)?,
            (false, _, None) => {
                destination::approve(call, tx, &mut transfer, destination::Choices { name, rank, trust })?
            }
            _ => {
                return Err(Error::invalid(
                    "`withhold_scopes` is the source's to set; `name`, `rank` and `trust` are the destination's.",
                ));
            }
        }
        transfer.view(&call.ship, tx)
    })
    .await
}

async fn end(call: Call, id: String, status: Status, verb: &'static str, request: Reasoned) -> Reply<TransferView> {
    let reason = checked_reason(request.reason)?;
    call.write(move |call, tx| {
        let mut transfer = open_to(tx, &id, Event::CaptainCallsOff, verb)?;
        doors::require_clean_text(&call.ship, tx, "reason", reason.as_deref())?;
        let remark = reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        transfer.abandon(tx, status, reason)?;
        transfer.note(tx, &call.caller.name, "end", format!("{verb} the transfer{remark}"))?;
        transfer.tell(&call.ship, tx)?;
        transfer.view(&call.ship, tx)
    })
    .await
}

/// The open transfers with a peer that can still be called off.
pub fn cancellable_with(db: &rusqlite::Connection, peer: &ShipDid) -> Result<Vec<Transfer>> {
    let mut open = super::open(db)?;
    open.retain(|transfer| transfer.peer == peer && !matches!(transfer.on(Event::CaptainCallsOff), Step::Refuse(_)));
    Ok(open)
}

pub fn cancel_all_with(call: &Call, tx: &mut Tx, peer: &ShipDid, reason: &str) -> Result<()> {
    for mut transfer in cancellable_with(tx, peer)? {
        transfer.abandon(tx, Status::Cancelled, Some(reason.into()))?;
        transfer.note(tx, &call.caller.name, "end", "cancelled the transfer")?;
        transfer.tell(&call.ship, tx)?;
    }
    Ok(())
}

/// Refuses the transfer or its terms.
#[utoipa::path(post, path = "/v1/transfers/{id}/reject", params(("id" = String, Path)), request_body = Reasoned, responses((status = OK, body = TransferView)))]
async fn reject_transfer(call: Call, Id(id): Id, Body(request): Body<Reasoned>) -> Reply<TransferView> {
    end(call, id, Status::Rejected, "rejected", request).await
}

/// Calls the transfer off. The source can do so until the departure.
#[utoipa::path(post, path = "/v1/transfers/{id}/cancel", params(("id" = String, Path)), request_body = Reasoned, responses((status = OK, body = TransferView)))]
async fn cancel_transfer(call: Call, Id(id): Id, Body(request): Body<Reasoned>) -> Reply<TransferView> {
    end(call, id, Status::Cancelled, "cancelled", request).await
}
