//! The log's checkpoint, proofs and administrative acts.

use axum::Json;
use quarterdeck_protocol::{Hash, Time, log::merkle::Proof};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    base::{
        Error,
        store::{Filter, Stored},
    },
    core::{
        api::{Access, Call, Page, Params, Reply, Routes},
        log::{self, acts::Act, tree},
    },
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::EVERYONE, routes!(get_checkpoint))
        .add(Access::CREW, routes!(get_inclusion_proof))
        .add(Access::CREW, routes!(get_consistency_proof))
        .add(Access::CREW, routes!(list_acts))
}

#[derive(Serialize, ToSchema)]
pub struct SignedCheckpoint {
    /// A C2SP signed note.
    pub note: String,
    pub origin: String,
    pub size: u64,
    pub root: Hash,
}

/// The newest signed checkpoint of the log.
#[utoipa::path(get, path = "/v1/log/checkpoint", responses((status = OK, body = SignedCheckpoint)))]
async fn get_checkpoint(call: Call) -> Reply<SignedCheckpoint> {
    let checkpoint = call.ship.read(|_, db| log::checkpoint(db)).await?;
    Ok(Json(SignedCheckpoint {
        note: checkpoint.note,
        origin: checkpoint.origin,
        size: checkpoint.size,
        root: checkpoint.root,
    }))
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InclusionQuery {
    pub index: u64,
    /// Default: the newest checkpoint's.
    pub size: Option<u64>,
}

/// The proof that an entry is in the log.
#[utoipa::path(get, path = "/v1/log/inclusion", params(InclusionQuery), responses((status = OK, body = Proof)))]
async fn get_inclusion_proof(call: Call, Params(query): Params<InclusionQuery>) -> Reply<Proof> {
    call.read(move |_, db| {
        let newest = log::checkpoint(db)?.size;
        let size = query.size.unwrap_or(newest);
        if query.index >= size || size > newest {
            return Err(Error::invalid(format!("`index` must be below `size`, and `size` at most {newest}.")));
        }
        tree::inclusion(db, size, query.index)
    })
    .await
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ConsistencyQuery {
    pub from: u64,
    /// Default: the newest checkpoint's size.
    pub to: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct ConsistencyProof {
    from: u64,
    from_root: Hash,
    to: u64,
    to_root: Hash,
    proof: Vec<Hash>,
}

/// The proof that the log at one size extends the log at a smaller one.
#[utoipa::path(get, path = "/v1/log/consistency", params(ConsistencyQuery), responses((status = OK, body = ConsistencyProof)))]
async fn get_consistency_proof(call: Call, Params(query): Params<ConsistencyQuery>) -> Reply<ConsistencyProof> {
    call.read(move |_, db| {
        let newest = log::checkpoint(db)?.size;
        let from = query.from;
        let to = query.to.unwrap_or(newest);
        if !(1..=to).contains(&from) || to > newest {
            return Err(Error::invalid(format!("`from` must be from 1 to `to`, and `to` at most {newest}.")));
        }
        let from_root = tree::at(db, from)?.root;
        let to_root = tree::at(db, to)?.root;
        Ok(ConsistencyProof { from, from_root, to, to_root, proof: tree::consistency(db, from, to)? })
    })
    .await
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ActQuery {
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub person: Option<String>,
    /// Words that must all be in the act's sentence or in what it changed, in any case.
    pub q: Option<String>,
}

type ActRow = (u64, Time, Stored<Act>);

#[derive(Serialize, ToSchema)]
#[schema(as = Act)]
pub struct LoggedAct {
    pub index: u64,
    pub time: Time,
    #[serde(flatten)]
    pub act: Act,
}

#[derive(Serialize, ToSchema)]
pub struct Acts {
    pub acts: Vec<LoggedAct>,
    pub next: Option<String>,
}

/// Administrative acts, newest first.
#[utoipa::path(get, path = "/v1/acts", params(ActQuery, Page), responses((status = OK, body = Acts)))]
async fn list_acts(call: Call, Params(query): Params<ActQuery>, page: Page) -> Reply<Acts> {
    call.read(move |_, db| {
        let filter = Filter::default()
            .when(true, "kind = 'act'")
            .and("time >= ?", query.since)
            .and("time <= ?", query.until)
            .and("content ->> 'actor' = ?", query.person);
        let select = "SELECT idx, time, content FROM log INDEXED BY log_acts";
        let index = |row: &ActRow| row.0;
        let fetch =
            |page: &Page| page.fetch(db, &filter.clone().and("idx < ?", page.position()?), select, "idx DESC", index);
        let is_sought = |(_, _, Stored(act)): &ActRow| query.q.as_ref().is_none_or(|words| act.mentions(words));
        let (rows, next) = page.sift(fetch, is_sought, index)?;
        Ok(Acts {
            acts: rows.into_iter().map(|(index, time, act)| LoggedAct { index, time, act: act.0 }).collect(),
            next,
        })
    })
    .await
}
