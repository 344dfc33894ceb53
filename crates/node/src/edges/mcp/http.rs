//! `/mcp`: streamable HTTP without sessions, behind the guard of every other route.

use std::sync::Arc;

use axum::{body::Body, extract::Request, http::header, response::Response};
use quarterdeck_protocol::limits;
use rmcp::{
    model::{CallToolResult, JsonObject},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use utoipa_axum::routes;

use super::{
    agent::Agent,
    server::{Runner, Server},
    tools::Tool,
};
use crate::{
    base::Result,
    core::api::{Access, Call, Routes, read_body},
};

/// A halted ship still answers searches. The route behind each tool refuses what it would refuse anyone.
pub fn routes() -> Routes {
    Routes::default().add(Access::AGENT_ALONE.anytime(), routes!(serve_mcp))
}

impl Runner for Agent {
    async fn run(&self, tool: &'static Tool, arguments: JsonObject) -> Result<CallToolResult> {
        tool.call(self, arguments).await.map(CallToolResult::structured)
    }
}

/// One MCP message, in JSON-RPC. `Accept` must name both `application/json` and `text/event-stream`.
#[utoipa::path(post, path = "/mcp", request_body = Value, responses((status = OK, body = Value), (status = ACCEPTED)))]
async fn serve_mcp(call: Call, request: Request) -> Result<Response> {
    let (parts, body) = request.into_parts();
    let body = read_body(body, limits::REQUEST_BYTES).await?;
    let server = Server(Agent { call, authorization: parts.headers[header::AUTHORIZATION].clone() });
    // The token and the Origin guard keep pages out, so the ship may be dialled by any name.
    let config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    let config = config.with_legacy_session_mode(false).with_json_response(true);
    let service =
        StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), config);
    Ok(service.handle(Request::from_parts(parts, Body::from(body))).await.map(Body::new))
}
