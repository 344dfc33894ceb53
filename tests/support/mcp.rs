//! `qdctl mcp`, spoken to over its standard streams.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
};

use super::qdctl;

pub struct Mcp {
    child: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Mcp {
    pub async fn start(url: &str, token: &str) -> Self {
        let mut command = qdctl("mcp").env("QUARTERDECK_URL", url).env("QUARTERDECK_TOKEN", token).0;
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut mcp = Self { replies: BufReader::new(child.stdout.take().unwrap()).lines(), child };
        let client = json!({"name": "scenario", "version": "1"});
        mcp.ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})).await;
        mcp.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        mcp
    }

    async fn write(&mut self, message: Value) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    /// The result, or null for an error of the protocol's.
    pub async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.write(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).await;
        serde_json::from_str::<Value>(&self.replies.next_line().await.unwrap().unwrap()).unwrap()["result"].take()
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments})).await
    }
}
