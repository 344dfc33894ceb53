//! What leaving items out of a pending share would take with them, before anyone decides it.

use std::collections::BTreeMap;

use quarterdeck_protocol::{ItemId, ShareId, limits, share::Share};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Status, likeness, part, received};
use crate::{
    base::Error,
    core::{
        api::{Access, Body, Call, Id, Reply, Routes},
        log,
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW.anytime(), routes!(preview_acceptance))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PartTrial {
    /// As in an acceptance.
    pub except: Option<Vec<ItemId>>,
    /// Up to 100 of the share's twins, to learn their ids for the same items.
    pub twins: Option<Vec<ShareId>>,
}

#[derive(Serialize, ToSchema)]
pub struct PartPreview {
    pub accepted_count: usize,
    /// Those named, what falls with them, and what a first approver has left out.
    pub left_out: Vec<ItemId>,
    /// For each of `twins` that is still one, the `except` that leaves the same out of it.
    pub twins: BTreeMap<ShareId, Vec<ItemId>>,
}

/// What accepting a pending share with `except` would leave out. It decides nothing.
#[utoipa::path(post, path = "/v1/federation/inbox/{id}/preview", params(("id" = String, Path)), request_body = PartTrial, responses((status = OK, body = PartPreview)))]
async fn preview_acceptance(call: Call, Id(id): Id<ShareId>, Body(trial): Body<PartTrial>) -> Reply<PartPreview> {
    let named = trial.twins.unwrap_or_default();
    if named.len() > limits::RECORDS_LISTED {
        return Err(Error::invalid(format!("`twins` holds more than {} ids.", limits::RECORDS_LISTED)));
    }
    call.read(move |_, db| {
        let row = received::get(db, &id)?;
        if row.status != Status::Pending {
            return Err(Error::conflict("already_decided", "This share has been decided."));
        }
        let left_out = part::left_out_with(db, &row, &trial.except.unwrap_or_default())?;
        let mut twins = BTreeMap::new();
        for twin in named {
            let index = received::get(db, &twin)?.idx;
            if likeness::are_twins(db, row.idx, index)? {
                twins.insert(twin, left_out.ids(&log::content::<Share>(db, index)?.items));
            }
        }
        let items = log::content::<Share>(db, row.idx)?.items;
        Ok(PartPreview { accepted_count: items.len() - left_out.len(), left_out: left_out.ids(&items), twins })
    })
    .await
}
