//! The API as one agent's token finds it. Tools have no other way in, so they can do nothing that it could not.

use axum::{
    body::Body,
    http::{HeaderValue, Method, Request, header},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::JsonObject;
use serde_json::Value;
use tower::ServiceExt;

use crate::{
    base::{Error, Result, http::read_json},
    core::api::{Call, Relayed},
    edges::network::Routers,
    features::reads::{self, Way},
};

#[derive(Clone)]
pub struct Agent {
    pub call: Call,
    pub authorization: HeaderValue,
}

impl Agent {
    pub async fn get(&self, path: &str, query: &JsonObject) -> Result<Value> {
        let query = serde_urlencoded::to_string(query).map_err(Error::internal)?;
        self.send(Method::GET, &format!("{path}?{query}"), Body::empty()).await
    }

    pub async fn post(&self, path: &str, body: JsonObject) -> Result<Value> {
        self.send(Method::POST, path, serde_json::to_vec(&body)?.into()).await
    }

    /// Notes the items in a tool's result as served. The API's replies hold more than a tool shows, and do not count.
    pub async fn note_served(&self, items: &[Value]) -> Result<()> {
        let ids: Vec<_> = items.iter().filter(|item| item["withheld"] != true).map(|item| &item["id"]).collect();
        self.call.ship.glance(|_, db| reads::note_ids(&self.call, db, Way::Mcp, &ids)).await
    }

    async fn send(&self, method: Method, target: &str, body: Body) -> Result<Value> {
        let ship = &self.call.ship;
        let request = Request::builder().method(method).uri(format!("/v1/{target}"));
        let request = request.header(header::AUTHORIZATION, &self.authorization).extension(ship.clone());
        let request = request.extension(Relayed).body(body);
        let request = request.map_err(|_| Error::too_large("An argument is too long."))?;
        let Ok(response) = ship.state::<Routers>().api.clone().oneshot(request).await;
        read_json(response).await
    }
}

/// Takes an id out of the arguments, as one segment of a path.
pub fn take_id(arguments: &mut JsonObject, member: &str) -> String {
    let id = arguments.remove(member).unwrap_or_default();
    utf8_percent_encode(id.as_str().unwrap_or_default(), NON_ALPHANUMERIC).to_string()
}
