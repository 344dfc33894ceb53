//! The API and the peer listener, put together from all features' routes.

use std::sync::{Arc, LazyLock};

use axum::{Json, Router};
use utoipa::openapi::{
    Info, OpenApi,
    security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::routes;

use super::FEATURES;
use crate::{
    core::api::{self, Access, Routes},
    edges::{network::Routers, transport::PeerRoutes},
};

static API: LazyLock<(Router, OpenApi)> = LazyLock::new(|| {
    let own = Routes::default().add(Access::PUBLIC, routes!(get_openapi));
    let routes = FEATURES.all::<Routes>().cloned().fold(own, Routes::merge);
    let (router, mut description) = routes.0.split_for_parts();
    description.info = Info::new("Quarterdeck", env!("CARGO_PKG_VERSION"));
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    (api::with_fallbacks(router), api::with_error_replies(description))
});

/// The same for any ship: each request carries its `Ship` as an extension.
pub static ROUTERS: LazyLock<Arc<Routers>> = LazyLock::new(|| {
    let peers = FEATURES.all::<PeerRoutes>().fold(Router::new(), |all, routes| all.merge(routes.0.clone()));
    Arc::new(Routers { api: API.0.clone(), peers })
});

pub fn openapi() -> OpenApi {
    API.1.clone()
}

/// This description. Each operation's `x-roles` lists who may call it.
#[utoipa::path(get, path = "/v1/openapi.json", responses((status = OK, body = Value)))]
async fn get_openapi() -> Json<OpenApi> {
    Json(openapi())
}
