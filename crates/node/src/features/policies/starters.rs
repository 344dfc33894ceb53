//! Policies to begin with. None is in force until a captain adds it.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Draft;
use crate::core::api::{Access, Reply, Routes};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(list_starter_policies))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StarterPolicy {
    /// What it does, and what that costs.
    pub about: String,
    /// Post this to create it.
    pub policy: Draft,
}

#[derive(Serialize, ToSchema)]
pub struct StarterPolicies {
    pub starters: Vec<StarterPolicy>,
    /// Always null.
    pub next: Option<String>,
}

/// A few policies for the way in, ready to be created.
#[utoipa::path(get, path = "/v1/federation/starter-policies", responses((status = OK, body = StarterPolicies)))]
async fn list_starter_policies() -> Reply<StarterPolicies> {
    Ok(Json(StarterPolicies { starters: serde_json::from_str(include_str!("starters.json"))?, next: None }))
}
