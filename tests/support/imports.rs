//! Importing and exporting through the API.

use serde_json::Value;

use super::{Api, api::Reply, text};

impl Api {
    pub async fn try_import(&self, query: &str, file: &str) -> Reply {
        self.send("POST", &format!("/v1/import?{query}"), Some(file.into())).await
    }

    /// Imports a file, and sees that its preview foretold the outcome and changed nothing.
    pub async fn import(&self, query: &str, file: &str) -> Value {
        let size = self.log_size().await;
        let mut preview = self.send("POST", &format!("/v1/import/preview?{query}"), Some(file.into())).await.json();
        assert_eq!(self.log_size().await, size);
        let reply = self.try_import(query, file).await;
        assert_eq!(reply.status, 200, "{}", reply.text);
        let foretold = preview.as_object_mut().unwrap();
        assert_eq!(foretold.remove("problem"), Some(Value::Null));
        foretold.remove("items");
        assert_eq!(preview, reply.json());
        preview
    }

    pub async fn export(&self, query: &str) -> String {
        let reply = self.send("GET", &format!("/v1/export?{query}"), None).await;
        assert_eq!(reply.status, 200, "{}", reply.text);
        reply.text
    }

    /// What an agent's standing beliefs say, oldest first.
    pub async fn said_by(&self, agent: &str) -> Vec<String> {
        self.column(&format!("/v1/beliefs?agent={agent}"), "conclusion").await.iter().rev().map(text).collect()
    }
}

/// An outcome's new beliefs, new events, items already there, and items kept out.
pub fn counts(outcome: &Value) -> [u64; 4] {
    ["beliefs", "events", "already_there", "kept_out"].map(|count| outcome[count].as_u64().unwrap())
}
