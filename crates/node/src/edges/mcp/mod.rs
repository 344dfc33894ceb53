//! An agent's part of the API as MCP tools. They run here for both transports: `qdctl mcp` only relays to `/mcp`.

mod agent;
mod arguments;
mod feed;
mod fit;
mod http;
mod items;
mod lists;
pub mod server;
mod shares;
mod tools;
mod untrusted;

use crate::core::feature::Feature;

pub fn feature() -> Feature {
    Feature::default().with(http::routes())
}
