//! `qdctl mcp`, spoken to over its standard streams.

use std::process::Stdio;

use quarterdeck_protocol::limits;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
};

use super::{Qdctl, qdctl, text, until};

pub struct Mcp {
    child: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Mcp {
    pub async fn start(url: &str, token: &str) -> Self {
        Self::run(qdctl("mcp").env("QUARTERDECK_URL", url).env("QUARTERDECK_TOKEN", token)).await
    }

    pub async fn run(Qdctl(mut command): Qdctl) -> Self {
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
        let line = until(method, async || self.replies.next_line().await.ok()).await;
        serde_json::from_str::<Value>(&line.unwrap()).unwrap()["result"].take()
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments})).await
    }

    /// What a tool returns. Asserts that it worked, and that the text which a model reads is the same and in the cap.
    pub async fn result(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call(tool, arguments).await;
        let read = text(&result["content"][0]["text"]);
        assert_eq!(result["isError"], false, "{tool}: {read}");
        assert!(read.len() <= limits::MCP_RESULT_BYTES, "{tool} gave {} bytes", read.len());
        assert_eq!(serde_json::from_str::<Value>(&read).unwrap(), result["structuredContent"]);
        result["structuredContent"].take()
    }

    /// Asserts a tool's error, within the cap, that mentions `cause`.
    pub async fn fails(&mut self, tool: &str, arguments: Value, cause: &str) {
        let result = self.call(tool, arguments).await;
        assert_eq!(result["isError"], true, "{tool}: {result}");
        let read = text(&result["content"][0]["text"]);
        assert!(read.contains(cause) && read.len() <= limits::MCP_RESULT_BYTES, "no '{cause}' in: {read}");
    }

    /// Each result, up to the one without a `next`.
    pub async fn pages(&mut self, tool: &str, mut arguments: Value) -> Vec<Value> {
        let mut pages = Vec::new();
        loop {
            let page = self.result(tool, arguments.clone()).await;
            arguments["cursor"] = page["next"].clone();
            pages.push(page);
            if arguments["cursor"].is_null() {
                return pages;
            }
        }
    }
}
