//! Creating, listing, changing and deleting policies.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Draft, PolicyView, Version, ships::Names};
use crate::{
    base::{
        Error,
        store::{Filter, Sql, Stored},
    },
    core::api::{Access, Body, Call, Directions, Id, Page, Params, Reply, Routes},
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(list_policies))
        .add(Access::CREW, routes!(get_policy))
        .add(Access::CREW, routes!(list_policy_versions))
        .add(Access::CAPTAIN, routes!(create_policy))
        .add(Access::CAPTAIN, routes!(change_policy))
        .add(Access::CAPTAIN, routes!(delete_policy))
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PolicyQuery {
    /// Only those that apply in this workspace.
    pub workspace: Option<String>,
    pub scope: Option<String>,
    /// Default: `in`.
    #[param(inline)]
    pub direction: Option<Directions>,
}

#[derive(Serialize, ToSchema)]
pub struct Policies {
    pub policies: Vec<PolicyView>,
    pub next: Option<String>,
}

/// The policies in force, in running order.
#[utoipa::path(get, path = "/v1/federation/policies", params(PolicyQuery, Page), responses((status = OK, body = Policies)))]
async fn list_policies(call: Call, Params(query): Params<PolicyQuery>, page: Page) -> Reply<Policies> {
    call.read(move |_, db| {
        let applies =
            |limit: &Option<String>, asked: &Option<String>| limit.is_none() || asked.is_none() || limit == asked;
        let mut all = super::in_force(db, query.direction.unwrap_or_default().only())?;
        all.retain(|Version { policy, .. }| {
            applies(&policy.workspace, &query.workspace) && applies(&policy.scope, &query.scope)
        });
        let (policies, next) = page.slice(all)?;
        let names = Names::load(db)?;
        Ok(Policies { policies: policies.into_iter().map(|version| version.view(&names)).collect(), next })
    })
    .await
}

/// One policy in force.
#[utoipa::path(get, path = "/v1/federation/policies/{id}", params(("id" = String, Path)), responses((status = OK, body = PolicyView)))]
async fn get_policy(call: Call, Id(id): Id) -> Reply<PolicyView> {
    call.read(move |_, db| Ok(super::get(db, &id)?.view(&Names::load(db)?))).await
}

#[derive(Serialize, ToSchema)]
pub struct PolicyVersions {
    pub versions: Vec<Version>,
    pub next: Option<String>,
}

/// Every version of a policy, deleted or not, newest first.
#[utoipa::path(get, path = "/v1/federation/policies/{id}/versions", params(("id" = String, Path), Page), responses((status = OK, body = PolicyVersions)))]
async fn list_policy_versions(call: Call, Id(id): Id, page: Page) -> Reply<PolicyVersions> {
    call.read(move |_, db| {
        if !db.exists("SELECT 1 FROM policy_versions WHERE policy_id = ?", &id)? {
            return Err(Error::not_found(format!("There has never been a policy {id}.")));
        }
        let filter = Filter::default().and("policy_id = ?", Some(id)).and("version < ?", page.position()?);
        let select = "SELECT content FROM policy_versions JOIN log ON idx = log_idx";
        let (versions, next) =
            page.fetch(db, &filter, select, "version DESC", |version: &Stored<Version>| version.0.policy.version)?;
        Ok(PolicyVersions { versions: versions.into_iter().map(|version| version.0).collect(), next })
    })
    .await
}

/// Creates a policy. It judges shares that arrive or leave from now on.
#[utoipa::path(post, path = "/v1/federation/policies", request_body = Draft, responses((status = OK, body = PolicyView)))]
async fn create_policy(call: Call, Body(draft): Body<Draft>) -> Reply<PolicyView> {
    call.write(move |call, tx| {
        if let Some(id) = &draft.policy_id
            && super::find(tx, id)?.is_some()
        {
            return Err(Error::conflict("id_taken", format!("`policy_id`: {id} exists. Change it with PUT.")));
        }
        super::save_draft(call, tx, draft, None)
    })
    .await
}

/// Makes a new version of a policy.
#[utoipa::path(put, path = "/v1/federation/policies/{id}", params(("id" = String, Path)), request_body = Draft, responses((status = OK, body = PolicyView)))]
async fn change_policy(call: Call, Id(id): Id, Body(draft): Body<Draft>) -> Reply<PolicyView> {
    call.write(move |call, tx| {
        let Version { policy: base, updated_by, .. } = super::get(tx, &id)?;
        if draft.policy_id.as_ref().is_some_and(|given| *given != id) {
            return Err(Error::invalid("`policy_id` differs from the id in the path."));
        }
        if draft.version.is_some_and(|read| read != base.version) {
            return Err(Error::conflict(
                "stale",
                format!("`version`: {updated_by} has since made version {}. Read it first.", base.version),
            ));
        }
        super::save_draft(call, tx, draft, Some(&base))
    })
    .await
}

/// Takes a policy out of force. Its versions stay.
#[utoipa::path(delete, path = "/v1/federation/policies/{id}", params(("id" = String, Path)), responses((status = OK, body = Version)))]
async fn delete_policy(call: Call, Id(id): Id) -> Reply<Version> {
    call.write(move |call, tx| {
        let policy = super::get(tx, &id)?.policy;
        super::delete(&call.caller.name, tx, policy)
    })
    .await
}
