//! `qdctl status`, `qdctl ship` and `qdctl acts`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::{
    call::Call,
    output::{self, Column},
    session::{Paging, Session},
};

const SHIP: &[Column] = &[
    ("Name", "/name"),
    ("DID", "/did"),
    ("State", "/state"),
    ("Halted because", "/halt_reason"),
    ("Key", "/key_id"),
    ("Keys kept in", "/keystore"),
    ("Commissioned", "/commissioned_at"),
    ("You", "/caller/name"),
    ("Your role", "/caller/role"),
];

const OVERVIEW: &[Column] = &[
    ("Shares to review", "/pending_shares"),
    ("Peers to admit", "/pending_peers"),
    ("Queued to send", "/queued"),
    ("Refused envelopes", "/refusals"),
    ("Agents", "/agents"),
    ("Peers", "/peers"),
    ("Beliefs", "/beliefs"),
    ("Events", "/events"),
    ("Log entries", "/log_size"),
];

const NETWORK: &[Column] = &[
    ("Listens on", "/listen"),
    ("Reach", "/reach"),
    ("Public URL", "/public_url"),
    ("Invites can name", "/addresses"),
    ("API", "/api_url"),
];

#[derive(Subcommand)]
pub enum Ship {
    /// Show the ship's identity; --json includes its commissioning certificate
    Show,
    /// Print the ship's DID document
    Did,
    /// Show or change where other ships can reach this one
    Network {
        /// The address of the peer listener, such as 0.0.0.0:7420
        #[arg(long, value_name = "ADDR", conflicts_with = "reach")]
        listen: Option<String>,
        /// This computer alone or the network, on the same port
        #[arg(long, value_parser = ["loopback", "network"])]
        reach: Option<String>,
        /// The address that invites name, for a ship behind a proxy or router
        #[arg(long, value_name = "URL")]
        public_url: Option<String>,
    },
}

impl Ship {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Show => session.show(Call::get(&["ship"]), SHIP).await,
            Self::Did => output::json(&session.fetch(&Call::get(&["ship", "did.json"])).await?),
            Self::Network { listen: None, reach: None, public_url: None } => {
                session.show(Call::get(&["settings", "network"]), NETWORK).await
            }
            Self::Network { listen, reach, public_url } => {
                let body = json!({"listen": listen, "reach": reach, "public_url": public_url});
                session.show(Call::put(&["settings", "network"]).body(body), NETWORK).await
            }
        }
    }
}

pub async fn status(session: &Session) -> Result<()> {
    if !session.json {
        session.show(Call::get(&["ship"]), &SHIP[..4]).await?;
        output::line("")?;
    }
    session.show(Call::get(&["overview"]), OVERVIEW).await
}

pub async fn acts(session: &Session, paging: Paging) -> Result<()> {
    let columns = [("Time", "/time"), ("By", "/actor"), ("Summary", "/summary")];
    session.list(Call::get(&["acts"]), "acts", &columns, paging).await
}
