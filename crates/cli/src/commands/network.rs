//! `qdctl ship network`.

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{call::Call, output::Column, session::Session};

const OPTIONAL_REACH: [&str; 3] = ["off", "loopback", "network"];

const NETWORK: &[Column] = &[
    ("API", "/api_url"),
    ("Peer listener", "/listen"),
    ("Public URL", "/public_url"),
    ("Invites can name", "/addresses"),
    ("TLS certificate", "/tls_certificate_file"),
    ("Crew listener", "/crew_listen"),
    ("Crew codes can name", "/crew_addresses"),
    ("Could not be had", "/unavailable"),
    ("ZeroMQ", "/zmq_listen"),
    ("NATS", "/nats_url"),
    ("NATS connected", "/nats_connected"),
    ("JetStream", "/nats_jetstream"),
    ("NATS problem", "/nats_problem"),
];

/// Files are full paths on the ship's machine. Empty text clears a URL or a file.
#[derive(Args, Serialize)]
pub struct Network {
    /// The address of the peer listener, such as 0.0.0.0:7420
    #[arg(long, value_name = "ADDR", conflicts_with = "reach")]
    listen: Option<String>,
    /// This computer alone or the network, on the same port
    #[arg(long, value_parser = ["loopback", "network"])]
    reach: Option<String>,
    /// The address that invites name, for a ship behind a proxy or router
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// With its key, makes the peer listener serve TLS
    #[arg(long, value_name = "FILE")]
    tls_certificate_file: Option<String>,
    #[arg(long, value_name = "FILE")]
    tls_key_file: Option<String>,
    /// The address of the API over TLS, for crew at other machines
    #[arg(long, value_name = "ADDR", conflicts_with = "crew_reach")]
    crew_listen: Option<String>,
    #[arg(long, value_parser = OPTIONAL_REACH)]
    crew_reach: Option<String>,
    /// The address of the ZeroMQ listener
    #[arg(long, value_name = "ADDR", conflicts_with = "zmq_reach")]
    zmq_listen: Option<String>,
    #[arg(long, value_parser = OPTIONAL_REACH)]
    zmq_reach: Option<String>,
    /// A broker, as nats:// or tls://
    #[arg(long, value_name = "URL")]
    nats_url: Option<String>,
    #[arg(long, value_name = "FILE")]
    nats_credentials_file: Option<String>,
    /// The root that the broker's certificate chains to
    #[arg(long, value_name = "FILE")]
    nats_ca_file: Option<String>,
}

impl Network {
    pub async fn run(&self, session: &Session) -> Result<()> {
        let (path, change) = (["settings", "network"], json!(self));
        let only_asks = change.as_object().is_some_and(|members| members.values().all(Value::is_null));
        session.show(if only_asks { Call::get(&path) } else { Call::put(&path).body(change) }, NETWORK).await
    }
}
