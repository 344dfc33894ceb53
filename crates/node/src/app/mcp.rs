//! MCP over stdio. It lists the tools by itself, and relays each call to the ship's `/mcp`, so it outlasts a restart.

use axum::http::{Request, StatusCode, header};
use rmcp::{
    ServiceExt,
    model::{CallToolResult, JsonObject},
};
use serde_json::json;

use super::client::Client;
use crate::{
    base::{Error, Result, http::read_json},
    edges::mcp::server::{Runner, Server, Tool},
};

struct Relay<F>(F);

impl<F: Fn() -> Result<Client> + Send + Sync + 'static> Runner for Relay<F> {
    async fn run(&self, tool: &'static Tool, arguments: JsonObject) -> Result<CallToolResult> {
        let params = json!({"name": tool.name, "arguments": arguments});
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let request = Request::post("/mcp")
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::ACCEPT, "application/json, text/event-stream")
            .body(message.to_string().into())
            .map_err(Error::internal)?;
        let reply = async { read_json(self.0()?.request(request).await?).await }.await.map_err(with_advice)?;
        if let Some(message) = reply["error"]["message"].as_str() {
            return Err(Error::invalid(message));
        }
        Ok(serde_json::from_value(reply["result"].clone())?)
    }
}

/// Says what the model should tell its user, who alone can mend these.
fn with_advice(error: Error) -> Error {
    let advice = match error.status {
        StatusCode::SERVICE_UNAVAILABLE => {
            "Ask the user to open the Quarterdeck console or start `qdctl serve`, and then call this tool again."
        }
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            "Ask the user to put an agent's token in QUARTERDECK_TOKEN."
        }
        StatusCode::NOT_FOUND => "The ship is older than this qdctl. Ask the user to upgrade it.",
        _ => return error,
    };
    Error::new(error.status, &error.code, format!("{error} {advice}"))
}

/// Serves until the host closes standard input. `reach` is asked before each call, since a ship may come and go.
pub async fn serve_stdio(reach: impl Fn() -> Result<Client> + Send + Sync + 'static) -> Result<()> {
    let running = Server(Relay(reach)).serve(rmcp::transport::stdio()).await.map_err(Error::invalid)?;
    Ok(running.waiting().await.map(drop)?)
}
