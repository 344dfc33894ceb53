//! `qdctl objects`, `qdctl capabilities` and `qdctl intents`.

use anyhow::Result;
use clap::Subcommand;
use quarterdeck_node::api;
use serde_json::Value;

use super::knowledge::strict_json;
use crate::{
    call::Call,
    member::{columns, list},
    output::Column,
    session::{Paging, Session},
};

const OBJECT: &[Column] = columns!(
    api::ShipObject,
    [("Key", key), ("Kind", kind), ("Status", status), ("URL", url), ("Summary", description)]
);

const CAPABILITY: &[Column] = columns!(
    api::Capability,
    [
        ("Fingerprint", fingerprint),
        ("Audience", peer_name | audience),
        ("Objects", objects),
        ("Relay", relay),
        ("Uses", uses),
        ("At most", max_uses),
        ("Expires", expires_at),
        ("Revoked", revoked)
    ]
);

const TOKEN: &[Column] = columns!(api::Granted, [("Token", token)]);

#[derive(Subcommand)]
pub enum Objects {
    /// Register an HTTP endpoint; an agent's waits for a captain's approval
    Add {
        key: String,
        /// The ship posts each call here
        #[arg(long, value_name = "URL")]
        endpoint: String,
        #[arg(long)]
        description: Option<String>,
        /// The agent whose endpoint it is
        #[arg(long)]
        agent: Option<String>,
        /// Give a key that is taken this endpoint instead; its grants end
        #[arg(long)]
        replace: bool,
    },
    /// List what this ship can run
    List(Paging),
    /// Let an agent's endpoint run
    Approve {
        key: String,
        /// The address that you saw; the approval fails if it has changed since
        #[arg(long, value_name = "URL")]
        endpoint: Option<String>,
    },
    /// Remove an object; its grants end
    Remove { key: String },
    /// List the receipts of what this ship ran, asked for or relayed
    Runs {
        #[arg(long)]
        object: Option<String>,
        /// An intent's id, or an OIP or A2A message's
        #[arg(long)]
        message_id: Option<String>,
        #[arg(long, value_name = "FINGERPRINT")]
        capability: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
}

impl Objects {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add { key, endpoint, description, agent, replace } => {
                let body = api::NewObject { key, url: endpoint, description, agent, replace: Some(replace) };
                session.show(Call::post(&["objects"]).body(body), OBJECT).await
            }
            Self::List(paging) => {
                session.list(Call::get(&["objects"]), list!(api::Objects, objects), OBJECT, paging).await
            }
            Self::Approve { key, endpoint } => {
                session
                    .show(Call::post(&["objects", &key, "approve"]).body(api::ObjectApproval { url: endpoint }), OBJECT)
                    .await
            }
            Self::Remove { key } => session.confirm(Call::delete(&["objects", &key]), "Removed.").await,
            Self::Runs { object, message_id, capability, paging } => {
                let names = (!session.json).then_some(true);
                let call = Call::get(&["runs"]).query(api::RunQuery {
                    object,
                    message_id,
                    invocation_id: None,
                    capability,
                    names,
                });
                let columns = columns!(
                    api::Run,
                    [
                        ("Time", flat(receipt).timestamp),
                        ("We", flat(receipt).part),
                        ("Object", flat(receipt).object),
                        ("Door", flat(receipt).door),
                        ("OK", flat(receipt).ok),
                        ("Caller", caller_name)
                    ]
                );
                session.list(call, list!(api::Runs, runs), columns, paging).await
            }
        }
    }
}

#[derive(Subcommand)]
pub enum Capabilities {
    /// Let someone outside run some objects, and print the token once
    Grant {
        /// A peer, an OIP agent (name@domain), a domain, or `bearer` for A2A
        #[arg(long)]
        audience: String,
        #[arg(long, required = true, value_delimiter = ',', value_name = "KEYS")]
        objects: Vec<String>,
        /// [default: 30 days]
        #[arg(long)]
        ttl_seconds: Option<u64>,
        #[arg(long)]
        max_uses: Option<u32>,
        /// For a peer: also carry its intents for these objects on to other ships
        #[arg(long)]
        relay: bool,
    },
    /// List capabilities, live or not, newest first
    List(Paging),
    /// Revoke a capability at once
    Revoke { fingerprint: String },
}

impl Capabilities {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Grant { audience, objects, ttl_seconds, max_uses, relay } => {
                let body = api::Grant { audience, objects, ttl_seconds, max_uses, relay: Some(relay) };
                session.show(Call::post(&["capabilities"]).body(body), &[CAPABILITY, TOKEN].concat()).await
            }
            Self::List(paging) => {
                session
                    .list(Call::get(&["capabilities"]), list!(api::Capabilities, capabilities), CAPABILITY, paging)
                    .await
            }
            Self::Revoke { fingerprint } => {
                session.confirm(Call::delete(&["capabilities", &fingerprint]), "Revoked.").await
            }
        }
    }
}

#[derive(Subcommand)]
pub enum Intents {
    /// Run an object here, or on a ship that has granted it
    Send {
        object: String,
        #[arg(long, value_parser = strict_json, value_name = "JSON")]
        params: Option<Value>,
        /// Send it to this peer and no other
        #[arg(long)]
        peer: Option<String>,
        /// How long to wait [default: 30]
        #[arg(long)]
        ttl_seconds: Option<u64>,
        #[arg(long)]
        agent: Option<String>,
    },
    /// List the last week's intents and where each went
    List(Paging),
}

impl Intents {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Send { object, params, peer, ttl_seconds, agent } => {
                let body = api::NewIntent { intent: object, params, peer, ttl_seconds, agent };
                session
                    .show(
                        Call::post(&["intents"]).body(body),
                        columns!(
                            api::Handled,
                            [("Result", result), ("Ran on", outside_agent | handled_by), ("Intent", intent_id)]
                        ),
                    )
                    .await
            }
            Self::List(paging) => {
                let columns = columns!(
                    api::Intent,
                    [
                        ("Time", started_at),
                        ("Object", object),
                        ("From", asked_by),
                        ("Status", status),
                        ("Path", path_names),
                        ("Outside agent", outside_agent),
                        ("Reason", reason)
                    ]
                );
                session.list(Call::get(&["intents"]), list!(api::Intents, intents), columns, paging).await
            }
        }
    }
}
