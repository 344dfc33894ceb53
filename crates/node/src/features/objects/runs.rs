//! Reading the receipts of runs.

use quarterdeck_protocol::run::RunReceipt;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    base::{
        Result,
        store::{Filter, Stored},
    },
    core::{
        api::{Access, Call, Page, Params, Reply, Routes},
        peers,
        ship::Ship,
    },
    features::agents,
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(list_runs))
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunQuery {
    pub object: Option<String>,
    /// An intent's id, or an OIP or A2A message's.
    pub message_id: Option<String>,
    pub invocation_id: Option<String>,
    /// A capability's fingerprint.
    pub capability: Option<String>,
    /// Adds `caller_name` to each run, which its signature does not cover.
    pub names: Option<bool>,
}

/// The signed document. `signature` covers the canonical form of all its other members.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Run)]
pub struct SignedRun {
    pub r#type: String,
    #[serde(flatten)]
    pub receipt: RunReceipt,
    pub key_id: String,
    pub signature: String,
    /// Our name for the caller. Present only if `names` was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller_name: Option<String>,
}

pub fn caller_name(ship: &Ship, db: &Connection, caller: &str) -> Result<String> {
    let agent = agents::find(db, caller)?.filter(|agent| agent.did == caller);
    agent.map_or_else(|| peers::name_of(ship, db, caller), |agent| Ok(agent.name))
}

#[derive(Serialize, ToSchema)]
pub struct Runs {
    pub runs: Vec<SignedRun>,
    pub next: Option<String>,
}

/// Receipts of what this ship ran, asked for or relayed, newest first.
#[utoipa::path(get, path = "/v1/runs", params(RunQuery, Page), responses((status = OK, body = Runs)))]
async fn list_runs(call: Call, Params(query): Params<RunQuery>, page: Page) -> Reply<Runs> {
    call.read(move |call, db| {
        let filter = Filter::default()
            .and("object = ?", query.object)
            .and("message_id = ?", query.message_id)
            .and("invocation_id = ?", query.invocation_id)
            .and("capability = ?", query.capability)
            .and("idx < ?", page.position()?);
        let select = "SELECT idx, content FROM runs CROSS JOIN log USING (idx)";
        let (rows, next) = page.fetch(db, &filter, select, "idx DESC", |row: &(u64, Stored<SignedRun>)| row.0)?;
        let mut runs: Vec<_> = rows.into_iter().map(|(_, run)| run.0).collect();
        for run in runs.iter_mut().filter(|_| query.names == Some(true)) {
            run.caller_name = Some(caller_name(&call.ship, db, &run.receipt.caller)?);
        }
        Ok(Runs { runs, next })
    })
    .await
}
