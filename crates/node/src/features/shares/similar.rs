//! The other pending shares that a reviewer should see beside one: its twins, and those on its subject.

use quarterdeck_protocol::ShareId;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{inbox::InboxShare, likeness, received, screening};
use crate::{
    base::Result,
    core::api::{Access, Call, Id, Reply, Routes},
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(get_similar_shares))
}

/// Why a decision on one twin may not suit another.
#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TwinDifference)]
pub enum Difference {
    Sender,
    Recipient,
    Workspace,
    Scope,
    Readers,
    /// Only one of them may be passed on.
    Onward,
    /// How many must accept it, who has, or what they left out.
    Approvals,
    /// Only one of them has been withdrawn, or cannot be accepted.
    Standing,
}

#[derive(Serialize, ToSchema)]
pub struct Twin {
    #[serde(flatten)]
    pub share: InboxShare,
    /// Empty if it differs only in its ids and times.
    pub differs: Vec<Difference>,
}

#[derive(Serialize, ToSchema)]
pub struct SimilarShares {
    /// Pending shares whose items say just the same, the oldest 100. Each is decided by a call of its own.
    pub twins: Vec<Twin>,
    /// Up to 10 other pending shares with a belief in much the same words. They may agree or disagree.
    pub same_subject: Vec<InboxShare>,
}

fn differences(one: &InboxShare, other: &InboxShare) -> Vec<Difference> {
    let approvals = |share: &InboxShare| (share.approvals_needed, share.approved_by.clone(), share.left_out_count);
    let standing = |share: &InboxShare| (share.withdrawal.is_some(), share.cannot_accept.is_some());
    let all = [
        (Difference::Sender, one.sender_did != other.sender_did || one.peer_did != other.peer_did),
        (Difference::Recipient, one.recipient_id != other.recipient_id),
        (Difference::Workspace, one.workspace != other.workspace),
        (Difference::Scope, one.scope != other.scope),
        (Difference::Readers, one.readers != other.readers),
        (Difference::Onward, one.onward != other.onward),
        (Difference::Approvals, approvals(one) != approvals(other)),
        (Difference::Standing, standing(one) != standing(other)),
    ];
    all.into_iter().filter(|(_, differs)| *differs).map(|(difference, _)| difference).collect()
}

/// The pending shares that say the same as a pending one, and those on its subject.
#[utoipa::path(get, path = "/v1/federation/inbox/{id}/similar", params(("id" = String, Path)), responses((status = OK, body = SimilarShares)))]
async fn get_similar_shares(call: Call, Id(id): Id<ShareId>) -> Reply<SimilarShares> {
    screening::catch_up(&call.ship).await?;
    call.read(move |call, db| {
        let row = received::get(db, &id)?;
        let own = row.summary(&call.ship, db)?;
        let summary = |index| received::at(db, index)?.summary(&call.ship, db);
        let twin = |index| summary(index).map(|share| Twin { differs: differences(&own, &share), share });
        Ok(SimilarShares {
            twins: likeness::twins(db, row.idx)?.into_iter().map(twin).collect::<Result<_>>()?,
            same_subject: likeness::on_its_subject(db, row.idx)?.into_iter().map(summary).collect::<Result<_>>()?,
        })
    })
    .await
}
