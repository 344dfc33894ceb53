//! The calls that decide pending shares: a person's, and running the policies again.

use axum::Json;
use quarterdeck_protocol::{ItemId, ShareId, policy::Direction, receipt::Decision};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Status,
    decide::{self, Choice},
    received,
};
use crate::{
    base::store::{Filter, Sql},
    core::api::{Access, Body, Call, Id, Reply, Routes, checked_reason},
    features::{people::Consent, policies, receipts::SignedReceipt, scan::doors},
};

/// Pending shares are judged again this many to a commit, so other work gets its turn.
const AUTO_BATCH: usize = 200;

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::DECIDERS, routes!(accept_share))
        .add(Access::DECIDERS, routes!(reject_share))
        .add(Access::DECIDERS, routes!(apply_policies))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reasoned {
    /// The other ship will see it.
    pub reason: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Rejection {
    /// The other ship will see it.
    reason: Option<String>,
    /// Needed from someone who has a key.
    signed: Option<Consent>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    /// The other ship will see it.
    pub reason: Option<String>,
    /// The share's `readers` as you saw them, so that nobody who has joined the team since is among them unseen.
    /// The recipient's name alone keeps it from the team. Default: whoever they are now.
    pub readers: Option<Vec<String>>,
    /// Items to leave out, by the sender's ids. What rests on them stays out too, and so does support that only they need.
    pub except: Option<Vec<ItemId>>,
    /// Needed from someone who has a key.
    pub signed: Option<Consent>,
}

#[derive(Serialize, ToSchema)]
pub struct Decided {
    #[serde(flatten)]
    pub receipt: SignedReceipt,
    /// Still `pending` after the first of two approvals.
    pub status: Status,
}

async fn decide_share(
    call: Call,
    id: ShareId,
    choice: Choice,
    reason: Option<String>,
    signed: Option<Consent>,
) -> Reply<Decided> {
    let reason = checked_reason(reason)?;
    call.write(move |call, tx| {
        let row = received::get(tx, &id)?;
        if row.peer != call.ship.did() {
            doors::require_clean_text(&call.ship, tx, "reason", reason.as_deref())?;
        }
        let receipt = decide::by_person(&call.ship, tx, row, &call.caller, choice, reason, signed)?;
        Ok(Decided { receipt, status: tx.one("SELECT status FROM inbox WHERE share_id = ?", &id)? })
    })
    .await
}

/// Accepts a pending share or part of it, which gives its items to the recipient, and lets its `readers` read them.
#[utoipa::path(post, path = "/v1/federation/inbox/{id}/accept", params(("id" = String, Path)), request_body = Acceptance, responses((status = OK, body = Decided)))]
async fn accept_share(call: Call, Id(id): Id<ShareId>, Body(request): Body<Acceptance>) -> Reply<Decided> {
    let Acceptance { reason, readers, except, signed } = request;
    decide_share(call, id, Choice::Accept { readers, except: except.unwrap_or_default() }, reason, signed).await
}

/// Rejects a pending share.
#[utoipa::path(post, path = "/v1/federation/inbox/{id}/reject", params(("id" = String, Path)), request_body = Rejection, responses((status = OK, body = Decided)))]
async fn reject_share(call: Call, Id(id): Id<ShareId>, Body(request): Body<Rejection>) -> Reply<Decided> {
    decide_share(call, id, Choice::Reject, request.reason, request.signed).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub workspace: Option<String>,
    pub scope: Option<String>,
    /// Only this share.
    pub share_id: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Tally {
    pub accepted: u64,
    pub rejected: u64,
    pub pending: u64,
}

/// Applies today's policies to the pending shares.
#[utoipa::path(post, path = "/v1/federation/inbox/auto", request_body = Place, responses((status = OK, body = Tally)))]
async fn apply_policies(call: Call, Body(place): Body<Place>) -> Reply<Tally> {
    super::screening::catch_up(&call.ship).await?;
    let filter = Filter::default()
        .when(true, "status = 'pending'")
        .and("+workspace = ?", place.workspace)
        .and("+scope = ?", place.scope)
        .and("share_id = ?", place.share_id);
    let Json(pending) = call.read(move |_, db| filter.all::<u64>(db, "SELECT idx FROM inbox", "ORDER BY idx")).await?;
    let mut tally = Tally::default();
    for batch in pending.chunks(AUTO_BATCH).map(<[u64]>::to_vec) {
        let decisions = call.ship.write(move |ship, tx| {
            let policies = policies::running(tx, Direction::In)?;
            let mut decisions = Vec::new();
            for index in batch {
                let row = received::at(tx, index)?;
                if row.status == Status::Pending {
                    decisions.push(decide::again(ship, tx, row, &policies)?);
                }
            }
            tx.changed();
            Ok(decisions)
        });
        for decision in decisions.await? {
            *match decision {
                Decision::Accepted => &mut tally.accepted,
                Decision::Rejected => &mut tally.rejected,
                Decision::Review => &mut tally.pending,
            } += 1;
        }
    }
    Ok(Json(tally))
}
