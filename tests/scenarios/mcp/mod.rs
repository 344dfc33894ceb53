//! MCP as real hosts use it.

mod arguments;
mod doors;
mod results;
mod teams;

use crate::support::{Mcp, TestShip};

/// aurora, with the tools of `agent_alice`.
async fn ship_and_tools() -> (TestShip, Mcp) {
    let ship = TestShip::start("aurora").await;
    let mcp = Mcp::start(&ship.api_url(), &ship.add_agent("agent_alice").await).await;
    (ship, mcp)
}
